//! Made-up views, for the tests of this crate and of others.

use std::sync::atomic::{AtomicUsize, Ordering};

use glam::Vec2;
use worldflow_core::bounds::Bounds;
use worldflow_reason::evidence::Category;

use super::plane::{self, SITES};
use super::{Detection, Named, Placement, Reading, Spot, Thresholds, Tint, objects};

pub const CATEGORIES: usize = 2;
pub const MUG: Category = Category(0);

/// A mug with these odds.
pub fn mug(x: f32, y: f32, odds: f32) -> Detection {
    let spot = Some(Spot { position: Vec2::new(x, y), spread: 0.005 });
    Detection {
        bounds: Bounds::around([0.5 + x, 0.5 - y, 0.1, 0.2]),
        odds: vec![odds, -9.0],
        spot,
        tint: Tint::default(),
    }
}

/// A placed view, from the logit that each category could hide at each point.
pub fn placed(detections: Vec<Detection>, hidden: impl Fn(Vec2) -> f32) -> Reading {
    let logits = (0..SITES).map(plane::position).map(hidden).collect::<Vec<_>>().repeat(CATEGORIES);
    let placement = Placement::new(0.01, &[logits, vec![-9.0; SITES]].concat());
    Reading { placement: Some(placement.into()), ..unplaced(detections) }
}

pub fn unplaced(detections: Vec<Detection>) -> Reading {
    static PICTURES: AtomicUsize = AtomicUsize::new(0);
    let fingerprint = format!("{:09}", PICTURES.fetch_add(1, Ordering::Relaxed));
    Reading { fingerprint, categories: CATEGORIES, detections, is_familiar: true, ..Reading::default() }
}

/// A photograph of mugs that are this far above the bar.
pub fn photograph(margins: &[f32]) -> Reading {
    let bar = Thresholds::default().confirm_unfamiliar + objects::EXCESS;
    let named = |&margin: &f32| Named { category: MUG, odds: bar + margin, bounds: mug(0.0, 0.0, 0.0).bounds };
    Reading { named: margins.iter().map(named).collect(), is_familiar: false, ..unplaced(vec![]) }
}
