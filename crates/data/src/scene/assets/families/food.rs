//! Things to eat.

use std::f32::consts::PI;

use glam::Vec3;

use super::Family::{self, HeldOut, Second, Third};
use super::{Build, paint};
use crate::scene::assets::recipes::parts::{PALE, ink};
use crate::scene::mesh::{
    Mesh, Pattern3d, arc, ball, block, curve, cylinder, disc, extrude, lathe, loft, rgb, rod, sphere, sweep, tube,
};
use crate::scene::recipe_rng::RecipeRng;

pub const RECIPES: &[(&str, Build)] =
    recipes![apple, banana, broccoli, burger, carrot, cupcake, donut, orange, pizza_slice];

const GREEN: &[u32] = &[0x2F7B36, 0x4CA040, 0x2E9A68, 0x6AAE3A];
const BREAD: &[u32] = &[0xD49040, 0xE8B070, 0xB87038, 0xF0C890];
const ICING: &[u32] = &[0xF27FB0, 0x4A2816, 0xFAF2E0, 0x9A6AD0, 0xF6E090];

fn leaf(rng: &mut RecipeRng, height: f32) -> Mesh {
    ball(1.7, 0.8, 0.2).turned(Vec3::Y, -25.0).moved(1.6, 0.0, height).painted(rng.matte(GREEN))
}

fn apple(rng: &mut RecipeRng, family: Family) -> Mesh {
    let peel = rng.glossy(&[0xD02828, 0xE05040, 0x9CC840, 0xA81820, 0xD8C040]);
    let stem = rod([0.0, 0.0, 6.0], [0.2, 0.0, 8.6], 0.3).painted(ink(0x5A3A1C));
    let body = match family {
        Second => lathe(&[[0.0, 0.3], [2.2, 0.0], [4.0, 2.8], [4.2, 5.4], [2.4, 7.2], [0.0, 6.5]]).painted(peel),
        Third => lathe(&curve(&[[0.0, 0.5], [3.6, -0.5], [4.9, 3.5], [3.4, 7.2], [0.0, 6.2]])).painted(peel.with(
            Pattern3d::Mottle,
            rgb(0xD8B048),
            [2.5, 2.5, 7.0],
        )),
        HeldOut => ball(2.9, 2.9, 3.7).moved(1.3, 0.0, 3.7).around(5).painted(peel),
    };
    if rng.chance(0.6) { body + stem + leaf(rng, 8.0) } else { body + stem }
}

fn banana(rng: &mut RecipeRng, family: Family) -> Mesh {
    let peel = rng.matte(&[0xF2D232, 0xF8C850, 0xD8D048, 0xE8B830]);
    let fruit = |radius: f32, bend: f32, girth: f32| {
        sweep(&arc(radius, 90.0 - bend, 90.0 + bend), |along| 0.45 + girth * (along * PI).sin().abs().powf(0.4))
            .painted(peel)
            + tube(&arc(radius, 90.0 + bend, 90.0 + bend + 110.0 / radius), 0.5).painted(ink(0x6A5424))
    };
    match family {
        Second => fruit(20.0, 26.0, 1.6),
        Third => fruit(9.0, 66.0, 1.7).turned(Vec3::X, -rng.between(0.0, 80.0)),
        HeldOut => {
            fruit(13.0, 42.0, 1.1).stretched(1.0, 1.3, 1.5)
                + ball(3.0, 0.8, 0.3).moved(1.0, 16.9, 2.1).painted(ink(0x7A5420))
        }
    }
}

