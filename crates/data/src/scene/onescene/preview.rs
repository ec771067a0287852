//! How much of each object and of the wall a camera would show, found without rendering.

use glam::Vec2;
use worldflow_reason::evidence::Category;

use crate::scene::camera::Camera;
use crate::scene::layout::TableLayout;
use crate::scene::measure::Renderer;
use crate::scene::record::{TableTop, Visibility};
use crate::scene::render::outline_in_world;
use crate::scene::structure::TABLE_HEIGHT;

/// An object shows plainly with this share of its outline, and this many times the fewest pixels that confirm one.
const PLAIN_SHARE: f32 = 0.6;
const PLAIN_SIZE: f32 = 3.0;

/// The benchmark's questions were checked to be unambiguous. So none here turns on an object that partly shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shows {
    Plainly,
    Partly,
    /// In no pixel.
    Not,
}

/// A camera, and how each object of a layout shows in it.
#[derive(Clone)]
pub(super) struct Preview {
    pub camera: Camera,
    pub objects: Vec<Shows>,
}

/// How the instances of a category in two views relate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    /// Both show the same.
    Complete,
    /// One shows some of the other's.
    Subset,
    /// They share some, and each has some of its own. So the count is neither the larger of theirs nor their sum.
    Complementary,
}

impl Renderer<'_> {
    pub(super) fn shows(self, layout: &TableLayout, object: usize, camera: &Camera) -> Shows {
        let (outline, visible) = outline_in_world(&self.world(layout), object, camera);
        let least = (PLAIN_SIZE * self.config.pixels_to_confirm(0.0)).max(PLAIN_SHARE * outline as f32);
        match visible {
            0 => Shows::Not,
            _ if visible as f32 >= least && self.visibility(visible, outline).confirmed => Shows::Plainly,
            _ => Shows::Partly,
        }
    }

    pub(super) fn preview(self, layout: &TableLayout, camera: Camera) -> Preview {
        Preview {
            objects: (0..layout.objects.len()).map(|object| self.shows(layout, object, &camera)).collect(),
            camera,
        }
    }
}

impl Preview {
    /// Whether the rendered view bears it out. A large object's pixels were only estimated.
    pub fn agrees_with(&self, visibilities: &[Visibility]) -> bool {
        self.objects.iter().zip(visibilities).all(|(shows, visibility)| match shows {
            Shows::Plainly => visibility.confirmed,
            Shows::Partly => true,
            Shows::Not => visibility.visible == 0,
        })
    }
}

/// `None` unless each view shows an instance, they show two together, and none shows partly.
pub(super) fn overlap(layout: &TableLayout, category: Category, [one, other]: [&Preview; 2]) -> Option<Overlap> {
    let [mut shared, mut first, mut second] = [0; 3];
    for object in (0..layout.objects.len()).filter(|&object| layout.objects[object].0 == category) {
        match (one.objects[object], other.objects[object]) {
            (Shows::Partly, _) | (_, Shows::Partly) => return None,
            (Shows::Plainly, Shows::Plainly) => shared += 1,
            (Shows::Plainly, Shows::Not) => first += 1,
            (Shows::Not, Shows::Plainly) => second += 1,
            (Shows::Not, Shows::Not) => {}
        }
    }
    match (shared, first, second) {
        (0, ..) | (1, 0, 0) => None,
        (_, 0, 0) => Some(Overlap::Complete),
        (_, 0, _) | (_, _, 0) => Some(Overlap::Subset),
        _ => Some(Overlap::Complementary),
    }
}

/// Whether two views show all of `objects` between them, though neither shows them all.
pub(super) fn are_split_across(objects: [usize; 3], views: [&Preview; 2]) -> bool {
    objects.iter().all(|&object| views.iter().any(|view| view.objects[object] == Shows::Plainly))
        && views.iter().all(|view| objects.iter().any(|&object| view.objects[object] == Shows::Not))
}

/// About the share of a picture that shows the wall behind the table.
pub(super) fn wall_share(camera: &Camera, table: TableTop) -> f32 {
    const SIDE: usize = 16;
    let (projector, size) = (camera.projector(), Vec2::new(camera.width as f32, camera.height as f32));
    let is_wall = |cell: &usize| {
        let direction =
            projector.direction((Vec2::new((cell % SIDE) as f32, (cell / SIDE) as f32) + 0.5) / SIDE as f32 * size);
        let reach = |axis: usize, level: f32| {
            projector.position + direction * ((level - projector.position[axis]) / direction[axis])
        };
        let is_table = reach(2, 0.0).truncate().abs().cmple(table.half()).all();
        direction.y > 0.0 && !is_table && reach(1, table.half().y).z > -TABLE_HEIGHT
    };
    (0..SIDE * SIDE).filter(is_wall).count() as f32 / (SIDE * SIDE) as f32
}
