//! Other occluders. None should pass for a category that is counted.

use glam::Vec3;

use super::Recipe;
use super::parts::{BLACK, DARK, METAL, WHITE, ink, timber};
use crate::scene::mesh::{
    Material, Mesh, Pattern3d, arc, ball, block, cylinder, disc, lathe, loft, polygon, rgb, rod, sheet, sphere, tube,
};
use crate::scene::recipe_rng::RecipeRng;

pub const RECIPES: &[Recipe] = recipes![globe, kitchen_roll, picture_frame, plant];

fn globe(rng: &mut RecipeRng) -> Mesh {
    let (sea, land) = rng.one_of(&[(0x2468C0, 0x7CB448), (0x58A8D8, 0xE0C868), (0xD8C498, 0x8A6A38)]);
    let map = rng.glossy(&[sea]).with(Pattern3d::Patches, rgb(land), [rng.between(4.5, 6.0); 3]);
    let earth = sphere(10.0).painted(map).moved(0.0, 0.0, -10.0).turned(Vec3::Z, rng.between(0.0, 360.0));
    let meridian = tube(&arc(10.7, -90.0, 90.0), 0.45).stood_up().turned(Vec3::Y, 23.0);
    let foot = lathe(&[[6.5, 0.0], [6.5, 0.8], [2.0, 1.8], [0.9, 4.2]]);
    earth.moved(0.0, 0.0, 14.6)
        + (meridian.moved(0.0, 0.0, 14.6) + foot).painted(rng.glossy(&[0xB8923C, 0x2A2A2E, 0x6A4226]))
}

fn kitchen_roll(rng: &mut RecipeRng) -> Mesh {
    let radius = rng.between(6.0, 7.2);
    let paper = rng.matte(&[WHITE]).with(Pattern3d::Specks, rng.colour(&[0xD8D8D4, 0xA8C8E8, 0xB8DCB0]), [1.5; 3]);
    let roll = lathe(&[[radius, 1.2], [radius, 23.0], [2.2, 23.0]]) + block(3.0, 0.1, 21.8).moved(1.5, -radius, 1.2);
    let core = lathe(&[[2.2, 23.0], [1.9, 23.05], [1.9, 19.0], [0.0, 19.0]]).painted(ink(0x8A6840));
    let stand = cylinder(8.0, 1.2) + rod([0.0; 3], [0.0, 0.0, 26.0], 0.8) + ball(1.4, 1.4, 1.4).moved(0.0, 0.0, 26.4);
    let finishes = [timber(rng), rng.glossy(DARK), rng.glossy(METAL)];
    roll.painted(paper) + core + stand.painted(rng.one_of(&finishes))
}

fn picture_frame(rng: &mut RecipeRng) -> Mesh {
    let (width, height) = rng.one_of(&[(19.0, 25.0), (25.0, 20.0)]);
    let (x, y) = (width / 2.0 - 3.2, height / 2.0 - 3.2);
    let sky = rng.matte(&[0x78B4E8, 0xF0B078]).with(Pattern3d::Mottle, rgb(WHITE), [6.0, 2.0, 0.0]);
    let peak = polygon(&[[-x, -y * 0.5], [x, -y * 0.5], [rng.between(-4.0, 4.0), y * 0.5]])
        .painted(rng.matte(&[0x5A6478, 0x6A5A4C]));
    let meadow = sheet(2.0 * x, y * 0.6).moved(0.0, -y * 0.7, 0.0).painted(rng.matte(&[0x4C8A38, 0x2C68A0]));
    let layers =
        [sheet(width - 3.6, height - 3.6).painted(ink(WHITE)), sheet(2.0 * x, 2.0 * y).painted(sky), peak, meadow];
    let picture: Mesh =
        layers.into_iter().zip([1.53, 1.56, 1.59, 1.62]).map(|(layer, z)| layer.moved(0.0, 0.0, z)).sum();
    let finishes = [timber(rng), rng.glossy(&[BLACK, 0xC8A040])];
    let framed = block(width, height, 1.5).painted(rng.one_of(&finishes)) + picture;
    let strut = block(5.0, 0.4, 14.5).turned(Vec3::X, 22.0).moved(0.0, 8.2, 0.0).painted(ink(0x2A2622));
    framed.moved(0.0, height / 2.0, 0.0).turned(Vec3::X, 78.0) + strut
}

fn plant(rng: &mut RecipeRng) -> Mesh {
    const LEAVES: usize = 18;
    let clay = Material::matte(rng.colour(&[0xB5603A, 0xE8E4DA, 0x55595E]));
    let pot = lathe(&[[0.0, 0.0], [5.8, 0.0], [7.6, 11.5], [8.2, 11.5], [8.2, 14.0], [7.4, 14.0], [7.2, 12.5]]);
    let soil = disc(7.3).moved(0.0, 0.0, 12.6).painted(ink(0x33241A));
    let breadth = rng.between(1.5, 2.8);
    let leaf = |index: usize| {
        // Outer leaves are shorter and lean more, and the golden angle spreads them evenly.
        let outward = index as f32 / LEAVES as f32;
        let (length, lean) = (rng.between(14.0, 17.0) - 5.0 * outward, 8.0 + 42.0 * outward);
        let section = |(along, wide): (f32, f32)| [along * length, -2.5 * along * along, wide * breadth, 0.2];
        let blade =
            loft(&[(0.0, 0.15), (0.35, 0.8), (0.7, 1.0), (1.0, 0.05)].map(section)).turned(Vec3::Y, lean - 90.0);
        let green = Material::glossy(rng.colour(&[0x2F7A32, 0x3F9140, 0x24632C]), 0.2);
        blade.moved(3.0 * outward, 0.0, 12.5).turned(Vec3::Z, 137.5 * index as f32).painted(green)
    };
    pot.painted(clay) + soil + (0..LEAVES).map(leaf).sum()
}
