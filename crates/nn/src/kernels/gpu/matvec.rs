//! The product of one row with a matrix, which is most of decoding. It takes as long as reading the matrix does.

use cubecl::ir::ElemType;
use cubecl::prelude::*;

use super::buffer::Buffer;
use super::launch::{UNITS, cube, each, place, team_sum};
use super::view::{Addend, AddendArgument, BufferView, Four};

/// The reads that a unit has under way at once.
const READS: usize = 4;

/// Whether `left` is one row, and both can be read four terms at a time.
pub(super) fn suits(left: BufferView, right: BufferView) -> bool {
    let is_aligned = |view: BufferView| [view.start, view.shape[1], view.strides[0]].iter().all(|size| size % 4 == 0);
    left.shape[0] == 1
        && [left, right].into_iter().all(|view| view.start == 0 && view.strides[1] == 1 && is_aligned(view))
}

pub(super) fn product(left: BufferView, right: BufferView, scale: f32, addend: Addend) -> Buffer {
    let [outputs, fours] = [right.shape[0], right.shape[1] / 4];
    let (output, team) = (left.buffer.empty([1, outputs]), (fours / (2 * READS)).next_power_of_two().min(UNITS));
    multiply_row::launch(
        output.client(),
        each(outputs * team),
        cube(),
        left.buffer.arg(),
        right.buffer.arg(),
        addend.arg(),
        output.arg(),
        fours,
        right.strides[0] / 4,
        scale,
        team,
        right.element(),
    );
    output
}

#[cube(launch)]
fn multiply_row<E: Float>(
    x: &[Four],
    matrix: &[Vector<E, Const<4>>],
    addend: &AddendArgument,
    output: &mut [f32],
    fours: usize,
    stride: usize,
    scale: f32,
    #[comptime] team: usize,
    #[define(E)] _element: ElemType,
) {
    let row = place() / team;
    let start = row.min(output.len() - 1) * stride;
    let mut sums = Four::new(0.0);
    for first in range_stepped(place() % team, fours, READS * team) {
        #[unroll]
        for read in 0..READS {
            let at = (first + read * team).min(fours - 1);
            let terms = Four::cast_from(matrix[start + at]) * x[at];
            sums += select(first + read * team < fours, terms, Four::new(0.0));
        }
    }
    let sum = team_sum(sums.vector_sum(), team);
    if place().is_multiple_of(team) && row < output.len() {
        output[row] = sum * scale + addend.at(0, row);
    }
}
