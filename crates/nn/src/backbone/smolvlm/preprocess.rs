//! From a photograph to the tower's input.

use image::RgbImage;
use serde::Deserialize;
use worldflow_core::picture::{FilterType, resize};

use crate::backbone::pixels::Normaliser;

pub(super) const FILTER: FilterType = FilterType::Lanczos3;

/// The image processor's settings.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct SmolVlmPreprocessor {
    #[serde(flatten)]
    pub normaliser: Normaliser,
    size: Size,
}

#[derive(Clone, Debug, Deserialize)]
struct Size {
    longest_edge: u32,
}

impl SmolVlmPreprocessor {
    /// The published preprocessing without splitting. It resizes twice, the first time even to enlarge, and the
    /// rounding in between shows in the model's output.
    pub fn square(&self, image: &RgbImage, side: usize) -> RgbImage {
        let (longest, aspect) = (self.size.longest_edge, f64::from(image.width()) / f64::from(image.height()));
        let even = |side: f64| (side as u32).next_multiple_of(2).max(1);
        let first = if aspect >= 1.0 {
            [longest, even(f64::from(longest) / aspect)]
        } else {
            [even(f64::from(longest) * aspect), longest]
        };
        resize(&resize(image, first, FILTER), [side as u32; 2], FILTER)
    }
}
