//! The errors of a depth camera and of its tracking.

use std::f32::consts::TAU;
use std::ops::Range;

use glam::{Affine3A, Quat, Vec3};
use rand::RngExt;
use worldflow_core::{Error, Result, Rng};
use worldflow_geometry::DepthMap;

use super::render::Depth;

/// The sides of a patch of missing depth, in pixels.
const PATCH_SIDES: Range<u32> = 6..24;

/// The default is none.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SensorNoise {
    /// The standard deviation of each pixel's depth, in metres.
    pub depth: f32,
    /// The share of the pixels that have no depth: half of them in patches, and half alone.
    pub missing: f32,
    /// Metres by which each reported pose is moved, in a random direction.
    pub shift: f32,
    /// Degrees by which it is turned, about a random axis through the camera.
    pub turn: f32,
}

impl SensorNoise {
    pub(super) fn validate(self) -> Result<()> {
        let rules = [
            ("depth noise", self.depth, 1.0),
            ("share of missing depth", self.missing, 0.9),
            ("pose error in metres", self.shift, 1.0),
            ("pose error in degrees", self.turn, 180.0),
        ];
        match rules.into_iter().find(|&(_, value, most)| !(0.0..=most).contains(&value)) {
            Some((name, value, most)) => Err(Error::Config(format!("the {name} is {value}, and must be 0 to {most}"))),
            None => Ok(()),
        }
    }

    pub(super) fn reported_pose(self, pose: Affine3A, rng: &mut Rng) -> Affine3A {
        pose * rigid_motion(self.shift, self.turn, rng)
    }

    pub(super) fn reported_depth(self, depth: &Depth, rng: &mut Rng) -> Result<DepthMap> {
        let ((width, height), half) = (depth.dimensions(), self.missing / 2.0);
        let patches = patches(width, height, half, rng);
        let reported = |(&millimetres, in_patch): (&u16, bool)| {
            let is_missing = millimetres == 0 || in_patch || rng.random::<f32>() < half / (1.0 - half);
            if is_missing { 0.0 } else { f32::from(millimetres) / 1000.0 + self.depth * normal(rng) }
        };
        DepthMap::from_metres(width, height, depth.iter().zip(patches).map(reported).collect())
    }
}

/// A move of so many metres in a random direction, and a turn of so many degrees about a random axis.
pub(super) fn rigid_motion(metres: f32, degrees: f32, rng: &mut Rng) -> Affine3A {
    let [axis, direction] = [(); 2].map(|()| Vec3::from([(); 3].map(|()| normal(rng))).normalize_or(Vec3::Z));
    Affine3A::from_rotation_translation(Quat::from_axis_angle(axis, degrees.to_radians()), direction * metres)
}

/// Whether each pixel is in one of the rectangles that together cover `share` of a picture.
fn patches(width: u32, height: u32, share: f32, rng: &mut Rng) -> Vec<bool> {
    let (mut covered, mut count) = (vec![false; (width * height) as usize], 0);
    while (count as f32) < share * covered.len() as f32 {
        let [columns, rows] = [width, height].map(|side| {
            let start = rng.random_range(0..side);
            start..side.min(start + rng.random_range(PATCH_SIDES))
        });
        for pixel in rows.flat_map(|y| columns.clone().map(move |x| (y * width + x) as usize)) {
            count += usize::from(!std::mem::replace(&mut covered[pixel], true));
        }
    }
    covered
}

/// By the Box-Muller transform.
fn normal(rng: &mut Rng) -> f32 {
    (-2.0 * (1.0 - rng.random::<f32>()).ln()).sqrt() * (TAU * rng.random::<f32>()).cos()
}
