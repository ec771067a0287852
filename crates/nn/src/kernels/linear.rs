//! The product with a matrix that is trained, and the sum of two matrices.

use burn::tensor::Tensor;

use super::autodiff::with_backward;
use super::host::Host;

/// `scale * xWᵀ + addend`, where the addend has the result's shape or is one row.
pub fn linear(x: Tensor<2>, weight: Tensor<2>, scale: f32, addend: Option<Tensor<2>>) -> Tensor<2> {
    on_gpu!(x, linear(x, weight, scale, addend));
    let product = x.matmul(weight.transpose());
    addend.into_iter().fold(if scale == 1.0 { product } else { product * scale }, Tensor::add)
}

/// The sum of two of one shape. Burn's own takes one thread.
pub fn add(left: Tensor<2>, right: Tensor<2>) -> Tensor<2> {
    #[cfg(feature = "wgpu")]
    if !super::host::is_on_cpu(&left) {
        return left + right;
    }
    let held = [&left, &right].map(Host::of);
    let [one, other] = held.each_ref().map(Host::view);
    let sum = Host::by_rows(
        one.shape,
        #[inline(always)]
        |row, sums| {
            for ((sum, one), other) in sums.iter_mut().zip(one.row(row)).zip(other.row(row)) {
                *sum = one + other;
            }
        },
    );
    with_backward([left, right], sum.tensor(), |upstream| [upstream.clone(), upstream])
}

#[test]
fn a_sum_matches_its_reference() {
    let inputs = [0, 1].map(|seed| crate::tensors::testing::noise(seed, [5, 37]));
    super::autodiff::assert_matches_reference(inputs, |[one, other]| add(one, other), |[one, other]| one + other, 0.0);
}
