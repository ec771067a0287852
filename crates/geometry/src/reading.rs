//! What the network makes of one view, before any threshold.

use std::sync::Arc;

use glam::Vec2;
use worldflow_core::bits::Bits;
use worldflow_core::bounds::Bounds;
use worldflow_reason::evidence::Category;

use super::plane::{self, SITES, TABLE};
use super::{Homography, Tint};

/// A logit is stored in steps of one over this.
const STEPS: f32 = 8.0;

/// What stands farther than this beyond the table's edge is beside the table.
const OVERHANG: f32 = 0.05;

/// What has lower log-odds is not worth a second look.
pub(super) const LEAST_ODDS: f32 = -3.0;

#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// Equal for equal pictures.
    pub fingerprint: String,
    /// How many there are, with those that are known by their names alone, which come last.
    pub categories: usize,
    /// What the trained heads find. No two are the same object.
    pub detections: Vec<Detection>,
    /// What the detectors alone find: all that is in a photograph, and any category that was not trained.
    pub named: Vec<Named>,
    /// `None` if the view does not show where the table lies.
    pub placement: Option<Arc<Placement>>,
    /// Where it would lie, if the view shows too little of the table or the wall to be sure. No bound rests on this.
    pub guess: Option<Arc<Placement>>,
    /// Whether the view is like those that the network was trained on.
    pub is_familiar: bool,
}

/// A box that a detector has named.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Named {
    pub category: Category,
    /// Its log-odds, on DETR's scale.
    pub odds: f32,
    pub bounds: Bounds,
}

#[derive(Clone, Debug)]
pub struct Detection {
    pub bounds: Bounds,
    /// For each category, the log-odds that this is one and shows enough to count.
    pub odds: Vec<f32>,
    /// By the placement, or else by the guess.
    pub spot: Option<Spot>,
    pub tint: Tint,
}

/// Where an object stands on the table, and the error to expect in that.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spot {
    pub position: Vec2,
    pub spread: f32,
}

#[derive(Clone, Debug)]
pub struct Placement {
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
    pub placement: &'a Placement,
    pub detections: Vec<(&'a Detection, Spot)>,
}

impl Reading {
    pub(super) fn placed(&self, most_misfit: f32) -> Option<PlacedView<'_>> {
        let placement =
            self.placement.as_ref().or(self.guess.as_ref()).filter(|placement| placement.misfit <= most_misfit)?;
        let detections = self.detections.iter().filter_map(|one| Some((one, one.spot.filter(Spot::is_on_table)?)));
        Some(PlacedView { placement, detections: detections.collect() })
    }
}

impl<'a> PlacedView<'a> {
    /// The detections that are worth comparing with another view's.
    pub fn candidates(&self) -> impl Iterator<Item = (&'a Detection, Spot)> {
        self.detections.iter().copied().filter(|(detection, _)| detection.best().1 > LEAST_ODDS)
    }
}

/// From log-odds.
pub(super) fn chance(odds: f32) -> f32 {
    1.0 / (1.0 + (-odds).exp())
}

impl Detection {
    /// Its likeliest category, with the log-odds.
    pub fn best(&self) -> (Category, f32) {
        best(&self.odds)
    }
}

pub(super) fn best(odds: &[f32]) -> (Category, f32) {
    let best = (0..odds.len()).rev().max_by(|&one, &other| odds[one].total_cmp(&odds[other]));
    best.map_or((Category(0), f32::NEG_INFINITY), |best| (Category(best), odds[best]))
}

impl Spot {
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

impl Placement {
    /// `logits` has a row of sites for each category, and then one for the occluders.
    pub fn new(misfit: f32, logits: &[f32]) -> Self {
        let (hidden, occluders) = logits.split_at(logits.len() - SITES);
        // What is not a number rules nothing out.
        let hidden = hidden.iter().map(|logit| (logit * STEPS).min(i8::MAX.into()).round() as i8).collect();
        Self { misfit, hidden, occluders: Bits::testing(occluders, |logit| logit > 0.0) }
    }

    /// The greatest chance that one of a category could hide within `reach` of a point, or at the nearest site.
    pub(super) fn chance_hidden(&self, category: Category, point: Vec2, reach: f32) -> f32 {
        let nearest = plane::site_at(point.clamp(-0.499 * TABLE, 0.499 * TABLE));
        let near = plane::sites_within(point, reach);
        let logit = near.chain(nearest).map(|site| self.hidden[category.0 * SITES + site]).max();
        logit.map_or(1.0, |logit| chance(f32::from(logit) / STEPS))
    }

    pub(super) fn categories(&self) -> usize {
        self.hidden.len() / SITES
    }

    /// The sites whose logit reaches `threshold`.
    pub(super) fn hidden(&self, category: Category, threshold: f32) -> Bits {
        let least = (threshold * STEPS).round() as i8;
        Bits::testing(&self.hidden[category.0 * SITES..][..SITES], |logit| logit >= least)
    }
}
