//! Propositions about the objects on a table.

use serde::{Deserialize, Serialize};

use super::Quantity;

/// What the evidence makes of a claim (equation 1).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It holds in every world that the evidence allows.
    True,
    /// It holds in none of them.
    False,
    /// It holds in some and fails in others.
    Undetermined,
}

impl Status {
    /// Every status, each at the index `status as usize`.
    pub const ALL: [Self; 3] = [Self::True, Self::False, Self::Undetermined];

    pub fn is_decided(self) -> bool {
        self != Self::Undetermined
    }

    /// The status of the opposite claim.
    pub(super) fn negated(self) -> Self {
        match self {
            Self::True => Self::False,
            Self::False => Self::True,
            Self::Undetermined => Self::Undetermined,
        }
    }
}

/// How one count stands to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    Fewer,
    AtMost,
    Exactly,
    AtLeast,
    More,
}

impl Relation {
    pub const ALL: [Self; 5] = [Self::Fewer, Self::AtMost, Self::Exactly, Self::AtLeast, Self::More];

    pub(super) fn holds(self, left: usize, right: usize) -> bool {
        match self {
            Self::Fewer => left < right,
            Self::AtMost => left <= right,
            Self::Exactly => left == right,
            Self::AtLeast => left >= right,
            Self::More => left > right,
        }
    }
}

/// A proposition that is true or false of a complete world.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Claim {
    /// A count against a number. Existence is "at least 1" and absence is "exactly 0".
    Count(Quantity, Relation, usize),
    /// A count against another count.
    Compare(Quantity, Relation, Quantity),
    Not(Box<Claim>),
    And(Vec<Claim>),
    Or(Vec<Claim>),
}

impl Claim {
    /// Whether the claim holds in the world whose counts are given by `count`.
    pub(super) fn holds(&self, count: &impl Fn(Quantity) -> usize) -> bool {
        match self {
            Self::Count(quantity, relation, number) => relation.holds(count(*quantity), *number),
            Self::Compare(left, relation, right) => relation.holds(count(*left), count(*right)),
            Self::Not(claim) => !claim.holds(count),
            Self::And(claims) => claims.iter().all(|claim| claim.holds(count)),
            Self::Or(claims) => claims.iter().any(|claim| claim.holds(count)),
        }
    }

    /// Whether any of its quantities passes `test`.
    pub(super) fn mentions(&self, test: &dyn Fn(Quantity) -> bool) -> bool {
        match self {
            Self::Count(quantity, ..) => test(*quantity),
            Self::Compare(left, _, right) => test(*left) || test(*right),
            Self::Not(claim) => claim.mentions(test),
            Self::And(claims) | Self::Or(claims) => claims.iter().any(|claim| claim.mentions(test)),
        }
    }

    /// The quantities that the claim mentions, in the order of its words.
    pub fn mentioned(&self) -> Vec<Quantity> {
        match self {
            Self::Count(quantity, ..) => vec![*quantity],
            Self::Compare(left, _, right) => vec![*left, *right],
            Self::Not(claim) => claim.mentioned(),
            Self::And(claims) | Self::Or(claims) => claims.iter().flat_map(Self::mentioned).collect(),
        }
    }

    /// The distinct ones, sorted.
    pub fn quantities(&self) -> Vec<Quantity> {
        let mut quantities = self.mentioned();
        quantities.sort_unstable();
        quantities.dedup();
        quantities
    }
}
