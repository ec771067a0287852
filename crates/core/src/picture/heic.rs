//! Decodes HEIC, which is what iPhones save.

use hpvcd::{CleanAperture, Decoder};
use image::metadata::Orientation;
use image::{DynamicImage, RgbImage};

use super::MOST_MEGAPIXELS;

pub(super) const ADVICE: &str =
    "convert it with `heif-convert IN OUT.jpg`, or on a Mac `sips -s format jpeg IN --out OUT.jpg`";

pub(super) fn is_heic(content: &[u8]) -> bool {
    matches!(content.get(4..12), Some([b'f', b't', b'y', b'p', b'h', b'e', ..] | b"ftypmif1" | b"ftypmsf1"))
}

/// Upright and cropped, as the file says.
pub(super) fn decode(content: &[u8]) -> Result<RgbImage, String> {
    let fault = |error| format!("is a HEIC that cannot be read ({error}); if it is whole, {ADVICE}");
    let decoder = Decoder::new().with_max_pixels(1_000_000 * MOST_MEGAPIXELS).with_max_dimension(u16::MAX.into());
    let (info, pixels) = (decoder.read_info(content).map_err(fault)?, decoder.decode_rgb8(content).map_err(fault)?);
    let image = RgbImage::from_raw(pixels.width, pixels.height, pixels.pixels).ok_or("is damaged")?;
    let Some(aperture) = info.clean_aperture else { return Ok(image) };

    // The decoder turns the picture and does not crop it, and the crop is given for the picture as it is stored.
    let turn = Orientation::from_exif(info.orientation as u8 + 1).unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from(image);
    (0..3).for_each(|_| image.apply_orientation(turn));
    image = cropped(&image, aperture);
    image.apply_orientation(turn);
    Ok(image.into_rgb8())
}

fn cropped(image: &DynamicImage, aperture: CleanAperture) -> DynamicImage {
    let (width, height) = (aperture.width_pixels(), aperture.height_pixels());
    let (width, height) = (width.unwrap_or(image.width()), height.unwrap_or(image.height()));
    // An offset is that of the middle.
    let start = |whole: u32, part: u32, offset: i32, unit: u32| {
        ((f64::from(whole) - f64::from(part)) / 2.0 + f64::from(offset) / f64::from(unit)) as u32
    };
    let left = start(image.width(), width, aperture.horiz_off_n, aperture.horiz_off_d);
    image.crop_imm(left, start(image.height(), height, aperture.vert_off_n, aperture.vert_off_d), width, height)
}
