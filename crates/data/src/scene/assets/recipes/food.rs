//! Things to eat.

use std::f32::consts::PI;

use glam::{Vec3, vec3};

use super::Recipe;
use super::parts::{BRIGHT, PALE, ink};
use crate::scene::mesh::{
    Material, Mesh, Pattern3d, arc, ball, curve, cylinder, disc, extrude, lathe, loft, polygon, rgb, rod, sphere,
    spline, sweep, tube,
};
use crate::scene::recipe_rng::RecipeRng;

pub const RECIPES: &[Recipe] = recipes![apple, banana, broccoli, burger, carrot, cupcake, donut, orange, pizza_slice];

fn apple(rng: &mut RecipeRng) -> Mesh {
    let (skin, blush) =
        rng.one_of(&[(0xB0141A, 0x7E0D14), (0xB81E1C, 0xC4502A), (0x86B52E, 0xA9C648), (0x8C1028, 0xB82838)]);
    let peel = Material::glossy(rng.colour(&[skin]), 0.5).with(Pattern3d::Mottle, rgb(blush), [1.4, 1.4, 6.0]);
    let hip = rng.between(2.8, 3.5);
    let profile = curve(&[[0.0, 0.7], [1.8, -0.4], [hip, 1.3], [4.4, 4.8], [3.4, 7.3], [1.3, 7.4], [0.0, 6.0]]);
    let stem = tube(&[vec3(0.0, 0.0, 6.0), vec3(0.1, 0.0, 7.4), vec3(0.6, 0.0, 8.4)], 0.25);
    lathe(&profile).painted(peel) + stem.painted(ink(0x3D2812))
}

fn banana(rng: &mut RecipeRng) -> Mesh {
    let (bend, girth) = (rng.between(44.0, 54.0), rng.between(1.75, 2.0));
    let radius = 9.0 / bend.to_radians().sin();
    let ripening = rgb(rng.one_of(&[0xD9B52A, 0xB9BE38, 0xB88E2A]));
    let peel = Material::glossy(rng.colour(&[0xF2D232]), 0.15).with(Pattern3d::Mottle, ripening, [6.0, 2.0, 2.0]);
    let peel = rng.one_of(&[peel, peel, peel.with(Pattern3d::Specks, rgb(0x7A5420), [0.6; 3])]);
    let fruit =
        sweep(&arc(radius, 90.0 - bend, 90.0 + bend), |along| 0.5 + (girth - 0.5) * (along * PI).sin().abs().sqrt());
    let stalk = tube(&arc(radius, 90.0 + bend, 98.0 + bend), 0.55);
    let tip = tube(&arc(radius, 87.0 - bend, 90.0 - bend), 0.5);
    fruit.painted(peel) + (stalk + tip).painted(ink(0x4C3D16))
}

fn broccoli(rng: &mut RecipeRng) -> Mesh {
    let (green, stalk) = (rng.colour(&[0x2F6B26, 0x3C7A2A, 0x2A5E34]), rng.matte(&[0x9CC262, 0xB0CC7A]));
    let buds = Material::matte(green).with(Pattern3d::Mottle, green * 0.25, [0.5; 3]);
    let floret = |index: u8| {
        let radius = rng.between(2.1, 2.5);
        let head = ball(radius, radius, radius).painted(buds).moved(3.1, 0.0, 8.7);
        (head + rod([0.4, 0.0, 4.0], [2.9, 0.0, 7.8], 0.7).painted(stalk)).turned(Vec3::Z, 60.0 * f32::from(index))
    };
    let florets: Mesh = (0..6).map(floret).sum();
    let trunk = rod([0.0; 3], [0.0, 0.0, 6.0], rng.between(1.3, 1.7)).painted(stalk);
    (trunk + florets + ball(3.0, 3.0, 2.5).painted(buds).moved(0.0, 0.0, 10.5)).turned(Vec3::Y, 68.0)
}

fn burger(rng: &mut RecipeRng) -> Mesh {
    let crust = Material::glossy(rng.colour(&[0xD49040, 0xC47A30, 0xDDA55A]), 0.15);
    let (patty, dome) = (rng.between(1.5, 2.3), rng.between(3.4, 4.2));
    let layer = |radius: f32, height: f32| {
        lathe(&[[0.0, 0.0], [radius - 0.4, 0.0], [radius, height / 2.0], [radius - 0.4, height], [0.0, height]])
    };
    let meat = ink(0x4E2C1A).with(Pattern3d::Mottle, rgb(0x2C180E), [0.6; 3]);
    let cheese = lathe(&[[4.6, 0.3], [5.35, -0.3]]).painted(ink(0xF5BC22));
    let lettuce = ball(1.9, 2.3, 0.45).moved(4.0, 0.0, 1.1).around(7).painted(rng.matte(&[0x5FAE32, 0x7CBE3C]));
    let top = lathe(&curve(&[[5.0, 0.0], [5.3, dome * 0.6], [2.8, dome], [0.0, dome]]));
    let topping = layer(5.1, 0.8).painted(ink(0xCC2A1C))
        + lettuce
        + top.painted(crust.with(Pattern3d::Specks, rgb(0xF8ECC8), [rng.between(0.5, 0.8); 3])).moved(0.0, 0.0, 1.3);
    let topping = if rng.chance(0.6) { topping + cheese } else { topping };
    layer(5.1, 1.7).painted(crust)
        + layer(5.3, patty).painted(meat).moved(0.0, 0.0, 1.6)
        + topping.moved(0.0, 0.0, 1.6 + patty)
}

