//! Settings: presets, TOML files and single overrides.

mod presets;
mod term;
mod train;

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
pub(crate) use term::Term;
use toml::{Table, Value};
pub(crate) use train::{Cycle, StageConfig, TrainConfig, Update};
use worldflow_core::{Error, Event, InFile, Progress, Result, require, with_nearest};
use worldflow_data::dataset::DataConfig;
use worldflow_nn::backbone::LoraConfig;

use crate::model::{ModelConfig, Part};
use crate::perception::PerceptionConfig;
use crate::queries::QueryConfig;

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
    #[serde(default, rename = "surface")]
    pub(crate) perception: PerceptionConfig,
    #[serde(default)]
    pub(crate) queries: QueryConfig,
}

impl Config {
    /// Loads a preset by name, or else a TOML file.
    pub fn load(source: impl AsRef<Path>) -> Result<Self> {
        Self::from_table(presets::read(source.as_ref())?).in_file(source)
    }

    /// Changes one setting, such as `train.stage1.steps`. `value` is read as TOML, or else taken as text.
    pub fn set(self, key: &str, value: &str) -> Result<Self> {
        let value = value.parse().unwrap_or_else(|_| Value::from(value));
        self.with([(key.to_owned(), value)]).map_err(|reason| Error::Config(format!("cannot set {key}: {reason}")))
    }

    /// With other values for some dotted keys.
    pub(crate) fn with(&self, changes: impl IntoIterator<Item = (String, Value)>) -> Result<Self, String> {
        let mut table = self.to_table();
        for (key, value) in changes {
            let change = key.rsplit('.').fold(value, |value, name| Table::from_iter([(name.to_owned(), value)]).into());
            presets::merge(&mut table, change.try_into().expect("a key has at least one part"));
        }
        Self::from_table(table)
    }

    /// Turns off, for a run to be trained, each part that lacks what it reads.
    pub(crate) fn settle(&mut self, progress: Progress) {
        if self.queries().is_some_and(|own| own.draft_layers > 0) {
            progress(Event::Notice("no drafter is trained any more, so queries.draft_layers is ignored".into()));
        }
        self.model.anchored &= self.perception.enabled;
        (self.queries.enabled, self.queries.draft_layers) = (self.queries.enabled && self.model.anchored, 0);
    }

    /// The query tokens' settings, if there are any.
    pub(crate) fn queries(&self) -> Option<QueryConfig> {
        Some(self.queries).filter(|queries| queries.enabled && self.perception.enabled)
    }

    /// The schedules of our additions to the paper: perception, and the query reader.
    pub(crate) fn additions(&self) -> [StageConfig; 2] {
        let (perception, queries) = (&self.perception, self.queries);
        let perception_steps = usize::from(perception.enabled) * perception.steps;
        let query_steps = self.queries().map_or(0, |queries| queries.steps);
        [
            StageConfig { steps: perception_steps, batch: perception.batch, learning_rate: perception.learning_rate },
            StageConfig { steps: query_steps, batch: queries.batch, learning_rate: queries.learning_rate },
        ]
    }

    /// The values of `other` that differ from its own, by dotted key.
    pub(crate) fn differences(&self, other: &Self) -> BTreeMap<String, Value> {
        let own = dotted(self.to_table());
        dotted(other.to_table()).into_iter().filter(|(key, value)| own.get(key) != Some(value)).collect()
    }

