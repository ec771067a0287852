//! Estimates the translation that aligns one view's detections with another's, by soft matching (EM).
//!
//! Most of the error in a view's positions is common to all of them, above all where it sees only one end of the table.

use std::iter::zip;

use glam::Vec2;

use super::prediction::{RegisteredView, sigmoid};
use super::{Thresholds, ViewPrediction};

/// The prior's standard deviation for a shift, and the largest shift that is tried, in metres.
const SHIFT_PRIOR: f32 = 0.08;
const FARTHEST_SHIFT: f32 = 0.25;
/// The noise in the gap between two detections of one object, besides their spreads, in metres.
const LEAST_GAP: f32 = 0.015;
/// The table's area per object, in square metres: the density of chance matches is one over this.
const AREA: f32 = 0.01;
/// A pair's gap is tried as an initial shift if the two share a category with this probability.
const SEED_PROBABILITY: f32 = 0.3;
const REFINEMENTS: usize = 4;
/// The score of an alignment that corroborates a guessed registration. One shared object gives about 3.
const CORROBORATED: f32 = 4.5;

/// Two detections, from different views, that may be of one object.
struct Pairing {
    gap: Vec2,
    variance: f32,
    /// The probability that they are of one category.
    same_category: f32,
    colour_ratio: f32,
}

impl Pairing {
    /// How much likelier they are to be one object than two, after `shift`.
    fn likelihood_ratio(&self, shift: Vec2) -> f32 {
        self.same_category * self.colour_ratio * AREA / self.variance
            * (-self.gap.distance_squared(shift) / (2.0 * self.variance)).exp()
    }
}

/// For each view, its positions on the table if they can be compared with other views': it is registered, or another
/// view's detections corroborate its guessed registration.
pub(super) fn comparable<'a>(
    predictions: &[&'a ViewPrediction],
    thresholds: &Thresholds,
) -> Vec<Option<RegisteredView<'a>>> {
    let views: Vec<_> = predictions.iter().map(|prediction| prediction.registered(thresholds.misfit)).collect();
    let is_corroborated = |place: usize, own: &RegisteredView| {
        let mut others = views[..place].iter().chain(&views[place + 1..]).flatten();
        predictions[place].registration.is_some() || others.any(|other| align(other, own).0 > CORROBORATED)
    };
    views.iter().enumerate().map(|(place, view)| view.clone().filter(|own| is_corroborated(place, own))).collect()
}

/// The best shift to add to `moved`'s positions to get `fixed`'s, preceded by its score: the log-odds against the two
/// views' sharing no object.
fn align(fixed: &RegisteredView, moved: &RegisteredView) -> (f32, Vec2) {
    let rows: Vec<Vec<Pairing>> = (fixed.candidates())
        .map(|(own, location)| {
            let pairings = moved.candidates().map(|(theirs, their_location)| Pairing {
                gap: location.position - their_location.position,
                variance: LEAST_GAP.powi(2) + location.spread.powi(2) + their_location.spread.powi(2),
                same_category: zip(&own.log_odds, &theirs.log_odds).map(|(&a, &b)| sigmoid(a) * sigmoid(b)).sum(),
                colour_ratio: own.colour.likelihood_ratio(theirs.colour),
            });
            pairings.collect()
        })
        .collect();
    let total = |row: &[Pairing], shift| row.iter().map(|pairing| pairing.likelihood_ratio(shift)).sum::<f32>();
    // One EM step: the mean of the gaps, weighted by the probability of each match, and shrunk to zero by the prior.
    let refine = |shift: Vec2, _| {
        let (mut sum, mut weights) = (Vec2::ZERO, SHIFT_PRIOR.powi(-2));
        for row in &rows {
            let all = 1.0 + total(row, shift);
            for pairing in row {
                let weight = pairing.likelihood_ratio(shift) / all / pairing.variance;
                (sum, weights) = (sum + pairing.gap * weight, weights + weight);
            }
        }
        sum / weights
    };
    let score = |shift: Vec2| {
        rows.iter().map(|row| total(row, shift).ln_1p()).sum::<f32>() - (shift / SHIFT_PRIOR).length_squared() / 2.0
    };
    let suggested =
        rows.iter().flatten().filter(|one| one.same_category > SEED_PROBABILITY && one.gap.length() < FARTHEST_SHIFT);
    let starts = suggested.map(|pairing| pairing.gap).chain([Vec2::ZERO]);
    let shifts = starts.map(|start| (0..REFINEMENTS).fold(start, refine)).map(|shift| (score(shift), shift));
    shifts.max_by(|one, other| one.0.total_cmp(&other.0)).unwrap_or_default()
}

/// The same for any two predictions, however badly they are registered. The result depends on no other view.
pub fn shift_between(fixed: &ViewPrediction, moved: &ViewPrediction) -> (f32, Vec2) {
    let views = fixed.registered(f32::INFINITY).zip(moved.registered(f32::INFINITY));
    views.map(|(fixed, moved)| align(&fixed, &moved)).unwrap_or_default()
}

/// What to add to each view's positions, so that all agree on the mean of their frames.
pub(super) fn shifts(views: &[Option<RegisteredView>]) -> Vec<Vec2> {
    let (mut shifts, count) = (vec![Vec2::ZERO; views.len()], views.iter().flatten().count());
    for (fixed, moved) in (0..views.len()).flat_map(|one| (0..one).map(move |other| (one, other))) {
        let (Some(one), Some(other)) = (&views[fixed], &views[moved]) else { continue };
        let share = align(one, other).1 / count as f32;
        shifts[moved] += share;
        shifts[fixed] -= share;
    }
    shifts
}
