//! The paper's modules as it has them, on the backbone's patch features.

use burn::tensor::Tensor;
use worldflow_nn::backbone::{Dimensions, ViewFeatures};
use worldflow_nn::weights::Scope;
use worldflow_reason::evidence::{Lattice, ViewSet};

use super::coverage::CoverageBranch;
use super::entities::EntityFusion;
use super::resampler::Resampler;
use super::subsets::SubsetEncoder;
use super::{AuxiliaryHeads, Coverage, EntityHeads, Facts, Members, ModelConfig};

pub(crate) struct PatchModules {
    pub config: ModelConfig,
    resampler: Resampler,
    entities: EntityFusion,
    coverage: CoverageBranch,
    subsets: SubsetEncoder,
    pub entity_heads: EntityHeads,
    pub auxiliary: AuxiliaryHeads,
}

/// The two sides of the evidence, for each of a list of subsets.
pub(crate) struct SubsetFeatures {
    /// `[views, width]`: the mean of each view's tokens.
    pub summaries: Tensor<2>,
    /// `[subsets, slots, width]`.
    pub slots: Tensor<3>,
    pub coverage: Coverage,
    pub members: Members,
}

impl PatchModules {
    pub fn new(scope: &Scope, config: &ModelConfig, backbone: Dimensions, categories: usize) -> Self {
        Self {
            config: config.clone(),
            resampler: Resampler::new(&scope.at("resampler"), config, backbone),
            entities: EntityFusion::new(&scope.at("entities"), config),
            coverage: CoverageBranch::new(&scope.at("coverage"), config),
            subsets: SubsetEncoder::new(&scope.at("subsets"), config, categories),
            entity_heads: EntityHeads::new(&scope.at("entity_heads"), config, backbone),
            auxiliary: AuxiliaryHeads::new(&scope.at("auxiliary"), config, backbone),
        }
    }

    /// Equations 4 to 6. `labels` is `[views, language width]`.
    pub fn perceive(&self, views: &[ViewFeatures], labels: Tensor<2>, subsets: &[ViewSet]) -> SubsetFeatures {
        let tokens = self.resampler.forward(views, labels);
        let members = Members::new(subsets, views.len(), &tokens.device());
        let summaries = tokens.clone().mean_dim(1).squeeze_dim(1);
        let slots = self.entities.forward(tokens, &members);
        let coverage = self.coverage.forward(summaries.clone(), &members);
        SubsetFeatures { summaries, slots, coverage, members }
    }

    /// Equation 7: `[subsets, subset tokens, width]`.
    pub fn subset_tokens(&self, features: &SubsetFeatures) -> Tensor<3> {
        self.subsets.forward(features, None, &self.config)
    }

    /// The subset tokens of each of the [`ViewSet::nodes`] of `views`. Only a checkpoint up to version 3 reads `evidence`.
    pub fn lattice_tokens(&self, views: &[ViewFeatures], labels: Tensor<2>, evidence: Option<&Lattice>) -> Tensor<3> {
        let (subsets, device) = (ViewSet::nodes(views.len()), labels.device());
        let facts =
            evidence.zip(self.subsets.categories()).map(|(all, count)| Facts::new(all, &subsets, count, &device));
        self.subsets.forward(&self.perceive(views, labels, &subsets), facts, &self.config)
    }
}