    /// Names the first setting that is out of range.
    pub(crate) fn validate(&self) -> Result<()> {
        let (model, lora) = (&self.model, self.lora);
        let sizes = [
            ("model.width", model.width, 16_384),
            ("model.view_tokens", model.view_tokens, 1024),
            ("model.slots", model.slots, 256),
            ("model.subset_tokens", model.subset_tokens, 64),
        ];
        for (key, size, most) in sizes {
            require(key, (1..=most).contains(&size), &format!("from 1 to {most}"))?;
        }
        require("model.heads", model.width.is_multiple_of(model.heads), "a divisor of model.width")?;
        require("lora.rank", lora.rank <= 1024, "at most 1024")?;
        require("model.subset_tokens", !model.anchored || model.subset_tokens == 4, "4 with model.anchored")?;
        require("lora.alpha", lora.alpha.is_finite() && lora.alpha > 0.0, "above 0")?;
        require("lora.dropout", (0.0..1.0).contains(&lora.dropout), "from 0 to below 1")?;
        self.check_parts()?;
        self.perception.validate()?;
        self.queries.validate()?;
        ["surface", "queries"].iter().zip(self.additions()).try_for_each(|(table, part)| part.validate(table))?;
        self.train.validate()?;
        self.data.validate()
    }

    /// No update may be left with nothing to train.
    fn check_parts(&self) -> Result<()> {
        let (train, has) = (&self.train, |part| self.model.has(part));
        if has(Part::Lattice) {
            return Ok(());
        }
        let rule = "0 where `model.without` leaves it nothing to train";
        require("queries.enabled", self.queries().is_none(), "false where `model.without` has the lattice")?;
        require("train.stage2.steps", train.stage2.steps == 0, rule)?;
        require("train.cycle.worlds", train.cycle.worlds == 0, rule)?;
        let grounds = has(Part::Entities) || has(Part::Coverage);
        require("train.stage1.steps", grounds || train.stage1.steps == 0, rule)?;
        require("train.cycle.scenes", grounds || train.cycle.scenes == 0, rule)
    }

    fn from_table(table: Table) -> Result<Self, String> {
        let complaint = |error: toml::de::Error| {
            let is_outermost = error.to_string().contains("`backbone`");
            let more_keys: &[&str] = if is_outermost { &["version", "base"] } else { &[] };
            with_nearest(error.to_string(), more_keys).trim().replace('\n', " ")
        };
        let config: Self = table.try_into().map_err(complaint)?;
        config.validate().map_err(|error| error.to_string())?;
        Ok(config)
    }

    fn to_table(&self) -> Table {
        Table::try_from(self).expect("a config is read from TOML, so it can be written as TOML")
    }
}

