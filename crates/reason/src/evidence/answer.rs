//! What a question's answer can be.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Category, CountInterval, Region, Status, ViewSet};

/// Some of the claims, orders or sets that a question offers, numbered from 0.
pub type Options = BTreeSet<usize>;

/// The result of a [`Program`](super::Program). Any of its sets may be empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Status(Status),
    /// All of these must be named.
    Options(Options),
    /// These tie, and any one of them is right.
    OneOption(Options),
    /// All of these must be named.
    Views(ViewSet),
    /// These tie, and any one of them is right.
    OneView(ViewSet),
    Necessity {
        necessary: ViewSet,
        redundant: ViewSet,
    },
    Count(CountInterval),
    Inventory(Presence<Category>),
    Regions(Presence<Region>),
    Number(usize),
    /// `None` if it cannot be determined.
    Category(Option<Category>),
}

/// Categories or regions, sorted by whether they have an object.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Presence<T: Ord> {
    /// At least one is confirmed.
    pub confirmed: BTreeSet<T>,
    /// None is confirmed, but one could be hidden.
    pub possible: BTreeSet<T>,
    /// None is confirmed, and none could be hidden.
    pub excluded: BTreeSet<T>,
}

impl Answer {
    /// Whether it mentions only the first `categories` categories, `views` views and `options` options.
    pub fn fits(&self, categories: usize, views: usize, options: usize) -> bool {
        let are_shown = |named: &ViewSet| named.iter().all(|view| view < views);
        match self {
            Self::Views(named) | Self::OneView(named) => are_shown(named),
            Self::Necessity { necessary, redundant } => are_shown(necessary) && are_shown(redundant),
            Self::Inventory(presence) => presence.parts().into_iter().flatten().all(|one| one.0 < categories),
            Self::Category(category) => category.is_none_or(|one| one.0 < categories),
            Self::Options(named) | Self::OneOption(named) => named.iter().all(|&option| option < options),
            Self::Status(_) | Self::Count(_) | Self::Regions(_) | Self::Number(_) => true,
        }
    }

    /// Each of the answers that tie in it, or else itself.
    pub fn ties(&self) -> Vec<Self> {
        match self {
            Self::OneOption(all) if all.len() > 1 => all.iter().map(|&one| Self::OneOption([one].into())).collect(),
            Self::OneView(all) if all.len() > 1 => all.iter().map(ViewSet::single).map(Self::OneView).collect(),
            _ => vec![self.clone()],
        }
    }

    /// The inverse of [`Self::ties`], if the answers can tie.
    pub fn tied(mut ties: Vec<Self>) -> Option<Self> {
        let members = ties.iter().flat_map(Self::members);
        match ties[..] {
            [Self::OneOption(_), ..] => Some(Self::OneOption(members.collect())),
            [Self::OneView(_), ..] => Some(Self::OneView(members.collect())),
            [_] => ties.pop(),
            _ => None,
        }
    }

    /// The options or views that it picks. Of a necessity answer, the necessary ones.
    pub fn members(&self) -> BTreeSet<usize> {
        match self {
            Self::Options(options) | Self::OneOption(options) => options.clone(),
            Self::Views(views) | Self::OneView(views) | Self::Necessity { necessary: views, .. } => {
                views.iter().collect()
            }
            _ => BTreeSet::new(),
        }
    }
}

impl<T: Ord + Copy> Presence<T> {
    pub(super) fn sort(items: &[T], count: impl Fn(T) -> CountInterval) -> Self {
        let mut parts = [(); 3].map(|()| BTreeSet::new());
        for &item in items {
            let part = match count(item) {
                CountInterval { lower: 1.., .. } => 0,
                CountInterval { upper: Some(0), .. } => 2,
                _ => 1,
            };
            parts[part].insert(item);
        }
        parts.into()
    }

    /// The confirmed, the possible and the excluded.
    pub fn parts(&self) -> [&BTreeSet<T>; 3] {
        [&self.confirmed, &self.possible, &self.excluded]
    }
}

impl<T: Ord> From<[BTreeSet<T>; 3]> for Presence<T> {
    fn from([confirmed, possible, excluded]: [BTreeSet<T>; 3]) -> Self {
        Self { confirmed, possible, excluded }
    }
}
