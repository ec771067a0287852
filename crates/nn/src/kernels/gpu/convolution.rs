//! The short causal convolution of a gated delta layer, with its SiLU.

use burn::tensor::Tensor;
use cubecl::prelude::*;

use super::buffer::Buffer;
use super::launch::{cube, each, place};
use super::pointwise::{silu, silu_slope};
use crate::kernels::Runs;
use crate::kernels::autodiff::with_backward;

pub(in crate::kernels) fn convolve(tracked: Tensor<2>, weights: &Tensor<2>, runs: &Runs) -> Tensor<2> {
    let (inputs, weights, trunk) = (Buffer::of(&tracked), Buffer::of(weights), runs.trunk);
    let ([taps, channels], starts) = (weights.shape(), runs.table.get(&inputs, || runs.starts()));
    let (client, shape) = (inputs.client().clone(), [starts.elements(), channels]);
    let filter = move || FilterLaunch::new(weights.arg(), starts.arg(), trunk, channels, taps);
    let output = inputs.empty(shape);
    convolution_forward::launch(&client, each(output.elements()), cube(), filter(), inputs.arg(), output.arg());
    with_backward([tracked], output.tensor(), move |upstream| {
        let (upstream, of_sums, gradient) = (Buffer::of(&upstream), inputs.empty(shape), inputs.empty(inputs.shape()));
        let count = each(of_sums.elements());
        undo_silu::launch(&client, count, cube(), filter(), inputs.arg(), upstream.arg(), of_sums.arg());
        undo_taps::launch(&client, each(gradient.elements()), cube(), filter(), of_sums.arg(), gradient.arg());
        [gradient.tensor()]
    })
}

#[derive(CubeType, CubeLaunch)]
struct Filter {
    weights: Box<[f32]>,
    /// The first token of each token's run.
    starts: Box<[u32]>,
    trunk: usize,
    channels: usize,
    #[cube(comptime)]
    taps: usize,
}

#[cube]
impl Filter {
    /// The row of the inputs that a tap of a token reads. A branch reaches back into the trunk.
    fn source(&self, token: usize, tap: usize) -> usize {
        let step = token - self.starts[token] as usize;
        select(token >= self.trunk && step + tap + 1 < self.taps, self.trunk + step, token) + tap
    }

    /// Element `at` of the result, before its SiLU.
    fn sum(&self, inputs: &[f32], at: usize) -> f32 {
        let channel = at % self.channels;
        let mut sum = 0.0f32;
        #[unroll]
        for tap in 0..self.taps {
            let row = self.source(at / self.channels, tap);
            sum += inputs[row * self.channels + channel] * self.weights[tap * self.channels + channel];
        }
        sum
    }

    /// What `token` hands back to element `at` of the inputs through `tap`, if that tap reads it.
    fn handed_back(&self, of_sums: &[f32], at: usize, token: usize, tap: usize) -> f32 {
        let channel = at % self.channels;
        let mut part = 0.0f32;
        if self.source(token, tap) == at / self.channels {
            part = of_sums[token * self.channels + channel] * self.weights[tap * self.channels + channel];
        }
        part
    }
}

#[cube(launch)]
fn convolution_forward(filter: &Filter, inputs: &[f32], output: &mut [f32]) {
    let at = place();
    if at < output.len() {
        output[at] = silu(filter.sum(inputs, at));
    }
}

#[cube(launch)]
fn undo_silu(filter: &Filter, inputs: &[f32], upstream: &[f32], of_sums: &mut [f32]) {
    let at = place();
    if at < of_sums.len() {
        of_sums[at] = silu_slope(filter.sum(inputs, at)) * upstream[at];
    }
}

#[cube(launch)]
fn undo_taps(filter: &Filter, of_sums: &[f32], gradient: &mut [f32]) {
    let at = place();
    if at < gradient.len() {
        let row = at / filter.channels;
        let mut sum = 0.0f32;
        #[unroll]
        for tap in 0..filter.taps {
            if row >= tap && row - tap < filter.starts.len() {
                sum += filter.handed_back(of_sums, at, row - tap, tap);
            }
        }
        // The trunk's last rows are also read by the later branches, each of which ends where the next starts.
        if row >= filter.trunk && row + 1 < filter.trunk + filter.taps {
            let reach = row - filter.trunk;
            let mut end = filter.starts.len();
            while filter.starts[end - 1] as usize > filter.trunk {
                let start = filter.starts[end - 1] as usize;
                for step in 0..(reach + 1).min(end - start) {
                    sum += filter.handed_back(of_sums, at, start + step, reach - step);
                }
                end = start;
            }
        }
        gradient[at] = sum;
    }
}
