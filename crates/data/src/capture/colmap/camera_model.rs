//! COLMAP's camera models. The parameters of each are its focal lengths, its principal point and its distortion.

use glam::{UVec2, Vec2};

use crate::capture::lens::{Distortion, Lens};

#[derive(Clone, Copy)]
pub(super) struct CameraModel {
    id: u32,
    name: &'static str,
    focal_lengths: usize,
    coefficients: usize,
}

const MODELS: [CameraModel; 9] = [
    CameraModel { id: 0, name: "SIMPLE_PINHOLE", focal_lengths: 1, coefficients: 0 },
    CameraModel { id: 1, name: "PINHOLE", focal_lengths: 2, coefficients: 0 },
    CameraModel { id: 2, name: "SIMPLE_RADIAL", focal_lengths: 1, coefficients: 1 },
    CameraModel { id: 3, name: "RADIAL", focal_lengths: 1, coefficients: 2 },
    CameraModel { id: 4, name: "OPENCV", focal_lengths: 2, coefficients: 4 },
    CameraModel { id: 5, name: "OPENCV_FISHEYE", focal_lengths: 2, coefficients: 4 },
    CameraModel { id: 6, name: "FULL_OPENCV", focal_lengths: 2, coefficients: 8 },
    CameraModel { id: 8, name: "SIMPLE_RADIAL_FISHEYE", focal_lengths: 1, coefficients: 1 },
    CameraModel { id: 9, name: "RADIAL_FISHEYE", focal_lengths: 1, coefficients: 2 },
];

impl CameraModel {
    /// By its name or its number.
    pub fn find(key: &str) -> Result<Self, String> {
        let model = MODELS.into_iter().find(|model| model.name == key || key.parse() == Ok(model.id));
        model.ok_or_else(|| {
            format!("camera model {key} cannot be read; run `colmap image_undistorter`, and give its output")
        })
    }

    pub fn parameters(self) -> usize {
        self.focal_lengths + 2 + self.coefficients
    }

    pub fn lens(self, size: UVec2, parameters: &[f32]) -> Result<Lens, String> {
        if parameters.len() != self.parameters() {
            return Err(format!("{} has {} parameters, not {}", self.name, self.parameters(), parameters.len()));
        }
        let (focal, rest) = parameters.split_at(self.focal_lengths);
        Ok(Lens {
            focal: Vec2::new(focal[0], focal[focal.len() - 1]),
            centre: Vec2::from_slice(rest),
            size: Some(size),
            distortion: Distortion::new(self.name.ends_with("FISHEYE"), &rest[2..]),
        })
    }
}
