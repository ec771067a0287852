//! Reading CPU tensors as slices, and filling new ones in parallel.

use std::ops::Range;

use burn::backend::Flex;
use burn::backend::flex::FlexTensor;
use burn::tensor::{Device, Tensor, TensorData};
use rayon::prelude::*;

use super::lanes::vectorised;
use super::matmul::View;

/// Fewer elements than this are not worth handing to another thread.
const ELEMENTS_PER_TASK: usize = 1 << 14;

pub(super) fn is_on_cpu(tensor: &Tensor<2>) -> bool {
    tensor.device().inner() == Device::flex()
}

/// A matrix in the CPU's memory, row by row. A clone shares it.
#[derive(Clone, Debug)]
pub(super) struct Host(FlexTensor);

impl Host {
    pub fn of(tensor: &Tensor<2>) -> Self {
        Self(tensor.clone().inner().try_into_primitive::<Flex>().expect("it is on the CPU").to_contiguous())
    }

    pub fn new(values: Vec<f32>, shape: [usize; 2]) -> Self {
        Self(FlexTensor::from_data(TensorData::new(values, shape)))
    }

    /// `fill` is given each row's number and its zeros. It runs [`vectorised`].
    pub fn by_rows(shape: [usize; 2], fill: impl Fn(usize, &mut [f32]) + Sync) -> Self {
        let (mut values, step) = (vec![0.0; shape[0] * shape[1]], ELEMENTS_PER_TASK.div_ceil(shape[1]));
        values.par_chunks_mut(step * shape[1]).enumerate().for_each(|(task, rows)| {
            vectorised(
                #[inline(always)]
                || {
                    for (row, values) in rows.chunks_exact_mut(shape[1]).enumerate() {
                        fill(task * step + row, values);
                    }
                },
            );
        });
        Self::new(values, shape)
    }

    /// `fill` is given each block of at most `size`.
    pub fn by_blocks(shape: [usize; 2], size: [usize; 2], fill: impl Fn(Block) + Sync) -> Self {
        let mut values = vec![0.0; shape[0] * shape[1]];
        let mut blocks: Vec<Block> = Vec::new();
        for (rows, band) in pieces(shape[0], size[0]).zip(values.chunks_mut(size[0] * shape[1])) {
            let first = blocks.len();
            let block = |columns| Block { rows: rows.clone(), columns, values: Vec::with_capacity(rows.len()) };
            blocks.extend(pieces(shape[1], size[1]).map(block));
            for row in band.chunks_mut(shape[1]) {
                blocks[first..].iter_mut().zip(row.chunks_mut(size[1])).for_each(|(to, part)| to.values.push(part));
            }
        }
        blocks.into_par_iter().for_each(&fill);
        Self::new(values, shape)
    }

    #[inline(always)]
    pub fn shape(&self) -> [usize; 2] {
        let shape = self.0.layout().shape();
        [shape[0], shape[1]]
    }

    pub fn values(&self) -> &[f32] {
        let [rows, columns] = self.shape();
        &self.0.storage()[self.0.layout().start_offset()..][..rows * columns]
    }

    pub fn view(&self) -> View<'_> {
        View::new(self.values(), self.shape()[1])
    }

    pub fn tensor(self) -> Tensor<2> {
        Tensor::from_primitive::<Flex>(self.0)
    }
}

/// Part of a matrix that one task fills.
pub(super) struct Block<'a> {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    /// The part of each row, which starts as zeros.
    pub values: Vec<&'a mut [f32]>,
}

impl Block<'_> {
    pub fn cells(&self) -> usize {
        self.rows.len() * self.columns.len()
    }

    pub fn copy_from(mut self, values: &[f32]) {
        self.values.iter_mut().zip(values.chunks(self.columns.len())).for_each(|(to, from)| to.copy_from_slice(from));
    }
}

/// `0..length` in ranges of at most `size`.
pub(super) fn pieces(length: usize, size: usize) -> impl ExactSizeIterator<Item = Range<usize>> + DoubleEndedIterator {
    (0..length).step_by(size).map(move |start| start..length.min(start + size))
}
