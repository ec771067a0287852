//! What is known of one view: all that perception learns, or as much of it as was imported. Categories are
//! numbered as the run has them.

use glam::{Mat3, Vec2};
use image::GrayImage;
use worldflow_core::{Bounds, Result};
use worldflow_data::dataset::{PhotoRecord, SceneRecord};
use worldflow_data::scene::{CellState, Depth, Scene, TableCamera};
use worldflow_geometry::plane;
use worldflow_geometry::plane::{GRID_CELLS, TABLE};
use worldflow_nn::kernels::Grid;
use worldflow_reason::evidence::{Category, ViewSet};

use super::{Appearance, TrainingSet};
use crate::perception::cell_middles;

/// Each part is `None` where it is not known.
#[derive(Default)]
pub struct Truth {
    pub objects: Option<Vec<VisibleObject>>,
    /// The categories of which the masks say nothing, so that any unmarked thing may be one.
    pub unmarked: Vec<Category>,
    pub frames_table: Option<bool>,
    /// Whether nothing tells the table's front from its back.
    pub is_freestanding: bool,
    /// For each patch, whether it shows the wall.
    pub walls: Option<Vec<bool>>,
    /// The homography from the table, if the picture shows enough to tell it.
    pub to_image: Option<Mat3>,
    /// For each grid cell: whether one of each category could hide there, and then whether an occluder is on it.
    pub hidden: Option<Vec<Option<bool>>>,
}

/// An object of which some part shows.
pub struct VisibleObject {
    pub bounds: Bounds,
    /// `None` if too little shows to count it.
    pub category: Option<Category>,
    pub ground_point: Option<Vec2>,
}

impl Truth {
    pub fn of_scene(set: &TrainingSet, record: &SceneRecord, view: usize, patches: Grid) -> Result<Self> {
        let (scene, key) = (&record.scene, &record.images[view]);
        let (mask, depth) = (set.dataset.mask(key)?, set.dataset.depth(key)?);
        let shown = |object: usize| {
            let category = scene.confirms(view, object).then(|| set.in_run(scene.objects[object].category));
            let bounds = bounds(&mask, object)?;
            Some(VisibleObject { bounds, category, ground_point: Some(scene.ground_point(view, object)) })
        };
        Ok(Self {
            objects: Some((0..scene.objects.len()).filter_map(shown).collect()),
            unmarked: Vec::new(),
            frames_table: Some(scene.frames_table(view)),
            is_freestanding: scene.freestanding,
            walls: Some(walls(&scene.table_camera(view), &depth, patches)),
            to_image: scene.table_homography(view),
            hidden: scene.table_homography(view).map(|_| hidden_cells(set, scene, view)),
        })
    }

    pub fn of_photo(set: &TrainingSet, photo: &PhotoRecord, patches: Grid) -> Result<Self> {
        let depth = photo.has_depth.then(|| set.dataset.depth(&photo.image)).transpose()?;
        let (mut truth, geometry) = (Self::default(), photo.table_camera.as_ref().zip(depth.as_ref()));
        if let Some(objects) = &photo.objects {
            let mask = set.dataset.mask(&photo.image)?;
            let shown = |(object, &category): (usize, &Category)| {
                let ground_point = geometry.and_then(|(view, depth)| view.ground_point(points(&mask, object), depth));
                let category = Some(set.in_run(category));
                Some(VisibleObject { bounds: bounds(&mask, object)?, category, ground_point })
            };
            truth.objects = Some(objects.iter().enumerate().filter_map(shown).collect());
            let absent = set.in_data().enumerate().filter(|(_, own)| own.is_none());
            truth.unmarked = absent.map(|(category, _)| Category(category)).collect();
        }
        truth.frames_table = photo.table_camera.map(|camera| camera.frames_table());
        truth.to_image = photo.table_camera.filter(TableCamera::frames_table).map(|camera| camera.projection());
        if let Some((camera, depth)) = geometry {
            let at = |point| std::iter::repeat_n(camera.hides(point, depth), set.categories()).chain([None]);
            truth.hidden = Some(grid_cells().flat_map(at).collect());
            truth.walls = Some(walls(camera, depth, patches));
        }
        Ok(truth)
    }
}

/// For each grid cell: whether one of each category could hide there, and then whether an occluder is on it.
pub fn hidden_cells(set: &TrainingSet, scene: &Scene, view: usize) -> Vec<Option<bool>> {
    let maps = Vec::from_iter(set.in_data().map(|own| own.map(|own| scene.hidden_map(ViewSet::single(view), own))));
    let at = |point| {
        let cell = scene.cell_at(point);
        let is_hidden = move |map: &Vec<_>| matches!(map[cell], CellState::Occluded | CellState::OutOfFrame);
        maps.iter().map(move |map| map.as_ref().map(is_hidden)).chain([Some(scene.is_under_occluder(point))])
    };
    grid_cells().flat_map(at).collect()
}

fn bounds(mask: &GrayImage, object: usize) -> Option<Bounds> {
    Appearance::measure(mask, object, Grid { rows: 1, columns: 1 }, false).bounds.map(Bounds::around)
}

/// The middles of an object's pixels, as shares of the picture.
fn points(mask: &GrayImage, object: usize) -> impl Iterator<Item = Vec2> {
    let size = Vec2::new(mask.width() as f32, mask.height() as f32);
    let own = mask.enumerate_pixels().filter(move |(.., id)| usize::from(id[0]) == object + 1);
    own.map(move |(x, y, _)| (Vec2::new(x as f32, y as f32) + 0.5) / size)
}

fn walls(camera: &TableCamera, depth: &Depth, patches: Grid) -> Vec<bool> {
    cell_middles(patches).map(|point| camera.shows_wall(point, depth)).collect()
}

/// From -1 to 1 across the table.
fn grid_cells() -> impl Iterator<Item = Vec2> {
    (0..GRID_CELLS).map(|cell| plane::position(cell) * 2.0 / TABLE)
}
