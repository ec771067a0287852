//! Every choice that turns an association into evidence, as a checkpoint's calibration stores it.

use serde::{Deserialize, Serialize};

/// Odds are log-odds, and lengths are metres.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Thresholds {
    /// The odds that confirm an object.
    pub confirm: f32,
    /// The same for what the detectors alone name, once their [excess](super::objects::EXCESS) is taken off.
    pub confirm_unfamiliar: f32,
    /// From these odds up, a detection of no confirmed object keeps its place open.
    pub doubt: f32,
    /// The odds from which a site is hidden, and how much lower they may be and still keep it open.
    pub hidden: f32,
    pub caution: f32,
    /// The fewest sites that keep a region open.
    #[serde(rename = "least_sites")]
    pub least_cells: f32,
    /// How far a position may be out. The more, the surer the views must be that like objects are two.
    pub tolerance: f32,
    /// How many of its spreads an object's position is usually out.
    pub spreads: f32,
    /// The largest misfit of a view that is placed.
    pub misfit: f32,
    /// The [strength](super::Contradiction::strength) above which two views contradict each other.
    #[serde(default = "usual_clash")]
    pub clash: f32,
}

fn usual_clash() -> f32 {
    2.75
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            confirm: 1.0,
            confirm_unfamiliar: -0.5,
            doubt: -1.0,
            hidden: 0.0,
            caution: 0.0,
            least_cells: 2.0,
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
}
