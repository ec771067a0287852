//! A camera's intrinsics on their way from a format's conventions to ours.

use glam::{Affine3A, UVec2, Vec2, Vec3, Vec3A};
use worldflow_geometry::{Camera, pose_rows};

/// In pixels from the top left corner of the picture as it is stored, before any EXIF rotation.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lens {
    pub focal: Vec2,
    pub centre: Vec2,
    /// Of the picture that they are for, if the format states it.
    pub size: Option<UVec2>,
    pub distortion: Distortion,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Distortion {
    /// k1, k2, p1, p2, k3, k4, k5 and k6.
    Radial([f32; 8]),
    Fisheye([f32; 4]),
}

impl Distortion {
    /// Coefficients that are left off the end are 0.
    pub fn new(is_fisheye: bool, coefficients: &[f32]) -> Self {
        let at = |place: usize| coefficients.get(place).copied().unwrap_or(0.0);
        if is_fisheye { Self::Fisheye(std::array::from_fn(at)) } else { Self::Radial(std::array::from_fn(at)) }
    }
}

impl Lens {
    /// From OpenCV's convention, which has the middle of the top left pixel at (0, 0).
    pub fn opencv([fx, fy, cx, cy]: [f32; 4], size: Option<UVec2>, distortion: &[f32]) -> Self {
        let distortion = Distortion::new(false, distortion);
        Self { focal: Vec2::new(fx, fy), centre: Vec2::new(cx, cy) + 0.5, size, distortion }
    }

    /// The camera of a picture of the `stored` size, once that is given so many quarter `turns` clockwise.
    pub fn camera(self, mut pose: Affine3A, stored: UVec2, turns: u8) -> Camera {
        let Self { mut focal, mut centre, size, mut distortion } = self;
        let mut size = size.unwrap_or(stored);
        for _ in 0..turns {
            focal = Vec2::new(focal.y, focal.x);
            centre = Vec2::new(size.y as f32 - centre.y, centre.x);
            size = UVec2::new(size.y, size.x);
            pose *= Affine3A::from_cols(Vec3A::NEG_Y, Vec3A::X, Vec3A::Z, Vec3A::ZERO);
            if let Distortion::Radial([_, _, p1, p2, ..]) = &mut distortion {
                (*p1, *p2) = (*p2, -*p1);
            }
        }
        let intrinsics = [[focal.x, 0.0, centre.x - 0.5], [0.0, focal.y, centre.y - 0.5], Vec3::Z.into()];
        let camera = Camera::new(intrinsics, pose_rows(pose)).for_size(size.x, size.y);
        match distortion {
            Distortion::Radial(coefficients) if coefficients == [0.0; 8] => camera,
            Distortion::Radial(coefficients) => camera.with_distortion(&coefficients),
            Distortion::Fisheye(coefficients) => camera.with_fisheye(coefficients),
        }
    }
}
