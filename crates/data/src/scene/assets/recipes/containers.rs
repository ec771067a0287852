//! Occluders that hold things. None should pass for a category that is counted.

use glam::{Vec3, vec3};

use super::Recipe;
use super::parts::{BRIGHT, DARK, METAL, PALE, WHITE, ink, writing};
use crate::scene::mesh::{
    Material, Mesh, Pattern3d, arc, block, curve, extrude, polygon, rgb, rounded_box, sheet, spline, tube,
};
use crate::scene::recipe_rng::RecipeRng;

pub const RECIPES: &[Recipe] = recipes![backpack, basket, carton, cereal_box, gift, shopping_bag, storage_box, toolbox];

fn backpack(rng: &mut RecipeRng) -> Mesh {
    let (width, depth, colour) =
        (rng.between(20.0, 23.0), rng.between(10.0, 12.0), rng.colour_among(&[BRIGHT, BRIGHT, DARK]));
    let canvas = Material::matte(colour).with(Pattern3d::Mottle, colour * 0.7, [3.0; 3]);
    let half = width / 2.0;
    let outline = curve(&[
        [half - 1.0, 0.0],
        [half + 0.5, 10.0],
        [half, 27.0],
        [-half, 27.0],
        [-half - 0.5, 10.0],
        [1.0 - half, 0.0],
    ]);
    let sack = extrude(&outline, depth).stood_up().moved(0.0, depth / 2.0, 0.0);
    let seam: Vec<Vec3> = outline.iter().map(|&[x, z]| vec3(x, -depth / 2.0, z.max(0.4))).collect();
    let pocket = rounded_box(width - 5.0, 5.0, 11.5, 2.0).moved(0.0, -depth / 2.0 - 0.5, 1.5);
    let zip = block(width - 8.0, 5.2, 0.6).moved(0.0, -depth / 2.0 - 0.5, 10.0).painted(ink(0xD8D8D4));
    let strap = tube(&spline(&[[0.0, 0.0, 24.0], [0.0, 5.0, 21.0], [0.0, 3.5, 6.0], [0.0, 0.0, 2.0]]), 0.5)
        .stretched(3.5, 1.0, 1.0);
    let handle = tube(&arc(3.0, 0.0, 180.0), 0.5).stood_up().moved(0.0, 1.0, 26.0);
    let badge =
        sheet(3.0, 3.0).turned(Vec3::Z, 45.0).stood_up().moved(0.0, -depth / 2.0 - 0.05, 19.0).painted(ink(0xB88850));
    sack.painted(canvas)
        + pocket.painted(Material::matte(colour * rng.one_of(&[0.55, 1.2])))
        + (strap.moved(4.5, depth / 2.0, 0.0).mirrored(Vec3::X) + handle + tube(&seam, 0.4)).painted(ink(0x26262A))
        + zip
        + badge
}

fn basket(rng: &mut RecipeRng) -> Mesh {
    let (height, straw) = (rng.between(13.0, 17.0), rng.colour(&[0xC89C5A, 0x9C6C38, 0xDCC490]));
    let weave = Material::matte(straw).with(Pattern3d::Checks, straw * 0.45, [2.0, 0.0, 1.1]);
    let (depth, cloth) = (rng.between(14.0, 17.0), rng.colour(BRIGHT));
    let napkin =
        rounded_box(22.0, depth - 2.0, 3.0, 2.0).painted(ink(WHITE).with(Pattern3d::Gingham, cloth, [1.6, 1.6, 0.0]));
    let rim = rounded_box(25.0, depth + 1.0, 1.6, 3.0).moved(0.0, 0.0, height - 1.6);
    let handle = tube(&arc(11.5, 0.0, 180.0), 0.8).stood_up().stretched(1.0, 1.5, 0.85).moved(0.0, 0.0, height - 1.0);
    rounded_box(24.0, depth, height, 2.6).painted(weave)
        + (rim + handle).painted(Material::matte(straw * 0.7))
        + napkin.moved(0.0, 0.0, height - 2.0)
}

fn carton(rng: &mut RecipeRng) -> Mesh {
    let (depth, height) = (rng.between(11.0, 16.0), rng.between(15.0, 22.0));
    let colour = rng.colour(&[0xB98D58, 0xA87B48, 0xC9A572]);
    let card = Material::matte(colour).with(Pattern3d::Mottle, colour * 0.85, [5.0; 3]);
    let tape = block(24.1, 4.0, 5.0).moved(0.0, 0.0, height - 4.95).painted(Material::glossy(colour * 0.6, 0.4));
    let address = ink(0xF2F0EA).with(Pattern3d::Print, rgb(0x404040), [0.8, 0.0, 0.7]);
    let sticker = block(8.0, depth + 0.1, 5.0).painted(address).moved(rng.between(-6.0, 6.0), 0.0, height * 0.4);
    block(24.0, depth, height).painted(card) + tape + sticker
}

