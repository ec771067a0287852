//! Attention, for some queries at a time. The backward pass works the weights out again, so none are kept.

use std::ops::Range;

use burn::tensor::Tensor;

use super::buffer::Buffer;
use super::matmul::product;
use super::softmax::{undo_weighing, weigh};
use super::sums::sum_groups;
use super::view::{Addend, BufferView};
use crate::kernels::Mask;
use crate::kernels::autodiff::with_backward;
use crate::kernels::host::pieces;
use crate::tensors::{cat, pad};

/// The most scores that are formed at once: 128 MiB, which any GPU can bind. A large photograph has billions.
const MAX_SCORES: usize = 1 << 25;

pub(in crate::kernels) fn attend(inputs: [Tensor<2>; 3], width: usize, mask: &Mask) -> Tensor<2> {
    attend_in_blocks(inputs, width, mask, MAX_SCORES)
}

pub(super) fn attend_in_blocks(inputs: [Tensor<2>; 3], width: usize, mask: &Mask, max_scores: usize) -> Tensor<2> {
    let [queries, keys, values] = inputs.each_ref().map(Buffer::of);
    let at_once = (max_scores / (queries.shape()[1] / width * keys.shape()[0])).max(1);
    let attention = GpuAttention { queries, keys, values, width, mask: mask.clone(), at_once };
    with_backward(inputs, attention.forward(), move |upstream| attention.backward(&Buffer::of(&upstream)))
}

struct GpuAttention {
    queries: Buffer,
    keys: Buffer,
    values: Buffer,
    width: usize,
    mask: Mask,
    at_once: usize,
}

impl GpuAttention {
    fn forward(&self) -> Tensor<2> {
        let mix = |(some, seen)| {
            let values = self.heads(&self.values, 0..seen).transpose();
            product(BufferView::of(&self.weights(some, seen)).heads(seen), values, 1.0, Addend::NONE).tensor()
        };
        cat(self.blocks().map(mix).collect(), 0)
    }

    fn backward(&self, upstream: &Buffer) -> [Tensor<2>; 3] {
        let (mut of_queries, mut of_others) = (Vec::new(), [None, None]);
        let [key_count, key_width] = self.keys.shape();
        for (some, seen) in self.blocks() {
            let [keys, values] = [&self.keys, &self.values].map(|all| self.heads(all, 0..seen));
            let [queries, upstream] = [&self.queries, upstream].map(|all| self.heads(all, some.clone()));
            let weights = self.weights(some, seen);
            let of_scores = undo_weighing(&weights, &product(upstream, values, 1.0, Addend::NONE), seen);

            let [of_scores, weights] = [&of_scores, &weights].map(|all| BufferView::of(all).heads(seen));
            of_queries.push(product(of_scores, keys.transpose(), self.scale(), Addend::NONE).tensor());
            let factors = [(of_scores, queries, self.scale()), (weights, upstream, 1.0)];
            for (sum, (left, right, scale)) in of_others.iter_mut().zip(factors) {
                let of_heads = product(left.transpose(), right.transpose(), scale, Addend::NONE);
                let part = sum_groups(of_heads, self.queries.shape()[1] / key_width, self.width, [seen, key_width]);
                *sum = Some(sum.take().into_iter().fold(pad(part.tensor(), 0, key_count), Tensor::add));
            }
        }
        let [of_keys, of_values] = of_others.map(|sum| sum.expect("there is a query"));
        [cat(of_queries, 0), of_keys, of_values]
    }

    /// Some queries, and how many keys there are up to the last that they see.
    fn blocks(&self) -> impl Iterator<Item = (Range<usize>, usize)> {
        let seen = |some: &Range<usize>| self.mask.sights[some.clone()].iter().map(|sight| sight.end()).max();
        pieces(self.queries.shape()[0], self.at_once).map(move |some| (some.clone(), seen(&some).unwrap_or(0)))
    }

    /// `[queries, heads * seen]`.
    fn weights(&self, some: Range<usize>, seen: usize) -> Buffer {
        let (queries, keys) = (self.heads(&self.queries, some.clone()), self.heads(&self.keys, 0..seen));
        let (scores, sights) = (product(queries, keys, self.scale(), Addend::NONE), &self.mask.sights);
        let bounds = || {
            let bounds = sights.iter().flat_map(|sight| [sight.shared, sight.own.start, sight.own.end]);
            bounds.map(|bound| bound as u32).collect()
        };
        let is_masked = sights[some.clone()].iter().any(|sight| sight.shared < seen);
        weigh(&scores, seen, is_masked.then(|| self.mask.table.get(&scores, bounds)).as_ref(), some.start)
    }

    fn heads<'a>(&self, all: &'a Buffer, rows: Range<usize>) -> BufferView<'a> {
        BufferView::of(all).rows(rows).heads(self.width)
    }

    fn scale(&self) -> f32 {
        (self.width as f32).sqrt().recip()
    }
}
