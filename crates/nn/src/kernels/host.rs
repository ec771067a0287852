//! Reading CPU tensors as slices, and filling new ones in parallel.

use burn::backend::Flex;
use burn::backend::flex::{FlexTensor, Layout};
use burn::tensor::{Tensor, TensorData};
pub(super) use worldflow_cpu::blocks::pieces;
use worldflow_cpu::blocks::{OutputBlock, by_blocks};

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
        Self::take(tensor.clone())
    }

    pub fn take(tensor: Tensor<2>) -> Self {
        let tensor = tensor.inner().try_into_primitive::<Flex>().expect("it is on the CPU");
        Self(if tensor.layout().contiguous_offsets().is_some() { tensor } else { tensor.to_contiguous() })
    }

    /// Adds `rows` in place if its memory has room and is not shared, and otherwise in a copy with room for `spare` more.
    pub fn extended(mut self, rows: &[f32], spare: usize) -> Self {
        let ([height, width], start) = (self.shape(), self.0.layout().start_offset());
        let (end, shape) = (start + height * width, [height + rows.len() / width, width]);
        if let Some(room) = self.0.try_storage_mut().and_then(|all| all.get_mut(end..end + rows.len())) {
            room.copy_from_slice(rows);
            return Self(self.0.with_layout(Layout::new(shape.into(), vec![width.cast_signed(), 1], start)));
        }
        let values = [self.values(), rows, &vec![0.0; spare * width]].concat();
        Self(Self::new(values, [shape[0] + spare, width]).0.narrow(0, 0, shape[0]))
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

    /// `fill` is given the zeros of each block of at most `size`.
    pub fn by_blocks(shape: [usize; 2], size: [usize; 2], fill: impl Fn(OutputBlock) + Sync) -> Self {
        Self::new(by_blocks(shape, size, fill), shape)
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
