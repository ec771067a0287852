//! The language model of every family: blocks that mix tokens by attention or by a gated delta rule.

mod config;
mod delta_layer;
mod recompute;
mod self_attention;

use burn::tensor::Tensor;
pub(super) use config::{DecoderConfig, Dialect};
use delta_layer::GatedDelta;
use self_attention::SelfAttention;

use super::layers::RmsNorm;
use super::{Adapter, Past, Projection, TokenId, Tokens};
use crate::kernels::{Mask, Rotary, Runs, swiglu};
use crate::weights::{Init, Matrix, Scope};

/// One layer's cache: its keys and values, or its convolution's last inputs and its recurrent state.
pub(super) type Memory = [Tensor<2>; 2];

pub struct Decoder {
    config: DecoderConfig,
    embed_tokens: Matrix,
    layers: Vec<DecoderBlock>,
    norm: RmsNorm,
    /// `[vocabulary, width]`.
    head: Matrix,
}

/// What decides a language model's work and memory.
#[derive(Clone, Copy, Debug)]
pub struct DecoderSizes {
    pub layers: usize,
    pub vocabulary: usize,
    /// The elements of the projections and the head.
    pub parameters: usize,
    /// The sum of the projections' input and output widths, which LoRA's size is proportional to.
    pub edges: usize,
}

impl Decoder {
    /// `head` is where the output head's weight is, unless it is tied to the input embeddings.
    pub(super) fn new(scope: &Scope, head: Option<&Scope>, config: &DecoderConfig, dialect: Dialect) -> Self {
        let (scope, shape) = (scope.decoding(), [config.vocab_size, config.hidden_size]);
        let get = if head.is_some() { Scope::table } else { Scope::matrix };
        let embed_tokens = get(&scope, "embed_tokens.weight", shape, Init::Spread(0.5));
        let head = head.map(|head| head.decoding().matrix("weight", shape, Init::fan_in(shape[1])));
        let block = |layer| DecoderBlock::new(&scope.at("layers").at(layer), layer, config, dialect);
        Self {
            layers: (0..config.num_hidden_layers).map(block).collect(),
            norm: norm(&scope.at("norm"), config.hidden_size, config, dialect),
            head: head.unwrap_or_else(|| embed_tokens.clone()),
            config: config.clone(),
            embed_tokens,
        }
    }

    /// The input embeddings of text, `[ids, width]`.
    pub fn embed(&self, ids: &[TokenId]) -> Tensor<2> {
        self.embed_tokens.rows(&ids.iter().map(|&id| id as usize).collect::<Vec<_>>())
    }

    /// The matrices that LoRA adapts.
    pub fn projections(&self) -> Vec<&Projection> {
        self.layers.iter().flat_map(DecoderBlock::projections).collect()
    }

    /// Gives the final hidden state of every token, and the past at the end of the trunk.
    pub fn forward(&self, tokens: &Tokens, past: Past, adapter: &Adapter) -> (Tensor<2>, Past) {
        let pass = self.pass(tokens, past.length);
        let (mut x, mut layers, mut memories) = (tokens.embeddings.clone(), Vec::new(), past.layers.into_iter());
        for (index, block) in self.layers.iter().enumerate() {
            let (output, memory) = block.forward(x, memories.next(), &pass, adapter);
            x = tokens.after_layer(index, output);
            layers.push(memory);
        }
        (self.norm.forward(x), Past { length: past.length + pass.runs.trunk, layers })
    }

    /// The output head, `[tokens, width]` to `[tokens, vocabulary]`.
    pub fn logits(&self, hidden: Tensor<2>) -> Tensor<2> {
        self.head.forward(hidden, None)
    }

    pub fn sizes(&self) -> DecoderSizes {
        let [outputs, inputs] = self.head.shape();
        let shapes = || self.projections().into_iter().map(Projection::shape);
        DecoderSizes {
            layers: self.layers.len(),
            vocabulary: outputs,
            parameters: outputs * inputs + shapes().map(|[outputs, inputs]| outputs * inputs).sum::<usize>(),
            edges: shapes().flatten().sum(),
        }
    }

    fn pass(&self, tokens: &Tokens, past: usize) -> Pass {
        let runs = Runs::new(tokens.trunk_length(), &tokens.branches);
        Pass { rotary: self.config.rotary(&tokens.positions), mask: Mask::causal(past, &runs), runs }
    }
}

fn norm(scope: &Scope, width: usize, config: &DecoderConfig, dialect: Dialect) -> RmsNorm {
    RmsNorm::new(scope, width, config.rms_norm_eps, if dialect == Dialect::Qwen3_5 { 1.0 } else { 0.0 })
}

/// The layout of the tokens, which every block of one forward pass shares.
struct Pass {
    rotary: Rotary,
    mask: Mask,
    runs: Runs,
}

/// The token-mixing half of a block: attention or a gated delta rule.
trait Mixer: Send + Sync {
    fn projections(&self) -> Vec<&Projection>;

    /// `[tokens, width]` to the same, with the memory at the end of the trunk.
    fn forward(&self, x: Tensor<2>, past: Option<Memory>, pass: &Pass, adapter: &Adapter) -> (Tensor<2>, Memory);
}

struct DecoderBlock {
    input_layernorm: RmsNorm,
    mixer: Box<dyn Mixer>,
    post_attention_layernorm: RmsNorm,
    gate_proj: Projection,
    up_proj: Projection,
    down_proj: Projection,
}

impl DecoderBlock {
    fn new(scope: &Scope, layer: usize, config: &DecoderConfig, dialect: Dialect) -> Self {
        let (width, inner, mlp) = (config.hidden_size, config.intermediate_size, scope.at("mlp"));
        Self {
            input_layernorm: norm(&scope.at("input_layernorm"), width, config, dialect),
            mixer: match config.delta_at(layer) {
                Some(sizes) => Box::new(GatedDelta::new(&scope.at("linear_attn"), config, sizes)),
                None => Box::new(SelfAttention::new(&scope.at("self_attn"), config, dialect)),
            },
            post_attention_layernorm: norm(&scope.at("post_attention_layernorm"), width, config, dialect),
            gate_proj: Projection::new(&mlp.at("gate_proj"), width, inner),
            up_proj: Projection::new(&mlp.at("up_proj"), width, inner),
            down_proj: Projection::new(&mlp.at("down_proj"), inner, width),
        }
    }

    fn projections(&self) -> Vec<&Projection> {
        [self.mixer.projections(), vec![&self.gate_proj, &self.up_proj, &self.down_proj]].concat()
    }

    fn forward(&self, x: Tensor<2>, past: Option<Memory>, pass: &Pass, adapter: &Adapter) -> (Tensor<2>, Memory) {
        let (mixed, memory) = self.mixer.forward(self.input_layernorm.forward(x.clone()), past, pass, adapter);
        let x = x + mixed;
        let normed = self.post_attention_layernorm.forward(x.clone());
        let inner = swiglu(self.gate_proj.forward(normed.clone(), adapter), self.up_proj.forward(normed, adapter));
        (x + self.down_proj.forward(inner, adapter), memory)
    }
}
