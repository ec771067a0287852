//! From a name to a backbone, and the record by which a checkpoint knows its backbone again.

use burn::tensor::Device;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokenizers::Tokenizer;

use super::chat::Markup;
use super::decoder::Dialect;
use super::hub::ModelFiles;
use super::{Backbone, Chat, TokenId, qwen, smolvlm};
use crate::error::{Error, InFile, Result};
use crate::progress::Progress;
use crate::weights::Weights;

/// The name of the small random backbone that is built in.
pub(crate) const TINY: &str = "tiny";

type Loader = fn(&ModelFiles, &Weights, &Device) -> Result<Box<dyn Backbone>>;

/// Each `model_type` that is supported.
const FAMILIES: [(&str, Loader); 3] = [
    ("idefics3", smolvlm::load),
    ("qwen3_5", |files, weights, device| qwen::load(files, weights, device, Dialect::Qwen3_5)),
    ("qwen3_vl", |files, weights, device| qwen::load(files, weights, device, Dialect::Qwen3)),
];

/// Which weights a run or checkpoint was trained on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Identity {
    /// A hub id, an absolute folder, or [`TINY`].
    pub name: String,
    /// The commit on the hub.
    pub revision: Option<String>,
    /// Equal for equal weights, whether they come from the hub or from a folder.
    pub fingerprint: String,
}

pub(crate) struct Loaded {
    pub model: Box<dyn Backbone>,
    pub identity: Identity,
}

impl Loaded {
    pub fn open(name: &str, revision: Option<&str>, device: &Device, progress: Progress) -> Result<Self> {
        if name == TINY {
            let (model, fingerprint) = smolvlm::tiny(device)?;
            return Ok(Self { model, identity: Identity { name: name.to_owned(), revision: None, fingerprint } });
        }
        let files = ModelFiles::find(name, revision, progress)?;
        let config: Value = files.json("config.json")?;
        let model_type = config["model_type"].as_str().unwrap_or("(none)");
        let Some((_, load)) = FAMILIES.iter().find(|family| family.0 == model_type) else {
            let supported = FAMILIES.map(|family| family.0).join(", ");
            let reason = format!("model_type {model_type} is not supported; use one of {supported}");
            return Err(Error::file(files.path("config.json"), reason));
        };
        let weights = files.weights(device)?;
        let model = load(&files, &weights, device)?;
        let name = if files.revision.is_some() { name.to_owned() } else { files.folder.display().to_string() };
        Ok(Self { model, identity: Identity { name, revision: files.revision, fingerprint: weights.fingerprint() } })
    }

    /// Opens the backbone that something was `trained` on, from where it was then or from `elsewhere`.
    pub fn reopen(trained: &Identity, elsewhere: Option<&str>, device: &Device, progress: Progress) -> Result<Self> {
        let name = elsewhere.unwrap_or(&trained.name);
        let loaded = Self::open(name, trained.revision.as_deref().filter(|_| name == trained.name), device, progress)?;
        if loaded.identity.fingerprint != trained.fingerprint {
            return Err(Error::Model(format!(
                "the checkpoint was trained on the backbone {}, and {name} holds other weights; \
                 give --backbone a copy of the original, or train a new run on {name}",
                trained.name
            )));
        }
        Ok(loaded)
    }
}

/// Reads the tokenizer, the chat template and every stop token that the files name.
pub(super) fn read_chat(files: &ModelFiles, markup: Markup) -> Result<Chat> {
    let tokenizer = Tokenizer::from_file(files.path("tokenizer.json")).in_file(files.path("tokenizer.json"))?;
    let optional = |name| if files.has(name) { files.json(name) } else { Ok(Value::Null) };
    let (settings, generation) = (optional("tokenizer_config.json")?, optional("generation_config.json")?);

    let template = if files.has("chat_template.jinja") {
        std::fs::read_to_string(files.path("chat_template.jinja")).in_file(files.path("chat_template.jinja"))?
    } else {
        let template =
            [&optional("chat_template.json")?, &settings].map(|file| file["chat_template"].as_str().map(str::to_owned));
        template.into_iter().flatten().next().ok_or_else(|| Error::file(&files.folder, "has no chat template"))?
    };

    let listed = &generation["eos_token_id"];
    let listed = listed.as_array().map_or(std::slice::from_ref(listed), Vec::as_slice).iter();
    let named = markup.stops.iter().copied().chain(settings["eos_token"].as_str());
    let named = named.filter_map(|token| tokenizer.token_to_id(token));
    let stop_tokens: Vec<TokenId> = listed.filter_map(|id| id.as_u64()?.try_into().ok()).chain(named).collect();
    if stop_tokens.is_empty() {
        return Err(Error::file(
            &files.folder,
            "names no stop token in generation_config.json or tokenizer_config.json",
        ));
    }
    Chat::new(tokenizer, template, markup, stop_tokens)
}
