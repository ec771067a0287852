//! The preprocessing that every family shares.

use burn::tensor::{Device, Tensor};
use image::RgbImage;
use rayon::prelude::*;
use serde::Deserialize;

use crate::tensors::floats;

/// Part of an image processor's settings.
#[derive(Clone, Debug, Deserialize)]
pub struct Normaliser {
    image_mean: [f32; 3],
    image_std: [f32; 3],
}

impl Normaliser {
    /// `[height, width, 3]`.
    pub fn apply(&self, image: &RgbImage, device: &Device) -> Tensor<3> {
        let channel = |channel: usize| -> [f32; 256] {
            std::array::from_fn(|value| (value as f32 / 255.0 - self.image_mean[channel]) / self.image_std[channel])
        };
        let (levels, pixels) = ([0, 1, 2].map(channel), image.as_chunks::<3>().0.par_iter().with_min_len(1 << 14));
        let normalised = |pixel: &[u8; 3]| [0, 1, 2].map(|channel| levels[channel][usize::from(pixel[channel])]);
        let values = pixels.map(normalised).collect::<Vec<_>>().into_flattened();
        floats(values, [image.height() as usize, image.width() as usize, 3], device)
    }
}

/// Shrinks `size` to about `area` pixels in its own shape, with sides that are multiples of `unit` up to `longest`.
pub(super) fn keep_shape(size: [u32; 2], area: u32, unit: usize, longest: usize) -> [u32; 2] {
    let [width, height] = size.map(f64::from);
    let scale = (f64::from(area) / (width * height)).sqrt().min(longest as f64 / width.max(height)).min(1.0);
    [width, height].map(|side| (((side * scale / unit as f64).round() as usize).max(1) * unit) as u32)
}

#[cfg(test)]
mod tests {
    #[test]
    fn views_keep_their_shape_in_whole_tokens() {
        let size = |size| super::keep_shape(size, 320 * 256, 64, 512);
        assert_eq!(size([320, 256]), [320, 256]);
        assert_eq!(size([720, 1280]), [192, 384]);
        assert_eq!(size([3000, 10]), [512, 64]);
        assert_eq!(size([1, 1]), [64, 64]);
    }
}
