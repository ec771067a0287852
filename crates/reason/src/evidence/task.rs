//! The two axes of the benchmark: what is asked about (Table 1), and how the evidence is used (Table 2).

use std::fmt;

use serde::{Deserialize, Serialize};

/// How a question uses the evidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    ClaimStatus,
    ClaimSelection,
    StrongestClaim,
    ResolvingView,
    Necessity,
    ShortestSequence,
    MinimalSet,
    BestCountView,
    FirstGainView,
    MaximalAnswer,
    // The rest are OneScene's.
    CountComplete,
    CountSubset,
    CountComplementary,
    Consistency,
    Spatial,
    CountScaling,
}

impl Task {
    /// Every task of WorldScope, each at the index `task as usize`.
    pub const ALL: [Self; 10] = [
        Self::ClaimStatus,
        Self::ClaimSelection,
        Self::StrongestClaim,
        Self::ResolvingView,
        Self::Necessity,
        Self::ShortestSequence,
        Self::MinimalSet,
        Self::BestCountView,
        Self::FirstGainView,
        Self::MaximalAnswer,
    ];
}

/// The property of the world that a question is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    Existence,
    Composition,
    Inventory,
    ExactCount,
    Bounds,
    ScopedCount,
    Comparison,
    RegionalDistribution,
}

impl fmt::Display for Task {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl fmt::Display for Family {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
