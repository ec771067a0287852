//! Depth as the user gives it.

use std::path::Path;
use std::sync::Arc;

use glam::Vec2;
use image::{ImageBuffer, Luma};
use worldflow_core::picture::{self, Raster, Stored};
use worldflow_core::{Error, InFile, Result};

pub type Metres = ImageBuffer<Luma<f32>, Vec<f32>>;

/// The distance along the camera's axis for each pixel. It may be smaller than its picture, with the same field of
/// view. Zero, and what is not a positive number, stands for unknown. A clone shares the values.
#[derive(Clone, Debug, PartialEq)]
pub struct DepthMap(Arc<Metres>);

impl DepthMap {
    /// Reads a PNG, TIFF or `.npy` file. `scale` is its units to a metre: by default 1000 for whole numbers, and 1 for
    /// floats.
    pub fn open(path: impl AsRef<Path>, scale: Option<f32>) -> Result<Self> {
        Self::decode(path.as_ref(), &picture::read(path.as_ref())?, scale)
    }

    /// Decodes the content of such a file.
    pub fn from_bytes(content: &[u8], scale: Option<f32>) -> Result<Self> {
        Self::decode("depth".as_ref(), content, scale)
    }

    /// The same. Errors call it `path`.
    #[doc(hidden)]
    pub fn decode(path: &Path, content: &[u8], scale: Option<f32>) -> Result<Self> {
        if scale.is_some_and(|scale| !(scale > 0.0 && scale.is_finite())) {
            return Err(Error::Request("`depth_scale` is the units of depth to a metre, and must be above 0".into()));
        }
        let Raster { mut values, stored } = Raster::decode(path, content)?;
        let usual = match stored {
            Stored::Floats => 1.0,
            Stored::Integers => 1000.0,
            _ => {
                return Err(Error::file(path, "is no depth map, which has floats or whole numbers of 16 bits or more"));
            }
        };
        values.iter_mut().for_each(|value| *value /= scale.unwrap_or(usual));
        Self::new(values).in_file(path)
    }

    /// Takes metres, row by row from the top.
    pub fn from_metres(width: u32, height: u32, metres: Vec<f32>) -> Result<Self> {
        let length = metres.len();
        let values = Metres::from_raw(width, height, metres).filter(|values| values.pixels().len() == length);
        let values = values.ok_or_else(|| Error::Request(format!("{length} depths are not {width} by {height}")))?;
        Self::new(values).map_err(|fault| Error::Request(format!("the depth map {fault}")))
    }

    /// Takes millimetres, row by row from the top.
    pub fn from_millimetres(width: u32, height: u32, millimetres: &[u16]) -> Result<Self> {
        Self::from_metres(width, height, millimetres.iter().map(|&one| f32::from(one) / 1000.0).collect())
    }

    fn new(mut values: Metres) -> Result<Self, &'static str> {
        values.iter_mut().for_each(|metres| *metres = if metres.is_finite() { metres.max(0.0) } else { 0.0 });
        if values.iter().all(|&metres| metres == 0.0) {
            return Err("holds no depth at all; write null for it, or if it was in metres, save floats or millimetres");
        }
        Ok(Self(values.into()))
    }

    #[doc(hidden)]
    pub fn metres(&self) -> &Metres {
        &self.0
    }

    /// Refuses a picture of another shape.
    #[doc(hidden)]
    pub fn check_shape(&self, width: u32, height: u32) -> Result<(), String> {
        let (across, down) = self.0.dimensions();
        let fits = (across as f32 * height as f32 / width as f32 - down as f32).abs() < 1.0;
        let misfit = || format!("has {across} by {down} pixels, and its image, when upright, {width} by {height}");
        if fits { Ok(()) } else { Err(misfit()) }
    }

    /// The depth at a point of the picture, given in shares of its width and height, if it is known.
    #[doc(hidden)]
    pub fn at(&self, point: Vec2) -> Option<f32> {
        let [x, y] = (point * Vec2::new(self.0.width() as f32, self.0.height() as f32)).as_uvec2().to_array();
        Some(self.0.get_pixel_checked(x, y)?[0]).filter(|&metres| metres > 0.0)
    }
}
