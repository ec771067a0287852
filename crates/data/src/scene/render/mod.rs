//! Ray casting into colour, depth and instance ids. A pixel depends on no random draw and no order of work.

mod body;
mod postprocess;
mod ray;
mod textures;
mod world;

use std::ops::Range;

pub(super) use body::Body;
use glam::{Vec2, Vec3A};
use image::{GrayImage, ImageBuffer, Luma, RgbImage};
use postprocess::{encode, postprocess};
pub(super) use ray::Ray;
use rayon::prelude::*;
pub(super) use textures::Textures;
use world::RaySample;
pub(super) use world::{Light, RayScene};

use super::camera::{Camera, NEAREST, Projector};

/// A pixel is on an edge if a channel differs from a neighbour's by more than this many levels of 255.
const EDGE_CONTRAST: u8 = 14;
/// An outline is counted pixel by pixel up to about this many along a side, and at wider steps beyond.
const OUTLINE_SIDE: usize = 96;
/// Pixels beyond which an outline is not followed. So far out, nearly none of it can be in the frame.
const FARTHEST: f32 = 32768.0;

/// Millimetres along the camera's axis; 0 where the ray meets nothing.
pub type Depth = ImageBuffer<Luma<u16>, Vec<u16>>;

/// The pictures of one view. Depth and mask hold what the ray through the middle of each pixel meets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub colour: RgbImage,
    pub depth: Depth,
    /// `i + 1` on object `i`, and 0 on anything else.
    pub mask: GrayImage,
}

/// Casts one ray for each pixel, and then `supersampling` squared for each pixel on an edge.
pub(super) fn render(world: &RayScene, camera: &Camera, supersampling: u32) -> Frame {
    let (projector, width, height) = (camera.projector(), camera.width, camera.height);
    let bounds: Vec<PixelBounds> = world.props.iter().map(|prop| PixelBounds::around(prop, &projector)).collect();
    let cast = |x: u32, y: u32, within: Vec2| {
        let candidates = (0..bounds.len()).filter(|&prop| bounds[prop].contains(x, y));
        world.sample(ray_through(&projector, Vec2::new(x as f32, y as f32) + within), candidates)
    };

    let row = |y: u32| (0..width).map(|x| cast(x, y, Vec2::splat(0.5))).collect();
    let centres: Vec<Vec<RaySample>> = (0..height).into_par_iter().map(row).collect();
    let centre = |x: u32, y: u32| centres[y as usize][x as usize];
    let rough = RgbImage::from_fn(width, height, |x, y| encode(centre(x, y).colour));

    let offsets = subpixel_offsets(supersampling);
    let smoothed = |x: u32, y: u32| {
        if supersampling == 1 || !is_on_edge(&rough, x, y) {
            return centre(x, y).colour;
        }
        offsets.iter().map(|&within| cast(x, y, within).colour.min(Vec3A::ONE)).sum::<Vec3A>() / offsets.len() as f32
    };
    let rows: Vec<Vec<Vec3A>> =
        (0..height).into_par_iter().map(|y| (0..width).map(|x| smoothed(x, y)).collect()).collect();
    Frame {
        colour: postprocess(rows.concat(), camera),
        depth: ImageBuffer::from_fn(width, height, |x, y| millimetres(centre(x, y).distance)),
        mask: GrayImage::from_fn(width, height, |x, y| Luma([centre(x, y).instance])),
    }
}

/// The pixels that a body would cover if it stood alone and the frame had no edge, and how many of them a frame shows.
/// For a large outline both are estimates.
pub(super) fn outline_pixels(body: &Body, projector: &Projector, frame: &Frame) -> (u32, u32) {
    outline(body, projector, |[x, y], ray| frame.depth.get_pixel_checked(x, y) == Some(&millimetres(ray.reach())))
}

