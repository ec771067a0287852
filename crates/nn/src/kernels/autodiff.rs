//! Gives an operation a backward pass of its own.

use std::fmt;

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::NoCheckpointing;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{self, Ops};
use burn::backend::{Autodiff, Backend, DispatchKindConversion, DispatchTensor, Flex};
use burn::tensor::Tensor;

/// From the gradient of an output to that of each input.
pub(super) trait Backward<const N: usize>: FnOnce(Tensor<2>) -> [Tensor<2>; N] + Send + 'static {}

impl<const N: usize, F: FnOnce(Tensor<2>) -> [Tensor<2>; N] + Send + 'static> Backward<N> for F {}

/// Records that `output`, which was computed without autodiff, came from `inputs`.
pub(super) fn with_backward<const N: usize>(
    inputs: [Tensor<2>; N],
    output: Tensor<2>,
    backward: impl Backward<N>,
) -> Tensor<2> {
    if !inputs.iter().any(Tensor::is_tracked) {
        return output;
    }
    #[cfg(feature = "wgpu")]
    if !super::host::is_on_cpu(&output) {
        return record::<burn::backend::Wgpu, N>(inputs, output, Step(Box::new(backward)));
    }
    record::<Flex, N>(inputs, output, Step(Box::new(backward)))
}

/// `loss`, which now also depends on `tensor`, with a `gradient` that is already known.
pub fn with_gradient(loss: Tensor<1>, tensor: &Tensor<2>, gradient: Tensor<2>) -> Tensor<1> {
    let loss = loss.unsqueeze();
    with_backward([loss.clone(), tensor.clone()], loss.inner(), move |upstream| [upstream.clone(), gradient * upstream])
        .reshape([1])
}

fn record<B: Backend, const N: usize>(inputs: [Tensor<2>; N], output: Tensor<2>, step: Step<N>) -> Tensor<2>
where
    DispatchTensor: DispatchKindConversion<B> + DispatchKindConversion<Autodiff<B>>,
{
    let inputs = inputs.map(|input| input.autodiff().try_into_primitive::<Autodiff<B>>().expect("one device has all"));
    let output = output.try_into_primitive::<B>().expect("one device has all");
    let step = ops::Backward::<B, N>::prepare::<NoCheckpointing>(step, inputs.each_ref().map(|input| input.node()));
    Tensor::from_primitive::<Autodiff<B>>(step.compute_bound().stateless(output))
}

struct Step<const N: usize>(Box<dyn Backward<N>>);

impl<const N: usize> fmt::Debug for Step<N> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Step")
    }
}

impl<B: Backend, const N: usize> ops::Backward<B, N> for Step<N>
where
    DispatchTensor: DispatchKindConversion<B>,
{
    type State = ();

    fn backward(self, ops: Ops<(), N>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let upstream = Tensor::from_primitive::<B>(gradients.consume::<B>(&ops.node));
        for (parent, gradient) in ops.parents.into_iter().zip(self.0(upstream)) {
            if let Some(parent) = parent {
                gradients.register::<B>(parent.id, gradient.try_into_primitive::<B>().expect("one device has all"));
            }
        }
    }
}

/// Compares an operation's values and gradients with those of its `reference` implementation.
#[cfg(test)]
#[track_caller]
pub(super) fn assert_matches_reference<const N: usize>(
    inputs: [Tensor<2>; N],
    operation: impl Fn([Tensor<2>; N]) -> Tensor<2>,
    reference: impl Fn([Tensor<2>; N]) -> Tensor<2>,
    tolerance: f32,
) {
    use crate::tensors::testing::{assert_close, noise};
    use crate::tensors::{leaf, values};

    let outcome = |operation: &dyn Fn([Tensor<2>; N]) -> Tensor<2>| {
        let inputs = inputs.each_ref().map(leaf);
        let output = operation(inputs.clone());
        let gradients = (output.clone() * noise(9, output.dims())).sum().backward();
        let gradients = inputs.iter().flat_map(|input| values(&input.grad(&gradients).unwrap()));
        values(&output).into_iter().chain(gradients).collect::<Vec<_>>()
    };
    assert_close(&outcome(&operation), &outcome(&reference), tolerance);
}
