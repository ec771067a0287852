//! A run's folder: its record and its saved stages.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use burn::tensor::Device;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use worldflow_core::error::{Error, InFile, Result};
use worldflow_core::files::{read_json, read_versioned, remove_drafts, write_json};
use worldflow_core::output::{FolderLock, require_absent, require_replaceable};
use worldflow_core::ranks::Ranks;
use worldflow_geometry::{Calibration, Thresholds};
use worldflow_nn::weights::Weights;

use super::best;
use super::curriculum::Stage;
use super::log::LogFile;
use super::optimiser::AdamW;
use super::trainer::State;
use crate::checkpoint::{CALIBRATION_FILE, DESCRIPTION_FILE, Origin, RUN_FILE, StageNote, VERSION, stage_file};
use crate::config::Config;

/// The prefixes of Adam's two moments in a stage's file.
const MOMENTS: [&str; 2] = ["adam_mean", "adam_square"];

/// `run.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    #[serde(flatten)]
    pub origin: Origin,
    /// Where the data was, unless the run generated its own.
    pub data: Option<PathBuf>,
    /// Where any further data sets were.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub more_data: Vec<PathBuf>,
    /// Identifies the content of the training split.
    pub data_digest: String,
    /// That of the checkpoint which the run started from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inherited: Option<Calibration>,
}

impl Record {
    pub fn read(run: &Path) -> Result<Self> {
        read_versioned(&run.join(RUN_FILE), VERSION)
    }

    /// Those of the data that was given.
    pub fn folders(&self) -> Vec<PathBuf> {
        self.data.iter().chain(&self.more_data).cloned().collect()
    }
}

/// A folder that no other job is training in.
pub(super) struct Run {
    pub folder: PathBuf,
    /// What the saved stages were trained with, if any has been saved.
    pub record: Option<Record>,
    /// The stage that was saved last, and how far it had come.
    pub latest: Option<(Stage, StageNote)>,
    /// The first rank holds it.
    _lock: Option<(File, FolderLock)>,
}

impl Run {
    pub fn open(folder: &Path, ranks: Ranks) -> Result<Self> {
        let lock = ranks.is_first().then(|| claim(folder)).transpose()?;
        ranks.wait();
        let mut latest = None;
        for stage in Stage::ALL {
            latest = StageNote::read(folder, stage.number())?.map(|note| (stage, note)).or(latest);
        }
        let record = latest.is_some().then(|| Record::read(folder)).transpose()?;
        Ok(Self { folder: folder.to_owned(), record, latest, _lock: lock })
    }

    /// Refuses a `config` that would have trained the saved stages differently. The backbone, the detector and
    /// the data are compared by their content, once they are loaded.
    pub fn check_config(&self, config: &Config) -> Result<()> {
        let (Some(record), Some((latest, _))) = (&self.record, &self.latest) else { return Ok(()) };
        let mut free = [
            "backbone",
            "train.workers",
            "train.recompute",
            "train.memory_gb",
            "train.save_seconds",
            "train.dev_examples",
            "train.dev_checks",
        ]
        .map(String::from)
        .to_vec();
        free.extend(Stage::ALL.iter().filter(|stage| *stage > latest).map(|stage| format!("train.stage{stage}")));
        if *latest < Stage::Joint {
            free.extend(
                ["train.cycle", "train.answer_groups", "train.lora_learning_rate", "train.unfrozen_vision_layers"]
                    .map(String::from),
            );
        }
        let mut changed = record.origin.config.differences(config);
        changed.retain(|key| key != "surface.detector" && !free.iter().any(|free| key.starts_with(free)));
        if changed.is_empty() {
            return Ok(());
        }
        let advice = "use the settings in its run.json, or another --out";
        Err(Error::file(&self.folder, format!("was started with another {}; {advice}", changed.join(", "))))
    }

    pub fn write_record(&self, record: &Record) -> Result<()> {
        write_json(&self.folder.join(RUN_FILE), record)
    }

    /// The state that was saved last.
    pub fn load(&self, device: &Device) -> Result<Option<State>> {
        let Some((stage, StageNote { step, steps, touched })) = self.latest.clone() else { return Ok(None) };
        let mut weights = Weights::read(&stage_file(&self.folder, stage.number()), device)?;
        let moments = MOMENTS.map(|prefix| weights.under(prefix));
        weights.0.retain(|name, _| !MOMENTS.iter().any(|prefix| name.starts_with(prefix)));
        let (optimiser, thresholds) = (AdamW { moments, touched }, Thresholds::default());
        Ok(Some(State { stage, step, steps, weights, optimiser, thresholds }))
    }

    /// Replaces the stage's file in one step.
    pub fn save(&self, state: &State) -> Result<()> {
        let path = stage_file(&self.folder, state.stage.number());
        let note = StageNote { step: state.step, steps: state.steps, touched: state.optimiser.touched.clone() };
        let [mean, square] = state.optimiser.moments.clone();
        let all = state.weights.clone().with(MOMENTS[0], mean).with(MOMENTS[1], square);
        all.write(&path, Some(&serde_json::to_string(&note).in_file(&path)?))
    }
}

/// Locks the folder, and clears away what a kill has left half written.
fn claim(folder: &Path) -> Result<(File, FolderLock)> {
    fs::create_dir_all(folder).in_file(folder)?;
    // A lock on a file, unlike one on a folder, also holds between the machines of a cluster.
    let lock = File::options().append(true).create(true).open(folder.join(".lock")).in_file(folder)?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => {
            return Err(Error::file(folder, "another process is training this run; wait for it or stop it"));
        }
        // A cluster's file system may have no locks.
        Err(TryLockError::Error(error)) if error.kind() != ErrorKind::Unsupported => {
            return Err(Error::file(folder, error));
        }
        _ => {}
    }
    let locks = (lock, FolderLock::exclusive(folder)?);
    require_own(folder)?;
    remove_drafts(folder).and_then(|()| best::settle(folder)).map(|()| locks)
}

/// A run writes its record first. Without one, any file that has a name of a run's is someone else's.
fn require_own(folder: &Path) -> Result<()> {
    if folder.join(RUN_FILE).exists() {
        let is_record = |path: &Path| read_json::<Value>(path).is_ok_and(|record| record["data_digest"].is_string());
        return require_replaceable(&folder.join(RUN_FILE), "record of a run", is_record);
    }
    let stages =
        Stage::ALL.into_iter().flat_map(|stage| ["json", "safetensors"].map(|kind| format!("stage-{stage}.{kind}")));
    let others = [LogFile::Updates.file(), LogFile::Checks.file(), CALIBRATION_FILE, DESCRIPTION_FILE];
    require_absent(folder, stages.chain(others.map(String::from)))
}
