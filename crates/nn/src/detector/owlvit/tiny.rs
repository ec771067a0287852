//! An OWL-ViT of toy size with fixed random weights and one token to a byte, for runs that download nothing.
//! Checkpoints name it by its fingerprint, so nothing here may change.

use burn::tensor::Device;
use serde_json::json;
use tokenizers::models::bpe::{BPE, BpeBuilder};
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use worldflow_core::{Result, Seed};

use super::config::OwlVitConfig;
use super::text::BOS_AND_EOS;
use super::towers;
use crate::backbone::pixels::Normaliser;
use crate::weights::{Archive, Weights};

pub(super) fn parts() -> Result<(OwlVitConfig, Normaliser, Archive)> {
    let config = json!({
        "vision_config": {
            "hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2,
            "image_size": 128, "patch_size": 32, "layer_norm_eps": 1e-5, "hidden_act": "quick_gelu",
        },
        "text_config": {
            "hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2,
            "vocab_size": 2 * 256 + BOS_AND_EOS.len(), "max_position_embeddings": 64, "layer_norm_eps": 1e-5,
            "hidden_act": "quick_gelu",
        },
    });
    let normaliser = json!({"image_mean": [0.5, 0.5, 0.5], "image_std": [0.5, 0.5, 0.5]});
    let (config, normaliser) = serde_json::from_value(json!([config, normaliser])).expect("the settings are complete");
    let weights = Weights::random(Seed::new(0), &Device::flex(), |scope| towers(scope, &config));
    Ok((config, normaliser, Archive::temporary(&weights)?))
}

pub(super) fn pieces() -> BpeBuilder {
    let mut bytes = Vec::from_iter(ByteLevel::alphabet());
    bytes.sort_unstable();
    let pieces = bytes.iter().flat_map(|byte| [byte.to_string(), format!("{byte}</w>")]);
    let vocabulary: tokenizers::models::bpe::Vocab = pieces.chain(BOS_AND_EOS.map(String::from)).zip(0..).collect();
    BPE::builder().vocab_and_merges(vocabulary, Vec::new())
}
