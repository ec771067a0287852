//! Finds an object in one view where another plainly sees bare table, or something else.

use super::alignment::{comparable, shift};
use super::reading::{PlacedView, chance};
use super::{Detection, Reading, Spot, Thresholds};
use crate::evidence::Category;

/// How far around its spot, beyond its spread, an object may be hidden from the other view.
const HIDING_REACH: f32 = 0.03;
/// The other view's detection may be the same object up to about these metres away, plus this many of their spreads.
const LEAST_GAP: f32 = 0.03;
const SPREADS: f32 = 1.5;
/// The chance that a view misses an object in its sight whose box has sides of `USUAL_SIDE` of the picture.
const MISSED: f32 = 0.02;
const USUAL_SIDE: f32 = 0.05;
/// More pairs of views give more false alarms, so the bar rises with the logarithm of their number.
const BAR_PER_PAIRS: f32 = 0.4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Clash {
    pub category: Category,
    /// The view that shows the object, and the one that does not.
    pub views: [usize; 2],
    /// Minus the logarithm of the chance of an innocent explanation.
    pub strength: f32,
}

/// The strongest clash between any two of the views, if it is strong enough to report.
pub(crate) fn clash(readings: &[&Reading], thresholds: &Thresholds) -> Option<Clash> {
    let pairs = (readings.len() * readings.len().saturating_sub(1) / 2).max(1) as f32;
    strongest(readings, thresholds).filter(|clash| clash.strength > thresholds.clash + BAR_PER_PAIRS * pairs.ln())
}

pub(super) fn strongest(readings: &[&Reading], thresholds: &Thresholds) -> Option<Clash> {
    let views: Vec<_> =
        (0..).zip(comparable(readings, thresholds)).filter_map(|(view, one)| Some((view, one?))).collect();
    let mut clashes = Vec::new();
    for (one, other) in views.iter().enumerate().flat_map(|(at, one)| views[..at].iter().map(move |other| (one, other)))
    {
        let shift = shift(&one.1, &other.1);
        for ((view, own), (other, theirs), shift) in [(one, other, -shift), (other, one, shift)] {
            let shown = own.detections.iter().filter(|(detection, _)| detection.best().1 > 0.0);
            clashes.extend(shown.map(|&(detection, spot)| Clash {
                category: detection.best().0,
                views: [*view, *other],
                strength: -innocence(detection, Spot { position: spot.position + shift, ..spot }, theirs).ln(),
            }));
        }
    }
    clashes.into_iter().max_by(|one, other| one.strength.total_cmp(&other.strength))
}

/// The detection is false, or `other` cannot see its place, or sees it under some name, or misses it.
fn innocence(detection: &Detection, spot: Spot, other: &PlacedView) -> f32 {
    let (category, odds) = detection.best();
    let same = other.detections.iter().map(|(theirs, their_spot)| {
        let tolerance = LEAST_GAP + SPREADS * spot.spread.hypot(their_spot.spread);
        let gap = spot.position.distance(their_spot.position) / tolerance;
        chance(0.7 * theirs.odds[category.0] + 2.0) / (1.0 + gap.powi(4))
    });
    chance(-0.8 * odds)
        + other.placement.chance_hidden(category, spot.position, HIDING_REACH + spot.spread)
        + same.fold(0.0, f32::max)
        + MISSED * USUAL_SIDE.powi(2) / detection.bounds.size().element_product()
}
