//! Greedy balancing: counts what has been chosen, and picks the candidate that best evens the counts out.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

/// One class of a division of the questions, such as "bounds" in the division by family.
#[derive(Clone, Copy)]
pub(super) struct Stratum {
    division: u64,
    key: u64,
    weight: f64,
}

impl Stratum {
    /// The larger its `weight`, the more the stratum's share of its division counts against a choice.
    pub fn new(division: impl Hash, stratum: impl Hash, weight: f64) -> Self {
        // A hash only tells strata apart. No choice depends on its value, so the data does not either.
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let division = hasher.hash_one(division);
        Self { division, key: hasher.hash_one((division, stratum)), weight }
    }
}

/// One of the things to choose from.
pub(super) struct Candidate<T> {
    pub item: T,
    pub strata: Vec<Stratum>,
    /// A fixed cost, whatever has been chosen before.
    pub penalty: f64,
}

/// How often each division and stratum has been chosen.
#[derive(Default)]
pub(super) struct Balancer(HashMap<u64, u32>);

impl Balancer {
    /// Takes the candidate whose strata are rarest so far, or the first of equals, and counts it.
    pub fn choose<T>(&mut self, candidates: impl Iterator<Item = Candidate<T>>) -> Option<T> {
        let costed = candidates.map(|candidate| (self.cost(&candidate), candidate));
        let (_, chosen) = costed.min_by(|(one, _), (other, _)| one.total_cmp(other))?;
        for key in chosen.strata.iter().flat_map(|stratum| [stratum.division, stratum.key]) {
            *self.0.entry(key).or_default() += 1;
        }
        Some(chosen.item)
    }

    fn cost<T>(&self, candidate: &Candidate<T>) -> f64 {
        let count = |key| self.0.get(&key).copied().map_or(0.0, f64::from);
        // A division starts as if three strata had one each, so that a new one is neither sought nor shunned.
        let share = |stratum: &Stratum| (count(stratum.key) + 1.0) / (count(stratum.division) + 3.0);
        candidate.penalty + candidate.strata.iter().map(|stratum| stratum.weight * share(stratum)).sum::<f64>()
    }
}
