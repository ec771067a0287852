//! The evidence modules of section 4, one file for each box of the paper's Figure 3.
//!
//! Shapes are written with `views`, `subsets`, `slots`, `patches` and `width`, the width of the evidence space.

mod attention;
mod auxiliary;
mod compatibility;
mod config;
mod coverage;
mod entities;
mod entity_heads;
pub(crate) mod facts;
mod resampler;
mod subsets;
#[cfg(test)]
mod tests;

pub(crate) use auxiliary::{AuxiliaryHeads, AuxiliaryLogits, COUNT_CLASSES};
use burn::tensor::{Device, Tensor};
pub(crate) use compatibility::CompatibilityHead;
pub(crate) use config::{ModelConfig, Part};
use coverage::CoverageBranch;
pub(crate) use coverage::{CELLS, Coverage};
use entities::EntityFusion;
pub(crate) use entity_heads::{EntityHeads, EntityLogits};
pub(crate) use facts::Facts;
use resampler::Resampler;
use subsets::SubsetEncoder;
use worldflow_nn::backbone::layers::Linear;
use worldflow_nn::backbone::{Dimensions, ViewFeatures};
use worldflow_nn::tensors::flags;
use worldflow_nn::weights::Scope;
use worldflow_reason::evidence::{Lattice, ViewSet};

/// The most views whose whole lattice the generator reads.
pub(crate) const MAX_VIEWS: usize = ViewSet::WHOLE_LATTICE;

const NORM_EPSILON: f64 = 1e-5;

/// All that WorldFlow adds to a backbone at inference, besides the LoRA.
pub(crate) struct WorldFlow {
    pub config: ModelConfig,
    resampler: Resampler,
    entities: EntityFusion,
    coverage: CoverageBranch,
    subsets: SubsetEncoder,
    pub entity_heads: EntityHeads,
    pub auxiliary: AuxiliaryHeads,
    /// From subset tokens to the language model's input (section 4.6).
    pub projector: Linear,
}

/// The two sides of the evidence, for each of a list of subsets.
pub(crate) struct SubsetFeatures {
    /// `[views, width]`: the mean of each view's tokens.
    pub summaries: Tensor<2>,
    /// `[subsets, slots, width]`.
    pub slots: Tensor<3>,
    pub coverage: Coverage,
    pub members: Members,
    /// Perception's evidence, if there is any.
    pub facts: Option<Facts>,
}

/// Which views belong to each subset: `[subsets, views]`, one or zero.
pub(crate) struct Members(pub Tensor<2>);

impl Members {
    pub fn new(subsets: &[ViewSet], views: usize, device: &Device) -> Self {
        let cells = subsets.iter().flat_map(|subset| (0..views).map(|view| subset.contains(view)));
        Self(flags(cells, device).reshape([subsets.len(), views]))
    }

    /// `[subsets, views]`, which added to attention scores hides the views outside each subset.
    fn bias(&self) -> Tensor<2> {
        (self.0.clone() - 1.0) * 1e9
    }

    /// `[views, width]` to the mean over each subset's members, `[subsets, width]`.
    fn mean(&self, per_view: Tensor<2>) -> Tensor<2> {
        (self.0.clone() / self.0.clone().sum_dim(1)).matmul(per_view)
    }
}

impl WorldFlow {
    /// With perception, the subset encoder reads its evidence for so many `categories`.
    pub fn new(scope: &Scope, config: &ModelConfig, backbone: Dimensions, categories: Option<usize>) -> Self {
        Self {
            config: config.clone(),
            resampler: Resampler::new(&scope.at("resampler"), config, backbone),
            entities: EntityFusion::new(&scope.at("entities"), config),
            coverage: CoverageBranch::new(&scope.at("coverage"), config),
            subsets: SubsetEncoder::new(&scope.at("subsets"), config, categories),
            entity_heads: EntityHeads::new(&scope.at("entity_heads"), config, backbone),
            auxiliary: AuxiliaryHeads::new(&scope.at("auxiliary"), config, backbone),
            projector: Linear::new(&scope.at("projector"), config.width, backbone.language_width),
        }
    }

    /// Equations 4 to 6. `labels` is `[views, language width]`.
    pub fn perceive(
        &self,
        views: &[ViewFeatures],
        labels: Tensor<2>,
        subsets: &[ViewSet],
        evidence: Option<&Lattice>,
    ) -> SubsetFeatures {
        let tokens = self.resampler.forward(views, labels);
        let members = Members::new(subsets, views.len(), &tokens.device());
        let summaries = tokens.clone().mean_dim(1).squeeze_dim(1);
        let slots = self.entities.forward(tokens, &members);
        let read = |(lattice, categories)| Facts::new(lattice, subsets, categories, &slots.device());
        let facts = evidence.zip(self.subsets.categories()).map(read);
        let coverage = self.coverage.forward(summaries.clone(), &members);
        SubsetFeatures { summaries, slots, coverage, members, facts }
    }

    /// Equation 7: `[subsets, subset tokens, width]`.
    pub fn subset_tokens(&self, features: &SubsetFeatures) -> Tensor<3> {
        self.subsets.forward(features, &self.config)
    }

    /// `[subsets * subset tokens, language width]`: what the language model reads after the images, if anything.
    pub fn prompt(&self, subset_tokens: Tensor<3>) -> Option<Tensor<2>> {
        self.config.has(Part::Lattice).then(|| self.projector.forward(subset_tokens).flatten(0, 1))
    }

    /// The subset tokens of each of the [`ViewSet::nodes`] of `views`.
    pub fn lattice_tokens(&self, views: &[ViewFeatures], labels: Tensor<2>, evidence: Option<&Lattice>) -> Tensor<3> {
        self.subset_tokens(&self.perceive(views, labels, &ViewSet::nodes(views.len()), evidence))
    }
}

/// The state of each subset, `[subsets, width]`: the mean of its tokens.
pub(crate) fn pool(subset_tokens: Tensor<3>) -> Tensor<2> {
    subset_tokens.mean_dim(1).squeeze_dim(1)
}
