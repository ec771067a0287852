//! Diagrams of a scene: the table from above with its hidden space, and the instance masks in colour.

use image::{GrayImage, Rgb, RgbImage};
use serde_json::{Value, json};
use worldflow_data::scene::{CellState, Scene};
use worldflow_reason::evidence::{Category, ViewSet};

/// An object has one colour in its masks, on the plans and in the lists.
const PALETTE: [[u8; 3]; 12] = [
    [0x3B, 0x82, 0xF6],
    [0x10, 0xB9, 0x81],
    [0xEC, 0x48, 0x99],
    [0xEA, 0xB3, 0x08],
    [0x8B, 0x5C, 0xF6],
    [0x06, 0xB6, 0xD4],
    [0xEF, 0x44, 0x44],
    [0x84, 0xCC, 0x16],
    [0xB4, 0x53, 0x09],
    [0x0F, 0x76, 0x6E],
    [0xC0, 0x26, 0xD3],
    [0x64, 0x74, 0x8B],
];
const MASK_BACKGROUND: [u8; 3] = [0x1F, 0x24, 0x2E];

pub(super) fn object_colour(object: usize) -> String {
    let [red, green, blue] = PALETTE[object % PALETTE.len()];
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// An object that the view does not confirm is hatched.
pub(super) fn coloured_mask(mask: &GrayImage, scene: &Scene, view: usize) -> RgbImage {
    RgbImage::from_fn(mask.width(), mask.height(), |x, y| {
        let object = usize::from(mask.get_pixel(x, y)[0]).checked_sub(1);
        let object = object.filter(|&object| scene.confirms(view, object) || (x + y) % 6 < 3);
        Rgb(object.map_or(MASK_BACKGROUND, |object| PALETTE[object % PALETTE.len()]))
    })
}

/// Lays each object's colour over its pixels.
pub(super) fn tint_objects(image: &mut RgbImage, mask: &GrayImage) {
    for (pixel, &id) in image.pixels_mut().zip(mask.iter()).filter(|(_, id)| **id > 0) {
        let colour = PALETTE[usize::from(id - 1) % PALETTE.len()];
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

fn millimetres(metres: f32) -> i32 {
    (metres * 1000.0).round() as i32
}
