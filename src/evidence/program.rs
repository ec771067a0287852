//! Questions as programs, and the executor that answers them on a lattice.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Category, Claim, CountInterval, Evidence, Lattice, Quantity, Status, Task, ViewSet};

/// A question before it is put into words. Its views are numbered in the order in which they are shown.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Program {
    /// What do all the views make of the claim?
    ClaimStatus(Claim),
    /// Which candidates, each taken with the base, decide a claim that the base leaves open?
    ResolvingView { claim: Claim, base: ViewSet, candidates: ViewSet },
    /// What is the most that all the views establish?
    MaximalAnswer(Query),
}

/// What a maximal answer is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Query {
    Count(Quantity),
    /// Which of these categories are on the table.
    Inventory(Vec<Category>),
}

/// The result of a [`Program`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    Status(Status),
    /// Some of the offered views, or none of them.
    Views(ViewSet),
    Count(CountInterval),
    Inventory(Inventory),
}

/// Categories, sorted by what is known of their presence.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Inventory {
    /// At least one is confirmed.
    pub confirmed: BTreeSet<Category>,
    /// None is confirmed, but one could be hidden.
    pub possible: BTreeSet<Category>,
    /// None is confirmed, and none could be hidden.
    pub excluded: BTreeSet<Category>,
}

impl Program {
    pub fn run(&self, lattice: &Lattice) -> Answer {
        match self {
            Self::ClaimStatus(claim) => Answer::Status(claim.status(&lattice.top())),
            Self::ResolvingView { claim, base, candidates } => {
                let decides = |views| claim.status(&lattice.at(views)).is_decided();
                let open = !decides(*base);
                Answer::Views(candidates.iter().filter(|&view| open && decides(base.with(view))).collect())
            }
            Self::MaximalAnswer(Query::Count(quantity)) => Answer::Count(lattice.top().count(*quantity)),
            Self::MaximalAnswer(Query::Inventory(categories)) => {
                Answer::Inventory(Inventory::take(categories, &lattice.top()))
            }
        }
    }

    pub fn task(&self) -> Task {
        match self {
            Self::ClaimStatus(_) => Task::ClaimStatus,
            Self::ResolvingView { .. } => Task::ResolvingView,
            Self::MaximalAnswer(_) => Task::MaximalAnswer,
        }
    }

    /// Whether it mentions only the first `categories` categories and the first `views` views.
    pub fn fits(&self, categories: usize, views: usize) -> bool {
        let is_known = |category: &Category| category.0 < categories;
        let is_shown = |set: &ViewSet| set.is_subset_of(ViewSet::all(views));
        let claim_fits = |claim: &Claim| claim.quantities().iter().all(|quantity| is_known(&quantity.category));
        match self {
            Self::ClaimStatus(claim) => claim_fits(claim),
            Self::ResolvingView { claim, base, candidates } => {
                claim_fits(claim) && is_shown(base) && is_shown(candidates)
            }
            Self::MaximalAnswer(Query::Count(quantity)) => is_known(&quantity.category),
            Self::MaximalAnswer(Query::Inventory(categories)) => categories.iter().all(is_known),
        }
    }

    /// The one claim that the question is about, if there is one.
    pub fn claim(&self) -> Option<&Claim> {
        match self {
            Self::ClaimStatus(claim) | Self::ResolvingView { claim, .. } => Some(claim),
            Self::MaximalAnswer(_) => None,
        }
    }

    /// The one quantity that the question is about, if there is one.
    pub fn quantity(&self) -> Option<Quantity> {
        match self {
            Self::MaximalAnswer(Query::Count(quantity)) => Some(*quantity),
            _ => <[_; 1]>::try_from(self.claim()?.quantities()).ok().map(|[quantity]| quantity),
        }
    }
}

impl Inventory {
    fn take(categories: &[Category], evidence: &Evidence) -> Self {
        let mut inventory = Self::default();
        for &category in categories {
            let part = match evidence.count(category) {
                CountInterval { lower: 1.., .. } => &mut inventory.confirmed,
                CountInterval { upper: Some(0), .. } => &mut inventory.excluded,
                _ => &mut inventory.possible,
            };
            part.insert(category);
        }
        inventory
    }
}
