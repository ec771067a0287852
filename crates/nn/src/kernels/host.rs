//! Reading CPU tensors as slices, and filling new ones in parallel.

use std::mem::MaybeUninit;
use std::ops::Range;

use burn::backend::Flex;
use burn::backend::flex::FlexTensor;
use burn::tensor::{Tensor, TensorData};
use rayon::prelude::*;

use super::lanes::vectorised;
use super::matmul::MatrixView;

/// Fewer elements than this are not worth handing to another thread.
const ELEMENTS_PER_TASK: usize = 1 << 14;

#[cfg(feature = "wgpu")]
pub(super) fn is_on_cpu<const D: usize>(tensor: &Tensor<D>) -> bool {
    tensor.device().inner() == burn::tensor::Device::flex()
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
        Self::by_blocks(shape, [ELEMENTS_PER_TASK.div_ceil(shape[1]), shape[1]], |block| {
            vectorised(
                #[inline(always)]
                || {
                    for (row, values) in block.rows.zip(block.values) {
                        fill(row, values);
                    }
                },
            );
        })
    }

    /// `fill` is given each block of at most `size`. Each task zeroes its own block, which is then in its cache.
    pub fn by_blocks(shape: [usize; 2], size: [usize; 2], fill: impl Fn(OutputBlock) + Sync) -> Self {
        let length = shape[0] * shape[1];
        let (mut values, mut blocks) = (Vec::with_capacity(length), Vec::new());
        let bands = values.spare_capacity_mut()[..length].chunks_mut(size[0] * shape[1]);
        for (rows, band) in pieces(shape[0], size[0]).zip(bands) {
            let first = blocks.len();
            blocks.extend(pieces(shape[1], size[1]).map(|columns| (rows.clone(), columns, Vec::new())));
            for row in band.chunks_mut(shape[1]) {
                blocks[first..].iter_mut().zip(row.chunks_mut(size[1])).for_each(|(to, part)| to.2.push(part));
            }
        }
        blocks.into_par_iter().for_each(|(rows, columns, parts)| {
            fill(OutputBlock { rows, columns, values: parts.into_iter().map(zeroed).collect() });
        });
        // SAFETY: the blocks cover all `length` elements, and each has been zeroed. It equals `vec![0.0; length]`.
        unsafe { values.set_len(length) };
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

    pub fn view(&self) -> MatrixView<'_> {
        MatrixView::new(self.values(), self.shape()[1])
    }

    pub fn tensor(self) -> Tensor<2> {
        Tensor::from_primitive::<Flex>(self.0)
    }
}

fn zeroed(part: &mut [MaybeUninit<f32>]) -> &mut [f32] {
    part.fill(MaybeUninit::new(0.0));
    // SAFETY: every element has just been written.
    unsafe { part.assume_init_mut() }
}

/// Part of a matrix that one task fills.
pub(super) struct OutputBlock<'a> {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    /// The part of each row, which starts as zeros.
    pub values: Vec<&'a mut [f32]>,
}

impl OutputBlock<'_> {
    pub fn cells(&self) -> usize {
        self.rows.len() * self.columns.len()
    }

    pub fn copy_from(mut self, values: &[f32]) {
        self.values.iter_mut().zip(values.chunks(self.columns.len())).for_each(|(to, from)| to.copy_from_slice(from));
    }
}

/// Joins the heads' matrices of `tokens` rows, adding up each `group` of them.
pub(super) fn side_by_side(heads: Vec<&Vec<f32>>, tokens: usize, group: usize) -> Tensor<2> {
    let width = heads[0].len() / tokens;
    let fill = |token: usize, sums: &mut [f32]| {
        for (head, values) in heads.iter().enumerate() {
            let sums = sums[head / group * width..][..width].iter_mut();
            sums.zip(&values[token * width..]).for_each(|(sum, part)| *sum += part);
        }
    };
    Host::by_rows([tokens, heads.len() / group * width], fill).tensor()
}

/// `0..length` in ranges of at most `size`.
pub(super) fn pieces(length: usize, size: usize) -> impl ExactSizeIterator<Item = Range<usize>> + DoubleEndedIterator {
    (0..length).step_by(size).map(move |start| start..length.min(start + size))
}

#[test]
fn blocks_that_are_left_alone_are_zeros_even_in_reused_memory() {
    for size in [[1, 1], [3, 4], [7, 9], [20, 20]] {
        drop(std::hint::black_box(vec![1.0_f32; 7 * 9]));
        assert_eq!(Host::by_blocks([7, 9], size, |_| {}).values(), vec![0.0; 7 * 9]);
    }
}
