//! Things to eat and drink from.

use glam::Vec3;

use super::Family::{self, HeldOut, Second, Third};
use super::{Build, decorated, paint};
use crate::scene::assets::recipes::parts::{METAL, PALE, WHITE, steel, timber};
use crate::scene::mesh::{Material, Mesh, arc, ball, block, curve, cylinder, extrude, lathe, rod, rounded_box, tube};
use crate::scene::recipe_rng::RecipeRng;

pub const RECIPES: &[(&str, Build)] = recipes![bottle, bowl, can, fork, knife, mug, plate, spoon, teapot, wine_glass];

/// An open vessel whose wall has this outer profile.
fn hollow(outer: &[[f32; 2]], wall: f32, outside: Material, inside: Material) -> Mesh {
    let floor = outer[0][1] + wall;
    let inner = outer.iter().rev().map(|&[radius, height]| [radius - wall, height.max(floor)]);
    let rim = outer.last().copied().into_iter();
    lathe(&[&[[0.0, outer[0][1]]], outer].concat()).painted(outside)
        + lathe(&Vec::from_iter(rim.chain(inner).chain([[0.0, floor]]))).painted(inside)
}

fn china(rng: &mut RecipeRng) -> (Material, Material) {
    let (outside, white) = (decorated(rng), rng.glossy_among(&[PALE, &[WHITE]]));
    (rng.one_of(&[outside, outside, white]), rng.one_of(&[outside, white]))
}

fn blade(rng: &mut RecipeRng) -> Material {
    let finishes = [steel(rng), rng.glossy(METAL), rng.matte(&[0x8890A8, 0xB8C0D8])];
    rng.one_of(&finishes)
}

fn grip(rng: &mut RecipeRng, metal: Material) -> Material {
    let finishes = [metal, timber(rng), paint(rng)];
    rng.one_of(&finishes)
}

fn bottle(rng: &mut RecipeRng, family: Family) -> Mesh {
    let (body, cap, band) = (paint(rng), paint(rng), decorated(rng));
    let sleeve = |radius: f32, from: f32, to: f32| lathe(&[[radius, from], [radius, to]]).painted(band);
    match family {
        Second => {
            lathe(&[[0.0, 0.0], [3.8, 0.0], [3.8, 13.0], [1.4, 16.5], [1.3, 24.0]]).painted(body)
                + cylinder(1.4, 2.0).moved(0.0, 0.0, 23.5).painted(cap)
                + sleeve(3.86, 4.0, rng.between(4.1, 11.0))
        }
        Third => {
            let squeezed = lathe(&[[0.0, 0.0], [4.2, 0.0], [4.4, 12.0], [2.2, 16.0]]).painted(body)
                + sleeve(4.45, 4.0, rng.between(4.1, 10.0));
            squeezed.stretched(1.0, rng.between(0.7, 1.0), 1.0)
                + lathe(&[[2.3, 15.8], [2.3, 17.8], [0.9, 18.0], [0.4, 21.0], [0.0, 21.0]]).painted(cap)
        }
        HeldOut => {
            rounded_box(7.0, 7.0, 15.0, 1.6).painted(body)
                + rounded_box(7.15, 7.15, 5.0, 1.0).moved(0.0, 0.0, 5.0).painted(band)
                + cylinder(1.4, 5.0).moved(0.0, 0.0, 15.0).painted(body)
                + cylinder(1.8, 2.0).moved(0.0, 0.0, 20.0).painted(cap)
        }
    }
}

fn bowl(rng: &mut RecipeRng, family: Family) -> Mesh {
    let ((outside, inside), wood) = (china(rng), timber(rng));
    match family {
        Second => hollow(&[[4.0, 0.0], [7.0, 2.8], [8.0, 6.0]], rng.between(0.4, 1.0), outside, inside),
        Third => {
            let plain = rng.one_of(&[outside, outside, wood]);
            hollow(&curve(&[[3.5, 0.0], [7.6, 1.0], [7.6, 5.6], [8.4, 6.0]]), 0.5, plain, plain)
        }
        HeldOut => cylinder(3.2, 1.2).painted(outside) + hollow(&[[2.8, 1.0], [8.0, 7.5]], 0.5, outside, inside),
    }
}

