//! The losses of matched entity slots.

use burn::tensor::Tensor;

use super::basic::{binary_cross_entropy, box_distance, dice, mean_where};
use super::{Losses, Term};
use crate::backbone::layers::unit_length;
use crate::evidence::ViewSet;
use crate::model::EntityLogits;
use crate::tensors::{flags, floats, rows, vector};
use crate::train::examples::{Appearance, Entity};
use crate::train::matching::Match;

/// The predictions for a scene, with the entity that each slot was assigned.
pub struct Matched<'a> {
    pub logits: &'a EntityLogits,
    /// `[subsets, slots, width]`.
    pub slots: Tensor<3>,
    pub subsets: &'a [ViewSet],
    pub entities: &'a [Entity],
    pub matches: Vec<Match>,
}

impl Matched<'_> {
    pub fn losses(&self) -> Losses {
        let mut losses = vec![(Term::Occupancy, self.occupancy()), (Term::Consistency, self.consistency())];
        if self.matches.is_empty() {
            let absent = [Term::Category, Term::MaskBce, Term::MaskDice, Term::Box, Term::Countability];
            losses.extend(absent.map(|term| (term, self.zero())));
        } else {
            losses.push((Term::Category, self.category()));
            losses.extend(self.in_views());
        }
        losses
    }

    /// A slot is occupied if it was matched.
    fn occupancy(&self) -> Tensor<1> {
        let logits = self.logits.occupied.clone().flatten::<1>(0, 1);
        let mut occupied = vec![false; logits.dims()[0]];
        self.matches.iter().for_each(|matched| occupied[self.row(matched)] = true);
        binary_cross_entropy(logits.clone(), flags(occupied, &logits.device())).mean()
    }

    /// One minus the cosine to the embedding of the category's name.
    fn category(&self) -> Tensor<1> {
        let predicted = rows(
            self.logits.categories.clone().flatten::<2>(0, 1),
            self.matches.iter().map(|matched| self.row(matched)),
        );
        let names = self.matches.iter().flat_map(|matched| self.entities[matched.entity].category.iter().copied());
        let names = vector(names, &predicted.device()).reshape(predicted.dims());
        1.0 - (predicted * names).sum_dim(1).mean()
    }

    /// The terms of each matched slot in each of its subset's views. Dice and the box need the entity to show there.
    fn in_views(&self) -> Losses {
        let [_, subsets, slots, patches] = self.logits.masks.dims();
        let pairs = self.matches.iter().flat_map(|matched| {
            let (row, entity) = (self.row(matched), &self.entities[matched.entity]);
            self.subsets[matched.subset]
                .iter()
                .map(move |view| (view * subsets * slots + row, &entity.appearances[view]))
        });
        let (chosen, targets): (Vec<usize>, Vec<&Appearance>) = pairs.unzip();
        let masks = rows(self.logits.masks.clone().flatten::<2>(0, 2), chosen.clone());
        let boxes = rows(self.logits.boxes.clone().flatten::<2>(0, 2), chosen.clone());
        let countable = rows(self.logits.countable.clone().flatten::<1>(0, 2), chosen);

        let device = masks.device();
        let mut true_masks = vec![0.0; targets.len() * patches];
        for (mask, target) in true_masks.chunks_mut(patches).zip(&targets) {
            target.patches.iter().for_each(|&patch| mask[patch] = 1.0);
        }
        let true_masks = floats(true_masks, masks.dims(), &device);
        let true_boxes = floats(
            targets.iter().flat_map(|target| target.bounds.unwrap_or([0.5; 4])).collect(),
            boxes.dims(),
            &device,
        );
        let truly_countable = flags(targets.iter().map(|target| target.countable), &device);
        let shows = targets.iter().map(|target| target.bounds.is_some());
        vec![
            (Term::MaskBce, binary_cross_entropy(masks.clone(), true_masks.clone()).mean()),
            (Term::MaskDice, mean_where(dice(masks, true_masks), shows.clone())),
            (Term::Box, mean_where(box_distance(boxes, true_boxes), shows)),
            (Term::Countability, binary_cross_entropy(countable, truly_countable).mean()),
        ]
    }

    /// One minus the cosine between an entity's slots in a subset that can count it and in each larger subset.
    fn consistency(&self) -> Tensor<1> {
        let nested = |small: &Match, large: &Match| {
            let views = self.subsets[small.subset];
            small.entity == large.entity
                && small.subset != large.subset
                && views.is_subset_of(self.subsets[large.subset])
                && self.entities[small.entity].counts_in(views)
        };
        let pairs = self.matches.iter().flat_map(|small| self.matches.iter().map(move |large| (small, large)));
        let (small, large): (Vec<usize>, Vec<usize>) = pairs
            .filter(|(small, large)| nested(small, large))
            .map(|(small, large)| (self.row(small), self.row(large)))
            .unzip();
        if small.is_empty() {
            return self.zero();
        }
        let slots = unit_length(self.slots.clone().flatten::<2>(0, 1));
        1.0 - (rows(slots.clone(), small) * rows(slots, large)).sum_dim(1).mean()
    }

    /// The place of a matched slot among the slots of all subsets.
    fn row(&self, matched: &Match) -> usize {
        matched.subset * self.slots.dims()[1] + matched.slot
    }

    fn zero(&self) -> Tensor<1> {
        Tensor::zeros([1], &self.slots.device())
    }
}
