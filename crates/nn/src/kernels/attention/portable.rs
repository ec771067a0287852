//! The reference implementation: attention in plain tensor operations.

use burn::tensor::{Tensor, activation};

use super::Mask;
use crate::tensors::{floats, join_heads, split_heads};

pub(super) fn attend(inputs: [Tensor<2>; 3], width: usize, mask: &Mask) -> Tensor<2> {
    let [queries, keys, values] = inputs.map(|all| split_heads(all, width));
    let ([heads, tokens, _], [key_heads, key_count, _]) = (queries.dims(), keys.dims());
    let bias = mask.sights.iter().flat_map(|visible| {
        (0..key_count).map(|key| if key < visible.shared || visible.own.contains(&key) { 0.0 } else { -1e30 })
    });
    let bias = floats(bias.collect(), [1, tokens, key_count], &keys.device().inner());
    let grouped = queries.reshape([key_heads as i32, -1, width as i32]) / (width as f32).sqrt();
    let scores = grouped.matmul(keys.transpose()).reshape([heads, tokens, key_count]) + bias;
    let weights = activation::softmax(scores, 2).reshape([key_heads as i32, -1, key_count as i32]);
    join_heads(weights.matmul(values).reshape([heads, tokens, width]))
}
