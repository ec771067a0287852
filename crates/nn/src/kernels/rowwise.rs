//! Kernels that work row by row on the CPU.

use burn::tensor::Tensor;

use super::autodiff::with_backward;
use super::host::Host;

/// An operation on `N` matrices of one shape, where each row of the result depends on that row of the inputs.
/// `forward` and `backward` must be `#[inline(always)]`, to be vectorised.
pub(super) trait Kernel<const N: usize>: Send + Sync + Sized + 'static {
    #[cfg(test)]
    fn portable(&self, inputs: [Tensor<2>; N]) -> Tensor<2>;

    /// Fills one row of `output`.
    fn forward(&self, row: usize, inputs: [&[f32]; N], output: &mut [f32]);

    /// Fills one row of the `gradient` of input number `input`.
    fn backward(&self, input: usize, row: usize, inputs: [&[f32]; N], upstream: &[f32], gradient: &mut [f32]);

    /// Whether [`Kernel::backward`] does without the inputs, which then need not be kept.
    const IS_LINEAR: bool = false;

    fn apply(self, inputs: [Tensor<2>; N]) -> Tensor<2> {
        let (shape, held) = (inputs[0].dims(), inputs.each_ref().map(Host::of));
        let views = held.each_ref().map(Host::view);
        let output = Host::by_rows(
            shape,
            #[inline(always)]
            |row, output| self.forward(row, views.map(|view| view.row(row)), output),
        );
        let held = (!Self::IS_LINEAR).then_some(held);
        with_backward(inputs, output.tensor(), move |upstream| {
            let upstream = Host::of(&upstream);
            let upstream = upstream.view();
            let views = held.as_ref().map_or([upstream; N], |held| held.each_ref().map(Host::view));
            std::array::from_fn(|input| {
                Host::by_rows(
                    shape,
                    #[inline(always)]
                    |row, gradient| {
                        self.backward(input, row, views.map(|view| view.row(row)), upstream.row(row), gradient);
                    },
                )
                .tensor()
            })
        })
    }
}

#[cfg(test)]
#[track_caller]
pub(super) fn assert_kernel_matches_reference<const N: usize, K: Kernel<N> + Clone>(kernel: K, shape: [usize; 2]) {
    let inputs = std::array::from_fn(|input| crate::tensors::testing::noise(input as u64, shape) * 4.0);
    super::autodiff::assert_matches_reference(inputs, |x| kernel.clone().apply(x), |x| kernel.portable(x), 1e-5);
}
