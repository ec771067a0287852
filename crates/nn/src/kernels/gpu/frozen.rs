//! A frozen matrix on a GPU, in f16 or f32.

use burn::tensor::{DType, Device, Tensor};
use cubecl::bytes::Bytes;
use half::f16;
use half::slice::HalfFloatSliceExt;
use worldflow_core::Dtype;

use super::buffer::Buffer;
use super::matmul::product;
use super::tensor_cores::{self, PADDING, TensorCores};
use super::view::{Addend, BufferView};
use crate::kernels::StoredTensor;
use crate::kernels::frozen::LoadedMatrix;
use crate::kernels::host::pieces;
use crate::tensors::cat;

/// 128 MiB, which any GPU can bind.
const SLAB_BYTES: usize = 1 << 27;

pub(in crate::kernels) struct Uploaded {
    shape: [usize; 2],
    /// Each holds `slab_rows` of the rows, or the rest. For tensor cores, both sides are padded with zeros.
    slabs: Vec<Buffer>,
    slab_rows: usize,
    cores: Option<TensorCores>,
}

impl Uploaded {
    pub fn new(stored: &StoredTensor, device: &Device, dtype: Dtype) -> Self {
        let row_bytes = stored.shape[1].next_multiple_of(PADDING) * if dtype == Dtype::F32 { 4 } else { 2 };
        let cores = TensorCores::of(device).filter(|_| dtype == Dtype::F16);
        Self::in_slabs(stored, device, dtype, cores, (SLAB_BYTES / row_bytes / 256).max(1) * 256)
    }

    pub(super) fn in_slabs(
        stored: &StoredTensor,
        device: &Device,
        dtype: Dtype,
        cores: Option<TensorCores>,
        slab_rows: usize,
    ) -> Self {
        let (shape, padding) = ([stored.shape[0], stored.shape[1]], if cores.is_some() { PADDING } else { 1 });
        let slabs = pieces(shape[0], slab_rows).map(|rows| {
            let elements = rows.start * shape[1]..rows.end * shape[1];
            let padded = [rows.len(), shape[1]].map(|side| side.next_multiple_of(padding));
            let (values, dtype) = if dtype == Dtype::F32 {
                (Bytes::from_elems(stored.values(elements.clone())), DType::F32)
            } else {
                let (mut values, mut wide) = (vec![f16::ZERO; padded[0] * padded[1]], vec![0.0; shape[1]]);
                for (row, values) in rows.zip(values.chunks_mut(padded[1])) {
                    stored.widen(row * shape[1], &mut wide);
                    values[..shape[1]].convert_from_f32_slice(&wide);
                }
                (Bytes::from_elems(values), DType::F16)
            };
            stored.release(elements);
            Buffer::upload_for_good(device, values, padded, dtype)
        });
        Self { shape, slabs: slabs.collect(), slab_rows, cores }
    }

    /// Each slab without its padding, and the rows that it holds.
    fn views(&self) -> impl Iterator<Item = (BufferView<'_>, std::ops::Range<usize>)> {
        let slabs = self.slabs.iter().zip(pieces(self.shape[0], self.slab_rows));
        slabs.map(|(slab, rows)| (BufferView::of(slab).rows(0..rows.len()).columns(0..self.shape[1]), rows))
    }

    /// One row has no use for tensor cores, and keeps its precision without them.
    fn cores_for(&self, x: &Buffer) -> Option<TensorCores> {
        self.cores.filter(|_| x.shape()[0] > 1)
    }
}

impl LoadedMatrix for Uploaded {
    fn forward(&self, x: Tensor<2>, bias: Option<&Tensor<2>>) -> Tensor<2> {
        let x = Buffer::of(&x);
        let narrowed = self.cores_for(&x).map(|cores| (cores, tensor_cores::narrow(BufferView::of(&x))));
        let part = |(slab, rows): (BufferView, std::ops::Range<usize>)| {
            let bias = bias.map(|bias| Buffer::of(&bias.clone().narrow(1, rows.start, rows.len())));
            match &narrowed {
                Some((cores, x)) => cores.product(x, slab, Addend(bias.as_ref())),
                None => product(BufferView::of(&x), slab, 1.0, Addend(bias.as_ref())),
            }
        };
        cat(self.views().map(part).map(Buffer::tensor).collect(), 1)
    }

    fn backward(&self, upstream: Tensor<2>) -> Tensor<2> {
        let upstream = Buffer::of(&upstream);
        let sum = self.views().fold(None, |sum: Option<Buffer>, (slab, rows)| {
            let (part, sum) = (BufferView::of(&upstream).columns(rows), Addend(sum.as_ref()));
            Some(match self.cores_for(&upstream) {
                Some(cores) => cores.product(&tensor_cores::narrow(part), slab.transpose(), sum),
                None => product(part, slab.transpose(), 1.0, sum),
            })
        });
        sum.expect("a matrix has rows").tensor()
    }
}
