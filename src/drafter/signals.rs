//! What the reader's judgments say of each subset, as plain numbers.

use burn::tensor::activation::softmax;
use worldflow_nn::tensors::values;
use worldflow_reason::evidence::{BASE_LABEL, Status, ViewSet};

use crate::model::MAX_VIEWS;
use crate::model::facts::{FACTS, STEPS};
use crate::queries::{ITEMS, Judgments, POINTERS};

/// Each item's status, the first count, five comparisons with other subsets, and the subset's size.
pub(super) const SIGNALS: usize = 3 * ITEMS + FACTS + 5 + MAX_VIEWS;

/// The subsets that a question about views with these `labels` compares: all that hold the base, if there is one.
pub(super) fn compared(labels: &[String]) -> Vec<ViewSet> {
    let base = labels.iter().position(|label| label == BASE_LABEL);
    ViewSet::nodes(labels.len()).into_iter().filter(|subset| base.is_none_or(|base| subset.contains(base))).collect()
}

/// `[questions, subsets, SIGNALS]`, each from zero to one. A language model is slow to learn to compare its tokens, so
/// the comparisons along the lattice's edges are made here.
pub(super) fn signals(judgments: &Judgments, subsets: &[ViewSet]) -> Vec<f32> {
    let [items, _, _] = judgments.status.dims();
    let absent = softmax(judgments.categories.clone(), 1).reshape([items as i32, POINTERS as i32, -1]).narrow(1, 0, 1);
    let present = 1.0 - absent.clone().narrow(2, absent.dims()[2] - 1, 1);
    let (status, counts) = (values(&(softmax(judgments.status.clone(), 2) * present)), values(&judgments.counts));
    let (status, counts) = (status.as_chunks::<3>().0, counts.as_chunks::<{ POINTERS * FACTS }>().0);

    let mut signals = Vec::new();
    for (status, counts) in status.chunks(ITEMS * subsets.len()).zip(counts.chunks(ITEMS * subsets.len())) {
        let decided = |node: usize| 1.0 - status[node][Status::Undetermined as usize];
        let count = |node: usize| counts[node][..STEPS].iter().sum::<f32>();
        for (node, subset) in subsets.iter().enumerate() {
            let most = |among: &dyn Fn(ViewSet) -> bool, of: &dyn Fn(usize) -> f32| {
                (0..subsets.len()).filter(|&other| among(subsets[other])).map(of).fold(0.0, f32::max)
            };
            let is_part = |other: ViewSet| other != *subset && other.is_subset_of(*subset);
            let comparisons = [
                decided(node) - most(&is_part, &decided),
                decided(subsets.len() - 1) - decided(node),
                count(node) - most(&is_part, &count),
                count(node) - count(0),
                1.0 + count(node) - most(&|other| other.len() == subset.len(), &count),
            ];
            signals.extend(status[node..].iter().step_by(subsets.len()).flatten());
            signals.extend(&counts[node][..FACTS]);
            signals.extend(comparisons.map(|value| value.clamp(0.0, 1.0)));
            signals.extend((1..=MAX_VIEWS).map(|size| f32::from(subset.len().min(MAX_VIEWS) == size)));
        }
    }
    signals
}
