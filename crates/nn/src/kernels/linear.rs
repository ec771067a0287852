//! The product with a matrix that is trained.

use burn::tensor::Tensor;

/// `scale * xWᵀ + addend`, where the addend has the result's shape or is one row.
pub fn linear(x: Tensor<2>, weight: Tensor<2>, scale: f32, addend: Option<Tensor<2>>) -> Tensor<2> {
    on_gpu!(x, linear(x, weight, scale, addend));
    let product = x.matmul(weight.transpose());
    addend.into_iter().fold(if scale == 1.0 { product } else { product * scale }, Tensor::add)
}
