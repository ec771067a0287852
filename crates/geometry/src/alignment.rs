//! The shift that lays one view's objects on another's.
//!
//! Most of the error in a view's positions is common to all of them, above all where it sees only one end of the table.

use glam::Vec2;

use super::prediction::{PlacedView, chance};
use super::{Thresholds, ViewPrediction};

/// The error to expect in a shift of zero, and the farthest shift that is tried, in metres.
const USUAL_SHIFT: f32 = 0.08;
const FARTHEST_SHIFT: f32 = 0.25;
/// What is left of the gap between two sightings of one object, besides their spreads.
const LEAST_GAP: f32 = 0.015;
/// The square metres to each object that a sighting might be taken for.
const AREA: f32 = 0.01;
/// Two sightings suggest a shift if they are of one category with this chance.
const SUGGESTIVE: f32 = 0.3;
const REFINEMENTS: usize = 4;
/// The log-odds of an alignment that bears out a guessed placement. One shared object gives about 3.
const BORNE_OUT: f32 = 4.5;

/// Two sightings that may be of one object.
struct Pairing {
    gap: Vec2,
    variance: f32,
    /// The chance that they are of one category.
    alike: f32,
    likeness: f32,
}

impl Pairing {
    /// How much likelier they are to be one object than two, after `shift`.
    fn log_odds(&self, shift: Vec2) -> f32 {
        self.alike * self.likeness * AREA / self.variance
            * (-self.gap.distance_squared(shift) / (2.0 * self.variance)).exp()
    }
}

/// For each reading, its positions if they can be set against another's: it is placed, or some view's objects agree
/// with its guess.
pub(super) fn comparable<'a>(
    predictions: &[&'a ViewPrediction],
    thresholds: &Thresholds,
) -> Vec<Option<PlacedView<'a>>> {
    let views: Vec<_> = predictions.iter().map(|prediction| prediction.registered(thresholds.misfit)).collect();
    let is_borne_out = |place: usize, own: &PlacedView| {
        let mut others = views[..place].iter().chain(&views[place + 1..]).flatten();
        predictions[place].registration.is_some() || others.any(|other| align(other, own).0 > BORNE_OUT)
    };
    views.iter().enumerate().map(|(place, view)| view.clone().filter(|own| is_borne_out(place, own))).collect()
}

/// The best shift to add to `moved`'s positions to get `fixed`'s, after its log-odds against the two views' sharing no object.
fn align(fixed: &PlacedView, moved: &PlacedView) -> (f32, Vec2) {
    let rows: Vec<Vec<Pairing>> = (fixed.candidates())
        .map(|(own, location)| {
            let pairings = moved.candidates().map(|(theirs, their_spot)| Pairing {
                gap: location.position - their_spot.position,
                variance: LEAST_GAP.powi(2) + location.spread.powi(2) + their_spot.spread.powi(2),
                alike: own
                    .log_odds
                    .iter()
                    .zip(&theirs.log_odds)
                    .map(|(&own, &theirs)| chance(own) * chance(theirs))
                    .sum(),
                likeness: own.colour.likeness(theirs.colour),
            });
            pairings.collect()
        })
        .collect();
    let total = |row: &[Pairing], shift| row.iter().map(|pairing| pairing.log_odds(shift)).sum::<f32>();
    // The mean of the gaps, each weighted by its chance of being a match, and drawn towards zero.
    let refine = |shift: Vec2, _| {
        let (mut sum, mut weights) = (Vec2::ZERO, USUAL_SHIFT.powi(-2));
        for row in &rows {
            let all = 1.0 + total(row, shift);
            for pairing in row {
                let weight = pairing.log_odds(shift) / all / pairing.variance;
                (sum, weights) = (sum + pairing.gap * weight, weights + weight);
            }
        }
        sum / weights
    };
    let merit = |shift: Vec2| {
        rows.iter().map(|row| total(row, shift).ln_1p()).sum::<f32>() - (shift / USUAL_SHIFT).length_squared() / 2.0
    };
    let suggested = rows.iter().flatten().filter(|one| one.alike > SUGGESTIVE && one.gap.length() < FARTHEST_SHIFT);
    let starts = suggested.map(|pairing| pairing.gap).chain([Vec2::ZERO]);
    let shifts = starts.map(|start| (0..REFINEMENTS).fold(start, refine)).map(|shift| (merit(shift), shift));
    shifts.max_by(|one, other| one.0.total_cmp(&other.0)).unwrap_or_default()
}

/// What to add to each view's positions, so that all agree on the mean of their frames.
pub(super) fn shifts(views: &[Option<PlacedView>]) -> Vec<Vec2> {
    let (mut shifts, count) = (vec![Vec2::ZERO; views.len()], views.iter().flatten().count());
    for (fixed, moved) in (0..views.len()).flat_map(|one| (0..one).map(move |other| (one, other))) {
        let (Some(one), Some(other)) = (&views[fixed], &views[moved]) else { continue };
        let share = align(one, other).1 / count as f32;
        shifts[moved] += share;
        shifts[fixed] -= share;
    }
    shifts
}
