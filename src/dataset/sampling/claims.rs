//! The shapes that sampled claims take.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::evidence::Relation::{AtLeast, AtMost, Exactly, Fewer, More};
use crate::evidence::{Category, Claim, Relation};
use crate::random::Rng;

/// Different categories for a claim to be about. No two clauses share one, so no claim is true or false by its words.
pub(super) type Cast = [Category; 3];

/// What a count is compared with. The commonest things to ask are listed twice.
const BOUNDS: [(Relation, usize); 16] = [
    (AtLeast, 1),
    (AtLeast, 1),
    (AtLeast, 2),
    (AtLeast, 3),
    (More, 1),
    (More, 2),
    (Exactly, 0),
    (Exactly, 0),
    (Exactly, 1),
    (Exactly, 1),
    (Exactly, 2),
    (Exactly, 3),
    (AtMost, 1),
    (AtMost, 2),
    (Fewer, 2),
    (Fewer, 3),
];

/// Everything about a claim but its categories: its connective, relations and numbers.
#[derive(Clone, Copy)]
pub(super) struct Form(u64);

impl Form {
    pub fn draw(rng: &mut Rng) -> Self {
        Self(rng.random())
    }

    pub fn about(self, [first, second, third]: Cast) -> Claim {
        let rng = &mut Rng::seed_from_u64(self.0);
        let clause = if rng.random_bool(0.8) { count(first, rng) } else { compare(first, second, rng) };
        match rng.random_range(0..20) {
            0 => Claim::Not(Box::new(clause)),
            1 | 2 => Claim::And(vec![clause, count(third, rng)]),
            3 | 4 => Claim::Or(vec![clause, count(third, rng)]),
            _ => clause,
        }
    }
}

fn count(category: Category, rng: &mut Rng) -> Claim {
    let &(relation, number) = BOUNDS.choose(rng).expect("there are bounds");
    Claim::Count(category.into(), relation, number)
}

fn compare(left: Category, right: Category, rng: &mut Rng) -> Claim {
    Claim::Compare(left.into(), *Relation::ALL.choose(rng).expect("there are relations"), right.into())
}
