//! Small electronic things.

use glam::Vec3;

use super::Recipe;
use super::parts::{BLACK, BRIGHT, DARK, METAL, PALE, WHITE, ink, screen};
use crate::scene::mesh::{
    Material, Mesh, Pattern3d, arc, ball, block, curve, disc, lathe, rgb, rounded_box, sheet, tube,
};
use crate::scene::recipe_rng::RecipeRng;

pub const RECIPES: &[Recipe] =
    recipes![calculator, computer_mouse, headphones, keyboard, laptop, phone, remote_control];

fn calculator(rng: &mut RecipeRng) -> Mesh {
    let width = rng.between(9.5, 11.0);
    let (shell, keys) =
        rng.one_of(&[(0x26282C, 0xDCDEE0), (0xC8CACC, 0x2C2E34), (0x2C4478, 0xE8E8E4), (0xE8E4D8, 0x484C54)]);
    let pitch = (width - 1.0) / 4.0;
    let key = block(pitch - 0.7, 1.4, 0.3);
    let operators = key.clone().tiled([1, 4], [0.0, 2.1]).moved(pitch * 1.5, -2.1, 0.0);
    let face = key.tiled([3, 4], [pitch, 2.1]).moved(-pitch / 2.0, -2.1, 0.0).painted(ink(keys))
        + operators.painted(rng.matte(&[0xE8801E, 0xC8382A, 0x3A84C8]))
        + sheet(width - 1.2, 3.4).moved(0.0, 4.4, 0.03).painted(ink(BLACK))
        + sheet(width - 1.8, 2.8).moved(0.0, 4.4, 0.06).painted(ink(0xA9BC9C))
        + sheet(0.6, 1.6).tiled([rng.one_of(&[1, 3, 4]), 1], [1.0, 0.0]).moved(1.8, 4.4, 0.09).painted(ink(0x28302A));
    rounded_box(width, 14.0, 1.4, 0.8).painted(rng.glossy(&[shell])) + face.moved(0.0, 0.0, 1.4)
}

fn computer_mouse(rng: &mut RecipeRng) -> Mesh {
    let (half, height) = (rng.between(3.1, 3.5), rng.between(3.3, 3.9));
    let colour = rng.colour_among(&[DARK, DARK, METAL, &[0xC8281E, 0x1F55B5, WHITE]]);
    let seam = if colour.element_sum() < 0.3 { ink(0xA4A8B0) } else { ink(BLACK) };
    let dome = |from: f32, to: f32| {
        arc(1.0, from, to).into_iter().map(|point| [point.x.max(0.0), point.y]).collect::<Vec<_>>()
    };
    let shell = lathe(&dome(0.0, 90.0)).painted(Material::glossy(colour, 0.6));
    let between_buttons = tube(&arc(1.0, 5.0, 90.0), 0.04).stood_up();
    let behind_buttons = tube(&arc(1.0, 5.0, 175.0), 0.025).stood_up().turned(Vec3::Z, 90.0);
    let top = (shell + (between_buttons + behind_buttons).painted(seam)).stretched(5.5, half, height - 0.6);
    let wheel = ball(1.1, 0.5, 0.9).moved(2.9, 0.0, height - 0.9).painted(seam);
    let base = lathe(&[[0.9, 0.0], [1.0, 0.6]]).stretched(5.5, half, 1.0).painted(ink(BLACK));
    base + top.moved(0.0, 0.0, 0.6) + wheel
}

fn headphones(rng: &mut RecipeRng) -> Mesh {
    let (shell, cup) = (rng.glossy_among(&[DARK, DARK, BRIGHT, &[WHITE]]), rng.between(3.7, 4.2));
    let band = tube(&arc(7.6, -25.0, 205.0), 0.6).stretched(1.0, 1.2, 2.4);
    let padding = tube(&arc(6.9, 45.0, 135.0), 0.7).stretched(1.0, 1.2, 2.0);
    let cushion =
        lathe(&[[0.0, 0.6], [cup * 0.5, 0.6], [cup * 0.6, 0.0], [cup * 0.9, 0.0], [cup, 0.8], [cup * 0.95, 1.7]]);
    let back = lathe(&curve(&[[cup * 0.95, 1.7], [cup * 0.9, 3.6], [0.0, 3.7]]));
    let ear =
        (cushion.painted(ink(BLACK)) + back.painted(shell)).laid_down().turned(Vec3::Z, -18.0).moved(3.0, -4.6, 0.0);
    band.painted(shell) + padding.painted(ink(BLACK)) + ear.mirrored(Vec3::X)
}

