//! Cross-view entity fusion (section 4.3).

use burn::tensor::Tensor;
use worldflow_nn::backbone::layers::{LayerNorm, Mlp};
use worldflow_nn::kernels::softmax;
use worldflow_nn::weights::{Init, Scope};

use super::attention::CrossAttention;
use super::{Members, ModelConfig, NORM_EPSILON};

pub(super) struct EntityFusion {
    queries: Tensor<3>,
    attention: CrossAttention,
    attention_norm: LayerNorm,
    feed_forward: Mlp,
    feed_forward_norm: LayerNorm,
}

impl EntityFusion {
    pub fn new(scope: &Scope, config: &ModelConfig) -> Self {
        let width = config.width;
        Self {
            queries: scope.get("queries", [1, config.slots, width], Init::Spread(1.0)),
            attention: CrossAttention::new(&scope.at("attention"), config),
            attention_norm: LayerNorm::new(&scope.at("attention_norm"), width, NORM_EPSILON),
            feed_forward: Mlp::new(&scope.at("feed_forward"), width, 4 * width, width),
            feed_forward_norm: LayerNorm::new(&scope.at("feed_forward_norm"), width, NORM_EPSILON),
        }
    }

    /// Equation 5 and its feed-forward block: `[views, view tokens, width]` to `[subsets, slots, width]`.
    pub fn forward(&self, tokens: Tensor<3>, members: &Members) -> Tensor<3> {
        let slots = self.attention_norm.forward(self.attend(tokens, members) + self.queries.clone());
        self.feed_forward_norm.forward(slots.clone() + self.feed_forward.forward(slots))
    }

    /// Attention over the concatenated tokens of each subset. The queries are the same for all subsets, so each view is
    /// read once, and a subset mixes its members' results by their shares of the softmax's sum.
    fn attend(&self, tokens: Tensor<3>, members: &Members) -> Tensor<3> {
        let (scores, values) = self.attention.scores_and_values(self.queries.clone(), tokens);
        let ([views, heads, slots, _], [subsets, _]) = (scores.dims(), members.0.dims());
        let largest = scores.clone().inner().max_dim(3);
        let weights = (scores - largest.clone()).exp();
        let sums = weights.clone().sum_dim(3);
        let per_view = (weights.matmul(values) / sums.clone()).flatten::<3>(1, 2).swap_dims(0, 1);

        let log_sums = (sums.log() + largest).reshape([views, 1, heads * slots]).swap_dims(0, 2);
        let shares = softmax(log_sums + members.bias().unsqueeze());
        let mixed = shares.matmul(per_view).reshape([heads as i32, slots as i32, subsets as i32, -1]);
        self.attention.output.forward(mixed.swap_dims(0, 2).flatten(2, 3))
    }
}

#[cfg(test)]
mod tests {
    use worldflow_nn::tensors::testing::{assert_close, noise};
    use worldflow_nn::tensors::{rows, values};
    use worldflow_reason::evidence::ViewSet;

    use super::*;
    use crate::model::tests::{CONFIG, random};

    #[test]
    fn merging_views_equals_attending_to_their_concatenation() {
        let fusion = random(|scope| EntityFusion::new(scope, &CONFIG));
        let (tokens, lattice) = (noise(0, [3, CONFIG.view_tokens, CONFIG.width]) * 20.0, ViewSet::lattice(3));
        let plain = lattice.iter().flat_map(|subset| {
            let joined = rows(tokens.clone(), subset.iter()).reshape([1, -1, CONFIG.width as i32]);
            values(&fusion.attention.forward(fusion.queries.clone(), joined, None))
        });
        let merged = fusion.attend(tokens.clone(), &Members::new(&lattice, 3, &tokens.device()));
        assert_close(&values(&merged), &plain.collect::<Vec<_>>(), 1e-4);
    }
}
