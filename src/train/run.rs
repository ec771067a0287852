//! A run's folder: its record and its saved stages.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use burn::tensor::Device;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use worldflow_core::files::{read_json, read_versioned, remove_drafts};
use worldflow_core::output::{FolderLock, require_absent, require_replaceable};
use worldflow_core::{Error, InFile, Result};
use worldflow_geometry::Calibration;
use worldflow_nn::weights::Archive;
use worldflow_ranks::Ranks;

use super::best;
use super::curriculum::Stage;
use super::log::LogFile;
use super::migration::migrate;
use super::state::State;
use crate::checkpoint::{
    CALIBRATION_FILE, DESCRIPTION_FILE, FORMER_MODULES, Origin, PERCEPTION, RUN_FILE, StageNote, VERSION, stage_file,
    stage_name,
};
use crate::config::Term;

/// The settings that change no saved weight, those that only stage 3's updates read, and those that every update reads.
const ALWAYS_FREE: [&str; 6] =
    ["backbone", "train.workers", "train.recompute", "train.memory_gb", "train.save_seconds", "train.dev_"];
const JOINT_KEYS: [&str; 3] = ["train.cycle", "train.answer_groups", "train.lora_learning_rate"];
const OPTIMISER_KEYS: [&str; 3] = ["train.warmup", "train.weight_decay", "train.clip_norm"];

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
    /// How far each stage had come when the folder was opened, by its number.
    notes: Vec<Option<StageNote>>,
    /// The first rank holds it.
    _lock: Option<(File, FolderLock)>,
}

impl Run {
    pub fn open(folder: &Path, ranks: Ranks) -> Result<Self> {
        let lock = ranks.is_first().then(|| claim(folder)).transpose()?;
        ranks.wait();
        let notes = (0..=3).map(|stage| StageNote::read(folder, stage)).collect::<Result<Vec<_>>>()?;
        let record = notes.iter().any(Option::is_some).then(|| Record::read(folder)).transpose()?;
        // No rank may save before all have looked.
        ranks.wait();
        Ok(Self { folder: folder.to_owned(), record, notes, _lock: lock })
    }

    pub fn note(&self, stage: Stage) -> Option<&StageNote> {
        self.notes[stage.number()].as_ref()
    }

    pub fn made(&self, stage: Stage) -> usize {
        self.note(stage).map_or(0, |note| note.step)
    }

    /// The last stage of the paper's model that was saved.
    pub fn latest(&self) -> Option<Stage> {
        Stage::ALL.into_iter().rfind(|&stage| self.note(stage).is_some())
    }

    /// Refuses to go on with modules that only answer.
    pub fn require_trainable(&self) -> Result<()> {
        let saved = self.latest().map(|stage| Archive::open(&stage_file(&self.folder, stage.number()))).transpose()?;
        if saved.is_some_and(|saved| saved.0.contains_key(FORMER_MODULES)) {
            let reason = "has the generator of an earlier release, which still answers and exports but cannot be trained; \
                          give this folder as the --init of a new run, which keeps its perception";
            return Err(Error::file(&self.folder, reason));
        }
        Ok(())
    }

    /// Whether the setting `key` can change without bearing on what is saved. The backbone and the detector are
    /// compared by their content, once they are loaded. Stage 3 saves the unfrozen blocks even before its first update.
    pub fn is_free(&self, key: &str) -> bool {
        let is_among = |keys: &[&str]| keys.iter().any(|own| key.starts_with(own));
        let begun = Stage::ALL.into_iter().rfind(|&stage| self.made(stage) > 0);
        let is_ahead = |stage: Stage| Some(stage) > begun && key.starts_with(&format!("train.stage{}", stage.number()));
        let term = key.strip_prefix("train.loss.").and_then(|name| Term::deserialize(Value::from(name)).ok());
        let trains_perception = is_among(&OPTIMISER_KEYS) || term.is_some_and(Term::is_of_perception);
        let is_trained = self.made(Stage::Perception) > 0;
        let binds_perception =
            is_among(&["seed", "data.", "surface.", "model.half_precision"]) || is_trained && trains_perception;
        self.record.is_none()
            || key == "surface.detector"
            || is_among(&ALWAYS_FREE)
            || Stage::ALL.into_iter().any(is_ahead)
            || self.made(Stage::Joint) == 0 && is_among(&JOINT_KEYS)
            || self.note(Stage::Joint).is_none() && key == "train.unfrozen_vision_layers"
            || !is_trained && is_among(&["surface.steps", "surface.batch", "surface.learning_rate", "surface.held_out"])
            || self.latest().is_none() && !binds_perception
    }

    /// The state of the last of `stages` that is saved by now.
    pub fn load(&self, stages: &[Stage], device: &Device) -> Result<Option<State>> {
        let stage = stages.iter().rfind(|stage| stage_file(&self.folder, stage.number()).exists());
        let mut state = stage.map(|&stage| State::read(&self.folder, stage, device)).transpose()?;
        // Up to version 2, every stage's file had a copy of perception.
        for state in state.iter_mut().filter(|state| state.stage != Stage::Perception) {
            state.weights = state.weights.partition(&[PERCEPTION]).1;
        }
        Ok(state)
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
    remove_drafts(folder).and_then(|()| best::settle(folder)).and_then(|()| migrate(folder)).map(|()| locks)
}

/// A run writes its record first. Without one, any file that has a name of a run's is someone else's.
fn require_own(folder: &Path) -> Result<()> {
    if folder.join(RUN_FILE).exists() {
        let is_record = |path: &Path| read_json::<Value>(path).is_ok_and(|record| record["data_digest"].is_string());
        return require_replaceable(&folder.join(RUN_FILE), "record of a run", is_record);
    }
    let stages = (0..=3).flat_map(|stage| ["json", "safetensors"].map(|kind| format!("{}.{kind}", stage_name(stage))));
    let others = [CALIBRATION_FILE, DESCRIPTION_FILE].into_iter().chain(LogFile::ALL.map(LogFile::file));
    require_absent(folder, stages.chain(others.map(String::from)))
}
