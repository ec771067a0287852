//! A camera as the user gives it, and as it projects into one picture.

use glam::{Affine3A, Mat3, Mat4, Vec2, Vec3A, Vec4};
use serde::{Deserialize, Serialize};

use super::distortion::Distortion;

/// A camera sees nothing that is less than this far ahead of it.
const NEAREST: f32 = 1e-3;
/// How far from the picture's middle a lens has its principal point at most, as a share of the picture.
const OFF_CENTRE: f32 = 0.08;

/// A camera in OpenCV's convention: x right, y down and z ahead, with the middle of the top left pixel at (0, 0).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Camera {
    intrinsics: [[f32; 3]; 3],
    pose: [[f32; 4]; 4],
    #[serde(skip_serializing_if = "Option::is_none")]
    width: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    height: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    distortion: Option<Vec<f32>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fisheye: Option<[f32; 4]>,
    #[serde(skip)]
    lacks_scale: bool,
}

impl Camera {
    /// Both are given row by row. The intrinsics are in pixels, and the pose is from camera to world, in metres.
    pub fn new(intrinsics: [[f32; 3]; 3], pose: [[f32; 4]; 4]) -> Self {
        Self { intrinsics, pose, width: None, height: None, distortion: None, fisheye: None, lacks_scale: false }
    }

    /// States the size of picture that the intrinsics are for, so that they also serve a resized one.
    pub fn for_size(self, width: u32, height: u32) -> Self {
        Self { width: Some(width as f32), height: Some(height as f32), ..self }
    }

    /// OpenCV's coefficients, as many as there are of k1, k2, p1, p2, k3, k4, k5 and k6.
    pub fn with_distortion(self, coefficients: &[f32]) -> Self {
        Self { distortion: Some(coefficients.into()), ..self }
    }

    /// The four coefficients of OpenCV's fisheye model.
    pub fn with_fisheye(self, coefficients: [f32; 4]) -> Self {
        Self { fisheye: Some(coefficients), ..self }
    }

    /// Marks the pose as being in no known unit, as structure from motion leaves it.
    pub fn without_scale(self) -> Self {
        Self { lacks_scale: true, ..self }
    }

    /// Checks it against a picture of this size. The error goes on from the picture's name.
    #[doc(hidden)]
    pub fn projection(&self, width: u32, height: u32) -> Result<Projection, String> {
        let (focal, centre) = self.normalised_intrinsics(Vec2::new(width as f32, height as f32))?;
        let distortion = Distortion::new(self.distortion.as_deref(), self.fisheye)?;
        let corners = [Vec2::ZERO, Vec2::X, Vec2::Y, Vec2::ONE].map(|corner| (corner - centre) / focal);
        let widest = corners.map(|corner| distortion.undo(corner).length_squared()).into_iter().fold(0.0, f32::max);
        let (pose, is_metric) = (self.pose()?, !self.lacks_scale);
        Ok(Projection { focal, centre, distortion, widest, pose, extrinsics: pose.inverse(), is_metric })
    }

