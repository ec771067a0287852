//! Convolutions of 3 by 3, as the product of each cell's neighbourhood with the weights.

use burn::tensor::Tensor;
use cubecl::prelude::*;

use super::buffer::Buffer;
use super::launch::{cube, each, place};
use super::linear::linear;
use crate::kernels::Grid;
use crate::kernels::autodiff::with_backward;
use crate::kernels::grid::TAPS;

pub(in crate::kernels) fn convolve_grid(grid: Grid, tracked: Tensor<2>, weights: Tensor<2>) -> Tensor<2> {
    let (x, [cells, width]) = (Buffer::of(&tracked), tracked.dims());
    let (around, sizes) = (x.empty([cells, TAPS * width]), move || SizesLaunch::new(grid.rows, grid.columns, width));
    gather::launch(x.client(), each(around.elements()), cube(), sizes(), x.arg(), around.arg());
    let around = with_backward([tracked], around.tensor(), move |upstream| {
        let upstream = Buffer::of(&upstream);
        let gradient = upstream.empty([cells, width]);
        undo_gather::launch(upstream.client(), each(cells * width), cube(), sizes(), upstream.arg(), gradient.arg());
        [gradient.tensor()]
    });
    linear(around, weights.transpose(), 1.0, None)
}

#[derive(CubeType, CubeLaunch)]
struct Sizes {
    rows: usize,
    columns: usize,
    width: usize,
}

#[cube]
impl Sizes {
    /// Element `at` of the row of `values` that belongs to a cell's neighbour by `tap`, or zero beyond the grid.
    fn neighbour(&self, values: &[f32], stride: usize, cell: usize, tap: usize, at: usize) -> f32 {
        let (row, column) = (cell / self.columns % self.rows + tap / 3, cell % self.columns + tap % 3);
        let mut value = 0.0f32;
        if row >= 1 && row <= self.rows && column >= 1 && column <= self.columns {
            value = values[(cell + tap / 3 * self.columns + tap % 3 - self.columns - 1) * stride + at];
        }
        value
    }
}

#[cube(launch)]
fn gather(sizes: &Sizes, x: &[f32], around: &mut [f32]) {
    let at = place();
    if at < around.len() {
        around[at] =
            sizes.neighbour(x, sizes.width, at / sizes.width / TAPS, at / sizes.width % TAPS, at % sizes.width);
    }
}

/// A cell is its neighbour's neighbour by the opposite tap.
#[cube(launch)]
fn undo_gather(sizes: &Sizes, upstream: &[f32], gradient: &mut [f32]) {
    let at = place();
    if at < gradient.len() {
        let mut sum = 0.0f32;
        for tap in 0..TAPS {
            let opposite = (TAPS - 1 - tap) * sizes.width + at % sizes.width;
            sum += sizes.neighbour(upstream, TAPS * sizes.width, at / sizes.width, tap, opposite);
        }
        gradient[at] = sum;
    }
}
