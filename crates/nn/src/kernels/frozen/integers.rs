//! Integers on the CPU, for which `worldflow_cpu` has the kernels.

use burn::tensor::Tensor;
use worldflow_cpu::{Integer, Packed};

use super::{LoadedMatrix, bias_values};
use crate::kernels::StoredTensor;
use crate::kernels::host::Host;

/// The rows of the file that are in memory at a time.
const READ_ROWS: usize = 512;

pub(super) fn pack<W: Integer>(stored: &StoredTensor) -> Packed<W> {
    let [outputs, inputs] = [stored.shape[0], stored.shape[1]];
    Packed::new([outputs, inputs], &mut |output, row| {
        stored.widen(output * inputs, row);
        if (output + 1) % READ_ROWS == 0 || output + 1 == outputs {
            stored.release(output / READ_ROWS * READ_ROWS * inputs..(output + 1) * inputs);
        }
    })
}

impl<W: Integer> LoadedMatrix for Packed<W> {
    fn forward(&self, x: Tensor<2>, bias: Option<&Tensor<2>>) -> Tensor<2> {
        let (x, bias) = (Host::of(&x), bias_values(bias, self.shape[0]));
        Host::new(self.forward(x.values(), bias.values()), [x.shape()[0], self.shape[0]]).tensor()
    }

    fn backward(&self, upstream: Tensor<2>) -> Tensor<2> {
        let upstream = Host::of(&upstream);
        Host::new(self.backward(upstream.values()), [upstream.shape()[0], self.shape[1]]).tensor()
    }
}
