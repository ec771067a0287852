//! Questions as programs.

use std::slice;

use serde::{Deserialize, Serialize};

use super::{Category, Claim, Joint, Quantity, Relation, Status, Task, ViewSet};

/// A question before it is put into words. Its views are numbered in the order in which they are shown.
///
/// `base` belongs to every set of views that a task compares, and may be empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Program {
    /// What do all the views make of the claim?
    ClaimStatus(Claim),
    /// To which of the claims do all the views give this status?
    ClaimSelection { claims: Vec<Claim>, status: Status },
    /// Which of the claims is supported, and implies the others that are?
    StrongestClaim(Vec<Claim>),
    /// Which candidates, each taken with the base, decide a claim that the base leaves open?
    ResolvingView { claim: Claim, base: ViewSet, candidates: ViewSet },
    /// Without which candidates is the judgment of them all lost?
    Necessity { claim: Claim, base: ViewSet, candidates: ViewSet },
    /// Which order of adding views to the base decides the claim soonest?
    ShortestSequence { claim: Claim, base: ViewSet, orders: Vec<Vec<usize>> },
    /// Which sets, taken with the base, decide the claim while no part of them does?
    MinimalSet { claim: Claim, base: ViewSet, sets: Vec<ViewSet> },
    /// Which candidate, taken with the base, confirms the most?
    BestCountView { quantity: Quantity, base: ViewSet, candidates: ViewSet },
    /// Which view first raises the confirmed count, as they are added to the base in order?
    FirstGainView { quantity: Quantity, base: ViewSet, order: Vec<usize> },
    /// What is the most that all the views establish?
    MaximalAnswer(Query),
    /// What do all the views show together?
    Joint(Joint),
}

/// What a maximal answer is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Query {
    Count(Quantity),
    /// Which of these categories are on the table.
    Inventory(Vec<Category>),
    /// Which regions have an object of this category.
    Regions(Category),
}

impl Program {
    /// OneScene's counting tasks share one program and differ only in their pictures, so all give `CountComplete`.
    pub fn task(&self) -> Task {
        match self {
            Self::ClaimStatus(_) => Task::ClaimStatus,
            Self::ClaimSelection { .. } => Task::ClaimSelection,
            Self::StrongestClaim(_) => Task::StrongestClaim,
            Self::ResolvingView { .. } => Task::ResolvingView,
            Self::Necessity { .. } => Task::Necessity,
            Self::ShortestSequence { .. } => Task::ShortestSequence,
            Self::MinimalSet { .. } => Task::MinimalSet,
            Self::BestCountView { .. } => Task::BestCountView,
            Self::FirstGainView { .. } => Task::FirstGainView,
            Self::MaximalAnswer(_) => Task::MaximalAnswer,
            Self::Joint(Joint::Count(_)) => Task::CountComplete,
            Self::Joint(Joint::Consistent) => Task::Consistency,
            Self::Joint(Joint::Closer { .. }) => Task::Spatial,
        }
    }

    /// The claim that it is about, or the claims that it offers.
    pub fn claims(&self) -> &[Claim] {
        match self {
            Self::ClaimSelection { claims, .. } | Self::StrongestClaim(claims) => claims,
            Self::ClaimStatus(claim)
            | Self::ResolvingView { claim, .. }
            | Self::Necessity { claim, .. }
            | Self::ShortestSequence { claim, .. }
            | Self::MinimalSet { claim, .. } => slice::from_ref(claim),
            Self::BestCountView { .. } | Self::FirstGainView { .. } | Self::MaximalAnswer(_) | Self::Joint(_) => &[],
        }
    }

    /// Its claims, or else the claim that there is one of each thing that it asks about.
    pub fn items(&self) -> Vec<Claim> {
        let quantities = match self {
            Self::BestCountView { quantity, .. }
            | Self::FirstGainView { quantity, .. }
            | Self::MaximalAnswer(Query::Count(quantity)) => vec![*quantity],
            Self::MaximalAnswer(Query::Inventory(categories)) => categories.iter().map(|&one| one.into()).collect(),
            Self::MaximalAnswer(Query::Regions(category)) => category.by_region().into(),
            Self::Joint(joint) => joint.categories().into_iter().map(Quantity::from).collect(),
            _ => return self.claims().to_vec(),
        };
        quantities.into_iter().map(|quantity| Claim::Count(quantity, Relation::AtLeast, 1)).collect()
    }

    /// The distinct quantities that it mentions, sorted.
    pub fn quantities(&self) -> Vec<Quantity> {
        Claim::And(self.items()).quantities()
    }

    /// The one claim that the question is about, if there is one.
    pub fn claim(&self) -> Option<&Claim> {
        if let [claim] = self.claims() { Some(claim) } else { None }
    }

    /// The one quantity that the question is about, if there is one.
    pub fn quantity(&self) -> Option<Quantity> {
        <[_; 1]>::try_from(self.quantities()).ok().map(|[quantity]| quantity)
    }

    /// Whether running it may mean listing more than two million worlds.
    pub fn is_too_involved(&self) -> bool {
        self.worlds() > 2e6
    }

    /// About the most worlds that running it may list.
    fn worlds(&self) -> f64 {
        let (claims, subsets) = (self.claims(), |views: ViewSet| f64::from(1 << views.len()));
        let own: f64 = claims.iter().map(Claim::worlds).sum();
        let both = |one: &Claim, other: &Claim| Claim::And(vec![one.clone(), other.clone()]).worlds();
        match self {
            Self::StrongestClaim(_) => {
                claims.iter().flat_map(|one| claims.iter().map(move |other| both(one, other))).sum()
            }
            Self::MinimalSet { sets, .. } => own * sets.iter().copied().map(subsets).sum::<f64>(),
            _ => own * (1 + self.views().1.len()) as f64,
        }
    }

    /// Whether it mentions a region of the table.
    pub fn is_regional(&self) -> bool {
        self.quantities().iter().any(|quantity| quantity.region.is_some())
    }

    /// How many claims, orders or sets it offers.
    pub fn options(&self) -> usize {
        match self {
            Self::ClaimSelection { claims, .. } | Self::StrongestClaim(claims) => claims.len(),
            Self::ShortestSequence { orders, .. } => orders.len(),
            Self::MinimalSet { sets, .. } => sets.len(),
            _ => 0,
        }
    }

    /// Its base, and the other views that it names.
    pub fn views(&self) -> (ViewSet, Vec<usize>) {
        match self {
            Self::ResolvingView { base, candidates, .. }
            | Self::Necessity { base, candidates, .. }
            | Self::BestCountView { base, candidates, .. } => (*base, (*candidates).into()),
            Self::ShortestSequence { base, orders, .. } => (*base, orders.concat()),
            Self::MinimalSet { base, sets, .. } => (*base, sets.iter().flat_map(|set| set.iter()).collect()),
            Self::FirstGainView { base, order, .. } => (*base, order.clone()),
            _ => Default::default(),
        }
    }

    /// Whether it mentions only the first `categories` categories and the first `views` views.
    pub fn fits(&self, categories: usize, views: usize) -> bool {
        let (base, others) = self.views();
        base.iter().chain(others).all(|view| view < views)
            && self.quantities().iter().all(|quantity| quantity.category.0 < categories)
            && !self.is_too_involved()
    }
}
