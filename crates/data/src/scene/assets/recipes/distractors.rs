//! Small things of no known category. None should pass for a category that is counted.

use glam::Vec3;

use super::Recipe;
use super::parts::{BLACK, BRIGHT, DARK, WHITE, ink, timber};
use crate::scene::mesh::{Material, Mesh, Pattern3d, ball, block, curve, cylinder, extrude, lathe, rgb, rod, sheet};
use crate::scene::recipe_rng::RecipeRng;

pub const RECIPES: &[Recipe] = recipes![chess_pawn, dumbbell, hourglass, puzzle_cube, rock, toy_blocks, traffic_cone];

fn chess_pawn(rng: &mut RecipeRng) -> Mesh {
    let stem = lathe(&[[3.0, 0.0], [3.0, 1.0], [2.2, 1.8], [1.3, 3.5], [0.9, 6.2], [2.0, 6.6], [0.8, 7.2]]);
    (stem + ball(1.8, 1.8, 1.8).moved(0.0, 0.0, 8.5)).painted(rng.glossy(&[BLACK, 0xE8D8B4, 0x6A4226]))
}

fn dumbbell(rng: &mut RecipeRng) -> Mesh {
    let weight = rod([4.5, 0.0, 0.0], [8.5, 0.0, 0.0], rng.between(2.8, 3.6)).mirrored(Vec3::X);
    (weight + rod([-5.0, 0.0, 0.0], [5.0, 0.0, 0.0], 1.3)).painted(rng.glossy_among(&[BRIGHT, DARK]))
}

fn hourglass(rng: &mut RecipeRng) -> Mesh {
    let bulb = lathe(&curve(&[[0.3, 0.0], [2.8, 2.0], [2.4, 5.2]]));
    let ends = cylinder(3.8, 0.8).moved(0.0, 0.0, 5.2).mirrored(Vec3::Z);
    let frame = ends + rod([3.2, 0.0, -5.2], [3.2, 0.0, 5.2], 0.3).around(3);
    frame.painted(timber(rng))
        + bulb.clone().painted(rng.glossy(&[0xD2E2E8]))
        + bulb.stretched(1.0, 1.0, -1.0).painted(rng.matte(&[0xE0C078, 0x58A0D8]))
}

fn puzzle_cube(rng: &mut RecipeRng) -> Mesh {
    let faces = [(Vec3::X, 0.0), (Vec3::X, 90.0), (Vec3::X, -90.0), (Vec3::Y, 90.0), (Vec3::Y, -90.0)];
    let sticker = |index: usize| {
        let (axis, degrees) = faces[index / 9];
        let [x, y] = [index % 3, index / 3 % 3].map(|step| 2.0 * step as f32 - 2.0);
        let colour = rng.glossy(&[0xD02018, 0x1F55C5, 0x23A04A, 0xF4D420, 0xF07814, WHITE]);
        sheet(1.7, 1.7).moved(x, y, 3.03).turned(axis, degrees).painted(colour)
    };
    block(6.0, 6.0, 6.0).moved(0.0, 0.0, -3.0).painted(ink(BLACK)) + (0..45).map(sticker).sum()
}

fn rock(rng: &mut RecipeRng) -> Mesh {
    let colour = rng.colour(&[0x8A8884, 0x5C5A58, 0x9C8468]);
    let lump = |_| {
        let shard = block(rng.between(4.0, 7.0), rng.between(3.0, 5.0), 3.5).moved(0.0, 0.0, -1.75);
        let tumbled = shard.turned(Vec3::X, rng.between(0.0, 90.0)).turned(Vec3::Z, rng.between(0.0, 180.0));
        tumbled.moved(rng.between(-1.5, 1.5), 0.0, 0.0)
    };
    (0..5).map(lump).sum::<Mesh>().painted(Material::matte(colour).with(Pattern3d::Mottle, colour * 0.45, [1.0; 3]))
}

fn toy_blocks(rng: &mut RecipeRng) -> Mesh {
    let roof = extrude(&[[-3.0, 0.0], [3.0, 0.0], [0.0, 3.0]], 3.5).stood_up().moved(0.0, 1.75, 5.5);
    let pillar = |x: f32| block(3.5, 3.5, 3.5).moved(x, 0.0, 0.0);
    let blocks = [pillar(-3.0), pillar(3.0), block(10.0, 3.5, 2.0).moved(0.0, 0.0, 3.5), roof];
    blocks.into_iter().map(|piece| piece.painted(rng.matte(BRIGHT))).sum()
}

fn traffic_cone(rng: &mut RecipeRng) -> Mesh {
    let plastic = rng.glossy(&[0xF05A14, 0xE8C020, 0x2868C8]);
    let cone = lathe(&[[3.2, 0.6], [0.7, 12.0], [0.0, 12.0]]);
    block(8.0, 8.0, 0.6).painted(plastic) + cone.painted(plastic.with(Pattern3d::Checks, rgb(WHITE), [0.0, 0.0, 2.8]))
}
