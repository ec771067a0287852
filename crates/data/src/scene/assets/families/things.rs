//! Tools, toys and other things of a household.

use glam::Vec3;

use super::Family::{self, HeldOut, Second, Third};
use super::{Build, decorated, paint};
use crate::scene::assets::recipes::parts::{BLACK, BRIGHT, DARK, METAL, PALE, WHITE, ink, steel, timber, writing};
use crate::scene::mesh::{
    Mesh, arc, ball, block, cylinder, extrude, lathe, loft, rgb, rod, rounded_box, sheet, sphere, tube,
};
use crate::scene::recipe_rng::RecipeRng;

pub const RECIPES: &[(&str, Build)] =
    recipes![book, candle, hammer, pen, rubber_duck, scissors, screwdriver, soap, sunglasses, teddy_bear, toy_car];

fn book(rng: &mut RecipeRng, family: Family) -> Mesh {
    let (cover, thick) = (paint(rng), if family == Second { rng.between(3.5, 5.0) } else { rng.between(1.8, 2.8) });
    let boards = block(15.0, 21.0, 0.3)
        + block(15.0, 21.0, 0.3).moved(0.0, 0.0, thick)
        + block(0.5, 21.0, thick).moved(-7.3, 0.0, 0.2);
    let front = match family {
        Second => sheet(9.0, 1.0).tiled([1, 2], [0.0, 2.4]).moved(0.0, 4.0, 0.0).painted(ink(0xD8B850)),
        Third => {
            sheet(12.0, 10.0).moved(0.0, -3.0, 0.0).painted(decorated(rng))
                + writing(12.0, 5.0, 1.6, rng.colour(PALE), rgb(BLACK)).moved(0.0, 6.0, 0.0)
        }
        HeldOut => {
            sheet(3.5, 21.0).moved(-5.7, 0.0, 0.0).painted(paint(rng))
                + writing(7.0, 4.0, 0.9, rgb(WHITE), rgb(BLACK)).moved(1.5, 3.0, 0.0)
        }
    };
    boards.painted(cover) + block(14.2, 20.2, thick).painted(ink(0xF0EAD8)) + front.moved(0.0, 0.0, thick + 0.35)
}

fn candle(rng: &mut RecipeRng, family: Family) -> Mesh {
    let (wax, holder) = (rng.matte(&[WHITE, 0xF0DFC0, 0xC8281E, 0x6B3A9C, 0x7CB890]), paint(rng));
    let (body, top) = match family {
        Second => (
            lathe(&[[0.0, 0.0], [4.0, 0.0], [3.8, 0.7], [0.9, 1.6], [0.9, 3.5], [1.9, 4.5]]).painted(holder)
                + cylinder(1.2, 10.0).moved(0.0, 0.0, 4.0).painted(wax),
            14.0,
        ),
        Third => {
            (cylinder(3.6, 10.5).painted(wax) + ball(0.6, 0.6, 2.0).moved(3.5, 0.0, 8.8).around(5).painted(wax), 10.5)
        }
        HeldOut => (block(5.6, 5.6, 11.5).painted(wax) + block(8.0, 8.0, 0.7).painted(holder), 11.5),
    };
    let flame = lathe(&[[0.1, 0.6], [0.7, 1.4], [0.0, 3.2]]).painted(ink(0xFFC030));
    body + (cylinder(0.12, 1.2).painted(ink(BLACK)) + flame).moved(0.0, 0.0, top)
}

fn hammer(rng: &mut RecipeRng, family: Family) -> Mesh {
    let (metal, finishes) = (rng.glossy_among(&[METAL, DARK]), [timber(rng), paint(rng)]);
    let shaft = rod([0.0; 3], [24.0, 0.0, 0.0], 1.1).painted(rng.one_of(&finishes));
    shaft
        + match family {
            Second => block(4.0, 10.0, 4.0).moved(24.0, 0.0, -2.0).painted(metal),
            Third => {
                extrude(&[[22.5, -5.0], [25.5, -5.0], [25.5, 1.5], [24.0, 6.5], [22.5, 1.5]], 2.6)
                    .moved(0.0, 0.0, -1.3)
                    .painted(metal)
                    + rod([0.0; 3], [11.0, 0.0, 0.0], 1.5).painted(paint(rng))
            }
            HeldOut => {
                (rod([24.0, -5.5, 0.0], [24.0, 2.5, 0.0], 1.7) + sphere(1.8).moved(24.0, 4.2, 0.0)).painted(metal)
            }
        }
}

