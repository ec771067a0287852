//! The colour of a detection, which tells like objects apart.

use glam::{Vec2, Vec3};
use image::RgbImage;
use worldflow_core::Bounds;

/// The points along each side of a box's middle half that are averaged.
const SAMPLES: u32 = 8;
/// Added to each channel, so that the noise of a dark one counts little.
const FLOOR: f32 = 20.0;
/// Brightness differs more from one view to the next than hue does.
const BRIGHTNESS: f32 = 0.3;
/// The distance to expect between the descriptors of two detections of one object.
const USUAL_GAP: f32 = 0.18;
/// The floor of the likelihood ratio, and what equal colours add to it.
const LIKELIHOOD_RATIO: [f32; 2] = [0.1, 2.0];

/// The logarithms of red, green and blue.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ColourDescriptor(Vec3);

impl ColourDescriptor {
    pub fn of(image: &RgbImage, bounds: Bounds) -> Self {
        let size = Vec2::new(image.width() as f32, image.height() as f32);
        let sample = |number: u32| {
            let within = (Vec2::new((number % SAMPLES) as f32, (number / SAMPLES) as f32) + 0.5) / SAMPLES as f32;
            let point = ((bounds.low + (0.25 + within / 2.0) * bounds.size()) * size).as_uvec2();
            Vec3::from(image[(point.x.min(image.width() - 1), point.y.min(image.height() - 1))].0.map(f32::from))
        };
        let mean = (0..SAMPLES * SAMPLES).map(sample).sum::<Vec3>() / (SAMPLES * SAMPLES) as f32;
        Self((mean + FLOOR).ln())
    }

    /// How much likelier these colours are for one object than for two.
    pub fn likelihood_ratio(self, other: Self) -> f32 {
        let (gap, [least, most]) = (self.0 - other.0, LIKELIHOOD_RATIO);
        let brightness = gap.element_sum() / 3.0;
        let square = (gap - brightness).length_squared() + (BRIGHTNESS * brightness).powi(2);
        least + most * (-square / (2.0 * USUAL_GAP.powi(2))).exp()
    }
}

#[cfg(test)]
mod tests {
    use image::Rgb;

    use super::*;

    #[test]
    fn a_darker_view_of_a_colour_is_like_it_and_another_colour_is_not() {
        let image = RgbImage::from_fn(3, 1, |x, _| Rgb([[200, 40, 40], [150, 25, 25], [40, 200, 40]][x as usize]));
        let [red, darker, green] =
            [0.17, 0.5, 1.2].map(|x| ColourDescriptor::of(&image, Bounds::around([x, 0.5, 0.3, 3.0])));
        assert!(red.likelihood_ratio(darker) > 1.5 && red.likelihood_ratio(green) < 0.2);
    }
}
