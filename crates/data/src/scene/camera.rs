//! Pinhole cameras.

use glam::{Affine3A, Mat3A, Quat, Vec2, Vec3, Vec3A};
use serde::{Deserialize, Serialize};
use worldflow_geometry::pose_rows;

/// A camera sees nothing that is less than this far ahead of it.
pub(super) const NEAREST: f32 = 0.02;

/// A camera whose own x points right, y down and z ahead. Its axis passes through the middle of the image, and the
/// middle of the top left pixel is (0.5, 0.5).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Camera {
    pub position: Vec3,
    /// From the camera's frame to the table's, as x, y, z, w.
    pub rotation: Quat,
    /// In pixels.
    pub focal_length: f32,
    pub width: u32,
    pub height: u32,
    pub optics: CameraOptics,
}

/// What a camera does to colours. Depth and masks are untouched.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CameraOptics {
    /// Exposure and white balance: the factor on linear red, green and blue.
    pub gain: Vec3,
    /// The standard deviation of a Gaussian blur, in pixels; 0 in a sharp view.
    pub blur: f32,
    /// The share of light that is lost in the corners.
    pub vignette: f32,
}

impl Default for CameraOptics {
    fn default() -> Self {
        Self { gain: Vec3::ONE, blur: 0.0, vignette: 0.0 }
    }
}

/// A camera made ready for projecting many points.
pub(super) struct Projector {
    pub position: Vec3A,
    /// From the table's axes to the camera's.
    pub rotation: Mat3A,
    inverse: Mat3A,
    pub focal_length: f32,
    middle: Vec2,
}

impl Camera {
    /// From the camera's frame to the table's.
    pub fn pose(&self) -> Affine3A {
        Affine3A::from_rotation_translation(self.rotation, self.position)
    }

    /// Its lens at `pose`, in OpenCV's convention, where the middle of the top left pixel is (0, 0).
    pub fn opencv(&self, pose: Affine3A) -> worldflow_geometry::Camera {
        let ([cx, cy], focal) = ([self.width, self.height].map(|side| side as f32 / 2.0 - 0.5), self.focal_length);
        worldflow_geometry::Camera::new([[focal, 0.0, cx], [0.0, focal, cy], [0.0, 0.0, 1.0]], pose_rows(pose))
    }

    /// What a point of the image shows, from its depth in millimetres.
    #[cfg(test)]
    pub fn point_at(&self, pixel: Vec2, depth: u16) -> Vec3A {
        Vec3A::from(self.position) + self.projector().direction(pixel) * (f32::from(depth) / 1000.0)
    }

    pub(super) fn projector(&self) -> Projector {
        let inverse = Mat3A::from_quat(self.rotation);
        let middle = Vec2::new(self.width as f32, self.height as f32) / 2.0;
        let (position, rotation) = (self.position.into(), inverse.transpose());
        Projector { position, rotation, inverse, focal_length: self.focal_length, middle }
    }
}

impl Projector {
    /// A point of the table's frame, in the camera's.
    pub fn local(&self, point: Vec3A) -> Vec3A {
        self.rotation * (point - self.position)
    }

    /// Where a point of the camera's frame falls in the image.
    pub fn pixel(&self, local: Vec3A) -> Vec2 {
        local.truncate() * (self.focal_length / local.z) + self.middle
    }

    /// Where a point of the camera's frame falls in the image, if it is ahead and inside the frame.
    #[inline]
    pub fn framed(&self, local: Vec3A) -> Option<Vec2> {
        let pixel = self.pixel(local);
        (local.z > NEAREST && pixel.cmpge(Vec2::ZERO).all() && pixel.cmplt(2.0 * self.middle).all()).then_some(pixel)
    }

    /// The direction through a point of the image, scaled so that distance along it is depth.
    pub fn direction(&self, pixel: Vec2) -> Vec3A {
        self.inverse * Vec3A::from(((pixel - self.middle) / self.focal_length).extend(1.0))
    }
}