fn pen(rng: &mut RecipeRng, family: Family) -> Mesh {
    let (barrel, trim) = (paint(rng), paint(rng));
    let tip = |radius: f32| lathe(&[[0.0, 0.0], [radius, 1.8]]).painted(ink(0xB0B4BA));
    let part = |radius: f32, from: f32, to: f32| cylinder(radius, to - from).moved(0.0, 0.0, from);
    let clip = block(0.3, 0.4, 4.0).moved(-0.9, 0.0, 10.4).painted(trim);
    let upright = match family {
        Second => part(0.8, 0.0, 10.5).painted(barrel) + part(0.95, 10.0, 14.5).painted(trim),
        Third => {
            tip(0.6)
                + part(0.7, 1.8, 5.5).painted(trim)
                + part(0.6, 5.5, 14.0).painted(barrel)
                + part(0.3, 14.0, 15.2).painted(trim)
                + clip
        }
        HeldOut => {
            tip(0.5)
                + lathe(&[[0.5, 1.8], [0.85, 6.0], [0.8, 13.0], [0.0, 15.0]]).painted(barrel)
                + part(0.9, 8.0, 8.6).painted(trim)
                + clip
        }
    };
    upright.laid_down()
}

fn rubber_duck(rng: &mut RecipeRng, family: Family) -> Mesh {
    let rubber = rng.glossy(&[0xF8D020, 0xF8D020, 0xF8E060, 0xF0B820]);
    let (body, head, height) = match family {
        Second => (ball(4.2, 3.6, 2.6).moved(0.0, 0.0, 2.6), 3.1, 7.0),
        Third => (
            loft(&[[-5.5, 5.0, 0.3, 0.3], [-3.0, 3.0, 2.8, 2.2], [2.0, 2.4, 3.4, 2.4], [4.4, 2.6, 1.0, 1.0]]),
            2.2,
            6.4,
        ),
        HeldOut => (
            rounded_box(9.0, 6.5, 4.0, 2.0)
                + ball(2.6, 0.8, 1.5).moved(-0.8, 3.2, 2.8).mirrored(Vec3::Y)
                + cylinder(1.4, 6.0).moved(2.2, 0.0, 0.0),
            2.3,
            7.4,
        ),
    };
    let face = ball(1.6, 1.4, 0.5).moved(head, 0.0, -0.4).painted(ink(0xF06818))
        + sphere(0.4).moved(0.7 * head, 0.6 * head, 0.35 * head).mirrored(Vec3::Y).painted(ink(BLACK));
    body.painted(rubber) + (sphere(head).painted(rubber) + face).moved(2.2, 0.0, height)
}

fn scissors(rng: &mut RecipeRng, family: Family) -> Mesh {
    let (metal, plastic) = (steel(rng), paint(rng));
    let (spread, long, finish) = match family {
        Second => (rng.between(14.0, 22.0), 1.0, plastic),
        Third => (rng.between(1.0, 5.0), 1.6, plastic),
        HeldOut => (rng.between(6.0, 12.0), 1.2, metal),
    };
    let ring = tube(&arc(1.8, 0.0, 360.0), 0.5).stretched(long, 1.0, 1.0).moved(-3.0 - 1.8 * long, -1.7, 0.3);
    let half =
        extrude(&[[-3.6, -1.2], [0.0, -0.8], [10.0, 0.2], [0.0, 0.9]], 0.4).painted(metal) + ring.painted(finish);
    half.turned(Vec3::Z, spread).mirrored(Vec3::Y)
}

fn screwdriver(rng: &mut RecipeRng, family: Family) -> Mesh {
    let (grip, trim) = (rng.glossy(BRIGHT), paint(rng));
    let handle = match family {
        Second => {
            cylinder(1.6, 9.0).painted(grip) + rod([1.4, 0.0, 1.0], [1.4, 0.0, 8.0], 0.35).around(6).painted(trim)
        }
        Third => {
            lathe(&[[0.0, 0.0], [1.7, 0.8], [1.8, 5.0], [1.0, 8.0], [1.5, 9.5], [0.0, 10.0]]).painted(grip)
                + cylinder(1.85, 2.0).moved(0.0, 0.0, 2.0).painted(trim)
        }
        HeldOut => {
            ball(2.0, 1.5, 4.6).moved(0.0, 0.0, 4.6).painted(timber(rng))
                + cylinder(0.9, 2.0).moved(0.0, 0.0, 8.4).painted(trim)
        }
    };
    (handle + (cylinder(0.35, 19.0) + block(0.2, 1.0, 2.0).moved(0.0, 0.0, 18.5)).painted(rng.glossy(METAL)))
        .laid_down()
}

fn soap(rng: &mut RecipeRng, family: Family) -> Mesh {
    let bar = rng.glossy_among(&[PALE, &[0xF0A8C0, 0x98D0A8, 0xA8C8F0, 0xE8C878]]);
    match family {
        Second => (rounded_box(9.0, 6.0, 3.0, 0.4) + rounded_box(6.0, 3.4, 3.25, 0.3)).painted(bar),
        Third => ball(4.8, 3.3, 1.7).painted(bar),
        HeldOut => {
            rounded_box(9.0, 6.2, 3.2, 0.9).painted(bar) + block(3.4, 6.3, 3.3).painted(rng.matte(&[0xC8A878, WHITE]))
        }
    }
}

