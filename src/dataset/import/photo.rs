//! One of the user's pictures with its mask, camera and depth, from their files to a sample.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use glam::{Affine3A, Mat3, Mat4, Vec2, Vec3, Vec4};
use image::{DynamicImage, GrayImage, RgbImage};
use serde::Deserialize;

use crate::dataset::shard::Sample;
use crate::dataset::{ImageKey, PhotoRecord};
use crate::error::{Error, InFile, Result};
use crate::evidence::Category;
use crate::picture;
use crate::scene::{Depth, Vantage};

#[derive(Debug)]
pub(super) struct Photo {
    pub image: PathBuf,
    pub mask: Option<(PathBuf, Vec<Instance>)>,
    /// With the table's corners.
    pub setting: Option<(Camera, [Vec3; 4])>,
    pub depth: Option<PathBuf>,
}

/// An object, which has the value `id` in each mask of its row.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Instance {
    pub id: u16,
    pub category: String,
    pub plural: Option<String>,
}

/// As OpenCV has it, row by row.
#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) struct Camera {
    /// In pixels.
    intrinsics: [[f32; 3]; 3],
    /// From the camera's frame to the world's.
    pose: [[f32; 4]; 4],
}

/// The content of a photo's files, which fit one another.
pub(super) struct Opened {
    pub colour: RgbImage,
    mask: Option<GrayImage>,
    vantage: Option<Vantage>,
    depth: Option<Depth>,
}

impl Photo {
    /// Whether the surface branch can learn from it.
    pub fn is_marked(&self) -> bool {
        self.mask.is_some() || self.setting.is_some()
    }

    pub fn open(&self) -> Result<Opened> {
        let colour = picture::open(&self.image)?;
        let (width, height) = colour.dimensions();
        let layer = |path: &Path| {
            let layer = picture::open_as_stored(path)?;
            let (across, down) = (layer.width(), layer.height());
            let misfit = format!("has {across} by {down} pixels, and its image, when upright, {width} by {height}");
            if (across, down) == (width, height) { Ok(layer) } else { Err(Error::file(path, misfit)) }
        };
        let mask = self.mask.as_ref().map(|(path, objects)| renumber(layer(path)?, objects).in_file(path));
        let depth = self.depth.as_ref().map(|path| match layer(path)? {
            DynamicImage::ImageLuma16(depth) => Ok(depth),
            _ => Err(Error::file(path, "is no depth map, which has one channel of 16 bits, in millimetres")),
        });
        let size = Vec2::new(width as f32, height as f32);
        let vantage = self.setting.map(|(camera, table)| camera.vantage(size, table).in_file(&self.image));
        Ok(Opened { colour, mask: mask.transpose()?, vantage: vantage.transpose()?, depth: depth.transpose()? })
    }
}

impl Opened {
    /// `objects` are the categories of those that the mask numbers.
    pub fn into_sample(self, id: &str, image: &ImageKey, objects: Option<Vec<Category>>) -> Result<Sample> {
        let Self { colour, mask, vantage, depth } = self;
        let record = PhotoRecord { id: id.into(), image: image.clone(), objects, vantage, has_depth: depth.is_some() };
        let mut sample = Sample::new(id, &record)?.with_picture(image, &colour)?;
        depth.iter().try_for_each(|depth| sample.add_png(image.depth_file(), depth))?;
        mask.iter().try_for_each(|mask| sample.add_png(image.mask_file(), mask))?;
        Ok(sample)
    }
}

impl Camera {
    fn vantage(self, size: Vec2, table: [Vec3; 4]) -> Result<Vantage, &'static str> {
        let intrinsic = Mat3::from_cols_array_2d(&self.intrinsics).transpose();
        if intrinsic.row(2) != Vec3::Z
            || !(intrinsic.x_axis.x > 0.0 && intrinsic.y_axis.y > 0.0 && intrinsic.is_finite())
        {
            return Err("its `intrinsics` are not of the form [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]");
        }
        let pose = Mat4::from_cols_array_2d(&self.pose).transpose();
        let rotation = Mat3::from_mat4(pose);
        let is_rigid =
            (rotation * rotation.transpose()).abs_diff_eq(Mat3::IDENTITY, 0.01) && rotation.determinant() > 0.0;
        if !is_rigid || pose.row(3) != Vec4::W || !pose.is_finite() {
            return Err("its `pose` is not a rotation and a translation, with [0, 0, 0, 1] as its last row");
        }
        Vantage::new(Mat3::from_scale(size.recip()) * intrinsic, Affine3A::from_mat4(pose), table)
    }
}

/// From the ids of `objects` to their places in that list, counted from 1.
fn renumber(mask: DynamicImage, objects: &[Instance]) -> Result<GrayImage, String> {
    let (width, height) = (mask.width(), mask.height());
    let ids: Vec<u16> = match mask {
        DynamicImage::ImageLuma8(mask) => mask.iter().map(|&id| id.into()).collect(),
        DynamicImage::ImageLuma16(mask) => mask.into_raw(),
        _ => return Err("is no instance mask, which has one channel of 8 or 16 bits and no palette".into()),
    };
    let places: HashMap<u16, u8> = [0].into_iter().chain(objects.iter().map(|one| one.id)).zip(0..=u8::MAX).collect();
    let place =
        |id| places.get(id).copied().ok_or_else(|| format!("has the value {id}, which is no `id` in `objects`"));
    let places = ids.iter().map(place).collect::<Result<_, _>>()?;
    Ok(GrayImage::from_raw(width, height, places).expect("there is a place for each pixel"))
}
