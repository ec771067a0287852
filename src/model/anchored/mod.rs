//! The paper's modules, anchored on what perception finds. See docs/design/learning.md.
//!
//! All but the subset encoder treat every category alike, so a few hundred scenes are enough to train them. None
//! needs the backbone.

mod anchors;
mod census;
mod compatibility;
mod coverage;
mod evidence;
mod resampler;
mod slots;
mod subsets;
#[cfg(test)]
mod tests;

use anchors::Anchors;
use burn::tensor::{Device, Tensor};
pub(crate) use census::Census;
use census::CensusHead;
pub(crate) use compatibility::AnchoredCompatibility;
use coverage::CoverageBranch;
pub(crate) use evidence::SlotEvidence;
use resampler::Resampler;
use slots::EntityFusion;
pub(crate) use slots::Slots;
use subsets::SubsetEncoder;
use worldflow_geometry::ViewPrediction;
use worldflow_nn::weights::Scope;
use worldflow_reason::evidence::ViewSet;

use super::{Members, ModelConfig, Part};

pub(crate) struct AnchoredModules {
    config: ModelConfig,
    categories: usize,
    resampler: Resampler,
    entities: EntityFusion,
    coverage: CoverageBranch,
    subsets: SubsetEncoder,
    census: CensusHead,
    device: Device,
}

/// The two sides of the evidence, for each of a list of subsets. A side that an ablation leaves out is `None`.
pub(crate) struct AnchoredFeatures {
    /// `[subsets, inner width + categories]`: the mean over the members of each one's tokens, and of its class counts.
    summaries: Tensor<2>,
    pub slots: Option<Slots>,
    /// `[subsets, CELLS, categories]`: the logit that one could stand in the cell unconfirmed.
    pub open: Option<Tensor<3>>,
}

impl AnchoredModules {
    pub fn new(scope: &Scope, config: &ModelConfig, categories: usize, device: &Device) -> Self {
        Self {
            config: config.clone(),
            categories,
            resampler: Resampler::new(&scope.at("resampler"), config),
            entities: EntityFusion::new(scope, config),
            coverage: CoverageBranch::new(&scope.at("coverage")),
            subsets: SubsetEncoder::new(&scope.at("subsets"), config, categories, device),
            census: CensusHead::new(&scope.at("auxiliary")),
            device: device.clone(),
        }
    }

    /// Equations 4 to 6.
    pub fn perceive(&self, views: &[&ViewPrediction], subsets: &[ViewSet]) -> AnchoredFeatures {
        let (config, device) = (&self.config, &self.device);
        let (anchors, members) =
            (Anchors::new(views, config.view_tokens, self.categories), Members::new(subsets, views.len(), device));
        let (tokens, summaries) = self.resampler.forward(&anchors, device);
        AnchoredFeatures {
            summaries: members.mean(summaries),
            slots: config.has(Part::Entities).then(|| self.entities.forward(&anchors, tokens, subsets, &members)),
            open: config.has(Part::Coverage).then(|| self.coverage.forward(views, subsets, self.categories, device)),
        }
    }

    /// Equation 7: `[subsets, subset tokens, width]`.
    pub fn subset_tokens(&self, features: &AnchoredFeatures) -> Tensor<3> {
        self.subsets.forward(features)
    }

    /// What the auxiliary head reads in subset tokens, and in nothing else.
    pub fn census(&self, subset_tokens: Tensor<3>) -> Census {
        self.census.forward(self.subsets.read(subset_tokens))
    }

    /// `[subsets, categories * quarters, 2]`: how much is confirmed there, and how much is open.
    pub fn amounts(&self, subset_tokens: Tensor<3>) -> Tensor<3> {
        self.subsets.read(subset_tokens).flatten(1, 2)
    }
}

/// The width of a view's tokens and of the slots, which need not tell categories apart.
fn inner_width(config: &ModelConfig) -> usize {
    config.heads * config.width.div_ceil(2 * config.heads)
}
