//! Reading and resizing images.

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Seek};
use std::path::Path;

pub(crate) use fast_image_resize::FilterType;
use fast_image_resize::{PixelType, ResizeAlg, ResizeOptions, Resizer, images};
use image::{DynamicImage, ImageDecoder, ImageError, ImageReader, Limits, Rgb, RgbImage};

use crate::error::{Error, InFile, Result};
use crate::files::read_at_most;

/// The largest cameras of phones have 200.
pub(crate) const MOST_MEGAPIXELS: u64 = 250;
const MOST_MEGABYTES: u64 = 1024;

/// Reads a photograph upright, with anything transparent laid on white.
pub(crate) fn open(path: &Path) -> Result<RgbImage> {
    decode(path, &read_at_most(path, MOST_MEGABYTES).in_file(path)?)
}

/// The same from a file's `content`. Errors call it `name`.
pub(crate) fn decode(name: &Path, content: &[u8]) -> Result<RgbImage> {
    let mut decoder = decoder(name, Cursor::new(content))?;
    if is_cut_jpeg(content) {
        return Err(Error::file(name, "is damaged: the JPEG is cut short"));
    }
    let orientation = decoder.orientation().map_err(|error| unreadable(name, &error))?;
    let mut image = DynamicImage::from_decoder(decoder).map_err(|error| unreadable(name, &error))?;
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

/// Reads an image whose pixels are numbers, such as a mask, as it is stored.
pub(crate) fn open_as_stored(path: &Path) -> Result<DynamicImage> {
    let decoder = decoder(path, BufReader::new(File::open(path).in_file(path)?))?;
    DynamicImage::from_decoder(decoder).map_err(|error| unreadable(path, &error))
}

/// Whether a file begins as an image does.
pub(crate) fn check_file(path: &Path) -> Result<()> {
    decoder(path, BufReader::new(File::open(path).in_file(path)?)).map(drop)
}

pub(crate) fn check(name: &Path, content: &[u8]) -> Result<()> {
    decoder(name, Cursor::new(content)).map(drop)
}

fn decoder<'a>(name: &'a Path, mut content: impl BufRead + Seek + 'a) -> Result<impl ImageDecoder + 'a> {
    if let Some([b'f', b't', b'y', b'p', b'h', b'e', ..] | b"ftypmif1") = content.fill_buf().in_file(name)?.get(4..12) {
        let advice =
            "convert it with `heif-convert IN.heic OUT.jpg`, or on a Mac `sips -s format jpeg IN.heic --out OUT.jpg`";
        return Err(Error::file(name, format!("is HEIC, which cannot be read; {advice}")));
    }
    let (mut reader, mut limits) = (ImageReader::new(content).with_guessed_format().in_file(name)?, Limits::default());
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
            Error::file(name, format!("is no JPEG, PNG, WebP, TIFF or BMP that can be read: {error}"))
        }
        ImageError::Limits(_) => {
            Error::file(name, format!("is past the limit of {MOST_MEGAPIXELS} megapixels; shrink it"))
        }
        _ => Error::file(name, format!("is damaged: {error}")),
    }
}

/// The decoder would paint what is missing grey, and a model would take that for an empty table.
fn is_cut_jpeg(content: &[u8]) -> bool {
    const SCAN: u8 = 0xda;
    const END: [u8; 2] = [0xff, 0xd9];
    let Some(mut rest) = content.strip_prefix(&[0xff, 0xd8]) else { return false };
    // The segments before the scan may hold a thumbnail, with an end of its own.
    while let [0xff, marker, high, low, ..] = *rest
        && ![SCAN, 0xff].contains(&marker)
    {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    !rest.windows(2).any(|pair| pair == END)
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Pillow wrote them: see `scripts/photograph_reference.py`.
    fn photographs() -> impl Iterator<Item = (String, Vec<u8>)> {
        let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/reference/photographs").read_dir().unwrap();
        files
            .map(Result::unwrap)
            .map(|file| (file.file_name().into_string().unwrap(), std::fs::read(file.path()).unwrap()))
    }

    #[test]
    fn every_way_of_saving_a_photograph_gives_its_pixels_upright_and_heic_gets_advice() {
        let files: std::collections::BTreeMap<_, _> = photographs().collect();
        let read = |name: &str| decode(name.as_ref(), &files[name]).map_err(|error| error.to_string());
        assert!(
            read("refused.heic").unwrap_err().starts_with("refused.heic: is HEIC, which cannot be read; convert it")
        );
        let is_right = |name: &str| {
            let clean = read(if name.starts_with("grey") { "grey.png" } else { "clean.png" }).unwrap();
            let tolerance = if name.contains("jp") || name.contains("lossy") { 3 } else { 0 };
            let is_near =
                |own: &RgbImage| own.iter().zip(&*clean).all(|(own, clean)| own.abs_diff(*clean) <= tolerance);
            read(name).is_ok_and(|own| own.dimensions() == (24, 16) && is_near(&own))
        };
        assert_eq!(Vec::from_iter(files.keys().filter(|name| !is_right(name))), ["refused.heic"]);
        assert_eq!((files.len(), read("clean.png").unwrap()[(0, 15)]), (35, Rgb([30, 60, 210])));
    }

    #[test]
    fn a_file_that_is_cut_short_is_refused_by_name_unless_it_has_lost_no_pixel() {
        for (name, content) in photographs().filter(|(name, _)| !name.starts_with("turned")) {
            let whole = decode(name.as_ref(), &content).ok();
            for length in 0..content.len() {
                match decode(name.as_ref(), &content[..length]) {
                    Ok(picture) => assert!(Some(picture) == whole, "{name} at {length} bytes"),
                    Err(error) => assert!(error.to_string().starts_with(&name)),
                }
            }
        }
    }

    #[test]
    fn a_jpeg_may_have_a_film_after_it_and_the_end_of_its_thumbnail_is_not_its_own() {
        let (_, jpeg) = photographs().find(|(name, _)| name == "baseline.jpg").unwrap();
        let with_thumbnail = [&jpeg[..2], b"\xff\xe5\x00\x06\xff\xd8\xff\xd9", &jpeg[2..]].concat();
        assert!(decode("a".as_ref(), &[&with_thumbnail[..], b"\0\0\0\x18ftypmp42"].concat()).is_ok());
        let error = decode("a".as_ref(), &with_thumbnail[..with_thumbnail.len() - 9]).unwrap_err();
        assert!(error.to_string().contains("cut short"));
    }

    #[test]
    fn a_header_that_claims_too_many_pixels_is_refused() {
        let (_, mut bitmap) = photographs().find(|(name, _)| name == "plain.bmp").unwrap();
        bitmap[18..26].copy_from_slice(&[20_000_u32.to_le_bytes(); 2].concat());
        assert!(
            decode("a".as_ref(), &bitmap).unwrap_err().to_string().contains("20000 by 20000 pixels, past the limit")
        );
    }
}
