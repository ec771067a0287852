//! Occluders with a plug. None should pass for a category that is counted.

use glam::Vec3;

use super::Recipe;
use super::parts::{BLACK, BRIGHT, DARK, METAL, PALE, ink, screen, timber, writing};
use crate::scene::mesh::{
    Material, Mesh, Pattern3d, ball, block, curve, cylinder, lathe, rgb, rod, rounded_box, sheet, spline, tube,
};
use crate::scene::recipe_rng::RecipeRng;

pub const RECIPES: &[Recipe] = recipes![coffee_maker, lamp, monitor, radio, speaker, toaster];

fn coffee_maker(rng: &mut RecipeRng) -> Mesh {
    let (width, shell) = (rng.between(16.0, 19.0), rng.glossy_among(&[DARK, DARK, &[0xB0201C, 0xE8E4DA]]));
    let metal = rng.glossy(METAL);
    let frame = rounded_box(width, 18.0, 3.0, 1.5)
        + block(width - 0.6, 8.0, 20.0).moved(0.0, 4.6, 1.0)
        + rounded_box(width, 17.0, 8.0, 1.5).moved(0.0, 0.5, 19.0);
    let grille = metal.with(Pattern3d::Checks, rgb(BLACK), [0.7, 0.0, 0.0]);
    let tray = sheet(width - 3.0, 8.0).moved(0.0, -4.0, 3.05).painted(grille);
    let group =
        cylinder(3.2, 3.6).moved(0.0, -3.8, 15.4) + rod([0.9, -3.8, 13.8], [0.9, -3.8, 15.5], 0.45).mirrored(Vec3::X);
    let wand =
        tube(&spline(&[[width / 2.0 - 2.0, -4.0, 19.0], [width / 2.0, -5.0, 16.0], [width / 2.0, -6.0, 8.0]]), 0.35);
    let panel =
        sheet(width - 3.0, 4.6).painted(metal) + cylinder(1.1, 0.6).tiled([3, 1], [4.0, 0.0]).painted(ink(BLACK));
    frame.painted(shell)
        + tray
        + (group + wand + sheet(width - 3.0, 15.0).stood_up().moved(0.0, 0.5, 11.0)).painted(metal)
        + rod([0.0, -6.5, 16.6], [-3.5, -11.5, 16.2], 0.9).painted(ink(BLACK))
        + panel.stood_up().moved(0.0, -8.05, 23.0)
}

fn lamp(rng: &mut RecipeRng) -> Mesh {
    let (top, hem) = (rng.between(4.0, 6.0), rng.between(12.0, 15.0));
    let belly = rng.between(5.5, 8.0);
    let foot = lathe(&curve(&[[4.6, 0.0], [belly, 3.0], [belly, 8.0], [1.2, hem - 1.0], [1.0, hem + 4.0]]));
    let cloth = rng.colour_among(&[PALE, PALE, BRIGHT]);
    let shade = lathe(&[[10.5, hem], [top, 28.0]]).painted(Material::matte(cloth * 1.15));
    let braid = lathe(&[[10.6, hem], [10.45, hem + 0.7]]) + lathe(&[[top + 0.3, 27.4], [top + 0.05, 28.0]]);
    let bulb = ball(2.6, 2.6, 3.2).moved(0.0, 0.0, hem + 7.0).painted(Material::matte(rgb(0xFFF2C8) * 2.0));
    foot.painted(rng.glossy_among(&[BRIGHT, DARK, METAL])) + shade + braid.painted(Material::matte(cloth * 0.4)) + bulb
}

fn monitor(rng: &mut RecipeRng) -> Mesh {
    let (height, lift) = (rng.between(20.0, 23.0), rng.between(2.0, 4.0));
    let plastic = Material::glossy(rng.colour(DARK), 0.3);
    let panel =
        rounded_box(36.0, height, 1.8, 0.8).painted(plastic) + screen(rng, 35.0, height - 1.0).moved(0.0, 0.0, 1.8);
    let stand = rounded_box(16.0, 11.0, 1.0, 3.0) + block(5.0, 1.6, lift + 10.0).moved(0.0, 1.6, 0.5);
    panel.stood_up().moved(0.0, 0.8, lift + height / 2.0) + stand.painted(plastic)
}

