//! `config.json` of an OWL-ViT.

use serde::Deserialize;

use crate::backbone::layers::LayerNorm;
use crate::backbone::tower::Block;
use crate::hub::require;
use crate::kernels::quick_gelu;
use crate::weights::Scope;

#[derive(Clone, Debug, Deserialize)]
pub(super) struct OwlVitConfig {
    pub vision_config: OwlVitVisionConfig,
    pub text_config: OwlVitTextConfig,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct OwlVitVisionConfig {
    #[serde(flatten)]
    pub encoder: EncoderConfig,
    pub image_size: usize,
    pub patch_size: usize,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct OwlVitTextConfig {
    #[serde(flatten)]
    pub encoder: EncoderConfig,
    pub vocab_size: usize,
    pub max_position_embeddings: usize,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct EncoderConfig {
    pub hidden_size: usize,
    pub num_hidden_layers: usize,
    intermediate_size: usize,
    num_attention_heads: usize,
    layer_norm_eps: f64,
    hidden_act: String,
}

impl OwlVitConfig {
    /// Refuses what the tensors' shapes would not show to be wrong.
    pub fn check(&self) -> Result<(), String> {
        let OwlVitVisionConfig { encoder, image_size, patch_size } = &self.vision_config;
        for tower in [encoder, &self.text_config.encoder] {
            let EncoderConfig { hidden_act, hidden_size, num_attention_heads: heads, .. } = tower;
            require(hidden_act == "quick_gelu", &format!("hidden_act {hidden_act} is not supported"))?;
            require(hidden_size.is_multiple_of(*heads), "num_attention_heads must divide hidden_size")?;
        }
        require(*image_size > 0 && image_size.is_multiple_of(*patch_size), "patch_size must divide image_size")
    }
}

impl EncoderConfig {
    pub fn norm(&self, scope: &Scope) -> LayerNorm {
        LayerNorm::new(scope, self.hidden_size, self.layer_norm_eps)
    }

    pub fn blocks(&self, scope: &Scope) -> Vec<Block> {
        let block = |layer| {
            let (scope, width) = (scope.at("encoder.layers").at(layer), self.hidden_size);
            let mut block =
                Block::clip(&scope, width, self.intermediate_size, self.num_attention_heads, self.layer_norm_eps);
            block.mlp.activation = quick_gelu;
            block
        };
        (0..self.num_hidden_layers).map(block).collect()
    }
}