fn broccoli(rng: &mut RecipeRng, family: Family) -> Mesh {
    let (buds, stalk) = (rng.matte(GREEN), rng.matte(&[0x9CC262, 0x70B860]));
    let trunk = lathe(&[[0.0, 0.0], [1.9, 0.0], [1.5, 3.0], [3.2, 7.0]]).painted(stalk);
    match family {
        Second => {
            trunk
                + (ball(2.9, 2.9, 2.6).moved(3.0, 0.0, 8.0).around(4) + sphere(3.2).moved(0.0, 0.0, 9.5)).painted(buds)
        }
        Third => (trunk
            + ball(5.5, 5.5, 3.4).moved(0.0, 0.0, 8.5).painted(buds.with(Pattern3d::Specks, rgb(0x1C4418), [0.9; 3])))
        .turned(Vec3::Y, 60.0),
        HeldOut => {
            let ring = |reach: f32, height: f32, count| ball(1.7, 1.7, 1.6).moved(reach, 0.0, height).around(count);
            (trunk + (ring(4.0, 7.4, 9) + ring(2.2, 9.4, 5)).painted(buds)).turned(Vec3::Y, rng.one_of(&[0.0, 62.0]))
        }
    }
}

fn burger(rng: &mut RecipeRng, family: Family) -> Mesh {
    let (bun, meat, green) = (rng.matte(BREAD), rng.matte(&[0x4E2C1A, 0x7A4428]), rng.matte(GREEN));
    let patty = |z: f32| cylinder(5.2, 1.5).moved(0.0, 0.0, z).painted(meat);
    let cheese = |z: f32| block(8.6, 8.6, 0.35).moved(0.0, 0.0, z).painted(ink(0xF5BC22));
    let top = |z: f32, dome: f32| {
        lathe(&[[5.0, z], [5.0, z + 0.4 * dome], [3.2, z + dome], [0.0, z + 1.1 * dome]]).painted(bun)
    };
    let filled = match family {
        Second => patty(1.6) + cheese(3.1) + top(3.4, 3.0),
        Third => {
            patty(1.6)
                + cheese(3.1)
                + patty(3.5)
                + cylinder(5.6, 0.5).moved(0.0, 0.0, 5.0).painted(green)
                + top(5.5, 2.6)
        }
        HeldOut => {
            let slices = cylinder(2.6, 0.7).moved(2.8, 0.0, 3.6).around(4).painted(ink(0xCC2A1C));
            ball(6.0, 6.0, 0.5).moved(0.0, 0.0, 1.8).painted(green)
                + patty(2.1)
                + slices
                + ball(5.2, 5.2, 2.2).moved(0.0, 0.0, 5.9).painted(bun)
        }
    };
    cylinder(4.9, 1.6).painted(bun) + filled
}

fn carrot(rng: &mut RecipeRng, family: Family) -> Mesh {
    let (skin, green) = (rng.matte(&[0xF07412, 0xF89040, 0xE06420]), rng.matte(GREEN));
    let root = |girth: f32, length: f32| {
        lathe(&[[0.0, 0.0], [0.4 * girth, 0.2 * length], [girth, 0.85 * length], [0.7 * girth, length], [0.0, length]])
            .painted(skin)
    };
    let upright = match family {
        Second => {
            root(2.5, 13.0) + ball(1.3, 0.5, 3.2).turned(Vec3::Y, 20.0).moved(1.0, 0.0, 15.6).around(3).painted(green)
        }
        Third => root(1.8, 18.0) + cylinder(0.6, 1.5).moved(0.0, 0.0, 18.0).painted(green),
        HeldOut => root(1.9, 13.0) + rod([0.0, 0.0, 13.0], [1.8, 0.0, 20.0], 0.3).around(6).painted(green),
    };
    upright.laid_down()
}

fn cupcake(rng: &mut RecipeRng, family: Family) -> Mesh {
    let (case, cream) = (lathe(&[[0.0, 0.0], [2.7, 0.0], [3.6, 3.8]]).painted(paint(rng)), rng.matte(ICING));
    case + match family {
        Second => {
            lathe(&[[3.9, 3.7], [3.6, 5.2], [2.0, 6.8], [0.0, 7.2]]).painted(cream)
                + sphere(0.9).moved(0.0, 0.0, 7.8).painted(ink(0xD02030))
        }
        Third => lathe(&[[3.7, 3.7], [3.5, 5.0], [2.4, 5.3], [2.3, 6.5], [1.2, 6.9], [0.0, 8.8]]).painted(cream),
        HeldOut => {
            ball(4.0, 4.0, 1.7).moved(0.0, 0.0, 4.2).painted(rng.matte(BREAD))
                + (sphere(1.2).moved(2.0, 0.0, 6.0).around(6) + sphere(1.5).moved(0.0, 0.0, 7.0)).painted(cream)
        }
    }
}

