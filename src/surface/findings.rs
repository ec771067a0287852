//! One view's reading, cut by thresholds into what is confirmed, what is doubtful and what is hidden.

use serde::{Deserialize, Serialize};

use super::plane::{self, SITES};
use super::reading::chance;
use super::{Bounds, Detection, Reading, Spot};
use crate::bits::Bits;
use crate::evidence::{Category, Region};

/// An object that is fewer of its spreads than this from a line between regions has no region.
const REGION_SPREADS: f32 = 1.25;
/// How far beyond its own reach a doubtful detection keeps the table open, so that other views' hidden space meets it.
const DOUBT_MARGIN: f32 = 0.03;

/// Every choice that turns readings into evidence. Odds are log-odds, and lengths are metres.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Thresholds {
    /// The odds that confirm an object in a familiar view, and in any other.
    pub confirm: f32,
    pub confirm_unfamiliar: f32,
    /// From these odds up, a detection that confirms nothing keeps its place open.
    pub doubt: f32,
    /// The odds from which a site is hidden, and how much lower they may be and still keep it open.
    pub hidden: f32,
    pub caution: f32,
    /// The fewest sites that keep a region open.
    pub least_sites: f32,
    /// Detections in two views may be one object up to this far apart, plus `spreads` times each one's spread.
    pub tolerance: f32,
    pub spreads: f32,
    /// The largest misfit of a view that is placed.
    pub misfit: f32,
    /// The [strength](super::Clash::strength) above which two views contradict each other.
    #[serde(default = "usual_clash", skip_serializing_if = "is_usual_clash")]
    pub clash: f32,
}

fn usual_clash() -> f32 {
    2.75
}

/// `eval` knows a checkpoint by a hash of its thresholds, so one that was stored without `clash` must stay without.
fn is_usual_clash(clash: &f32) -> bool {
    *clash == usual_clash()
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            confirm: 1.0,
            confirm_unfamiliar: -0.5,
            doubt: -1.0,
            hidden: 0.0,
            caution: 0.0,
            least_sites: 2.0,
            tolerance: 0.05,
            spreads: 1.5,
            misfit: 0.05,
            clash: usual_clash(),
        }
    }
}

impl Thresholds {
    /// They confirm nothing and place no view, so no count that they give can be wrong.
    pub fn vacuous() -> Self {
        Self { confirm: f32::INFINITY, confirm_unfamiliar: f32::INFINITY, misfit: -1.0, ..Self::default() }
    }

    pub(super) fn to_confirm(self, reading: &Reading, detection: &Detection) -> f32 {
        if reading.is_uncorrected(detection) { self.confirm_unfamiliar } else { self.confirm }
    }
}

/// A confirmed object in one view.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Sighting {
    pub category: Category,
    /// From 0 to 1.
    pub confidence: f32,
    pub bounds: Bounds,
    pub spot: Option<Spot>,
    pub region: Option<Region>,
    /// Two sightings within the sum of their reaches may be one object.
    pub(super) reach: f32,
}

#[derive(Clone, Debug)]
pub(crate) struct Findings {
    pub sightings: Vec<Sighting>,
    /// Detections that fall short, each with its likeliest category.
    pub doubtful: Vec<Sighting>,
    pub is_familiar: bool,
    pub(super) space: Option<Space>,
    /// Whether the model's doubt is all that keeps the view from being placed.
    pub(super) is_unsure: bool,
}

/// What a placed view says of the table.
#[derive(Clone, Debug)]
pub(super) struct Space {
    /// For each category.
    pub hidden: Vec<Bits>,
    /// For each category, the hidden sites and those that the model is unsure of.
    pub open: Vec<Bits>,
    pub occluders: Bits,
}

impl Findings {
    pub fn new(reading: &Reading, thresholds: &Thresholds) -> Self {
        let placement = reading.placement.as_ref().filter(|placement| placement.misfit <= thresholds.misfit);
        let mut findings = Self {
            sightings: Vec::new(),
            doubtful: Vec::new(),
            is_familiar: reading.is_familiar,
            is_unsure: !reading.is_familiar || placement.is_some() != reading.placement.is_some(),
            space: placement.map(|placement| Space {
                hidden: placement.hidden(thresholds.hidden),
                open: placement.hidden(thresholds.hidden - thresholds.caution),
                occluders: placement.occluders.clone(),
            }),
        };
        reading.detections.iter().for_each(|one| findings.add(one, thresholds.to_confirm(reading, one), thresholds));
        findings
    }

    pub fn is_placed(&self) -> bool {
        self.space.is_some()
    }

    fn add(&mut self, detection: &Detection, to_confirm: f32, thresholds: &Thresholds) {
        let spot = detection.spot.filter(|spot| self.is_placed() && spot.is_on_table());
        if self.is_placed() && spot.is_none() {
            return;
        }
        let ((category, odds), bounds) = (detection.best(), detection.bounds);
        let reach = thresholds.tolerance / 2.0 + thresholds.spreads * spot.map_or(0.0, |spot| spot.spread);
        let region = spot.filter(|spot| spot.position.abs().min_element() >= REGION_SPREADS * spot.spread);
        let region = region.map(|spot| plane::region(spot.position));
        let sighting = Sighting { category, confidence: chance(odds), bounds, spot, region, reach };
        let is_confirmed = odds >= to_confirm;
        if is_confirmed {
            self.sightings.push(sighting);
        } else if odds >= thresholds.doubt {
            self.doubtful.push(sighting);
        }

        let (Some(space), Some(spot)) = (&mut self.space, spot) else { return };
        let mut around = None;
        for (other, (open, &odds)) in space.open.iter_mut().zip(&detection.odds).enumerate() {
            // An object of no region might be in either of two, so neither may close on this view's word.
            let stays_open =
                if is_confirmed && other == category.0 { region.is_none() } else { odds >= thresholds.doubt };
            if stays_open {
                let is_near = |site| plane::position(site).distance(spot.position) <= reach + DOUBT_MARGIN;
                *open |= around.get_or_insert_with(|| (0..SITES).map(is_near).collect::<Bits>());
            }
        }
    }
}
