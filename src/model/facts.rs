//! The evidence of each subset as numbers, for the networks that read it.

use burn::tensor::{Device, Tensor};
use worldflow_nn::tensors::floats;
use worldflow_reason::evidence::{Category, Lattice, Region, ViewSet};

/// The whole table, and then each region.
pub(crate) const PLACES: usize = 1 + Region::ALL.len();

/// For one count: whether it is at least 1, 2, 3, 4 and 5, and whether it is open.
pub(crate) const STEPS: usize = 5;
pub(crate) const FACTS: usize = STEPS + 1;

/// `[subsets, categories, PLACES * FACTS]`, each one or zero.
#[derive(Clone, Debug)]
pub(crate) struct Facts(pub Tensor<3>);

impl Facts {
    pub fn new(lattice: &Lattice, subsets: &[ViewSet], categories: usize, device: &Device) -> Self {
        let mut facts = Vec::with_capacity(subsets.len() * categories * PLACES * FACTS);
        let of_subset = |&subset: &ViewSet| (0..categories).map(move |at| lattice.census(subset, Category(at)));
        for census in subsets.iter().flat_map(of_subset) {
            for count in [census.total()].into_iter().chain(census.regions) {
                facts.extend((1..=STEPS).map(|step| count.lower >= step).chain([!count.is_exact()]).map(f32::from));
            }
        }
        Self(floats(facts, [subsets.len(), categories, PLACES * FACTS], device))
    }
}
