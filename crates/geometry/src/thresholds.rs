//! Every choice that turns an association into evidence, as a checkpoint's calibration stores it.

use serde::{Deserialize, Serialize};

/// Scores are log-odds, and lengths are metres.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Thresholds {
    /// The score that confirms an object.
    pub confirm: f32,
    /// The same for what the detectors alone find, as in out-of-distribution views, less an
    /// [offset](super::objects::DETECTOR_OFFSET).
    #[serde(rename = "confirm_unfamiliar")]
    pub confirm_ood: f32,
    /// From this score up, a detection of no confirmed object keeps the cells around it open.
    pub doubt: f32,
    /// The score from which a grid cell is hidden, and how much lower it may be and still keep the cell open.
    pub hidden: f32,
    pub caution: f32,
    /// The fewest grid cells that keep a region open.
    #[serde(rename = "least_sites")]
    pub least_cells: f32,
    /// How far a position may be out. The more, the surer the views must be that like objects are two.
    pub tolerance: f32,
    /// How many of its spreads an object's position is usually out.
    pub spreads: f32,
    /// The largest [misfit](super::Homography::fit) of a registered view.
    pub misfit: f32,
    /// The [strength](super::Contradiction::strength) above which two views contradict each other.
    #[serde(default = "default_contradiction", rename = "clash")]
    pub contradiction: f32,
}

fn default_contradiction() -> f32 {
    2.75
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            confirm: 1.0,
            confirm_ood: -0.5,
            doubt: -1.0,
            hidden: 0.0,
            caution: 0.0,
            least_cells: 2.0,
            tolerance: 0.05,
            spreads: 1.5,
            misfit: 0.05,
            contradiction: default_contradiction(),
        }
    }
}

impl Thresholds {
    /// They confirm nothing and register no view, so no count that they give can be wrong.
    pub fn vacuous() -> Self {
        Self { confirm: f32::INFINITY, confirm_ood: f32::INFINITY, misfit: -1.0, ..Self::default() }
    }
}
