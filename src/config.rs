//! Settings: presets, TOML files and single overrides.

use std::path::Path;

use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use crate::backbone::LoraConfig;
use crate::dataset::DataConfig;
use crate::error::{Error, InFile, Result};
use crate::model::ModelConfig;
use crate::train::TrainConfig;

const VERSION: i64 = 1;

/// The preset that sets every key, and on which a file builds unless it names another `base`.
const ROOT: &str = "paper";

const PRESETS: [(&str, &str); 4] = [
    ("tiny", include_str!("../configs/tiny.toml")),
    ("quick", include_str!("../configs/quick.toml")),
    ("cpu", include_str!("../configs/cpu.toml")),
    (ROOT, include_str!("../configs/paper.toml")),
];

/// Everything that decides a data set and a training run.
///
/// ```
/// let config = worldflow::Config::load("quick")?.set("train.stage3.steps", "200")?;
/// assert!(config.set("train.stage3.stepz", "200").is_err());
/// # Ok::<(), worldflow::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// Decides every scene, question, initial weight and batch.
    pub(crate) seed: u64,
    /// A hub id, a folder, or `tiny`.
    pub(crate) backbone: String,
    pub(crate) data: DataConfig,
    pub(crate) model: ModelConfig,
    pub(crate) lora: LoraConfig,
    pub(crate) train: TrainConfig,
}

impl Config {
    /// Loads a preset by name, or else a TOML file.
    pub fn load(source: impl AsRef<Path>) -> Result<Self> {
        let source = source.as_ref();
        let text = match source.to_str().and_then(preset) {
            Some(text) => text.to_owned(),
            None if source.exists() => std::fs::read_to_string(source).in_file(source)?,
            None => return Err(Error::file(source, format!("is neither a file nor a preset ({})", preset_names()))),
        };
        resolve(&text).and_then(Self::from_table).in_file(source)
    }

    /// Changes one setting, such as `train.stage1.steps`. `value` is read as TOML, or else taken as text.
    pub fn set(self, key: &str, value: &str) -> Result<Self> {
        let value = value.parse().unwrap_or_else(|_| Value::from(value));
        let change = key.rsplit('.').fold(value, |value, name| Table::from_iter([(name.to_owned(), value)]).into());
        let mut table = self.to_table();
        merge(&mut table, change.try_into().expect("a key has at least one part"));
        Self::from_table(table).map_err(|reason| Error::Config(format!("cannot set {key}: {reason}")))
    }

    /// The dotted keys whose values differ in `other`.
    pub(crate) fn differences(&self, other: &Self) -> Vec<String> {
        differences(&self.to_table(), &other.to_table())
    }

    /// Names the first setting that is out of range.
    pub(crate) fn validate(&self) -> Result<()> {
        let (model, lora) = (&self.model, self.lora);
        let sizes = [
            ("model.width", model.width, 16_384),
            ("model.view_tokens", model.view_tokens, 1024),
            ("model.slots", model.slots, 256),
            ("model.subset_tokens", model.subset_tokens, 64),
            ("lora.rank", lora.rank, 1024),
        ];
        for (key, size, most) in sizes {
            require(key, (1..=most).contains(&size), &format!("from 1 to {most}"))?;
        }
        require("model.heads", model.width.is_multiple_of(model.heads), "a divisor of model.width")?;
        require("lora.alpha", lora.alpha.is_finite() && lora.alpha > 0.0, "above 0")?;
        require("lora.dropout", (0.0..1.0).contains(&lora.dropout), "from 0 to below 1")?;
        self.train.validate()?;
        self.data.validate()
    }

    fn from_table(table: Table) -> Result<Self, String> {
        let config: Self = table.try_into().map_err(|error| error.to_string().trim().replace('\n', " "))?;
        config.validate().map_err(|error| error.to_string())?;
        Ok(config)
    }

    fn to_table(&self) -> Table {
        Table::try_from(self).expect("a config is read from TOML, so it can be written as TOML")
    }
}

pub(crate) fn require(key: &str, holds: bool, rule: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Config(format!("`{key}` must be {rule}"))) }
}

fn preset(name: &str) -> Option<&'static str> {
    PRESETS.iter().find(|(preset, _)| *preset == name).map(|(_, text)| *text)
}

fn preset_names() -> String {
    PRESETS.map(|(name, _)| name).join(", ")
}

/// The settings of `text` laid over those of its base.
fn resolve(text: &str) -> Result<Table, String> {
    let mut own: Table = text.parse().map_err(|error: toml::de::Error| error.to_string())?;
    if let Some(version) = own.remove("version").filter(|version| !(1..=VERSION).any(|known| *version == known.into()))
    {
        return Err(format!("has format version {version}, and this release reads up to {VERSION}"));
    }
    if Some(text) == preset(ROOT) {
        return Ok(own);
    }
    let base = own.remove("base").unwrap_or_else(|| ROOT.into());
    let base =
        base.as_str().and_then(preset).ok_or_else(|| format!("base {base} is no preset ({})", preset_names()))?;
    let mut table = resolve(base)?;
    merge(&mut table, own);
    Ok(table)
}

fn merge(table: &mut Table, changes: Table) {
    for (key, change) in changes {
        match (table.get_mut(&key), change) {
            (Some(Value::Table(inner)), Value::Table(changes)) => merge(inner, changes),
            (_, change) => drop(table.insert(key, change)),
        }
    }
}

fn differences(left: &Table, right: &Table) -> Vec<String> {
    let keys = left.iter().flat_map(|(key, value)| match (value, right.get(key)) {
        (Value::Table(left), Some(Value::Table(right))) => {
            differences(left, right).iter().map(|inner| format!("{key}.{inner}")).collect()
        }
        (value, other) => Vec::from_iter((other != Some(value)).then(|| key.clone())),
    });
    keys.chain(right.keys().filter(|key| !left.contains_key(*key)).cloned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(text: &str) -> Result<Config> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        Config::load(&file)
    }

    #[test]
    fn every_preset_loads() {
        for (name, _) in PRESETS {
            assert_eq!(Config::load(name).unwrap().backbone == "tiny", name == "tiny");
        }
    }

    #[test]
    fn a_file_changes_only_what_it_names() {
        let config = load("base = 'tiny'\n[train.stage2]\nsteps = 77").unwrap();
        assert_eq!(config.differences(&Config::load("tiny").unwrap()), ["train.stage2.steps"]);
        assert_eq!(config, Config::load("tiny").unwrap().set("train.stage2.steps", "77").unwrap());
    }

    #[test]
    fn a_setting_that_only_one_side_writes_is_a_difference() {
        let (key, plain) = ("train.unfrozen_vision_layers", Config::load("tiny").unwrap());
        let changed = plain.clone().set(key, "1").unwrap();
        assert_eq!([plain.differences(&changed), changed.differences(&plain)], [[key], [key]]);
    }

    #[test]
    fn a_bad_setting_is_named() {
        let cases = [
            ("[model]\nslotz = 3", "slotz"),
            ("[model]\nheads = 7", "model.heads"),
            ("[model]\nheads = 0", "model.heads"),
            ("[model]\nwidth = 'wide'", "model.width"),
            ("[train.stage1]\nbatch = 0", "train.stage1.batch"),
            ("[train.loss]\nranking = -1", "train.loss.ranking"),
            ("base = 'huge'", "huge"),
            ("version = 2", "version 2"),
        ];
        for (text, named) in cases {
            let error = load(text).unwrap_err().to_string();
            assert!(error.contains(named), "{text}: {error}");
        }
    }
}
