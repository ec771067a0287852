//! Whether a camera, its depth and a table agree, and if not, the likely cause.
//!
//! The usual mistakes are few: other axes, an inverted pose, other units. So a camera that does not fit is tried with
//! each undone, and the one that makes it fit is named.

use glam::{Affine3A, Mat3, Mat4, Vec2, Vec3, Vec4};
use image::{ImageBuffer, Luma};
use serde::Deserialize;

use super::table_camera::TableCamera;

/// Metres along the camera's axis, and 0 where that is unknown.
pub type MetricDepth = ImageBuffer<Luma<f32>, Vec<f32>>;

/// The most metres across a table, or from it to a camera.
const FARTHEST: f32 = 20.0;
/// How far from the picture's middle a lens has its principal point at most, as a share of the picture.
const OFF_CENTRE: f32 = 0.08;
/// The error to allow in the height of the table's top: metres, and a share of its distance.
const TOLERANCE: [f32; 2] = [0.015, 0.02];
/// The fewest points of the table, of its 1,024, by which depth is judged.
const FEWEST_POINTS: usize = 24;

/// A camera in OpenCV's convention, with its matrices given row by row.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct PosedCamera {
    /// In pixels.
    intrinsics: [[f32; 3]; 3],
    /// From the camera's frame to the world's.
    pose: [[f32; 4]; 4],
    /// Of the picture that the intrinsics are for, if that is stated.
    width: Option<f32>,
    height: Option<f32>,
}

/// How well a candidate pose fits the table and the depth.
#[derive(Clone, Default)]
struct TableFit {
    /// The share of the table that is in the picture.
    framed: f32,
    is_upside_down: bool,
    /// For each point of the table that has a depth: that depth over its own, and the error to allow in that ratio.
    ratios: Vec<(f32, f32)>,
}

impl PosedCamera {
    /// Its extrinsics relative to the `table`, if that agrees with a picture of this `size` and with any `depth`.
    pub fn table_camera(
        self,
        size: Vec2,
        table: [Vec3; 4],
        depth: Option<&MetricDepth>,
    ) -> Result<TableCamera, String> {
        let (intrinsics, pose) = (self.normalised_intrinsics(size)?, self.pose()?);
        let (across, away) = (table[0].distance(table[2]), table[0].distance(pose.translation.into()));
        if across > FARTHEST {
            return Err(format!("its `table` is {across:.0} m across; give it and each `pose` in metres"));
        }
        if away > FARTHEST {
            return Err(format!("its camera is {away:.0} m from the table; give `pose` in metres, not millimetres"));
        }
        let fit =
            |pose| TableCamera::new(intrinsics, pose, table).map(|own| TableFit::new(&own, depth)).unwrap_or_default();
        let (own, flip) = (fit(pose), Affine3A::from_scale(Vec3::new(1.0, -1.0, -1.0)));
        let mistakes = [
            (pose * flip, "has OpenGL's axes, with y up and z back; multiply it by diag(1, -1, -1, 1) on the right"),
            (pose.inverse(), "is world to camera; invert it"),
            (
                pose.inverse() * flip,
                "is world to camera with OpenGL's axes; invert it, then negate its y and z columns",
            ),
        ];
        let better = mistakes.into_iter().map(|(undone, mistake)| (fit(undone), mistake));
        let better = better.filter(|(other, _)| other.is_better_than(&own));
        if let Some((_, mistake)) = better.max_by(|one, other| one.0.score().total_cmp(&other.0.score())) {
            return Err(format!("its `pose` does not fit the table, and would if changed: it probably {mistake}"));
        }
        let camera = TableCamera::new(intrinsics, pose, table)?;
        if own.framed == 0.0 {
            return Err("its camera sees no part of the `table`; check both, or write null for this camera".into());
        }
        own.check_depth().map(|()| camera)
    }

    /// The intrinsics in shares of the picture, in place of pixels.
    fn normalised_intrinsics(self, size: Vec2) -> Result<Mat3, String> {
        let matrix = Mat3::from_cols_array_2d(&self.intrinsics).transpose();
        let focal = Vec2::new(matrix.x_axis.x, matrix.y_axis.y);
        if matrix.row(2) != Vec3::Z || !(focal.min_element() > 0.0 && matrix.is_finite()) {
            return Err("its `intrinsics` are not of the form [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]".into());
        }
        let (centre, stated) = (matrix.z_axis.truncate(), self.width.zip(self.height).map(Vec2::from));
        let is_centred = ((centre + 0.5) / size - 0.5).abs().cmple(OFF_CENTRE + size.recip()).all();
        match stated {
            Some(stated) if (stated.x / stated.y * size.y / size.x - 1.0).abs() < 0.01 => {
                Ok(Mat3::from_scale(stated.recip()) * matrix)
            }
            Some(stated) => Err(format!("its camera is for a picture of {stated}, and when upright it is {size}")),
            None if is_centred => Ok(Mat3::from_scale(size.recip()) * matrix),
            None if centre.abs().max_element() <= 1.0 => {
                Err("its `intrinsics` are normalised; give them in pixels".into())
            }
            None => Err(format!(
                "its `intrinsics` seem to be for a picture of another size, about {}, and when upright it is {size}; \
                 give the camera the `width` and `height` that they are for",
                (2.0 * centre).round()
            )),
        }
    }

