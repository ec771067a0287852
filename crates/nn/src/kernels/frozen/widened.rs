//! f32 on the CPU. The matrix stays in its file, and each block of it is converted to f32 as it is needed.

use std::ops::Range;

use burn::tensor::Tensor;

use super::{LoadedMatrix, bias_values};
use crate::kernels::StoredTensor;
use crate::kernels::host::{Host, pieces};
use crate::kernels::matmul::{MatrixView, add_product};

/// The rows and columns of the result that one task computes, and how much of each sum is taken at a time.
const TASK: [usize; 2] = [512, 96];
const DEPTH: usize = 1024;

impl LoadedMatrix for StoredTensor {
    fn forward(&self, x: Tensor<2>, bias: Option<&Tensor<2>>) -> Tensor<2> {
        let (x, bias) = (Host::of(&x), bias_values(bias, self.shape[0]));
        let product = Host::by_blocks([x.shape()[0], self.shape[0]], TASK, |block| {
            let mut sum = bias.values()[block.columns.clone()].repeat(block.rows.len());
            for inputs in pieces(self.shape[1], DEPTH) {
                let weights = widen(self, block.columns.clone(), inputs.clone());
                let weights = MatrixView::new(&weights, inputs.len()).transpose();
                add_product(&mut sum, x.view().rows(block.rows.clone()).columns(inputs), weights);
            }
            block.copy_from(&sum);
        });
        product.tensor()
    }

    fn backward(&self, upstream: Tensor<2>) -> Tensor<2> {
        let upstream = Host::of(&upstream);
        let product = Host::by_blocks([upstream.shape()[0], self.shape[1]], TASK, |block| {
            let mut sum = vec![0.0; block.cells()];
            for outputs in pieces(self.shape[0], DEPTH) {
                let weights = widen(self, outputs.clone(), block.columns.clone());
                let upstream = upstream.view().rows(block.rows.clone()).columns(outputs);
                add_product(&mut sum, upstream, MatrixView::new(&weights, block.columns.len()));
            }
            block.copy_from(&sum);
        });
        product.tensor()
    }
}

fn widen(matrix: &StoredTensor, rows: Range<usize>, columns: Range<usize>) -> Vec<f32> {
    let mut values = vec![0.0; rows.len() * columns.len()];
    for (values, row) in values.chunks_mut(columns.len()).zip(rows) {
        matrix.widen(row * matrix.shape[1] + columns.start, values);
    }
    values
}
