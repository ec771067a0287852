//! Multi-head attention from learned queries to evidence.

use burn::tensor::Tensor;
use worldflow_nn::backbone::layers::Linear;
use worldflow_nn::kernels::softmax;
use worldflow_nn::weights::Scope;

use super::ModelConfig;

pub(super) struct CrossAttention {
    query: Linear,
    key: Linear,
    value: Linear,
    pub output: Linear,
    heads: usize,
}

impl CrossAttention {
    pub fn new(scope: &Scope, config: &ModelConfig) -> Self {
        Self::sized(scope, config.width, config.heads)
    }

    pub fn sized(scope: &Scope, width: usize, heads: usize) -> Self {
        let [query, key, value, output] =
            ["query", "key", "value", "output"].map(|name| Linear::new(&scope.at(name), width, width));
        Self { query, key, value, output, heads }
    }

    /// `queries` `[batch, queries, width]` attend to `source` `[batch, keys, width]`, with an optional `bias`
    /// `[batch, keys]` on the scores. Gives `[batch, queries, width]`.
    pub fn forward(&self, queries: Tensor<3>, source: Tensor<3>, bias: Option<Tensor<2>>) -> Tensor<3> {
        self.biased(queries, source, bias.map(|bias| bias.unsqueeze_dims(&[1, 2])))
    }

    /// The same, with a bias `[batch, heads, queries, keys]`.
    pub fn biased(&self, queries: Tensor<3>, source: Tensor<3>, bias: Option<Tensor<4>>) -> Tensor<3> {
        let (scores, values) = self.scores_and_values(queries, source);
        let weights = softmax(bias.into_iter().fold(scores, Tensor::add));
        self.output.forward(weights.matmul(values).swap_dims(1, 2).flatten(2, 3))
    }

    /// Scaled scores `[batch, heads, queries, keys]` and values `[batch, heads, keys, head width]`. A batch of one set
    /// of queries serves every source.
    pub fn scores_and_values(&self, queries: Tensor<3>, source: Tensor<3>) -> (Tensor<4>, Tensor<4>) {
        let head_width = source.dims()[2] / self.heads;
        let split = |x: Tensor<3>| {
            let [batch, tokens, _] = x.dims();
            x.reshape([batch, tokens, self.heads, head_width]).swap_dims(1, 2)
        };
        let queries = split(self.query.forward(queries) / (head_width as f32).sqrt());
        (queries.matmul(split(self.key.forward(source.clone())).transpose()), split(self.value.forward(source)))
    }
}
