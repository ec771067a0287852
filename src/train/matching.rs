//! Assigns objects to slots, over all of a subset's views together (section 4.3).

use std::collections::BTreeMap;

use burn::tensor::{Int, Tensor};
use worldflow_nn::kernels::{assign, sigmoid, softplus};
use worldflow_nn::tensors::{floats, rows, values};
use worldflow_reason::evidence::ViewSet;

use super::examples::{Appearance, Entity};
use crate::config::Term;
use crate::model::EntityLogits;

/// An entity that one of a subset's slots should describe. Both are indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Pair {
    pub subset: usize,
    pub entity: usize,
}

#[derive(Clone)]
pub(super) struct Matches {
    /// At least one.
    pub pairs: Vec<Pair>,
    /// The slot of each pair. It is never read, which would leave a GPU idle in each example.
    pub slots: Tensor<1, Int>,
}

/// For each subset, the cheapest assignment of the entities that it shows to distinct slots, unless none shows any. The
/// costs have the `weights` of the losses that they stand for.
pub(super) fn match_slots(
    logits: &EntityLogits,
    subsets: &[ViewSet],
    entities: &[Entity],
    weights: &BTreeMap<Term, f64>,
) -> Option<Matches> {
    let shown = |(subset, &views): (usize, &ViewSet)| {
        let shown = (0..entities.len()).filter(|&entity| entities[entity].shows_in(views));
        Some(Vec::from_iter(shown.map(|entity| Pair { subset, entity }))).filter(|pairs| !pairs.is_empty())
    };
    let mut tables: Vec<Vec<Pair>> = subsets.iter().enumerate().filter_map(shown).collect();
    if tables.is_empty() {
        return None;
    }
    let (costs, slots) = (costs(logits, subsets, entities, weights), logits.occupied.dims()[1]);
    let costs_of = |pairs: &[Pair]| rows(costs.clone(), pairs.iter().map(|at| at.subset * entities.len() + at.entity));
    for crowded in tables.iter_mut().filter(|pairs| pairs.len() > slots) {
        // With more entities than slots, the slots choose which are left out.
        let kept = values(&assign(costs_of(crowded).transpose(), &[slots]).float());
        *crowded = kept.into_iter().map(|place| crowded[place as usize]).collect();
    }
    let pairs = tables.concat();
    Some(Matches { slots: assign(costs_of(&pairs), &Vec::from_iter(tables.iter().map(Vec::len))), pairs })
}

/// `[subsets * entities, slots]`: the mean cost in the subset's views, less the likeness of the categories.
fn costs(logits: &EntityLogits, subsets: &[ViewSet], entities: &[Entity], weights: &BTreeMap<Term, f64>) -> Tensor<2> {
    let ([views, _, slots, _], device) = (logits.masks.dims(), logits.masks.device().inner());
    let share = |view, subset: &ViewSet| f32::from(subset.contains(view)) / subset.len() as f32;
    let shares = (0..views).flat_map(|view| subsets.iter().map(move |subset| share(view, subset)));
    let shares = floats(shares.collect(), [views, subsets.len(), 1, 1], &device);
    let shape = [subsets.len(), slots, entities.len()];
    let in_views = view_costs(logits, entities, weights).reshape([views, shape[0], slots, shape[2]]) * shares;

    let names = entities.iter().flat_map(|entity| entity.category.iter().copied()).collect();
    let names = floats(names, [entities.len(), entities[0].category.len()], &device);
    let cosines = logits.categories.clone().inner().flatten::<2>(0, 1).matmul(names.transpose()).reshape(shape);
    (in_views.sum_dim(0).reshape(shape) - cosines * Term::Category.weight(weights)).swap_dims(1, 2).flatten(0, 1)
}

/// `[views, subsets * slots, entities]`.
fn view_costs(logits: &EntityLogits, entities: &[Entity], weights: &BTreeMap<Term, f64>) -> Tensor<3> {
    let ([views, _, _, patches], device) = (logits.masks.dims(), logits.masks.device().inner());
    let targets: Vec<&Appearance> =
        (0..views).flat_map(|view| entities.iter().map(move |entity| &entity.appearances[view])).collect();
    let each = |number: &dyn Fn(&Appearance) -> f64| {
        floats(targets.iter().map(|target| number(target) as f32).collect(), [views, 1, entities.len()], &device)
    };
    let where_shown = |term: Term| each(&|target| f64::from(target.bounds.is_some()) * term.weight(weights));

    let masks = logits.masks.clone().inner().flatten::<3>(1, 2);
    let true_masks =
        floats(Appearance::masks(&targets, patches), [views, entities.len(), patches], &device).transpose();
    let entropy = softplus(masks.clone()).sum_dim(2) - masks.clone().matmul(true_masks.clone());
    let (masks, sizes) = (sigmoid(masks), each(&|target| target.patches.len() as f64 + 1.0));
    let overlap = (masks.clone().matmul(true_masks) * 2.0 + 1.0) / (masks.sum_dim(2) + sizes);

    let true_boxes = targets.iter().flat_map(|target| target.bounds.unwrap_or_default()).collect();
    let boxes = logits.boxes.clone().inner().flatten::<3>(1, 2).unsqueeze_dim::<4>(2);
    let distance = (boxes - floats(true_boxes, [views, 1, entities.len(), 4], &device)).abs().sum_dim(3).squeeze_dim(3);

    let countable = logits.countable.clone().inner().reshape([views as i32, -1, 1]);
    let doubt = softplus(countable.clone()) - countable * each(&|target| target.countable.into());
    entropy * (Term::MaskBce.weight(weights) / patches as f64)
        + doubt * Term::Countability.weight(weights)
        + (1.0 - overlap) * where_shown(Term::MaskDice)
        + distance * where_shown(Term::Box)
}
