//! Coverage (section 4.4): equation 6 for each category on perception's fine grid, pooled to the paper's 4 by 4.

use burn::tensor::{Device, Tensor};
use worldflow_geometry::plane::{COLUMNS, GRID_CELLS, ROWS};
use worldflow_geometry::{Registration, ViewPrediction, sigmoid};
use worldflow_nn::backbone::layers::Mlp;
use worldflow_nn::tensors::floats;
use worldflow_nn::weights::Scope;
use worldflow_reason::evidence::{Category, ViewSet};

use crate::model::CELLS;

const SIDE: usize = CELLS.isqrt();
/// The fine cells in each of the coarse ones.
const FINE: usize = GRID_CELLS / CELLS;

/// The union is taken three times, and the head learns which to trust. Each has an offset for perception's logits, and
/// says whether a view whose registration is only a guess takes part.
const READINGS: [(f32, bool); 3] = [(-2.0, false), (1.0, false), (-0.5, true)];

/// A coarse cell that one member leaves with less than this is ruled out, and its product is skipped.
const NEGLIGIBLE: f32 = 1e-3;

pub(super) struct CoverageBranch(Mlp);

impl CoverageBranch {
    pub fn new(scope: &Scope) -> Self {
        Self(Mlp::new(scope, READINGS.len(), 8, 1))
    }

    /// `[subsets, CELLS, categories]`: the logit that one could stand in the cell unconfirmed.
    pub fn forward(
        &self,
        views: &[&ViewPrediction],
        subsets: &[ViewSet],
        categories: usize,
        device: &Device,
    ) -> Tensor<3> {
        let logs = uncovered(views, subsets, categories).into_iter().map(|cells| (cells + 0.02).ln()).collect();
        let logs = floats(logs, [subsets.len(), CELLS, categories, READINGS.len()], device);
        (logs.clone().mean_dim(3) + self.0.forward(logs / 2.0) * 3.0).squeeze_dim(3)
    }
}

/// `[subsets, CELLS, categories, readings]`: the expected number of fine cells that no member rules out.
pub(super) fn uncovered(views: &[&ViewPrediction], subsets: &[ViewSet], categories: usize) -> Vec<f32> {
    let mut all = vec![0.0; subsets.len() * CELLS * categories * READINGS.len()];
    let mut hidden = vec![[1.0; FINE]; views.len()];
    for (reading, (offset, takes_guess)) in READINGS.into_iter().enumerate() {
        let probabilities: [f32; 256] =
            std::array::from_fn(|byte| sigmoid(f32::from((byte as u8).cast_signed()) * Registration::STEP + offset));
        let fits = Vec::from_iter(
            views.iter().map(|view| view.registration.as_ref().or(view.guess.as_ref().filter(|_| takes_guess))),
        );
        for (category, cell) in (0..categories).flat_map(|category| (0..CELLS).map(move |cell| (category, cell))) {
            let mut clear = ViewSet::default();
            for (view, (fit, hidden)) in fits.iter().zip(&mut hidden).enumerate() {
                let Some(logits) = fit.map(|fit| fit.logits(Category(category))) else {
                    hidden.fill(1.0);
                    continue;
                };
                let corner = cell / SIDE * (ROWS / SIDE) * COLUMNS + cell % SIDE * (COLUMNS / SIDE);
                for (row, logits) in hidden.chunks_mut(COLUMNS / SIDE).zip(logits[corner..].chunks(COLUMNS)) {
                    row.iter_mut()
                        .zip(logits)
                        .for_each(|(own, logit)| *own = probabilities[usize::from(logit.cast_unsigned())]);
                }
                if sum(hidden) < NEGLIGIBLE {
                    clear = clear.with(view);
                }
            }
            for (number, subset) in
                subsets.iter().enumerate().filter(|(_, subset)| subset.intersection(clear).is_empty())
            {
                let mut left = [1.0; FINE];
                subset.iter().for_each(|view| left.iter_mut().zip(&hidden[view]).for_each(|(left, own)| *left *= own));
                all[((number * CELLS + cell) * categories + category) * READINGS.len() + reading] = sum(&left);
            }
        }
    }
    all
}

/// In eight lanes, which the compiler keeps in vectors.
fn sum(cells: &[f32; FINE]) -> f32 {
    let add = |sums: [f32; 8], part: &[f32; 8]| std::array::from_fn(|lane| sums[lane] + part[lane]);
    cells.as_chunks().0.iter().fold([0.0; 8], add).iter().sum()
}
