//! Ray casting into colour, depth and instance ids. A pixel depends on no random draw and no order of work.

mod body;
mod world;

use std::ops::Range;

use glam::{Vec2, Vec3A};
use image::{GrayImage, ImageBuffer, Luma, Rgb, RgbImage};
use obvhs::ray::Ray;
use rayon::prelude::*;

use super::camera::{Camera, Lens};
use super::mesh::GAMMA;
pub(super) use body::Body;
use world::Sample;
pub(super) use world::{Light, World};

/// A pixel is on an edge if a channel differs from a neighbour's by more than this many levels of 255.
const EDGE_CONTRAST: u8 = 14;

/// The pictures of one view. Depth and mask hold what the ray through the middle of each pixel meets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Frame {
    pub colour: RgbImage,
    /// Millimetres along the camera's axis; 0 where the ray meets nothing.
    pub depth: ImageBuffer<Luma<u16>, Vec<u16>>,
    /// `i + 1` on object `i`, and 0 on anything else.
    pub mask: GrayImage,
}

/// Casts one ray for each pixel, and then `supersampling` squared for each pixel on an edge.
pub(super) fn render(world: &World, camera: &Camera, supersampling: u32) -> Frame {
    let (lens, width, height) = (camera.lens(), camera.width, camera.height);
    let windows: Vec<Window> = world.props.iter().map(|prop| Window::around(prop, &lens)).collect();
    let cast = |x: u32, y: u32, within: Vec2| {
        let candidates = (0..windows.len()).filter(|&prop| windows[prop].contains(x, y));
        world.sample(ray_through(&lens, Vec2::new(x as f32, y as f32) + within), candidates)
    };

    let row = |y: u32| (0..width).map(|x| cast(x, y, Vec2::splat(0.5))).collect();
    let centres: Vec<Vec<Sample>> = (0..height).into_par_iter().map(row).collect();
    let centre = |x: u32, y: u32| centres[y as usize][x as usize];
    let rough = RgbImage::from_fn(width, height, |x, y| encode(centre(x, y).colour));

    let mut colour = rough.clone();
    if supersampling > 1 {
        let offsets = subpixel_offsets(supersampling);
        colour.par_chunks_mut(3 * width as usize).enumerate().for_each(|(y, row)| {
            let y = y as u32;
            for (x, pixel) in (0..).zip(row.chunks_mut(3)).filter(|&(x, _)| is_on_edge(&rough, x, y)) {
                let sum: Vec3A = offsets.iter().map(|&within| cast(x, y, within).colour.min(Vec3A::ONE)).sum();
                pixel.copy_from_slice(&encode(sum / offsets.len() as f32).0);
            }
        });
    }
    Frame {
        colour,
        depth: ImageBuffer::from_fn(width, height, |x, y| Luma([(centre(x, y).distance * 1000.0).round() as u16])),
        mask: GrayImage::from_fn(width, height, |x, y| Luma([centre(x, y).instance])),
    }
}

/// The pixels that a body would cover if it stood alone and the frame had no edge.
pub(super) fn outline_pixels(body: &Body, lens: &Lens) -> u32 {
    let Window { columns, rows } = Window::around(body, lens);
    let pixels = rows.flat_map(|y| columns.clone().map(move |x| Vec2::new(x as f32, y as f32) + 0.5));
    pixels.filter(|&pixel| body.blocks(&ray_through(lens, pixel))).count() as u32
}

/// The pixels, in the frame or not, outside which a body in front of the camera cannot show.
struct Window {
    columns: Range<i32>,
    rows: Range<i32>,
}

impl Window {
    fn around(body: &Body, lens: &Lens) -> Self {
        let corners = body.box_corners().map(|corner| lens.pixel(lens.local(corner)));
        let low = corners.into_iter().fold(Vec2::MAX, Vec2::min).floor().as_ivec2();
        let high = corners.into_iter().fold(Vec2::MIN, Vec2::max).ceil().as_ivec2();
        Self { columns: low.x..high.x, rows: low.y..high.y }
    }

    fn contains(&self, x: u32, y: u32) -> bool {
        self.rows.contains(&(y as i32)) && self.columns.contains(&(x as i32))
    }
}

fn ray_through(lens: &Lens, pixel: Vec2) -> Ray {
    Ray::new_inf(lens.position, lens.direction(pixel))
}

/// A square grid within a pixel, sheared so that no two points share a row or a column.
fn subpixel_offsets(side: u32) -> Vec<Vec2> {
    let offset = |(x, y): (u32, u32)| Vec2::new((x * side + y) as f32, (y * side + side - 1 - x) as f32) + 0.5;
    (0..side * side).map(|index| offset((index % side, index / side)) / (side * side) as f32).collect()
}

fn is_on_edge(image: &RgbImage, x: u32, y: u32) -> bool {
    let here = image.get_pixel(x, y);
    [(x.wrapping_sub(1), y), (x + 1, y), (x, y.wrapping_sub(1)), (x, y + 1)]
        .into_iter()
        .filter_map(|(x, y)| image.get_pixel_checked(x, y))
        .any(|beside| (0..3).any(|channel| here[channel].abs_diff(beside[channel]) > EDGE_CONTRAST))
}

fn encode(linear: Vec3A) -> Rgb<u8> {
    Rgb(linear.to_array().map(|channel| (channel.powf(GAMMA.recip()) * 255.0 + 0.5) as u8))
}
