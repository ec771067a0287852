//! Scaled dot-product attention with grouped keys, over a whole image or over a trunk and its branches.

use std::ops::Range;
use std::sync::Arc;

use burn::tensor::Tensor;

use super::Tokens;
use crate::kernels::{Sight, masked_softmax};

/// The most scores that are formed at once. A large photograph has billions.
const MAX_SCORES: usize = 1 << 25;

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

    fn of_queries(&self, queries: Range<usize>) -> Self {
        Self(queries.map(|query| self.0[query % self.0.len()].clone()).collect())
    }
}

/// `[tokens, heads * head width]` to `[heads, tokens, head width]`.
pub(crate) fn split_heads(x: Tensor<2>, heads: usize) -> Tensor<3> {
    let [tokens, width] = x.dims();
    x.reshape([tokens, heads, width / heads]).swap_dims(0, 1)
}

/// The inverse of [`split_heads`].
pub(crate) fn join_heads(x: Tensor<3>) -> Tensor<2> {
    x.swap_dims(0, 1).flatten(1, 2)
}

/// Attends from `queries` `[heads, tokens, head width]` to `keys` and `values` `[key heads, keys, head width]`, where
/// consecutive heads share a key head. Gives `[tokens, heads * head width]`.
pub(crate) fn attend(queries: Tensor<3>, keys: Tensor<3>, values: Tensor<3>, mask: &Mask) -> Tensor<2> {
    let step = (MAX_SCORES / (queries.dims()[0] * keys.dims()[1])).max(1);
    attend_in_steps(queries, [keys, values], mask, step)
}

fn attend_in_steps(queries: Tensor<3>, memory: [Tensor<3>; 2], mask: &Mask, step: usize) -> Tensor<2> {
    let tokens = queries.dims()[1];
    if tokens <= step {
        return attend_at_once(queries, memory, mask);
    }
    let part = |start: usize| {
        let some = start..tokens.min(start + step);
        attend_at_once(queries.clone().narrow(1, start, some.len()), memory.clone(), &mask.of_queries(some))
    };
    Tensor::cat((0..tokens).step_by(step).map(part).collect(), 0)
}

fn attend_at_once(queries: Tensor<3>, [keys, values]: [Tensor<3>; 2], mask: &Mask) -> Tensor<2> {
    let ([heads, tokens, width], [key_heads, key_count, _]) = (queries.dims(), keys.dims());
    let grouped = heads / key_heads * tokens;
    let scores = queries.reshape([key_heads, grouped, width]).matmul(keys.transpose());
    let weights = masked_softmax(scores.reshape([heads * tokens, key_count]), (width as f32).sqrt().recip(), &mask.0);
    let mixed = weights.reshape([key_heads, grouped, key_count]).matmul(values);
    join_heads(mixed.reshape([heads, tokens, width]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tensors::testing::{assert_close, noise};
    use crate::tensors::values;

    #[test]
    fn attending_a_few_queries_at_a_time_changes_nothing() {
        let tokens = Tokens {
            embeddings: noise(0, [7, 1]),
            additions: vec![],
            positions: vec![[0; 3]; 7],
            branches: vec![2, 2],
        };
        for mask in [Mask::open(9), Mask::causal(2, &tokens)] {
            let run =
                |step| attend_in_steps(noise(0, [4, 7, 8]), [1, 2].map(|seed| noise(seed, [2, 9, 8])), &mask, step);
            assert_close(&values(&run(3)), &values(&run(7)), 1e-6);
        }
    }
}
