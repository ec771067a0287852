//! The portable form, which GPUs run: the matrix as tensors of the chosen type.

use burn::tensor::{DType, Device, Tensor, TensorData};
use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use super::Held;
use crate::compute::Dtype;
use crate::kernels::host::pieces;
use crate::tensors::cat;
use crate::weights::Stored;

/// 128 MiB, which any GPU can bind.
const SLAB_BYTES: usize = 1 << 27;

/// Each tensor holds some of the rows.
pub(super) struct Uploaded(Vec<Tensor<2>>);

impl Uploaded {
    pub fn new(stored: &Stored, device: &Device, dtype: Dtype) -> Self {
        let row_bytes = stored.shape[1] * if dtype == Dtype::F32 { 4 } else { 2 };
        // Multiples of 128 rows fill the tiles of tensor cores.
        Self::in_slabs(stored, device, dtype, (SLAB_BYTES / row_bytes / 128).max(1) * 128)
    }

    pub fn in_slabs(stored: &Stored, device: &Device, dtype: Dtype, slab_rows: usize) -> Self {
        let width = stored.shape[1];
        let slabs = pieces(stored.shape[0], slab_rows).map(|rows| {
            let (shape, elements) = ([rows.len(), width], rows.start * width..rows.end * width);
            let data = match dtype {
                Dtype::F16 => TensorData::new(narrowed::<f16>(stored, shape, elements.start), shape),
                Dtype::Bf16 => TensorData::new(narrowed::<bf16>(stored, shape, elements.start), shape),
                _ => TensorData::new(stored.values(elements.clone()), shape),
            };
            stored.release(elements);
            let dtype = data.dtype();
            Tensor::from_data(data, (device, dtype))
        });
        Self(slabs.collect())
    }

    /// Runs `product` on `x` in the matrix's type. f16 has a narrow range, so each row is scaled to a peak of one for
    /// it. Otherwise a large activation would overflow, and a small gradient vanish.
    fn in_own_type(&self, x: Tensor<2>, product: impl FnOnce(Tensor<2>) -> Tensor<2>) -> Tensor<2> {
        let dtype = self.0[0].dtype();
        if dtype != DType::F16 {
            return product(x.cast(dtype));
        }
        let peaks = x.clone().max_abs_dim(1).clamp_min(1e-30);
        product((x / peaks.clone()).cast(dtype)) * peaks
    }
}

impl Held for Uploaded {
    fn forward(&self, x: Tensor<2>, bias: Option<&Tensor<2>>) -> Tensor<2> {
        let product = self.in_own_type(x, |x| {
            let parts = self.0.iter().map(|slab| x.clone().matmul(slab.clone().transpose()));
            cat(parts.collect(), 1).cast(DType::F32)
        });
        bias.cloned().into_iter().fold(product, Tensor::add)
    }

    fn backward(&self, upstream: Tensor<2>) -> Tensor<2> {
        self.in_own_type(upstream, |upstream| {
            let parts = upstream.split(self.0[0].dims()[0], 1).into_iter().zip(&self.0);
            let parts = parts.map(|(upstream, slab)| upstream.matmul(slab.clone()).cast(DType::F32));
            parts.reduce(Tensor::add).expect("a matrix has rows")
        })
    }
}

fn narrowed<T: bytemuck::Pod>(stored: &Stored, [rows, width]: [usize; 2], start: usize) -> Vec<T>
where
    [T]: HalfFloatSliceExt,
{
    let (mut values, mut wide) = (vec![T::zeroed(); rows * width], vec![0.0; width]);
    for (row, values) in values.chunks_mut(width).enumerate() {
        stored.widen(start + row * width, &mut wide);
        values.convert_from_f32_slice(&wide);
    }
    values
}
