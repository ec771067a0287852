//! Things with screens, keys or wires.

use glam::Vec3;

use super::Family::{self, HeldOut, Second, Third};
use super::{Build, paint};
use crate::scene::assets::recipes::parts::{BLACK, BRIGHT, DARK, METAL, PALE, WHITE, ink, screen};
use crate::scene::mesh::{Material, Mesh, arc, ball, block, cylinder, disc, rod, rounded_box, sheet, tube};
use crate::scene::recipe_rng::RecipeRng;

pub const RECIPES: &[(&str, Build)] =
    recipes![alarm_clock, calculator, computer_mouse, headphones, keyboard, laptop, phone, remote_control];

/// A housing, and keys that stand out from it.
fn plastics(rng: &mut RecipeRng) -> (Material, Material) {
    let (dark, light) = (rng.glossy(DARK), rng.glossy_among(&[METAL, PALE]));
    let choices = [(dark, light), (light, dark), (dark, ink(0x585C64)), (rng.glossy(BRIGHT), light)];
    rng.one_of(&choices)
}

fn alarm_clock(rng: &mut RecipeRng, family: Family) -> Mesh {
    let case = paint(rng);
    let hands = (rod([0.0; 3], [0.0, 3.6, 0.0], 0.25) + rod([0.0; 3], [2.2, -1.0, 0.0], 0.3))
        .turned(Vec3::Z, rng.between(0.0, 360.0));
    let dial = (disc(4.6).painted(ink(WHITE))
        + (hands + sheet(0.4, 0.8).moved(0.0, 3.9, 0.05).around(12)).painted(ink(BLACK)))
    .stood_up();
    match family {
        Second => {
            rounded_box(11.5, 5.5, 11.5, 1.5).painted(case)
                + dial.moved(0.0, -2.8, 5.8)
                + block(5.0, 2.5, 0.8).moved(0.0, 0.0, 11.5).painted(paint(rng))
        }
        Third => {
            let bell = ball(2.6, 2.6, 1.4).turned(Vec3::Y, 35.0).moved(3.8, 0.0, 12.4)
                + rod([2.5, 0.0, 3.0], [4.2, 0.0, 0.0], 0.6);
            cylinder(5.4, 5.0).stood_up().moved(0.0, 2.5, 6.6).painted(case)
                + bell.mirrored(Vec3::X).painted(paint(rng))
                + dial.moved(0.0, -2.55, 6.6)
        }
        HeldOut => {
            (cylinder(5.6, 5.0).stood_up().moved(0.0, 2.5, 7.0)
                + block(11.2, 5.0, 7.0)
                + cylinder(1.2, 1.2).moved(0.0, 0.0, 12.4))
            .painted(case)
                + dial.moved(0.0, -2.55, 7.0)
        }
    }
}

fn calculator(rng: &mut RecipeRng, family: Family) -> Mesh {
    let (case, keys) = plastics(rng);
    let (width, key, counts) = match family {
        Second => (11.5, block(1.9, 1.6, 0.5), [5, 4]),
        Third => (7.5, rounded_box(1.1, 0.9, 0.4, 0.3), [5, 7]),
        HeldOut => (9.5, cylinder(0.85, 0.4), [4, 4]),
    };
    let pitch = [(width - 0.8) / counts[0] as f32, 9.0 / counts[1] as f32];
    rounded_box(width, 15.0, 1.4, 0.7).painted(case)
        + key.tiled(counts, pitch).moved(0.0, -2.4, 1.4).painted(keys)
        + block(width - 1.6, 3.2, 0.3).moved(0.0, 4.9, 1.3).painted(rng.matte(&[0x9CB090, 0xB8C4B0, 0x70A0A0]))
}

fn computer_mouse(rng: &mut RecipeRng, family: Family) -> Mesh {
    let (case, trim) = plastics(rng);
    let wheel = |height| ball(1.0, 0.4, 0.8).moved(3.0, 0.0, height).painted(trim);
    match family {
        Second => {
            rounded_box(11.0, 6.2, 3.0, 2.6).painted(case)
                + wheel(2.8)
                + block(4.5, 0.2, 0.1).moved(2.6, 0.0, 3.0).painted(ink(BLACK))
        }
        Third => {
            ball(5.6, 3.2, 2.0).moved(0.0, 0.0, 1.8).painted(case)
                + ball(2.6, 1.3, 1.0).moved(2.6, 1.3, 2.5).mirrored(Vec3::Y).painted(trim)
                + wheel(3.2)
        }
        HeldOut => {
            (ball(4.0, 3.5, 2.2).moved(-1.6, 0.0, 2.2) + rounded_box(8.0, 5.6, 2.6, 2.0).moved(1.8, 0.0, 0.0))
                .painted(case)
                + wheel(2.8)
        }
    }
}

