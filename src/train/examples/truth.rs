//! What is known of one view: all that the surface branch learns, or as much of it as was imported. Categories are
//! numbered as the run has them.

use glam::{Mat3, Vec2};
use image::GrayImage;
use worldflow_core::bounds::Bounds;
use worldflow_core::error::Result;
use worldflow_data::dataset::{PhotoRecord, SceneRecord};
use worldflow_data::scene::{Depth, SiteState, Vantage};
use worldflow_geometry::plane;
use worldflow_geometry::plane::{SITES, TABLE};
use worldflow_nn::kernels::Grid;
use worldflow_reason::evidence::{Category, ViewSet};

use super::{Appearance, Corpus};
use crate::perception::cell_middles;

/// Each part is `None` where it is not known.
#[derive(Default)]
pub struct Truth {
    pub objects: Option<Vec<Shown>>,
    /// The categories of which the masks say nothing, so that any unmarked thing may be one.
    pub unmarked: Vec<Category>,
    pub frames_table: Option<bool>,
    /// Whether nothing tells the table's front from its back.
    pub is_freestanding: bool,
    /// For each patch, whether it shows the wall.
    pub walls: Option<Vec<bool>>,
    /// The homography from the table, if the picture shows enough to tell it.
    pub to_image: Option<Mat3>,
    /// For each site: whether one of each category could hide there, and then whether an occluder is on it.
    pub hidden: Option<Vec<Option<bool>>>,
}

/// An object of which some part shows.
pub struct Shown {
    pub bounds: Bounds,
    /// `None` if too little shows to count it.
    pub category: Option<Category>,
    pub foot: Option<Vec2>,
}

impl Truth {
    pub fn of_scene(corpus: &Corpus, record: &SceneRecord, view: usize, patches: Grid) -> Result<Self> {
        let (scene, key) = (&record.scene, &record.images[view]);
        let (mask, depth) = (corpus.dataset.mask(key)?, corpus.dataset.depth(key)?);
        let shown = |object: usize| {
            let category = scene.confirms(view, object).then(|| corpus.in_run(scene.objects[object].category));
            Some(Shown { bounds: bounds(&mask, object)?, category, foot: Some(scene.foot(view, object)) })
        };
        let hidden = || {
            let map = |own| scene.hidden_map(ViewSet::single(view), own);
            let maps = Vec::from_iter(corpus.in_data().map(|own| own.map(map)));
            let at = |point| {
                let site = scene.site_at(point);
                let is_hidden = move |map: &Vec<_>| matches!(map[site], SiteState::Occluded | SiteState::OutOfFrame);
                maps.iter().map(move |map| map.as_ref().map(is_hidden)).chain([Some(scene.is_under_occluder(point))])
            };
            sites().flat_map(at).collect()
        };
        Ok(Self {
            objects: Some((0..scene.objects.len()).filter_map(shown).collect()),
            unmarked: Vec::new(),
            frames_table: Some(scene.frames_table(view)),
            is_freestanding: scene.freestanding,
            walls: Some(walls(&scene.vantage(view), &depth, patches)),
            to_image: scene.placement(view),
            hidden: scene.placement(view).map(|_| hidden()),
        })
    }

    pub fn of_photo(corpus: &Corpus, photo: &PhotoRecord, patches: Grid) -> Result<Self> {
        let depth = photo.has_depth.then(|| corpus.dataset.depth(&photo.image)).transpose()?;
        let (mut truth, geometry) = (Self::default(), photo.vantage.as_ref().zip(depth.as_ref()));
        if let Some(objects) = &photo.objects {
            let mask = corpus.dataset.mask(&photo.image)?;
            let shown = |(object, &category): (usize, &Category)| {
                let foot = geometry.and_then(|(vantage, depth)| vantage.foot(points(&mask, object), depth));
                Some(Shown { bounds: bounds(&mask, object)?, category: Some(corpus.in_run(category)), foot })
            };
            truth.objects = Some(objects.iter().enumerate().filter_map(shown).collect());
            let absent = corpus.in_data().enumerate().filter(|(_, own)| own.is_none());
            truth.unmarked = absent.map(|(category, _)| Category(category)).collect();
        }
        truth.frames_table = photo.vantage.map(|vantage| vantage.frames_table());
        truth.to_image = photo.vantage.filter(Vantage::frames_table).map(|vantage| vantage.projection());
        if let Some((vantage, depth)) = geometry {
            let at = |point| std::iter::repeat_n(vantage.hides(point, depth), corpus.categories()).chain([None]);
            truth.hidden = Some(sites().flat_map(at).collect());
            truth.walls = Some(walls(vantage, depth, patches));
        }
        Ok(truth)
    }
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

fn walls(vantage: &Vantage, depth: &Depth, patches: Grid) -> Vec<bool> {
    cell_middles(patches).map(|point| vantage.shows_wall(point, depth)).collect()
}

/// From -1 to 1 across the table.
fn sites() -> impl Iterator<Item = Vec2> {
    (0..SITES).map(|site| plane::position(site) * 2.0 / TABLE)
}
