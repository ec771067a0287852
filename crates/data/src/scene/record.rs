//! What is stored of a scene. The evidence of any view set follows from this record alone.

use glam::{Affine3A, Quat, Vec2};
use serde::{Deserialize, Serialize};
use worldflow_core::Bits;
use worldflow_reason::evidence::{Category, Region, ViewSet};

use super::camera::Camera;
use super::render::Light;
use super::spec::Style;

/// A table with things on it, and what each camera proves about them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scene {
    /// The name of the room that it stands in.
    pub structure: String,
    pub style: Style,
    pub table: TableTop,
    /// Whether the table stands away from the wall, so that it has no front that a picture could show.
    pub freestanding: bool,
    pub light: Light,
    /// The things that are counted. Object `i` is `i + 1` in the instance masks.
    pub objects: Vec<SceneObject>,
    pub occluders: Vec<PropRecord>,
    /// Things of no known category on the table.
    pub distractors: Vec<PropRecord>,
    /// Objects of known categories that stand off the table, and so do not count.
    pub bystanders: Vec<PropRecord>,
    pub grid: PlacementGrid,
    /// The grid cells at which some category's probe is on the table and clear of the occluders.
    #[serde(rename = "legal_sites")]
    pub legal_cells: Bits,
    pub views: Vec<SceneView>,
}

/// The table top: a rectangle about the origin.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableTop {
    /// From left to right.
    pub width: f32,
    /// From front to back.
    pub depth: f32,
}

/// Where a thing stands on the table.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pose {
    /// The middle of its footprint.
    pub position: Vec2,
    /// Radians anticlockwise, seen from above.
    pub yaw: f32,
}

/// A thing that is counted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SceneObject {
    pub category: Category,
    /// Decides its shape, size and colours.
    pub variant: u32,
    /// Its extent along its own x, y and z.
    pub size: [f32; 3],
    pub pose: Pose,
    pub region: Region,
}

/// An occluder, distractor or bystander: a thing that is never counted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PropRecord {
    pub kind: String,
    /// Decides its shape, size and colours.
    pub variant: u32,
    /// Its extent along its own x, y and z.
    pub size: [f32; 3],
    pub pose: Pose,
    /// The height of what it stands on: 0 on the table.
    pub level: f32,
}

/// Equal cells, at whose middles placements are probed. They go row by row from the table's front left.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlacementGrid {
    pub columns: usize,
    pub rows: usize,
}

/// What one camera proves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SceneView {
    pub camera: Camera,
    /// Whether the picture tells the table's front from its back and shows its four regions. A regional question
    /// needs that of every view.
    pub shows_front: bool,
    /// The grid cells that are in the picture, with room above them for a small object.
    pub framed: Bits,
    /// One for each object.
    #[serde(rename = "sightings")]
    pub visibilities: Vec<Visibility>,
    /// For each category, bit `orientation * cells + cell` is set if its probe would go unconfirmed there, and is on
    /// the table, clear of the occluders and clear of the objects and distractors that this view confirms.
    pub hidden: Vec<Bits>,
}

/// How much of one object one view shows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Visibility {
    /// Its pixels in the instance mask.
    pub visible: u32,
    /// The pixels that it would cover with nothing in front of it and no edge to the frame.
    pub outline: u32,
    pub confirmed: bool,
}

impl Scene {
    /// Whether enough of an object shows in a view to count it. False if there is no such view or object.
    pub fn confirms(&self, view: usize, object: usize) -> bool {
        let visibility = self.views.get(view).and_then(|view| view.visibilities.get(object));
        visibility.is_some_and(|visibility| visibility.confirmed)
    }

    pub fn true_count(&self, category: Category) -> usize {
        self.objects.iter().filter(|object| object.category == category).count()
    }

    /// Whether the parts of a record that was read from a file fit one another and a list of this many categories.
    pub fn is_consistent(&self, categories: usize) -> bool {
        let cells = self.grid.columns.saturating_mul(self.grid.rows);
        let view_fits = |view: &SceneView| {
            view.visibilities.len() == self.objects.len()
                && view.framed.len() == cells
                && view.hidden.len() == categories
                && view.hidden.iter().all(|bits| bits.len().is_multiple_of(cells))
        };
        cells > 0
            && self.legal_cells.len() == cells
            && (1..=ViewSet::CAPACITY).contains(&self.views.len())
            && self.views.iter().all(view_fits)
            && self.objects.iter().all(|object| object.category.0 < categories)
    }
}

impl TableTop {
    pub(super) fn half(self) -> Vec2 {
        Vec2::new(self.width, self.depth) / 2.0
    }

    pub(super) fn corners(self) -> [Vec2; 4] {
        [(-1.0, -1.0), (1.0, -1.0), (-1.0, 1.0), (1.0, 1.0)].map(|signs| Vec2::from(signs) * self.half())
    }
}

impl Pose {
    pub(super) fn transform(self) -> Affine3A {
        Affine3A::from_rotation_translation(Quat::from_rotation_z(self.yaw), self.position.extend(0.0))
    }

    pub(super) fn region(self) -> Region {
        match (self.position.y < 0.0, self.position.x < 0.0) {
            (true, true) => Region::FrontLeft,
            (true, false) => Region::FrontRight,
            (false, true) => Region::BackLeft,
            (false, false) => Region::BackRight,
        }
    }
}

impl PlacementGrid {
    pub(super) fn cell_count(self) -> usize {
        self.columns * self.rows
    }

    pub(super) fn position(self, cell: usize, table: TableTop) -> Vec2 {
        let cell = Vec2::new((cell % self.columns) as f32, (cell / self.columns) as f32);
        ((cell + 0.5) / Vec2::new(self.columns as f32, self.rows as f32) * 2.0 - 1.0) * table.half()
    }

    /// The block that holds a cell when the table is cut into `side` by `side`, row by row from the front left.
    pub(super) fn block(self, cell: usize, side: usize) -> usize {
        cell / self.columns * side / self.rows * side + cell % self.columns * side / self.columns
    }
}
