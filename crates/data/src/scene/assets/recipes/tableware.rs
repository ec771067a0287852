//! Things to eat and drink from.

use super::Recipe;
use super::parts::{BLACK, BRIGHT, DARK, METAL, PALE, WHITE, ink, label, steel, timber};
use crate::scene::mesh::{
    Material, Mesh, Pattern3d, arc, ball, curve, cylinder, disc, extrude, lathe, loft, polygon, rounded_box, spline,
    sweep, tube,
};
use crate::scene::recipe_rng::RecipeRng;

pub const RECIPES: &[Recipe] = recipes![bottle, bowl, can, fork, knife, mug, plate, spoon, teapot, wine_glass];

fn bottle(rng: &mut RecipeRng) -> Mesh {
    let (radius, shoulder) = (rng.between(3.3, 4.0), rng.between(12.5, 16.5));
    let neck = (shoulder + rng.between(3.5, 6.0)).min(21.0);
    let glass =
        Material::glossy(rng.colour(&[0x1E5A2C, 0x5A2E10, 0x8EC4E4, 0x2A62B0, 0xDDE8EA, 0xD8781C, 0x24141A]), 0.9);
    let top = curve(&[[radius, shoulder - 2.0], [radius, shoulder + 1.0], [1.35, neck], [1.3, 22.5]]);
    let waist = radius - rng.one_of(&[0.0, 0.0, 0.6]);
    let foot = [[0.0, 0.0], [radius - 0.5, 0.0], [radius, 0.6], [radius, 2.0], [waist, 3.5], [waist, shoulder - 3.0]];
    let body = lathe(&[foot.as_slice(), &top].concat());
    let cap = cylinder(1.55, 1.8).moved(0.0, 0.0, 22.2).painted(Material::glossy(rng.colour(BRIGHT), 0.3));
    let (pale, bright) = (rng.colour(PALE), rng.colour(BRIGHT));
    let (paper, letters) = rng.one_of(&[(pale, bright), (bright, pale)]);
    body.painted(glass) + cap + label(waist, rng.between(3.5, 6.0), shoulder - 3.0, paper, letters)
}

fn bowl(rng: &mut RecipeRng) -> Mesh {
    let (height, belly) = (rng.between(6.0, 8.0), rng.between(6.0, 7.6));
    let outer = curve(&[[3.4, 0.0], [3.4, 0.5], [belly, height * 0.35], [8.0, height]]);
    let inner = curve(&[[7.5, height], [belly - 0.6, height * 0.4], [2.8, 0.9]]);
    let palette = rng.one_of(&[BRIGHT, PALE]);
    let (outside, white) = (rng.colour(palette), rng.colour(PALE));
    let inside = rng.one_of(&[white, outside.lerp(white, 0.45)]);
    let rim = lathe(&[[8.0, height], [7.75, height + 0.2], [7.5, height]]);
    let glaze = Material::glossy(outside, 0.5);
    let banded = glaze.with(Pattern3d::Checks, rng.colour(BRIGHT), [0.0, 0.0, 1.6]);
    lathe(&outer).painted(rng.one_of(&[glaze, glaze, banded]))
        + lathe(&inner).painted(Material::glossy(inside * 0.6, 0.3))
        // A shaded well tells a hollow from a dome when it is seen from above.
        + disc(2.85).moved(0.0, 0.0, 0.9).painted(Material::glossy(inside * 0.36, 0.3))
        + rim.painted(Material::glossy(rng.one_of(&[outside * 0.25, white]), 0.5))
}

fn can(rng: &mut RecipeRng) -> Mesh {
    let (radius, paint) = (rng.between(3.1, 3.7), rng.colour(BRIGHT));
    let (lid, metal) = (radius - rng.between(0.1, 0.6), Material::glossy(rng.colour(METAL), 0.9));
    let foot = lathe(&[[0.0, 0.0], [lid, 0.0], [radius, 0.6]]);
    let top = lathe(&[[radius, 11.0], [lid, 11.7], [lid, 12.0], [lid - 0.25, 12.0], [lid - 0.35, 11.6], [0.0, 11.6]]);
    let tab = rounded_box(1.3, 2.2, 0.15, 0.5).moved(0.0, 0.8, 11.6).painted(ink(0x505358));
    let plain = Material::glossy(paint, 0.7);
    let swirled = plain.with(Pattern3d::Patches, rng.colour_among(&[BRIGHT, METAL]), [5.0, 5.0, 3.0]);
    let side = lathe(&[[radius, 0.6], [radius, 11.0]]).painted(rng.one_of(&[plain, plain, swirled]));
    let band = label(radius, rng.between(3.0, 5.0), rng.between(7.0, 9.0), rng.colour(PALE), paint);
    (foot + top).painted(metal) + tab + side + band
}

