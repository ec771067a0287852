//! The text tower, which turns a name into a direction among the class embeddings.

use burn::tensor::Tensor;
use tokenizers::models::bpe::{BPE, BpeBuilder};
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::pre_tokenizers::sequence::Sequence;
use tokenizers::pre_tokenizers::split::{Split, SplitPattern};
use tokenizers::{SplitDelimiterBehavior, Tokenizer};
use worldflow_core::{Error, Result};

use super::config::OwlVitTextConfig;
use crate::backbone::layers::{LayerNorm, Linear};
use crate::backbone::tower::Block;
use crate::kernels::{Mask, Runs, unit_length};
use crate::tensors::rows;
use crate::weights::{Init, Matrix, Scope};

/// The tokens that open and close a text.
pub(super) const BOS_AND_EOS: [&str; 2] = ["<|startoftext|>", "<|endoftext|>"];

/// What CLIP's tokenizer takes for a word.
const WORD: &str = r"'s|'t|'re|'ve|'m|'ll|'d|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+";

pub(super) struct TextTower {
    token_embedding: Matrix,
    position_embedding: Tensor<2>,
    layers: Vec<Block>,
    final_layer_norm: LayerNorm,
    text_projection: Linear,
}

impl TextTower {
    pub fn new(scope: &Scope, config: &OwlVitTextConfig) -> Self {
        let (tower, width, spread) = (scope.at("owlvit.text_model"), config.encoder.hidden_size, Init::Spread(0.1));
        let (embeddings, length) = (tower.at("embeddings"), config.max_position_embeddings);
        Self {
            token_embedding: embeddings.table("token_embedding.weight", [config.vocab_size, width], spread),
            position_embedding: embeddings.get("position_embedding.weight", [length, width], spread),
            layers: config.encoder.blocks(&tower),
            final_layer_norm: config.encoder.norm(&tower.at("final_layer_norm")),
            text_projection: Linear::unbiased(&scope.at("owlvit.text_projection"), width, width),
        }
    }

    /// `[texts, width]`, each of unit length. All the texts go through in one pass, masked from one another.
    pub fn forward(&self, tokenizer: &Tokenizer, texts: &[String]) -> Result<Tensor<2>> {
        let texts = texts.iter().map(|text| self.encode(tokenizer, text)).collect::<Result<Vec<_>>>()?;
        let runs = Runs::new(0, &texts.iter().map(Vec::len).collect::<Vec<_>>());
        let positions = rows(self.position_embedding.clone(), texts.iter().flat_map(|text| 0..text.len()));
        let (x, mask) = (self.token_embedding.rows(&texts.concat()) + positions, Mask::causal(0, &runs));
        let x = self.layers.iter().fold(x, |x, block| block.forward_under(x, None, &mask));
        let last = rows(x, runs.branches.iter().map(|text| text.end - 1));
        Ok(unit_length(self.text_projection.forward(self.final_layer_norm.forward(last))))
    }

    fn encode(&self, tokenizer: &Tokenizer, text: &str) -> Result<Vec<usize>> {
        let refusal =
            |reason: &dyn std::fmt::Display| Error::Request(format!("the detector cannot read {text:?}: {reason}"));
        let encoding = tokenizer.encode(text.to_lowercase(), false).map_err(|error| refusal(&error))?;
        let [open, close] = BOS_AND_EOS.map(|bracket| tokenizer.token_to_id(bracket));
        let ids = [open].into_iter().chain(encoding.get_ids().iter().copied().map(Some)).chain([close]);
        let known = |id: Option<u32>| id.map(|id| id as usize).filter(|&id| id < self.token_embedding.shape()[0]);
        let ids = ids.map(known).collect::<Option<Vec<_>>>().ok_or_else(|| refusal(&"its vocabulary lacks a token"))?;
        match self.position_embedding.dims()[0] {
            most if ids.len() > most => Err(refusal(&format!("it has {} tokens, and the most is {most}", ids.len()))),
            _ => Ok(ids),
        }
    }
}

/// CLIP's tokenizer around a vocabulary and its merges, which is all that OWL-ViT publishes of it.
pub(super) fn tokenizer(pieces: BpeBuilder) -> tokenizers::Result<Tokenizer> {
    let model: BPE = pieces.end_of_word_suffix("</w>".into()).build()?;
    let words = Split::new(SplitPattern::Regex(WORD.into()), SplitDelimiterBehavior::Removed, true)?;
    let mut tokenizer = Tokenizer::new(model);
    tokenizer.with_pre_tokenizer(Some(Sequence::new(vec![words.into(), ByteLevel::new(false, false, false).into()])));
    Ok(tokenizer)
}
