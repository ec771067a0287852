//! The catalogue of things that stand on tables.

/// Lists recipes under their functions' names.
macro_rules! recipes {
    ($($build:ident),* $(,)?) => { &[$((stringify!($build), $build)),*] };
}

mod families;
mod import;
mod recipes;

use std::path::Path;
use std::sync::{LazyLock, OnceLock};

pub(super) use families::Family;
pub use families::Shapes;
use glam::{Affine3A, Vec3, Vec3Swizzles};
use serde::Deserialize;
use worldflow_core::{Result, Seed};
use worldflow_geometry::posed::SmallestObject;
use worldflow_reason::language::Noun;

use super::mesh::Mesh;
use super::probe::Probe;
use super::recipe_rng::RecipeRng;
use super::render::{Body, Textures};

/// The categories that are counted, and the occluders and distractors that are not.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Catalogue {
    /// The list that a `Category` indexes.
    pub(super) categories: Vec<AssetKind>,
    pub(super) occluders: Vec<AssetKind>,
    /// Small things of no known category.
    pub(super) distractors: Vec<AssetKind>,
    /// The SHA-256 of the user's list and of every file that it led to, if there is a list.
    #[serde(skip)]
    pub(crate) assets_digest: Option<String>,
}

/// A category, or a kind of occluder or distractor.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AssetKind {
    pub name: String,
    pub plural: String,
    /// The range of the longest extent of what its recipe builds, if it has one.
    size: Option<[f32; 2]>,
    symmetry: Symmetry,
    #[serde(skip)]
    pub imported: Vec<Imported>,
    #[serde(skip)]
    probe: OnceLock<Probe>,
}

/// One of the user's meshes.
pub(super) struct Imported {
    /// As their list names it.
    pub file: String,
    pub asset: Asset,
}

/// Which turns about the upright axis leave a thing looking the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Symmetry {
    Round,
    Twofold,
    None,
}

/// One thing at its real size, resting on z = 0 with the middle of its footprint at the origin.
#[derive(Clone)]
pub(super) struct Asset {
    pub mesh: Mesh,
    textures: Textures,
    pub size: Vec3,
    pub symmetry: Symmetry,
}

impl Catalogue {
    pub fn builtin() -> &'static Self {
        static BUILTIN: LazyLock<Catalogue> = LazyLock::new(Catalogue::of_recipes);
        &BUILTIN
    }

    /// The built-in catalogue with the meshes that `assets.toml` in a folder lists. New categories follow the built-in
    /// ones, which keep their numbers.
    pub fn with_assets(folder: &Path) -> Result<Self> {
        let mut catalogue = Self::of_recipes();
        catalogue.assets_digest = Some(import::add_listed(&mut catalogue, folder)?);
        Ok(catalogue)
    }

    pub fn nouns(&self) -> Vec<Noun> {
        self.categories.iter().map(|kind| Noun { singular: kind.name.clone(), plural: kind.plural.clone() }).collect()
    }

    /// The object by which gold evidence decides whether one of a category could hide.
    pub fn smallest(&self, category: &str) -> Option<SmallestObject> {
        let probe = self.categories.iter().find(|kind| kind.name == category)?.probe();
        Some(SmallestObject::with_shape(probe.asset.size, probe.asset.symmetry == Symmetry::Round, probe.points()))
    }

    fn of_recipes() -> Self {
        toml::from_str(include_str!("../../../data/categories.toml")).expect("the built-in catalogue is valid")
    }
}

impl AssetKind {
    /// Half the variants of a kind that has both a recipe and meshes of the user's are those meshes.
    pub(super) fn asset(&self, variant: u32) -> Asset {
        let built = if self.imported.is_empty() || variant.is_multiple_of(2) { self.built(variant) } else { None };
        built.unwrap_or_else(|| self.imported[variant as usize / 2 % self.imported.len()].asset.clone())
    }

    /// The same, among the families of these `shapes`.
    pub(super) fn shaped(&self, variant: u32, shapes: Shapes) -> Asset {
        let family = shapes.family(variant).filter(|_| self.imported.is_empty() || variant.is_multiple_of(2));
        family.and_then(|family| self.of_family(variant, family)).unwrap_or_else(|| self.asset(variant))
    }

