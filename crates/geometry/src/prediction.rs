//! What the network makes of one view, before any threshold.

use std::sync::Arc;

use glam::Vec2;
use worldflow_core::bits::Bits;
use worldflow_core::bounds::Bounds;
use worldflow_reason::evidence::Category;

use super::plane::{self, GRID_CELLS, TABLE};
use super::{ColourDescriptor, Homography};

/// A logit is stored in steps of one over this.
const STEPS: f32 = 8.0;

/// What stands farther than this beyond the table's edge is beside the table.
const OVERHANG: f32 = 0.05;

/// What has lower log-odds is not worth a second look.
pub(super) const LEAST_ODDS: f32 = -3.0;

#[derive(Clone, Debug, Default)]
pub struct ViewPrediction {
    /// Equal for equal pictures.
    pub fingerprint: String,
    /// How many there are, with those that are known by their names alone, which come last.
    pub categories: usize,
    /// What the trained heads find. No two are the same object.
    pub detections: Vec<Detection>,
    /// What the detectors alone find: all that is in a photograph, and any category that was not trained.
    pub named: Vec<Named>,
    /// `None` if the view does not show where the table lies.
    pub registration: Option<Arc<Registration>>,
    /// Where it would lie, if the view shows too little of the table or the wall to be sure. No bound rests on this.
    pub guess: Option<Arc<Registration>>,
    /// Whether the view is like those that the network was trained on.
    pub in_distribution: bool,
}

/// A box that a detector has named.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Named {
    pub category: Category,
    /// Its log-odds, on DETR's scale.
    pub log_odds: f32,
    pub bounds: Bounds,
}

#[derive(Clone, Debug)]
pub struct Detection {
    pub bounds: Bounds,
    /// For each category, the log-odds that this is one and shows enough to count.
    pub log_odds: Vec<f32>,
    /// By the placement, or else by the guess.
    pub location: Option<Location>,
    pub colour: ColourDescriptor,
}

/// Where an object stands on the table, and the error to expect in that.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Location {
    pub position: Vec2,
    pub spread: f32,
}

#[derive(Clone, Debug)]
pub struct Registration {
    /// From [`Homography::fit`].
    pub misfit: f32,
    /// For each category and site, the logit that an object could stand there unconfirmed.
    hidden: Vec<i8>,
    /// The sites on which something stands that hides others.
    pub occluders: Bits,
}

/// A reading whose placement or guess fits well enough, with what stands on its table.
#[derive(Clone)]
pub(super) struct PlacedView<'a> {
    pub registration: &'a Registration,
    pub detections: Vec<(&'a Detection, Location)>,
}

impl ViewPrediction {
    pub(super) fn registered(&self, most_misfit: f32) -> Option<PlacedView<'_>> {
        let registration = self
            .registration
            .as_ref()
            .or(self.guess.as_ref())
            .filter(|registration| registration.misfit <= most_misfit)?;
        let detections =
            self.detections.iter().filter_map(|one| Some((one, one.location.filter(Location::is_on_table)?)));
        Some(PlacedView { registration, detections: detections.collect() })
    }
}

impl<'a> PlacedView<'a> {
    /// The detections that are worth comparing with another view's.
    pub fn candidates(&self) -> impl Iterator<Item = (&'a Detection, Location)> {
        self.detections.iter().copied().filter(|(detection, _)| detection.best().1 > LEAST_ODDS)
    }
}

/// From log-odds.
pub(super) fn chance(log_odds: f32) -> f32 {
    1.0 / (1.0 + (-log_odds).exp())
}

impl Detection {
    /// Its likeliest category, with the log-odds.
    pub fn best(&self) -> (Category, f32) {
        best(&self.log_odds)
    }
}

pub(super) fn best(log_odds: &[f32]) -> (Category, f32) {
    let best = (0..log_odds.len()).rev().max_by(|&one, &other| log_odds[one].total_cmp(&log_odds[other]));
    best.map_or((Category(0), f32::NEG_INFINITY), |best| (Category(best), log_odds[best]))
}

impl Location {
    fn is_on_table(&self) -> bool {
        (self.position.abs() - TABLE / 2.0).max_element() <= OVERHANG && self.spread.is_finite()
    }

    /// From a point of the image and the error to expect in each of its coordinates.
    pub fn under(foot: Vec2, spread: Vec2, homography: &Homography) -> Option<Self> {
        let position = homography.on_table(foot)?;
        let slopes = homography.slopes(position).inverse();
        Some(Self { position, spread: (slopes.x_axis * spread.x).length().hypot((slopes.y_axis * spread.y).length()) })
    }
}

impl Registration {
    /// `logits` has a row of sites for each category, and then one for the occluders.
    pub fn new(misfit: f32, logits: &[f32]) -> Self {
        let (hidden, occluders) = logits.split_at(logits.len() - GRID_CELLS);
        // What is not a number rules nothing out.
        let hidden = hidden.iter().map(|logit| (logit * STEPS).min(i8::MAX.into()).round() as i8).collect();
        Self { misfit, hidden, occluders: Bits::testing(occluders, |logit| logit > 0.0) }
    }

    /// The greatest chance that one of a category could hide within `reach` of a point, or at the nearest site.
    pub(super) fn chance_hidden(&self, category: Category, point: Vec2, reach: f32) -> f32 {
        let nearest = plane::cell_at(point.clamp(-0.499 * TABLE, 0.499 * TABLE));
        let near = plane::cells_within(point, reach);
        let logit = near.chain(nearest).map(|grid_cell| self.hidden[category.0 * GRID_CELLS + grid_cell]).max();
        logit.map_or(1.0, |logit| chance(f32::from(logit) / STEPS))
    }

    pub(super) fn categories(&self) -> usize {
        self.hidden.len() / GRID_CELLS
    }

    /// The sites whose logit reaches `threshold`.
    pub(super) fn hidden(&self, category: Category, threshold: f32) -> Bits {
        let least = (threshold * STEPS).round() as i8;
        Bits::testing(&self.hidden[category.0 * GRID_CELLS..][..GRID_CELLS], |logit| logit >= least)
    }
}