fn headphones(rng: &mut RecipeRng, family: Family) -> Mesh {
    let (band, pads) = (paint(rng), rng.matte(DARK));
    let (cup, girth, lean) = match family {
        Second => (cylinder(4.2, 3.0).laid_down(), 0.9, 0.0),
        Third => (rounded_box(7.0, 8.5, 2.8, 2.2).laid_down(), 0.5, 0.0),
        HeldOut => (ball(2.2, 4.6, 3.6).moved(1.6, 0.0, 0.0), 0.7, 14.0),
    };
    let ear = cup.painted(band) + ball(1.3, 3.6, 3.4).moved(-0.4, 0.0, 0.0).painted(pads);
    tube(&arc(7.8, -10.0, 190.0), girth).stretched(1.0, 1.2, 1.8).painted(band)
        + ear.turned(Vec3::Z, -lean).moved(5.2, -3.6, 0.0).mirrored(Vec3::X)
}

fn keyboard(rng: &mut RecipeRng, family: Family) -> Mesh {
    let (case, keys) = plastics(rng);
    let (height, field) = match family {
        Second => (
            2.0,
            block(1.6, 1.6, 0.9).tiled([11, 4], [2.0, 2.0]).moved(-3.4, 1.0, 0.0)
                + block(1.6, 1.6, 0.9).tiled([3, 5], [2.0, 2.0]).moved(11.6, 0.0, 0.0),
        ),
        Third => (0.9, block(1.75, 1.6, 0.3).tiled([14, 4], [2.05, 1.95]).moved(0.0, 1.0, 0.0)),
        HeldOut => (1.5, cylinder(0.9, 0.7).tiled([13, 4], [2.2, 2.0]).moved(0.0, 1.0, 0.0)),
    };
    rounded_box(30.0, 11.5, height, 0.6).painted(case)
        + (field + block(11.0, 1.6, 0.6).moved(-2.0, -4.0, 0.0)).moved(0.0, 0.0, height).painted(keys)
}

fn laptop(rng: &mut RecipeRng, family: Family) -> Mesh {
    let (case, keys) = plastics(rng);
    let (thick, opening, border) = match family {
        Second => (2.4, rng.between(88.0, 100.0), 3.0),
        Third => (0.9, rng.between(105.0, 118.0), 0.2),
        HeldOut => (1.5, rng.between(75.0, 88.0), 1.5),
    };
    let lid = (rounded_box(29.0, 19.0, 0.7, 0.3).moved(0.0, 0.0, -0.7).painted(case)
        + screen(rng, 29.0 - border, 19.0 - border))
    .moved(0.0, 9.5, 0.0);
    rounded_box(29.0, 20.0, thick, 0.4).painted(case)
        + (block(1.8, 1.6, 0.2).tiled([12, 4], [2.15, 2.0]).moved(0.0, 3.5, 0.0)
            + block(9.0, 5.5, 0.05).moved(0.0, -5.5, 0.0))
        .moved(0.0, 0.0, thick)
        .painted(keys)
        + lid.turned(Vec3::X, 180.0 - opening).moved(0.0, 9.8, thick)
}

fn phone(rng: &mut RecipeRng, family: Family) -> Mesh {
    let case = paint(rng);
    match family {
        Second => {
            rounded_box(7.6, 15.0, 1.0, 0.5).painted(case)
                + screen(rng, 7.2, 11.8).moved(0.0, 0.2, 1.0)
                + disc(0.55).moved(0.0, -6.6, 1.05).painted(ink(0x808088))
        }
        Third => {
            let icons = sheet(1.1, 1.1).tiled([4, 6], [1.6, 2.0]).moved(0.0, 0.0, 1.05).painted(rng.matte(PALE));
            rounded_box(7.4, 15.5, 0.85, 0.4).painted(case) + screen(rng, 7.2, 15.0).moved(0.0, 0.0, 0.85) + icons
        }
        HeldOut => rounded_box(8.4, 15.6, 1.4, 1.4).painted(case) + screen(rng, 6.6, 13.4).moved(0.0, 0.0, 1.4),
    }
}

fn remote_control(rng: &mut RecipeRng, family: Family) -> Mesh {
    let (case, keys) = plastics(rng);
    let power = cylinder(0.55, 0.3).moved(8.0, 1.1, 0.0).painted(ink(0xD02820));
    let (body, buttons) = match family {
        Second => (block(19.0, 5.0, 1.8), block(0.9, 0.9, 0.3).tiled([9, 3], [1.6, 1.4]).moved(-1.0, 0.0, 0.0)),
        Third => (
            rounded_box(19.0, 4.4, 1.8, 2.0),
            cylinder(1.7, 0.25).moved(4.0, 0.0, 0.0)
                + cylinder(0.6, 0.3).tiled([3, 2], [1.9, 1.8]).moved(-1.5, 0.0, 0.0),
        ),
        HeldOut => (
            rounded_box(10.0, 5.6, 1.8, 1.5).moved(4.5, 0.0, 0.0)
                + rounded_box(12.0, 4.2, 1.8, 1.8).moved(-3.5, 0.0, 0.0),
            cylinder(0.5, 0.3).tiled([4, 3], [1.5, 1.5]).moved(3.8, 0.0, 0.0)
                + block(2.6, 0.9, 0.3).tiled([2, 2], [3.4, 1.6]).moved(-3.5, 0.0, 0.0),
        ),
    };
    body.painted(case) + (buttons.painted(keys) + power).moved(0.0, 0.0, 1.8)
}
