//! Small things of no known category. None should pass for a category that is counted.

use super::{BRIGHT, Build};
use crate::scene::mesh::{Material, Mesh, lathe};
use crate::scene::variety::Variety;

pub const RECIPES: &[(&str, Build)] = &[("cone", cone)];

fn cone(variety: &mut Variety) -> Mesh {
    lathe(&[[0.0, 0.0], [4.0, 0.0], [0.0, 10.0]]).painted(Material::matte(variety.colour(BRIGHT)))
}
