//! What each slot says of its entity (section 4.3).

use burn::tensor::Tensor;
use worldflow_nn::backbone::layers::Linear;
use worldflow_nn::backbone::{Dimensions, ViewFeatures};
use worldflow_nn::kernels::{gelu, sigmoid, unit_length};
use worldflow_nn::weights::{Init, Scope};

use super::resampler::patches_of;
use super::{ModelConfig, SubsetFeatures};

pub(crate) struct EntityHeads {
    slot: Linear,
    view: Linear,
    mask_query: Linear,
    mask_key: Linear,
    /// The logarithm of the factor on a mask's cosines, and their offset.
    mask_scale: Tensor<4>,
    mask_bias: Tensor<4>,
    boxes: Linear,
    countable: Linear,
    occupied: Linear,
    category: Linear,
}

/// Predictions for every view, of which only a subset's members mean anything.
pub(crate) struct EntityLogits {
    /// `[views, subsets, slots, patches]`.
    pub masks: Tensor<4>,
    /// `[views, subsets, slots, 4]`: centre x and y, width and height, as shares of the image. Not logits.
    pub boxes: Tensor<4>,
    /// `[views, subsets, slots]`.
    pub countable: Tensor<3>,
    /// `[subsets, slots]`.
    pub occupied: Tensor<2>,
    /// `[subsets, slots, language width]`, of unit length.
    pub categories: Tensor<3>,
}

impl EntityHeads {
    pub fn new(scope: &Scope, config: &ModelConfig, backbone: Dimensions) -> Self {
        let width = config.width;
        Self {
            slot: Linear::new(&scope.at("slot"), width, width),
            view: Linear::unbiased(&scope.at("view"), width, width),
            mask_query: Linear::new(&scope.at("mask_query"), width, width),
            mask_key: Linear::new(&scope.at("mask_key"), backbone.patch_width, width),
            // Cosines lie within one of zero, and an object covers few patches.
            mask_scale: scope.get("mask_scale", [1], Init::Constant(20_f32.ln())).unsqueeze(),
            mask_bias: scope.get("mask_bias", [1], Init::Constant(-4.0)).unsqueeze(),
            boxes: Linear::new(&scope.at("boxes"), width, 4),
            countable: Linear::new(&scope.at("countable"), width, 1),
            occupied: Linear::new(&scope.at("occupied"), width, 1),
            category: Linear::new(&scope.at("category"), width, backbone.language_width),
        }
    }

    /// Pairs each slot with each view's summary. The views must have one size.
    pub fn forward(&self, features: &SubsetFeatures, views: &[ViewFeatures]) -> EntityLogits {
        let SubsetFeatures { slots, summaries, .. } = features;
        let [subsets, slot_count, _] = slots.dims();
        let in_view = self.view.forward(summaries.clone()).unsqueeze_dims(&[1, 2]);
        let pairs = gelu(self.slot.forward(slots.clone()).unsqueeze::<4>() + in_view);

        let queries = unit_length(self.mask_query.forward(pairs.clone())).flatten::<3>(1, 2);
        let keys = unit_length(self.mask_key.forward(patches_of(views)));
        let cosines =
            queries.matmul(keys.transpose()).reshape([views.len() as i32, subsets as i32, slot_count as i32, -1]);
        EntityLogits {
            masks: cosines * self.mask_scale.clone().exp() + self.mask_bias.clone(),
            boxes: sigmoid(self.boxes.forward(pairs.clone())),
            countable: self.countable.forward(pairs).squeeze_dim(3),
            occupied: self.occupied.forward(slots.clone()).squeeze_dim(2),
            categories: unit_length(self.category.forward(slots.clone())),
        }
    }
}
