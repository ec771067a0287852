//! A camera's pose relative to a table, and what follows from that and a depth map alone. Image points are shares
//! of the width and height from the top left, and table points run from -1 to 1 across the table.

use glam::{Affine3A, Mat3, Vec2, Vec3};
use serde::{Deserialize, Serialize};

use super::camera::NEAREST;
use super::render::Depth;

/// The share of the table that a picture must hold to be registered to it.
pub(super) const FRAMED_TO_REGISTER: f32 = 0.45;

/// How far behind the table's back edge its wall stands.
const WALL_BEHIND: std::ops::Range<f32> = 0.015..0.5;
/// A height just above the floor.
const FLOOR: f32 = -0.7;

/// The height of the middle of a small object, and the error to allow in a depth.
const SMALL_OBJECT: f32 = 0.03;
const DEPTH_ERROR: f32 = 0.015;
/// A place that is no farther than this behind a thing's visible side may be under that thing.
const THICKNESS: f32 = 0.12;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableCamera {
    /// From the camera's frame to the image.
    #[serde(rename = "intrinsic")]
    pub(super) intrinsics: Mat3,
    /// From the table's frame to the camera's.
    #[serde(rename = "to_camera")]
    pub(super) extrinsics: Affine3A,
    /// Half the table's width and depth.
    pub(super) half: Vec2,
}

impl TableCamera {
    /// From a camera's pose, and the table's corners in the same frame, anticlockwise from its front left.
    pub fn new(intrinsics: Mat3, pose: Affine3A, corners: [Vec3; 4]) -> Result<Self, &'static str> {
        let [front_left, front_right, back_right, back_left] = corners;
        let across = (front_right - front_left + back_right - back_left) / 2.0;
        let along = (back_left - front_left + back_right - front_right) / 2.0;
        let up = across.cross(along).try_normalize().ok_or("the corners of `table` enclose nothing")?;
        let axes = Mat3::from_cols(across.normalize(), up.cross(across).normalize(), up);
        let extrinsics = pose.inverse() * Affine3A::from_mat3_translation(axes, corners.iter().sum::<Vec3>() / 4.0);
        if extrinsics.inverse().translation.z <= 0.0 {
            return Err(
                "the camera is under the table; list its corners front left, front right, back right, back left",
            );
        }
        Ok(Self { intrinsics, extrinsics, half: Vec2::new(across.length(), along.dot(axes.y_axis)) / 2.0 })
    }

    /// The homography from the table to the image.
    pub fn projection(&self) -> Mat3 {
        let Affine3A { matrix3, translation } = self.extrinsics;
        let plane = Mat3::from_cols(matrix3.x_axis.into(), matrix3.y_axis.into(), translation.into());
        self.intrinsics * plane * Mat3::from_scale(self.half)
    }

    /// Whether the picture holds enough of the table to show where it lies.
    pub fn frames_table(&self) -> bool {
        const SIDE: u16 = 16;
        let framed = self.grid(SIDE).filter_map(|place| self.framed(place));
        framed.count() as f32 >= FRAMED_TO_REGISTER * f32::from(SIDE * SIDE)
    }

    /// The points of a `side` by `side` grid on the table, in its frame.
    pub(super) fn grid(&self, side: u16) -> impl Iterator<Item = Vec3> {
        let centre =
            move |cell: u16| (Vec2::new((cell % side).into(), (cell / side).into()) + 0.5) / f32::from(side / 2) - 1.0;
        (0..side * side).map(move |cell| (centre(cell) * self.half).extend(0.0))
    }

    /// Whether a point of the image shows a wall close behind the table.
    pub fn shows_wall(&self, point: Vec2, depth: &Depth) -> bool {
        self.shown_at(point, depth).is_some_and(|seen| WALL_BEHIND.contains(&(seen.y - self.half.y)) && seen.z > FLOOR)
    }

    /// Whether a small object at a point of the table would be out of sight, if the depth can tell.
    pub fn hides(&self, point: Vec2, depth: &Depth) -> Option<bool> {
        let object = (point * self.half).extend(SMALL_OBJECT);
        let Some(point) = self.framed(object) else { return Some(true) };
        let seen = self.shown_at(point, depth)?;
        let [own, nearest] = [object, seen].map(|place| self.extrinsics.transform_point3(place).z);
        if nearest >= own - DEPTH_ERROR {
            return Some(false);
        }
        (seen.truncate().distance(object.truncate()) > THICKNESS).then_some(true)
    }

    /// The ground point of a thing that shows at `points`: where the middle of its footprint lies in the image.
    pub fn ground_point(&self, points: impl Iterator<Item = Vec2>, depth: &Depth) -> Option<Vec2> {
        let seen: Vec<Vec3> = points.filter_map(|point| self.shown_at(point, depth)).collect();
        // Depth is least reliable at a thing's outline, so the extremes are left out.
        let middle = |axis: usize| {
            let mut places: Vec<f32> = seen.iter().map(|place| place[axis]).collect();
            places.sort_by(f32::total_cmp);
            let extremes = places.len() / 20;
            Some((places.get(extremes)? + places[places.len() - 1 - extremes]) / 2.0)
        };
        Some(self.in_image(Vec3::new(middle(0)?, middle(1)?, 0.0)))
    }

    /// Projects a point given in metres in the table's frame.
    pub(super) fn in_image(&self, place: Vec3) -> Vec2 {
        let point = self.intrinsics * self.extrinsics.transform_point3(place);
        point.truncate() / point.z
    }

    fn framed(&self, place: Vec3) -> Option<Vec2> {
        let is_ahead = self.extrinsics.transform_point3(place).z > NEAREST;
        Some(self.in_image(place)).filter(|point| is_ahead && point.min_element() >= 0.0 && point.max_element() < 1.0)
    }

    /// What a point of the image shows, in the table's frame, unless it has no depth.
    fn shown_at(&self, point: Vec2, depth: &Depth) -> Option<Vec3> {
        let [x, y] = (point * Vec2::new(depth.width() as f32, depth.height() as f32)).as_uvec2().to_array();
        let millimetres = Some(depth.get_pixel_checked(x, y)?[0]).filter(|&millimetres| millimetres > 0)?;
        let local = self.intrinsics.inverse() * point.extend(1.0) * (f32::from(millimetres) / 1000.0);
        Some(self.extrinsics.inverse().transform_point3(local))
    }
}
