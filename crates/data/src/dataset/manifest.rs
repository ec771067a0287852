//! `manifest.json`: what a data set is made from, and the shards that it has when it is whole.
//!
//! It follows from the settings alone, and each shard's checksum lies beside that shard. So every machine writes the
//! same manifest, and their folders can be copied together with no step to merge them.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use worldflow_core::files::{checksum, read_versioned, require_inside, write_json_once};
use worldflow_core::output::require_absent;
use worldflow_core::{Error, InFile, Result};
use worldflow_reason::language::Noun;

use super::config::Benchmark;
use super::{Annotations, DataConfig, Extent, Split};
use crate::scene::Catalogue;

/// The newest version of the stored format. Data is written as the oldest that can hold it: WorldScope as 1, OneScene
/// as 2, and imported data as 3.
const FORMAT_VERSION: u32 = 3;

pub(super) const MANIFEST_FILE: &str = "manifest.json";

/// The shard of asset pictures, which belongs to no split.
pub(super) const ASSETS_SHARD: &str = "assets-000000.tar";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Manifest {
    pub version: u32,
    pub seed: u64,
    /// Left untyped, so that a data set still opens after the settings have changed.
    pub config: Value,
    /// The digest of the user's meshes, if there are any.
    pub assets: Option<String>,
    pub categories: Vec<Noun>,
    /// Only imported data has these.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub annotations: Option<Annotations>,
    /// The file names of each kind's shards, in the order of their samples.
    pub splits: BTreeMap<Split, BTreeMap<ShardKind, Vec<String>>>,
}

/// What the samples of a shard are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum ShardKind {
    Scenes,
    References,
    Questions,
    Counterworlds,
    /// The rest are imported: bare pictures, those with a mask or a camera, sets of masked ones, and questions.
    Photos,
    Marked,
    Captures,
    Dialogues,
}

impl ShardKind {
    pub fn file_name(self, split: Split, number: usize) -> String {
        format!("{split}-{self}-{number:06}.tar")
    }
}

impl fmt::Display for ShardKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl Manifest {
    pub fn new(config: &DataConfig, seed: u64, catalogue: &Catalogue) -> Result<Self> {
        let shards = |split| {
            let size = config.size(split);
            let kinds =
                [ShardKind::Scenes, ShardKind::References, ShardKind::Questions].map(|kind| (kind, size.scenes()));
            let names = |(kind, samples): (ShardKind, usize)| {
                (kind, (0..samples.div_ceil(config.shard_size)).map(|number| kind.file_name(split, number)).collect())
            };
            (split, kinds.into_iter().chain([(ShardKind::Counterworlds, size.counterworlds)]).map(names).collect())
        };
        Ok(Self {
            version: if config.benchmark == Benchmark::OneScene { 2 } else { 1 },
            seed,
            config: untyped(config).in_file("config")?,
            assets: catalogue.assets_digest.clone(),
            categories: catalogue.nouns(),
            annotations: None,
            splits: Split::ALL.map(shards).into(),
        })
    }

    pub fn of_import(
        extent: Extent,
        annotations: Annotations,
        categories: Vec<Noun>,
        splits: BTreeMap<Split, BTreeMap<ShardKind, Vec<String>>>,
    ) -> Result<Self> {
        let (config, annotations) = (serde_json::to_value(extent).in_file("config")?, Some(annotations));
        Ok(Self { version: 3, seed: 0, config, assets: None, categories, annotations, splits })
    }

    pub fn path(folder: &Path) -> PathBuf {
        folder.join(MANIFEST_FILE)
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let path = Self::path(folder);
        let manifest: Self = read_versioned(&path, FORMAT_VERSION)?;
        manifest.shards().try_for_each(|name| require_inside(&path, name))?;
        Ok(manifest)
    }

    fn shards(&self) -> impl Iterator<Item = &str> {
        self.splits.values().flat_map(BTreeMap::values).flatten().map(String::as_str)
    }

    /// Identifies the data set. Each shard records it, since copying may mix the shards of two data sets in one folder.
    pub fn stamp(&self) -> String {
        let settings = checksum(format!("{} {}", self.config, self.assets.as_deref().unwrap_or_default()).as_bytes());
        format!("seed {} and settings {}", self.seed, &settings[..16])
    }

    /// Writes the manifest to a new folder, and refuses one that was begun with another. Returns the stored
    /// manifest's stamp, which the folder's shards carry.
    pub fn claim(&self, folder: &Path) -> Result<String> {
        // In this order, since another process may be writing its manifest and then its shards.
        let vacancy = require_absent(folder, self.shards().chain([ASSETS_SHARD]));
        if !Self::path(folder).exists() {
            vacancy.and_then(|()| write_json_once(&Self::path(folder), self))?;
        }
        let mut stored = Self::read(folder)?;
        let stamp = stored.stamp();
        // A setting that an earlier release did not store has its default.
        if let Ok(config) = DataConfig::deserialize(&stored.config) {
            stored.config = untyped(&config).in_file("config")?;
        }
        let conflict = (stored.annotations.map(|_| "`import`".to_owned()))
            .or_else(|| difference("seed", &stored.seed.into(), &self.seed.into()))
            .or_else(|| difference("data", &stored.config, &self.config))
            .or_else(|| (stored.assets != self.assets).then(|| "other --assets".to_owned()))
            .or_else(|| (stored != *self).then(|| "another release of worldflow".to_owned()));
        conflict.map_or(Ok(stamp), |conflict| {
            Err(Error::file(folder, format!("holds data made with {conflict}; choose another folder, or delete it")))
        })
    }
}

/// By way of text, so that an `f32` keeps its short decimal form.
fn untyped(config: &DataConfig) -> serde_json::Result<Value> {
    serde_json::from_str(&serde_json::to_string(config)?)
}

/// Describes the first setting under `key` whose stored value is not the wanted one.
fn difference(key: &str, stored: &Value, wanted: &Value) -> Option<String> {
    let (Some(old), Some(new)) = (stored.as_object(), wanted.as_object()) else {
        return (stored != wanted).then(|| format!("{key} = {stored}, not {wanted}"));
    };
    old.keys().chain(new.keys()).find_map(|name| difference(&format!("{key}.{name}"), &stored[name], &wanted[name]))
}
