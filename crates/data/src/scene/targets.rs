//! Perception's training targets for one view. Image points are shares of the width and height from the top
//! left, and table points run from -1 to 1 across the table.

use glam::{Affine3A, Mat3, Vec2};

use super::record::Scene;
use super::table_camera::{FRAMED_TO_REGISTER, TableCamera};

impl Scene {
    pub fn table_camera(&self, view: usize) -> TableCamera {
        let camera = &self.views[view].camera;
        let scale = camera.focal_length / Vec2::new(camera.width as f32, camera.height as f32);
        TableCamera {
            intrinsics: Mat3::from_scale_angle_translation(scale, 0.0, Vec2::splat(0.5)),
            extrinsics: Affine3A::from_rotation_translation(camera.rotation, camera.position).inverse(),
            half: self.table.half(),
        }
    }

    /// The homography from the table to a view, if the picture shows enough to tell it.
    pub fn table_homography(&self, view: usize) -> Option<Mat3> {
        (!self.freestanding && self.frames_table(view)).then(|| self.table_camera(view).projection())
    }

    /// Whether a view holds enough of the table to show where it lies.
    pub fn frames_table(&self, view: usize) -> bool {
        let framed = &self.views[view].framed;
        framed.count_ones() as f32 >= FRAMED_TO_REGISTER * framed.len() as f32
    }

    /// An object's ground point: where the middle of its footprint lies in a view.
    pub fn ground_point(&self, view: usize, object: usize) -> Vec2 {
        self.table_camera(view).in_image(self.objects[object].pose.position.extend(0.0))
    }

    /// The cell of the scene's own grid that holds a point of the table.
    pub fn cell_at(&self, point: Vec2) -> usize {
        let cell = |share: f32, cells: usize| (((share + 1.0) / 2.0 * cells as f32) as usize).min(cells - 1);
        cell(point.y, self.grid.rows) * self.grid.columns + cell(point.x, self.grid.columns)
    }

    pub fn is_under_occluder(&self, point: Vec2) -> bool {
        self.occluders.iter().any(|thing| {
            let own = Vec2::from_angle(-thing.pose.yaw).rotate(point * self.table.half() - thing.pose.position);
            own.abs().cmple(Vec2::new(thing.size[0], thing.size[1]) / 2.0).all()
        })
    }
}
