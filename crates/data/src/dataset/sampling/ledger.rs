//! Balancing: a record of what has been asked, by which the next choice is the one that evens it out.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

/// Says that a choice falls into one stratum of some way of dividing the questions.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    division: u64,
    stratum: u64,
    weight: f64,
}

impl Mark {
    /// The larger its `weight`, the more the stratum's share of its division counts against a choice.
    pub fn new(division: impl Hash, stratum: impl Hash, weight: f64) -> Self {
        // A hash only tells strata apart. No choice depends on its value, so the data does not either.
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let division = hasher.hash_one(division);
        Self { division, stratum: hasher.hash_one((division, stratum)), weight }
    }
}

/// One of the things to choose from.
pub(super) struct Contender<T> {
    pub item: T,
    pub marks: Vec<Mark>,
    /// Counts against it whatever has been chosen before.
    pub handicap: f64,
}

/// How often each division and stratum has been chosen.
#[derive(Default)]
pub(super) struct Ledger(HashMap<u64, u32>);

impl Ledger {
    /// Takes the contender whose strata are rarest so far, or the first of equals, and enters it.
    pub fn choose<T>(&mut self, contenders: impl Iterator<Item = Contender<T>>) -> Option<T> {
        let costed = contenders.map(|contender| (self.cost(&contender), contender));
        let (_, chosen) = costed.min_by(|(one, _), (other, _)| one.total_cmp(other))?;
        for key in chosen.marks.iter().flat_map(|mark| [mark.division, mark.stratum]) {
            *self.0.entry(key).or_default() += 1;
        }
        Some(chosen.item)
    }

    fn cost<T>(&self, contender: &Contender<T>) -> f64 {
        let count = |key| self.0.get(&key).copied().map_or(0.0, f64::from);
        // A division starts as if three strata had one each, so that a new one is neither sought nor shunned.
        let share = |mark: &Mark| (count(mark.stratum) + 1.0) / (count(mark.division) + 3.0);
        contender.handicap + contender.marks.iter().map(|mark| mark.weight * share(mark)).sum::<f64>()
    }
}
