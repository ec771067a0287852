//! The frozen vision-language model. A family of models is one folder that implements [`Backbone`]; the
//! language model, prompts, adapters, decoding and the feature cache are shared.

mod adapter;
mod cache;
mod chat;
mod decode;
mod decoder;
pub mod layers;
mod load;
pub mod pixels;
mod prompt;
mod qwen;
mod smolvlm;
#[cfg(test)]
mod tests;
pub mod tower;

use adapter::Projection;
pub use adapter::{Adapter, LoraConfig};
use burn::tensor::{Device, Tensor};
pub use cache::{FeatureCache, see_rounded};
pub use chat::ChatFormat;
pub use decode::{Generation, Prefilled};
use decoder::{Decoder, Memory};
use image::RgbImage;
pub use load::LoadedBackbone;
pub use prompt::Prefix;
use tower::Block;

use crate::kernels::{Grid, log_softmax, rms_normalise};
use crate::tensors::values;
use crate::weights::Scope;

pub type TokenId = u32;

/// A token's place in time, height and width. The three are equal for text, and for models with plain positions.
pub type Position = [usize; 3];

/// The resolution at which the vision tower runs, and the layer whose patch features it gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Optics {
    /// Shrink a larger image to about this area, keeping its shape. `None` is the published preprocessing.
    pub pixels: Option<u32>,
    /// Take the patch features after this many blocks. `None` takes the tower's output.
    pub layer: Option<usize>,
}

/// The vision tower's output for one image.
#[derive(Clone, Debug)]
pub struct ViewFeatures {
    /// `[rows, columns, patch width]`, for the evidence modules.
    pub patches: Tensor<3>,
    /// `[rows, columns, language width]`, for the language model.
    pub tokens: Tensor<3>,
    /// DeepStack: more of the same shape, which are added to the tokens after each of the first language layers.
    pub deep: Vec<Tensor<3>>,
}

impl ViewFeatures {
    pub fn patch_grid(&self) -> Grid {
        Grid::of(&self.patches)
    }
}

/// The sizes that other parts must fit.
#[derive(Clone, Copy, Debug)]
pub struct Dimensions {
    pub patch_width: usize,
    pub vision_layers: usize,
    /// The pixels along the side of a patch, and of a token.
    pub patch_side: usize,
    pub token_side: usize,
    pub language_width: usize,
    /// The most tokens that the language model reads.
    pub context_length: usize,
}

/// A stretch of the prompt that is laid out in one way.
#[derive(Clone, Copy, Debug)]
pub enum Span {
    Text(usize),
    Image(Grid),
}

/// The input of the language model: a trunk that continues the [`Past`], then branches that each continue the trunk
/// and do not see one another. Questions about the same views are branches of one trunk.
#[derive(Clone, Debug)]
pub struct Tokens {
    /// `[tokens, language width]`: the trunk, then each branch.
    pub embeddings: Tensor<2>,
    /// Of the same shape, to be added after each of the first layers.
    pub additions: Vec<Tensor<2>>,
    pub positions: Vec<Position>,
    /// The length of each branch.
    pub branches: Vec<usize>,
}

impl Tokens {
    fn trunk_length(&self) -> usize {
        self.positions.len() - self.branches.iter().sum::<usize>()
    }

    /// What the next layer reads, given the `output` of layer number `layer`.
    fn after_layer(&self, layer: usize, output: Tensor<2>) -> Tensor<2> {
        self.additions.get(layer).cloned().into_iter().fold(output, Tensor::add)
    }
}

/// The KV cache, and the recurrent state of any delta layers. A clone is a snapshot, so a prefix can be continued many
/// times.
#[derive(Clone, Debug, Default)]
pub struct Past {
    pub length: usize,
    /// Empty before the first token.
    layers: Vec<Memory>,
}

/// A frozen vision-language model.
pub trait Backbone: Send + Sync {
    fn device(&self) -> &Device;

    fn dimensions(&self) -> Dimensions;

    fn chat(&self) -> &ChatFormat;

    fn decoder(&self) -> &Decoder;

    /// The width and height at which the vision tower sees an image of `size`.
    fn fit(&self, size: [u32; 2], optics: Optics) -> [u32; 2];

    /// Preprocesses an image and runs the vision tower.
    fn see(&self, image: &RgbImage, optics: Optics, adapter: &Adapter) -> ViewFeatures;

    /// The name of the list of vision blocks in the checkpoint.
    fn vision_blocks_path(&self) -> &'static str;

    /// Builds a vision block from other tensors than the published ones.
    fn vision_block(&self, scope: &Scope) -> Block;

    /// The position of each token of `spans`, beginning at `start`. What follows starts at the largest plus one.
    fn positions(&self, start: usize, spans: &[Span]) -> Vec<Position>;
}

impl dyn Backbone + '_ {
    /// The mean input embedding of each text, scaled to a root mean square of one: `[texts, language width]`.
    pub fn embed_phrases(&self, texts: &[impl AsRef<str>]) -> worldflow_core::Result<Tensor<2>> {
        let pooled = texts.iter().map(|text| Ok(self.decoder().embed(&self.chat().encode(text.as_ref())?).mean_dim(0)));
        Ok(rms_normalise(Tensor::cat(pooled.collect::<worldflow_core::Result<_>>()?, 0), 1e-12))
    }

    pub fn run<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        crate::kernels::run_on(self.device(), work)
    }

    /// The log-probability of each next token, given one hidden state.
    fn next_token_logprobs(&self, hidden: Tensor<2>) -> Vec<f32> {
        values(&log_softmax(self.decoder().logits(hidden)))
    }
}
