//! The catalogue of things that stand on tables.

mod recipes;

use std::sync::{LazyLock, OnceLock};

use glam::Vec3;
use serde::Deserialize;

use super::mesh::Mesh;
use super::probe::Probe;
use super::variety::Variety;
use crate::random::Seed;

/// The categories that are counted, and the occluders that are not.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Catalogue {
    categories: Vec<Kind>,
    occluders: Vec<Kind>,
    distractors: Vec<Kind>,
}

/// A category or a kind of occluder.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Kind {
    pub name: String,
    pub plural: String,
    /// The range of its longest extent.
    size: [f32; 2],
    pub(super) symmetry: Symmetry,
    #[serde(skip)]
    probe: OnceLock<Probe>,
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
    pub size: Vec3,
    pub symmetry: Symmetry,
}

impl Catalogue {
    pub fn builtin() -> &'static Self {
        static BUILTIN: LazyLock<Catalogue> = LazyLock::new(|| {
            toml::from_str(include_str!("../../../data/categories.toml")).expect("the built-in catalogue is valid")
        });
        &BUILTIN
    }

    /// The list that a `Category` indexes.
    pub fn categories(&self) -> &[Kind] {
        &self.categories
    }

    pub(super) fn occluders(&self) -> &[Kind] {
        &self.occluders
    }

    /// Small things of no known category.
    pub(super) fn distractors(&self) -> &[Kind] {
        &self.distractors
    }
}

impl Kind {
    pub(super) fn asset(&self, variant: u32) -> Asset {
        self.build(Variety::new(Seed::new(variant.into()).child(&self.name)))
    }

    /// The smallest asset, made ready for testing placements.
    pub(super) fn probe(&self) -> &Probe {
        self.probe.get_or_init(|| Probe::new(self.build(Variety::smallest())))
    }

    fn build(&self, mut variety: Variety) -> Asset {
        let build = recipes::named(&self.name).expect("every built-in kind has a recipe");
        let mesh = build(&mut variety);
        let (low, high) = mesh.bounds();
        let middle = low.midpoint(high);
        let scale = variety.between(self.size[0], self.size[1]) / (high - low).max_element();
        Asset {
            mesh: mesh.moved(-middle.x, -middle.y, -low.z).stretched(scale, scale, scale),
            size: (high - low) * scale,
            symmetry: self.symmetry,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_asset_rests_on_the_table_at_a_listed_size() {
        let catalogue = Catalogue::builtin();
        for kind in catalogue.categories().iter().chain(catalogue.occluders()).chain(catalogue.distractors()) {
            for variant in 0..4 {
                let asset = kind.asset(variant);
                let (low, high) = asset.mesh.bounds();
                let longest = (high - low).max_element();
                assert!(low.z.abs() < 1e-5 && (low + high).truncate().length() < 1e-5, "{}", kind.name);
                assert!(kind.size[0] - 1e-5 <= longest && longest <= kind.size[1] + 1e-5, "{}", kind.name);
                assert!(
                    asset.mesh.faces.iter().flat_map(|face| face.normals).all(Vec3::is_normalized),
                    "{}",
                    kind.name
                );
            }
        }
    }

    #[test]
    fn no_asset_is_smaller_than_its_probe() {
        for kind in Catalogue::builtin().categories() {
            for variant in 0..20 {
                let ratio = kind.asset(variant).size / kind.probe().asset.size;
                assert!(ratio.min_element() > 0.98, "{} {variant}: {ratio}", kind.name);
            }
        }
    }
}