/// [`outline_pixels`] for one of a world's props, without a rendered frame.
pub(super) fn outline_in_world(world: &RayScene, prop: usize, camera: &Camera) -> (u32, u32) {
    let is_clear = |ray: &Ray| world.props.iter().enumerate().all(|(other, body)| other == prop || !body.blocks(ray));
    outline(world.props[prop], &camera.projector(), |[x, y], ray| {
        x < camera.width && y < camera.height && is_clear(ray)
    })
}

/// `shows` is given a pixel of the outline, and the ray from the camera to the body.
fn outline(body: &Body, projector: &Projector, shows: impl Fn([u32; 2], &Ray) -> bool) -> (u32, u32) {
    let PixelBounds { columns, rows } = PixelBounds::around(body, projector);
    let [across, down] = [&columns, &rows].map(|side| side.len().div_ceil(OUTLINE_SIDE).max(1));
    let (mut outline, mut shown) = (0_u32, 0_u32);
    for (x, y) in rows.step_by(down).flat_map(|y| columns.clone().step_by(across).map(move |x| (x, y))) {
        let ray = ray_through(projector, Vec2::new(x as f32, y as f32) + 0.5);
        if let Some(hit) = body.hit(&ray) {
            outline += 1;
            shown += u32::from(shows([x as u32, y as u32], &ray.until(hit.distance)));
        }
    }
    let pixels = |rays: u32| rays.saturating_mul((across * down) as u32);
    (pixels(outline), pixels(shown))
}

/// The pixels, in the frame or not, outside which a body cannot show.
struct PixelBounds {
    columns: Range<i32>,
    rows: Range<i32>,
}

impl PixelBounds {
    fn around(body: &Body, projector: &Projector) -> Self {
        let corners = body.box_corners().map(|corner| projector.local(corner));
        // What lies beside or behind the camera has no place in the image, so the box's edges are cut short of it.
        let edges = (0..8).flat_map(|corner| [1, 2, 4].map(|axis| (corners[corner], corners[corner ^ axis])));
        let ends = edges.filter(|(from, _)| from.z > NEAREST).flat_map(|(from, to)| {
            [from, if to.z > NEAREST { to } else { from.lerp(to, (from.z - NEAREST) / (from.z - to.z)) }]
        });
        let (far, pixels) = (Vec2::splat(FARTHEST), ends.map(|end| projector.pixel(end)));
        let (low, high) = pixels.fold((far, -far), |(low, high), pixel| (low.min(pixel), high.max(pixel)));
        let (low, high) = (low.max(-far).floor().as_ivec2(), high.min(far).ceil().as_ivec2());
        Self { columns: low.x..high.x, rows: low.y..high.y }
    }

    fn contains(&self, x: u32, y: u32) -> bool {
        self.rows.contains(&(y as i32)) && self.columns.contains(&(x as i32))
    }
}

fn ray_through(projector: &Projector, pixel: Vec2) -> Ray {
    Ray::new(projector.position, projector.direction(pixel))
}

/// A square grid within a pixel, sheared so that no two points share a row or a column.
fn subpixel_offsets(side: u32) -> Vec<Vec2> {
    let offset = |(x, y): (u32, u32)| Vec2::new((x * side + y) as f32, (y * side + side - 1 - x) as f32) + 0.5;
    (0..side * side).map(|index| offset((index % side, index / side)) / (side * side) as f32).collect()
}

fn is_on_edge(image: &RgbImage, x: u32, y: u32) -> bool {
    let here = image.get_pixel(x, y);
    let places = [(x.wrapping_sub(1), y), (x + 1, y), (x, y.wrapping_sub(1)), (x, y + 1)];
    let mut neighbours = places.into_iter().filter_map(|(x, y)| image.get_pixel_checked(x, y));
    neighbours.any(|beside| (0..3).any(|channel| here[channel].abs_diff(beside[channel]) > EDGE_CONTRAST))
}

fn millimetres(depth: f32) -> Luma<u16> {
    Luma([(depth * 1000.0 + 0.5) as u16])
}
