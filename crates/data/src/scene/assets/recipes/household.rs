//! Things from around the house, and toys.

use glam::Vec3;

use super::Recipe;
use super::parts::{BLACK, BRIGHT, DARK, WHITE, ink};
use crate::scene::mesh::{
    Material, Mesh, Pattern3d, arc, ball, block, curve, cylinder, disc, extrude, lathe, polygon, rgb, rod, rounded_box,
    sheet, spline, sweep, tube,
};
use crate::scene::recipe_rng::RecipeRng;

pub const RECIPES: &[Recipe] = recipes![alarm_clock, candle, rubber_duck, soap, sunglasses, teddy_bear, toy_car];

fn alarm_clock(rng: &mut RecipeRng) -> Mesh {
    let (paint, depth) = (rng.glossy_among(&[BRIGHT, BRIGHT, DARK]), rng.between(4.4, 5.4));
    let hand =
        |length: f32, degrees: f32| sheet(0.45, length).moved(0.0, length / 2.0 - 0.3, 0.0).turned(Vec3::Z, degrees);
    let marks = sheet(0.3, 0.7).moved(0.0, 3.5, 0.0).around(12)
        + hand(3.3, rng.between(0.0, 360.0))
        + hand(2.3, rng.between(0.0, 360.0));
    let dial = disc(4.2).painted(rng.matte(&[WHITE, 0xF4E8C8])) + marks.painted(ink(BLACK)).moved(0.0, 0.0, 0.03);
    let winders = rod([1.5, 0.0, -0.6], [1.5, 0.0, 0.0], 0.6).mirrored(Vec3::X).painted(ink(0x44464C));
    let back = disc(3.6).moved(0.0, 0.0, -0.03).painted(ink(0xC8CACE)) + winders;
    let drum = cylinder(4.8, depth).painted(paint) + dial.moved(0.0, 0.0, depth + 0.03) + back;
    let drum = drum.stood_up().moved(0.0, depth / 2.0, 0.0);
    let metal = rng.glossy(&[0xC4C7CC, 0xCCA848]);
    let bell = lathe(&[[2.2, 5.2], [2.0, 6.1], [1.2, 6.8], [0.0, 7.0]]).painted(rng.one_of(&[paint, metal]));
    let leg = rod([2.4, 0.0, -3.8], [3.7, 0.0, -5.8], 0.4).painted(metal);
    let handle = tube(&arc(3.6, 20.0, 160.0), 0.25).stood_up().moved(0.0, 0.0, 4.4).painted(metal);
    drum + (bell.turned(Vec3::Y, 32.0) + leg).mirrored(Vec3::X) + handle
}

fn candle(rng: &mut RecipeRng) -> Mesh {
    let (radius, dish) = (rng.one_of(&[1.2, 2.0, 2.7]), rng.between(4.0, 4.6));
    let holder = rng.glossy(&[0xB8923C, 0x33343A, 0x9CA0A8]);
    let saucer = lathe(&[
        [dish - 1.0, 0.0],
        [dish, 1.0],
        [dish - 1.0, 0.5],
        [radius + 0.3, 0.5],
        [radius + 0.4, 5.0 - 1.5 * radius],
        [0.0, 5.0 - 1.5 * radius],
    ]);
    let wax = lathe(&[[radius, 0.5], [radius, 11.0], [radius * 0.75, 11.0], [0.0, 10.6]]);
    let flame =
        |size: f32| lathe(&curve(&[[0.0, 0.0], [1.4 * size, 0.9 * size], [0.6 * size, 2.4 * size], [0.0, 3.6 * size]]));
    // Colours brighter than white pass for a glow, even in shadow.
    let fire = flame(1.0).painted(Material::matte(rgb(0xFFC030) * 2.2))
        + ball(0.7, 0.7, 0.6).moved(0.0, 0.0, 0.4).painted(Material::matte(rgb(0xFF7010) * 1.8));
    saucer.painted(holder)
        + wax.painted(rng.matte(&[0xF8F0DC, 0xF8F0DC, 0xB82028, 0xE8C070, 0x9C80C8]))
        + rod([0.0, 0.0, 10.6], [0.0, 0.0, 11.6], 0.15).painted(ink(BLACK))
        + fire.moved(0.0, 0.0, 11.5)
}

fn rubber_duck(rng: &mut RecipeRng) -> Mesh {
    let (girth, head) = (rng.between(3.4, 3.8), rng.between(2.4, 2.7));
    let tail = sweep(&spline(&[[-1.5, 0.0, 2.9], [-4.2, 0.0, 3.2], [-5.2, 0.0, 5.6]]), |along| 2.3 - 2.0 * along);
    let wings = ball(2.4, 0.8, 1.4).moved(-0.5, girth - 0.5, 3.0).mirrored(Vec3::Y);
    let body = ball(4.4, girth, 2.7).moved(0.0, 0.0, 2.7) + tail + wings;
    let yellow = rng.glossy(&[0xFAD416, 0xFCDC30, 0xF8C810]);
    let eyes = ball(0.42, 0.42, 0.5).moved(head * 0.66, head * 0.58, head * 0.3).mirrored(Vec3::Y).painted(ink(BLACK));
    let bill = ball(1.5, 1.35, 0.55).moved(2.4, 0.0, -0.4).painted(rng.glossy(&[0xF0600E, 0xE03C14]));
    body.painted(yellow) + (ball(head, head, head).painted(yellow) + eyes + bill).moved(1.7, 0.0, 6.7)
}

