//! The sizes and parts of the evidence modules.

use serde::{Deserialize, Serialize};
use worldflow_nn::backbone::Optics;
use worldflow_nn::weights::Precision;

/// The `[model]` table of a config.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ModelConfig {
    /// The width of the evidence space.
    pub width: usize,
    /// Attention heads, which must divide `width`.
    pub heads: usize,
    /// The tokens that each view is resampled to.
    pub view_tokens: usize,
    /// Entity slots in each subset.
    pub slots: usize,
    /// The tokens that stand for each subset.
    pub subset_tokens: usize,
    /// A larger view is shrunk to about this many pixels. Zero keeps the backbone's published preprocessing.
    pub view_pixels: u32,
    /// The vision block, counted from one, whose output the evidence modules read. Zero is the tower's own output.
    pub feature_layer: usize,
    /// Perception feeds the modules, in place of the patch features. It has no effect without perception.
    #[serde(default)]
    pub anchored: bool,
    /// Tell the resampler where each patch lies. The paper does not say.
    #[serde(default)]
    pub patch_positions: bool,
    /// Add each view's label to the projected tokens of its subsets, and not to its own tokens as the paper does.
    #[serde(default)]
    pub subset_labels: bool,
    /// Round the trained weights to f16 in an export and for inference, which halves a checkpoint.
    #[serde(default)]
    pub half_precision: bool,
    /// The parts that an ablation leaves out. Their weights are still there, and nothing reads or supervises them.
    #[serde(default)]
    pub without: Vec<Part>,
}

/// A part of the paper's model that its Table 4 does without.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Part {
    Entities,
    Coverage,
    /// The subset encoder and its heads, which alone join the other two to the language model.
    Lattice,
}

impl ModelConfig {
    pub fn has(&self, part: Part) -> bool {
        !self.without.contains(&part)
    }

    pub fn precision(&self) -> Precision {
        if self.half_precision { Precision::F16 } else { Precision::F32 }
    }

    pub fn optics(&self) -> Optics {
        Optics {
            pixels: (self.view_pixels > 0).then_some(self.view_pixels),
            layer: (self.feature_layer > 0).then_some(self.feature_layer),
        }
    }
}
