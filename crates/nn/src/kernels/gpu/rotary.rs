//! Rotary position embedding.

use burn::tensor::Tensor;
use cubecl::prelude::*;

use super::buffer::Buffer;
use super::launch::{cube, each, place};
use crate::kernels::Rotary;
use crate::kernels::autodiff::with_backward;

pub(in crate::kernels) fn rotate(x: Tensor<2>, rotary: &Rotary) -> Tensor<2> {
    let (input, half, head_width) = (Buffer::of(&x), rotary.half, rotary.head_width);
    let table = rotary.table.get(&input, || [&rotary.cosines[..], &rotary.sines].concat());
    let turned = move |x: &Buffer, direction: f32| {
        let (output, count, width) = (x.empty(x.shape()), each(x.elements()), x.shape()[1]);
        turn::launch(x.client(), count, cube(), x.arg(), table.arg(), output.arg(), width, head_width, half, direction);
        output.tensor()
    };
    with_backward([x], turned(&input, 1.0), move |upstream| [turned(&Buffer::of(&upstream), -1.0)])
}

/// `table` has all the cosines, and then all the sines.
#[cube(launch)]
fn turn(x: &[f32], table: &[f32], output: &mut [f32], width: usize, head_width: usize, half: usize, direction: f32) {
    let at = place();
    if at < output.len() {
        let own = at % head_width;
        let mut value = x[at];
        if own < 2 * half {
            let angle = at / width * half + own % half;
            let other = x[select(own < half, at + half, at - half)] * select(own < half, -direction, direction);
            value = value * table[angle] + other * table[table.len() / 2 + angle];
        }
        output[at] = value;
    }
}
