//! The auxiliary head (section 4.5) for every category at once: its lower bound and whether it is closed, in each place.

use burn::tensor::Tensor;
use worldflow_nn::backbone::layers::{Linear, Mlp};
use worldflow_nn::kernels::{columns, sigmoid};
use worldflow_nn::tensors::{flags, values, vector};
use worldflow_nn::weights::{Init, Scope};
use worldflow_reason::evidence::{self, Category, CountInterval, Lattice, ViewSet};

use super::subsets::QUARTERS;
use crate::model::facts::{FACTS, Facts, PLACES, STEPS};

const HIDDEN: usize = 24;

pub(super) struct CensusHead {
    correction: Mlp,
    /// The logarithm of the slope of the ordinal regression on a count.
    slope: Tensor<3>,
}

/// `[subsets, categories, PLACES * FACTS]`: the logit of each of the [`Facts`].
pub(crate) struct Census(pub Tensor<3>);

impl CensusHead {
    pub fn new(scope: &Scope) -> Self {
        let correction = Mlp::new(scope, 2 * PLACES, HIDDEN, 2 * PLACES);
        Self {
            correction: Mlp { fc2: Linear::zeroed(&scope.at("fc2"), HIDDEN, 2 * PLACES), ..correction },
            slope: scope.get("slope", [1], Init::Constant(10_f32.ln())).unsqueeze(),
        }
    }

    /// `read` is `[subsets, categories, QUARTERS, 2]`.
    pub fn forward(&self, read: Tensor<4>) -> Census {
        let ([subsets, categories, ..], device) = (read.dims(), read.device().inner());
        let adds = |at: usize| {
            let ((quarter, side), to) = ((at / (4 * PLACES), at / (2 * PLACES) % 2), at % (2 * PLACES));
            to / PLACES == side && [0, 1 + quarter].contains(&(to % PLACES))
        };
        let sums = flags((0..2 * QUARTERS * 2 * PLACES).map(adds), &device).reshape([2 * QUARTERS, 2 * PLACES]);
        let places = read.reshape([subsets * categories, 2 * QUARTERS]).matmul(sums);
        let (counts, open) =
            (columns(places.clone(), 0..PLACES), sigmoid(columns(places, PLACES..2 * PLACES) * 3.0) * 4.0 - 3.0);
        let correction = self.correction.forward(Tensor::cat(vec![counts.clone(), open.clone()], 1));
        let counts = (counts + columns(correction.clone(), 0..PLACES) * 0.2).unsqueeze_dim::<3>(2);
        let steps = vector((0..STEPS).map(|step| step as f32 + 0.5), &device).unsqueeze();
        let open = (open * 3.0 + columns(correction, PLACES..2 * PLACES) * 3.0).unsqueeze_dim(2);
        Census(Tensor::cat(vec![(counts - steps) * self.slope.clone().exp(), open], 2).reshape([
            subsets,
            categories,
            PLACES * FACTS,
        ]))
    }
}

impl Census {
    pub fn facts(&self) -> Facts {
        Facts(sigmoid(self.0.clone()))
    }

    /// Its likeliest reading of `subsets` of so many `views`, each on its own. Any other subset proves nothing.
    pub fn lattice<'a>(&self, views: usize, subsets: &'a [ViewSet]) -> Lattice<'a> {
        let (logits, [_, categories, _]) = (values(&self.0), self.0.dims());
        Lattice::new(views, move |subset, category: Category| {
            let Some(node) = subsets.iter().position(|&own| own == subset) else {
                return [CountInterval::at_least(0); 4].into();
            };
            let places = &logits.as_chunks::<FACTS>().0[(node * categories + category.0) * PLACES..];
            let [total, regions @ ..]: [_; PLACES] = std::array::from_fn(|place| {
                CountInterval::new(
                    places[place][..STEPS].iter().filter(|&&logit| logit > 0.0).count(),
                    places[place][STEPS] > 0.0,
                )
            });
            evidence::Census { regions, confirmed: total.lower, is_closed: total.is_exact() }
        })
    }
}