fn can(rng: &mut RecipeRng, family: Family) -> Mesh {
    let (metal, wrap, print) = (blade(rng), decorated(rng), paint(rng));
    let band = |radius: f32, from: f32, to: f32| lathe(&[[radius, from], [radius, to]]);
    let rims = |radius: f32, top: f32| {
        (tube(&arc(radius, 0.0, 360.0), 0.25).moved(0.0, 0.0, top) + cylinder(radius + 0.15, 0.5)).painted(metal)
    };
    match family {
        Second => cylinder(4.0, 10.5).painted(metal) + rims(4.0, 10.5) + band(4.05, 1.0, 9.5).painted(wrap),
        Third => {
            lathe(&[[2.6, 0.0], [3.3, 1.0], [3.3, 10.5], [2.6, 12.0]]).painted(wrap)
                + cylinder(2.65, 12.1).painted(metal)
                + ball(2.2, 0.7, 2.6).moved(0.0, -2.8, 6.0).around(2).painted(print)
        }
        HeldOut => {
            cylinder(3.7, 11.0).painted(metal)
                + rims(3.7, 11.0)
                + band(3.75, 0.6, 5.5).painted(wrap)
                + band(3.75, 5.5, 10.4).painted(print)
                + tube(&arc(1.0, 0.0, 360.0), 0.2).moved(1.6, 0.0, 11.2).painted(metal)
        }
    }
}

fn fork(rng: &mut RecipeRng, family: Family) -> Mesh {
    let metal = blade(rng);
    let (tines, handle) = match family {
        Second => (3, block(13.0, 1.5, 0.7).moved(6.5, 0.0, 0.0).painted(metal)),
        Third => (
            4,
            (rod([0.0, 0.0, 0.8], [9.5, 0.0, 0.8], 0.85).painted(grip(rng, metal)))
                + block(4.0, 0.8, 0.5).moved(11.0, 0.0, 0.3).painted(metal),
        ),
        HeldOut => (
            4,
            extrude(&[[0.0, -0.9], [1.5, -1.4], [13.0, -0.4], [13.0, 0.4], [1.5, 1.4], [0.0, 0.9]], 0.5)
                .painted(grip(rng, metal)),
        ),
    };
    let prongs =
        block(5.0, 1.9 / tines as f32, 0.4).tiled([1, tines], [0.0, 3.0 / (tines - 1) as f32]).moved(17.2, 0.0, 0.2);
    handle
        + (extrude(&[[12.5, -0.5], [14.0, -1.8], [15.0, -1.8], [15.0, 1.8], [14.0, 1.8], [12.5, 0.5]], 0.6) + prongs)
            .painted(metal)
}

fn knife(rng: &mut RecipeRng, family: Family) -> Mesh {
    let metal = blade(rng);
    let handle = grip(rng, metal);
    match family {
        Second => {
            extrude(&[[9.0, -4.0], [18.0, -3.6], [25.0, 1.0], [9.0, 1.0]], 0.4).moved(0.0, 0.0, 0.5).painted(metal)
                + block(9.0, 2.2, 1.5).moved(4.5, 0.0, 0.0).painted(handle)
        }
        Third => {
            extrude(&[[11.0, -1.5], [20.0, -1.7], [22.5, -0.6], [23.0, 0.4], [22.0, 0.8], [11.0, 0.8]], 0.4)
                .painted(metal)
                + rounded_box(11.4, 1.6, 0.9, 0.5).moved(5.7, 0.0, 0.0).painted(handle)
        }
        HeldOut => {
            extrude(&[[10.0, -1.4], [21.0, -1.2], [25.0, 0.0], [21.0, 1.2], [10.0, 1.4]], 0.3)
                .moved(0.0, 0.0, 0.8)
                .painted(metal)
                + ball(5.4, 1.4, 1.0).moved(4.8, 0.0, 1.0).painted(handle)
                + block(0.7, 3.2, 1.6).moved(10.0, 0.0, 0.2).painted(metal)
        }
    }
}

fn mug(rng: &mut RecipeRng, family: Family) -> Mesh {
    let (outside, inside) = china(rng);
    let (body, handle) = match family {
        Second => {
            let handle = tube(
                &[[4.0, 7.8], [6.8, 7.6], [7.0, 7.2], [7.0, 3.0], [6.8, 2.6], [4.0, 2.4]]
                    .map(|[x, z]| Vec3::new(x, 0.0, z)),
                0.7,
            );
            (hollow(&[[4.3, 0.0], [4.3, 9.6]], 0.7, outside, inside), handle)
        }
        Third => (
            hollow(&curve(&[[2.6, 0.0], [4.8, 1.5], [5.0, 8.0]]), 0.45, outside, inside),
            tube(&arc(2.1, -115.0, 115.0), 0.55).stood_up().moved(5.6, 0.0, 4.8),
        ),
        HeldOut => (
            hollow(&[[4.8, 0.0], [4.8, 1.0], [3.7, 8.5], [4.1, 10.2]], 0.4, outside, inside),
            tube(&arc(3.2, -95.0, 105.0), 0.5).stood_up().moved(4.2, 0.0, 5.2),
        ),
    };
    let coffee = cylinder(3.7, 0.1).moved(0.0, 0.0, 7.0).painted(rng.matte(&[0x3A2012, 0x8A5A34]));
    let mug = body + handle.painted(outside);
    if rng.chance(0.3) { mug + coffee } else { mug }
}

