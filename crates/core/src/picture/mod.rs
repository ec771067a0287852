//! Reading and resizing images.

mod heic;
mod jpeg;
mod raster;
#[cfg(test)]
mod tests;

use std::io::Cursor;
use std::path::Path;

pub use fast_image_resize::FilterType;
use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{ResizeAlg, ResizeOptions, Resizer};
use image::{DynamicImage, ImageDecoder, ImageError, ImageReader, Limits, Rgb, RgbImage};
pub use raster::{Raster, Stored};

use crate::files::read_at_most;
use crate::{Error, InFile, Result};

/// The largest cameras of phones have 200.
pub const MOST_MEGAPIXELS: u64 = 250;
const MOST_MEGABYTES: u64 = 1024;

/// Reads a photograph upright, with anything transparent laid on white.
pub fn open(path: &Path) -> Result<RgbImage> {
    decode(path, &read(path)?)
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    read_at_most(path, MOST_MEGABYTES).in_file(path)
}

/// The same from a file's `content`. Errors call it `name`.
pub fn decode(name: &Path, content: &[u8]) -> Result<RgbImage> {
    if heic::is_heic(content) {
        return heic::decode(content).in_file(name);
    }
    let mut decoder = decoder(name, content)?;
    let orientation = decoder.orientation().map_err(|error| unreadable(name, &error))?;
    let mut image = match image::guess_format(content) {
        Ok(image::ImageFormat::Jpeg) => jpeg::decode(content).in_file(name)?.into(),
        _ => DynamicImage::from_decoder(decoder).map_err(|error| unreadable(name, &error))?,
    };
    image.apply_orientation(orientation);
    if !image.has_alpha() {
        return Ok(image.into_rgb8());
    }
    let image = image.into_rgba8();
    Ok(RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let [red, green, blue, alpha] = image.get_pixel(x, y).0.map(u32::from);
        Rgb([red, green, blue].map(|colour| ((colour * alpha + 255 * (255 - alpha) + 127) / 255) as u8))
    }))
}

fn decode_as_stored(name: &Path, content: &[u8]) -> Result<DynamicImage> {
    DynamicImage::from_decoder(decoder(name, content)?).map_err(|error| unreadable(name, &error))
}

/// Whether `content` begins as an image does.
pub fn check(name: &Path, content: &[u8]) -> Result<()> {
    if heic::is_heic(content) { Ok(()) } else { decoder(name, content).map(drop) }
}

fn decoder<'a>(name: &'a Path, content: &'a [u8]) -> Result<impl ImageDecoder + 'a> {
    if let Some(b"ftypavif" | b"ftypavis") = content.get(4..12) {
        return Err(Error::file(name, format!("is AVIF, which cannot be read; {}", heic::ADVICE)));
    }
    let mut reader = ImageReader::new(Cursor::new(content)).with_guessed_format().in_file(name)?;
    let mut limits = Limits::default();
    limits.max_alloc = Some(8_000_000 * MOST_MEGAPIXELS);
    reader.limits(limits);
    let decoder = reader.into_decoder().map_err(|error| unreadable(name, &error))?;
    match decoder.dimensions() {
        (width, height) if u64::from(width) * u64::from(height) > 1_000_000 * MOST_MEGAPIXELS => Err(Error::file(
            name,
            format!("has {width} by {height} pixels, past the limit of {MOST_MEGAPIXELS} megapixels; shrink it"),
        )),
        _ => Ok(decoder),
    }
}

fn unreadable(name: &Path, error: &ImageError) -> Error {
    match error {
        ImageError::Unsupported(_) => {
            Error::file(name, format!("is no JPEG, PNG, HEIC, WebP, TIFF, GIF or BMP that can be read: {error}"))
        }
        ImageError::Limits(_) => {
            Error::file(name, format!("is past the limit of {MOST_MEGAPIXELS} megapixels; shrink it"))
        }
        _ => Error::file(name, format!("is damaged: {error}")),
    }
}

/// Resamples a non-empty image on 8-bit pixels. It goes across and then down, as Pillow and PyTorch do:
/// the pixels are rounded in between, and the other order moves a model's log-probabilities by several hundredths.
pub fn resize(image: &RgbImage, [width, height]: [u32; 2], filter: FilterType) -> RgbImage {
    resample(&resample(image, width, image.height(), filter), width, height, filter)
}

fn resample(image: &RgbImage, width: u32, height: u32, filter: FilterType) -> RgbImage {
    let source = TypedImageRef::<U8x3>::from_buffer(image.width(), image.height(), image);
    let mut resized = RgbImage::new(width, height);
    let target = TypedImage::<U8x3>::from_buffer(width, height, &mut resized);
    let (source, mut target) = source.ok().zip(target.ok()).expect("an image's buffer matches its size");
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(filter));
    Resizer::new().resize_typed(&source, &mut target, &options).expect("nothing is cropped");
    resized
}