fn radio(rng: &mut RecipeRng) -> Mesh {
    let (depth, height) = (rng.between(9.0, 12.0), rng.between(15.0, 18.0));
    let finishes = [timber(rng), rng.glossy(BRIGHT), rng.glossy(DARK)];
    let grille = ink(0xD8CCB0).with(Pattern3d::Checks, rgb(0x4A4438), [0.0, 0.8, 0.0]);
    let face = sheet(12.5, height - 4.0).painted(grille).moved(-5.0, 0.0, 0.0)
        + writing(8.4, 3.6, 0.9, rgb(0xF4E4A8), rgb(0x403020)).moved(6.8, height / 2.0 - 4.0, 0.0)
        + sheet(0.4, 3.6).moved(rng.between(4.0, 9.0), height / 2.0 - 4.0, 0.03).painted(ink(0xD01810))
        + cylinder(1.6, 1.0).tiled([2, 1], [4.6, 0.0]).moved(6.8, -3.0, 0.0).painted(rng.glossy(METAL));
    let handle =
        tube(&spline(&[[-8.0, 0.0, -0.5], [-8.0, 0.0, 3.0], [0.0, 0.0, 3.0], [8.0, 0.0, 3.0], [8.0, 0.0, -0.5]]), 0.6);
    let aerial = rod([10.5, 2.5, -0.5], [rng.between(0.0, 9.0), 2.5, 8.0], 0.22);
    rounded_box(26.0, depth, height, 1.5).painted(rng.one_of(&finishes))
        + face.stood_up().moved(0.0, -depth / 2.0 - 0.05, height / 2.0)
        + (handle.painted(ink(0x2A2420)) + aerial.painted(ink(0xB0B4BA))).moved(0.0, 0.0, height)
}

fn speaker(rng: &mut RecipeRng) -> Mesh {
    let (width, depth) = (rng.between(14.0, 17.0), rng.between(12.0, 15.0));
    let colour = rng.colour(&[0x26262A, 0x6B4426, 0xE4E2DC]);
    let cabinet = Material::glossy(colour, 0.2).with(Pattern3d::Mottle, colour * 0.75, [1.0, 1.0, 12.0]);
    let trim = Material::glossy(rng.colour(METAL), 0.6);
    let driver = |radius: f32, height: f32| {
        let cone = lathe(&[[0.0, 0.5], [radius * 0.3, 0.3], [radius * 0.35, 0.1], [radius * 0.85, 0.5]]);
        let ring = lathe(&[[radius * 0.85, 0.5], [radius, 0.5], [radius, 0.0]]);
        let flat = cone.painted(Material::glossy(rgb(0x1A1A1C), 0.4)) + ring.painted(trim);
        flat.stood_up().moved(0.0, -depth / 2.0, height)
    };
    rounded_box(width, depth, 24.0, 0.7).painted(cabinet) + driver(5.6, 8.0) + driver(2.8, 18.8)
}

fn toaster(rng: &mut RecipeRng) -> Mesh {
    let (depth, height) = (rng.between(13.0, 15.0), rng.between(15.0, 18.0));
    let palette = rng.one_of(&[METAL, PALE, BRIGHT]);
    let shell = rounded_box(24.0, depth, height, 2.8).painted(Material::glossy(rng.colour(palette), 0.8));
    let slot = |y: f32| block(16.0, 2.4, 0.1).moved(0.0, y, height);
    let lever =
        block(0.2, 1.0, height * 0.5).moved(12.0, 0.0, 4.0) + block(2.0, 4.0, 1.2).moved(12.8, 0.0, height * 0.6);
    let dial = cylinder(1.6, 0.8).stood_up().moved(6.5, -depth / 2.0, 5.5);
    let trim = rounded_box(24.2, depth + 0.2, 2.2, 2.8) + slot(-2.2) + slot(2.2) + lever + dial;
    shell + trim.painted(Material::matte(rng.colour(DARK)))
}
