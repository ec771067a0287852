//! Runs a row-wise kernel as one operation of Burn, with its own backward pass.

use std::fmt::Debug;

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::NoCheckpointing;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::flex::FlexTensor;
use burn::backend::{Autodiff, Flex};
use burn::tensor::{DType, Device, Tensor, TensorData};
use rayon::prelude::*;

/// Fewer elements than this are not worth handing to another thread.
const ELEMENTS_PER_TASK: usize = 1 << 15;

/// An operation on `N` matrices of one shape, where each row of the result depends on that row of the inputs.
pub(super) trait Kernel<const N: usize>: Debug + Send + Sync + Sized + 'static {
    /// Whether [`Kernel::backward`] is given the output in place of the inputs.
    const SAVES_OUTPUT: bool = false;

    fn portable(&self, inputs: [Tensor<2>; N]) -> Tensor<2>;

    /// Fills one row of `output`, which starts as zeros.
    fn forward(&self, row: usize, inputs: [&[f32]; N], output: &mut [f32]);

    /// Fills one row of the `gradient` of input number `input`, which starts as zeros.
    fn backward(&self, input: usize, row: usize, saved: [&[f32]; N], upstream: &[f32], gradient: &mut [f32]);

    fn apply(self, inputs: [Tensor<2>; N]) -> Tensor<2> {
        let fusable = |input: &Tensor<2>| input.dtype() == DType::F32 && input.device().inner() == Device::flex();
        if !inputs.iter().all(fusable) {
            return self.portable(inputs);
        }
        if !inputs.iter().any(Tensor::is_tracked) {
            let inputs = inputs.map(|input| input.inner().try_into_primitive::<Flex>().expect("checked above"));
            return Tensor::from_primitive::<Flex>(run(&self, &inputs.map(|input| input.to_contiguous())));
        }
        let inputs =
            inputs.map(|input| input.autodiff().try_into_primitive::<Autodiff<Flex>>().expect("checked above"));
        let values = inputs.each_ref().map(|input| input.primitive().to_contiguous());
        let output = run(&self, &values);
        let saved = if Self::SAVES_OUTPUT { std::array::from_fn(|_| output.clone()) } else { values };
        let nodes = inputs.each_ref().map(|input| input.node());
        Tensor::from_primitive::<Autodiff<Flex>>(
            match Step(self).prepare::<NoCheckpointing>(nodes).compute_bound().stateful() {
                OpsKind::Tracked(step) => step.finish(saved, output),
                OpsKind::UnTracked(step) => step.finish(output),
            },
        )
    }
}

#[derive(Debug)]
struct Step<K>(K);

impl<K: Kernel<N>, const N: usize> Backward<Flex, N> for Step<K> {
    type State = [FlexTensor; N];

    fn backward(self, ops: Ops<Self::State, N>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let upstream = gradients.consume::<Flex>(&ops.node).to_contiguous();
        for (input, parent) in ops.parents.iter().enumerate() {
            let Some(parent) = parent else { continue };
            let gradient = fill_like(&upstream, |row, gradient| {
                let saved = ops.state.each_ref().map(|saved| row_of(saved, row));
                self.0.backward(input, row, saved, row_of(&upstream, row), gradient);
            });
            gradients.register::<Flex>(parent.id, gradient);
        }
    }
}

fn run<const N: usize>(kernel: &impl Kernel<N>, inputs: &[FlexTensor; N]) -> FlexTensor {
    fill_like(&inputs[0], |row, output| kernel.forward(row, inputs.each_ref().map(|input| row_of(input, row)), output))
}

fn row_of(matrix: &FlexTensor, row: usize) -> &[f32] {
    let columns = matrix.layout().shape()[1];
    &matrix.storage()[matrix.layout().start_offset() + row * columns..][..columns]
}

fn fill_like(matrix: &FlexTensor, fill: impl Fn(usize, &mut [f32]) + Sync) -> FlexTensor {
    let shape = matrix.layout().shape();
    let mut values = vec![0.0_f32; shape[0] * shape[1]];
    let rows = values.par_chunks_mut(shape[1]).with_min_len(ELEMENTS_PER_TASK.div_ceil(shape[1]));
    rows.enumerate().for_each(|(row, values)| fill(row, values));
    FlexTensor::from_data(TensorData::new(values, shape.clone()))
}

/// Holds a kernel's values and gradients to those of its portable twin, on random inputs.
#[cfg(test)]
#[track_caller]
pub(super) fn assert_matches_twin<const N: usize, K: Kernel<N> + Clone>(kernel: K, shape: [usize; 2]) {
    use crate::tensors::testing::{assert_close, noise};
    use crate::tensors::values;

    let outcome = |operation: &dyn Fn([Tensor<2>; N]) -> Tensor<2>| {
        let inputs = std::array::from_fn(|input| (noise(input as u64, shape) * 4.0).autodiff().require_grad());
        let output = operation(inputs.clone());
        let gradients = (output.clone() * noise(9, shape)).sum().backward();
        let gradients = inputs.iter().flat_map(|input| values(&input.grad(&gradients).unwrap()));
        values(&output).into_iter().chain(gradients).collect::<Vec<_>>()
    };
    assert_close(&outcome(&|inputs| kernel.clone().apply(inputs)), &outcome(&|inputs| kernel.portable(inputs)), 1e-5);
}
