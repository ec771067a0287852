//! Questions with their scene's evidence, and no picture: the example of the query reader.

use std::collections::BTreeSet;

use burn::tensor::Tensor;
use worldflow_core::Result;
use worldflow_data::dataset::{Question, QuestionGroup};
use worldflow_nn::backbone::{Backbone, TokenId};
use worldflow_reason::evidence::{Lattice, Quantity, ViewSet};

use super::{EncodedSet, question_texts};
use crate::config::Term;
use crate::model::Facts;
use crate::queries::{Drafter, ITEMS, Judgments, POINTERS, QueryReader};
use crate::train::losses::Losses;
use crate::train::losses::basic::{cross_entropy, mean_cross_entropy};

pub struct QueryExample {
    pub judgments: Judgments,
    /// For each pointer of each item.
    counts: Vec<Option<Quantity>>,
    /// For each item and subset.
    pub status: Vec<Option<usize>>,
    pub drafts: Option<Drafts>,
}

/// The drafter's guess at each token of each answer, given the true ones before it.
pub struct Drafts {
    /// `[tokens, vocabulary]`.
    pub logits: Tensor<2>,
    /// For each question, its answer's tokens as places in that vocabulary.
    pub answers: Vec<Vec<usize>>,
}

impl Drafts {
    fn new(
        drafter: &Drafter,
        backbone: &dyn Backbone,
        group: &QuestionGroup,
        subsets: &[ViewSet],
        judgments: &Judgments,
    ) -> Result<Self> {
        let inputs = drafter.prepare(backbone, (&group.labels, subsets), &question_texts(group), judgments)?;
        let answer = |question: &Question| backbone.chat().answer(&group.labels, &question.text, &question.answer);
        let answers = group.questions.iter().map(answer).collect::<Result<Vec<_>>>()?;
        let vocabulary = inputs.vocabularies.iter().flatten().chain(answers.iter().flatten()).copied();
        let vocabulary = Vec::from_iter(BTreeSet::from_iter(vocabulary));
        let written = Vec::from_iter(answers.iter().map(|answer| &answer[..answer.len() - 1]));
        let place = |token: &TokenId| vocabulary.partition_point(|known| known < token);
        Ok(Self {
            logits: drafter.forward(backbone, &inputs.prompts, &written, &vocabulary),
            answers: answers.iter().map(|answer| answer.iter().map(place).collect()).collect(),
        })
    }
}

impl QueryExample {
    /// The reader gets the `evidence` of `subsets`, and should say what the `gold` lattice does. For a drafter,
    /// they must be those that are [compared](crate::queries::compared).
    pub fn new(
        reader: &QueryReader,
        set: &EncodedSet,
        group: &QuestionGroup,
        (evidence, subsets): (&Lattice, &[ViewSet]),
        gold: &Lattice,
    ) -> Result<Self> {
        let backbone = set.backbone;
        let facts = &Facts::new(evidence, subsets, set.categories(), backbone.device());
        let in_run = |count: &Quantity| Quantity { category: set.in_run(count.category), ..*count };
        let (mut counts, mut status) = (Vec::new(), Vec::new());
        for question in &group.questions {
            let items = question.program.items();
            for item in (0..ITEMS).map(|item| items.get(item)) {
                let mentioned = item.map(|claim| claim.mentioned()).unwrap_or_default();
                counts.extend((0..POINTERS).map(|pointer| mentioned.get(pointer).map(in_run)));
                status.extend(subsets.iter().map(|&subset| Some(gold.status(subset, item?) as usize)));
            }
        }
        let judgments = reader.forward(backbone, &question_texts(group), facts)?;
        let drafts = reader.drafter.as_ref().map(|drafter| Drafts::new(drafter, backbone, group, subsets, &judgments));
        Ok(Self { drafts: drafts.transpose()?, judgments, counts, status })
    }

    pub fn losses(self) -> Losses {
        let Judgments { categories, places, status, .. } = self.judgments;
        let none = categories.dims()[1] - 1;
        let category = |count: &Option<Quantity>| Some(count.map_or(none, |count| count.category.0));
        let place = |count: &Option<Quantity>| count.map(|count| count.region.map_or(0, |region| 1 + region as usize));
        let mut losses = vec![
            (Term::QueryCategory, mean_cross_entropy(categories, &Vec::from_iter(self.counts.iter().map(category)))),
            (Term::QueryPlace, mean_cross_entropy(places, &Vec::from_iter(self.counts.iter().map(place)))),
            (Term::QueryStatus, mean_cross_entropy(status.flatten(0, 1), &self.status)),
        ];
        if let Some(Drafts { logits, answers }) = self.drafts {
            // Summed over an answer's tokens, since one wrong token makes it wrong.
            losses.push((Term::Draft, cross_entropy(logits, answers.concat()).sum() / answers.len() as f32));
        }
        losses
    }
}
