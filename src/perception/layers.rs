//! Layers on grids of cells, which are stored as `[cells, width]`, row by row and one grid after another.

use burn::tensor::Tensor;
use rand::RngExt;
use worldflow_core::Seed;
use worldflow_nn::backbone::layers::Linear;
use worldflow_nn::backbone::tower::pixel_shuffle;
use worldflow_nn::kernels::{Grid, dropout, gelu, rms_normalise};
use worldflow_nn::weights::{Init, Scope};

/// Residual convolutions of 3 by 3.
pub(super) struct Convolutions(Vec<Tensor<2>>);

impl Convolutions {
    pub fn new(scope: &Scope, width: usize, count: usize) -> Self {
        let weight = |layer: usize| scope.at(layer).get("weight", [9 * width, width], Init::fan_in(9 * width));
        Self((0..count).map(weight).collect())
    }

    pub fn forward(&self, x: Tensor<2>, grid: Grid) -> Tensor<2> {
        self.0.iter().fold(x, |x, weights| grid.convolve(gelu(normalise(x.clone())), weights.clone()) + x)
    }
}

pub(super) fn normalise(x: Tensor<2>) -> Tensor<2> {
    rms_normalise(x, 1e-3)
}

/// Joins each square of `side` by `side` cells into one, through `layer`.
pub(super) fn coarsen(layer: &Linear, x: Tensor<2>, grid: Grid, side: usize) -> (Tensor<2>, Grid) {
    let [cells, width] = x.dims();
    let joined = pixel_shuffle(x.reshape([cells / grid.columns, grid.columns, width]), side).flatten(0, 1);
    (layer.forward(joined), Grid { rows: grid.rows / side, columns: grid.columns / side })
}

/// Splits each cell into four, through `layer`.
pub(super) fn refine(layer: &Linear, x: Tensor<2>, grid: Grid) -> Tensor<2> {
    let width = layer.shape()[0] / 4;
    let split = layer.forward(normalise(x)).reshape([grid.rows, grid.columns, 2, 2 * width]);
    split.swap_dims(1, 2).reshape([4 * grid.cells(), width])
}

/// Dropout in training, which is when there is a `seed`.
pub(super) fn maybe_dropout(x: Tensor<2>, rate: f32, seed: Option<Seed>) -> Tensor<2> {
    match seed {
        Some(seed) => dropout(x, rate, seed.rng().random()),
        None => x,
    }
}

/// A level of 8-bit colour, at about unit scale.
pub(super) fn level(value: f32) -> f32 {
    (value - 128.0) / 64.0
}

/// Keeps the logarithm of a spread within 3 of its usual value. One that was sure beyond reason would outweigh all others.
pub(super) fn bounded(log_spreads: Tensor<2>) -> Tensor<2> {
    (log_spreads / 3.0).tanh() * 3.0
}