fn keyboard(rng: &mut RecipeRng) -> Mesh {
    let (shell, caps) = rng.one_of(&[
        (0x8A8E94, 0x1C1C20),
        (0x9A9EA4, 0xF6F6F2),
        (0x141416, 0x585C64),
        (0x8E8878, 0xE8E0CC),
        (0x1C1C20, 0xE4E4E0),
    ]);
    let pitch = rng.between(2.0, 2.3);
    let key = |width: f32| sheet(width, pitch - 0.5);
    let front_row = key(11.9) + key(1.6).tiled([4, 1], [2.07, 0.0]).moved(10.35, 0.0, 0.0).mirrored(Vec3::X);
    let letters = key(1.6).tiled([14, 4], [2.07, pitch]).moved(0.0, pitch / 2.0, 0.0);
    let keys = letters + front_row.moved(0.0, -2.0 * pitch, 0.0);
    let height = rng.between(1.2, 2.0);
    rounded_box(30.0, 5.0 * pitch + 1.0, height, 0.5).painted(rng.glossy(&[shell]))
        + keys.painted(rng.matte(&[caps])).moved(0.0, 0.0, height + 0.1)
}

fn laptop(rng: &mut RecipeRng) -> Mesh {
    let palette = rng.one_of(&[METAL, METAL, DARK]);
    let (colour, depth) = (rng.colour(palette), rng.between(19.0, 20.5));
    let shell = Material::glossy(colour, 0.3);
    let keys = ink(0x18181B).with(Pattern3d::Seams, rgb(0x9A9CA0), [2.2, 2.2, 0.0]);
    let base = rounded_box(30.0, depth, 1.3, 1.0).painted(shell)
        + sheet(26.0, 9.0).painted(keys).moved(0.0, 3.0, 1.35)
        + sheet(9.0, 5.0).painted(Material::matte(colour * 0.6 + 0.02)).moved(0.0, -5.5, 1.35);
    let lid = rounded_box(30.0, depth, 0.6, 1.0).painted(shell) + screen(rng, 28.5, depth - 1.5).moved(0.0, 0.0, 0.6);
    let badge = disc(1.6).moved(0.0, 0.0, -0.03).painted(Material::matte(colour * 0.3 + 0.15));
    let lid = (lid + badge).moved(0.0, depth / 2.0, 0.0).turned(Vec3::X, 90.0 - rng.between(8.0, 18.0));
    base + lid.moved(0.0, depth / 2.0, 1.0)
}

fn phone(rng: &mut RecipeRng) -> Mesh {
    let width = rng.between(7.0, 7.8);
    let case = rounded_box(width, 15.0, 0.9, 1.1).painted(rng.glossy_among(&[DARK, METAL, BRIGHT]));
    let glass = sheet(width - 0.7, 14.0).moved(0.0, 0.0, 0.93).painted(rng.glossy(&[BLACK]));
    let backdrop = rng.glossy(&[0x1E4C9C, 0x40287A, 0x14687A, 0x1A2030]);
    let wallpaper = backdrop.with(Pattern3d::Mottle, rng.colour(BRIGHT) * 0.5, [7.0; 3]);
    let lit = sheet(width - 1.1, 12.8).moved(0.0, 0.0, 0.96).painted(wallpaper);
    let icon = |index: u8| {
        let (x, y) = (f32::from(index % 3) * 1.9 - 1.9, [-5.2, 0.4, 2.6, 4.8][usize::from(index / 3)]);
        sheet(1.2, 1.2).moved(x, y, 0.99).painted(Material::matte(rng.colour_among(&[BRIGHT, PALE])))
    };
    let icons: Mesh = (0..12).map(icon).sum();
    let time = sheet(0.6, 1.4).tiled([4, 1], [1.0, 0.0]).moved(0.0, 3.8, 0.99).painted(ink(WHITE));
    case + glass + lit + if rng.chance(0.3) { time } else { icons }
}

fn remote_control(rng: &mut RecipeRng) -> Mesh {
    let (width, height) = (rng.between(4.4, 5.2), rng.between(1.8, 2.3));
    let (shell, keys) = rng.one_of(&[(0x1C1C20, 0xC4C6CA), (0x34363C, 0xE0E0DC), (0xC0C3C8, 0x2A2C30)]);
    let (numbers, pad) = rng.one_of(&[(3.6, -2.2), (-4.6, 3.6)]);
    let grey = sheet(0.8, 0.8).tiled([3, 4], [1.25, 1.35]).moved(0.0, numbers, 0.0)
        + disc(1.65).moved(0.0, pad, 0.0)
        + sheet(0.9, 1.9).tiled([2, 1], [2.2, 0.0]).moved(0.0, if pad < 0.0 { -6.6 } else { 0.2 }, 0.0);
    let buttons = grey.painted(ink(keys))
        + disc(0.75).moved(0.0, pad, 0.03).painted(ink(shell))
        + disc(0.6).moved(-1.0, 7.4, 0.0).painted(ink(0xE02418))
        + disc(0.45).moved(1.0, 7.4, 0.0).painted(rng.matte(&[0x2C9C48, 0x2C68D0]));
    rounded_box(width, 18.0, height, 0.8).painted(rng.glossy(&[shell])) + buttons.moved(0.0, 0.0, height + 0.05)
}
