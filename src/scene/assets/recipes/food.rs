//! Fruit.

use std::f32::consts::PI;

use glam::vec3;

use super::Build;
use crate::scene::mesh::{Material, Mesh, Pattern, arc, curve, cylinder, lathe, rgb, sphere, sweep, tube};
use crate::scene::variety::Variety;

pub const RECIPES: &[(&str, Build)] = &[("apple", apple), ("banana", banana), ("orange", orange)];

fn apple(variety: &mut Variety) -> Mesh {
    let (skin, blush) = variety.one_of(&[(0xB0141A, 0x7E0D14), (0xB81E1C, 0xC4502A), (0x86B52E, 0xA9C648)]);
    let peel = Material::glossy(variety.colour(&[skin]), 0.5).with(Pattern::Mottle, rgb(blush), [1.4, 1.4, 6.0]);
    let hip = variety.between(2.8, 3.5);
    let profile = curve(&[[0.0, 0.7], [1.8, -0.4], [hip, 1.3], [4.4, 4.8], [3.4, 7.3], [1.3, 7.4], [0.0, 6.0]]);
    let stem = tube(&[vec3(0.0, 0.0, 6.0), vec3(0.1, 0.0, 7.4), vec3(0.6, 0.0, 8.4)], 0.25);
    lathe(&profile).painted(peel) + stem.painted(Material::matte(rgb(0x3D2812)))
}

fn banana(variety: &mut Variety) -> Mesh {
    let (bend, girth) = (variety.between(44.0, 54.0), variety.between(1.75, 2.0));
    let radius = 9.0 / bend.to_radians().sin();
    let ripening = rgb(variety.one_of(&[0xD9B52A, 0xB9BE38, 0xB88E2A]));
    let peel = Material::glossy(variety.colour(&[0xF2D232]), 0.15).with(Pattern::Mottle, ripening, [6.0, 2.0, 2.0]);
    let fruit =
        sweep(&arc(radius, 90.0 - bend, 90.0 + bend), |along| 0.5 + (girth - 0.5) * (along * PI).sin().abs().sqrt());
    let stalk = tube(&arc(radius, 90.0 + bend, 98.0 + bend), 0.55);
    let tip = tube(&arc(radius, 87.0 - bend, 90.0 - bend), 0.5);
    fruit.painted(peel) + (stalk + tip).painted(Material::matte(rgb(0x4C3D16)))
}

fn orange(variety: &mut Variety) -> Mesh {
    let peel = Material::glossy(variety.colour(&[0xF5860F, 0xF2780C, 0xF7961C]), 0.2);
    let squash = variety.between(0.9, 0.97);
    let fruit = sphere(4.0).painted(peel.with(Pattern::Mottle, rgb(0xE06A08), [0.4; 3]));
    let button = cylinder(0.4, 0.2).moved(0.0, 0.0, 7.9).painted(Material::matte(rgb(0x5C6B22)));
    (fruit + button).stretched(1.0, 1.0, squash)
}
