//! Sums over rows and over groups of heads.

use cubecl::prelude::*;

use super::buffer::Buffer;
use super::launch::{cube, each, place};

/// The sum of the rows of `x`, as one row.
pub(super) fn column_sums(x: &Buffer) -> Buffer {
    let [rows, columns] = x.shape();
    let parts = x.empty([rows.div_ceil(rows.isqrt().max(64)), columns]);
    add_rows::launch(x.client(), each(parts.elements()), cube(), x.arg(), parts.arg());
    let count = parts.shape()[0];
    sum_groups(parts, count, columns, [1, columns])
}

#[cube(launch)]
fn add_rows(x: &[f32], parts: &mut [f32]) {
    if place() < parts.len() {
        let mut sum = 0.0f32;
        for at in range_stepped(place(), x.len(), parts.len()) {
            sum += x[at];
        }
        parts[place()] = sum;
    }
}

/// Adds up each `group` of consecutive runs of `width` elements, into a matrix of `shape`.
pub(super) fn sum_groups(x: Buffer, group: usize, width: usize, shape: [usize; 2]) -> Buffer {
    if group == 1 {
        return x.reshape(shape);
    }
    let sums = x.empty(shape);
    add_runs::launch(x.client(), each(sums.elements()), cube(), x.arg(), sums.arg(), group, width);
    sums
}

#[cube(launch)]
fn add_runs(x: &[f32], sums: &mut [f32], group: usize, width: usize) {
    let at = place();
    if at < sums.len() {
        let first = at / width * group * width + at % width;
        let mut sum = 0.0f32;
        for run in 0..group {
            sum += x[first + run * width];
        }
        sums[at] = sum;
    }
}
