//! From a photograph to the tower's input.

use burn::tensor::{Device, Tensor};
use image::RgbImage;
use serde::Deserialize;

use crate::picture::resize;
use crate::tensors::floats;

/// `preprocessor_config.json`.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Preprocessor {
    image_mean: [f32; 3],
    image_std: [f32; 3],
    size: Size,
}

#[derive(Clone, Debug, Deserialize)]
struct Size {
    longest_edge: u32,
}

impl Preprocessor {
    /// The published preprocessing without splitting. It resizes twice, the first time even to enlarge, and the
    /// rounding in between shows in the model's output.
    pub fn square(&self, image: &RgbImage, side: usize) -> RgbImage {
        let (longest, aspect) = (self.size.longest_edge, f64::from(image.width()) / f64::from(image.height()));
        let even = |side: f64| (side as u32).next_multiple_of(2).max(1);
        let (width, height) = if aspect >= 1.0 {
            (longest, even(f64::from(longest) / aspect))
        } else {
            (even(f64::from(longest) * aspect), longest)
        };
        resize(&resize(image, width, height), side as u32, side as u32)
    }

    /// `[height, width, 3]`.
    pub fn normalise(&self, image: &RgbImage, device: &Device) -> Tensor<3> {
        let channel =
            |value: u8, channel: usize| (f32::from(value) / 255.0 - self.image_mean[channel]) / self.image_std[channel];
        let values = image.pixels().flat_map(|pixel| [0, 1, 2].map(|index| channel(pixel[index], index))).collect();
        floats(values, [image.height() as usize, image.width() as usize, 3], device)
    }
}

/// Shrinks `image` to about `area` pixels in its own shape, with sides that are multiples of `unit` up to `longest`.
pub(super) fn keep_shape(image: &RgbImage, area: u32, unit: usize, longest: usize) -> RgbImage {
    let (width, height) = (f64::from(image.width()), f64::from(image.height()));
    let scale = (f64::from(area) / (width * height)).sqrt().min(longest as f64 / width.max(height)).min(1.0);
    let side = |side: f64| (((side * scale / unit as f64).round() as usize).max(1) * unit) as u32;
    resize(image, side(width), side(height))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn views_keep_their_shape_in_whole_tokens() {
        let size = |width, height| keep_shape(&RgbImage::new(width, height), 320 * 256, 64, 512).dimensions();
        assert_eq!(size(320, 256), (320, 256));
        assert_eq!(size(720, 1280), (192, 384));
        assert_eq!(size(3000, 10), (512, 64));
        assert_eq!(size(1, 1), (64, 64));
    }
}
