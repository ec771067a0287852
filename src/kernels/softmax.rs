//! The softmax of attention, over the keys that each query may see.

use std::ops::Range;
use std::sync::Arc;

use burn::tensor::{Tensor, activation};

use super::fused::Kernel;
use super::{dot, exp, sum_pairs};
use crate::tensors::floats;

/// The keys that one query sees: those of a shared prefix and those of its own branch. Either may be empty.
pub(crate) type Sight = [Range<usize>; 2];

/// The softmax of `scale * scores` along each row, zero outside the row's sight. `sights` repeats down the rows.
pub(crate) fn masked_softmax(scores: Tensor<2>, scale: f32, sights: &Arc<[Sight]>) -> Tensor<2> {
    Softmax { scale, sights: Arc::clone(sights) }.apply([scores])
}

#[derive(Clone, Debug)]
struct Softmax {
    scale: f32,
    sights: Arc<[Sight]>,
}

impl Softmax {
    fn sight(&self, row: usize) -> impl Iterator<Item = Range<usize>> {
        self.sights[row % self.sights.len()].clone().into_iter()
    }
}

impl Kernel<1> for Softmax {
    const SAVES_OUTPUT: bool = true;

    fn portable(&self, [scores]: [Tensor<2>; 1]) -> Tensor<2> {
        let ([rows, keys], queries) = (scores.dims(), self.sights.len());
        let bias = |query, key| if self.sight(query).any(|seen| seen.contains(&key)) { 0.0 } else { f32::MIN };
        let bias = (0..queries * keys).map(|cell| bias(cell / keys, cell % keys)).collect();
        let bias = floats(bias, [1, queries, keys], &scores.device());
        activation::softmax(scores.reshape([rows / queries, queries, keys]) * self.scale + bias, 2)
            .reshape([rows, keys])
    }

    fn forward(&self, row: usize, [scores]: [&[f32]; 1], output: &mut [f32]) {
        let largest = self.sight(row).map(|seen| scores[seen].iter().copied().fold(f32::MIN, f32::max));
        let largest = largest.fold(f32::MIN, f32::max);
        let mut total = 0.0;
        for seen in self.sight(row) {
            let output = &mut output[seen.clone()];
            for (output, score) in output.iter_mut().zip(&scores[seen]) {
                *output = exp((score - largest) * self.scale);
            }
            total += sum_pairs(output, output, |weight, _| weight);
        }
        let share = total.recip();
        self.sight(row).for_each(|seen| output[seen].iter_mut().for_each(|weight| *weight *= share));
    }

    fn backward(&self, _: usize, row: usize, [weights]: [&[f32]; 1], upstream: &[f32], gradient: &mut [f32]) {
        let mean: f32 = self.sight(row).map(|seen| dot(&weights[seen.clone()], &upstream[seen])).sum();
        for seen in self.sight(row) {
            let inputs = weights[seen.clone()].iter().zip(&upstream[seen.clone()]);
            for (gradient, (weight, upstream)) in gradient[seen].iter_mut().zip(inputs) {
                *gradient = self.scale * weight * (upstream - mean);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn softmax_matches_its_twin() {
        let sights = [[0..1, 0..0], [0..37, 0..0], [0..20, 30..33]].into();
        crate::kernels::fused::assert_matches_twin(super::Softmax { scale: 0.6, sights }, [6, 37]);
    }
}