    /// From the camera's frame to the world's.
    #[doc(hidden)]
    pub fn pose(&self) -> Result<Affine3A, &'static str> {
        let pose = Mat4::from_cols_array_2d(&self.pose).transpose();
        let rotation = Mat3::from_mat4(pose);
        if !(rotation * rotation.transpose()).abs_diff_eq(Mat3::IDENTITY, 0.01)
            || !pose.row(3).abs_diff_eq(Vec4::W, 1e-4)
            || !pose.is_finite()
        {
            return Err("its `pose` is not a rotation and a translation, with [0, 0, 0, 1] as its last row");
        }
        if rotation.determinant() < 0.0 {
            return Err("its `pose` is not a rotation but a mirror image; the axes must be x right, y down, z ahead");
        }
        Ok(Affine3A::from_mat4(pose))
    }

    /// The focal lengths and the principal point, in shares of the picture.
    fn normalised_intrinsics(&self, size: Vec2) -> Result<(Vec2, Vec2), String> {
        let [[fx, _, cx], [_, fy, cy], last] = self.intrinsics;
        let (focal, centre) = (Vec2::new(fx, fy), Vec2::new(cx, cy) + 0.5);
        if last != [0.0, 0.0, 1.0] || !(focal.min_element() > 0.0 && focal.is_finite() && centre.is_finite()) {
            return Err("its `intrinsics` are not of the form [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]".into());
        }
        let is_centred = (centre / size - 0.5).abs().cmple(OFF_CENTRE + size.recip()).all();
        match self.width.zip(self.height).map(Vec2::from) {
            Some(stated) if (stated.x / stated.y * size.y / size.x - 1.0).abs() < 0.01 => {
                Ok((focal / stated, centre / stated))
            }
            Some(stated) => Err(format!("its camera is for a picture of {stated}, and when upright it is {size}")),
            None if is_centred => Ok((focal / size, centre / size)),
            None if cx.abs().max(cy.abs()) <= 1.0 => Err("its `intrinsics` are normalised; give them in pixels".into()),
            None => Err(format!(
                "its `intrinsics` seem to be for a picture of another size, about {}, and when upright it is {size}; \
                 give the camera the `width` and `height` that they are for",
                (2.0 * centre - 1.0).round()
            )),
        }
    }
}

/// A checked camera. Its image points are shares of the picture's width and height, from the top left corner.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Projection {
    pub focal: Vec2,
    pub centre: Vec2,
    distortion: Distortion,
    /// The squared slope of the picture's farthest corner. Beyond it, a polynomial may fold back into the picture.
    widest: f32,
    pose: Affine3A,
    extrinsics: Affine3A,
    pub is_metric: bool,
}

type Correction = fn(Affine3A) -> Affine3A;

/// The usual mistakes in a pose: each as what undoes it, and what to tell the user.
pub const POSE_MISTAKES: [(Correction, &str); 3] = [
    (flip_axes, "has OpenGL's axes, with y up and z back; multiply it by diag(1, -1, -1, 1) on the right"),
    (|pose| pose.inverse(), "is world to camera; invert it"),
    (
        |pose| flip_axes(pose.inverse()),
        "is world to camera with OpenGL's axes; invert it, then negate its y and z columns",
    ),
];

/// Between a pose with OpenGL's axes and one with OpenCV's.
pub fn flip_axes(pose: Affine3A) -> Affine3A {
    pose * Affine3A::from_scale([1.0, -1.0, -1.0].into())
}

/// A pose as [`Camera::new`] takes it.
pub fn pose_rows(pose: Affine3A) -> [[f32; 4]; 4] {
    Mat4::from(pose).transpose().to_cols_array_2d()
}

impl Projection {
    #[inline]
    pub fn pose(&self) -> Affine3A {
        self.pose
    }

    pub fn with_pose(self, pose: Affine3A) -> Self {
        Self { pose, extrinsics: pose.inverse(), ..self }
    }

    pub fn is_distorted(&self) -> bool {
        self.distortion != Distortion::None
    }

    /// A point of the world, in the camera's frame.
    #[inline]
    pub fn local(&self, point: Vec3A) -> Vec3A {
        self.extrinsics.transform_point3a(point)
    }

    /// Where a point of the camera's frame falls, if that is in the picture.
    #[inline]
    pub fn framed(&self, local: Vec3A) -> Option<Vec2> {
        let slope = local.truncate() / local.z;
        let point = self.distortion.apply(slope) * self.focal + self.centre;
        let is_inside = point.min_element() >= 0.0 && point.max_element() < 1.0;
        (local.z > NEAREST && is_inside && slope.length_squared() <= self.widest).then_some(point)
    }

    /// The direction through an image point in the camera's frame, scaled so that distance along it is depth.
    #[inline]
    pub fn ray(&self, point: Vec2) -> Vec3A {
        self.distortion.undo((point - self.centre) / self.focal).extend(1.0).into()
    }
}
