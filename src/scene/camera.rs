//! Pinhole cameras, and where they stand.

use glam::{Mat3, Mat3A, Quat, Vec2, Vec3, Vec3A};
use rand::RngExt;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::config::SceneConfig;
use super::record::Table;
use crate::random::Rng;

/// Degrees to either side of the front. Within these, the wall shows which side of the table is the back.
const MAX_AZIMUTH: f32 = 80.0;
/// Degrees above the table. Low cameras leave much hidden, and it takes high ones to close a count.
const ELEVATIONS: [f32; 2] = [20.0, 68.0];
/// Metres from the middle of the table.
const DISTANCES: [f32; 2] = [1.1, 1.6];
/// The frame holds the table top and this much above it, so that a small object in a corner is in the picture.
const HEADROOM: f32 = 0.07;

/// A camera whose own x points right, y down and z ahead. Its axis passes through the middle of the image, and the
/// middle of the top left pixel is (0.5, 0.5).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Camera {
    pub position: Vec3,
    /// From the camera's frame to the table's, as x, y, z, w.
    pub rotation: Quat,
    /// In pixels.
    pub focal_length: f32,
    pub width: u32,
    pub height: u32,
}

/// A place from which to look at the table.
#[derive(Clone, Copy, Debug)]
pub(super) struct Viewpoint {
    /// Degrees to the right of the front.
    pub azimuth: f32,
    /// Degrees above the table.
    pub elevation: f32,
    pub distance: f32,
}

/// A camera made ready for projecting many points.
pub(super) struct Lens {
    pub position: Vec3A,
    /// From the table's axes to the camera's.
    pub rotation: Mat3A,
    inverse: Mat3A,
    pub focal_length: f32,
    middle: Vec2,
}

impl Camera {
    pub(super) fn lens(&self) -> Lens {
        let inverse = Mat3A::from_quat(self.rotation);
        let middle = Vec2::new(self.width as f32, self.height as f32) / 2.0;
        Lens {
            position: self.position.into(),
            rotation: inverse.transpose(),
            inverse,
            focal_length: self.focal_length,
            middle,
        }
    }
}

impl Lens {
    /// A point of the table's frame, in the camera's.
    pub fn local(&self, point: Vec3A) -> Vec3A {
        self.rotation * (point - self.position)
    }

    /// Where a point of the camera's frame falls in the image.
    pub fn pixel(&self, local: Vec3A) -> Vec2 {
        local.truncate() * (self.focal_length / local.z) + self.middle
    }

    /// The direction through a point of the image, scaled so that distance along it is depth.
    pub fn direction(&self, pixel: Vec2) -> Vec3A {
        self.inverse * Vec3A::from(((pixel - self.middle) / self.focal_length).extend(1.0))
    }
}

impl Viewpoint {
    /// At a random distance.
    pub fn new(azimuth: f32, elevation: f32, rng: &mut Rng) -> Self {
        let azimuth = azimuth.clamp(-MAX_AZIMUTH, MAX_AZIMUTH);
        Self { azimuth, elevation, distance: rng.random_range(DISTANCES[0]..DISTANCES[1]) }
    }

    /// A level camera here, aimed and zoomed so that the table fills its frame.
    pub fn camera(self, config: &SceneConfig, table: Table) -> Camera {
        let (around, up) = (Vec2::from_angle(self.azimuth.to_radians()), Vec2::from_angle(self.elevation.to_radians()));
        let position = Vec3::new(around.y * up.x, -around.x * up.x, up.y) * self.distance;
        let corners = [Vec2::ONE, Vec2::NEG_ONE, Vec2::new(1.0, -1.0), Vec2::new(-1.0, 1.0)]
            .map(|sign| [0.0, HEADROOM].map(|z| (sign * table.half()).extend(z) - position));
        let span = |rotation: Mat3| {
            let local = corners.as_flattened().iter().map(|&corner| rotation.transpose() * corner);
            let slopes = local.map(|corner| corner.truncate() / corner.z);
            slopes.fold((Vec2::MAX, Vec2::MIN), |(low, high), slope| (low.min(slope), high.max(slope)))
        };
        // Perspective puts the middle of the table off the middle of its picture; a few corrections settle the aim.
        let rotation = (0..3).fold(facing(-position), |rotation, _| {
            let (low, high) = span(rotation);
            facing(rotation * low.midpoint(high).extend(1.0))
        });
        let (low, high) = span(rotation);
        let half_frame = Vec2::new(config.width as f32, config.height as f32) / 2.0;
        let focal_length = (half_frame / high.max(-low)).min_element() * 0.99;
        Camera {
            position,
            rotation: Quat::from_mat3(&rotation),
            focal_length,
            width: config.width,
            height: config.height,
        }
    }
}

/// Cameras in random order, one in each of `count` bands of azimuth and one in each of as many bands of elevation.
pub(super) fn rig(config: &SceneConfig, table: Table, count: usize, rng: &mut Rng) -> Vec<Camera> {
    let mut spread = |[least, most]: [f32; 2]| {
        let mut values: Vec<f32> = (0..count)
            .map(|band| least + (most - least) * (band as f32 + rng.random::<f32>()) / count as f32)
            .collect();
        values.shuffle(rng);
        values
    };
    let (azimuths, elevations) = (spread([-MAX_AZIMUTH, MAX_AZIMUTH]), spread(ELEVATIONS));
    let angles = azimuths.into_iter().zip(elevations);
    angles.map(|(azimuth, elevation)| Viewpoint::new(azimuth, elevation, rng).camera(config, table)).collect()
}

fn facing(direction: Vec3) -> Mat3 {
    let ahead = direction.normalize();
    let right = ahead.cross(Vec3::Z).normalize();
    Mat3::from_cols(right, ahead.cross(right), ahead)
}
