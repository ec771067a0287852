//! The two stored forms of a trained model: a run's folder, and its export. `docs/formats.md` describes both.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use burn::tensor::Device;
use serde::{Deserialize, Serialize};

use crate::backbone::Identity;
use crate::config::Config;
use crate::error::{Error, InFile, Result};
use crate::files::read_versioned;
use crate::weights::{Weights, read_note};

/// The format version of runs and exports.
pub(crate) const VERSION: u32 = 1;

pub(crate) const RUN_FILE: &str = "run.json";
pub(super) const DESCRIPTION_FILE: &str = "worldflow.json";
pub(super) const CORE_FILE: &str = "worldflow.safetensors";
pub(super) const ADAPTER_FILE: &str = "adapter_model.safetensors";

/// What PEFT puts before a module's path.
pub(super) const PEFT_PREFIX: &str = "base_model.model";

/// What a model was made from. It begins both `run.json` and `worldflow.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub version: u32,
    pub config: Config,
    pub categories: Vec<String>,
    pub backbone: Identity,
}

/// `worldflow.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Description {
    #[serde(flatten)]
    pub origin: Origin,
    /// The updates made in each stage.
    pub updates: [usize; 3],
}

/// How far a stage has come. It is stored inside the stage's file, so that the two cannot disagree.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct StageNote {
    /// Updates made.
    pub step: usize,
    /// Updates planned.
    pub steps: usize,
    /// How many of the updates reached each tensor, for Adam's bias correction.
    pub touched: BTreeMap<String, u32>,
}

impl StageNote {
    /// The note of stage `number` of `run`, if that stage has been saved.
    pub fn read(run: &Path, number: usize) -> Result<Option<Self>> {
        let path = stage_file(run, number);
        path.exists().then(|| serde_json::from_str(&read_note(&path)?).in_file(&path)).transpose()
    }
}

pub(crate) fn stage_file(run: &Path, number: usize) -> PathBuf {
    run.join(format!("stage-{number}.safetensors"))
}

/// All that inference needs besides the backbone.
pub(crate) struct Checkpoint {
    pub description: Description,
    pub core: Weights,
    pub adapter: Weights,
}

impl Checkpoint {
    /// Reads an export, or the latest state of a run.
    pub fn open(folder: &Path, device: &Device) -> Result<Self> {
        let checkpoint = if folder.join(RUN_FILE).exists() {
            Self::from_run(folder, device)?
        } else if folder.join(DESCRIPTION_FILE).exists() {
            Self::from_export(folder, device)?
        } else {
            let reason =
                format!("has no {RUN_FILE} or {DESCRIPTION_FILE}; give a folder from `train` or `export checkpoint`");
            return Err(Error::file(folder, reason));
        };
        checkpoint.description.origin.config.validate().in_file(folder)?;
        Ok(checkpoint)
    }

    fn from_run(run: &Path, device: &Device) -> Result<Self> {
        let origin = read_versioned(&run.join(RUN_FILE), VERSION)?;
        let notes = [StageNote::read(run, 1)?, StageNote::read(run, 2)?, StageNote::read(run, 3)?];
        let latest = notes.iter().rposition(Option::is_some);
        let latest = latest.ok_or_else(|| Error::file(run, "has saved no weights yet; run `worldflow train` first"))?;
        let weights = Weights::read(&stage_file(run, latest + 1), device)?;
        let description = Description { origin, updates: notes.map(|note| note.map_or(0, |note| note.step)) };
        Ok(Self { description, core: weights.under("core"), adapter: weights.under("adapter") })
    }

    fn from_export(folder: &Path, device: &Device) -> Result<Self> {
        let description = read_versioned(&folder.join(DESCRIPTION_FILE), VERSION)?;
        let adapter = Weights::read(&folder.join(ADAPTER_FILE), device)?;
        // A tensor without the prefix keeps its name, so that building the adapter refuses it.
        let own_name = |name: String| name.strip_prefix(&format!("{PEFT_PREFIX}.")).map_or(name.clone(), str::to_owned);
        let adapter = adapter.0.into_iter().map(|(name, weight)| (own_name(name), weight)).collect();
        Ok(Self { description, core: Weights::read(&folder.join(CORE_FILE), device)?, adapter })
    }
}
