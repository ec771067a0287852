//! The product with a matrix that is trained.

use burn::tensor::Tensor;

use super::buffer::Buffer;
use super::matmul::product;
use super::sums::column_sums;
use super::view::{Addend, BufferView};
use crate::kernels::autodiff::with_backward;

pub(in crate::kernels) fn linear(x: Tensor<2>, weight: Tensor<2>, scale: f32, addend: Option<Tensor<2>>) -> Tensor<2> {
    let (held, wanted) = ([&x, &weight].map(Buffer::of), [&x, &weight].map(Tensor::is_tracked));
    let start = addend.as_ref().map(Buffer::of);
    let output = product(BufferView::of(&held[0]), BufferView::of(&held[1]), scale, Addend(start.as_ref())).tensor();
    let gradients = move |upstream: &Tensor<2>| {
        let buffer = Buffer::of(upstream);
        let lefts = [BufferView::of(&buffer), BufferView::of(&buffer).transpose()];
        [0, 1].map(|input| match wanted[input] {
            true => product(lefts[input], BufferView::of(&held[1 - input]).transpose(), scale, Addend::NONE).tensor(),
            false => upstream.clone(),
        })
    };
    let Some(addend) = addend else { return with_backward([x, weight], output, move |upstream| gradients(&upstream)) };
    let is_summed = addend.is_tracked() && addend.dims() != output.dims();
    with_backward([x, weight, addend], output, move |upstream| {
        let [of_x, of_weight] = gradients(&upstream);
        [of_x, of_weight, if is_summed { column_sums(&Buffer::of(&upstream)).tensor() } else { upstream }]
    })
}
