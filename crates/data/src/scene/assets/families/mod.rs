//! Further families of shape for each category, so that a benchmark can test shapes as well as rooms.
//!
//! A category's own recipe is its plain family. Each function here builds one of three more, in centimetres.

mod devices;
mod food;
mod things;
mod vessels;

use glam::Vec3;
use serde::{Deserialize, Serialize};

use super::recipes::parts::{BRIGHT, DARK, PALE, WHITE};
use crate::scene::mesh::{Material, Mesh, Pattern3d};
use crate::scene::recipe_rng::RecipeRng;

/// Which families of shape the counted objects are of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shapes {
    #[default]
    Plain,
    /// Half are plain, and the rest are of the families that are not held out.
    Varied,
    HeldOut,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::scene) enum Family {
    Second,
    Third,
    HeldOut,
}

impl Family {
    pub const ALL: [Self; 3] = [Self::Second, Self::Third, Self::HeldOut];
}

type Build = fn(&mut RecipeRng, Family) -> Mesh;

const RECIPES: [&[(&str, Build)]; 4] = [devices::RECIPES, food::RECIPES, things::RECIPES, vessels::RECIPES];

/// The share of these families' objects that are shaded in flat facets, as models for games often are.
const FACETED_SHARE: f32 = 0.35;

impl Shapes {
    pub fn is_plain(&self) -> bool {
        *self == Self::Plain
    }

    /// `None` is the plain family. A variant's lowest bit is taken, to choose between a recipe and the user's meshes.
    pub(in crate::scene) fn family(self, variant: u32) -> Option<Family> {
        match (self, variant / 2 % 4) {
            (Self::HeldOut, _) => Some(Family::HeldOut),
            (Self::Varied, 2) => Some(Family::Second),
            (Self::Varied, 3) => Some(Family::Third),
            _ => None,
        }
    }
}

/// One of a `family`, in proportions of its own. `None` if the category has only the plain one.
pub(super) fn build(category: &str, family: Family, rng: &mut RecipeRng) -> Option<Mesh> {
    let name = category.replace(' ', "_");
    let (_, build) = RECIPES.into_iter().flatten().find(|(listed, _)| *listed == name)?;
    let (wide, high) = (rng.between(0.9, 1.12), rng.between(0.85, 1.2));
    let mesh = build(rng, family).stretched(wide, wide, high);
    Some(if rng.chance(FACETED_SHARE) { faceted(mesh) } else { mesh })
}

fn faceted(mut mesh: Mesh) -> Mesh {
    for face in &mut mesh.faces {
        let rounded = (face.normals.iter().sum::<Vec3>().normalize_or_zero() * 1.6).round();
        face.normals = [rounded.try_normalize().unwrap_or(face.normals[0]); 3];
    }
    mesh
}

/// Paint, plastic or glaze of any colour.
fn paint(rng: &mut RecipeRng) -> Material {
    rng.glossy_among(&[BRIGHT, BRIGHT, PALE, DARK, &[WHITE, 0x8A8F98, 0x9A6238]])
}

/// The same, at times with a pattern.
fn decorated(rng: &mut RecipeRng) -> Material {
    let (plain, accent) = (paint(rng), rng.colour_among(&[BRIGHT, PALE]));
    let patterns =
        [(Pattern3d::Specks, [0.8; 3]), (Pattern3d::Patches, [3.0; 3]), (Pattern3d::Checks, [0.0, 0.0, 3.0])];
    let (pattern, cell) = rng.one_of(&patterns);
    if rng.chance(0.3) { plain.with(pattern, accent, cell) } else { plain }
}
