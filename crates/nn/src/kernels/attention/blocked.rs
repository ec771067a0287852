//! Attention on the CPU, for one head and a block of queries at a time. The scores stay in the processor's cache, and
//! the backward pass works them out again.

use std::ops::Range;

use burn::tensor::Tensor;
use rayon::prelude::*;

use super::{Mask, VisibleKeys};
use crate::kernels::autodiff::with_backward;
use crate::kernels::host::{Host, pieces, side_by_side};
use crate::kernels::lanes::{dot, exp, largest, sum_pairs, vectorised};
use crate::kernels::matmul::{MatrixView, add_product};

const QUERIES: usize = 48;

pub(super) fn attend(inputs: [Tensor<2>; 3], width: usize, mask: Mask) -> Tensor<2> {
    let [queries, keys, values] = inputs.each_ref().map(Host::of);
    let attention = BlockedAttention { queries, keys, values, width, mask };
    with_backward(inputs, attention.forward().tensor(), move |upstream| attention.backward(&Host::of(&upstream)))
}

struct BlockedAttention {
    queries: Host,
    keys: Host,
    values: Host,
    width: usize,
    mask: Mask,
}

/// One key head's part of the keys or of the values, `[keys, width]`.
enum Head<'a> {
    InPlace(MatrixView<'a>),
    /// Stored transposed, which multiplies faster from the right and pays where there are many queries.
    Turned(Vec<f32>, usize),
}

impl Head<'_> {
    fn transposed(&self) -> MatrixView<'_> {
        match self {
            Self::InPlace(view) => view.transpose(),
            Self::Turned(values, length) => MatrixView::new(values, *length),
        }
    }
}

/// The keys that any query of a block sees, which leaves out the branches before theirs.
struct KeyWindow {
    parts: Vec<Range<usize>>,
    gap: usize,
    keys: usize,
}

impl KeyWindow {
    fn new(sights: &[VisibleKeys]) -> Self {
        let (first, last) = (&sights[0], &sights[sights.len() - 1]);
        let (gap, end) = (first.own.start.saturating_sub(last.shared), last.end());
        let parts = if gap > 0 { [0..last.shared, first.own.start..end] } else { [0..end, end..end] };
        let parts = parts.into_iter().filter(|part| !part.is_empty()).collect();
        Self { parts, gap, keys: end - gap }
    }

    /// Each part's keys, and its columns of `scores`.
    fn split<'a>(&'a self, scores: &'a [f32]) -> impl Iterator<Item = (Range<usize>, MatrixView<'a>)> {
        let columns = |keys: &Range<usize>| {
            let gap = if keys.start > 0 { self.gap } else { 0 };
            (keys.clone(), MatrixView::new(scores, self.keys).columns(keys.start - gap..keys.end - gap))
        };
        self.parts.iter().map(columns)
    }
}

impl BlockedAttention {
    fn forward(&self) -> Host {
        let keys = self.key_heads(&self.keys);
        Host::by_blocks(self.queries.shape(), [QUERIES, self.width], |block| {
            let head = block.columns.start / self.width;
            let (weights, window) = self.weights(head, &keys, block.rows.clone());
            let mut sum = vec![0.0; block.cells()];
            for (seen, weights) in window.split(&weights) {
                add_product(&mut sum, weights, self.part(&self.values, head / self.group()).rows(seen));
            }
            block.copy_from(&sum);
        })
    }