fn fork(rng: &mut RecipeRng) -> Mesh {
    let (metal, half) = (steel(rng), rng.between(1.7, 1.9));
    let neck = loft(&[[9.5, 0.9, 0.45, 0.25], [12.0, 1.1, 0.35, 0.2], [13.2, 0.5, half, 0.2], [14.6, 0.2, half, 0.2]]);
    let tine = loft(&[[14.4, 0.2, 0.3, 0.25], [17.0, 0.4, 0.28, 0.25], [19.5, 1.2, 0.18, 0.1]]);
    let tines = rng.one_of(&[4, 3]);
    let grip = loft(&[[0.0, 0.3, 0.5, 0.2], [1.0, 0.35, rng.between(0.9, 1.15), 0.35], [10.0, 0.95, 0.5, 0.3]]);
    let plastic = rng.glossy_among(&[BRIGHT, DARK]);
    (neck + tine.tiled([1, tines], [0.0, (2.0 * half - 0.5) / (tines - 1) as f32])).painted(metal)
        + grip.painted(rng.one_of(&[metal, plastic]))
}

fn knife(rng: &mut RecipeRng) -> Mesh {
    let heel = rng.between(2.3, 3.3);
    let edge = curve(&[[10.0, -heel], [17.0, -heel], [22.0, -heel * 0.5], [25.0, 0.7]]);
    let blade = extrude(&[edge.as_slice(), &[[19.0, 1.0], [10.0, 1.0]]].concat(), 0.2).moved(0.0, 0.0, 0.5);
    let bevel =
        polygon(&[[10.0, -heel], [16.0, 0.1 - heel], [16.0, 0.6 - heel], [10.0, 0.5 - heel]]).moved(0.0, 0.0, 0.73);
    let finishes = [rng.glossy(&[BLACK]), rng.glossy(DARK), timber(rng), rng.glossy(BRIGHT)];
    let grip = rounded_box(10.4, 2.2, 1.4, 0.7).moved(5.2, 0.0, 0.0).painted(rng.one_of(&finishes));
    let rivets = disc(0.3).tiled([3, 1], [3.0, 0.0]).moved(5.2, 0.0, 1.43);
    blade.painted(steel(rng)) + grip + (rivets + bevel).painted(ink(0xE4E6EA))
}

fn mug(rng: &mut RecipeRng) -> Mesh {
    let (height, foot) = (rng.between(8.6, 10.4), rng.between(3.3, 4.2));
    let palette = rng.one_of(&[BRIGHT, BRIGHT, PALE, DARK]);
    let (colour, white) = (rng.colour(palette), rng.colour(PALE));
    let glaze = Material::glossy(colour, 0.6);
    let (striped, spotted) =
        (glaze.with(Pattern3d::Checks, white, [0.0, 0.0, 1.8]), glaze.with(Pattern3d::Specks, white, [1.5; 3]));
    let outside = rng.one_of(&[glaze, glaze, glaze, striped, spotted]);
    let belly = [rng.between(foot.midpoint(4.2), 4.5), height * 0.35];
    let wall = lathe(&[[0.0, 0.0], [foot - 0.3, 0.0], [foot, 0.5], belly, [4.2, height], [3.75, height]]);
    let hollow = lathe(&[[3.75, height], [foot - 0.5, 0.8], [0.0, 0.8]]);
    let handle = tube(&arc(2.7, -100.0, 100.0), 0.6).stood_up().stretched(1.2, 1.2, 1.0);
    wall.painted(outside)
        + hollow.painted(Material::glossy(rng.one_of(&[white * 0.7, colour * 0.4 + 0.16]), 0.3))
        + handle.moved(4.2, 0.0, height * 0.52).painted(glaze)
}

