//! The `[surface]` table of a config.

use serde::{Deserialize, Serialize};
use worldflow_core::{Result, require};
use worldflow_nn::detector::{DetectorDimensions, DetectorInput, PIXELS};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct PerceptionConfig {
    /// Whether there is perception, and so an evidence answerer. The paper has none.
    pub enabled: bool,
    /// A hub id, a folder, or `tiny`.
    pub detector: String,
    /// The detector sees each view at about this many pixels. The convolutional heads see a quarter as many.
    pub detector_pixels: u32,
    /// The detector's block, counted from one, whose output the heads read besides the last.
    pub detector_layer: usize,
    /// The channels at the finest scale. They double at each of the two coarser ones.
    pub width: usize,
    /// Perception's updates, the views in each, and the peak rate.
    pub steps: usize,
    pub batch: usize,
    pub learning_rate: f64,
    /// The share of the training scenes that it never sees, and on which anchored modules learn its errors.
    pub held_out: f64,
}

impl Default for PerceptionConfig {
    fn default() -> Self {
        let detector = "google/owlvit-base-patch32".into();
        Self {
            enabled: false,
            detector,
            detector_pixels: PIXELS,
            detector_layer: 7,
            width: 32,
            steps: 1700,
            batch: 16,
            learning_rate: 4e-3,
            held_out: 0.0,
        }
    }
}

impl PerceptionConfig {
    pub fn input(&self) -> DetectorInput {
        DetectorInput { pixels: self.detector_pixels, layer: self.detector_layer }
    }

    pub fn check_fit(&self, DetectorDimensions { layers, .. }: DetectorDimensions) -> Result<()> {
        require("surface.detector_layer", self.detector_layer <= layers, &format!("at most this detector's {layers}"))
    }

    pub fn validate(&self) -> Result<()> {
        require("surface.held_out", (0.0..1.0).contains(&self.held_out), "from 0 to below 1")?;
        require("surface.width", (1..=512).contains(&self.width), "from 1 to 512")?;
        require("surface.detector_pixels", (1024..=1 << 22).contains(&self.detector_pixels), "from 1024 to 4194304")
    }
}
