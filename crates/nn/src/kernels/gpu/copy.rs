//! Cutting and joining matrices.

use std::ops::Range;

use burn::tensor::Tensor;
use cubecl::prelude::*;

use super::buffer::Buffer;
use super::launch::{cube, each, place};
use crate::kernels::autodiff::with_backward;

pub(in crate::kernels) fn columns(x: Tensor<2>, chosen: Range<usize>) -> Tensor<2> {
    let shape = x.dims();
    let part = moved(&Buffer::of(&x), [shape[0], chosen.len()], chosen.start, 0..chosen.len());
    with_backward([x], part, move |upstream| [moved(&Buffer::of(&upstream), shape, 0, chosen)])
}

pub(in crate::kernels) fn copy_rows(x: &Tensor<2>, chosen: Range<usize>) -> Tensor<2> {
    let width = x.dims()[1];
    moved(&Buffer::of(x), [chosen.len(), width], chosen.start * width, 0..width)
}

/// A matrix of `shape`, whose `filled` columns are those of `source` from element `start` on. The others are zeros.
fn moved(source: &Buffer, shape: [usize; 2], start: usize, filled: Range<usize>) -> Tensor<2> {
    let (output, widths) = (source.empty(shape), [source.shape()[1], shape[1]]);
    let (client, count, [from, to]) = (source.client(), each(output.elements()), [source.arg(), output.arg()]);
    move_columns::launch(client, count, cube(), from, to, start, widths[0], widths[1], filled.start, filled.end);
    output.tensor()
}

#[cube(launch)]
fn move_columns(source: &[f32], output: &mut [f32], start: usize, from: usize, to: usize, first: usize, end: usize) {
    let at = place();
    if at < output.len() {
        let mut value = 0.0f32;
        if at % to >= first && at % to < end {
            value = source[start + at / to * from + at % to - first];
        }
        output[at] = value;
    }
}

pub(in crate::kernels) fn stack(parts: [Tensor<2>; 2]) -> Tensor<2> {
    let [top, bottom] = parts.each_ref().map(Buffer::of);
    let ([first, width], [second, _]) = (top.shape(), bottom.shape());
    let joined = top.empty([first + second, width]);
    join::launch(top.client(), each(joined.elements()), cube(), top.arg(), bottom.arg(), joined.arg());
    with_backward(parts, joined.tensor(), move |upstream| {
        [upstream.clone().narrow(0, 0, first), upstream.narrow(0, first, second)]
    })
}

#[cube(launch)]
fn join(top: &[f32], bottom: &[f32], output: &mut [f32]) {
    let at = place();
    if at < top.len() {
        output[at] = top[at];
    } else if at < output.len() {
        output[at] = bottom[at - top.len()];
    }
}