fn donut(rng: &mut RecipeRng, family: Family) -> Mesh {
    let (dough, icing) = (rng.matte(BREAD), rng.glossy(ICING));
    let ring = |reach: f32, girth: f32| tube(&arc(reach, 0.0, 360.0), girth);
    match family {
        Second => ring(3.2, 1.7).painted(rng.one_of(&[dough, icing])),
        Third => {
            lathe(&[[1.6, 0.0], [4.2, 0.0], [5.0, 1.0], [5.0, 1.9], [1.2, 1.9], [1.6, 0.0]]).painted(dough)
                + lathe(&[[5.0, 1.9], [4.1, 3.1], [2.0, 3.1], [1.2, 1.9]]).painted(icing)
        }
        HeldOut => {
            let drizzled = icing.with(Pattern3d::Seams, rng.colour(PALE), [1.6, 0.0, 0.0]);
            ring(3.3, 1.5).painted(dough) + ring(3.3, 1.3).moved(0.0, 0.0, 0.5).painted(drizzled)
        }
    }
}

fn orange(rng: &mut RecipeRng, family: Family) -> Mesh {
    let peel = rng.matte(&[0xF5860F, 0xF89838, 0xE87018, 0xF8A828]);
    match family {
        Second => sphere(4.0).painted(peel) + leaf(rng, 4.2),
        Third => {
            lathe(&[[0.0, 0.0], [2.4, 0.3], [4.1, 2.4], [4.1, 4.8], [2.4, 7.0], [0.0, 7.3]]).painted(peel)
                + cylinder(0.6, 0.6).moved(0.0, 0.0, 7.1).painted(rng.matte(GREEN))
        }
        HeldOut => (ball(4.3, 4.3, 3.5) + ball(1.3, 1.3, 0.9).moved(0.0, 0.0, 3.2)).painted(peel.with(
            Pattern3d::Specks,
            rgb(0xD86A10),
            [0.4; 3],
        )),
    }
}

fn pizza_slice(rng: &mut RecipeRng, family: Family) -> Mesh {
    let half = match family {
        Second => 6.8,
        Third => 4.8,
        HeldOut => 5.8,
    };
    let wedge = |height| extrude(&[[0.0, 0.0], [15.0, -half], [16.0, 0.0], [15.0, half]], height);
    let (crust, cheese) = (rng.matte(BREAD), rng.matte(&[0xF5CC50, 0xF8E098, 0xF0A840]));
    let on_top = |part: Mesh| -> Mesh {
        [(6.0, 0.0), (10.0, 1.8), (12.5, -2.2)].into_iter().map(|(x, y)| part.clone().moved(x, y, 1.25)).sum()
    };
    let topping = match family {
        Second => wedge(1.2).painted(cheese) + on_top(disc(1.4).painted(ink(0xC03828))),
        Third => wedge(1.2).painted(cheese.with(Pattern3d::Patches, rgb(0xC84020), [2.0; 3])),
        HeldOut => {
            wedge(1.2).painted(ink(0xC84020))
                + on_top(
                    ball(1.7, 1.4, 0.3).painted(cheese)
                        + ball(1.0, 0.5, 0.4).moved(1.4, 0.0, 0.2).painted(rng.matte(GREEN)),
                )
        }
    };
    topping
        + loft(&[[-half, 1.0, 0.9, 0.9], [0.0, 1.1, 1.3, 1.1], [half, 1.0, 0.9, 0.9]])
            .turned(Vec3::Z, 90.0)
            .moved(15.4, 0.0, 0.0)
            .painted(crust)
}
