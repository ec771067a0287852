//! The logarithm of a softmax.

use burn::tensor::Tensor;
use cubecl::prelude::*;

use super::buffer::Buffer;
use super::launch::{cube, share, team_max, team_sum, teams};
use crate::kernels::autodiff::with_backward;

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