    fn backward(&self, upstream: &Host) -> [Tensor<2>; 3] {
        let ([tokens, all], [key_count, _], width) = (self.queries.shape(), self.keys.shape(), self.width);
        let (keys, values) = (self.key_heads(&self.keys), self.key_heads(&self.values));
        let of_head = |head: usize| {
            let [mut of_queries, mut of_keys, mut of_values] =
                [tokens, key_count, key_count].map(|rows| vec![0.0; rows * width]);
            for rows in pieces(tokens, QUERIES) {
                let (weights, window) = self.weights(head, &keys, rows.clone());
                let [upstream, queries] = [upstream, &self.queries].map(|all| self.part(all, head).rows(rows.clone()));
                let mut of_scores = upstream.times_columns(values[head / self.group()].transposed(), &window.parts);
                softmax_backward(&mut of_scores, &weights, window.keys, self.scale());
                for ((seen, weights), (_, of_scores)) in window.split(&weights).zip(window.split(&of_scores)) {
                    add_product(&mut of_values[seen.start * width..], weights.transpose(), upstream);
                    add_product(&mut of_keys[seen.start * width..], of_scores.transpose(), queries);
                    let keys = self.part(&self.keys, head / self.group()).rows(seen);
                    add_product(&mut of_queries[rows.start * width..], of_scores, keys);
                }
            }
            [of_queries, of_keys, of_values]
        };
        let heads: Vec<_> = (0..all / width).into_par_iter().map(of_head).collect();
        let gather = |input: usize, rows: usize, group: usize| {
            side_by_side(heads.iter().map(|gradients| &gradients[input]).collect(), rows, group)
        };
        [gather(0, tokens, 1), gather(1, key_count, self.group()), gather(2, key_count, self.group())]
    }

    /// The softmax for some queries of one head, over their window.
    fn weights(&self, head: usize, keys: &[Head], rows: Range<usize>) -> (Vec<f32>, KeyWindow) {
        let (sights, queries) = (&self.mask.sights[rows.clone()], self.part(&self.queries, head).rows(rows));
        let window = KeyWindow::new(sights);
        let mut scores = queries.times_columns(keys[head / self.group()].transposed(), &window.parts);
        vectorised(
            #[inline(always)]
            || {
                for (scores, VisibleKeys { shared, own }) in scores.chunks_exact_mut(window.keys).zip(sights) {
                    let own = own.start - window.gap..own.end - window.gap;
                    softmax(scores, &VisibleKeys { shared: *shared, own }, self.scale());
                }
            },
        );
        (scores, window)
    }

    fn key_heads<'a>(&self, all: &'a Host) -> Vec<Head<'a>> {
        let heads = (0..all.shape()[1] / self.width).map(|head| self.part(all, head));
        if self.queries.shape()[0] < QUERIES {
            return heads.map(Head::InPlace).collect();
        }
        // A stride that is a power of two would crowd the rows into a few sets of the cache.
        let length = all.shape()[0].next_multiple_of(32) + 16;
        let turn = |head: MatrixView| {
            let mut turned = vec![0.0; self.width * length];
            for key in 0..head.shape[0] {
                turned[key..].iter_mut().step_by(length).zip(head.row(key)).for_each(|(to, &from)| *to = from);
            }
            Head::Turned(turned, length)
        };
        heads.collect::<Vec<_>>().into_par_iter().map(turn).collect()
    }

    fn part<'a>(&self, all: &'a Host, head: usize) -> MatrixView<'a> {
        all.view().columns(head * self.width..(head + 1) * self.width)
    }

    /// The heads to a key head.
    fn group(&self) -> usize {
        self.queries.shape()[1] / self.keys.shape()[1]
    }

    #[inline(always)]
    fn scale(&self) -> f32 {
        (self.width as f32).sqrt().recip()
    }
}

#[inline(always)]
fn softmax(scores: &mut [f32], visible: &VisibleKeys, scale: f32) {
    scores[visible.shared..visible.own.start].fill(0.0);
    scores[visible.own.end..].fill(0.0);
    let seen = [0..visible.shared, visible.own.clone()];
    let top = largest(&scores[seen[0].clone()]).max(largest(&scores[seen[1].clone()]));
    for keys in seen {
        for score in &mut scores[keys] {
            *score = exp((*score - top) * scale);
        }
    }
    let share = sum_pairs(scores, scores, |weight, _| weight).recip();
    for weight in scores {
        *weight *= share;
    }
}

/// Turns the gradient of `weights`, in rows of `keys`, into that of the scores.
fn softmax_backward(gradients: &mut [f32], weights: &[f32], keys: usize, scale: f32) {
    vectorised(
        #[inline(always)]
        || {
            for (gradients, weights) in gradients.chunks_exact_mut(keys).zip(weights.chunks_exact(keys)) {
                let mean = dot(gradients, weights);
                for (gradient, weight) in gradients.iter_mut().zip(weights) {
                    *gradient = scale * weight * (*gradient - mean);
                }
            }
        },
    );
}