fn carrot(rng: &mut RecipeRng) -> Mesh {
    let (girth, colour) = (rng.between(1.6, 2.0), rng.colour(&[0xF07412, 0xE8620E, 0xF28A20]));
    let skin = Material::matte(colour).with(Pattern3d::Mottle, colour * 0.65, [0.4, 3.0, 3.0]);
    let section = |(x, share): (f32, f32)| [x, girth * share, girth * share, girth * share];
    let root = loft(&[(0.0, 0.12), (2.0, 0.4), (8.0, 0.78), (13.5, 1.0), (14.6, 0.85), (15.0, 0.45)].map(section));
    let (green, spread) = (rng.matte(&[0x3F8E2C, 0x58A032]), rng.between(16.0, 24.0));
    let leaf = loft(&[[0.0, 0.0, 0.25, 0.25], [2.2, 0.1, 0.3, 0.25], [4.0, 0.2, 0.9, 0.4], [5.5, 0.0, 0.1, 0.1]]);
    let leaves = leaf.clone() + leaf.turned(Vec3::Z, spread).mirrored(Vec3::Y);
    root.painted(skin) + leaves.painted(green).moved(14.8, 0.0, girth)
}

fn cupcake(rng: &mut RecipeRng) -> Mesh {
    let paper = rng.colour_among(&[BRIGHT, PALE, &[0x5A3820]]);
    let case = lathe(&[[0.0, 0.0], [2.5, 0.0], [3.5, 3.6]]).painted(Material::matte(paper));
    let pleats =
        polygon(&[[0.0, -0.15], [3.7, -0.22], [3.7, 0.22], [0.0, 0.15]]).turned(Vec3::Y, -74.5).moved(2.55, 0.0, 0.0);
    let sponge = lathe(&[[3.45, 3.5], [3.7, 4.0], [3.0, 4.7]]).painted(rng.matte(&[0xD6A050, 0x5E3820]));
    let cream = rng.matte(&[0xFAF2E0, 0xF6A8C4, 0xF6E090, 0xA8DCE8]);
    let cream = rng.one_of(&[cream, cream.with(Pattern3d::Specks, rgb(0xD83060), [0.5; 3])]);
    let tier = |(radius, z): (f32, f32)| ball(radius, radius, 1.0).moved(0.0, 0.0, z);
    let swirl: Mesh = [(3.3, 5.1), (rng.between(2.3, 2.7), 6.3), (1.5, 7.3)].map(tier).into_iter().sum();
    let cherry = ball(0.85, 0.85, 0.85).moved(0.0, 0.0, 8.7).painted(rng.glossy(&[0xC0101C, 0xC0101C, 0x2C2C6A]));
    case + pleats.around(14).painted(Material::matte(paper * 0.55)) + sponge + swirl.painted(cream) + cherry
}

fn donut(rng: &mut RecipeRng) -> Mesh {
    let girth = rng.between(1.5, 1.75);
    let ring = |radius: f32, from: f32, to: f32| {
        lathe(&arc(radius, from, to).iter().map(|point| [point.x + 4.8 - girth, point.y]).collect::<Vec<_>>())
    };
    let icing = rng.glossy(&[0xF27FB0, 0x4A2816, 0xF27FB0, 0x7CC8E0]);
    let sprinkled = icing.with(Pattern3d::Specks, rng.colour(&[0xFFFFFF, 0xF5D840, 0xD83060]), [0.55; 3]);
    ring(girth, 160.0, 380.0).painted(rng.matte(&[0xD89C50, 0xC88438]))
        + ring(girth + 0.08, 15.0, 165.0).painted(rng.one_of(&[sprinkled, sprinkled, sprinkled, icing]))
}

fn orange(rng: &mut RecipeRng) -> Mesh {
    let peel = Material::glossy(rng.colour(&[0xF5860F, 0xF2780C, 0xF7961C]), 0.2);
    let squash = rng.between(0.9, 0.97);
    let fruit = sphere(4.0).painted(peel.with(Pattern3d::Mottle, rgb(0xE06A08), [0.4; 3]));
    let button = cylinder(0.4, 0.2).moved(0.0, 0.0, 7.9).painted(ink(0x5C6B22));
    (fruit + button).stretched(1.0, 1.0, squash)
}

fn pizza_slice(rng: &mut RecipeRng) -> Mesh {
    let half = rng.between(5.8, 7.0);
    let dough = rng.matte(&[0xD9A256, 0xC98A40]);
    let base = extrude(&[[0.0, 0.0], [15.0, -half], [16.0, 0.0], [15.0, half]], 0.7);
    let crust = tube(&spline(&[[14.8, -half, 1.0], [17.2, 0.0, 1.0], [14.8, half, 1.0]]), 1.0);
    let cheese = rng.glossy(&[0xF4CC5A, 0xF2D888]).with(Pattern3d::Mottle, rgb(0xD8601E), [1.5; 3]);
    let melted = polygon(&[[0.2, 0.0], [14.8, 0.2 - half], [15.8, 0.0], [14.8, half - 0.2]]).painted(cheese);
    let topping = |[x, y]: [f32; 2]| {
        let slice = disc(rng.between(1.0, 1.4)).painted(rng.matte(&[0xA82418, 0xA82418, 0xB8301C, 0x3C7428]));
        slice.moved(x + rng.between(-0.4, 0.4), y, 0.8)
    };
    let toppings: Mesh =
        [[5.4, 0.0], [9.0, 1.6], [9.4, -1.7], [12.6, 3.0], [12.9, -2.8]].map(topping).into_iter().sum();
    (base + crust).painted(dough) + melted.moved(0.0, 0.0, 0.75) + toppings
}
