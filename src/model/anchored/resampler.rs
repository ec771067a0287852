//! The view resampler (section 4.2), with a token for each of a view's likeliest detections.

use burn::tensor::{Device, Tensor};
use worldflow_nn::backbone::layers::Mlp;
use worldflow_nn::tensors::{flags, floats};
use worldflow_nn::weights::Scope;

use super::anchors::{Anchors, OF_ANCHOR};
use super::{ModelConfig, inner_width};

pub(super) struct Resampler(Mlp);

impl Resampler {
    pub fn new(scope: &Scope, config: &ModelConfig) -> Self {
        Self(Mlp::new(scope, OF_ANCHOR, inner_width(config), inner_width(config)))
    }

    /// The tokens `[places, inner width]`, and each view's summary `[views, inner width + categories]`.
    pub fn forward(&self, anchors: &Anchors, device: &Device) -> (Tensor<2>, Tensor<2>) {
        let is_filled = flags(anchors.are_filled(), device).unsqueeze_dim(1);
        let tokens = self.0.forward(floats(anchors.features(), [anchors.len(), OF_ANCHOR], device)) * is_filled;
        let counts = floats(anchors.class_counts(), [anchors.len(), anchors.categories], device);
        let by_view = Tensor::cat(vec![tokens.clone() / 8.0, counts], 1);
        let by_view = by_view.reshape([anchors.views.len() as i32, anchors.each as i32, -1]);
        (tokens, by_view.sum_dim(1).squeeze_dim(1))
    }
}
