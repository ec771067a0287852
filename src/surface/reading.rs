//! What the network makes of one view, before any threshold.

use glam::Vec2;

use super::plane::{self, SITES, TABLE};
use super::{Bounds, Homography, Tint};
use crate::bits::Bits;
use crate::evidence::Category;

/// A logit is stored in steps of one over this.
const STEPS: f32 = 8.0;

/// What stands farther than this beyond the table's edge is beside the table.
const OVERHANG: f32 = 0.05;

/// What has lower log-odds is not worth a second look.
pub(super) const LEAST_ODDS: f32 = -3.0;

#[derive(Clone, Debug)]
pub(crate) struct Reading {
    /// No two are the same object.
    pub detections: Vec<Detection>,
    /// `None` if the view does not show where the table lies.
    pub placement: Option<Placement>,
    /// Where it would lie, if the view shows too little of the table or the wall to be sure. No bound rests on this.
    pub guess: Option<Placement>,
    /// Whether the view is like those that the network was trained on.
    pub is_familiar: bool,
    /// How many of the categories, the last ones, are known by their names alone.
    pub untrained: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Detection {
    pub bounds: Bounds,
    /// For each category, the log-odds that this is one and shows enough to count.
    pub odds: Vec<f32>,
    /// By the placement, or else by the guess.
    pub spot: Option<Spot>,
    pub tint: Tint,
}

/// Where an object stands on the table, and the error to expect in that.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Spot {
    pub position: Vec2,
    pub spread: f32,
}

#[derive(Clone, Debug)]
pub(crate) struct Placement {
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
    /// Appends `count` categories to the `trained` ones, with `detections` whose odds are of the new ones alone. Nothing
    /// tells how large these are, so no site is ruled out for them.
    pub fn add_untrained(&mut self, [trained, count]: [usize; 2], mut detections: Vec<Detection>) {
        self.detections.iter_mut().for_each(|one| one.odds.resize(trained + count, f32::NEG_INFINITY));
        detections.iter_mut().for_each(|one| one.odds = [&vec![f32::NEG_INFINITY; trained][..], &one.odds].concat());
        self.detections.extend(detections);
        for placement in self.placement.iter_mut().chain(&mut self.guess) {
            placement.hidden.resize((trained + count) * SITES, i8::MAX);
        }
        self.untrained = count;
    }

    /// Whether the detector alone speaks for `detection`.
    pub(super) fn is_uncorrected(&self, detection: &Detection) -> bool {
        !self.is_familiar || detection.best().0.0 + self.untrained >= detection.odds.len()
    }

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
        let best = (0..self.odds.len()).rev().max_by(|&one, &other| self.odds[one].total_cmp(&self.odds[other]));
        best.map_or((Category(0), f32::NEG_INFINITY), |best| (Category(best), self.odds[best]))
    }
}

impl Spot {
    pub(super) fn is_on_table(&self) -> bool {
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
        let near = (0..SITES).filter(|&site| plane::position(site).distance_squared(point) <= reach * reach);
        let logit = near.chain(nearest).map(|site| self.hidden[category.0 * SITES + site]).max();
        logit.map_or(1.0, |logit| chance(f32::from(logit) / STEPS))
    }

    /// For each category, the sites whose logit reaches `threshold`.
    pub(super) fn hidden(&self, threshold: f32) -> Vec<Bits> {
        let least = (threshold * STEPS).round() as i8;
        self.hidden.chunks(SITES).map(|logits| Bits::testing(logits, |logit| logit >= least)).collect()
    }
}