fn plate(rng: &mut RecipeRng) -> Mesh {
    let (well, height) = (rng.between(6.2, 7.2), rng.between(1.5, 2.0));
    let (china, trim) = (rng.colour_among(&[&[WHITE], &[WHITE], PALE, BRIGHT]), rng.colour_among(&[BRIGHT, DARK]));
    let glaze = Material::glossy(china, 0.4);
    let band = Material::glossy(trim, 0.4);
    let rim = rng.one_of(&[glaze, glaze, band, glaze.with(Pattern3d::Specks, trim, [1.0, 1.0, 0.0])]);
    lathe(&[[0.0, 0.3], [well - 0.7, 0.3]]).painted(glaze)
        + lathe(&[[well - 0.7, 0.3], [well, height - 0.5]]).painted(Material::glossy(china * 0.7, 0.4))
        + lathe(&[[well, height - 0.5], [9.4, height - 0.1]]).painted(rim)
        + lathe(&[[9.4, height - 0.1], [10.0, height], [10.0, height - 0.3]]).painted(band)
        + lathe(&[[10.0, height - 0.3], [well + 0.3, height - 0.9], [well - 0.5, 0.0]]).painted(glaze)
}

fn spoon(rng: &mut RecipeRng) -> Mesh {
    let (metal, half) = (steel(rng), rng.between(2.1, 2.5));
    let plastic = rng.glossy_among(&[BRIGHT, DARK]);
    let hollow =
        lathe(&[[0.0, 0.0], [0.45, 0.2], [0.8, 0.65], [1.0, 1.2]]).stretched(3.2, half, 1.0).moved(15.0, 0.0, 0.0);
    let grip = loft(&[
        [0.0, 0.3, 0.5, 0.2],
        [1.0, 0.35, rng.between(0.85, 1.1), 0.35],
        [10.0, 1.3, 0.4, 0.3],
        [12.1, 1.1, 0.5, 0.15],
    ]);
    hollow.painted(metal) + grip.painted(rng.one_of(&[metal, plastic]))
}

fn teapot(rng: &mut RecipeRng) -> Mesh {
    let (height, waist) = (rng.between(9.5, 11.5), rng.between(0.3, 0.6));
    let (glaze, trim) = (rng.glossy_among(&[BRIGHT, PALE, &[0x5A2E18, WHITE]]), rng.colour_among(&[BRIGHT, PALE]));
    let profile = curve(&[[4.2, 0.0], [6.6, height * waist * 0.5], [6.6, height * (0.5 + waist * 0.5)], [3.2, height]]);
    let lid = lathe(&[[3.5, height - 0.2], [3.4, height + 0.3], [2.0, height + 1.0], [0.0, height + 1.2]]);
    let knob = ball(1.0, 1.0, 0.9).moved(0.0, 0.0, height + 1.8);
    let spout =
        sweep(&spline(&[[5.0, 0.0, 3.5], [8.6, 0.0, 3.8], [8.8, 0.0, 8.0], [11.0, 0.0, 9.6]]), |along| 1.6 - along);
    let handle = tube(&arc(3.2, 70.0, 290.0), 0.6).stood_up().stretched(1.2, 1.2, 1.0).moved(-6.2, 0.0, height * 0.52);
    let spotted = glaze.with(Pattern3d::Specks, trim, [1.8; 3]);
    lathe(&profile).painted(rng.one_of(&[glaze, glaze, spotted]))
        + (spout + handle).painted(glaze)
        + lid.painted(rng.one_of(&[glaze, Material::glossy(trim, 0.5)]))
        + knob.painted(Material::glossy(trim, 0.5))
}

fn wine_glass(rng: &mut RecipeRng) -> Mesh {
    let (belly, stem) = (rng.between(3.9, 4.5), rng.between(7.0, 8.5));
    let tint = rng.colour(&[0xD2E2E8, 0xC0D4DC, 0xC4DCD0]);
    let glass = Material::glossy(tint, 1.0).with(Pattern3d::Mottle, tint * 0.45, [1.2, 1.2, 14.0]);
    let wine = rng.glossy(&[0x6A0E22, 0x500A1C, 0xE2C860, 0xDC7078]);
    let level = stem + rng.between(5.2, 6.4);
    let foot = lathe(&[[3.5, 0.0], [3.5, 0.2], [1.0, 0.6], [0.42, 1.6], [0.42, stem - 0.6], [0.9, stem + 0.1]]);
    let filled = lathe(&curve(&[[0.5, stem], [belly, stem + 1.2], [belly, level]]));
    // The glass is opaque, so the wine's colour on its inside stands in for seeing through it.
    let inside = lathe(&[[0.0, level + 0.8], [belly - 0.3, level + 0.8], [belly - 0.55, level + 2.0]]);
    let empty = lathe(&[[belly, level], [belly - 0.2, level + 2.0], [belly - 0.8, 18.0], [belly - 0.95, 18.0]]);
    (foot + empty).painted(glass) + (filled + inside).painted(wine)
}
