//! `manifest.json`: what a data set was made from, and the checksum of each shard.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{DataConfig, Split};
use crate::error::{Error, InFile, Result};
use crate::evidence::Task;
use crate::files::{read_versioned, write_json};
use crate::language::Noun;

/// The version of the stored format that this release writes. It reads every earlier one.
const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Manifest {
    pub version: u32,
    pub seed: u64,
    /// Left untyped, so that a data set still opens after the settings have changed.
    pub config: Value,
    pub categories: Vec<Noun>,
    pub splits: BTreeMap<Split, SplitEntry>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct SplitEntry {
    /// False until the split's last shard is written.
    pub complete: bool,
    /// By file name, which sorts each kind into the order of its samples.
    pub shards: BTreeMap<String, ShardEntry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct ShardEntry {
    pub kind: Kind,
    pub bytes: u64,
    pub sha256: String,
    pub samples: usize,
    /// How many questions of each task it holds.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tasks: BTreeMap<Task, usize>,
}

/// What the samples of a shard are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    Scenes,
    Questions,
    Counterworlds,
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl Manifest {
    pub fn path(folder: &Path) -> PathBuf {
        folder.join("manifest.json")
    }

    pub fn read(folder: &Path) -> Result<Self> {
        read_versioned(&Self::path(folder), FORMAT_VERSION)
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        write_json(&Self::path(folder), self)
    }

    /// The manifest of `folder` if it was begun with the same settings, or an empty one if the folder has none.
    pub fn resume(folder: &Path, config: &DataConfig, seed: u64, categories: Vec<Noun>) -> Result<Self> {
        // By way of text, so that an `f32` keeps its short decimal form.
        let config = serde_json::to_string(config).and_then(|text| serde_json::from_str(&text)).in_file(folder)?;
        let fresh = Self { version: FORMAT_VERSION, seed, config, categories, splits: BTreeMap::new() };
        if !Self::path(folder).exists() {
            return Ok(fresh);
        }
        let stored = Self::read(folder)?;
        let conflict = if stored.version != fresh.version || stored.categories != fresh.categories {
            Some("another release of worldflow".to_owned())
        } else {
            difference("seed", &stored.seed.into(), &seed.into())
                .or_else(|| difference("data", &stored.config, &fresh.config))
        };
        match conflict {
            Some(conflict) => Err(Error::file(
                folder,
                format!("holds data made with {conflict}; choose another folder, or delete it"),
            )),
            None => Ok(stored),
        }
    }
}

/// Describes the first setting under `key` whose stored value is not the wanted one.
fn difference(key: &str, stored: &Value, wanted: &Value) -> Option<String> {
    match (stored.as_object(), wanted.as_object()) {
        (Some(old), Some(new)) => old
            .keys()
            .chain(new.keys())
            .find_map(|name| difference(&format!("{key}.{name}"), &stored[name], &wanted[name])),
        _ => (stored != wanted).then(|| format!("{key} = {stored}, not {wanted}")),
    }
}
