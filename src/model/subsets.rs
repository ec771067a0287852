//! The subset encoder (section 4.5).

use burn::tensor::Tensor;
use worldflow_nn::backbone::layers::{LayerNorm, Linear};
use worldflow_nn::tensors::cat;
use worldflow_nn::weights::{Init, Scope};

use super::attention::CrossAttention;
use super::facts::{FACTS, Facts, PLACES};
use super::{CELLS, ModelConfig, NORM_EPSILON, Part, SubsetFeatures};

pub(super) struct SubsetEncoder {
    cell: Linear,
    cell_positions: Tensor<3>,
    summary: Linear,
    queries: Tensor<3>,
    condition: Linear,
    attention: CrossAttention,
    norm: LayerNorm,
    /// In a checkpoint up to version 3, for the evidence answerer's lattice, with `[1, categories, width]` to tell its categories apart.
    facts: Option<(Linear, Tensor<3>)>,
}

impl SubsetEncoder {
    pub fn new(scope: &Scope, config: &ModelConfig, categories: usize) -> Self {
        let width = config.width;
        Self {
            cell: Linear::new(&scope.at("cell"), 1, width),
            cell_positions: scope.get("cell_positions", [1, CELLS, width], Init::Spread(0.5)),
            summary: Linear::new(&scope.at("summary"), width, width),
            queries: scope.get("queries", [1, config.subset_tokens, width], Init::Spread(1.0)),
            condition: Linear::new(&scope.at("condition"), width, width),
            attention: CrossAttention::new(&scope.at("attention"), config),
            norm: LayerNorm::new(&scope.at("norm"), width, NORM_EPSILON),
            facts: scope.at("facts").is_given().then(|| {
                let names = scope.get("categories", [1, categories, width], Init::Spread(0.5));
                (Linear::new(&scope.at("facts"), PLACES * FACTS, width), names)
            }),
        }
    }

    pub fn categories(&self) -> Option<usize> {
        self.facts.as_ref().map(|(_, names)| names.dims()[1])
    }

    /// Equation 7: `[subsets, subset tokens, width]`.
    pub fn forward(&self, features: &SubsetFeatures, facts: Option<Facts>, config: &ModelConfig) -> Tensor<3> {
        let SubsetFeatures { summaries, slots, coverage, members } = features;
        let subsets = slots.dims()[0];
        let cells = self.cell.forward(coverage.cells().unsqueeze_dim(2)) + self.cell_positions.clone();
        let views = self.summary.forward(summaries.clone()).unsqueeze::<3>().repeat_dim(0, subsets);
        let facts =
            self.facts.iter().zip(facts).map(|((layer, names), facts)| layer.forward(facts.0.clone()) + names.clone());
        let parts = [(Part::Entities, slots.clone()), (Part::Coverage, cells)];
        let own = Vec::from_iter(parts.into_iter().filter(|part| config.has(part.0)).map(|part| part.1).chain(facts));
        let open = own.iter().map(|tokens| Tensor::zeros([subsets, tokens.dims()[1]], &slots.device()));
        let bias = cat(open.chain([members.bias()]).collect(), 1);
        let source = cat(own.into_iter().chain([views]).collect(), 1);

        let queries = self.queries.clone() + self.condition.forward(members.mean(summaries.clone())).unsqueeze_dim(1);
        self.norm.forward(self.attention.forward(queries.clone(), source, Some(bias)) + queries)
    }
}
