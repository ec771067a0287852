//! A scene's evidence, worked out once for all the questions that are drawn on it.

use std::sync::OnceLock;

use worldflow_reason::evidence::{Category, Lattice, ViewSet};

use crate::dataset::SceneRecord;
use crate::dataset::records::scene_views;
use crate::scene::{HiddenSpace, Tally};

/// What one view set proves about each category.
type SubsetTallies = Box<[OnceLock<[Tally; 4]>]>;

pub(super) struct TallyCache<'a> {
    pub record: &'a SceneRecord,
    /// By [`ViewSet::index`].
    nodes: Vec<OnceLock<SubsetTallies>>,
}

impl<'a> TallyCache<'a> {
    pub fn new(record: &'a SceneRecord) -> Self {
        Self { record, nodes: vec![OnceLock::new(); 1 << record.images.len()] }
    }

    /// The lattice over the scene's views `shown`, in which a count is open if its hidden space is at least `least`.
    pub fn lattice<'s>(&'s self, shown: &'s [usize], least: HiddenSpace) -> Lattice<'s> {
        Lattice::new(shown.len(), move |subset, category| {
            self.tallies(scene_views(shown, subset), category).map(|tally| tally.interval(least))
        })
    }

    fn tallies(&self, views: ViewSet, category: Category) -> &[Tally; 4] {
        let node = self.nodes[views.index()].get_or_init(|| vec![OnceLock::new(); self.record.categories()].into());
        node[category.0].get_or_init(|| self.record.scene.tallies(views, category))
    }
}
