//! Attention in plain tensor operations.

use burn::tensor::{Device, Tensor, activation};

use super::{Mask, Sight};
use crate::kernels::host::pieces;
use crate::tensors::{cat, floats, join_heads, split_heads, vector};

/// The most scores that are formed at once: 128 MiB, which any GPU can bind. A large photograph has billions.
pub(super) const MAX_SCORES: usize = 1 << 25;

pub(super) fn attend(inputs: [Tensor<2>; 3], width: usize, mask: &Mask, max_scores: usize) -> Tensor<2> {
    let [queries, keys, values] = inputs.map(|all| split_heads(all, width));
    let ([heads, tokens, _], [key_heads, key_count, _]) = (queries.dims(), keys.dims());
    let queries = queries / (width as f32).sqrt();
    let parts = pieces(tokens, (max_scores / (heads * key_count)).max(1)).map(|some| {
        let (count, sights) = (some.len(), &mask.0[some.clone()]);
        let seen = sights.iter().map(Sight::end).fold(0, usize::max);
        let grouped = queries.clone().narrow(1, some.start, count).reshape([key_heads as i32, -1, width as i32]);
        let mut scores = grouped.matmul(keys.clone().narrow(1, 0, seen).transpose()).reshape([heads, count, seen]);
        if sights.iter().any(|sight| sight.shared < seen) {
            scores = scores + bias(sights, seen, &keys.device().inner());
        }
        let weights = activation::softmax(scores, 2).reshape([key_heads as i32, -1, seen as i32]);
        join_heads(weights.matmul(values.clone().narrow(1, 0, seen)).reshape([heads, count, width]))
    });
    cat(parts.collect(), 0)
}

/// `[1, queries, keys]`: zero where a key is seen, and hugely negative elsewhere.
fn bias(sights: &[Sight], keys: usize, device: &Device) -> Tensor<3> {
    let bounds = sights.iter().flat_map(|sight| [sight.shared, sight.own.start, sight.own.end]);
    let bounds = floats(bounds.map(|bound| bound as f32).collect(), [sights.len(), 3], device);
    let places = vector((0..keys).map(|key| key as f32), device).unsqueeze::<2>();
    let [shared, start, end] = [0, 1, 2].map(|at| (bounds.clone().narrow(1, at, 1) - places.clone()).clamp(0.0, 1.0));
    ((shared - start + end - 1.0) * 1e30_f32).unsqueeze()
}
