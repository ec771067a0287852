//! Things from a desk.

use glam::{Vec3, vec3};

use super::{BRIGHT, Build, DARK, METAL, PALE};
use crate::scene::mesh::{Material, Mesh, Pattern, arc, block, cylinder, extrude, lathe, rgb, rounded_box, tube};
use crate::scene::variety::Variety;

pub const RECIPES: &[(&str, Build)] = &[("book", book), ("laptop", laptop), ("pen", pen), ("scissors", scissors)];

fn book(variety: &mut Variety) -> Mesh {
    let (width, thickness) = (variety.between(13.0, 15.5), variety.between(2.2, 4.2));
    let (colour, pale) = (variety.colour(BRIGHT) * variety.between(0.4, 1.0), variety.colour(PALE));
    let board = block(width, 20.0, 0.25);
    let spine = block(0.3, 20.0, thickness).moved(-width / 2.0, 0.0, 0.0);
    let cover = board.clone() + board.moved(0.0, 0.0, thickness - 0.25) + spine;
    let paper = Material::matte(rgb(0xF5F0E0)).with(Pattern::Checks, rgb(0xDDD5C0), [0.0, 0.0, 0.3]);
    let pages = block(width - 0.5, 19.4, thickness - 0.5).moved(-0.1, 0.0, 0.25).painted(paper);
    let print = Material::matte(colour).with(Pattern::Print, pale, [0.9, 0.0, 1.2]);
    let title = block(width * 0.7, 0.04, 4.2).painted(print).turned(Vec3::X, -90.0).moved(0.0, 3.5, thickness);
    let plate = variety.one_of(&[block, |width, _, height| cylinder(width * 0.4, height)])(width * 0.6, 7.0, 0.03);
    let picture = Material::matte(variety.colour(BRIGHT)).with(Pattern::Mottle, pale, [3.0; 3]);
    cover.painted(Material::glossy(colour, 0.1)) + pages + title + plate.moved(0.0, -3.5, thickness).painted(picture)
}

fn laptop(variety: &mut Variety) -> Mesh {
    let palette = variety.one_of(&[METAL, METAL, DARK]);
    let (colour, depth) = (variety.colour(palette), variety.between(19.0, 20.5));
    let shell = Material::glossy(colour, 0.3);
    let keys = Material::matte(rgb(0x18181B)).with(Pattern::Seams, rgb(0x9A9CA0), [2.2, 2.2, 0.0]);
    let base = rounded_box(30.0, depth, 1.3, 1.0).painted(shell)
        + block(26.0, 9.0, 0.1).painted(keys).moved(0.0, 3.0, 1.3)
        + block(9.0, 5.0, 0.05).painted(Material::matte(colour * 0.6 + 0.02)).moved(0.0, -5.5, 1.3);
    let lid =
        rounded_box(30.0, depth, 0.6, 1.0).painted(shell) + screen(variety, 28.5, depth - 1.5).moved(0.0, 0.0, 0.6);
    let lid = lid.moved(0.0, depth / 2.0, 0.0).turned(Vec3::X, 90.0 - variety.between(8.0, 18.0));
    base + lid.moved(0.0, depth / 2.0, 1.0)
}

fn pen(variety: &mut Variety) -> Mesh {
    let radius = variety.between(0.58, 0.75);
    let (ink, metal) = (variety.colour(&[0x1A3FB0, 0x17171A, 0xC01E1E, 0x157A3A]), variety.colour(METAL));
    let barrel = cylinder(radius, 8.0).moved(0.0, 0.0, 1.8);
    let tip = lathe(&[[0.0, 0.0], [radius * 0.5, 0.8], [radius, 1.8]]);
    let cap = cylinder(radius * 1.15, 4.7).moved(0.0, 0.0, 9.8);
    let clip = block(0.25, 0.4, 4.0).moved(-radius * 1.15 - 0.1, 0.0, 10.0);
    let upright = barrel.painted(Material::glossy(variety.one_of(&[ink, ink, rgb(0xEDEDE8)]), 0.5))
        + cap.painted(Material::glossy(ink, 0.5))
        + (tip + clip).painted(Material::glossy(metal, 0.9));
    upright.turned(Vec3::Y, 90.0)
}

fn scissors(variety: &mut Variety) -> Mesh {
    let palette = variety.one_of(&[BRIGHT, BRIGHT, DARK]);
    let (plastic, opening) = (Material::glossy(variety.colour(palette), 0.4), variety.between(5.0, 16.0));
    let steel = Material::glossy(variety.colour(&[0x8A8F98, 0x767B84]), 0.9);
    let blade = extrude(&[[-2.5, -0.5], [0.0, -0.9], [6.0, -0.8], [10.5, 0.1], [0.0, 0.7], [-2.5, 0.5]], 0.25);
    let ring = tube(&arc(1.7, 0.0, 360.0), 0.55).stretched(1.35, 1.0, 1.0).moved(-6.4, 1.6, 0.2);
    let shank = tube(&[vec3(-1.8, 0.0, 0.2), vec3(-4.4, 0.7, 0.2)], 0.55);
    let half = (blade.painted(steel) + (ring + shank).painted(plastic)).turned(Vec3::Z, -opening);
    let pivot = cylinder(0.45, 0.65).painted(Material::matte(rgb(0x303236)));
    half.clone() + half.stretched(1.0, -1.0, 1.0).moved(0.0, 0.0, 0.25) + pivot
}

/// A display in a black border, lying face up. It may be switched off.
pub fn screen(variety: &mut Variety, width: f32, height: f32) -> Mesh {
    let black = Material::glossy(rgb(0x111216), 0.6);
    let lit = Material::glossy(variety.colour(&[0x2C6FD0, 0x23409A, 0x1C8A9C]), 0.4);
    let lit = lit.with(Pattern::Mottle, variety.colour(&[0x9CCBF2, 0x8A5AC8]), [18.0, 9.0, 0.0]);
    block(width, height, 0.05).painted(black)
        + block(width - 1.6, height - 1.6, 0.1).painted(variety.one_of(&[lit, lit, black]))
}
