//! Activations and dropout.

use burn::tensor::Tensor;
use cubecl::prelude::*;

use super::buffer::Buffer;
use super::launch::{cube, each, place};
use crate::kernels::activation::Gelu;
use crate::kernels::autodiff::with_backward;
use crate::kernels::dropout::{Dropout, MULTIPLIERS};

pub(in crate::kernels) fn gelu(x: Tensor<2>, Gelu { linear, cubic }: Gelu) -> Tensor<2> {
    activate(x, Activation::Gelu([linear, cubic].map(f32::to_bits)))
}

pub(in crate::kernels) fn sigmoid<const D: usize>(x: Tensor<D>) -> Tensor<D> {
    activate(x, Activation::Sigmoid)
}

pub(in crate::kernels) fn softplus<const D: usize>(x: Tensor<D>) -> Tensor<D> {
    activate(x, Activation::Softplus)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Activation {
    /// The bits of its linear and its cubic factor.
    Gelu([u32; 2]),
    Sigmoid,
    Softplus,
}

fn activate<const D: usize>(x: Tensor<D>, activation: Activation) -> Tensor<D> {
    let (shape, tracked) = (x.dims(), x.reshape([1, -1]));
    let x = Buffer::of(&tracked);
    let output = x.empty(x.shape());
    activation_forward::launch(x.client(), each(x.elements()), cube(), x.arg(), output.arg(), activation);
    let output = with_backward([tracked], output.tensor(), move |upstream| {
        let (upstream, gradient, count) = (Buffer::of(&upstream), x.empty(x.shape()), each(x.elements()));
        activation_backward::launch(x.client(), count, cube(), x.arg(), upstream.arg(), gradient.arg(), activation);
        [gradient.tensor()]
    });
    output.reshape(shape)
}

#[cube]
fn value_and_slope(x: f32, #[comptime] activation: Activation) -> (f32, f32) {
    match activation {
        Activation::Gelu(factors) => {
            let (linear, cubic) = comptime![(f32::from_bits(factors[0]), f32::from_bits(factors[1]))];
            let open = logistic(x * (linear + cubic * x * x));
            (x * open, open * (1.0 + x * (1.0 - open) * (linear + 3.0 * cubic * x * x)))
        }
        Activation::Sigmoid => (logistic(x), logistic(x) * logistic(-x)),
        Activation::Softplus => {
            // A shader's logarithm is coarse near one, where its series is short.
            let tail = (-x.abs()).exp();
            let log = select(tail < 0.01, tail * (1.0 - tail * (0.5 - tail / 3.0)), (1.0 + tail).ln());
            (x.max(0.0) + log, logistic(x))
        }
    }
}

#[cube(launch)]
fn activation_forward(inputs: &[f32], output: &mut [f32], #[comptime] activation: Activation) {
    let at = place();
    if at < output.len() {
        let (value, _) = value_and_slope(inputs[at], activation);
        output[at] = value;
    }
}

#[cube(launch)]
fn activation_backward(inputs: &[f32], upstream: &[f32], gradient: &mut [f32], #[comptime] activation: Activation) {
    let at = place();
    if at < gradient.len() {
        let (_, slope) = value_and_slope(inputs[at], activation);
        gradient[at] = upstream[at] * slope;
    }
}

pub(in crate::kernels) fn swiglu(inputs: [Tensor<2>; 2]) -> Tensor<2> {
    let [gate, value] = inputs.each_ref().map(Buffer::of);
    let output = gate.empty(gate.shape());
    swiglu_forward::launch(gate.client(), each(gate.elements()), cube(), gate.arg(), value.arg(), output.arg());
    with_backward(inputs, output.tensor(), move |upstream| {
        let gradients = [(); 2].map(|()| gate.empty(gate.shape()));
        let (upstream, [of_gate, of_value]) = (Buffer::of(&upstream).arg(), gradients.each_ref().map(Buffer::arg));
        let count = each(gate.elements());
        swiglu_backward::launch(gate.client(), count, cube(), gate.arg(), value.arg(), upstream, of_gate, of_value);
        gradients.map(Buffer::tensor)
    })
}

#[cube(launch)]
fn swiglu_forward(gate: &[f32], value: &[f32], output: &mut [f32]) {
    let at = place();
    if at < output.len() {
        output[at] = silu(gate[at]) * value[at];
    }
}

#[cube(launch)]
fn swiglu_backward(gate: &[f32], value: &[f32], upstream: &[f32], of_gate: &mut [f32], of_value: &mut [f32]) {
    let at = place();
    if at < gate.len() {
        of_gate[at] = upstream[at] * value[at] * silu_slope(gate[at]);
        of_value[at] = upstream[at] * silu(gate[at]);
    }
}

/// The exponent is bounded, since a shader need not know infinity.
#[cube]
fn logistic(x: f32) -> f32 {
    1.0 / (1.0 + select(x < -80.0f32, 80.0f32, -x).exp())
}

#[cube]
pub(super) fn silu(x: f32) -> f32 {
    x * logistic(x)
}

#[cube]
pub(super) fn silu_slope(x: f32) -> f32 {
    let open = logistic(x);
    open * (1.0 + x * (1.0 - open))
}

pub(in crate::kernels) fn dropout(x: Tensor<2>, Dropout { key, threshold, gain }: Dropout) -> Tensor<2> {
    let mask = move |x: &Tensor<2>| {
        let x = Buffer::of(x);
        let (output, count) = (x.empty(x.shape()), each(x.elements()));
        drop_out::launch(x.client(), count, cube(), x.arg(), output.arg(), x.shape()[1], key, threshold, gain);
        output.tensor()
    };
    let output = mask(&x);
    with_backward([x], output, move |upstream| [mask(&upstream)])
}

#[cube(launch)]
fn drop_out(inputs: &[f32], output: &mut [f32], columns: usize, key: u32, threshold: u32, gain: f32) {
    let at = place();
    if at < output.len() {
        let row_key = mix(key ^ mix((at / columns) as u32));
        output[at] = inputs[at] * select(mix(row_key + (at % columns) as u32) >= threshold, gain, 0.0);
    }
}

/// The CPU's hash, so that both drop the same elements.
#[cube]
fn mix(x: u32) -> u32 {
    let x = (x ^ (x >> 16)) * comptime![MULTIPLIERS[0]];
    let x = (x ^ (x >> 13)) * comptime![MULTIPLIERS[1]];
    x ^ (x >> 16)
}
