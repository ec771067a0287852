//! Images whose pixels are numbers: instance masks and depth maps, as PNG, TIFF or NumPy's `.npy`.

use std::io::Cursor;
use std::path::Path;

use image::{DynamicImage, ImageBuffer, ImageFormat, Luma};
use npyz::{DType, NpyFile, Order, TypeChar};
use tiff::decoder::DecodingResult;

use super::MOST_MEGAPIXELS;
use crate::{Error, InFile, Result};

pub struct Raster {
    pub values: ImageBuffer<Luma<f32>, Vec<f32>>,
    pub stored: Stored,
}

/// What the file holds the values as.
#[derive(Debug, PartialEq)]
pub enum Stored {
    /// Of 8 bits or fewer.
    Bytes,
    Integers,
    Floats,
    /// Places in a palette, with the grey that each stands for, if it is one.
    Palette(Vec<Option<u8>>),
}

type Read = Result<Raster, Box<dyn std::error::Error>>;

const ONE_CHANNEL: &str = "has colours, where one number for each pixel is needed";

impl Raster {
    pub fn open(path: &Path) -> Result<Self> {
        Self::decode(path, &super::read(path)?)
    }

    /// The same from a file's `content`. Errors call it `path`.
    pub fn decode(path: &Path, content: &[u8]) -> Result<Self> {
        if content.starts_with(b"\x93NUMPY") {
            return of_npy(content).in_file(path);
        }
        match image::guess_format(content) {
            Ok(ImageFormat::Png) => super::check(path, content).and_then(|()| of_png(content).in_file(path)),
            Ok(ImageFormat::Tiff) => of_tiff(content).in_file(path),
            Ok(ImageFormat::Jpeg) => Err(Error::file(path, "is a JPEG, whose compression changes values; save a PNG")),
            _ => of_image(super::decode_as_stored(path, content)?).in_file(path),
        }
    }

    /// From so many `channels` for each pixel, all of which but the alpha must agree.
    fn new((width, height): (u32, u32), channels: usize, samples: Vec<f32>, stored: Stored) -> Read {
        let pixels = || samples.chunks(channels.max(1));
        if channels > 2 && pixels().any(|pixel| pixel.iter().take(3).any(|one| one.to_bits() != pixel[0].to_bits())) {
            return Err(ONE_CHANNEL.into());
        }
        let values = ImageBuffer::from_raw(width, height, pixels().map(|pixel| pixel[0]).collect());
        Ok(Self { values: values.filter(|values| !values.is_empty()).ok_or("has no pixels")?, stored })
    }
}

fn floats<T: Copy + Into<f64>>(numbers: &[T]) -> Vec<f32> {
    numbers.iter().map(|&number| number.into() as f32).collect()
}

fn of_image(image: DynamicImage) -> Read {
    Raster::new((image.width(), image.height()), 3, floats(&image.into_rgb8()), Stored::Bytes)
}

/// The image library would turn a palette's places into colours, and stretch values of fewer than 8 bits.
fn of_png(content: &[u8]) -> Read {
    let mut reader = png::Decoder::new(Cursor::new(content)).read_info()?;
    let mut bytes = vec![0; reader.output_buffer_size().ok_or("is too large")?];
    let frame = reader.next_frame(&mut bytes)?;
    let (bits, channels) = (frame.bit_depth as usize, frame.color_type.samples());
    let sample = |row: &[u8], place: usize| match bits {
        16 => u16::from_be_bytes([row[2 * place], row[2 * place + 1]]),
        _ => u16::from(row[place * bits / 8]) >> (8 - bits - place * bits % 8) & ((1 << bits) - 1),
    };
    let rows = bytes.chunks(frame.line_size).take(frame.height as usize);
    let samples = rows.flat_map(|row| (0..frame.width as usize * channels).map(move |at| f32::from(sample(row, at))));
    let grey = |&[red, green, blue]: &[u8; 3]| (red == green && green == blue).then_some(red);
    let stored = match reader.info().palette.as_ref().filter(|_| frame.color_type == png::ColorType::Indexed) {
        Some(palette) => Stored::Palette(palette.as_chunks().0.iter().map(grey).collect()),
        None if bits == 16 => Stored::Integers,
        None => Stored::Bytes,
    };
    Raster::new((frame.width, frame.height), channels, samples.collect(), stored)
}

