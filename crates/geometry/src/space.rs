//! The free space of one registered view: the grid cells that it sees, with no unexplained detection nearby.

use std::sync::{Arc, OnceLock};

use worldflow_core::Bits;
use worldflow_reason::evidence::Category;

use super::association::Association;
use super::graph::Track;
use super::{Location, Registration, Thresholds, ViewDetection, plane};

/// The extra radius that a doubtful detection keeps open, so that it overlaps other views' hidden space.
const DOUBT_MARGIN: f32 = 0.03;

/// The table counts as empty only where a detection's `presence` is this far below `Thresholds::doubt`.
const BARE: f32 = 1.0;
/// What stands there may be of any category whose log-odds are within this of the likeliest.
const CATEGORY_MARGIN: f32 = 3.0;

#[derive(Clone, Debug)]
pub(super) struct Space {
    pub registration: Arc<Registration>,
    thresholds: Thresholds,
    /// The things that are not accounted for, each with the categories that it may be of.
    doubts: Vec<(Location, Vec<Category>)>,
    /// For each trained category, once it is asked for.
    open: Vec<OnceLock<Bits>>,
}

impl Space {
    /// `None` unless the view is registered. Also gives its doubtful detections that belong to no `confirmed` object.
    pub fn new(
        association: &Association,
        number: usize,
        confirmed: &[Track],
        thresholds: &Thresholds,
    ) -> Option<(Self, Vec<ViewDetection>)> {
        let view = &association.views[number];
        let registration = view.prediction.registration.clone().filter(|_| view.is_registered)?;
        let (mut doubts, mut doubtful) = (Vec::new(), Vec::new());
        for (index, node) in association.graph.nodes.iter().enumerate().filter(|(_, node)| node.view == number) {
            let (detection, (category, log_odds)) = (node.detection, node.detection.best());
            let above =
                |all: &[f32], least: f32| Vec::from_iter((0..all.len()).filter(|&one| all[one] >= least).map(Category));
            let possible = if let Some(track) = confirmed.iter().find(|track| track.nodes.contains(&index)) {
                above(&track.log_odds, thresholds.doubt).into_iter().filter(|&rival| rival != track.best.0).collect()
            } else if node.presence >= thresholds.doubt - BARE {
                doubtful.extend((log_odds >= thresholds.doubt).then(|| association.view_detection(node, category)));
                above(&detection.log_odds, log_odds - CATEGORY_MARGIN)
            } else {
                continue;
            };
            doubts.extend(detection.location.zip(Some(possible)));
        }
        let open = vec![OnceLock::new(); registration.categories()];
        Some((Self { registration, thresholds: *thresholds, doubts, open }, doubtful))
    }

    /// The grid cells in which one could hide. `None` for a category that was not trained.
    pub fn hidden(&self, category: Category) -> Option<Bits> {
        (category.0 < self.open.len()).then(|| self.registration.hidden(category, self.thresholds.hidden))
    }

    /// The hidden cells, and those that the model is unsure of.
    pub fn open(&self, category: Category) -> Option<&Bits> {
        let Thresholds { hidden, caution, tolerance, spreads, .. } = self.thresholds;
        Some(self.open.get(category.0)?.get_or_init(|| {
            let mut open = self.registration.hidden(category, hidden - caution);
            for (location, _) in self.doubts.iter().filter(|(_, possible)| possible.contains(&category)) {
                let reach = tolerance / 2.0 + spreads * location.spread + DOUBT_MARGIN;
                plane::cells_within(location.position, reach).for_each(|cell| open.set(cell));
            }
            open
        }))
    }
}
