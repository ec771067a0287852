//! AdamW's arithmetic on one tensor, and the L2 norm of a gradient.

use burn::tensor::Tensor;

use crate::tensors::values;

/// Update number `updates` of a tensor, counted from one.
#[derive(Clone, Copy, Debug)]
pub struct Adam {
    pub updates: u32,
    pub rate: f64,
    pub decay: f64,
}

impl Adam {
    /// PyTorch's defaults.
    pub const BETAS: [f64; 2] = [0.9, 0.999];
    pub(super) const EPSILON: f64 = 1e-8;

    pub fn step(self, weight: &mut Tensor<1>, [mean, square]: [&mut Tensor<1>; 2], gradient: Tensor<1>) {
        on_gpu!(gradient, adam(self, weight, [mean, square], &gradient));
        let mean = self.average(0, mean, gradient.clone());
        self.descend(weight, mean / (self.average(1, square, gradient.square()).sqrt() + Self::EPSILON));
    }

    /// Updates the first or the second `moment` with `sample`, and gives it with its bias corrected.
    pub fn average(self, order: usize, moment: &mut Tensor<1>, sample: Tensor<1>) -> Tensor<1> {
        let beta = Self::BETAS[order];
        moment.inplace(|moment| moment * beta + sample * (1.0 - beta));
        moment.clone() / self.filled(order)
    }

    pub fn descend(self, weight: &mut Tensor<1>, direction: Tensor<1>) {
        weight.inplace(|values| values * self.kept() - direction * self.rate);
    }

    /// The bias correction's divisor: the share of a moment that its samples make up.
    pub(super) fn filled(self, order: usize) -> f64 {
        1.0 - Self::BETAS[order].powf(self.updates.into())
    }

    /// The share of a weight that decay leaves.
    pub(super) fn kept(self) -> f64 {
        1.0 - self.rate * self.decay
    }
}

/// The L2 norm of `vectors` laid end to end.
pub fn joint_length(vectors: &[&Tensor<1>]) -> f64 {
    values(&squared_lengths(vectors)).into_iter().map(f64::from).sum::<f64>().sqrt()
}

fn squared_lengths(vectors: &[&Tensor<1>]) -> Tensor<1> {
    on_gpu!(vectors[0], squared_lengths(vectors));
    Tensor::cat(vectors.iter().map(|&vector| vector.clone().square().sum()).collect(), 0)
}