fn cereal_box(rng: &mut RecipeRng) -> Mesh {
    let (width, depth, colour) = (rng.between(18.0, 21.0), rng.between(6.0, 8.0), rng.colour(BRIGHT));
    let flakes = ink(0xF0B840).with(Pattern3d::Mottle, rgb(0x8A4A18), [0.8; 3]);
    // A heap of flakes, and no dish, which might be counted.
    let heap = polygon(&curve(&[[-8.0, 0.0], [-5.0, 11.0], [5.0, 11.0], [8.0, 0.0]])).painted(flakes);
    let face = heap.moved(0.0, 2.0, 0.0)
        + writing(width - 3.0, 4.5, 3.0, rgb(WHITE), colour * 0.4).moved(0.0, 21.5, 0.0)
        + writing(width - 7.0, 3.0, 1.0, colour, rgb(WHITE)).moved(0.0, 16.5, 0.0);
    let facts =
        writing(depth - 1.6, 18.0, 0.8, rgb(WHITE), rgb(0x404040)).stood_up().moved(0.0, -width / 2.0 - 0.05, 14.0);
    block(width, depth, 28.0).painted(Material::glossy(colour, 0.15))
        + (face.stood_up().moved(0.0, -depth / 2.0 - 0.05, 0.0) + facts.turned(Vec3::Z, 90.0)).around(2)
}

fn gift(rng: &mut RecipeRng) -> Mesh {
    let (depth, height) = (rng.between(13.0, 17.0), rng.between(13.0, 17.0));
    let (pattern, ribbon) = (
        rng.one_of(&[Pattern3d::Plain, Pattern3d::Specks, Pattern3d::Checks]),
        rng.glossy(&[0xF0CC50, WHITE, 0xF4C4D0]),
    );
    let (colour, cell) = (rng.colour(BRIGHT), rng.between(2.0, 3.0));
    let paper = Material::glossy(colour, 0.3).with(pattern, colour.lerp(Vec3::ONE, 0.4), [cell; 3]);
    let bands = block(22.1, 2.4, height + 0.05) + block(2.4, depth + 0.1, height + 0.08);
    let lobe =
        tube(&spline(&[[0.0; 3], [3.0, 0.0, 5.0], [7.0, 0.0, 2.0], [0.5, 0.0, 0.0]]), 0.35).stretched(1.0, 3.2, 1.0);
    block(22.0, depth, height).painted(paper)
        + (bands + lobe.around(4).turned(Vec3::Z, 45.0).moved(0.0, 0.0, height + 0.3)).painted(ribbon)
}

fn shopping_bag(rng: &mut RecipeRng) -> Mesh {
    let (half, depth) = (rng.between(10.0, 12.0), rng.between(9.0, 12.0));
    let colour = rng.colour_among(&[&[0xB98D58, 0xC9A572], BRIGHT, PALE]);
    let sack = extrude(&[[1.0 - half, 0.0], [half - 1.0, 0.0], [half, 21.0], [-half, 21.0]], depth).stood_up();
    let mouth = sheet(2.0 * half - 0.6, depth - 0.6).moved(0.0, 0.0, 21.05).painted(Material::matte(colour * 0.04));
    let cord = tube(&arc(4.5, -15.0, 195.0), 0.4).stood_up().stretched(1.0, 1.0, 1.5).moved(0.0, -depth / 2.0, 20.5);
    let dye = rng.colour_among(&[DARK, &[WHITE]]);
    let print = writing(12.0, 6.0, 1.4, colour, dye).stood_up().moved(0.0, -depth / 2.0 - 0.05, 10.0);
    sack.moved(0.0, depth / 2.0, 0.0).painted(Material::matte(colour))
        + mouth
        + (cord.painted(Material::matte(dye)) + print).around(2)
}

fn storage_box(rng: &mut RecipeRng) -> Mesh {
    let (depth, height) = (rng.between(13.0, 17.0), rng.between(13.0, 19.0));
    let (pale, bright) = (rng.colour(PALE), rng.colour(BRIGHT));
    let ribbed = Material::glossy(pale, 0.2).with(Pattern3d::Checks, pale * 0.8, [0.0, 0.0, 1.7]);
    let lid = rounded_box(25.0, depth + 1.0, 2.4, 1.2).moved(0.0, 0.0, height - 1.5);
    let grip = rounded_box(9.0, 2.0, 1.4, 0.6).moved(0.0, 0.0, height + 0.6).painted(Material::matte(bright * 0.4));
    let slots = block(24.1, 6.0, 1.8).moved(0.0, 0.0, height - 5.5).painted(Material::matte(pale * 0.15));
    rounded_box(24.0, depth, height, 1.2).painted(ribbed) + lid.painted(Material::glossy(bright, 0.3)) + grip + slots
}

fn toolbox(rng: &mut RecipeRng) -> Mesh {
    let (depth, height) = (rng.between(13.0, 15.0), rng.between(11.0, 14.0));
    let (paint, black, half) = (rng.glossy(&[0xC02018, 0x1F4C9C, 0xE8B018, 0x3C6A48]), ink(0x222226), depth / 2.0);
    let lid = extrude(
        &[[0.0, -half], [0.0, half], [-2.5, half], [-4.5, half - 3.0], [-4.5, 3.0 - half], [-2.5, -half]],
        30.0,
    );
    let handle =
        tube(&spline(&[[-6.0, 0.0, 0.0], [-6.0, 0.0, 3.4], [0.0, 0.0, 3.4], [6.0, 0.0, 3.4], [6.0, 0.0, 0.0]]), 0.8);
    let latches = block(2.6, 0.8, 4.0).moved(9.0, -half - 0.2, height - 2.2).mirrored(Vec3::X);
    block(30.0, depth, height).painted(paint)
        + lid.laid_down().moved(-15.0, 0.0, height).painted(rng.one_of(&[paint, black]))
        + (handle.moved(0.0, 0.0, height + 4.3) + block(30.3, depth + 0.3, 0.6).moved(0.0, 0.0, height - 0.3))
            .painted(black)
        + latches.painted(rng.glossy(METAL))
}
