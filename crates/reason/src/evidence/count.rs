//! Count intervals for each category and region (equations 2 and 3).

use std::iter::Sum;

use serde::{Deserialize, Serialize};

/// A kind of object: an index into the category list of a data set or checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Category(pub usize);

impl Category {
    /// Its objects in one region.
    pub fn at(self, region: Region) -> Quantity {
        Quantity { category: self, region: Some(region) }
    }

    pub fn by_region(self) -> [Quantity; 4] {
        Region::ALL.map(|region| self.at(region))
    }
}

/// A quarter of the table, as seen from its front.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Region {
    FrontLeft,
    FrontRight,
    BackLeft,
    BackRight,
}

impl Region {
    /// Every region, each at the index `region as usize`.
    pub const ALL: [Self; 4] = [Self::FrontLeft, Self::FrontRight, Self::BackLeft, Self::BackRight];
}

/// The counts that the evidence allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CountInterval {
    /// How many distinct objects are confirmed.
    pub lower: usize,
    /// The most that there can be, or `None` while another could be hidden.
    pub upper: Option<usize>,
}

impl CountInterval {
    pub const fn exactly(count: usize) -> Self {
        Self { lower: count, upper: Some(count) }
    }

    pub const fn at_least(count: usize) -> Self {
        Self { lower: count, upper: None }
    }

    /// Equation 3: the count is exact unless a placement for one more object is still hidden.
    #[inline]
    pub const fn new(confirmed: usize, hidden: bool) -> Self {
        if hidden { Self::at_least(confirmed) } else { Self::exactly(confirmed) }
    }

    #[inline]
    pub fn is_exact(self) -> bool {
        self.upper == Some(self.lower)
    }
}

impl Sum for CountInterval {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::exactly(0), |total, part| Self {
            lower: total.lower + part.lower,
            upper: total.upper.zip(part.upper).map(|(total, part)| total + part),
        })
    }
}

/// What a set of views establishes about one category.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Census {
    pub regions: [CountInterval; 4],
    /// On the whole table. A predicted object may have no region, so this can exceed the regions' sum.
    pub confirmed: usize,
    /// Whether there is no other on the table, even if it is open which regions those are in.
    pub is_closed: bool,
}

impl Census {
    pub fn total(&self) -> CountInterval {
        let sum: CountInterval = self.regions.into_iter().sum();
        let upper = if self.is_closed { Some(self.confirmed) } else { sum.upper };
        CountInterval { lower: self.confirmed, upper: upper.map(|upper| upper.max(self.confirmed)) }
    }
}

impl From<[CountInterval; 4]> for Census {
    fn from(regions: [CountInterval; 4]) -> Self {
        Self { regions, confirmed: regions.iter().map(|count| count.lower).sum(), is_closed: false }
    }
}

/// What is counted: the objects of a category, in one region or on the whole table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Quantity {
    pub category: Category,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub region: Option<Region>,
}

impl Quantity {
    /// Whether some object could count toward both.
    pub(super) fn overlaps(self, other: Self) -> bool {
        self.category == other.category && self.region.zip(other.region).is_none_or(|(own, theirs)| own == theirs)
    }

    /// Its interval, given what is known of its category.
    pub(super) fn among(self, census: &Census) -> CountInterval {
        self.region.map_or_else(|| census.total(), |region| census.regions[region as usize])
    }

    /// Whether an object of `category` that stands in `region` counts toward this quantity.
    pub fn covers(self, category: Category, region: Region) -> bool {
        self.category == category && self.region.is_none_or(|own| own == region)
    }
}

impl From<Category> for Quantity {
    fn from(category: Category) -> Self {
        Self { category, region: None }
    }
}

/// What one set of views establishes: a count interval for each category in each region.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Evidence(Vec<[CountInterval; 4]>);

impl Evidence {
    /// The interval of a [`Quantity`], or of a [`Category`] on the whole table.
    pub fn count(&self, quantity: impl Into<Quantity>) -> CountInterval {
        let quantity = quantity.into();
        // Evidence that does not cover a category neither confirms nor excludes it.
        let regions = self.0.get(quantity.category.0);
        regions.map_or(CountInterval::at_least(0), |regions| quantity.among(&Census::from(*regions)))
    }
}

/// Collects, for each category in turn, its intervals in the order of [`Region::ALL`].
impl FromIterator<[CountInterval; 4]> for Evidence {
    fn from_iter<I: IntoIterator<Item = [CountInterval; 4]>>(categories: I) -> Self {
        Self(categories.into_iter().collect())
    }
}
