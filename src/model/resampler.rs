//! The view resampler (section 4.2).

use burn::tensor::Tensor;
use worldflow_nn::backbone::layers::{LayerNorm, Linear};
use worldflow_nn::backbone::{Dimensions, ViewFeatures};
use worldflow_nn::kernels::rms_normalise;
use worldflow_nn::tensors::cat;
use worldflow_nn::weights::{Init, Scope};

use super::attention::CrossAttention;
use super::{ModelConfig, NORM_EPSILON};

pub(super) struct Resampler {
    patches: Linear,
    queries: Tensor<3>,
    attention: CrossAttention,
    norm: LayerNorm,
    label: Linear,
}

impl Resampler {
    pub fn new(scope: &Scope, config: &ModelConfig, backbone: Dimensions) -> Self {
        Self {
            patches: Linear::new(&scope.at("patches"), backbone.patch_width, config.width),
            queries: scope.get("queries", [1, config.view_tokens, config.width], Init::Spread(0.2)),
            attention: CrossAttention::new(&scope.at("attention"), config),
            norm: LayerNorm::new(&scope.at("norm"), config.width, NORM_EPSILON),
            label: Linear::new(&scope.at("label"), backbone.language_width, config.width),
        }
    }

    /// Equation 4, with each view's label `[views, language width]` added: `[views, view tokens, width]`.
    /// Neighbouring views of one size are a batch, so they may differ in size and no patch is padding.
    pub fn forward(&self, views: &[ViewFeatures], labels: Tensor<2>) -> Tensor<3> {
        let read = |alike| self.attention.forward(self.queries.clone(), self.patches.forward(patches_of(alike)), None);
        let batches = views.chunk_by(|one, next| one.patches.dims() == next.patches.dims());
        let tokens = self.norm.forward(cat(batches.map(read).collect(), 0) + self.queries.clone());
        tokens + self.label.forward(labels).unsqueeze_dim(1)
    }
}

/// `[views, patches, patch width]`, each patch at unit scale, since the scale of a tower's layers varies widely.
pub(super) fn patches_of(views: &[ViewFeatures]) -> Tensor<3> {
    let patches = cat(views.iter().map(|view| view.patches.clone().flatten(0, 1)).collect(), 0);
    let width = patches.dims()[1];
    rms_normalise(patches, 1e-12).reshape([views.len() as i32, -1, width as i32])
}