fn of_tiff(content: &[u8]) -> Read {
    let mut decoder = tiff::decoder::Decoder::new(Cursor::new(content))?;
    let (size, colour) = (decoder.dimensions()?, decoder.colortype()?);
    let (samples, stored) = match decoder.read_image()? {
        DecodingResult::U8(numbers) if colour.bit_depth() == 8 => (floats(&numbers), Stored::Bytes),
        DecodingResult::U16(numbers) => (floats(&numbers), Stored::Integers),
        DecodingResult::U32(numbers) => (floats(&numbers), Stored::Integers),
        DecodingResult::I16(numbers) => (floats(&numbers), Stored::Integers),
        DecodingResult::I32(numbers) => (floats(&numbers), Stored::Integers),
        DecodingResult::F16(numbers) => (floats(&numbers), Stored::Floats),
        DecodingResult::F32(numbers) => (numbers, Stored::Floats),
        DecodingResult::F64(numbers) => (floats(&numbers), Stored::Floats),
        _ => return Err("is a TIFF of a kind that cannot be read; save 8, 16 or 32 bits for each pixel".into()),
    };
    Raster::new(size, colour.num_samples().into(), samples, stored)
}

fn of_npy(content: &[u8]) -> Read {
    fn read<T: npyz::Deserialize>(file: NpyFile<&[u8]>, number: fn(T) -> f32) -> std::io::Result<Vec<f32>> {
        file.data().map_err(std::io::Error::other)?.map(|value| value.map(number)).collect()
    }
    let file = NpyFile::new(content)?;
    let (height, width) = match *file.shape() {
        [height, width] | [height, width, 1] | [1, height, width] => (height as usize, width as usize),
        ref shape => return Err(format!("has the shape {shape:?}, where height by width is needed").into()),
    };
    if height.saturating_mul(width) as u64 > 1_000_000 * MOST_MEGAPIXELS {
        return Err(format!("is past the limit of {MOST_MEGAPIXELS} megapixels").into());
    }
    let (DType::Plain(kind), order) = (file.dtype(), file.order()) else { return Err(ONE_CHANNEL.into()) };
    let (samples, stored) = match (kind.type_char(), kind.size_field()) {
        (TypeChar::Bool, _) => (read(file, |value: bool| value.into())?, Stored::Bytes),
        (TypeChar::Uint, 1) => (read(file, |value: u8| value.into())?, Stored::Bytes),
        (TypeChar::Uint, 2) => (read(file, |value: u16| value.into())?, Stored::Integers),
        (TypeChar::Uint, 4) => (read(file, |value: u32| value as f32)?, Stored::Integers),
        (TypeChar::Int, 2) => (read(file, |value: i16| value.into())?, Stored::Integers),
        (TypeChar::Int, 4) => (read(file, |value: i32| value as f32)?, Stored::Integers),
        (TypeChar::Int, 8) => (read(file, |value: i64| value as f32)?, Stored::Integers),
        (TypeChar::Float, 4) => (read(file, |value: f32| value)?, Stored::Floats),
        (TypeChar::Float, 8) => (read(file, |value: f64| value as f32)?, Stored::Floats),
        _ => return Err(format!("holds numbers of the type {kind}; save them as float32 or uint16").into()),
    };
    let by_rows = match order {
        Order::C => samples,
        Order::Fortran => (0..samples.len()).map(|pixel| samples[pixel % width * height + pixel / width]).collect(),
    };
    Raster::new((width as u32, height as u32), 1, by_rows, stored)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Pillow and NumPy wrote them: see `scripts/raster_reference.py`.
    #[test]
    fn every_way_of_saving_numbers_gives_them_back() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/reference/rasters");
        let names = crate::output::entries(&folder).unwrap();
        assert_eq!(names.len(), 18);
        for name in names.iter().map(|name| name.to_str().unwrap()) {
            let raster = Raster::open(&folder.join(name));
            let scale = match name.split('-').next().unwrap() {
                "refused" => {
                    let cause = if name.ends_with("jpg") { "is a JPEG" } else { "has colours" };
                    assert!(raster.is_err_and(|error| error.to_string().contains(cause)), "{name}");
                    continue;
                }
                "floats" => 0.25,
                "integers" => 300.0,
                _ => 1.0,
            };
            let (Raster { values, stored }, most) = (raster.unwrap(), if name.contains("binary") { 2 } else { 4 });
            let expected = ImageBuffer::from_fn(5, 3, |x, y| Luma([scale * ((x + 3 * y) % most) as f32]));
            assert_eq!(values, expected, "{name}");
            assert!(format!("{stored:?}").to_lowercase().starts_with(&name[..5]), "{name}: {stored:?}");
        }
    }
}
