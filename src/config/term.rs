//! The terms of the loss, and their weights.

use std::collections::BTreeMap;
use std::fmt;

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
    /// Perception: each box's class by the class adapter, and by the RoI head's two classifiers.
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
    /// Stored configs weigh it, and nothing has it.
    Draft,
    QueryRank,
    Selection,
    /// Anchored slots.
    SlotClass,
    Position,
}

impl Term {
    pub fn is_of_perception(self) -> bool {
        (Self::Detection..=Self::Hidden).contains(&self)
    }

    pub fn weight(self, weights: &BTreeMap<Self, f64>) -> f64 {
        weights.get(&self).copied().unwrap_or(match self {
            Self::Hidden => 20.0,
            Self::RayDistance => 3.0,
            Self::Detection | Self::Foot | Self::Placeable => 0.3,
            Self::RaySpread => 0.4,
            Self::CropClass | Self::FeatureClass | Self::TableMask | Self::Wall => 1.0,
            Self::QueryCategory | Self::QueryPlace | Self::QueryStatus | Self::QueryRank => 1.0,
            Self::Selection | Self::SlotClass => 0.3,
            Self::Position => 0.05,
            _ => 0.0,
        })
    }
}

impl fmt::Display for Term {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
