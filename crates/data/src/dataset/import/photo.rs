//! One of the user's pictures with its mask, camera and depth, from their files to a sample.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use glam::Vec3;
use image::{GrayImage, Luma, RgbImage};
use serde::Deserialize;
use worldflow_core::picture::{Raster, Stored};
use worldflow_core::{Error, InFile, Result, picture};
use worldflow_geometry::{Camera, DepthMap};
use worldflow_reason::evidence::Category;

use super::undistort;
use crate::dataset::shard::Sample;
use crate::dataset::{ImageKey, PhotoRecord};
use crate::scene::{Depth, TableCamera, check_against_table};

#[derive(Debug)]
pub(super) struct Photo {
    pub image: PathBuf,
    pub mask: Option<(PathBuf, Vec<Instance>)>,
    /// The camera, and the table's corners in the same frame.
    pub camera: Option<(Camera, [Vec3; 4])>,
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

/// The content of a photo's files, which fit one another, without any lens distortion.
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
        let mask = self.mask.as_ref().map(|(path, objects)| open_mask(path, objects, (width, height))).transpose()?;
        let Some((camera, table)) = &self.camera else {
            return Ok(Opened { colour, mask, table_camera: None, depth: None });
        };
        let depth = self.depth.as_ref().map(|(path, scale)| {
            DepthMap::open(path, *scale)
                .and_then(|depth| depth.check_shape(width, height).in_file(path).map(|()| depth))
        });
        let (depth, projection) = (depth.transpose()?, camera.projection(width, height).in_file(&self.image)?);
        let table_camera = Some(check_against_table(&projection, *table, depth.as_ref()).in_file(&self.image)?);
        let depth = depth.as_ref().filter(|_| projection.is_metric).map(in_millimetres);
        if !projection.is_distorted() {
            return Ok(Opened { colour, mask, table_camera, depth });
        }
        Ok(Opened {
            colour: undistort::picture(&colour, &projection),
            mask: mask.map(|mask| undistort::layer(&mask, &projection)),
            table_camera,
            depth: depth.map(|depth| undistort::layer(&depth, &projection)),
        })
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

fn open_mask(path: &Path, objects: &[Instance], (width, height): (u32, u32)) -> Result<GrayImage> {
    let mask = Raster::open(path)?;
    let (across, down) = mask.values.dimensions();
    if (across, down) != (width, height) {
        let misfit = format!("has {across} by {down} pixels, and its image, when upright, {width} by {height}");
        return Err(Error::file(path, misfit));
    }
    renumber(mask, objects).in_file(path)
}

/// What is too far for 16 bits is unknown.
fn in_millimetres(depth: &DepthMap) -> Depth {
    let depth = depth.metres();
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
