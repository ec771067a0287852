//! Large things that hide part of the table. None should pass for a category that is counted.

use std::f32::consts::PI;

use glam::Vec3;

use super::desk::screen;
use super::{BRIGHT, Build, DARK, METAL, PALE};
use crate::scene::mesh::{Material, Mesh, Pattern, arc, block, cylinder, lathe, rgb, rounded_box, sweep};
use crate::scene::variety::Variety;

pub const RECIPES: &[(&str, Build)] = &[
    ("carton", carton),
    ("monitor", monitor),
    ("plant", plant),
    ("speaker", speaker),
    ("storage box", storage_box),
    ("toaster", toaster),
];

fn carton(variety: &mut Variety) -> Mesh {
    let (depth, height) = (variety.between(11.0, 16.0), variety.between(15.0, 22.0));
    let colour = variety.colour(&[0xB98D58, 0xA87B48, 0xC9A572]);
    let card = Material::matte(colour).with(Pattern::Mottle, colour * 0.85, [5.0; 3]);
    let tape = block(24.1, 4.0, 5.0).moved(0.0, 0.0, height - 4.95).painted(Material::glossy(colour * 0.6, 0.4));
    let address = Material::matte(rgb(0xF2F0EA)).with(Pattern::Print, rgb(0x404040), [0.8, 0.0, 0.7]);
    let sticker = block(8.0, depth + 0.1, 5.0).painted(address).moved(variety.between(-6.0, 6.0), 0.0, height * 0.4);
    block(24.0, depth, height).painted(card) + tape + sticker
}

fn monitor(variety: &mut Variety) -> Mesh {
    let (height, lift) = (variety.between(20.0, 23.0), variety.between(2.0, 4.0));
    let plastic = Material::glossy(variety.colour(DARK), 0.3);
    let panel =
        rounded_box(36.0, height, 1.8, 0.8).painted(plastic) + screen(variety, 35.0, height - 1.0).moved(0.0, 0.0, 1.8);
    let stand = rounded_box(16.0, 11.0, 1.0, 3.0) + block(5.0, 1.6, lift + 10.0).moved(0.0, 1.6, 0.5);
    panel.turned(Vec3::X, 90.0).moved(0.0, 0.8, lift + height / 2.0) + stand.painted(plastic)
}

fn plant(variety: &mut Variety) -> Mesh {
    const LEAVES: usize = 22;
    let clay = Material::matte(variety.colour(&[0xB5603A, 0xE8E4DA, 0x55595E]));
    let pot = lathe(&[[0.0, 0.0], [5.8, 0.0], [7.6, 11.5], [8.2, 11.5], [8.2, 14.0], [7.4, 14.0], [7.2, 12.5]]);
    let soil = cylinder(7.3, 0.3).moved(0.0, 0.0, 12.3).painted(Material::matte(rgb(0x33241A)));
    let leaf = |index: usize| {
        // Outer leaves are shorter and bend more, and the golden angle spreads them evenly.
        let outward = index as f32 / LEAVES as f32;
        let (length, bend) = (variety.between(14.0, 17.0) - 5.0 * outward, 12.0 + 55.0 * outward);
        let radius = length / bend.to_radians();
        let blade = sweep(&arc(radius, 180.0, 180.0 - bend), |along| 0.05 + 0.4 * (along * PI).sin());
        let blade = blade.moved(radius, 0.0, 0.0).turned(Vec3::X, 90.0).stretched(1.0, 4.0, 1.0);
        let green = Material::glossy(variety.colour(&[0x2F7A32, 0x3F9140, 0x24632C]), 0.2);
        blade.moved(3.0 * outward, 0.0, 12.5).turned(Vec3::Z, 137.5 * index as f32).painted(green)
    };
    pot.painted(clay) + soil + (0..LEAVES).map(leaf).sum()
}

fn speaker(variety: &mut Variety) -> Mesh {
    let (width, depth) = (variety.between(14.0, 17.0), variety.between(12.0, 15.0));
    let colour = variety.colour(&[0x26262A, 0x6B4426, 0xE4E2DC]);
    let cabinet = Material::glossy(colour, 0.2).with(Pattern::Mottle, colour * 0.75, [1.0, 1.0, 12.0]);
    let trim = Material::glossy(variety.colour(METAL), 0.6);
    let driver = |radius: f32, height: f32| {
        let cone = lathe(&[[0.0, 0.5], [radius * 0.3, 0.3], [radius * 0.35, 0.1], [radius * 0.85, 0.5]]);
        let ring = lathe(&[[radius * 0.85, 0.5], [radius, 0.5], [radius, 0.0]]);
        let flat = cone.painted(Material::glossy(rgb(0x1A1A1C), 0.4)) + ring.painted(trim);
        flat.turned(Vec3::X, 90.0).moved(0.0, -depth / 2.0, height)
    };
    rounded_box(width, depth, 24.0, 0.7).painted(cabinet) + driver(5.6, 8.0) + driver(2.8, 18.8)
}

fn storage_box(variety: &mut Variety) -> Mesh {
    let (depth, height) = (variety.between(13.0, 17.0), variety.between(13.0, 19.0));
    let (pale, bright) = (variety.colour(PALE), variety.colour(BRIGHT));
    let ribbed = Material::glossy(pale, 0.2).with(Pattern::Checks, pale * 0.8, [0.0, 0.0, 1.7]);
    let lid = rounded_box(25.0, depth + 1.0, 2.4, 1.2).moved(0.0, 0.0, height - 1.5);
    let grip = rounded_box(9.0, 2.0, 1.4, 0.6).moved(0.0, 0.0, height + 0.6).painted(Material::matte(bright * 0.4));
    let slots = block(24.1, 6.0, 1.8).moved(0.0, 0.0, height - 5.5).painted(Material::matte(pale * 0.15));
    rounded_box(24.0, depth, height, 1.2).painted(ribbed) + lid.painted(Material::glossy(bright, 0.3)) + grip + slots
}

fn toaster(variety: &mut Variety) -> Mesh {
    let (depth, height) = (variety.between(13.0, 15.0), variety.between(15.0, 18.0));
    let palette = variety.one_of(&[METAL, PALE, BRIGHT]);
    let shell = rounded_box(24.0, depth, height, 2.8).painted(Material::glossy(variety.colour(palette), 0.8));
    let slot = |y: f32| block(16.0, 2.4, 0.1).moved(0.0, y, height);
    let lever =
        block(0.2, 1.0, height * 0.5).moved(12.0, 0.0, 4.0) + block(2.0, 4.0, 1.2).moved(12.8, 0.0, height * 0.6);
    let dial = cylinder(1.6, 0.8).turned(Vec3::X, 90.0).moved(6.5, -depth / 2.0, 5.5);
    let trim = rounded_box(24.2, depth + 0.2, 2.2, 2.8) + slot(-2.2) + slot(2.2) + lever + dial;
    shell + trim.painted(Material::matte(variety.colour(DARK)))
}
