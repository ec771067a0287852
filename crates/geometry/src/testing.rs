//! Made-up views, for the tests of this crate and of others.

use std::sync::atomic::{AtomicUsize, Ordering};

use glam::Vec2;
use worldflow_core::Bounds;
use worldflow_reason::evidence::Category;

use super::plane::{self, GRID_CELLS};
use super::{ColourDescriptor, Detection, Location, Named, Registration, Thresholds, ViewPrediction, objects};

pub const CATEGORIES: usize = 2;
pub const MUG: Category = Category(0);

/// A mug at a point of the table.
pub fn mug(x: f32, y: f32, log_odds: f32) -> Detection {
    let location = Some(Location { position: Vec2::new(x, y), spread: 0.005 });
    Detection {
        bounds: Bounds::around([0.5 + x, 0.5 - y, 0.1, 0.2]),
        log_odds: vec![log_odds, -9.0],
        location,
        colour: ColourDescriptor::default(),
    }
}

/// A registered view, from the logit that each category could hide at each point.
pub fn registered(detections: Vec<Detection>, hidden: impl Fn(Vec2) -> f32) -> ViewPrediction {
    let logits = (0..GRID_CELLS).map(plane::position).map(hidden).collect::<Vec<_>>().repeat(CATEGORIES);
    let registration = Registration::new(0.01, &[logits, vec![-9.0; GRID_CELLS]].concat());
    ViewPrediction { registration: Some(registration.into()), ..unregistered(detections) }
}

pub fn unregistered(detections: Vec<Detection>) -> ViewPrediction {
    static PICTURES: AtomicUsize = AtomicUsize::new(0);
    let fingerprint = format!("{:09}", PICTURES.fetch_add(1, Ordering::Relaxed));
    ViewPrediction {
        fingerprint,
        categories: CATEGORIES,
        detections,
        in_distribution: true,
        ..ViewPrediction::default()
    }
}

/// An out-of-distribution view of mugs that are this far above the threshold.
pub fn photograph(margins: &[f32]) -> ViewPrediction {
    let threshold = Thresholds::default().confirm_ood + objects::DETECTOR_OFFSET;
    let named = |&margin: &f32| Named {
        category: MUG,
        log_odds: threshold + margin,
        bounds: mug(0.0, 0.0, 0.0).bounds,
        colour: ColourDescriptor::default(),
    };
    ViewPrediction { named: margins.iter().map(named).collect(), in_distribution: false, ..unregistered(vec![]) }
}
