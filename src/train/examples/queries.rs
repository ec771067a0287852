//! Questions with the subset tokens of their views: the example of the query reader.

use burn::tensor::Tensor;
use worldflow_data::dataset::QuestionGroup;
use worldflow_data::scene::Scene;
use worldflow_nn::tensors::flags;
use worldflow_reason::evidence::{Answer, Program, Quantity, ViewSet};

use super::TrainingSet;
use crate::config::Term;
use crate::queries::{ABSENT, ITEMS, POINTERS, Reading};
use crate::train::losses::Losses;
use crate::train::losses::basic::{binary_cross_entropy, mean_cross_entropy};

/// What the reader should make of a group's questions. They come from the programs, which it never sees.
#[derive(Default)]
pub struct QueryTargets {
    /// For each pointer of each item.
    counts: Vec<Option<Quantity>>,
    /// For each item and subset.
    pub status: Vec<Option<usize>>,
    /// For each item and view.
    ranks: Vec<Option<usize>>,
    /// For each question's items and then its views: whether the answer names it, if the answer is a choice among such.
    pub selected: Vec<Option<bool>>,
}

impl QueryTargets {
    pub fn new(set: &TrainingSet, scene: &Scene, group: &QuestionGroup) -> Self {
        let (mut targets, views) = (Self::default(), group.views.len());
        let (gold, subsets) = (scene.lattice(&group.views), ViewSet::nodes(views));
        let in_run = |count: &Quantity| Quantity { category: set.in_run(count.category), ..*count };
        for question in &group.questions {
            let (items, options) = (question.program.items(), steps(&question.program));
            for (item, option) in (0..ITEMS).map(|item| (items.get(item), options.get(item))) {
                let mentioned = item.map(|claim| claim.mentioned()).unwrap_or_default();
                targets.counts.extend((0..POINTERS).map(|pointer| mentioned.get(pointer).map(in_run)));
                targets.status.extend(subsets.iter().map(|&subset| Some(gold.status(subset, item?) as usize)));
                let rank =
                    |view| option.map(|steps| steps.iter().position(|step| step.contains(view)).unwrap_or(ABSENT));
                targets.ranks.extend((0..views).map(rank).map(|rank| Some(rank?.min(ABSENT))));
            }
            targets.selected.extend(selected(&question.gold, views));
        }
        targets
    }

    pub fn losses(&self, Reading { judgments, ranks, selection, .. }: Reading) -> Losses {
        let none = judgments.categories.dims()[1] - 1;
        let category = |count: &Option<Quantity>| Some(count.map_or(none, |count| count.category.0));
        let place = |count: &Option<Quantity>| count.map(|count| count.region.map_or(0, |region| 1 + region as usize));
        let [is_named, counts] = [|own| own == Some(true), |own: Option<bool>| own.is_some()].map(|holds| {
            flags(self.selected.iter().copied().map(holds), &selection.device()).reshape(selection.dims())
        });
        vec![
            (
                Term::QueryCategory,
                mean_cross_entropy(judgments.categories, &Vec::from_iter(self.counts.iter().map(category))),
            ),
            (Term::QueryPlace, mean_cross_entropy(judgments.places, &Vec::from_iter(self.counts.iter().map(place)))),
            (Term::QueryRank, mean_cross_entropy(ranks.flatten(0, 2), &self.ranks)),
            (Term::QueryStatus, self.status_loss(judgments.status)),
            (Term::Selection, (binary_cross_entropy(selection, is_named) * counts).sum_dim(1).mean()),
        ]
    }

    pub fn status_loss(&self, logits: Tensor<3>) -> Tensor<1> {
        mean_cross_entropy(logits.flatten(0, 1), &self.status)
    }
}

/// For each option that names views, the base and then what is added at each step.
fn steps(program: &Program) -> Vec<Vec<ViewSet>> {
    let in_turn = |base: &ViewSet, order: &[usize]| {
        [*base].into_iter().chain(order.iter().copied().map(ViewSet::single)).collect()
    };
    match program {
        Program::ResolvingView { base, candidates, .. }
        | Program::Necessity { base, candidates, .. }
        | Program::BestCountView { base, candidates, .. } => vec![vec![*base, *candidates]],
        Program::ShortestSequence { base, orders, .. } => orders.iter().map(|order| in_turn(base, order)).collect(),
        Program::MinimalSet { base, sets, .. } => sets.iter().map(|set| vec![*base, *set]).collect(),
        Program::FirstGainView { base, order, .. } => vec![in_turn(base, order)],
        _ => Vec::new(),
    }
}

fn selected(gold: &Answer, views: usize) -> impl Iterator<Item = Option<bool>> {
    let offered = match gold {
        Answer::Options(_) | Answer::OneOption(_) => 0..ITEMS,
        Answer::Views(_) | Answer::OneView(_) | Answer::Necessity { .. } => ITEMS..ITEMS + views,
        _ => 0..0,
    };
    let members = gold.members();
    (0..ITEMS + views).map(move |entry| offered.contains(&entry).then(|| members.contains(&(entry - offered.start))))
}