fn dotted(table: Table) -> BTreeMap<String, Value> {
    let leaves = |(key, value)| match value {
        Value::Table(inner) => {
            dotted(inner).into_iter().map(|(rest, value)| (format!("{key}.{rest}"), value)).collect()
        }
        value => vec![(key, value)],
    };
    table.into_iter().flat_map(leaves).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changed(one: &Config, other: &Config) -> Vec<String> {
        one.differences(other).into_keys().collect()
    }

    fn load(text: &str) -> Result<Config> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        Config::load(&file)
    }

    #[test]
    fn every_preset_loads() {
        for name in ["tiny", "quick", "cpu", "builtin", "small", "varied", "tune", "onescene", "paper"] {
            assert_eq!(Config::load(name).unwrap().backbone == "tiny", name == "tiny");
        }
    }

    #[test]
    fn a_file_changes_only_what_it_names() {
        let config = load("base = 'tiny'\n[train.stage2]\nsteps = 77").unwrap();
        assert_eq!(changed(&config, &Config::load("tiny").unwrap()), ["train.stage2.steps"]);
        assert_eq!(config, Config::load("tiny").unwrap().set("train.stage2.steps", "77").unwrap());
    }

    #[test]
    fn a_file_builds_on_one_beside_it_but_not_on_itself() {
        let folder = tempfile::tempdir().unwrap();
        let load = |name: &str, text: &str| {
            std::fs::write(folder.path().join(name), text).unwrap();
            Config::load(folder.path().join(name))
        };
        let first = load("first.toml", "base = 'tiny'\nseed = 7\nlora.rank = 2").unwrap();
        assert_eq!(changed(&load("second.toml", "base = 'first.toml'\nlora.rank = 3").unwrap(), &first), ["lora.rank"]);
        assert!(load("first.toml", "base = 'second.toml'").unwrap_err().to_string().contains("files deep"));
    }

    #[test]
    fn a_byte_order_mark_crlf_blank_lines_and_no_final_newline_change_nothing() {
        let saved = load("\u{feff}base = 'tiny'\r\n\r\n[train.stage2]\r\n \r\nsteps = 77").unwrap();
        assert_eq!(saved, load("base = 'tiny'\n[train.stage2]\nsteps = 77\n").unwrap());
    }

    #[test]
    fn the_builtin_preset_is_the_recipe_of_the_builtin_checkpoint() {
        let stored: serde_json::Value = serde_json::from_str(include_str!("../../models/worldflow.json")).unwrap();
        assert_eq!(Config::deserialize(&stored["config"]).unwrap(), Config::load("builtin").unwrap());
    }

    #[test]
    fn a_file_of_version_5_has_the_data_and_the_schedules_of_then() {
        let stored: serde_json::Value =
            serde_json::from_str(include_str!("../../tests/samples/builtin-v3.json")).unwrap();
        let (then, now) = (Config::deserialize(&stored).unwrap(), load("version = 5\nbase = 'builtin'").unwrap());
        assert_eq!(changed(&then, &now), ["model.anchored", "queries.draft_layers"]);
        assert_eq!(load("version = 4\nbase = 'cpu'").unwrap(), now);
        assert_eq!(load("version = 5\nbase = 'cpu'").unwrap().data, Config::load("cpu").unwrap().data);
    }

    #[test]
    fn a_file_of_version_1_builds_on_the_presets_of_version_1() {
        let (old, new) = (load("version = 1\nbase = 'cpu'").unwrap(), Config::load("cpu").unwrap());
        assert!(!old.perception.enabled && old.data.train_scenes == 720 && new.perception.enabled);
    }

    #[test]
    fn a_file_of_version_2_has_no_panned_views() {
        let (old, new) = (load("version = 2\nbase = 'cpu'").unwrap(), load("version = 3\nbase = 'cpu'").unwrap());
        assert_eq!(changed(&old, &new), ["data.scene.panned_share"]);
    }

    #[test]
    fn a_file_of_version_4_trains_on_counterworlds() {
        let (old, new) = (load("version = 4\nbase = 'cpu'").unwrap(), load("version = 5\nbase = 'cpu'").unwrap());
        assert_eq!([old, new].map(|config| (config.train.stage2.steps, config.train.cycle.worlds)), [(32, 1), (0, 0)]);
    }

    #[test]
    fn a_bad_setting_is_named() {
        let cases = [
            ("[model]\nslotz = 3", "`slotz` (did you mean `slots`?)"),
            ("[train.stage1]\nLearning-Rate = 1", "mean `learning_rate`?"),
            ("[train.loss]\nrankng = 1", "mean `ranking`?"),
            ("[data.scene]\nwidht = 64", "mean `width`?"),
            ("[trian]\nworkers = 1", "mean `train`?"),
            ("bsae = 'tiny'", "mean `base`?"),
            ("[model]\nheads = 7", "model.heads"),
            ("[model]\nheads = 0", "model.heads"),
            ("[model]\nwidth = 'wide'", "model.width"),
            ("[train.stage1]\nbatch = 0", "train.stage1.batch"),
            ("[train.loss]\nranking = -1", "train.loss.ranking"),
            ("base = 'huge'", "huge"),
            ("base = 'gone.toml'", "gone.toml"),
            ("[model]\nwithout = ['latice']", "`lattice`"),
            ("[model]\nwithout = ['lattice']", "train.stage2.steps"),
            ("version = '5'", "without quotes"),
            ("version = 99", "version 99"),
            ("[surface]\nbatch = 0", "surface.batch"),
        ];
        for (text, named) in cases {
            let error = load(text).unwrap_err().to_string();
            assert!(error.contains(named), "{text}: {error}");
        }
    }
}
