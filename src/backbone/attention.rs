//! Scaled dot-product attention with grouped keys, over a whole image or over a trunk and its branches.

use std::sync::Arc;

use burn::tensor::Tensor;

use super::Tokens;
use crate::kernels::{Sight, masked_softmax};

/// The keys that each query sees.
#[derive(Clone, Debug)]
pub(crate) struct Mask(Arc<[Sight]>);

impl Mask {
    /// Every query sees all of `keys`.
    pub fn open(keys: usize) -> Self {
        Self([[0..keys, 0..0]].into())
    }

    /// Each token sees the `past` tokens before these, and then itself and what precedes it on its way up the trunk.
    pub fn causal(past: usize, tokens: &Tokens) -> Self {
        let shared = past + tokens.trunk_length();
        let mut sights: Vec<Sight> = (past..shared).map(|token| [0..token + 1, 0..0]).collect();
        for length in &tokens.branches {
            let start = past + sights.len();
            sights.extend((start..start + length).map(|token| [0..shared, start..token + 1]));
        }
        Self(sights.into())
    }
}

/// `[tokens, heads * head width]` to `[heads, tokens, head width]`.
pub(crate) fn split_heads(x: Tensor<2>, heads: usize) -> Tensor<3> {
    let [tokens, width] = x.dims();
    x.reshape([tokens, heads, width / heads]).swap_dims(0, 1)
}

/// Attends from `queries` `[heads, tokens, head width]` to `keys` and `values` `[key heads, keys, head width]`, where
/// consecutive heads share a key head. Gives `[tokens, heads * head width]`.
pub(crate) fn attend(queries: Tensor<3>, keys: Tensor<3>, values: Tensor<3>, mask: &Mask) -> Tensor<2> {
    let ([heads, tokens, width], [key_heads, key_count, _]) = (queries.dims(), keys.dims());
    let grouped = heads / key_heads * tokens;
    let scores = queries.reshape([key_heads, grouped, width]).matmul(keys.transpose());
    let weights = masked_softmax(scores.reshape([heads * tokens, key_count]), (width as f32).sqrt().recip(), &mask.0);
    let mixed = weights.reshape([key_heads, grouped, key_count]).matmul(values);
    mixed.reshape([heads, tokens, width]).swap_dims(0, 1).reshape([tokens, heads * width])
}
