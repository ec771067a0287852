//! The losses of matched entity slots.

use burn::tensor::{Int, Tensor};
use worldflow_nn::kernels::{softplus, unit_length};
use worldflow_nn::tensors::{flags, floats, indices, rows_at, vector};
use worldflow_reason::evidence::ViewSet;

use super::basic::{binary_cross_entropy, box_distance, dice, mean_where};
use super::{Losses, Term};
use crate::model::EntityLogits;
use crate::train::examples::{Appearance, Entity};
use crate::train::matching::{Matches, Pair};

/// The predictions for a scene, with the slot that each entity was assigned.
pub struct Matched<'a> {
    pub logits: &'a EntityLogits,
    /// `[subsets, slots, width]`.
    pub slots: Tensor<3>,
    pub subsets: &'a [ViewSet],
    pub entities: &'a [Entity],
    pub matches: Option<Matches>,
}

impl Matched<'_> {
    pub fn losses(&self) -> Losses {
        let mut losses = vec![(Term::Occupancy, self.occupancy())];
        if let Some(matches) = &self.matches {
            losses.extend([(Term::Consistency, self.consistency(matches)), (Term::Category, self.category(matches))]);
            losses.extend(self.in_views(matches));
        } else {
            let absent =
                [Term::Consistency, Term::Category, Term::MaskBce, Term::MaskDice, Term::Box, Term::Countability];
            losses.extend(absent.map(|term| (term, self.zero())));
        }
        losses
    }

    /// A slot is occupied if it was matched.
    fn occupancy(&self) -> Tensor<1> {
        let logits = self.logits.occupied.clone().flatten::<1>(0, 1);
        let matched = self.matches.iter().map(|matches| rows_at(logits.clone(), self.rows_of_all(matches)).sum());
        matched.fold(softplus(logits.clone()).sum(), Tensor::sub) / logits.dims()[0] as f32
    }

    /// One minus the cosine to the embedding of the category's name.
    fn category(&self, matches: &Matches) -> Tensor<1> {
        let predicted = rows_at(self.logits.categories.clone().flatten::<2>(0, 1), self.rows_of_all(matches));
        let names = matches.pairs.iter().flat_map(|pair| self.entities[pair.entity].category.iter().copied());
        let names = vector(names, &predicted.device()).reshape(predicted.dims());
        1.0 - (predicted * names).sum_dim(1).mean()
    }

    /// The terms of each matched slot in each of its subset's views. Dice and the box need the entity to show there.
    fn in_views(&self, matches: &Matches) -> Losses {
        let seen = matches.pairs.iter().enumerate().flat_map(|(number, pair)| {
            let entity = &self.entities[pair.entity];
            self.subsets[pair.subset].iter().map(move |view| ((number, view), &entity.appearances[view]))
        });
        let (chosen, targets): (Vec<_>, Vec<&Appearance>) = seen.unzip();
        let chosen = self.rows(matches, chosen);
        let masks = rows_at(self.logits.masks.clone().flatten::<2>(0, 2), chosen.clone());
        let boxes = rows_at(self.logits.boxes.clone().flatten::<2>(0, 2), chosen.clone());
        let countable = rows_at(self.logits.countable.clone().flatten::<1>(0, 2), chosen);

        let device = masks.device();
        let true_masks = floats(Appearance::masks(&targets, masks.dims()[1]), masks.dims(), &device);
        let true_boxes = targets.iter().flat_map(|target| target.bounds.unwrap_or([0.5; 4])).collect();
        let true_boxes = floats(true_boxes, boxes.dims(), &device);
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
    fn consistency(&self, matches: &Matches) -> Tensor<1> {
        let nested = |small: Pair, large: Pair| {
            let views = self.subsets[small.subset];
            small.entity == large.entity
                && small.subset != large.subset
                && views.is_subset_of(self.subsets[large.subset])
                && self.entities[small.entity].counts_in(views)
        };
        let pairs = &matches.pairs;
        let all = (0..pairs.len()).flat_map(|small| (0..pairs.len()).map(move |large| ((small, 0), (large, 0))));
        let (small, large): (Vec<_>, Vec<_>) = all.filter(|(one, other)| nested(pairs[one.0], pairs[other.0])).unzip();
        if small.is_empty() {
            return self.zero();
        }
        let slots = unit_length(self.slots.clone().flatten::<2>(0, 1));
        let [small, large] = [small, large].map(|chosen| rows_at(slots.clone(), self.rows(matches, chosen)));
        1.0 - (small * large).sum_dim(1).mean()
    }

    /// For each number of a pair, and a view, the place of the pair's slot in `[views, subsets, slots]`.
    fn rows(&self, matches: &Matches, chosen: Vec<(usize, usize)>) -> Tensor<1, Int> {
        let ([subsets, slots, _], device) = (self.slots.dims(), matches.slots.device());
        let starts = chosen.iter().map(|&(number, view)| (view * subsets + matches.pairs[number].subset) * slots);
        matches.slots.clone().select(0, indices(chosen.iter().map(|chosen| chosen.0), &device))
            + indices(starts, &device)
    }

    /// The place of each pair's slot in `[subsets, slots]`.
    fn rows_of_all(&self, matches: &Matches) -> Tensor<1, Int> {
        let starts = matches.pairs.iter().map(|pair| pair.subset * self.slots.dims()[1]);
        matches.slots.clone() + indices(starts, &matches.slots.device())
    }

    fn zero(&self) -> Tensor<1> {
        Tensor::zeros([1], &self.slots.device())
    }
}
