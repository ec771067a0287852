//! The losses of the anchored modules' slots, coverage and census.

use burn::tensor::Tensor;
use glam::Vec2;
use worldflow_nn::kernels::{assign, log_softmax, softplus};
use worldflow_nn::tensors::{cat, flags, floats, indices, pad, rows, rows_at};
use worldflow_reason::evidence::Category;

use super::basic::binary_cross_entropy;
use super::{Losses, Term};
use crate::model::facts::{FACTS, STEPS};
use crate::model::{Census, Facts, Slots};

/// A position that is this far out costs as much as one nat of a category, in metres.
const USUAL_ERROR: f32 = 0.04;
/// The most that a wrong category and a wrong position cost, and what a slot with no position pays.
const WRONG_CLASS: f32 = 3.5;
const WRONG_PLACE: f32 = 6.0;
const NO_PLACE: f32 = 2.0;
/// An object that perception has missed stays unmatched at this cost, so that it is not forced on another's slot.
const UNMATCHED: f32 = 5.0;

/// An object that a subset confirms.
#[derive(Clone, Copy, Debug)]
pub struct Confirmed {
    pub category: Category,
    /// `None` on a table that has no front.
    pub position: Option<Vec2>,
}

/// Hungarian matching, and then each term as a sum over a subset's slots. `objects` has a list for each subset.
pub fn slots(slots: &Slots, objects: &[Vec<Confirmed>]) -> Losses {
    let ([subsets, count, categories], device) = (slots.classes.dims(), slots.classes.device().inner());
    let (all, occupied) = (objects.concat(), slots.occupied.clone().squeeze_dim::<2>(2));
    let mean = |sum: Tensor<1>| sum / (4 * subsets) as f32;
    let empty = softplus(occupied.clone()).sum();
    if all.is_empty() {
        return vec![(Term::Occupancy, mean(empty))];
    }
    // Each of these is `[objects, slots]`.
    let owners = Vec::from_iter(objects.iter().enumerate().flat_map(|(subset, own)| vec![subset; own.len()]));
    let logs = log_softmax(slots.classes.clone().flatten(0, 1)).reshape([subsets, count, categories]).swap_dims(1, 2);
    let class = -rows(
        logs.flatten::<2>(0, 1),
        owners.iter().zip(&all).map(|(subset, one)| subset * categories + one.category.0),
    );
    let places = all.iter().flat_map(|one| one.position.unwrap_or_default().to_array()).collect();
    let gaps = rows(slots.positions.clone(), owners.iter().copied()) - floats(places, [all.len(), 1, 2], &device);
    let has_place = flags(all.iter().map(|one| one.position.is_some()), &device).unsqueeze_dim(1);
    let located = rows(slots.located.clone().squeeze_dim::<2>(2), owners.iter().copied()) * has_place;
    let (gap, occupied) = (gaps.abs().sum_dim(2).squeeze_dim::<2>(2) / USUAL_ERROR, rows(occupied, owners));

    let [class_cost, gap_cost, logit] = [&class, &gap, &occupied].map(|all| all.clone().inner());
    let costs =
        class_cost.clamp_max(WRONG_CLASS) + (gap_cost.clamp_max(WRONG_PLACE) - NO_PLACE) * located.clone() + NO_PLACE
            - (logit / 4.0).tanh();
    let most = objects.iter().map(Vec::len).fold(0, usize::max);
    let costs = cat(vec![costs, Tensor::full([all.len(), most], UNMATCHED, &device)], 1);
    let lengths = Vec::from_iter(objects.iter().map(Vec::len).filter(|&length| length > 0));
    let matched = assign(costs, &lengths) + indices((0..all.len()).map(|row| row * (count + most)), &device);
    let of_matched = |all: Tensor<2>| rows_at(pad(all, 1, count + most).flatten::<1>(0, 1), matched.clone()).sum();
    vec![
        (Term::Occupancy, mean(empty - of_matched(occupied))),
        (Term::SlotClass, mean(of_matched(class))),
        (Term::Position, mean(of_matched(gap * located))),
    ]
}

/// `open` has a target for each logit.
pub fn coverage(logits: Tensor<3>, open: Vec<bool>) -> Losses {
    let open = flags(open, &logits.device().inner()).reshape(logits.dims());
    vec![(Term::Coverage, binary_cross_entropy(logits, open).mean())]
}

/// Few categories are present, so their counts are summed over and not averaged.
pub fn census(Census(logits): Census, Facts(gold): Facts) -> Losses {
    let subsets = logits.dims()[0];
    let losses = binary_cross_entropy(logits, gold).reshape([-1, FACTS as i32]).sum_dim(0);
    vec![
        (Term::LowerBound, losses.clone().narrow(1, 0, STEPS).sum() / (4 * subsets) as f32),
        (Term::FiniteUpper, losses.narrow(1, STEPS, 1).sum() / (40 * subsets) as f32),
    ]
}
