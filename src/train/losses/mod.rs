//! The loss terms of section 4.7. Each is a mean over one example, returned by name and without its weight.

pub(crate) mod basic;
pub(super) mod compatibility;
pub(super) mod entities;
pub(super) mod evidence;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;

use burn::tensor::Tensor;
use serde::{Deserialize, Serialize};

/// A term of the loss, named as in `[train.loss]` and `metrics.jsonl`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Term {
    MaskBce,
    MaskDice,
    Box,
    Countability,
    Occupancy,
    Category,
    Consistency,
    Coverage,
    Completeness,
    ConfirmedCount,
    LowerBound,
    FiniteUpper,
    ClaimStatus,
    Compatibility,
    Ranking,
    Transition,
    Preservation,
    Answer,
    /// The claim status within an answer update.
    AnswerStatus,
    /// The surface branch: each box's class by the correction, and by the inspector's two opinions.
    Detection,
    CropClass,
    FeatureClass,
    Foot,
    Placeable,
    Wall,
    TableMask,
    RayDistance,
    RaySpread,
    Hidden,
    /// The query reader.
    QueryCategory,
    QueryPlace,
    QueryStatus,
    Draft,
}

impl Term {
    pub(super) fn weight(self, weights: &BTreeMap<Self, f64>) -> f64 {
        weights.get(&self).copied().unwrap_or(match self {
            Self::Hidden => 20.0,
            Self::RayDistance => 3.0,
            Self::Detection | Self::Foot | Self::Placeable => 0.3,
            Self::RaySpread => 0.4,
            Self::CropClass | Self::FeatureClass | Self::TableMask | Self::Wall => 1.0,
            Self::QueryCategory | Self::QueryPlace | Self::QueryStatus | Self::Draft => 1.0,
            _ => 0.0,
        })
    }
}

impl fmt::Display for Term {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// The terms of one example, each a single number. A term with no target in the example is zero.
pub(super) type Losses = Vec<(Term, Tensor<1>)>;
