//! What the examples of one update add up to, on one rank and then over all of them.

use std::collections::{BTreeMap, BTreeSet};

use burn::tensor::Tensor;
use serde::{Deserialize, Serialize};
use worldflow_nn::tensors::{values, values_of_all, vector};
use worldflow_nn::weights::Weights;
use worldflow_ranks::Ranks;

use super::optimiser::Gradients;
use crate::config::Term;

#[derive(Default)]
pub(super) struct Sums {
    pub gradients: Gradients,
    pub terms: BTreeMap<Term, f64>,
    /// Whether a signal has asked to stop, so that some examples may be missing.
    pub is_cut_short: bool,
}

/// One example's terms, still on the device. Reading them at once would leave a GPU idle after each example.
pub(super) struct UnreadTerms {
    pub terms: Vec<Term>,
    /// The value of each.
    pub losses: Tensor<1>,
    /// The example's part in the update's mean.
    pub share: f64,
}

/// All but the gradients' numbers.
#[derive(Serialize, Deserialize)]
struct Message {
    reached: Vec<String>,
    /// As bits, since JSON has no infinity.
    terms: Vec<(Term, u64)>,
    is_cut_short: bool,
}

impl Sums {
    /// Adds the terms of `examples`.
    pub fn read(&mut self, examples: &[UnreadTerms]) {
        for (example, losses) in examples.iter().zip(values_of_all(examples.iter().map(|own| own.losses.clone()))) {
            self.add(example.terms.iter().zip(losses).map(|(&term, loss)| (term, f64::from(loss) * example.share)));
        }
    }

    fn add(&mut self, terms: impl Iterator<Item = (Term, f64)>) {
        terms.for_each(|(term, value)| *self.terms.entry(term).or_default() += value);
    }

    /// Gives every rank the same total. As on one rank, a tensor that no example has reached gets no gradient.
    pub fn over(self, ranks: Ranks, weights: &Weights) -> Self {
        if ranks.count == 1 {
            return self;
        }
        let Self { gradients: Gradients(mut own), terms, is_cut_short } = self;
        let terms = terms.into_iter().map(|(term, value)| (term, value.to_bits())).collect();
        let (mut total, mut reached) = (Self::default(), BTreeSet::new());
        for message in ranks.gather(Message { reached: own.keys().cloned().collect(), terms, is_cut_short }) {
            total.add(message.terms.into_iter().map(|(term, bits)| (term, f64::from_bits(bits))));
            total.is_cut_short |= message.is_cut_short;
            reached.extend(message.reached);
        }

        let length = |name: &String| weights.0[name].values.dims()[0];
        let mut numbers = Vec::with_capacity(reached.iter().map(length).sum());
        for name in &reached {
            numbers.extend(own.remove(name).map_or_else(|| vec![0.0; length(name)], |gradient| values(&gradient)));
        }
        ranks.sum(&mut numbers);
        let mut numbers = numbers.into_iter();
        for name in reached {
            let gradient = vector(numbers.by_ref().take(length(&name)), &weights.0[&name].values.device());
            total.gradients.0.insert(name, gradient);
        }
        total
    }
}
