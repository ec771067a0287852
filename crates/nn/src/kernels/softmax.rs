//! The softmax, and its logarithm.

use burn::tensor::{Tensor, activation};

use super::lanes::{exp, largest, sum_pairs};
use super::rowwise::Kernel;

/// Along the last dimension.
pub fn softmax<const D: usize>(scores: Tensor<D>) -> Tensor<D> {
    on_gpu!(scores, softmax(scores));
    activation::softmax(scores, D - 1)
}

/// Along each row.
pub fn log_softmax(logits: Tensor<2>) -> Tensor<2> {
    on_gpu!(logits, log_softmax(logits));
    LogSoftmax.apply([logits])
}

#[derive(Clone, Debug)]
struct LogSoftmax;

impl Kernel<1> for LogSoftmax {
    #[cfg(test)]
    fn portable(&self, [logits]: [Tensor<2>; 1]) -> Tensor<2> {
        activation::log_softmax(logits, 1)
    }

    #[inline(always)]
    fn forward(&self, _: usize, [logits]: [&[f32]; 1], output: &mut [f32]) {
        let top = largest(logits);
        let log_total = exponentials(logits, top, output).ln();
        for (output, logit) in output.iter_mut().zip(logits) {
            *output = logit - top - log_total;
        }
    }

    #[inline(always)]
    fn backward(&self, _: usize, _: usize, [logits]: [&[f32]; 1], upstream: &[f32], gradient: &mut [f32]) {
        let share = sum_pairs(upstream, upstream, |part, _| part) / exponentials(logits, largest(logits), gradient);
        for (gradient, upstream) in gradient.iter_mut().zip(upstream) {
            *gradient = upstream - *gradient * share;
        }
    }
}

/// Fills `output` with `e^(logit - top)`, and gives their sum.
#[inline(always)]
fn exponentials(logits: &[f32], top: f32, output: &mut [f32]) -> f32 {
    for (output, logit) in output.iter_mut().zip(logits) {
        *output = exp(logit - top);
    }
    sum_pairs(output, output, |part, _| part)
}

#[cfg(test)]
mod tests {
    #[test]
    fn log_softmax_matches_its_reference() {
        crate::kernels::rowwise::assert_kernel_matches_reference(super::LogSoftmax, [5, 37]);
    }
}
