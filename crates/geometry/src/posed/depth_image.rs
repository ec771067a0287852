//! A view's depth as a cleaned grid of points, at a resolution that bounds the work on it.

use glam::{UVec2, Vec2, Vec3, Vec3A};

use super::median;
use crate::{DepthMap, Projection};

/// The most points along a side.
const LONGEST: u32 = 400;
/// Depth is filtered if neighbouring pixels differ by more than this many metres on a smooth surface.
const ROUGH: f32 = 0.0015;
/// Neighbours whose depths differ by more than this share lie on different surfaces.
pub(super) const STEP: f32 = 0.025;

pub(super) struct DepthImage {
    pub size: UVec2,
    /// In the camera's frame, row by row. Zero where the depth is unknown.
    points: Vec<Vec3>,
}

impl DepthImage {
    pub fn new(map: &DepthMap, projection: &Projection) -> Self {
        let (metres, full) = (map.metres(), UVec2::from(map.metres().dimensions()));
        let stride = full.max_element().div_ceil(LONGEST);
        let size = (full / stride).max(UVec2::ONE);
        let source = |pixel: UVec2| (2 * pixel + 1) * full / (2 * size);
        let pixels = || (0..size.y).flat_map(|y| (0..size.x).map(move |x| UVec2::new(x, y)));
        let mut depths: Vec<f32> = pixels().map(|pixel| metres[source(pixel).into()][0]).collect();
        let bends = depths.windows(3).step_by(7).filter(|three| three.iter().all(|&depth| depth > 0.0));
        let roughness = median(bends.map(|three| (three[0] + three[2] - 2.0 * three[1]).abs()));
        // A map that was thinned has pixels to spare.
        if roughness.is_some_and(|roughness| roughness > ROUGH) || stride > 1 {
            depths = median_filter(&depths, size.x as usize);
        }
        let point = |(pixel, depth): (UVec2, f32)| {
            Vec3::from(projection.ray((source(pixel).as_vec2() + 0.5) / full.as_vec2())) * depth
        };
        Self { size, points: pixels().zip(depths).map(point).collect() }
    }

    /// The pixel of an image point.
    #[inline]
    pub fn pixel(&self, point: Vec2) -> usize {
        let pixel = (point * self.size.as_vec2()).as_uvec2().min(self.size - 1);
        (pixel.y * self.size.x + pixel.x) as usize
    }

    pub fn image_point(&self, pixel: usize) -> Vec2 {
        (UVec2::new(pixel as u32 % self.size.x, pixel as u32 / self.size.x).as_vec2() + 0.5) / self.size.as_vec2()
    }

    #[inline]
    pub fn point(&self, pixel: usize) -> Option<Vec3A> {
        Some(self.points[pixel].into()).filter(|point: &Vec3A| point.z > 0.0)
    }

    /// The known points at every `stride`-th row and column, each after its pixel.
    pub fn points(&self, stride: usize) -> impl Iterator<Item = (usize, Vec3A)> {
        let [width, height] = self.size.to_array().map(|side| side as usize);
        let rows = (stride / 2..height).step_by(stride);
        let pixels = rows.flat_map(move |y| (y * width + stride / 2..(y + 1) * width).step_by(stride));
        pixels.filter_map(|pixel| Some((pixel, self.point(pixel)?)))
    }

    /// About `count` of the points, spread evenly over the picture.
    pub fn sample(&self, count: usize) -> impl Iterator<Item = (usize, Vec3A)> {
        self.points((self.points.len() / count).isqrt().max(1))
    }
}

/// Over 3 by 3 pixels. It fills a hole only where most of the neighbours are known.
fn median_filter(depths: &[f32], width: usize) -> Vec<f32> {
    let filtered = |pixel: usize| {
        if pixel <= width || pixel + width + 1 >= depths.len() || (pixel + 1) % width <= 1 {
            return depths[pixel];
        }
        let mut near: [f32; 9] = std::array::from_fn(|place| depths[pixel + place / 3 * width + place % 3 - width - 1]);
        near.sort_unstable_by_key(|depth| depth.to_bits());
        let unknown = near.partition_point(|&depth| depth == 0.0);
        if unknown > 3 { depths[pixel] } else { near[(unknown + 8) / 2] }
    };
    (0..depths.len()).map(filtered).collect()
}
