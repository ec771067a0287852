//! A model's files: in a folder, or fetched from the Hugging Face hub into the cache that Python also uses.

mod cache;
mod download;
mod environment;
mod identity;
mod remote;
mod transfer;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub use identity::Identity;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokenizers::{AddedToken, Tokenizer};
use worldflow_core::files::{read_json, require_inside};
use worldflow_core::rows::Fields;
use worldflow_core::{Error, InFile, Progress, Result};

use crate::weights::Archive;

/// The name of the small random backbone, and of the small random detector, that are built in.
pub const TINY: &str = "tiny";

const CONFIG: &str = "config.json";
const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
const WEIGHT_INDEX: &str = "model.safetensors.index.json";

/// What a model is used as.
#[derive(Clone, Copy, Debug)]
pub struct Role {
    /// Also the name of its flag.
    pub name: &'static str,
    /// What it needs besides its weights.
    pub files: &'static [&'static str],
    /// Whether it has what it needs that may be in any of several files.
    pub has_rest: fn(&ModelFiles) -> bool,
    /// Refuses a model by its config alone, before any more of it is downloaded.
    pub check: fn(&ModelFiles) -> Result<()>,
}

/// A model in the layout that transformers saves.
pub struct ModelFiles {
    pub folder: PathBuf,
    /// The commit on the hub, if the files came from there.
    pub revision: Option<String>,
}

impl ModelFiles {
    /// Finds `name`, a folder or a hub id. A model that is whole in the cache needs no network.
    pub fn find(role: Role, name: &str, revision: Option<&str>, progress: Progress) -> Result<Self> {
        if Path::new(name).is_dir() {
            return Ok(Self { folder: std::path::absolute(name).in_file(name)?, revision: None });
        }
        // Both become parts of paths in the cache, and a checkpoint may give either.
        let is_word = |part: &str| {
            part.starts_with(|first: char| first.is_ascii_alphanumeric())
                && part.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter))
        };
        let fault = match (name.split_once('/'), revision) {
            (_, Some(revision)) if !is_word(revision) => {
                format!("has {revision:?} for its revision, which is no commit")
            }
            (Some((owner, model)), _) if is_word(owner) && is_word(model) => {
                return download::fetch(role, name, revision, progress);
            }
            _ => format!("is neither a folder nor a hub id such as owner/model; say where it is with --{}", role.name),
        };
        Err(Error::Model(format!("the {} {name} {fault}", role.name)))
    }

    /// Python fetches only the files that a program asks for, so any may be missing from a snapshot.
    fn is_whole(&self, role: Role) -> bool {
        role.files.iter().all(|name| self.has(name))
            && (role.has_rest)(self)
            && self.image_processor::<Value>().is_ok()
            && self.weight_files().is_ok_and(|files| files.iter().all(|name| self.has(name)))
    }

    /// The settings for images. transformers 5 keeps them in the processor's file, which earlier had only others.
    pub fn image_processor<T: DeserializeOwned>(&self) -> Result<T> {
        const PROCESSOR: &str = "processor_config.json";
        match self.optional_json(PROCESSOR)?.get("image_processor") {
            Some(settings) => T::deserialize(settings).in_file(self.path(PROCESSOR)),
            None => self.json("preprocessor_config.json"),
        }
    }

    /// As transformers loads it: with no truncation or padding, and with the tokens that only its settings list.
    pub fn tokenizer(&self) -> Result<Tokenizer> {
        let (path, settings) = (self.path("tokenizer.json"), self.path(TOKENIZER_CONFIG));
        let mut tokenizer = Tokenizer::from_file(&path).in_file(&path)?;
        tokenizer.with_padding(None).with_truncation(None).in_file(&path)?;

        let listed = self.optional_json(TOKENIZER_CONFIG)?["added_tokens_decoder"].take();
        let listed: Option<BTreeMap<u32, Fields>> = serde_json::from_value(listed).in_file(&settings)?;
        let mut lacking = Vec::from_iter(listed.into_iter().flatten().map(|(id, fields)| (id, added_token(&fields))));
        lacking.retain(|(_, token)| !tokenizer.get_added_vocabulary().get_vocab().contains_key(&token.content));
        tokenizer.add_tokens(lacking.iter().map(|(_, token)| token.clone())).in_file(&settings)?;
        match lacking.iter().find(|(id, token)| tokenizer.token_to_id(&token.content) != Some(*id)) {
            Some((id, AddedToken { content, .. })) => {
                Err(Error::file(settings, format!("gives {content} the id {id}, which does not fit tokenizer.json")))
            }
            None => Ok(tokenizer),
        }
    }

    pub fn model_type(&self) -> Result<String> {
        Ok(self.json::<Value>(CONFIG)?["model_type"].as_str().unwrap_or("(none)").to_owned())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    pub fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        read_json(&self.path(name))
    }

    /// Null if the file is not there.
    pub fn optional_json(&self, name: &str) -> Result<Value> {
        if self.has(name) { self.json(name) } else { Ok(Value::Null) }
    }

    pub fn archive(&self) -> Result<Archive> {
        let shards = self.weight_files()?.into_iter().map(|name| Archive::open(&self.path(&name)));
        Ok(Archive(shards.collect::<Result<Vec<_>>>()?.into_iter().flat_map(|shard| shard.0).collect()))
    }

    fn weight_files(&self) -> Result<BTreeSet<String>> {
        #[derive(Deserialize)]
        struct Index {
            weight_map: BTreeMap<String, String>,
        }
        if self.has(WEIGHT_INDEX) {
            let names: BTreeSet<String> = self.json::<Index>(WEIGHT_INDEX)?.weight_map.into_values().collect();
            return names.iter().try_for_each(|name| require_inside(&self.path(WEIGHT_INDEX), name)).map(|()| names);
        }
        Ok(["model.safetensors".to_owned()].into())
    }
}

/// One rule of a config: the error is `rule`, unless it `holds`.
pub(crate) fn require(holds: bool, rule: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(rule.to_owned()) }
}

fn added_token(fields: &Fields) -> AddedToken {
    let flag = |name| fields.get(name).and_then(Value::as_bool);
    let is_special = flag("special") == Some(true);
    AddedToken::from(fields.get("content").and_then(Value::as_str).unwrap_or_default(), is_special)
        .single_word(flag("single_word") == Some(true))
        .lstrip(flag("lstrip") == Some(true))
        .rstrip(flag("rstrip") == Some(true))
        .normalized(flag("normalized").unwrap_or(!is_special))
}
