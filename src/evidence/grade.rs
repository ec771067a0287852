//! How well one answer matches the gold one (section 3.6).

use std::fmt;

use serde::Serialize;

/// The marks of one reply. Which of them apply depends on the question alone, so an unparsed reply has them too.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Grade {
    /// Whether the reply commits to an answer of the asked form.
    pub parsed: bool,
    pub exact: bool,
    /// For `claim_selection`, `resolving_view`, `necessity` and `minimal_set`.
    pub set_f1: Option<f64>,
    /// For `maximal_answer`: whether each part that applies is right.
    pub components: Vec<(Component, bool)>,
    /// Whether it asserts something that the evidence does not establish, where an answer can.
    pub overclaim: Option<bool>,
}

/// A part of a maximal answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Component {
    LowerBound,
    UpperBound,
    Exactness,
    ConfirmedCategories,
    PossibleCategories,
    ExcludedCategories,
    ConfirmedRegions,
    PossibleRegions,
    ExcludedRegions,
}

impl fmt::Display for Component {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
