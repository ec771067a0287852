//! One of the user's pictures with its mask, camera and depth, from their files to a sample.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use glam::{Vec2, Vec3};
use image::{GrayImage, Luma, RgbImage};
use serde::Deserialize;
use worldflow_core::picture::{Raster, Stored};
use worldflow_core::{Error, InFile, Result, picture};
use worldflow_reason::evidence::Category;

use crate::dataset::shard::Sample;
use crate::dataset::{ImageKey, PhotoRecord};
use crate::scene::{Depth, MetricDepth, PosedCamera, TableCamera};

#[derive(Debug)]
pub(super) struct Photo {
    pub image: PathBuf,
    pub mask: Option<(PathBuf, Vec<Instance>)>,
    /// The posed camera, and the table's corners in the same frame.
    pub camera: Option<(PosedCamera, [Vec3; 4])>,
    /// The depth map, and its units per metre if those are given.
    pub depth: Option<(PathBuf, Option<f32>)>,
}

/// An object, which has the value `id` in each mask of its row.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Instance {
    pub id: u16,
    pub category: String,
    pub plural: Option<String>,
}

/// The content of a photo's files, which fit one another.
pub(super) struct Opened {
    pub colour: RgbImage,
    pub mask: Option<GrayImage>,
    table_camera: Option<TableCamera>,
    depth: Option<Depth>,
}

impl Photo {
    /// Whether perception can learn from it.
    pub fn is_annotated(&self) -> bool {
        self.mask.is_some() || self.camera.is_some()
    }

    pub fn open(&self) -> Result<Opened> {
        let colour = picture::open(&self.image)?;
        let (width, height) = colour.dimensions();
        let size = Vec2::new(width as f32, height as f32);
        let layer = |path: &Path, may_be_smaller: bool| {
            let layer = Raster::open(path)?;
            let (across, down) = layer.values.dimensions();
            let has_shape = (across as f32 * size.y / size.x - down as f32).abs() < 1.0;
            let misfit = format!("has {across} by {down} pixels, and its image, when upright, {width} by {height}");
            let fits = (across, down) == (width, height) || may_be_smaller && has_shape;
            if fits { Ok(layer) } else { Err(Error::file(path, misfit)) }
        };
        let mask = self.mask.as_ref().map(|(path, objects)| renumber(layer(path, false)?, objects).in_file(path));
        let depth = self.depth.as_ref().map(|(path, scale)| in_metres(layer(path, true)?, *scale).in_file(path));
        let (mask, depth) = (mask.transpose()?, depth.transpose()?);
        let table_camera = self.camera.map(|(camera, table)| camera.table_camera(size, table, depth.as_ref()));
        let table_camera = table_camera.transpose().in_file(&self.image)?;
        Ok(Opened { colour, mask, table_camera, depth: depth.as_ref().map(in_millimetres) })
    }
}

impl Opened {
    /// `objects` are the categories of those that the mask numbers.
    pub fn into_sample(self, id: &str, image: &ImageKey, objects: Option<Vec<Category>>) -> Result<Sample> {
        let Self { colour, mask, table_camera, depth } = self;
        let record =
            PhotoRecord { id: id.into(), image: image.clone(), objects, table_camera, has_depth: depth.is_some() };
        let mut sample = Sample::new(id, &record)?.with_picture(image, &colour)?;
        depth.iter().try_for_each(|depth| sample.add_png(image.depth_file(), depth))?;
        mask.iter().try_for_each(|mask| sample.add_png(image.mask_file(), mask))?;
        Ok(sample)
    }
}

fn in_metres(Raster { mut values, stored }: Raster, scale: Option<f32>) -> Result<MetricDepth, &'static str> {
    let usual = match stored {
        Stored::Floats => 1.0,
        Stored::Integers => 1000.0,
        _ => return Err("is no depth map, which has floats or whole numbers of 16 bits or more"),
    };
    let known = |metres: f32| if metres.is_finite() { metres.max(0.0) } else { 0.0 };
    values.iter_mut().for_each(|value| *value = known(*value / scale.unwrap_or(usual)));
    if values.iter().all(|&metres| metres == 0.0) {
        return Err("holds no depth at all; write null for it, or if it was in metres, save floats or millimetres");
    }
    Ok(values)
}

/// What is too far for 16 bits is unknown.
fn in_millimetres(depth: &MetricDepth) -> Depth {
    let millimetres = |metres: f32| u16::try_from((metres * 1000.0).round() as u32).unwrap_or(0);
    Depth::from_fn(depth.width(), depth.height(), |x, y| Luma([millimetres(depth[(x, y)][0])]))
}

/// From the ids of `objects` to their places in that list, counted from 1.
fn renumber(Raster { values, stored }: Raster, objects: &[Instance]) -> Result<GrayImage, String> {
    let places: HashMap<u16, u8> = [0].into_iter().chain(objects.iter().map(|one| one.id)).zip(0..=u8::MAX).collect();
    let place = |id: f32| places.get(&(id as u16)).copied().filter(|_| f32::from(id as u16) == id);
    let read = |id: &dyn Fn(f32) -> Option<f32>| {
        let unlisted = |value| format!("has the value {value}, which is no `id` in `objects`");
        values.iter().map(|&value| id(value).and_then(place).ok_or_else(|| unlisted(value))).collect::<Result<_, _>>()
    };
    // A palette of colours only displays the ids. One of greys is how an optimiser stores a grey image.
    let places = match &stored {
        Stored::Palette(greys) => read(&|at| Some((*greys.get(at as usize)?)?.into())).or_else(|_| read(&Some)),
        _ => read(&Some),
    };
    Ok(GrayImage::from_raw(values.width(), values.height(), places?).expect("there is a place for each pixel"))
}
