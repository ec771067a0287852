//! How each built-in thing is made.
//!
//! A recipe builds one thing in centimetres, with its front towards -y. It is then scaled to a size in the catalogue's
//! range. A recipe varies only the shorter extents, so that its least choices give the smallest asset.

mod appliances;
mod containers;
mod distractors;
mod food;
mod furnishings;
mod gadgets;
mod household;
pub(super) mod parts;
mod tableware;
mod tools;

use crate::scene::mesh::Mesh;
use crate::scene::recipe_rng::RecipeRng;

pub type Build = fn(&mut RecipeRng) -> Mesh;

/// A name in the catalogue, with underscores for its spaces, and how to build that thing.
pub type Recipe = (&'static str, Build);

const RECIPES: &[&[Recipe]] = &[
    appliances::RECIPES,
    containers::RECIPES,
    distractors::RECIPES,
    food::RECIPES,
    furnishings::RECIPES,
    gadgets::RECIPES,
    household::RECIPES,
    tableware::RECIPES,
    tools::RECIPES,
];

pub fn named(name: &str) -> Option<Build> {
    let name = name.replace(' ', "_");
    RECIPES.iter().copied().flatten().find(|(listed, _)| *listed == name).map(|&(_, build)| build)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scene::assets::{AssetKind, Catalogue, Symmetry};

    fn kinds() -> impl Iterator<Item = &'static AssetKind> {
        let catalogue = Catalogue::builtin();
        catalogue.categories.iter().chain(&catalogue.occluders).chain(&catalogue.distractors)
    }

    #[test]
    fn the_catalogue_lists_every_recipe_once() {
        let mut listed: Vec<String> = kinds().map(|kind| kind.name.replace(' ', "_")).collect();
        let mut written: Vec<&str> = RECIPES.concat().into_iter().map(|(name, _)| name).collect();
        listed.sort_unstable();
        written.sort_unstable();
        assert_eq!(listed, written);
        assert_eq!([Catalogue::builtin().categories.len(), Catalogue::builtin().occluders.len()], [38, 18]);
    }

    #[test]
    fn no_name_is_part_of_another() {
        for kind in kinds() {
            let holds_it =
                |other: &&AssetKind| format!(" {} {} ", other.name, other.plural).contains(&format!(" {} ", kind.name));
            assert_eq!(kinds().filter(holds_it).count(), 1, "{}", kind.name);
        }
    }

    #[test]
    fn a_round_thing_stays_within_the_disc_that_it_is_given() {
        for kind in kinds().filter(|kind| kind.symmetry == Symmetry::Round) {
            for asset in (0..20).map(|variant| kind.asset(variant)) {
                let reach = asset.mesh.corners().map(|corner| corner.truncate().length()).fold(0.0, f32::max);
                let excess = reach - asset.size.truncate().max_element() / 2.0;
                assert!(excess < 0.005, "{} by {excess} m", kind.name);
            }
        }
    }
}
