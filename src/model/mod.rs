//! The evidence modules of section 4, one file for each box of the paper's Figure 3. `anchored` has the same boxes for
//! a model whose resampler perception feeds.
//!
//! Shapes are written with `views`, `subsets`, `slots`, `patches` and `width`, the width of the evidence space.

mod anchored;
mod attention;
mod auxiliary;
mod compatibility;
mod config;
mod coverage;
mod entities;
mod entity_heads;
pub(crate) mod facts;
mod patches;
mod resampler;
mod subsets;
#[cfg(test)]
mod tests;

pub(crate) use anchored::{AnchoredCompatibility, AnchoredFeatures, AnchoredModules, Census, SlotEvidence, Slots};
pub(crate) use auxiliary::{AuxiliaryHeads, AuxiliaryLogits, COUNT_CLASSES};
use burn::tensor::{Device, Tensor};
pub(crate) use compatibility::CompatibilityHead;
pub(crate) use config::{ModelConfig, Part};
pub(crate) use coverage::{CELLS, Coverage};
pub(crate) use entity_heads::{EntityHeads, EntityLogits};
pub(crate) use facts::Facts;
pub(crate) use patches::{PatchModules, SubsetFeatures};
use worldflow_geometry::ViewPrediction;
use worldflow_nn::backbone::layers::Linear;
use worldflow_nn::backbone::{Backbone, ViewFeatures};
use worldflow_nn::tensors::flags;
use worldflow_nn::weights::Scope;
use worldflow_reason::evidence::{Lattice, ViewSet};

/// The most views whose whole lattice the generator reads.
pub(crate) const MAX_VIEWS: usize = ViewSet::WHOLE_LATTICE;

const NORM_EPSILON: f64 = 1e-5;

/// The share of a label's embedding, at unit scale, that is added to the tokens of its view's subsets.
const LABEL_GAIN: f32 = 0.25;

/// All that WorldFlow adds to a backbone at inference, besides the LoRA and any query tokens.
pub(crate) struct WorldFlow {
    pub config: ModelConfig,
    pub modules: Modules,
    /// From subset tokens to the language model's input (section 4.6).
    pub projector: Linear,
}

pub(crate) enum Modules {
    Patches(Box<PatchModules>),
    Anchored(Box<AnchoredModules>),
}

/// All that the modules may read of the views that are evidence.
pub(crate) struct Views<'a> {
    pub features: &'a [ViewFeatures],
    /// `[views, language width]`.
    pub labels: Tensor<2>,
    /// Empty without perception.
    pub predictions: &'a [&'a ViewPrediction],
    /// The evidence answerer's, which only a checkpoint up to version 3 reads.
    pub lattice: Option<&'a Lattice<'a>>,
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
    pub fn new(scope: &Scope, config: &ModelConfig, backbone: &dyn Backbone, categories: usize) -> Self {
        let (dimensions, device) = (backbone.dimensions(), backbone.device());
        Self {
            config: config.clone(),
            modules: if config.anchored {
                Modules::Anchored(AnchoredModules::new(scope, config, categories, device).into())
            } else {
                Modules::Patches(PatchModules::new(scope, config, dimensions, categories).into())
            },
            projector: Linear::new(&scope.at("projector"), config.width, dimensions.language_width),
        }
    }

    /// `[subsets, subset tokens, width]`, for each of the [`ViewSet::nodes`].
    pub fn lattice_tokens(&self, Views { features, labels, predictions, lattice }: &Views) -> Tensor<3> {
        match &self.modules {
            Modules::Patches(own) => own.lattice_tokens(features, labels.clone(), *lattice),
            Modules::Anchored(own) => own.subset_tokens(&own.perceive(predictions, &ViewSet::nodes(predictions.len()))),
        }
    }

    /// `[subsets, subset tokens, language width]`. `labels` is `[views, language width]`.
    pub fn project(&self, subset_tokens: Tensor<3>, labels: Tensor<2>) -> Tensor<3> {
        let (projected, [views, _]) = (self.projector.forward(subset_tokens), labels.dims());
        if !self.config.subset_labels {
            return projected;
        }
        let members = Members::new(&ViewSet::nodes(views), views, &labels.device()).0;
        projected + (members.matmul(labels) * LABEL_GAIN).unsqueeze_dim(1)
    }

    /// `[subsets * subset tokens, language width]`: what the language model reads after the images, if anything.
    pub fn prompt(&self, subset_tokens: Tensor<3>, labels: Tensor<2>) -> Option<Tensor<2>> {
        self.config.has(Part::Lattice).then(|| self.project(subset_tokens, labels).flatten(0, 1))
    }

    /// What the reader of questions gets from the subset tokens. Only anchored modules have one.
    pub fn facts(&self, subset_tokens: Tensor<3>) -> Option<Facts> {
        let Modules::Anchored(own) = &self.modules else { return None };
        Some(own.census(subset_tokens).facts())
    }
}

/// The state of each subset, `[subsets, width]`: the mean of its tokens.
pub(crate) fn pool(subset_tokens: Tensor<3>) -> Tensor<2> {
    subset_tokens.mean_dim(1).squeeze_dim(1)
}
