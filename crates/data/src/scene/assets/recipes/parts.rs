//! Colours, finishes and parts that several recipes share.

use glam::Vec3;

use crate::scene::mesh::{Material, Mesh, Pattern3d, lathe, rgb, sheet};
use crate::scene::recipe_rng::RecipeRng;

/// Colours of paint, plastic and print.
pub const BRIGHT: &[u32] = &[0xC8281E, 0x1F55B5, 0x23884A, 0xE8B820, 0xE2701E, 0x6B3A9C, 0x1A9AA6, 0xD8558C];
pub const PALE: &[u32] = &[0xF4F1EA, 0xF0DFC0, 0xCFE3F0, 0xF3CDD3, 0xD3E8CD];
pub const DARK: &[u32] = &[0x2A2A2E, 0x383C44, 0x2C3448];
pub const METAL: &[u32] = &[0xC4C7CC, 0xAEB2B8, 0xD5D5D2];
pub const BLACK: u32 = 0x141416;
pub const WHITE: u32 = 0xF6F5F0;

/// A matte colour that never varies.
pub fn ink(colour: u32) -> Material {
    Material::matte(rgb(colour))
}

/// Polished metal. Light and dark patches stand in for reflections, and show it against a table of any shade.
pub fn steel(rng: &mut RecipeRng) -> Material {
    Material::glossy(rng.colour(&[0xC9CED6, 0xB4BAC4]), 0.9).with(Pattern3d::Mottle, rgb(0x30343E), [5.0, 2.0, 2.0])
}

/// Wood whose grain runs along x.
pub fn timber(rng: &mut RecipeRng) -> Material {
    let colour = rng.colour(&[0xC08A48, 0x8A5428, 0x5E3820]);
    Material::glossy(colour, 0.15).with(Pattern3d::Mottle, colour * 0.6, [8.0, 0.6, 0.6])
}

/// Lines of print with letters of this size, lying face up.
pub fn writing(width: f32, depth: f32, letter: f32, paper: Vec3, letters: Vec3) -> Mesh {
    let print = Material::matte(paper).with(Pattern3d::Print, letters, [0.7 * letter, 0.0, letter]);
    sheet(width, depth).stood_up().painted(print).turned(Vec3::X, -90.0)
}

/// A printed band around a body of this radius, between two heights.
pub fn label(radius: f32, from: f32, to: f32, paper: Vec3, ink: Vec3) -> Mesh {
    let band = |radius: f32, margin: f32| lathe(&[[radius, from + margin], [radius, to - margin]]);
    let print = Material::matte(paper).with(Pattern3d::Print, ink, [0.9, 0.9, 1.1]);
    band(radius + 0.03, 0.0).painted(Material::matte(paper)) + band(radius + 0.06, (to - from) * 0.2).painted(print)
}

/// A display in a black border, lying face up. It may be switched off.
pub fn screen(rng: &mut RecipeRng, width: f32, height: f32) -> Mesh {
    let black = Material::glossy(rgb(BLACK), 0.6);
    let lit = Material::glossy(rng.colour(&[0x2C6FD0, 0x23409A, 0x1C8A9C, 0xC8683C]), 0.4);
    let lit = lit.with(Pattern3d::Mottle, rng.colour(&[0x9CCBF2, 0x8A5AC8]), [18.0, 9.0, 0.0]);
    sheet(width, height).painted(black).moved(0.0, 0.0, 0.05)
        + sheet(width - 1.6, height - 1.6).painted(rng.one_of(&[lit, lit, black])).moved(0.0, 0.0, 0.1)
}
