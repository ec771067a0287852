//! A model's files: in a folder, or fetched from the Hugging Face hub into the cache that Python also uses.

mod cache;
mod download;
mod environment;
mod remote;
mod transfer;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Error, InFile, Result};
use crate::files::{read_json, require_inside};
use crate::progress::Progress;
use crate::weights::Archive;

/// The name of the small random backbone, and of the small random detector, that are built in.
pub(crate) const TINY: &str = "tiny";

const CONFIG: &str = "config.json";
const WEIGHT_INDEX: &str = "model.safetensors.index.json";

/// What a model is used as.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Role {
    /// Also the name of its flag.
    pub name: &'static str,
    /// What it needs besides its weights.
    pub files: &'static [&'static str],
    /// Refuses a model by its config alone, before any more of it is downloaded.
    pub check: fn(&ModelFiles) -> Result<()>,
}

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

impl Identity {
    pub fn new(name: &str, files: Option<&ModelFiles>, archive: &Archive) -> Self {
        let (revision, fingerprint) = (files.and_then(|files| files.revision.clone()), archive.fingerprint());
        let folder = files.filter(|_| revision.is_none()).map(|files| files.folder.display().to_string());
        Self { name: folder.unwrap_or_else(|| name.to_owned()), revision, fingerprint }
    }

    /// The name and revision by which to open it again, unless it is now `elsewhere`.
    pub fn whereabouts<'a>(&'a self, elsewhere: Option<&'a str>) -> (&'a str, Option<&'a str>) {
        let name = elsewhere.unwrap_or(&self.name);
        (name, self.revision.as_deref().filter(|_| name == self.name))
    }

    /// Refuses what was `found` under `name`, if it holds other weights.
    pub fn require_same(&self, Role { name: role, .. }: Role, name: &str, found: &Self) -> Result<()> {
        if found.fingerprint == self.fingerprint {
            return Ok(());
        }
        Err(Error::Model(format!(
            "the checkpoint was trained on the {role} {}, and {name} holds other weights; \
             give --{role} a copy of the original, or train a new run on {name}",
            self.name
        )))
    }
}

/// A model in the layout that transformers saves.
pub(crate) struct ModelFiles {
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
            _ => "is neither a folder nor a hub id such as owner/model".to_owned(),
        };
        Err(Error::Model(format!("the {} {name} {fault}", role.name)))
    }

    /// Python fetches only the files that a program asks for, so any may be missing from a snapshot.
    fn is_whole(&self, role: Role) -> bool {
        // Before transformers 5, this file was there too, without the settings for images.
        let has_images = |processor: Value| processor.get("image_processor").is_some();
        role.files.iter().all(|name| self.has(name))
            && (self.has("preprocessor_config.json") || self.json("processor_config.json").is_ok_and(has_images))
            && (!role.files.contains(&"tokenizer_config.json") || self.has_chat_template())
            && self.weight_files().is_ok_and(|files| files.iter().all(|name| self.has(name)))
    }

    fn has_chat_template(&self) -> bool {
        let holds_one = |name| self.json::<Value>(name).is_ok_and(|settings| settings["chat_template"].is_string());
        self.has("chat_template.jinja") || holds_one("chat_template.json") || holds_one("tokenizer_config.json")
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
