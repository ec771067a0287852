//! The subset encoder (section 4.5).

use burn::tensor::Tensor;

use super::attention::CrossAttention;
use super::{CELLS, ModelConfig, NORM_EPSILON, Perception};
use crate::backbone::layers::{LayerNorm, Linear};
use crate::weights::{Init, Scope};

pub(super) struct SubsetEncoder {
    cell: Linear,
    cell_positions: Tensor<3>,
    summary: Linear,
    queries: Tensor<3>,
    condition: Linear,
    attention: CrossAttention,
    norm: LayerNorm,
}

impl SubsetEncoder {
    pub fn new(scope: &Scope, config: &ModelConfig) -> Self {
        let width = config.width;
        Self {
            cell: Linear::new(&scope.at("cell"), 1, width),
            cell_positions: scope.get("cell_positions", [1, CELLS, width], Init::Spread(0.5)),
            summary: Linear::new(&scope.at("summary"), width, width),
            queries: scope.get("queries", [1, config.subset_tokens, width], Init::Spread(0.2)),
            condition: Linear::new(&scope.at("condition"), width, width),
            attention: CrossAttention::new(&scope.at("attention"), config),
            norm: LayerNorm::new(&scope.at("norm"), width, NORM_EPSILON),
        }
    }

    /// Equation 7: `[subsets, subset tokens, width]`.
    pub fn forward(&self, perception: &Perception) -> Tensor<3> {
        let Perception { summaries, slots, coverage, members } = perception;
        let [subsets, slot_count, _] = slots.dims();
        let cells = self.cell.forward(coverage.cells().unsqueeze_dim(2)) + self.cell_positions.clone();
        let views = self.summary.forward(summaries.clone()).unsqueeze::<3>().repeat_dim(0, subsets);
        let source = Tensor::cat(vec![slots.clone(), cells, views], 1);
        let bias = Tensor::cat(vec![Tensor::zeros([subsets, slot_count + CELLS], &slots.device()), members.bias()], 1);

        let queries = self.queries.clone() + self.condition.forward(members.mean(summaries.clone())).unsqueeze_dim(1);
        self.norm.forward(self.attention.forward(queries.clone(), source, Some(bias)) + queries)
    }
}
