//! GELU, SwiGLU, the sigmoid and the softplus.

use burn::tensor::{Tensor, activation};

use super::lanes::{self, silu_slope};
use super::rowwise::Kernel;

/// GELU in its tanh form.
pub fn gelu<const D: usize>(x: Tensor<D>) -> Tensor<D> {
    let shape = x.dims();
    TANH.of(x.reshape([-1, shape[D - 1] as i32])).reshape(shape)
}

/// CLIP's form of GELU.
pub fn quick_gelu(x: Tensor<2>) -> Tensor<2> {
    QUICK.of(x)
}

pub fn sigmoid<const D: usize>(x: Tensor<D>) -> Tensor<D> {
    on_gpu!(x, sigmoid(x));
    activation::sigmoid(x)
}

/// `ln(1 + e^x)`, in a form that cannot overflow.
pub fn softplus<const D: usize>(x: Tensor<D>) -> Tensor<D> {
    on_gpu!(x, softplus(x));
    -activation::log_sigmoid(-x)
}

/// `silu(gate) * value`.
pub fn swiglu(gate: Tensor<2>, value: Tensor<2>) -> Tensor<2> {
    on_gpu!(gate, swiglu([gate, value]));
    SwiGlu.apply([gate, value])
}

/// `x * sigmoid(linear * x + cubic * x^3)`, which covers the tanh form since `(1 + tanh(u)) / 2 = sigmoid(2u)`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Gelu {
    pub linear: f32,
    pub cubic: f32,
}

const LINEAR: f32 = std::f32::consts::FRAC_2_SQRT_PI * std::f32::consts::SQRT_2;
const TANH: Gelu = Gelu { linear: LINEAR, cubic: LINEAR * 0.044_715 };
const QUICK: Gelu = Gelu { linear: 1.702, cubic: 0.0 };

impl Gelu {
    fn of(self, x: Tensor<2>) -> Tensor<2> {
        on_gpu!(x, gelu(x, self));
        self.apply([x])
    }
}

impl Kernel<1> for Gelu {
    #[cfg(test)]
    fn portable(&self, [x]: [Tensor<2>; 1]) -> Tensor<2> {
        activation::sigmoid((x.clone().square() * self.cubic + self.linear) * x.clone()) * x
    }

    #[inline(always)]
    fn forward(&self, _: usize, [x]: [&[f32]; 1], output: &mut [f32]) {
        let Self { linear, cubic } = *self;
        for (output, &x) in output.iter_mut().zip(x) {
            *output = x * lanes::sigmoid(x * (linear + cubic * x * x));
        }
    }

    #[inline(always)]
    fn backward(&self, _: usize, _: usize, [x]: [&[f32]; 1], upstream: &[f32], gradient: &mut [f32]) {
        let Self { linear, cubic } = *self;
        for ((gradient, &x), upstream) in gradient.iter_mut().zip(x).zip(upstream) {
            let open = lanes::sigmoid(x * (linear + cubic * x * x));
            *gradient = upstream * open * (1.0 + x * (1.0 - open) * (linear + 3.0 * cubic * x * x));
        }
    }
}

#[derive(Clone, Debug)]
struct SwiGlu;

impl Kernel<2> for SwiGlu {
    #[cfg(test)]
    fn portable(&self, [gate, value]: [Tensor<2>; 2]) -> Tensor<2> {
        activation::silu(gate) * value
    }

    #[inline(always)]
    fn forward(&self, _: usize, [gate, value]: [&[f32]; 2], output: &mut [f32]) {
        for ((output, &gate), value) in output.iter_mut().zip(gate).zip(value) {
            *output = gate * lanes::sigmoid(gate) * value;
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
    use crate::kernels::rowwise::assert_kernel_matches_reference;

    #[test]
    fn gelu_matches_its_reference() {
        [TANH, QUICK].into_iter().for_each(|form| assert_kernel_matches_reference(form, [5, 37]));
        let x = crate::tensors::testing::noise(0, [5, 37]) * 4.0;
        crate::kernels::autodiff::assert_matches_reference(
            [x],
            |[x]| gelu(x),
            |[x]| activation::gelu_approximate(x),
            1e-5,
        );
    }

    #[test]
    fn swiglu_matches_its_reference() {
        assert_kernel_matches_reference(SwiGlu, [5, 37]);
    }
}
