//! Whether a camera, its depth and a table agree, and if not, the likely cause.
//!
//! The usual mistakes are few: other axes, an inverted pose, other units. So a camera that does not fit is tried with
//! each undone, and the one that makes it fit is named.

use glam::{Affine3A, Mat3, Vec2, Vec3};
use worldflow_geometry::plane::TABLE;
use worldflow_geometry::{DepthMap, POSE_MISTAKES, Projection};

use super::camera::NEAREST;
use super::table_camera::TableCamera;

/// The fault of a camera that looks elsewhere, which one frame of a sequence may do.
pub const TABLE_OUT_OF_VIEW: &str = "its camera sees no part of the `table`; check both, or write null for this camera";
/// The most metres across a table, or from it to a camera.
const FARTHEST: f32 = 20.0;
/// The error to allow in the height of the table's top: metres, and a share of its distance.
const TOLERANCE: [f32; 2] = [0.015, 0.02];
/// The fewest points of the table, of its 1,024, by which depth is judged.
const FEWEST_POINTS: usize = 24;

/// How well a candidate pose fits the table and the depth.
#[derive(Clone, Default)]
struct TableFit {
    /// The share of the table that is in the picture.
    framed: f32,
    is_upside_down: bool,
    /// For each point of the table that has a depth: that depth over its own, and the error to allow in that ratio.
    ratios: Vec<(f32, f32)>,
}

/// The camera relative to the `table`, if that agrees with it and with any `depth`. The result has no distortion, so it
/// describes the undistorted picture. A pose without scale cannot be compared with depth, and gets the scale at which
/// the table has the nominal width.
pub fn check_against_table(
    projection: &Projection,
    table: [Vec3; 4],
    depth: Option<&DepthMap>,
) -> Result<TableCamera, String> {
    let (mut pose, depth) = (projection.pose(), depth.filter(|_| projection.is_metric));
    let scale = Some(TABLE.x / table[0].distance(table[1])).filter(|scale| !projection.is_metric && scale.is_finite());
    let table = table.map(|corner| corner * scale.unwrap_or(1.0));
    pose.translation *= scale.unwrap_or(1.0);
    let (across, away) = (table[0].distance(table[2]), table[0].distance(pose.translation.into()));
    if projection.is_metric && across > FARTHEST {
        return Err(format!("its `table` is {across:.0} m across; give it and each `pose` in metres"));
    }
    if projection.is_metric && away > FARTHEST {
        return Err(format!("its camera is {away:.0} m from the table; give `pose` in metres, not millimetres"));
    }
    let intrinsics = Mat3::from_translation(projection.centre) * Mat3::from_scale(projection.focal);
    let camera = |pose: Affine3A| TableCamera::new(intrinsics, pose, table);
    let fit = |pose| camera(pose).map(|own| TableFit::new(&own, projection, depth)).unwrap_or_default();
    let own = fit(pose);
    let better = POSE_MISTAKES.into_iter().map(|(undo, mistake)| (fit(undo(pose)), mistake));
    let better = better.filter(|(other, _)| other.is_better_than(&own));
    if let Some((_, mistake)) = better.max_by(|one, other| one.0.score().total_cmp(&other.0.score())) {
        return Err(format!("its `pose` does not fit the table, and would if changed: it probably {mistake}"));
    }
    let camera = camera(pose)?;
    if own.framed == 0.0 {
        return Err(TABLE_OUT_OF_VIEW.into());
    }
    own.check_depth().map(|()| camera)
}

impl TableFit {
    /// The pose is that of `camera`, and the lens that of `projection`.
    fn new(camera: &TableCamera, projection: &Projection, depth: Option<&DepthMap>) -> Self {
        let ahead =
            camera.grid(32).map(|place| camera.extrinsics.transform_point3(place)).filter(|local| local.z > NEAREST);
        let framed = Vec::from_iter(ahead.filter_map(|local| Some((projection.framed(local.into())?, local.z))));
        let height = camera.extrinsics.inverse().translation.z;
        let ratio = |&(point, own): &(Vec2, f32)| {
            let measured = depth?.at(point)?;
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
