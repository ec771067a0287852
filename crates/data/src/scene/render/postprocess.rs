//! From the light that reaches a camera to the colours that it stores.

use std::sync::LazyLock;

use glam::{Vec2, Vec3A};
use image::{Rgb, RgbImage};

use crate::scene::camera::Camera;
use crate::scene::mesh::GAMMA;

/// Pixels to either side that blur reaches.
const BLUR_REACH: usize = 2;
const LEVELS: usize = 4096;

/// The stored value for each level of the square root of linear light, which spaces dark levels finely enough.
static STORED: LazyLock<Vec<u8>> = LazyLock::new(|| {
    (0..=LEVELS).map(|level| ((level as f32 / LEVELS as f32).powf(2.0 / GAMMA) * 255.0).round() as u8).collect()
});

/// Applies a camera's optics to linear light, given row by row. A pixel depends only on its near neighbours.
pub fn postprocess(mut light: Vec<Vec3A>, camera: &Camera) -> RgbImage {
    let (optics, width, height) = (camera.optics, camera.width as usize, camera.height as usize);
    if optics.blur > 0.0 {
        light = blur_and_transpose(&light, width, optics.blur);
        light = blur_and_transpose(&light, height, optics.blur);
    }
    let middle = Vec2::new(width as f32, height as f32) / 2.0;
    RgbImage::from_fn(camera.width, camera.height, |x, y| {
        let outwards = (Vec2::new(x as f32, y as f32) + 0.5 - middle).length_squared() / middle.length_squared();
        let gain = Vec3A::from(optics.gain) * (1.0 - optics.vignette * outwards);
        encode(light[y as usize * width + x as usize] * gain)
    })
}

pub fn encode(linear: Vec3A) -> Rgb<u8> {
    Rgb(linear.to_array().map(|channel| STORED[((channel.sqrt() * LEVELS as f32) as usize).min(LEVELS)]))
}

fn blur_and_transpose(light: &[Vec3A], width: usize, deviation: f32) -> Vec<Vec3A> {
    let weights: [f32; 2 * BLUR_REACH + 1] =
        std::array::from_fn(|tap| (-0.5 * (tap.abs_diff(BLUR_REACH) as f32 / deviation).powi(2)).exp());
    let total: f32 = weights.iter().sum();
    let blurred = |row: &[Vec3A], x: usize| {
        let taps = weights.iter().enumerate();
        taps.map(|(tap, &weight)| row[(x + tap).saturating_sub(BLUR_REACH).min(width - 1)] * weight).sum::<Vec3A>()
    };
    (0..width).flat_map(|x| light.chunks(width).map(move |row| blurred(row, x) / total)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_colours_follow_the_gamma_curve() {
        for level in 0..=255_u8 {
            assert_eq!(encode(Vec3A::splat((f32::from(level) / 255.0).powf(GAMMA))).0, [level; 3]);
        }
    }

    #[test]
    fn blur_spreads_a_point_evenly_and_keeps_its_light() {
        let mut light = vec![Vec3A::ZERO; 7 * 5];
        light[2 * 7 + 3] = Vec3A::ONE;
        let blurred = blur_and_transpose(&blur_and_transpose(&light, 7, 0.8), 5, 0.8);
        let at = |x: usize, y: usize| blurred[y * 7 + x].x;
        assert!((blurred.iter().sum::<Vec3A>().x - 1.0).abs() < 1e-5);
        assert!(at(3, 2) > at(2, 2) && at(2, 2) > 0.05 && (at(2, 2) - at(3, 3)).abs() < 1e-6);
    }
}
