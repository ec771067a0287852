//! Diagrams of a scene: the table from above with its hidden space, and the instance masks in colour.

use image::{GrayImage, Rgb, RgbImage};
use serde_json::{Value, json};
use worldflow_data::scene::{CellState, Scene};
use worldflow_reason::evidence::{Category, ViewSet};

/// An object has one colour in its masks, on the plans and in the lists.
const PALETTE: [u32; 12] = [
    0x3B82F6, 0x10B981, 0xEC4899, 0xEAB308, 0x8B5CF6, 0x06B6D4, 0xEF4444, 0x84CC16, 0xB45309, 0x0F766E, 0xC026D3,
    0x64748B,
];
const MASK_BACKGROUND: [u8; 3] = [0x1F, 0x24, 0x2E];

pub(super) fn object_colour(object: usize) -> String {
    format!("#{:06x}", PALETTE[object % PALETTE.len()])
}

fn object_rgb(object: usize) -> [u8; 3] {
    let [_, rgb @ ..] = PALETTE[object % PALETTE.len()].to_be_bytes();
    rgb
}

/// An object that the view does not confirm is hatched.
pub(super) fn coloured_mask(mask: &GrayImage, scene: &Scene, view: usize) -> RgbImage {
    RgbImage::from_fn(mask.width(), mask.height(), |x, y| {
        let object = usize::from(mask.get_pixel(x, y)[0]).checked_sub(1);
        let object = object.filter(|&object| scene.confirms(view, object) || (x + y) % 6 < 3);
        Rgb(object.map_or(MASK_BACKGROUND, object_rgb))
    })
}

/// Lays each object's colour over its pixels.
pub(super) fn tint_objects(image: &mut RgbImage, mask: &GrayImage) {
    for (pixel, &id) in image.pixels_mut().zip(mask.iter()).filter(|(_, id)| **id > 0) {
        let colour = object_rgb(usize::from(id - 1));
        pixel.0 = [0, 1, 2].map(|channel| pixel[channel].midpoint(colour[channel]));
    }
}

/// One pixel for each grid cell, with the table's front at the bottom. The page's legend has the same colours.
pub(super) fn hidden_space(scene: &Scene, views: ViewSet, category: Category) -> RgbImage {
    let (states, grid) = (scene.hidden_map(views, category), scene.grid);
    RgbImage::from_fn(grid.columns as u32, grid.rows as u32, |x, y| {
        Rgb(match states[(grid.rows - 1 - y as usize) * grid.columns + x as usize] {
            CellState::RuledOut => [0xF4, 0xF1, 0xEA],
            CellState::Blocked => [0xDD, 0xD8, 0xCC],
            CellState::Occluded => [0xF2, 0x85, 0x4B],
            CellState::OutOfFrame => [0xB7, 0xA4, 0xE8],
        })
    })
}

/// The outlines of the table and of what stands on it, in SVG's frame: millimetres from the middle, y to the front.
pub(super) fn outlines(scene: &Scene) -> Value {
    let millimetres = |metres: f32| (metres * 1000.0).round() as i32;
    let outline = |size: [f32; 3], position: glam::Vec2, yaw: f32| {
        let [x, y, width, depth] = [position.x, -position.y, size[0], size[1]].map(millimetres);
        json!({"x": x, "y": y, "width": width, "depth": depth, "turn": (-yaw).to_degrees().round() as i32})
    };
    let objects = scene.objects.iter().map(|object| outline(object.size, object.pose.position, object.pose.yaw));
    let uncounted = scene.occluders.iter().chain(&scene.distractors);
    json!({
        "width": millimetres(scene.table.width),
        "depth": millimetres(scene.table.depth),
        "objects": objects.collect::<Vec<_>>(),
        "uncounted": uncounted.map(|thing| outline(thing.size, thing.pose.position, thing.pose.yaw)).collect::<Vec<_>>(),
    })
}
