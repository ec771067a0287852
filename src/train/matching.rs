//! Assigns objects to slots, over all of a subset's views together (section 4.3).

use std::collections::BTreeMap;

use super::examples::{Appearance, Entity};
use super::losses::Term;
use crate::evidence::ViewSet;
use crate::model::EntityLogits;
use crate::tensors::values_of_all;

/// One slot of one subset, and the entity that it should describe. All three are indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Match {
    pub subset: usize,
    pub slot: usize,
    pub entity: usize,
}

/// For each subset, the cheapest assignment of the entities that it shows to distinct slots. The costs have the
/// `weights` of the losses that they stand for.
pub(super) fn match_slots(
    logits: &EntityLogits,
    subsets: &[ViewSet],
    entities: &[Entity],
    weights: &BTreeMap<Term, f64>,
) -> Vec<Match> {
    let costs = Costs::new(logits, weights);
    let mut matches = Vec::new();
    for (subset, &views) in subsets.iter().enumerate() {
        let shown: Vec<usize> = (0..entities.len()).filter(|&entity| entities[entity].shows_in(views)).collect();
        let cells = shown.iter().flat_map(|&entity| (0..costs.slots).map(move |slot| (entity, slot)));
        let table = cells.map(|(entity, slot)| costs.of(subset, views, slot, &entities[entity])).collect();
        // Only a cost that is not a number has no solution, and then the loss is none either and stops the run.
        let (rows, slots) = lsap::solve(shown.len(), costs.slots, &table, false).unwrap_or_default();
        matches.extend(rows.into_iter().zip(slots).map(|(row, slot)| Match { subset, slot, entity: shown[row] }));
    }
    matches
}

/// The predictions as plain numbers, since matching takes no gradient.
pub(super) struct Costs<'a> {
    subsets: usize,
    slots: usize,
    patches: usize,
    masks: Vec<f32>,
    /// For each mask, the sums of its probabilities and of its cross-entropies against an empty target. An object
    /// covers few patches, so its costs are corrections to these.
    mask_sums: Vec<(f32, f32)>,
    boxes: Vec<f32>,
    countable: Vec<f32>,
    categories: Vec<f32>,
    weights: &'a BTreeMap<Term, f64>,
}

impl<'a> Costs<'a> {
    pub fn new(logits: &EntityLogits, weights: &'a BTreeMap<Term, f64>) -> Self {
        let [_, subsets, slots, patches] = logits.masks.dims();
        let EntityLogits { masks, boxes, countable, categories, .. } = logits;
        let [masks, boxes] = [masks, boxes].map(|all| all.clone().inner().reshape([-1]));
        let [countable, categories] = [countable, categories].map(|all| all.clone().inner().reshape([-1]));
        let all = values_of_all([masks, boxes, countable, categories]);
        let [masks, boxes, countable, categories] = all.try_into().expect("each tensor is read");
        let sums = |mask: &[f32]| (mask.iter().copied().map(sigmoid).sum(), mask.iter().copied().map(softplus).sum());
        let mask_sums = masks.chunks(patches).map(sums).collect();
        Self { subsets, slots, patches, masks, mask_sums, boxes, countable, categories, weights }
    }

    /// The distance between the categories, plus the mean cost in the subset's `views`.
    pub fn of(&self, subset: usize, views: ViewSet, slot: usize, entity: &Entity) -> f64 {
        let predicted = &self.categories[(subset * self.slots + slot) * entity.category.len()..];
        let cosine: f32 = entity.category.iter().zip(predicted).map(|(target, predicted)| target * predicted).sum();
        let in_view =
            |view| self.in_view((view * self.subsets + subset) * self.slots + slot, &entity.appearances[view]);
        self.weigh(Term::Category, 1.0 - cosine) + views.iter().map(in_view).sum::<f64>() / views.len() as f64
    }

    fn in_view(&self, row: usize, target: &Appearance) -> f64 {
        let (mask, (area, empty_entropy)) = (&self.masks[row * self.patches..][..self.patches], self.mask_sums[row]);
        let inside = target.patches.iter().map(|&patch| mask[patch]);
        let entropy = (empty_entropy - inside.clone().sum::<f32>()) / self.patches as f32;
        let countable = softplus(if target.countable { -self.countable[row] } else { self.countable[row] });
        let mut cost = self.weigh(Term::MaskBce, entropy) + self.weigh(Term::Countability, countable);
        if let Some(bounds) = target.bounds {
            let dice =
                1.0 - (2.0 * inside.map(sigmoid).sum::<f32>() + 1.0) / (area + target.patches.len() as f32 + 1.0);
            let distance = bounds.iter().zip(&self.boxes[4 * row..]).map(|(target, side)| (target - side).abs()).sum();
            cost += self.weigh(Term::MaskDice, dice) + self.weigh(Term::Box, distance);
        }
        cost
    }

    fn weigh(&self, term: Term, cost: f32) -> f64 {
        term.weight(self.weights) * f64::from(cost)
    }
}

fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + (-x).exp())
}

fn softplus(x: f32) -> f32 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}
