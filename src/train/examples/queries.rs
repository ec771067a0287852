//! Questions with their scene's evidence, and no picture: the example of the query reader.

use super::question_texts;
use crate::backbone::Backbone;
use crate::dataset::QuestionGroup;
use crate::error::Result;
use crate::evidence::{Lattice, Quantity, ViewSet};
use crate::model::Facts;
use crate::model::queries::{ITEMS, Judgments, POINTERS, QueryReader};
use crate::train::losses::basic::mean_cross_entropy;
use crate::train::losses::{Losses, Term};

pub struct QueryExample {
    pub judgments: Judgments,
    /// For each pointer of each item.
    counts: Vec<Option<Quantity>>,
    /// For each item and subset.
    pub status: Vec<Option<usize>>,
}

impl QueryExample {
    /// The reader gets the `facts` of `subsets`, and should say what the `gold` lattice does.
    pub fn new(
        reader: &QueryReader,
        backbone: &dyn Backbone,
        group: &QuestionGroup,
        (facts, subsets): (&Facts, &[ViewSet]),
        gold: &Lattice,
    ) -> Result<Self> {
        let (mut counts, mut status) = (Vec::new(), Vec::new());
        for question in &group.questions {
            let items = question.program.items();
            for item in (0..ITEMS).map(|item| items.get(item)) {
                let mentioned = item.map(|claim| claim.mentioned()).unwrap_or_default();
                counts.extend((0..POINTERS).map(|pointer| mentioned.get(pointer).copied()));
                status.extend(subsets.iter().map(|&subset| Some(gold.status(subset, item?) as usize)));
            }
        }
        Ok(Self { judgments: reader.forward(backbone, &question_texts(group), facts)?, counts, status })
    }

    pub fn losses(self) -> Losses {
        let Judgments { categories, places, status, .. } = self.judgments;
        let none = categories.dims()[1] - 1;
        let category = |count: &Option<Quantity>| Some(count.map_or(none, |count| count.category.0));
        let place = |count: &Option<Quantity>| count.map(|count| count.region.map_or(0, |region| 1 + region as usize));
        vec![
            (
                Term::QueryCategory,
                mean_cross_entropy(categories, &self.counts.iter().map(category).collect::<Vec<_>>()),
            ),
            (Term::QueryPlace, mean_cross_entropy(places, &self.counts.iter().map(place).collect::<Vec<_>>())),
            (Term::QueryStatus, mean_cross_entropy(status.flatten(0, 1), &self.status)),
        ]
    }
}
