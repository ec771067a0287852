//! Things to read, write and work with.

use glam::{Vec3, vec3};

use super::Recipe;
use super::parts::{BLACK, BRIGHT, DARK, METAL, PALE, ink, steel, writing};
use crate::scene::mesh::{
    Material, Mesh, Pattern3d, arc, block, cylinder, extrude, lathe, loft, rgb, rod, spline, sweep, tube,
};
use crate::scene::recipe_rng::RecipeRng;

pub const RECIPES: &[Recipe] = recipes![book, hammer, pen, scissors, screwdriver];

fn book(rng: &mut RecipeRng) -> Mesh {
    let (width, thickness) = (rng.between(13.0, 15.5), rng.between(2.2, 4.2));
    let (colour, pale) = (rng.colour_among(&[BRIGHT, BRIGHT, DARK]) * rng.between(0.4, 1.0), rng.colour(PALE));
    let board = block(width, 20.0, 0.25);
    let spine = block(0.3, 20.0, thickness).moved(-width / 2.0, 0.0, 0.0);
    let cover = board.clone() + board.moved(0.0, 0.0, thickness - 0.25) + spine;
    let paper = ink(0xF5F0E0).with(Pattern3d::Checks, rgb(0xDDD5C0), [0.0, 0.0, 0.3]);
    let pages = block(width - 0.5, 19.4, thickness - 0.5).moved(-0.1, 0.0, 0.25).painted(paper);
    let title = writing(width * 0.7, 4.2, rng.between(0.9, 1.4), colour, pale).moved(0.0, 5.6, thickness + 0.04);
    let plate = rng.one_of(&[block, |width, _, height| cylinder(width * 0.4, height)])(width * 0.6, 7.0, 0.03);
    let picture = Material::matte(rng.colour(BRIGHT)).with(Pattern3d::Mottle, pale, [3.0; 3]);
    cover.painted(Material::glossy(colour, 0.1)) + pages + title + plate.moved(0.0, -3.5, thickness).painted(picture)
}

fn hammer(rng: &mut RecipeRng) -> Mesh {
    let (wood, paint) = (rng.glossy(&[0xF0D8A0, 0xE8B860]), rng.glossy(BRIGHT));
    let shaft = loft(&[[0.0, 1.4, 1.4, 1.1], [10.0, 1.4, 1.3, 1.0], [17.0, 1.4, 0.9, 0.8], [25.0, 1.4, 1.0, 0.8]]);
    let grip = loft(&[[-0.1, 1.4, 1.7, 1.3], [5.0, 1.4, 1.55, 1.3], [rng.between(9.0, 12.0), 1.4, 1.6, 1.25]]);
    let face = rng.between(1.45, 1.7);
    let poll = loft(&[[-5.4, 1.4, face, face], [-3.6, 1.4, face, face], [-3.0, 1.4, 1.0, 1.0], [-1.5, 1.4, 1.2, 1.2]]);
    let claw = sweep(&spline(&[[24.6, 1.0, 1.4], [24.6, 4.6, 1.4], [22.0, 6.8, 1.4]]), |along| 1.3 - along);
    let head = poll.turned(Vec3::Z, 90.0).moved(24.4, 0.0, 0.0) + block(3.0, 3.6, 2.6).moved(24.5, 0.0, 0.1) + claw;
    let head = head.painted(rng.glossy(&[0x5A5F68, 0x33363C, 0x8E949E]));
    if rng.chance(0.55) { head + shaft.painted(paint) + grip.painted(ink(BLACK)) } else { head + shaft.painted(wood) }
}

fn pen(rng: &mut RecipeRng) -> Mesh {
    let radius = rng.between(0.58, 0.75);
    let (ink, metal) = (rng.colour(&[0x1A3FB0, 0x17171A, 0xC01E1E, 0x157A3A]), rng.colour(METAL));
    let barrel = cylinder(radius, 8.0).moved(0.0, 0.0, 1.8);
    let tip = lathe(&[[0.0, 0.0], [radius * 0.5, 0.8], [radius, 1.8]]);
    let cap = cylinder(radius * 1.15, 4.7).moved(0.0, 0.0, 9.8);
    let clip = block(0.25, 0.4, 4.0).moved(-radius * 1.15 - 0.1, 0.0, 10.0);
    let upright = barrel.painted(Material::glossy(rng.one_of(&[ink, ink, rgb(0xEDEDE8)]), 0.5))
        + cap.painted(Material::glossy(ink, 0.5))
        + (tip + clip).painted(Material::glossy(metal, 0.9));
    upright.laid_down()
}

fn scissors(rng: &mut RecipeRng) -> Mesh {
    let palette = rng.one_of(&[BRIGHT, BRIGHT, DARK]);
    let (plastic, opening) = (Material::glossy(rng.colour(palette), 0.4), rng.between(5.0, 16.0));
    let steel = Material::glossy(rng.colour(&[0x8A8F98, 0x767B84]), 0.9);
    let blade = extrude(&[[-2.5, -0.5], [0.0, -0.9], [6.0, -0.8], [10.5, 0.1], [0.0, 0.7], [-2.5, 0.5]], 0.25);
    let ring = tube(&arc(1.7, 0.0, 360.0), 0.55).stretched(1.35, 1.0, 1.0).moved(-6.4, 1.6, 0.2);
    let shank = tube(&[vec3(-1.8, 0.0, 0.2), vec3(-4.4, 0.7, 0.2)], 0.55);
    let half = (blade.painted(steel) + (ring + shank).painted(plastic)).turned(Vec3::Z, -opening);
    let pivot = cylinder(0.45, 0.65).painted(ink(0x303236));
    half.clone() + half.stretched(1.0, -1.0, 1.0).moved(0.0, 0.0, 0.25) + pivot
}

fn screwdriver(rng: &mut RecipeRng) -> Mesh {
    let (girth, length) = (rng.between(1.5, 1.8), rng.between(8.5, 10.0));
    let profile = [
        [0.0, 0.0],
        [girth * 0.7, 0.2],
        [girth, 1.2],
        [girth, length - 3.0],
        [girth * 0.62, length - 1.6],
        [girth * 0.9, length - 0.5],
        [0.4, length],
    ];
    let ribs = rod([girth - 0.22, 0.0, 1.4], [girth - 0.22, 0.0, length - 3.2], 0.35).around(4);
    let handle = lathe(&profile).painted(rng.glossy(&[0xD02418, 0xF0BC14, 0xE8701A, 0x1F55B5, 0x23884A]))
        + ribs.painted(ink(BLACK));
    let shaft =
        loft(&[[length, 0.0, 0.38, 0.38], [18.0, 0.0, 0.38, 0.38], [18.8, 0.0, 0.58, 0.25], [20.0, 0.0, 0.42, 0.06]]);
    handle.laid_down() + shaft.painted(steel(rng))
}
