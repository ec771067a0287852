//! GELU and SwiGLU.

use burn::tensor::{Tensor, activation};

use super::lanes::{sigmoid, silu_slope};
use super::rowwise::Kernel;

/// GELU in its tanh form.
pub(crate) fn gelu<const D: usize>(x: Tensor<D>) -> Tensor<D> {
    let shape = x.dims();
    Gelu.apply([x.reshape([-1, shape[D - 1] as i32])]).reshape(shape)
}

/// `silu(gate) * value`.
pub(crate) fn swiglu(gate: Tensor<2>, value: Tensor<2>) -> Tensor<2> {
    SwiGlu.apply([gate, value])
}

/// Since `(1 + tanh(u)) / 2 = sigmoid(2u)`, GELU is `x * sigmoid(LINEAR * x + CUBIC * x^3)`.
#[derive(Clone, Debug)]
struct Gelu;

const LINEAR: f32 = std::f32::consts::FRAC_2_SQRT_PI * std::f32::consts::SQRT_2;
const CUBIC: f32 = LINEAR * 0.044_715;

impl Kernel<1> for Gelu {
    fn portable(&self, [x]: [Tensor<2>; 1]) -> Tensor<2> {
        activation::gelu_approximate(x)
    }

    #[inline(always)]
    fn forward(&self, _: usize, [x]: [&[f32]; 1], output: &mut [f32]) {
        for (output, &x) in output.iter_mut().zip(x) {
            *output = x * sigmoid(x * (LINEAR + CUBIC * x * x));
        }
    }

    #[inline(always)]
    fn backward(&self, _: usize, _: usize, [x]: [&[f32]; 1], upstream: &[f32], gradient: &mut [f32]) {
        for ((gradient, &x), upstream) in gradient.iter_mut().zip(x).zip(upstream) {
            let open = sigmoid(x * (LINEAR + CUBIC * x * x));
            *gradient = upstream * open * (1.0 + x * (1.0 - open) * (LINEAR + 3.0 * CUBIC * x * x));
        }
    }
}

#[derive(Clone, Debug)]
struct SwiGlu;

impl Kernel<2> for SwiGlu {
    fn portable(&self, [gate, value]: [Tensor<2>; 2]) -> Tensor<2> {
        activation::silu(gate) * value
    }

    #[inline(always)]
    fn forward(&self, _: usize, [gate, value]: [&[f32]; 2], output: &mut [f32]) {
        for ((output, &gate), value) in output.iter_mut().zip(gate).zip(value) {
            *output = gate * sigmoid(gate) * value;
        }
    }

    #[inline(always)]
    fn backward(&self, input: usize, row: usize, [gate, value]: [&[f32]; 2], upstream: &[f32], gradient: &mut [f32]) {
        if input == 1 {
            return self.forward(row, [gate, upstream], gradient);
        }
        for (((gradient, &gate), value), upstream) in gradient.iter_mut().zip(gate).zip(value).zip(upstream) {
            *gradient = upstream * value * silu_slope(gate);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::rowwise::assert_matches_twin;

    #[test]
    fn gelu_matches_its_twin() {
        assert_matches_twin(Gelu, [5, 37]);
    }

    #[test]
    fn swiglu_matches_its_twin() {
        assert_matches_twin(SwiGlu, [5, 37]);
    }
}
