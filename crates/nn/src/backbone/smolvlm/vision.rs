//! The SigLIP vision tower.

use burn::tensor::Tensor;
use serde::Deserialize;

use crate::backbone::Adapter;
use crate::backbone::layers::{LayerNorm, Linear};
use crate::backbone::tower::Block;
use crate::hub::require;
use crate::kernels::cut_patches;
use crate::tensors::rows;
use crate::weights::{Init, Scope};

#[derive(Clone, Debug, Deserialize)]
pub(super) struct SiglipConfig {
    pub hidden_size: usize,
    pub num_hidden_layers: usize,
    pub image_size: usize,
    pub patch_size: usize,
    intermediate_size: usize,
    num_attention_heads: usize,
    layer_norm_eps: f64,
    hidden_act: String,
}

impl SiglipConfig {
    /// Refuses what the tensors' shapes would not show to be wrong.
    /// `block` patches along each side make one token.
    pub fn check(&self, block: usize) -> Result<(), String> {
        let activation = &self.hidden_act;
        require(activation == "gelu_pytorch_tanh", &format!("vision_config.hidden_act {activation} is not supported"))?;
        require(
            self.hidden_size.is_multiple_of(self.num_attention_heads)
                && self.image_size.is_multiple_of(self.patch_size.saturating_mul(block)),
            "vision_config: the heads must divide hidden_size, and patch_size times scale_factor must divide image_size",
        )
    }
}

pub(super) struct SiglipModel {
    patch_embedding: Linear,
    /// The pixels along a side of a patch.
    patch: usize,
    /// `[side * side, width]`.
    position_embedding: Tensor<2>,
    side: usize,
    layers: Vec<Block>,
    post_layernorm: LayerNorm,
}

impl SiglipModel {
    pub fn new(scope: &Scope, config: &SiglipConfig) -> Self {
        let (width, patch, side) = (config.hidden_size, config.patch_size, config.image_size / config.patch_size);
        let (embeddings, layers) = (scope.at("embeddings"), scope.at("encoder.layers"));
        let init = Init::fan_in(3 * patch * patch);
        Self {
            patch_embedding: Linear::of_patches(&embeddings.at("patch_embedding"), [3, width], patch, init, true),
            patch,
            position_embedding: embeddings.get("position_embedding.weight", [side * side, width], Init::Spread(0.1)),
            side,
            layers: (0..config.num_hidden_layers).map(|layer| block(&layers.at(layer), config)).collect(),
            post_layernorm: LayerNorm::new(&scope.at("post_layernorm"), width, config.layer_norm_eps),
        }
    }

    /// `[height, width, 3]` to the tower's output and to the features after `layer` blocks, or the output again.
    /// Both are `[rows, columns, width]`.
    pub fn forward(&self, pixels: Tensor<3>, layer: Option<usize>, adapter: &Adapter) -> (Tensor<3>, Tensor<3>) {
        let ([height, image_width, _], [width, _], patch) = (pixels.dims(), self.patch_embedding.shape(), self.patch);
        let (down, across) = (height / patch, image_width / patch);
        // A smaller image spreads its patches over the whole table of positions. Integers keep the buckets exact.
        let bucket = |index: usize, count: usize| self.side * index / count;
        let places =
            (0..down * across).map(|cell| self.side * bucket(cell / across, down) + bucket(cell % across, across));
        let mut x =
            self.patch_embedding.forward(cut_patches(pixels, patch)) + rows(self.position_embedding.clone(), places);

        let mut chosen = None;
        for (index, block) in adapter.blocks(&self.layers).enumerate() {
            x = block.forward(x, None);
            if layer == Some(index + 1) {
                chosen = Some(x.clone());
            }
        }
        let output = self.post_layernorm.forward(x);
        let chosen = chosen.unwrap_or_else(|| output.clone());
        (output.reshape([down, across, width]), chosen.reshape([down, across, width]))
    }
}

pub(super) fn block(scope: &Scope, config: &SiglipConfig) -> Block {
    Block::clip(scope, config.hidden_size, config.intermediate_size, config.num_attention_heads, config.layer_norm_eps)
}
