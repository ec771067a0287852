//! Products with the frozen matrices of a backbone or a detector, in the chosen [`Dtype`].

mod convolution;
mod integers;
#[cfg(test)]
pub(super) mod tests;
mod widened;

use std::fmt;
use std::sync::{Arc, OnceLock};

use burn::tensor::{Device, Tensor};
pub use convolution::{FrozenConvolution, Map};
use integers::pack;
use worldflow_core::Dtype;

use super::autodiff::with_backward;
use super::host::Host;
use crate::kernels::StoredTensor;
use crate::tensors::floats;

/// A matrix `[outputs, inputs]` in a checkpoint's file. It takes no memory until it is first multiplied by, so a stage
/// that never runs the language model never loads it. A clone shares it.
#[derive(Clone)]
pub struct Frozen(Arc<Shared>);

struct Shared {
    stored: StoredTensor,
    device: Device,
    dtype: Dtype,
    held: OnceLock<Box<dyn LoadedMatrix>>,
}

/// A matrix `W` in the form in which it is multiplied.
pub(super) trait LoadedMatrix: Send + Sync {
    /// `xWᵀ + bias`, where the bias is one row.
    fn forward(&self, x: Tensor<2>, bias: Option<&Tensor<2>>) -> Tensor<2>;

    /// `upstream W`.
    fn backward(&self, upstream: Tensor<2>) -> Tensor<2>;
}

impl Frozen {
    pub fn new(stored: StoredTensor, device: &Device, dtype: Dtype) -> Self {
        Self(Arc::new(Shared { stored, device: device.clone(), dtype, held: OnceLock::new() }))
    }

    pub fn shape(&self) -> [usize; 2] {
        [self.0.stored.shape[0], self.0.stored.shape[1]]
    }

    /// The memory that it takes once it is loaded.
    pub fn bytes(&self) -> usize {
        let Shared { stored, device, dtype, .. } = &*self.0;
        match dtype {
            Dtype::F32 if *device == Device::flex() => stored.bytes(),
            Dtype::F32 => 4 * stored.elements(),
            Dtype::I8 => stored.elements(),
            _ => 2 * stored.elements(),
        }
    }

    /// Whether it is multiplied in integers.
    pub fn is_rounded(&self) -> bool {
        matches!(self.0.dtype, Dtype::I16 | Dtype::I8)
    }

    pub fn load(&self) {
        self.held();
    }

    /// `xWᵀ + bias`. Only `x` gets a gradient.
    pub fn forward(&self, x: Tensor<2>, bias: Option<&Tensor<2>>) -> Tensor<2> {
        let (output, matrix) = (self.held().forward(x.clone().inner(), bias), self.clone());
        with_backward([x], output, move |upstream| [matrix.held().backward(upstream)])
    }

    /// The given rows, exactly as they are stored.
    pub fn rows(&self, rows: &[usize]) -> Tensor<2> {
        let width = self.shape()[1];
        let mut values = vec![0.0; rows.len() * width];
        values.chunks_mut(width).zip(rows).for_each(|(values, row)| self.0.stored.widen(row * width, values));
        floats(values, [rows.len(), width], &self.0.device)
    }

    /// Loading keeps to one thread. One that waited for others could take up work that needs this very matrix.
    fn held(&self) -> &dyn LoadedMatrix {
        let Shared { stored, dtype, held, .. } = &*self.0;
        &**held.get_or_init(|| match dtype {
            Dtype::I16 => Box::new(pack::<i16>(stored)),
            Dtype::I8 => Box::new(pack::<i8>(stored)),
            #[cfg(feature = "wgpu")]
            _ if self.0.device != Device::flex() => Box::new(super::gpu::Uploaded::new(stored, &self.0.device, *dtype)),
            _ => Box::new(stored.clone()),
        })
    }
}

impl fmt::Debug for Frozen {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Frozen({:?}, {})", self.shape(), self.0.dtype)
    }
}

/// The values of `bias`, or zeros.
fn bias_values(bias: Option<&Tensor<2>>, outputs: usize) -> Host {
    bias.map_or_else(|| Host::new(vec![0.0; outputs], [1, outputs]), Host::of)
}
