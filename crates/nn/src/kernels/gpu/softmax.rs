//! The softmax, and its logarithm.

use burn::tensor::Tensor;
use cubecl::prelude::*;

use super::buffer::Buffer;
use super::launch::{cube, share, team_max, team_sum, teams};
use crate::kernels::autodiff::with_backward;

pub(in crate::kernels) fn softmax<const D: usize>(scores: Tensor<D>) -> Tensor<D> {
    let shape = scores.dims();
    let (keys, tracked) = (shape[D - 1], scores.reshape([-1, shape[D - 1] as i32]));
    let weights = weigh(&Buffer::of(&tracked), keys, None, 0);
    let backward = |weights| move |upstream| [undo_weighing(&weights, &Buffer::of(&upstream), keys).tensor()];
    with_backward([tracked], weights.clone().tensor(), backward(weights)).reshape(shape)
}

/// The softmax of each run of so many `keys`. A row of `scores` is a query, from `first_query` on. `bounds` has, for
/// each query, the end of the keys that it shares and the two ends of its own, and hides the others.
pub(super) fn weigh(scores: &Buffer, keys: usize, bounds: Option<&Buffer>, first_query: usize) -> Buffer {
    let (weights, (count, team)) = (scores.empty(scores.shape()), teams([scores.elements() / keys, keys]));
    let (client, heads, bounds) = (scores.client(), scores.shape()[1] / keys, bounds.map(Buffer::arg).into());
    softmax_forward::launch(client, count, cube(), scores.arg(), weights.arg(), bounds, first_query, heads, keys, team);
    weights
}

/// From the gradient of the `weights` to that of their scores.
pub(super) fn undo_weighing(weights: &Buffer, upstream: &Buffer, keys: usize) -> Buffer {
    let (gradient, (count, team)) = (weights.empty(weights.shape()), teams([weights.elements() / keys, keys]));
    softmax_backward::launch(
        weights.client(),
        count,
        cube(),
        weights.arg(),
        upstream.arg(),
        gradient.arg(),
        keys,
        team,
    );
    gradient
}

#[cube(launch)]
fn softmax_forward(
    scores: &[f32],
    weights: &mut [f32],
    bounds: ComptimeOption<&[u32]>,
    first_query: usize,
    heads: usize,
    keys: usize,
    #[comptime] team: usize,
) {
    let own = share(scores.len() / keys, keys, team);
    let (mut shared, mut from, mut to) = (own.end, own.end, own.end);
    #[comptime]
    if let ComptimeOption::Some(bounds) = &bounds {
        let at = 3 * (first_query + own.row / heads).min(bounds.len() / 3 - 1);
        shared = own.start + bounds[at] as usize;
        from = own.start + bounds[at + 1] as usize;
        to = own.start + bounds[at + 2] as usize;
    }
    let mut top = f32::min_value();
    for at in range_stepped(own.first, own.end, team) {
        top = select(at < shared || (at >= from && at < to), top.max(scores[at]), top);
    }
    top = team_max(top, team);
    let mut total = 0.0f32;
    for at in range_stepped(own.first, own.end, team) {
        total += select(at < shared || (at >= from && at < to), (scores[at] - top).exp(), 0.0);
    }
    let scale = 1.0 / team_sum(total, team);
    for at in range_stepped(own.first, own.end, team) {
        weights[at] = select(at < shared || (at >= from && at < to), (scores[at] - top).exp() * scale, 0.0);
    }
}

#[cube(launch)]
fn softmax_backward(weights: &[f32], upstream: &[f32], gradient: &mut [f32], keys: usize, #[comptime] team: usize) {
    let own = share(weights.len() / keys, keys, team);
    let mut mean = 0.0f32;
    for at in range_stepped(own.first, own.end, team) {
        mean += weights[at] * upstream[at];
    }
    mean = team_sum(mean, team);
    for at in range_stepped(own.first, own.end, team) {
        gradient[at] = weights[at] * (upstream[at] - mean);
    }
}

pub(in crate::kernels) fn log_softmax(tracked: Tensor<2>) -> Tensor<2> {
    let logits = Buffer::of(&tracked);
    let (shape, (count, team)) = (logits.shape(), teams(logits.shape()));
    let output = logits.empty(shape);
    log_softmax_forward::launch(logits.client(), count.clone(), cube(), logits.arg(), output.arg(), shape[1], team);
    with_backward([tracked], output.clone().tensor(), move |upstream| {
        let (client, upstream, gradient) = (output.client(), Buffer::of(&upstream).arg(), output.empty(shape));
        log_softmax_backward::launch(client, count, cube(), output.arg(), upstream, gradient.arg(), shape[1], team);
        [gradient.tensor()]
    })
}

#[cube(launch)]
fn log_softmax_forward(logits: &[f32], output: &mut [f32], columns: usize, #[comptime] team: usize) {
    let own = share(output.len() / columns, columns, team);
    let mut top = f32::min_value();
    for at in range_stepped(own.first, own.end, team) {
        top = top.max(logits[at]);
    }
    top = team_max(top, team);
    let mut total = 0.0f32;
    for at in range_stepped(own.first, own.end, team) {
        total += (logits[at] - top).exp();
    }
    let log_total = team_sum(total, team).ln();
    for at in range_stepped(own.first, own.end, team) {
        output[at] = logits[at] - top - log_total;
    }
}

#[cube(launch)]
fn log_softmax_backward(
    output: &[f32],
    upstream: &[f32],
    gradient: &mut [f32],
    columns: usize,
    #[comptime] team: usize,
) {
    let own = share(output.len() / columns, columns, team);
    let mut total = 0.0f32;
    for at in range_stepped(own.first, own.end, team) {
        total += upstream[at];
    }
    total = team_sum(total, team);
    for at in range_stepped(own.first, own.end, team) {
        gradient[at] = upstream[at] - output[at].exp() * total;
    }
}
