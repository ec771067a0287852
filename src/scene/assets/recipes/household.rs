//! Things from the kitchen and the bathroom.

use glam::Vec3;

use super::{BRIGHT, Build, DARK, METAL, PALE};
use crate::scene::mesh::{Material, Mesh, Pattern, arc, curve, cylinder, lathe, rgb, rounded_box, tube};
use crate::scene::variety::Variety;

pub const RECIPES: &[(&str, Build)] = &[("bottle", bottle), ("bowl", bowl), ("can", can), ("mug", mug), ("soap", soap)];

fn bottle(variety: &mut Variety) -> Mesh {
    let (radius, shoulder) = (variety.between(3.3, 4.0), variety.between(12.5, 16.5));
    let neck = (shoulder + variety.between(3.5, 6.0)).min(21.0);
    let glass = Material::glossy(variety.colour(&[0x1E5A2C, 0x5A2E10, 0x8EC4E4, 0x2A62B0, 0xDDE8EA]), 0.9);
    let top = curve(&[[radius, shoulder - 2.0], [radius, shoulder + 1.0], [1.35, neck], [1.3, 22.5]]);
    let body = lathe(&[&[[0.0, 0.0], [radius - 0.5, 0.0], [radius, 0.6]], top.as_slice()].concat());
    let cap = cylinder(1.55, 1.8).moved(0.0, 0.0, 22.2).painted(Material::glossy(variety.colour(BRIGHT), 0.3));
    let (paper, ink) = (variety.colour(PALE), variety.colour(BRIGHT));
    body.painted(glass) + cap + label(radius, 3.5, shoulder - 2.5, paper, ink)
}

fn bowl(variety: &mut Variety) -> Mesh {
    let (height, belly) = (variety.between(6.0, 8.0), variety.between(6.0, 7.6));
    let outer = curve(&[[3.4, 0.0], [3.4, 0.5], [belly, height * 0.35], [8.0, height]]);
    let inner = curve(&[[7.5, height], [belly - 0.6, height * 0.4], [3.0, 0.9], [0.0, 0.8]]);
    let palette = variety.one_of(&[BRIGHT, PALE]);
    let (outside, white) = (variety.colour(palette), variety.colour(PALE));
    let inside = variety.one_of(&[white, outside]);
    let rim = lathe(&[[8.0, height], [7.75, height + 0.2], [7.5, height]]);
    lathe(&outer).painted(Material::glossy(outside, 0.5))
        + lathe(&inner).painted(Material::glossy(inside * 0.75, 0.3))
        + rim.painted(Material::glossy(variety.one_of(&[inside * 0.35, white]), 0.5))
}

fn can(variety: &mut Variety) -> Mesh {
    let (radius, paint) = (variety.between(3.1, 3.7), variety.colour(BRIGHT));
    let (lid, metal) = (radius - variety.between(0.1, 0.6), Material::glossy(variety.colour(METAL), 0.9));
    let foot = lathe(&[[0.0, 0.0], [lid, 0.0], [radius, 0.6]]);
    let top = lathe(&[[radius, 11.0], [lid, 11.7], [lid, 12.0], [lid - 0.25, 12.0], [lid - 0.35, 11.6], [0.0, 11.6]]);
    let tab = rounded_box(1.3, 2.2, 0.15, 0.5).moved(0.0, 0.8, 11.6).painted(Material::matte(rgb(0x505358)));
    let side = lathe(&[[radius, 0.6], [radius, 11.0]]).painted(Material::glossy(paint, 0.7));
    let band = label(radius, variety.between(3.0, 5.0), variety.between(7.0, 9.0), variety.colour(PALE), paint);
    (foot + top).painted(metal) + tab + side + band
}

fn mug(variety: &mut Variety) -> Mesh {
    let (height, foot) = (variety.between(8.6, 10.4), variety.between(3.3, 4.2));
    let palette = variety.one_of(&[BRIGHT, BRIGHT, PALE, DARK]);
    let (colour, white) = (variety.colour(palette), variety.colour(PALE));
    let glaze = Material::glossy(colour, 0.6);
    let outside = variety.one_of(&[glaze, glaze, glaze.with(Pattern::Checks, white, [0.0, 0.0, 1.8])]);
    let wall = lathe(&[[0.0, 0.0], [foot - 0.3, 0.0], [foot, 0.5], [4.2, height], [3.75, height]]);
    let hollow = lathe(&[[3.75, height], [foot - 0.5, 0.8], [0.0, 0.8]]);
    let handle = tube(&arc(2.7, -100.0, 100.0), 0.6).turned(Vec3::X, 90.0).stretched(1.2, 1.2, 1.0);
    wall.painted(outside)
        + hollow.painted(Material::glossy(variety.one_of(&[white * 0.7, colour * 0.4 + 0.04]), 0.3))
        + handle.moved(4.2, 0.0, height * 0.52).painted(glaze)
}

fn soap(variety: &mut Variety) -> Mesh {
    let (depth, height) = (variety.between(5.6, 6.6), variety.between(2.6, 3.3));
    let colour = variety.colour(&[0xF7F2E4, 0xF5B5C5, 0xB5E0C0, 0xA9D2F0, 0xF5E29A, 0xCDB8EA]);
    let bar = rounded_box(9.0, depth, height, variety.between(1.2, 2.5));
    let stamp = cylinder(1.0, 0.05).stretched(2.4, 1.2, 1.0).moved(0.0, 0.0, height);
    bar.painted(Material::glossy(colour, 0.3)) + stamp.painted(Material::matte(colour * 0.7))
}

/// A printed band around a body of this radius, between two heights.
fn label(radius: f32, from: f32, to: f32, paper: Vec3, ink: Vec3) -> Mesh {
    let band = |radius: f32, margin: f32| lathe(&[[radius, from + margin], [radius, to - margin]]);
    let print = Material::matte(paper).with(Pattern::Print, ink, [0.9, 0.9, 1.1]);
    band(radius + 0.03, 0.0).painted(Material::matte(paper)) + band(radius + 0.06, (to - from) * 0.2).painted(print)
}