    /// It is widened where it is smaller than the probe, so that what rules out the probe rules it out too.
    pub(super) fn of_family(&self, variant: u32, family: Family) -> Option<Asset> {
        let (mut rng, [least, most]) = (RecipeRng::new(Seed::new(variant.into()).child(&self.name)), self.size?);
        let mesh = families::build(&self.name, family, &mut rng)?;
        let Asset { mesh, size, textures, symmetry } =
            Asset::new(mesh, Textures::default(), rng.between(least, most), Symmetry::None);
        let probe = self.probe().asset.size;
        let wanted = size.max(if (size.x > size.y) == (probe.x > probe.y) { probe } else { probe.yxz() });
        Some(Asset { mesh: mesh.transformed(Affine3A::from_scale(wanted / size)), size: wanted, textures, symmetry })
    }

    /// What its recipe builds, if it has one.
    pub(super) fn built(&self, variant: u32) -> Option<Asset> {
        self.build(RecipeRng::new(Seed::new(variant.into()).child(&self.name)))
    }

    /// The smallest asset, by the surface of the box around it, made ready for testing placements.
    pub(super) fn probe(&self) -> &Probe {
        self.probe.get_or_init(|| {
            let built = self.build(RecipeRng::smallest());
            let surface = |asset: &Asset| asset.size.dot(asset.size.yzx());
            let assets = built.iter().chain(self.imported.iter().map(|imported| &imported.asset));
            let smallest = assets.min_by(|one, other| surface(one).total_cmp(&surface(other)));
            Probe::new(smallest.expect("a kind has a recipe or a mesh").clone())
        })
    }

    fn build(&self, mut rng: RecipeRng) -> Option<Asset> {
        let [least, most] = self.size?;
        let mesh = recipes::named(&self.name).expect("every built-in kind has a recipe")(&mut rng);
        Some(Asset::new(mesh, Textures::default(), rng.between(least, most), self.symmetry))
    }
}

impl Asset {
    /// Stands a mesh at the origin, scaled so that its longest extent is `longest`.
    fn new(mesh: Mesh, textures: Textures, longest: f32, symmetry: Symmetry) -> Self {
        let (low, high) = mesh.bounds();
        let (middle, scale) = (low.midpoint(high), longest / (high - low).max_element());
        let mesh = mesh.moved(-middle.x, -middle.y, -low.z).stretched(scale, scale, scale);
        Self { mesh, textures, size: (high - low) * scale, symmetry }
    }

    /// The asset in a place, ready for rays.
    pub fn body(&self, transform: Affine3A) -> Body {
        Body::textured(self.mesh.clone().transformed(transform), self.textures.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_asset_rests_on_the_table_at_a_listed_size() {
        let catalogue = Catalogue::builtin();
        for kind in catalogue.categories.iter().chain(&catalogue.occluders).chain(&catalogue.distractors) {
            for variant in 0..4 {
                let asset = kind.asset(variant);
                let (low, high) = asset.mesh.bounds();
                let longest = (high - low).max_element();
                assert!(low.z.abs() < 1e-5 && (low + high).truncate().length() < 1e-5, "{}", kind.name);
                let [least, most] = kind.size.unwrap();
                assert!(least - 1e-5 <= longest && longest <= most + 1e-5, "{}", kind.name);
                assert!(
                    asset.mesh.faces.iter().flat_map(|face| face.normals).all(Vec3::is_normalized),
                    "{}",
                    kind.name
                );
            }
        }
    }

    #[test]
    fn every_category_has_four_families_and_training_never_meets_the_held_out_one() {
        for kind in &Catalogue::builtin().categories {
            let corners = |asset: Asset| Vec::from_iter(asset.mesh.corners());
            let all = Family::ALL.map(|one| kind.of_family(0, one).unwrap());
            for asset in &all {
                let sorted = |size: Vec3| Vec3::new(size.x.max(size.y), size.x.min(size.y), size.z);
                assert!(sorted(asset.size).cmpge(sorted(kind.probe().asset.size)).all(), "{}", kind.name);
                assert!(asset.mesh.bounds().0.z.abs() < 1e-5, "{}", kind.name);
            }
            let ([second, third, held_out], plain) = (all.map(corners), corners(kind.asset(0)));
            assert!(plain != second && second != third && third != held_out && held_out != second, "{}", kind.name);
        }
        let drawn = Vec::from_iter((0..8).map(|variant| Shapes::Varied.family(variant)));
        assert!(
            drawn.contains(&None) && drawn.contains(&Some(Family::Third)) && !drawn.contains(&Some(Family::HeldOut))
        );
    }

    #[test]
    fn no_asset_is_smaller_than_its_probe() {
        for kind in &Catalogue::builtin().categories {
            for variant in 0..20 {
                let ratio = kind.asset(variant).size / kind.probe().asset.size;
                assert!(ratio.min_element() > 0.98, "{} {variant}: {ratio}", kind.name);
            }
        }
    }
}