fn sunglasses(rng: &mut RecipeRng, family: Family) -> Mesh {
    let (frame, tint) = (paint(rng), rng.glossy(&[BLACK, 0x2A1C14, 0x182838]));
    let (lens, rim) = match family {
        Second => (cylinder(2.5, 0.5), cylinder(2.8, 0.3)),
        Third => (rounded_box(5.2, 3.8, 0.7, 0.3), rounded_box(6.4, 4.8, 0.5, 0.3)),
        HeldOut => (
            extrude(&[[-3.4, 2.0], [-2.4, -1.8], [1.6, -2.4], [3.2, 2.2]], 0.5),
            block(7.0, 0.7, 0.7).moved(0.0, 2.3, 0.0),
        ),
    };
    let arm = (rod([6.6, 0.0, 3.8], [6.2, 11.0, 3.6], 0.3)
        + rod([6.2, 11.0, 3.6], [5.8, 13.5, 0.4], 0.3)
        + rod([0.0, 0.0, 3.6], [1.2, 0.0, 3.6], 0.3))
    .painted(frame);
    ((lens.painted(tint) + rim.painted(frame)).stood_up().moved(3.6, 0.0, 2.6) + arm).mirrored(Vec3::X)
}

fn teddy_bear(rng: &mut RecipeRng, family: Family) -> Mesh {
    let (fur, pale) = (rng.matte(&[0x9A6238, 0xC89858, 0x5E3820, 0xE8DCC8, 0xE8A8B8, 0x9098A0]), rng.matte(PALE));
    let (head, height, legs) = match family {
        Second => (5.2, 13.0, ball(2.0, 3.4, 2.0).moved(3.2, -3.4, 2.0)),
        Third => (3.6, 15.5, ball(2.1, 2.3, 3.6).moved(2.2, 0.0, 3.0)),
        HeldOut => (4.2, 13.5, rod([2.0, -1.0, 1.7], [5.5, -6.5, 1.7], 1.7)),
    };
    let face = sphere(0.36 * head).moved(0.75 * head, 0.0, 0.8 * head).painted(fur)
        + sphere(0.4).moved(0.36 * head, -0.88 * head, 0.25 * head).painted(ink(BLACK));
    let muzzle = ball(1.8, 1.5, 1.4).moved(0.0, -0.85 * head, -0.8).painted(pale)
        + sphere(0.6).moved(0.0, -0.85 * head - 1.3, -0.4).painted(ink(BLACK));
    let trunk = ball(4.2, 3.7, 5.0).moved(0.0, 0.0, height - head - 3.0).painted(if rng.chance(0.4) {
        paint(rng)
    } else {
        fur
    });
    let limbs =
        legs + ball(1.5, 1.6, 3.2).turned(Vec3::Y, -rng.between(20.0, 70.0)).moved(4.8, -0.8, height - head - 2.0);
    trunk
        + limbs.mirrored(Vec3::X).painted(fur)
        + (sphere(head).painted(fur) + face.mirrored(Vec3::X) + muzzle).moved(0.0, 0.0, height)
}

fn toy_car(rng: &mut RecipeRng, family: Family) -> Mesh {
    let (paint, glass) = (rng.glossy(BRIGHT), rng.glossy(&[0x203040, 0x9CC8E8]));
    let cabin = |length: f32, x: f32| {
        block(length, 5.2, 2.0).moved(x, 0.0, 3.6).painted(glass)
            + block(length + 0.2, 5.4, 0.5).moved(x, 0.0, 5.6).painted(paint)
    };
    let body = match family {
        Second => block(14.0, 6.0, 2.6).moved(0.0, 0.0, 1.0).painted(paint) + cabin(4.0, 1.5),
        Third => rounded_box(14.0, 6.0, 2.8, 1.0).moved(0.0, 0.0, 1.0).painted(paint) + cabin(9.5, -1.6),
        HeldOut => {
            ball(7.0, 3.1, 1.9).moved(0.0, 0.0, 2.6).painted(paint)
                + ball(3.4, 2.4, 2.0).moved(-0.6, 0.0, 3.8).painted(glass)
        }
    };
    let wheel = cylinder(1.6, 1.2).painted(ink(BLACK)) + cylinder(0.7, 1.3).painted(ink(0xC4C7CC));
    body + wheel.stood_up().moved(4.2, -2.3, 1.6).mirrored(Vec3::X).mirrored(Vec3::Y)
}
