//! Feature maps: bilinear sampling, and 3 by 3 convolutions with zero padding.

use std::ops::Range;

use burn::tensor::Tensor;
use glam::Vec2;

use super::autodiff::with_backward;
use super::host::{Host, pieces};
use super::matmul::{MatrixView, add_product};
use crate::tensors::{floats, rows};

pub(super) const TAPS: usize = 9;

/// The cells whose neighbourhoods are gathered at a time, few enough to stay in the cache.
const CELLS: usize = 96;

/// The layout of an image's patches or tokens, which are stored row by row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub rows: usize,
    pub columns: usize,
}

impl Grid {
    /// Of `[rows, columns, width]`.
    pub fn of(map: &Tensor<3>) -> Self {
        Self { rows: map.dims()[0], columns: map.dims()[1] }
    }

    pub fn cells(self) -> usize {
        self.rows * self.columns
    }

    /// The four cells around a point, with their bilinear weights, if it lies within shares of 0 to 1 of the grid.
    pub fn around(self, point: Vec2) -> Option<[(usize, f32); 4]> {
        let size = Vec2::new(self.columns as f32, self.rows as f32);
        let place = (point * size - 0.5).max(Vec2::ZERO).min(size - 1.0);
        let (first, Vec2 { x: right, y: down }) = (place.as_usizevec2(), place.fract());
        let cell = |across: usize, along: usize| {
            (first.y + along).min(self.rows - 1) * self.columns + (first.x + across).min(self.columns - 1)
        };
        let (left, up) = (1.0 - right, 1.0 - down);
        let corners =
            [(cell(0, 0), left * up), (cell(1, 0), right * up), (cell(0, 1), left * down), (cell(1, 1), right * down)];
        (point.cmpge(Vec2::ZERO).all() && point.cmple(Vec2::ONE).all()).then_some(corners)
    }

    /// `[cells, width]` to `[points, width]`, with zeros outside.
    pub fn sample(self, x: Tensor<2>, points: &[Vec2]) -> Tensor<2> {
        let around: Vec<_> = points.iter().map(|&point| self.around(point).unwrap_or_default()).collect();
        let corner = |corner: usize| {
            let weights =
                floats(around.iter().map(|cells| cells[corner].1).collect(), [points.len(), 1], &x.device().inner());
            rows(x.clone(), around.iter().map(|cells| cells[corner].0)) * weights
        };
        (1..4).map(corner).fold(corner(0), Tensor::add)
    }

    /// `x` is `[cells, width]` for one such grid after another, and `weights` `[9 * width, width]`, with the taps row
    /// by row.
    pub fn convolve(self, x: Tensor<2>, weights: Tensor<2>) -> Tensor<2> {
        on_gpu!(x, convolve_grid(self, x, weights));
        self.fused([x, weights])
    }

    fn neighbours(self, cell: usize) -> [Option<usize>; TAPS] {
        let (row, column) = (cell / self.columns % self.rows, cell % self.columns);
        std::array::from_fn(|tap| {
            let is_inside =
                (1..=self.rows).contains(&(row + tap / 3)) && (1..=self.columns).contains(&(column + tap % 3));
            is_inside.then(|| cell + tap / 3 * self.columns + tap % 3 - self.columns - 1)
        })
    }

    #[cfg(test)]
    fn portable(self, [x, weights]: [Tensor<2>; 2]) -> Tensor<2> {
        let [cells, width] = x.dims();
        let sources = (0..cells).flat_map(|cell| self.neighbours(cell)).map(|source| source.unwrap_or(cells));
        rows(crate::tensors::pad(x, 0, cells + 1), sources).reshape([cells, TAPS * width]).matmul(weights)
    }

    fn fused(self, inputs: [Tensor<2>; 2]) -> Tensor<2> {
        let [x, weights] = inputs.each_ref().map(Host::of);
        let [cells, width] = x.shape();
        let output = Host::by_blocks([cells, width], [CELLS, width], |block| {
            let (around, mut sum) = (self.gather(x.view(), block.rows.clone()), vec![0.0; block.cells()]);
            add_product(&mut sum, MatrixView::new(&around, TAPS * width), weights.view());
            block.copy_from(&sum);
        });
        // A cell is its neighbour's neighbour by the opposite tap, so one gathering serves both gradients.
        with_backward(inputs, output.tensor(), move |upstream| {
            let (upstream, reversed) = (Host::of(&upstream), reverse(weights.values(), width));
            let (mut of_x, mut of_reversed) = (vec![0.0; cells * width], vec![0.0; reversed.len()]);
            for some in pieces(cells, CELLS) {
                let around = self.gather(upstream.view(), some.clone());
                let around = MatrixView::new(&around, TAPS * width);
                add_product(&mut of_x[some.start * width..], around, MatrixView::new(&reversed, width));
                add_product(&mut of_reversed, around.transpose(), x.view().rows(some));
            }
            [Host::new(of_x, x.shape()), Host::new(reverse(&of_reversed, width), weights.shape())].map(Host::tensor)
        })
    }

    /// `[cells, 9 * width]`.
    fn gather(self, x: MatrixView, cells: Range<usize>) -> Vec<f32> {
        let mut around = Vec::with_capacity(cells.len() * TAPS * x.shape[1]);
        for source in cells.flat_map(|cell| self.neighbours(cell)) {
            match source {
                Some(source) => around.extend_from_slice(x.row(source)),
                None => around.resize(around.len() + x.shape[1], 0.0),
            }
        }
        around
    }
}

/// The taps in the opposite order, each one transposed.
fn reverse(weights: &[f32], width: usize) -> Vec<f32> {
    let mut reversed = Vec::with_capacity(weights.len());
    for tap in weights.chunks(width * width).rev() {
        (0..width).for_each(|column| reversed.extend(tap[column..].iter().step_by(width)));
    }
    reversed
}

#[cfg(test)]
mod tests {
    use burn::tensor::module::conv2d;
    use burn::tensor::ops::ConvOptions;

    use super::*;
    use crate::kernels::autodiff::assert_matches_reference;
    use crate::tensors::testing::noise;

    #[test]
    fn the_convolution_matches_its_reference_and_burns_own() {
        let (grid, inputs) = (Grid { rows: 7, columns: 9 }, [noise(0, [2 * 63, 5]), noise(1, [45, 5])]);
        let burns = |[x, weights]: [Tensor<2>; 2]| {
            let x = x.reshape([2, 7, 9, 5]).permute([0, 3, 1, 2]);
            let weights = weights.reshape([3, 3, 5, 5]).permute([3, 2, 0, 1]);
            let output = conv2d(x, weights, None, ConvOptions::new([1; 2], [1; 2], [1; 2], 1));
            output.permute([0, 2, 3, 1]).reshape([2 * 63, 5])
        };
        assert_matches_reference(inputs.clone(), |inputs| grid.fused(inputs), |inputs| grid.portable(inputs), 1e-4);
        assert_matches_reference(inputs, |inputs| grid.fused(inputs), burns, 1e-4);
    }
}