fn soap(rng: &mut RecipeRng) -> Mesh {
    let (depth, height) = (rng.between(5.6, 6.6), rng.between(2.6, 3.3));
    let colour = rng.colour(&[0xF7F2E4, 0xF5B5C5, 0xB5E0C0, 0xA9D2F0, 0xF5E29A, 0xCDB8EA]);
    let bar = rounded_box(9.0, depth, height, rng.between(1.2, 2.5));
    let stamp = cylinder(1.0, 0.05).stretched(2.4, 1.2, 1.0).moved(0.0, 0.0, height);
    bar.painted(Material::glossy(colour, 0.3)) + stamp.painted(Material::matte(colour * 0.7))
}

fn sunglasses(rng: &mut RecipeRng) -> Mesh {
    let frame = rng.glossy_among(&[&[BLACK], &[BLACK, 0x6A3C1C, 0xC8A850], BRIGHT]);
    let (tall, splay) = (rng.between(0.78, 0.95), rng.between(5.0, 6.6));
    let lens = disc(2.9).painted(Material::glossy(rng.colour(&[0x16181C, 0x2C1C12, 0x142A48]), 0.9));
    let rim = tube(&arc(2.9, 0.0, 360.0), 0.35).painted(frame);
    let eye = (lens + rim).stretched(1.0, tall, 1.0).moved(3.8, -2.4 * tall, 0.0);
    let arm = tube(&spline(&[[6.7, 0.0, -0.7], [6.9, 5.0, -0.7], [splay, 8.6, -0.9], [splay - 0.3, 10.0, -3.4]]), 0.36);
    let bridge = rod([-1.4, 0.3, -0.7], [1.4, 0.3, -0.7], 0.35);
    (eye.turned(Vec3::X, 55.0) + arm.painted(frame)).mirrored(Vec3::X) + bridge.painted(frame)
}

fn teddy_bear(rng: &mut RecipeRng) -> Mesh {
    let (colour, belly) = (rng.colour(&[0x9A6232, 0xC8944E, 0x6A4226, 0xE4D2B4, 0xA89C94]), rng.between(4.2, 4.8));
    let fur = Material::matte(colour).with(Pattern3d::Mottle, colour * 0.65, [0.5; 3]);
    let light = Material::matte(colour.lerp(rgb(0xF4E4C8), 0.65));
    let leg = ball(1.9, 3.8, 1.9).painted(fur) + ball(1.4, 0.5, 1.5).moved(0.0, -3.4, 0.2).painted(light);
    let arm =
        ball(1.5, 1.5, 3.5).turned(Vec3::Y, -rng.between(40.0, 65.0)).turned(Vec3::Z, -25.0).moved(4.9, -1.2, 7.6);
    let ear = ball(1.7, 0.9, 1.7).painted(fur) + disc(0.9).stood_up().moved(0.0, -0.9, 0.1).painted(light);
    let side = leg.turned(Vec3::Z, rng.between(26.0, 32.0)).moved(3.8, -3.8, 1.9)
        + arm.painted(fur)
        + ear.moved(3.2, 0.0, 16.6)
        + ball(0.5, 0.4, 0.5).moved(1.55, -3.3, 14.5).painted(ink(BLACK));
    let bow = polygon(&[[0.0, 0.0], [2.2, -1.0], [2.2, 1.0]]).mirrored(Vec3::X).stood_up().moved(0.0, -3.3, 9.4);
    (ball(belly, 3.9, 5.4).moved(0.0, 0.0, 5.4) + ball(4.2, 3.8, 3.8).moved(0.0, 0.0, 13.4)).painted(fur)
        + (ball(1.9, 1.6, 1.5).moved(0.0, -3.2, 12.6) + ball(2.6, 1.2, 3.0).moved(0.0, -3.0, 5.0)).painted(light)
        + ball(0.75, 0.5, 0.55).moved(0.0, -4.6, 13.1).painted(ink(BLACK))
        + side.mirrored(Vec3::X)
        + bow.painted(rng.matte(BRIGHT))
}

fn toy_car(rng: &mut RecipeRng) -> Mesh {
    let (paint, roof, rear) = (rng.glossy(BRIGHT), rng.between(5.6, 6.4), rng.one_of(&[-3.2, -5.4]));
    let cabin =
        extrude(&[[rear - 1.3, 3.6], [3.4, 3.6], [1.5, roof], [rear, roof]], 5.0).stood_up().moved(0.0, 2.5, 0.0);
    let top = block(1.8 - rear, 5.2, 0.3).moved((1.5 + rear) / 2.0, 0.0, roof)
        + block(0.6, 5.1, roof - 3.6).moved(-1.0, 0.0, 3.6);
    let tyre = rod([0.0, -0.6, 0.0], [0.0, 0.6, 0.0], 1.6).painted(ink(BLACK));
    let wheel = tyre + disc(0.8).stood_up().moved(0.0, 0.63, 0.0).painted(ink(0xD0D2D6));
    let lamp = |x: f32, colour: u32| ball(0.35, 0.65, 0.45).moved(x, 1.8, 2.6).painted(ink(colour));
    let side = wheel.moved(4.2, 2.9, 1.6).mirrored(Vec3::X) + lamp(6.85, 0xFFF6C8) + lamp(-6.85, 0xD01810);
    (rounded_box(14.0, 6.0, 2.8, 1.0).moved(0.0, 0.0, 1.0) + top).painted(paint)
        + cabin.painted(rng.glossy(&[0x9CC8E4, 0x28384A]))
        + side.mirrored(Vec3::Y)
}