    fn pose(self) -> Result<Affine3A, &'static str> {
        let pose = Mat4::from_cols_array_2d(&self.pose).transpose();
        let rotation = Mat3::from_mat4(pose);
        let is_rigid =
            (rotation * rotation.transpose()).abs_diff_eq(Mat3::IDENTITY, 0.01) && rotation.determinant() > 0.0;
        if !is_rigid || !pose.row(3).abs_diff_eq(Vec4::W, 1e-4) || !pose.is_finite() {
            return Err("its `pose` is not a rotation and a translation, with [0, 0, 0, 1] as its last row");
        }
        Ok(Affine3A::from_mat4(pose))
    }
}

impl TableFit {
    fn new(camera: &TableCamera, depth: Option<&MetricDepth>) -> Self {
        let framed = camera.framed_points(32);
        let height = camera.extrinsics.inverse().translation.z;
        let ratio = |&(point, own): &(Vec2, f32)| {
            let depth = depth?;
            let [x, y] = (point * Vec2::new(depth.width() as f32, depth.height() as f32)).as_uvec2().to_array();
            let measured = Some(depth.get_pixel_checked(x, y)?[0]).filter(|&metres| metres > 0.0)?;
            // Along a ray, the share by which a depth is off is also that of the camera's height.
            Some((measured / own, (TOLERANCE[0] + TOLERANCE[1] * own) / height))
        };
        Self {
            framed: framed.len() as f32 / 1024.0,
            is_upside_down: camera.extrinsics.transform_vector3(Vec3::Z).y > 0.1,
            ratios: Some(Vec::from_iter(framed.iter().filter_map(ratio)))
                .filter(|ratios| ratios.len() >= FEWEST_POINTS)
                .unwrap_or_default(),
        }
    }

    /// The share of the points with a depth whose error, in tolerances, passes `test` once the depth is divided by
    /// `scale`.
    fn share(&self, scale: f32, test: impl Fn(f32) -> bool) -> f32 {
        let passing = self.ratios.iter().filter(|(ratio, tolerance)| test((ratio / scale - 1.0) / tolerance));
        passing.count() as f32 / self.ratios.len().max(1) as f32
    }

    /// How much of the table the depth shows where it should be.
    fn on_table(&self, scale: f32) -> f32 {
        self.share(scale, |error| error.abs() <= 1.0)
    }

    /// Nothing can be seen through a table. A round one has no top in the corners of its outline, though.
    fn fits_depth(&self, scale: f32) -> bool {
        let (on, through) = (self.on_table(scale), self.share(scale, |error| error > 1.0));
        on > 0.0 && (through < 0.1 || through < on)
    }

    fn score(&self) -> f32 {
        self.framed + 2.0 * self.on_table(1.0) - f32::from(self.is_upside_down)
    }

    fn is_better_than(&self, own: &Self) -> bool {
        if own.framed == 0.0 {
            self.framed > 0.0 && (self.ratios.is_empty() || self.fits_depth(1.0))
        } else if own.ratios.is_empty() && self.ratios.is_empty() {
            own.is_upside_down && !self.is_upside_down && self.framed >= own.framed
        } else {
            self.fits_depth(1.0) && self.on_table(1.0) > 0.2 + 2.0 * own.on_table(1.0)
        }
    }

    /// Things may hide nearly all of the table, but then no other scale of the depth shows it.
    fn check_depth(&self) -> Result<(), String> {
        let scales = self.ratios.iter().step_by(8).map(|(ratio, _)| (self.on_table(*ratio), *ratio));
        let Some((on, scale)) = scales.max_by(|one, other| one.0.total_cmp(&other.0)) else { return Ok(()) };
        let (is_hidden, fits) = (self.share(1.0, |error| error < -1.0) > 0.9, self.fits_depth(1.0));
        let cause = if fits || is_hidden && scale > 0.3 && on < 0.5 {
            return Ok(());
        } else if scale < 0.01 {
            "it seems to be in metres, as whole numbers; save floats, or millimetres".to_owned()
        } else if (0.8..1.25).contains(&scale) || on < 0.25 && scale < 3.0 {
            "check that `pose` and `intrinsics` are this picture's, and `table` is its top".to_owned()
        } else {
            format!("it is about {scale:.3} times the table's distance; set `depth_scale`, its units to a metre")
        };
        Err(format!("its depth does not show the table where its camera has it: {cause}"))
    }
}
