//! What the perception network predicts for one view, before any threshold.

use std::sync::Arc;

use glam::Vec2;
use worldflow_core::{Bits, Bounds};
use worldflow_reason::evidence::Category;

use super::plane::{self, GRID_CELLS, TABLE};
use super::{ColourDescriptor, Homography};

/// Occlusion logits are quantised to `i8`, in steps of one over this.
const STEPS: f32 = 8.0;

/// What stands farther than this beyond the table's edge is beside the table.
const OVERHANG: f32 = 0.05;

/// Detections with lower log-odds are ignored.
pub(super) const LEAST_LOG_ODDS: f32 = -3.0;

#[derive(Clone, Debug, Default)]
pub struct ViewPrediction {
    /// Equal for equal pictures.
    pub fingerprint: String,
    /// The number of categories, with those that are known by their names alone, which come last.
    pub categories: usize,
    /// What the trained heads find, after NMS.
    pub detections: Vec<Detection>,
    /// What the detectors alone find: all that is in a photograph, and any category that was not trained.
    pub named: Vec<Named>,
    /// Things that OWL-ViT gives a name which is none of the categories, each with how sure it is of that.
    pub others: Vec<(Bounds, f32)>,
    /// `None` if the view does not show where the table lies.
    pub registration: Option<Arc<Registration>>,
    /// A tentative registration, if the view shows too little of the table or the wall. No bound rests on this.
    pub guess: Option<Arc<Registration>>,
    /// Whether the view is like those that the network was trained on.
    pub in_distribution: bool,
    /// Whether it is also known to be a render, and so of the simulator's objects.
    pub is_render: bool,
}

/// A box that a detector has named.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Named {
    pub category: Category,
    /// On the scale of DETR's.
    pub log_odds: f32,
    pub bounds: Bounds,
    pub colour: ColourDescriptor,
}

#[derive(Clone, Debug)]
pub struct Detection {
    pub bounds: Bounds,
    /// For each category, the log-odds that this is one and shows enough to count.
    pub log_odds: Vec<f32>,
    /// By the registration, or else by the guess.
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
    /// For each category and grid cell, the logit that an object could stand there unconfirmed.
    hidden: Vec<i8>,
    /// The grid cells on which an occluder stands.
    pub occluders: Bits,
}

/// A view whose registration or guess fits well enough, with the detections that stand on its table.
#[derive(Clone)]
pub(super) struct RegisteredView<'a> {
    pub registration: &'a Registration,
    pub detections: Vec<(&'a Detection, Location)>,
}

impl ViewPrediction {
    pub(super) fn registered(&self, most_misfit: f32) -> Option<RegisteredView<'_>> {
        let registration =
            self.registration.as_ref().or(self.guess.as_ref()).filter(|fit| fit.misfit <= most_misfit)?;
        let detections =
            self.detections.iter().filter_map(|one| Some((one, one.location.filter(Location::is_on_table)?)));
        Some(RegisteredView { registration, detections: detections.collect() })
    }
}

impl<'a> RegisteredView<'a> {
    /// The detections that are worth comparing with another view's.
    pub fn candidates(&self) -> impl Iterator<Item = (&'a Detection, Location)> {
        self.detections.iter().copied().filter(|(detection, _)| detection.best().1 > LEAST_LOG_ODDS)
    }
}

#[inline]
pub fn sigmoid(log_odds: f32) -> f32 {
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
    pub fn is_on_table(&self) -> bool {
        (self.position.abs() - TABLE / 2.0).max_element() <= OVERHANG && self.spread.is_finite()
    }

    /// From an object's ground point in the image and the standard deviation of each of its coordinates.
    pub fn under(ground_point: Vec2, spread: Vec2, homography: &Homography) -> Option<Self> {
        let position = homography.on_table(ground_point)?;
        let slopes = homography.slopes(position).inverse();
        Some(Self { position, spread: (slopes.x_axis * spread.x).length().hypot((slopes.y_axis * spread.y).length()) })
    }
}

impl Registration {
    pub const STEP: f32 = 1.0 / STEPS;

    /// `logits` has a row of grid cells for each category, and then one for the occluders.
    pub fn new(misfit: f32, logits: &[f32]) -> Self {
        let (hidden, occluders) = logits.split_at(logits.len() - GRID_CELLS);
        // What is not a number rules nothing out.
        let hidden = hidden.iter().map(|logit| (logit * STEPS).min(i8::MAX.into()).round() as i8).collect();
        Self { misfit, hidden, occluders: Bits::testing(occluders, |logit| logit > 0.0) }
    }

    /// The greatest probability that one of a category could hide within `reach` of a point, or in the nearest cell.
    pub fn probability_hidden(&self, category: Category, point: Vec2, reach: f32) -> f32 {
        let nearest = plane::cell_at(point.clamp(-0.499 * TABLE, 0.499 * TABLE));
        let near = plane::cells_within(point, reach);
        let logit = near.chain(nearest).map(|cell| self.hidden[category.0 * GRID_CELLS + cell]).max();
        logit.map_or(1.0, |logit| sigmoid(f32::from(logit) / STEPS))
    }

    /// A category's logit for each grid cell, in steps of [`Self::STEP`].
    pub fn logits(&self, category: Category) -> &[i8] {
        &self.hidden[category.0 * GRID_CELLS..][..GRID_CELLS]
    }

    pub fn categories(&self) -> usize {
        self.hidden.len() / GRID_CELLS
    }

    /// The grid cells whose logit reaches `threshold`.
    pub(super) fn hidden(&self, category: Category, threshold: f32) -> Bits {
        let least = (threshold * STEPS).round() as i8;
        Bits::testing(self.logits(category), |logit| logit >= least)
    }
}
