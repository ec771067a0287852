//! Resamples a picture and its layers as a pinhole camera of the same focal length and principal point would see them.

use glam::Vec2;
use image::imageops::interpolate_bilinear;
use image::{ImageBuffer, Pixel, RgbImage};
use worldflow_geometry::Projection;

type Layer<P> = ImageBuffer<P, Vec<<P as Pixel>::Subpixel>>;

pub(super) fn picture(picture: &RgbImage, projection: &Projection) -> RgbImage {
    let last = Vec2::new(picture.width() as f32, picture.height() as f32) - 1.0;
    resample(picture, projection, |pixel| {
        let [x, y] = (pixel - 0.5).clamp(Vec2::ZERO, last).to_array();
        interpolate_bilinear(picture, x, y)
    })
}

/// Ids and depths are not blended, since a value between two of them is of nothing in the scene.
pub(super) fn layer<P: Pixel>(layer: &Layer<P>, projection: &Projection) -> Layer<P> {
    resample(layer, projection, |pixel| layer.get_pixel_checked(pixel.x as u32, pixel.y as u32).copied())
}

/// What the lens did not show is 0: black, of no object, and of unknown depth.
fn resample<P: Pixel>(source: &Layer<P>, projection: &Projection, sample: impl Fn(Vec2) -> Option<P>) -> Layer<P> {
    let size = Vec2::new(source.width() as f32, source.height() as f32);
    let mut target = Layer::<P>::new(source.width(), source.height());
    for (x, y, pixel) in target.enumerate_pixels_mut() {
        let slope = ((Vec2::new(x as f32, y as f32) + 0.5) / size - projection.centre) / projection.focal;
        *pixel = projection.framed(slope.extend(1.0).into()).and_then(|point| sample(point * size)).unwrap_or(*pixel);
    }
    target
}
