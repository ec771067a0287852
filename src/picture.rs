//! Reading and resizing images.

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Seek};
use std::path::Path;

pub(crate) use fast_image_resize::FilterType;
use fast_image_resize::{PixelType, ResizeAlg, ResizeOptions, Resizer, images};
use image::{DynamicImage, ImageDecoder, ImageReader, Rgb, RgbImage};

use crate::error::{InFile, Result};

/// Reads a photograph upright, with anything transparent laid on white.
pub(crate) fn open(path: &Path) -> Result<RgbImage> {
    upright(path, decoder(path, BufReader::new(File::open(path).in_file(path)?))?)
}

/// The same from a file's `content`. Errors call it `name`.
pub(crate) fn decode(name: &Path, content: &[u8]) -> Result<RgbImage> {
    upright(name, decoder(name, Cursor::new(content))?)
}

/// Whether a file begins as an image does.
pub(crate) fn check_file(path: &Path) -> Result<()> {
    decoder(path, BufReader::new(File::open(path).in_file(path)?)).map(drop)
}

pub(crate) fn check(name: &Path, content: &[u8]) -> Result<()> {
    decoder(name, Cursor::new(content)).map(drop)
}

fn decoder<'a>(name: &'a Path, content: impl BufRead + Seek + 'a) -> Result<impl ImageDecoder + 'a> {
    ImageReader::new(content).with_guessed_format().in_file(name)?.into_decoder().in_file(name)
}

fn upright(path: &Path, mut decoder: impl ImageDecoder) -> Result<RgbImage> {
    let orientation = decoder.orientation().in_file(path)?;
    let mut image = DynamicImage::from_decoder(decoder).in_file(path)?;
    image.apply_orientation(orientation);
    let image = image.into_rgba8();
    Ok(RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let [red, green, blue, alpha] = image.get_pixel(x, y).0.map(u32::from);
        Rgb([red, green, blue].map(|colour| ((colour * alpha + 255 * (255 - alpha) + 127) / 255) as u8))
    }))
}

/// Resamples a non-empty image on 8-bit pixels. It goes across and then down, as Pillow and PyTorch do:
/// the pixels are rounded in between, and the other order moves a model's log-probabilities by several hundredths.
pub(crate) fn resize(image: &RgbImage, [width, height]: [u32; 2], filter: FilterType) -> RgbImage {
    resample(&resample(image, width, image.height(), filter), width, height, filter)
}

fn resample(image: &RgbImage, width: u32, height: u32, filter: FilterType) -> RgbImage {
    let source = images::ImageRef::new(image.width(), image.height(), image, PixelType::U8x3)
        .expect("an image's buffer matches its size");
    let mut target = images::Image::new(width, height, PixelType::U8x3);
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(filter));
    Resizer::new().resize(&source, &mut target, &options).expect("both images have one pixel type");
    RgbImage::from_raw(width, height, target.into_vec()).expect("the buffer was made for this size")
}
