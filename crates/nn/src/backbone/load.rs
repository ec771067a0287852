//! From a name to a backbone, and the record by which a checkpoint knows its backbone again.

use rayon::prelude::*;
use worldflow_core::{Dtype, Error, InFile, Progress, Result};

use super::chat::Markup;
use super::decoder::Dialect;
use super::{Backbone, ChatFormat, TokenId, qwen, smolvlm};
use crate::hub::{Identity, ModelFiles, Role, TINY};
use crate::kernels::{Compute, Frozen, gigabytes};
use crate::weights::{Archive, Weights};

/// The name of the backbone that is trained from scratch.
const SMALL: &str = "small";

pub(super) const ROLE: Role = Role {
    name: "backbone",
    files: &["config.json", "tokenizer.json", "tokenizer_config.json"],
    has_rest: |files| chat_template(files).is_ok(),
    check: |files| loader(files).map(drop),
};

/// A backbone, and the matrices that it multiplies by.
pub(super) type Built = (Box<dyn Backbone>, Vec<Frozen>);

type Loader = fn(&ModelFiles, &Archive, &Compute) -> Result<Built>;

/// Each `model_type` that is supported.
const FAMILIES: [(&str, Loader); 3] = [
    ("idefics3", smolvlm::load),
    ("qwen3_5", |files, archive, compute| qwen::load(files, archive, compute, Dialect::Qwen3_5)),
    ("qwen3_vl", |files, archive, compute| qwen::load(files, archive, compute, Dialect::Qwen3)),
];

fn loader(files: &ModelFiles) -> Result<Loader> {
    let model_type = files.model_type()?;
    FAMILIES.iter().find(|family| family.0 == model_type).map(|family| family.1).ok_or_else(|| {
        let supported = FAMILIES.map(|family| family.0).join(", ");
        let reason = format!("model_type {model_type} is not supported; use one of {supported}");
        Error::file(files.path("config.json"), reason)
    })
}

pub struct LoadedBackbone {
    pub model: Box<dyn Backbone>,
    pub identity: Identity,
    pub compute: Compute,
    archive: Archive,
    matrices: Vec<Frozen>,
}

impl LoadedBackbone {
    pub fn open(name: &str, revision: Option<&str>, compute: &Compute, progress: Progress) -> Result<Self> {
        let files =
            (name != TINY && name != SMALL).then(|| ModelFiles::find(ROLE, name, revision, progress)).transpose()?;
        let ((model, matrices), archive) = match &files {
            Some(files) => {
                let (load, archive) = (loader(files)?, files.archive()?);
                (load(files, &archive, compute)?, archive)
            }
            None if name == SMALL => smolvlm::small(compute)?,
            None => smolvlm::tiny(compute)?,
        };
        let identity = Identity::new(name, files.as_ref(), &archive);
        Ok(Self { model, identity, compute: compute.clone(), archive, matrices })
    }

    /// Opens the backbone that something was `trained` on, from where it was then or from `elsewhere`.
    pub fn reopen(trained: &Identity, elsewhere: Option<&str>, compute: &Compute, progress: Progress) -> Result<Self> {
        let (name, revision) = trained.whereabouts(elsewhere);
        let loaded = Self::open(name, revision, compute, progress)?;
        trained.require_same(ROLE, name, &loaded.identity).map(|()| loaded)
    }

    /// The memory that all its matrices take once they are loaded.
    pub fn bytes(&self) -> usize {
        self.matrices.iter().map(Frozen::bytes).sum()
    }

    /// The part of [`LoadedBackbone::bytes`] that is the language model's.
    pub fn language_bytes(&self) -> usize {
        let elements: usize = self.matrices.iter().map(|matrix| matrix.shape().iter().product::<usize>()).sum();
        (self.bytes() as f64 * self.model.decoder().sizes().parameters as f64 / elements as f64) as usize
    }

    /// Loads every matrix now, where each would otherwise wait for its first use.
    pub fn load_all(&self) -> Result<()> {
        // The CPU's f32 reads the files in place, and so works with any amount of memory.
        let is_copied = self.compute.gpu.is_some() || self.compute.dtype != Dtype::F32;
        if let Some(memory) = self.compute.memory().filter(|&memory| is_copied && memory < self.bytes() as u64) {
            let ([needed, memory], Compute { dtype, .. }) =
                ([self.bytes() as u64, memory].map(gigabytes), &self.compute);
            return Err(Error::Device(format!(
                "{} takes {needed} in {dtype}, and the {} has {memory}; use a smaller backbone, or --device cpu with \
                 --dtype i8 or f32",
                self.identity.name,
                self.compute.name()
            )));
        }
        self.matrices.par_iter().with_max_len(1).for_each(Frozen::load);
        Ok(())
    }

    /// Copies of the last `count` vision blocks, for an [`Adapter`](super::Adapter) to train.
    pub fn last_vision_blocks(&self, count: usize) -> Weights {
        let (list, layers) = (self.model.vision_blocks_path(), self.model.dimensions().vision_layers);
        let blocks: Vec<String> = (layers - count..layers).map(|index| format!("{list}.{index}.")).collect();
        self.archive.weights(&self.compute.device, |name| blocks.iter().any(|block| name.starts_with(block)))
    }
}

/// Reads the tokenizer, the chat template and every stop token that the files name.
pub(super) fn read_chat(files: &ModelFiles, markup: Markup, vocabulary: usize) -> Result<ChatFormat> {
    let (tokenizer, template) = (files.tokenizer()?, chat_template(files)?);
    let (settings, generation) =
        (files.optional_json("tokenizer_config.json")?, files.optional_json("generation_config.json")?);

    let listed = &generation["eos_token_id"];
    let listed = listed.as_array().map_or(std::slice::from_ref(listed), Vec::as_slice).iter();
    let named = markup.stops.iter().copied().chain(settings["eos_token"].as_str());
    let named = named.filter_map(|token| tokenizer.token_to_id(token));
    let stop_tokens: Vec<TokenId> = listed.filter_map(|id| id.as_u64()?.try_into().ok()).chain(named).collect();
    if stop_tokens.is_empty() {
        let reason = "names no stop token in generation_config.json or tokenizer_config.json";
        return Err(Error::file(&files.folder, reason));
    }
    ChatFormat::new(tokenizer, template, markup, stop_tokens, vocabulary)
}

fn chat_template(files: &ModelFiles) -> Result<String> {
    if files.has("chat_template.jinja") {
        return std::fs::read_to_string(files.path("chat_template.jinja")).in_file(files.path("chat_template.jinja"));
    }
    let holders = [files.optional_json("chat_template.json")?, files.optional_json("tokenizer_config.json")?];
    let template = holders.iter().find_map(|file| file["chat_template"].as_str());
    template.map(str::to_owned).ok_or_else(|| Error::file(&files.folder, "has no chat template"))
}

/// Whether the embeddings serve as the output head. As in transformers, a head that is stored is used all the same.
pub(super) fn is_tied(tie_word_embeddings: bool, archive: &Archive) -> bool {
    tie_word_embeddings && !archive.0.contains_key("lm_head.weight")
}