fn plate(rng: &mut RecipeRng, family: Family) -> Mesh {
    let (outside, inside) = china(rng);
    match family {
        Second => hollow(&[[7.0, 0.0], [10.0, 1.7]], 0.7, outside, inside),
        Third => {
            lathe(&[[0.0, 0.4], [6.5, 0.4], [7.4, 1.5]]).painted(inside)
                + lathe(&[[7.4, 1.5], [10.0, 1.7], [10.0, 1.1], [6.8, 0.0]]).painted(outside)
        }
        HeldOut => {
            hollow(&[[9.4, 0.0], [10.0, 0.5], [10.0, 1.8]], 0.5, outside, outside)
                + tube(&arc(6.5, 0.0, 360.0), 0.25).moved(0.0, 0.0, 0.4).painted(inside)
        }
    }
}

fn spoon(rng: &mut RecipeRng, family: Family) -> Mesh {
    let metal = blade(rng);
    let finish = grip(rng, metal);
    let scoop = |long: f32, wide: f32| {
        lathe(&[[0.0, 0.0], [0.7, 0.4], [1.0, 1.2], [0.85, 1.2], [0.0, 0.3]]).stretched(long, wide, 1.0)
    };
    match family {
        Second => (block(13.0, 1.4, 0.7).moved(6.5, 0.0, 0.4) + scoop(3.2, 2.4).moved(15.6, 0.0, 0.0)).painted(metal),
        Third => (rod([0.0, 0.0, 0.7], [14.0, 0.0, 0.9], 0.65) + scoop(2.9, 2.8).moved(16.4, 0.0, 0.0)).painted(finish),
        HeldOut => {
            extrude(&[[0.0, -0.9], [1.5, -1.3], [12.0, -0.35], [12.0, 0.35], [1.5, 1.3], [0.0, 0.9]], 0.9)
                .painted(finish)
                + scoop(3.8, 2.1).moved(15.4, 0.0, 0.0).painted(metal)
        }
    }
}

fn teapot(rng: &mut RecipeRng, family: Family) -> Mesh {
    let (glaze, trim) = (decorated(rng), paint(rng));
    let spout = lathe(&[[1.6, 0.0], [0.7, 8.0]]).turned(Vec3::Y, 48.0).moved(4.6, 0.0, 3.6);
    let side_handle = tube(&arc(3.4, 80.0, 280.0), 0.6).stood_up().moved(-5.6, 0.0, 6.0);
    let (body, handle, top) = match family {
        Second => (
            lathe(&curve(&[[4.5, 0.0], [8.0, 3.0], [6.0, 8.0], [0.0, 8.4]])),
            tube(&arc(5.0, 0.0, 180.0), 0.45).stood_up().moved(0.0, 0.0, 7.4),
            8.2,
        ),
        Third => (lathe(&[[0.0, 0.0], [6.5, 0.0], [4.2, 12.0], [0.0, 12.4]]), side_handle, 12.2),
        HeldOut => (rounded_box(11.5, 11.5, 10.0, 3.0), side_handle, 10.0),
    };
    (body + spout).painted(glaze)
        + (handle + (cylinder(3.0, 0.6) + ball(1.0, 1.0, 1.0).moved(0.0, 0.0, 1.3)).moved(0.0, 0.0, top)).painted(trim)
}

fn wine_glass(rng: &mut RecipeRng, family: Family) -> Mesh {
    let glass = rng.glossy(&[0xD2E2E8, 0xE8EEF4, 0xA8C8E0, 0xC8C8D8]);
    let wine = rng.glossy(&[0x6A0E22, 0xE2C860, 0xC8D4DC, 0xB8C8D4]);
    let cup = match family {
        Second => hollow(&[[0.6, 8.0], [4.0, 10.5], [4.3, 13.0], [3.4, 18.0]], 0.3, glass, wine),
        Third => hollow(&curve(&[[0.6, 6.0], [4.6, 7.0], [4.4, 16.0]]), 0.3, glass, wine),
        HeldOut => hollow(&curve(&[[0.6, 8.0], [4.4, 10.0], [2.8, 15.0], [3.8, 19.0]]), 0.3, glass, wine),
    };
    cup + lathe(&[[0.0, 0.0], [3.5, 0.0], [3.4, 0.4], [rng.between(0.4, 0.8), 1.2], [0.5, 8.3]]).painted(glass)
}
