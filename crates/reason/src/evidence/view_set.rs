//! Sets of views.

use std::{fmt, iter};

use serde::{Deserialize, Serialize};

/// The label of the view that belongs to every set that a task compares.
pub const BASE_LABEL: &str = "Base";

/// The label of the marked picture of the empty table, which is no evidence.
pub const REFERENCE_LABEL: &str = "Reference";

/// The labels of views that have no roles: `View 1`, `View 2` and so on.
pub fn numbered_labels(views: usize) -> Vec<String> {
    (1..=views).map(|number| format!("View {number}")).collect()
}

/// A set of views, which are numbered from 0. It is stored as the list of its members.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "Vec<usize>", try_from = "Vec<usize>")]
pub struct ViewSet(u16);

impl ViewSet {
    /// The most views that a set can hold. Whoever takes views from a user checks their number against it.
    pub const CAPACITY: usize = u16::BITS as usize;

    /// The most views of which every subset is read.
    pub const WHOLE_LATTICE: usize = 5;

    #[inline]
    pub fn single(view: usize) -> Self {
        Self::default().with(view)
    }

    /// The views `0..views`.
    #[inline]
    pub fn all(views: usize) -> Self {
        (0..views).collect()
    }

    /// Every non-empty subset of `views` views, by size and then by members: singles first, the full set last.
    pub fn lattice(views: usize) -> Vec<Self> {
        let mut subsets: Vec<_> = (1..=Self::all(views).0).map(Self).collect();
        subsets.sort_by_cached_key(|subset| (subset.len(), Vec::from(*subset)));
        subsets
    }

    /// The subsets that are read and reported. The lattice doubles with each view, so past [`Self::WHOLE_LATTICE`] it
    /// gives way to the single views and the full set.
    pub fn nodes(views: usize) -> Vec<Self> {
        match views {
            ..=Self::WHOLE_LATTICE => Self::lattice(views),
            _ => (0..views).map(Self::single).chain([Self::all(views)]).collect(),
        }
    }

    #[must_use]
    #[inline]
    pub fn with(self, view: usize) -> Self {
        assert!(view < Self::CAPACITY, "view {view} does not fit a set of {} views", Self::CAPACITY);
        Self(self.0 | 1 << view)
    }

    #[must_use]
    #[inline]
    pub fn without(self, view: usize) -> Self {
        Self(self.0 & !Self::single(view).0)
    }

    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[must_use]
    pub fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// Every smaller part of the set, the empty one included.
    pub fn proper_subsets(self) -> impl Iterator<Item = Self> {
        iter::successors(Some(self), move |part| Some(Self(part.0.checked_sub(1)? & self.0))).skip(1)
    }

    /// A number below `2^views` that no other set of the views `0..views` has.
    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn contains(self, view: usize) -> bool {
        view < Self::CAPACITY && self.0 >> view & 1 == 1
    }

    pub fn is_subset_of(self, other: Self) -> bool {
        self.0 & !other.0 == 0
    }

    #[inline]
    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The members, in rising order.
    pub fn iter(self) -> impl Iterator<Item = usize> + Clone {
        (0..Self::CAPACITY - self.0.leading_zeros() as usize).filter(move |&view| self.contains(view))
    }
}

impl FromIterator<usize> for ViewSet {
    fn from_iter<I: IntoIterator<Item = usize>>(views: I) -> Self {
        views.into_iter().fold(Self::default(), Self::with)
    }
}

impl From<ViewSet> for Vec<usize> {
    fn from(set: ViewSet) -> Self {
        set.iter().collect()
    }
}

impl TryFrom<Vec<usize>> for ViewSet {
    type Error = String;

    fn try_from(views: Vec<usize>) -> Result<Self, String> {
        match views.iter().find(|&&view| view >= Self::CAPACITY) {
            Some(view) => Err(format!("view {view} does not fit a set of {} views", Self::CAPACITY)),
            None => Ok(views.into_iter().collect()),
        }
    }
}

impl fmt::Debug for ViewSet {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lattice_is_ordered_by_size_and_then_by_members() {
        let members: Vec<Vec<usize>> = ViewSet::lattice(4).into_iter().map(Vec::from).collect();
        assert_eq!(members.len(), 15);
        assert_eq!(members[..4], [[0], [1], [2], [3]]);
        assert_eq!(members[4..10], [[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3]]);
        assert_eq!(members[14], [0, 1, 2, 3]);
    }

    #[test]
    fn order_and_repeats_do_not_change_a_set() {
        let set: ViewSet = [15, 2, 15].into_iter().collect();
        assert_eq!(set, ViewSet::single(2).with(15));
        assert!(set.is_subset_of(ViewSet::all(16)) && !set.is_subset_of(ViewSet::all(15)));
    }

    #[test]
    fn a_stored_view_past_the_capacity_is_an_error() {
        assert_eq!(serde_json::from_str::<ViewSet>("[3, 0]").unwrap(), ViewSet::single(0).with(3));
        assert!(serde_json::from_str::<ViewSet>("[16]").unwrap_err().to_string().contains("view 16"));
    }
}
