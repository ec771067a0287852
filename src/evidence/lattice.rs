//! The evidence of every subset of some views.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::{Evidence, ViewSet};

/// The evidence lattice over some views. A node is worked out when it is first needed, and only once.
pub(crate) struct Lattice<'a> {
    views: ViewSet,
    source: Box<dyn Fn(ViewSet) -> Evidence + 'a>,
    nodes: RefCell<HashMap<ViewSet, Rc<Evidence>>>,
}

impl<'a> Lattice<'a> {
    /// `source` gives the evidence of any subset of the views `0..views`.
    pub fn new(views: usize, source: impl Fn(ViewSet) -> Evidence + 'a) -> Self {
        Self { views: ViewSet::all(views), source: Box::new(source), nodes: RefCell::default() }
    }

    /// The evidence of `subset`. A view that the lattice lacks shows nothing.
    pub fn at(&self, subset: ViewSet) -> Rc<Evidence> {
        let subset = subset.iter().filter(|&view| self.views.contains(view)).collect();
        Rc::clone(self.nodes.borrow_mut().entry(subset).or_insert_with(|| Rc::new((self.source)(subset))))
    }

    /// The evidence of all the views together.
    pub fn top(&self) -> Rc<Evidence> {
        self.at(self.views)
    }
}
