//! The evidence of every subset of some views.

use super::{Arrangement, Category, Census, Claim, CountInterval, Quantity, Status, ViewSet};

/// The evidence lattice over some views. It asks its source only for the subsets and categories that are needed.
pub struct Lattice<'a> {
    views: ViewSet,
    source: Box<dyn Fn(ViewSet, Category) -> Census + 'a>,
    /// What all its views show together, if that is known.
    pub arrangement: Option<&'a Arrangement>,
}

impl<'a> Lattice<'a> {
    /// `source` gives what any subset of the views `0..views` proves about a category, region by region.
    pub fn new<C: Into<Census>>(views: usize, source: impl Fn(ViewSet, Category) -> C + 'a) -> Self {
        let source = Box::new(move |subset, category| source(subset, category).into());
        Self { views: ViewSet::all(views), source, arrangement: None }
    }

    /// All its views.
    pub fn top(&self) -> ViewSet {
        self.views
    }

    /// What `subset` proves about a quantity. A view that the lattice lacks shows nothing.
    pub fn count(&self, subset: ViewSet, quantity: impl Into<Quantity>) -> CountInterval {
        let quantity = quantity.into();
        quantity.among(&self.census(subset, quantity.category))
    }

    pub fn census(&self, subset: ViewSet, category: Category) -> Census {
        (self.source)(subset.intersection(self.views), category)
    }

    pub fn status(&self, subset: ViewSet, claim: &Claim) -> Status {
        claim.status_given(&|quantity| self.count(subset, quantity))
    }
}
