//! The Llama language model.

use burn::tensor::Tensor;
use serde::Deserialize;

use crate::backbone::attention::{Mask, attend, split_heads};
use crate::backbone::layers::RmsNorm;
use crate::backbone::{Adapter, Past, Projection, TokenId, Tokens};
use crate::kernels::{Rotary, swiglu};
use crate::tensors::rows;
use crate::weights::{Init, Scope};

#[derive(Clone, Debug, Deserialize)]
pub(super) struct TextConfig {
    pub hidden_size: usize,
    pub vocab_size: usize,
    pub max_position_embeddings: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    num_key_value_heads: usize,
    head_dim: usize,
    rms_norm_eps: f32,
    hidden_act: String,
    /// Where published checkpoints keep the base of the rotary frequencies.
    rope_theta: Option<f32>,
    /// Where transformers 5 saves it.
    #[serde(alias = "rope_scaling")]
    rope_parameters: Option<RopeParameters>,
}

#[derive(Clone, Debug, Deserialize)]
struct RopeParameters {
    #[serde(alias = "type")]
    rope_type: String,
    rope_theta: Option<f32>,
}

impl TextConfig {
    /// Refuses what the tensors' shapes would not show to be wrong.
    pub fn check(&self) -> Result<(), String> {
        let rope_type = self.rope_parameters.as_ref().map_or("default", |rope| &rope.rope_type);
        if self.hidden_act != "silu" || rope_type != "default" {
            return Err(format!(
                "text_config: hidden_act {} with rope_type {rope_type} is not supported",
                self.hidden_act
            ));
        }
        Ok(())
    }

    fn frequencies(&self) -> Vec<f32> {
        let theta =
            self.rope_parameters.as_ref().and_then(|rope| rope.rope_theta).or(self.rope_theta).unwrap_or(10_000.0);
        (0..self.head_dim / 2).map(|pair| theta.powf(2.0 * pair as f32 / self.head_dim as f32).recip()).collect()
    }
}

pub(super) struct TextModel {
    embed_tokens: Tensor<2>,
    layers: Vec<Block>,
    norm: RmsNorm,
    frequencies: Vec<f32>,
}

impl TextModel {
    pub fn new(scope: &Scope, config: &TextConfig) -> Self {
        Self {
            embed_tokens: scope.get("embed_tokens.weight", [config.vocab_size, config.hidden_size], Init::Spread(0.5)),
            layers: (0..config.num_hidden_layers)
                .map(|layer| Block::new(&scope.at("layers").at(layer), config))
                .collect(),
            norm: RmsNorm::new(&scope.at("norm"), config.hidden_size, config.rms_norm_eps),
            frequencies: config.frequencies(),
        }
    }

    pub fn embed(&self, ids: &[TokenId]) -> Tensor<2> {
        rows(self.embed_tokens.clone(), ids.iter().map(|&id| id as usize))
    }

    pub fn projections(&self) -> Vec<&Projection> {
        self.layers.iter().flat_map(Block::projections).collect()
    }

    /// Gives the normalised hidden states `[tokens, width]`, and the keys and values up to the end of the trunk.
    pub fn forward(&self, tokens: Tokens, past: &Past, adapter: &Adapter) -> (Tensor<2>, Past) {
        let angles =
            tokens.positions.iter().flat_map(|[time, ..]| self.frequencies.iter().map(|rate| *time as f32 * rate));
        let rotary = Rotary::new(&angles.collect::<Vec<_>>(), 2 * self.frequencies.len());
        let pass = Pass { rotary, mask: Mask::causal(past.length, &tokens), adapter };
        let mut remembered = Past { length: past.length + tokens.trunk_length(), layers: Vec::new() };
        let mut x = tokens.embeddings;
        for (index, block) in self.layers.iter().enumerate() {
            let memory;
            (x, memory) = block.forward(x, past.layers.get(index), &pass);
            remembered.layers.push(memory.map(|memory| memory.narrow(1, 0, remembered.length)));
        }
        (self.norm.forward(x), remembered)
    }
}

/// What every block of one forward pass shares.
struct Pass<'a> {
    rotary: Rotary,
    mask: Mask,
    adapter: &'a Adapter,
}

struct Block {
    input_layernorm: RmsNorm,
    q_proj: Projection,
    k_proj: Projection,
    v_proj: Projection,
    o_proj: Projection,
    heads: usize,
    key_heads: usize,
    post_attention_layernorm: RmsNorm,
    gate_proj: Projection,
    up_proj: Projection,
    down_proj: Projection,
}

impl Block {
    fn new(scope: &Scope, config: &TextConfig) -> Self {
        let (width, inner) = (config.hidden_size, config.intermediate_size);
        let (heads, key_heads) = (config.num_attention_heads, config.num_key_value_heads);
        let (attention, mlp) = (scope.at("self_attn"), scope.at("mlp"));
        Self {
            input_layernorm: RmsNorm::new(&scope.at("input_layernorm"), width, config.rms_norm_eps),
            q_proj: Projection::new(&attention.at("q_proj"), width, heads * config.head_dim),
            k_proj: Projection::new(&attention.at("k_proj"), width, key_heads * config.head_dim),
            v_proj: Projection::new(&attention.at("v_proj"), width, key_heads * config.head_dim),
            o_proj: Projection::new(&attention.at("o_proj"), heads * config.head_dim, width),
            heads,
            key_heads,
            post_attention_layernorm: RmsNorm::new(&scope.at("post_attention_layernorm"), width, config.rms_norm_eps),
            gate_proj: Projection::new(&mlp.at("gate_proj"), width, inner),
            up_proj: Projection::new(&mlp.at("up_proj"), width, inner),
            down_proj: Projection::new(&mlp.at("down_proj"), inner, width),
        }
    }

    fn projections(&self) -> [&Projection; 7] {
        [&self.q_proj, &self.k_proj, &self.v_proj, &self.o_proj, &self.gate_proj, &self.up_proj, &self.down_proj]
    }

    /// `[tokens, width]` to the same, with all keys and values so far, each `[key heads, tokens, head width]`.
    fn forward(&self, x: Tensor<2>, past: Option<&[Tensor<3>; 2]>, pass: &Pass) -> (Tensor<2>, [Tensor<3>; 2]) {
        let Pass { rotary, mask, adapter } = pass;
        let normed = self.input_layernorm.forward(x.clone());
        let queries = split_heads(rotary.rotate(self.q_proj.forward(normed.clone(), adapter)), self.heads);
        let mut keys = split_heads(rotary.rotate(self.k_proj.forward(normed.clone(), adapter)), self.key_heads);
        let mut values = split_heads(self.v_proj.forward(normed, adapter), self.key_heads);
        if let Some([past_keys, past_values]) = past {
            keys = Tensor::cat(vec![past_keys.clone(), keys], 1);
            values = Tensor::cat(vec![past_values.clone(), values], 1);
        }
        let x = x + self.o_proj.forward(attend(queries, keys.clone(), values.clone(), mask), adapter);

        let normed = self.post_attention_layernorm.forward(x.clone());
        let inner = swiglu(self.gate_proj.forward(normed.clone(), adapter), self.up_proj.forward(normed, adapter));
        (x + self.down_proj.forward(inner, adapter), [keys, values])
    }
}
