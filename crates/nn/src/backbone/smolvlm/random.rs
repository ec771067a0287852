//! The backbones that download nothing: fixed random weights, laid out as SmolVLM's are.
//! Checkpoints name them by their fingerprints, so nothing here may change.

use burn::tensor::Device;
use serde_json::{Value, json};
use tokenizers::models::bpe::{BPE, Vocab};
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::{AddedToken, Tokenizer};
use worldflow_core::{Error, Result, Seed};

use super::{MARKUP, SmolVlm, SmolVlmConfig, SmolVlmNetwork};
use crate::backbone::ChatFormat;
use crate::backbone::decoder::Dialect;
use crate::backbone::load::Built;
use crate::kernels::Compute;
use crate::weights::{Archive, Scope, Weights};

/// They follow the other tokens, and the first ends a turn.
const SPECIAL_TOKENS: [&str; 4] = ["<end>", "<image>", "<fake_token_around_image>", "<global-img>"];

const TEMPLATE: &str = "{% for message in messages %}{{ message.role }}:\
    {% for part in message.content %}{{ part.text if part.type == 'text' else '<image>' }}{% endfor %}<end>\
    {% endfor %}{% if add_generation_prompt %}assistant:{% endif %}";

/// Of toy size, with one token to a byte.
pub(in crate::backbone) fn tiny(compute: &Compute) -> Result<(Built, Archive)> {
    let text = json!({
        "hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2,
        "num_key_value_heads": 1,
    });
    build(compute, (text, Dialect::Llama), tokenizer(&[]))
}

/// A Qwen3 decoder of two million weights, to be trained from scratch. Each word of WorldScope is one token.
pub(in crate::backbone) fn small(compute: &Compute) -> Result<(Built, Archive)> {
    let text = json!({
        "hidden_size": 192, "intermediate_size": 512, "num_hidden_layers": 5, "num_attention_heads": 6,
        "num_key_value_heads": 2,
    });
    let words = Vec::from_iter(include_str!("../../../data/words.txt").split_whitespace());
    build(compute, (text, Dialect::Qwen3), tokenizer(&words))
}

fn build(compute: &Compute, (mut text, dialect): (Value, Dialect), tokenizer: Tokenizer) -> Result<(Built, Archive)> {
    let (vocabulary, is_tied) = (tokenizer.get_vocab_size(true), dialect != Dialect::Llama);
    let common = json!({
        "head_dim": 32, "vocab_size": vocabulary, "max_position_embeddings": 8192, "rms_norm_eps": 1e-5,
        "rope_theta": 10_000, "hidden_act": "silu",
    });
    common.as_object().into_iter().flatten().for_each(|(key, value)| text[key] = value.clone());
    let config = json!({
        "scale_factor": 4,
        "tie_word_embeddings": is_tied,
        "vision_config": {
            "hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2,
            "image_size": 128, "patch_size": 16, "layer_norm_eps": 1e-6, "hidden_act": "gelu_pytorch_tanh",
        },
        "text_config": text,
    });
    let preprocessor =
        json!({"image_mean": [0.5, 0.5, 0.5], "image_std": [0.5, 0.5, 0.5], "size": {"longest_edge": 128}});
    let config: SmolVlmConfig = serde_json::from_value(config).expect("the settings above are complete");
    let network = |scope: &Scope| SmolVlmNetwork::new(scope, &config, dialect);
    let mut weights = Weights::random(Seed::new(0), &Device::flex(), network);
    // The embeddings are too large to serve as the output head as they are.
    if let Some(norm) = weights.0.get_mut("model.text_model.norm.weight").filter(|_| is_tied) {
        norm.values.inplace(|gain| gain * 0.3);
    }
    let archive = Archive::temporary(&weights)?;
    let (network, matrices) = archive.build(compute, network).map_err(Error::Model)?;
    let stop = (vocabulary - SPECIAL_TOKENS.len()) as u32;
    let model = SmolVlm {
        network,
        preprocessor: serde_json::from_value(preprocessor).expect("the settings above are complete"),
        chat: ChatFormat::new(tokenizer, TEMPLATE.to_owned(), MARKUP, vec![stop], vocabulary)?,
        device: compute.device.clone(),
        config,
    };
    Ok(((Box::new(model), matrices), archive))
}

/// Each of `words` is a token, with a space before it and without. All else is spelled in bytes.
fn tokenizer(words: &[&str]) -> Tokenizer {
    let mut tokens: Vec<String> = ByteLevel::alphabet().into_iter().map(String::from).collect();
    tokens.sort();
    tokens.extend(words.iter().flat_map(|word| [(*word).to_owned(), format!("\u{120}{word}")]));
    let vocabulary: Vocab = tokens.into_iter().zip(0..).collect();
    let model = BPE::builder().vocab_and_merges(vocabulary, Vec::new()).ignore_merges(true).build();
    let (mut tokenizer, bytes) =
        (Tokenizer::new(model.expect("there are no merges")), ByteLevel::new(false, false, !words.is_empty()));
    tokenizer.with_pre_tokenizer(Some(bytes)).with_decoder(Some(bytes));
    let special = SPECIAL_TOKENS.map(|token| AddedToken::from(token, true));
    tokenizer.add_special_tokens(special).expect("the tokens are plain text");
    tokenizer
}
