//! A SmolVLM of toy size with fixed random weights and one token to a byte, for runs that download nothing.
//! Checkpoints name it by its fingerprint, so nothing here may change.

use burn::tensor::Device;
use serde_json::json;
use tokenizers::models::bpe::BPE;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::{AddedToken, Tokenizer};
use worldflow_core::{Error, Result, Seed};

use super::{MARKUP, SmolVlm, SmolVlmConfig, SmolVlmNetwork};
use crate::backbone::ChatFormat;
use crate::backbone::load::Built;
use crate::kernels::Compute;
use crate::weights::{Archive, Scope, Weights};

/// They follow the 256 bytes, and the first ends a turn.
const SPECIAL_TOKENS: [&str; 4] = ["<end>", "<image>", "<fake_token_around_image>", "<global-img>"];

const TEMPLATE: &str = "{% for message in messages %}{{ message.role }}:\
    {% for part in message.content %}{{ part.text if part.type == 'text' else '<image>' }}{% endfor %}<end>\
    {% endfor %}{% if add_generation_prompt %}assistant:{% endif %}";

pub(in crate::backbone) fn tiny(compute: &Compute) -> Result<(Built, Archive)> {
    let config = json!({
        "scale_factor": 4,
        "vision_config": {
            "hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2,
            "image_size": 128, "patch_size": 16, "layer_norm_eps": 1e-6, "hidden_act": "gelu_pytorch_tanh",
        },
        "text_config": {
            "hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2,
            "num_key_value_heads": 1, "head_dim": 32, "vocab_size": 256 + SPECIAL_TOKENS.len(),
            "max_position_embeddings": 8192, "rms_norm_eps": 1e-5, "rope_theta": 10_000, "hidden_act": "silu",
        },
    });
    let preprocessor =
        json!({"image_mean": [0.5, 0.5, 0.5], "image_std": [0.5, 0.5, 0.5], "size": {"longest_edge": 128}});
    let config: SmolVlmConfig = serde_json::from_value(config).expect("the settings above are complete");
    let network = |scope: &Scope| SmolVlmNetwork::new(scope, &config);
    let archive = Archive::temporary(&Weights::random(Seed::new(0), &Device::flex(), network))?;
    let (network, matrices) = archive.build(compute, network).map_err(Error::Model)?;
    let model = SmolVlm {
        network,
        preprocessor: serde_json::from_value(preprocessor).expect("the settings above are complete"),
        chat: ChatFormat::new(byte_tokenizer(), TEMPLATE.to_owned(), MARKUP, vec![256], config.text_config.vocab_size)?,
        device: compute.device.clone(),
        config,
    };
    Ok(((Box::new(model), matrices), archive))
}

fn byte_tokenizer() -> Tokenizer {
    let mut alphabet: Vec<String> = ByteLevel::alphabet().into_iter().map(String::from).collect();
    alphabet.sort();
    let vocabulary: tokenizers::models::bpe::Vocab = alphabet.into_iter().zip(0..).collect();
    let mut tokenizer = Tokenizer::new(BPE::new(vocabulary, Vec::new()));
    let bytes = ByteLevel::new(false, false, false);
    tokenizer.with_pre_tokenizer(Some(bytes)).with_decoder(Some(bytes));
    let special = SPECIAL_TOKENS.map(|token| AddedToken::from(token, true));
    tokenizer.add_special_tokens(special).expect("the tokens are plain text");
    tokenizer
}
