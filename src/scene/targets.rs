//! What the surface branch should read off one view. Image points are shares of the width and height from the top
//! left, and table points run from -1 to 1 across the table.

use glam::{Mat3, Vec2, Vec3};

use super::record::Scene;

/// The share of the sites that a picture must hold to show where the table lies.
const FRAMED_TO_PLACE: f32 = 0.45;

/// How far behind the table's back edge its wall stands.
const WALL_BEHIND: std::ops::Range<f32> = 0.015..0.5;
/// A height just above the floor.
const FLOOR: f32 = -0.7;

impl Scene {
    /// The homography from the table to a view, if the picture shows enough to tell it.
    pub fn placement(&self, view: usize) -> Option<Mat3> {
        let is_told = !self.freestanding && self.frames_table(view);
        is_told.then(|| self.projection(view) * Mat3::from_scale(self.table.half()))
    }

    /// Whether a view holds enough of the table to show where it lies.
    pub fn frames_table(&self, view: usize) -> bool {
        let framed = &self.views[view].framed;
        framed.count_ones() as f32 >= FRAMED_TO_PLACE * framed.len() as f32
    }

    /// Whether a point of a view, at its depth in millimetres, shows a wall close behind the table.
    pub fn shows_wall(&self, view: usize, point: Vec2, depth: u16) -> bool {
        let camera = &self.views[view].camera;
        let seen = camera.point_at(point * Vec2::new(camera.width as f32, camera.height as f32), depth);
        WALL_BEHIND.contains(&(seen.y - self.table.half().y)) && seen.z > FLOOR
    }

    /// The point of a view at which the middle of an object's footprint lies.
    pub fn foot(&self, view: usize, object: usize) -> Vec2 {
        let point = self.projection(view) * self.objects[object].pose.position.extend(1.0);
        point.truncate() / point.z
    }

    /// The site of the scene's own grid whose cell holds a point of the table.
    pub fn site_at(&self, point: Vec2) -> usize {
        let cell = |share: f32, cells: usize| (((share + 1.0) / 2.0 * cells as f32) as usize).min(cells - 1);
        cell(point.y, self.grid.rows) * self.grid.columns + cell(point.x, self.grid.columns)
    }

    pub fn is_under_occluder(&self, point: Vec2) -> bool {
        self.occluders.iter().any(|thing| {
            let own = Vec2::from_angle(-thing.pose.yaw).rotate(point * self.table.half() - thing.pose.position);
            own.abs().cmple(Vec2::new(thing.size[0], thing.size[1]) / 2.0).all()
        })
    }

    /// From metres on the table.
    fn projection(&self, view: usize) -> Mat3 {
        let camera = &self.views[view].camera;
        let scale = camera.focal_length / Vec2::new(camera.width as f32, camera.height as f32);
        let intrinsic = Mat3::from_scale_angle_translation(scale, 0.0, Vec2::splat(0.5));
        intrinsic * Mat3::from_quat(camera.rotation.inverse()) * Mat3::from_cols(Vec3::X, Vec3::Y, -camera.position)
    }
}
