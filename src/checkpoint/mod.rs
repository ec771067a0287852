//! The two stored forms of a trained model: a run's folder, and its export. `docs/reference/formats.md` describes both.

pub(crate) mod export;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use burn::tensor::Device;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use worldflow_core::files::{checksum, read_json, read_versioned, write_json};
use worldflow_core::output::entries;
use worldflow_core::{Error, InFile, Result};
use worldflow_geometry::Calibration;
use worldflow_nn::hub::Identity;
use worldflow_nn::weights::{Archive, Weights, read_note};
use worldflow_reason::language::Noun;

use crate::config::Config;

/// The format version of runs and exports.
pub(crate) const VERSION: u32 = 4;

pub(crate) const RUN_FILE: &str = "run.json";
pub(crate) const CALIBRATION_FILE: &str = "calibration.json";
pub(crate) const DESCRIPTION_FILE: &str = "worldflow.json";
const CORE_FILE: &str = "worldflow.safetensors";
const PERCEPTION_FILE: &str = "perception.safetensors";
const ADAPTER_FILE: &str = "adapter_model.safetensors";
const WEIGHT_FILES: [&str; 3] = [PERCEPTION_FILE, CORE_FILE, ADAPTER_FILE];

/// The first parts of the names of our additions' tensors, in a run and in an export alike.
pub(crate) const PERCEPTION: &str = "surface";
pub(crate) const QUERIES: [&str; 2] = ["queries", "query_tokens"];

/// Up to version 3, the subset encoder of a model with perception read the evidence answerer's lattice through this.
pub(crate) const FORMER_MODULES: &str = "core.subsets.facts.weight";

/// What PEFT puts before a module's path.
const PEFT_PREFIX: &str = "base_model.model";

/// What a model was made from. It begins both `run.json` and `worldflow.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub version: u32,
    pub config: Config,
    pub categories: Vec<String>,
    pub backbone: Identity,
    /// There is one exactly if the config has perception.
    #[serde(default, skip_serializing_if = "Option::is_none", rename = "surface")]
    pub perception: Option<PerceptionOrigin>,
    /// The checkpoint that training started from, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub init: Option<Ancestor>,
    /// Whether it or an ancestor was trained on imported questions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub imported_questions: Option<bool>,
    /// Whether the evidence answerer takes the slots' evidence where it can, because that did better on dev.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub uses_slots: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ancestor {
    /// From [`Place::hash`].
    pub hash: String,
    /// From [`Description::all_updates`].
    pub updates: [usize; 3],
}

impl Origin {
    /// An export is for others, who have no use for a path of this machine and should not learn it.
    fn hide_paths(&mut self) {
        self.backbone.hide_path(&mut self.config.backbone);
        if let Some(perception) = &mut self.perception {
            perception.detector.hide_path(&mut self.config.perception.detector);
        }
    }

    /// Looks for the folders whose paths were hidden from the `export`, in its run if it is that run's best.
    fn find_folders(&mut self, export: &Path) {
        let run = read_json::<Self>(&export.join("..").join(RUN_FILE)).ok();
        self.backbone.find_folder(export, run.as_ref().map(|run| &run.backbone));
        if let Some(perception) = &mut self.perception {
            let in_run = run.as_ref().and_then(|run| run.perception.as_ref());
            perception.detector.find_folder(export, in_run.map(|own| &own.detector));
        }
    }

    /// Only perception needs plurals, so without it they are guessed.
    pub fn nouns(&self) -> Vec<Noun> {
        let plural = |place: usize| self.perception.as_ref()?.plurals.get(place).cloned();
        let noun = |(place, singular): (usize, &String)| match plural(place) {
            Some(plural) => Noun { singular: singular.clone(), plural },
            None => Noun::regular(singular),
        };
        self.categories.iter().enumerate().map(noun).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PerceptionOrigin {
    pub detector: Identity,
    /// One for each category.
    pub plurals: Vec<String>,
    /// The names of things that are not counted, whose embeddings follow the categories'.
    pub others: Vec<String>,
}

/// `calibration.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredCalibration {
    pub version: u32,
    /// The updates of perception after which it was made.
    pub step: usize,
    #[serde(flatten)]
    pub calibration: Calibration,
}

impl StoredCalibration {
    /// The calibration in `folder`, unless it is for other weights than those after any given `step`.
    pub fn read(folder: &Path, step: Option<usize>) -> Result<Option<Self>> {
        let path = folder.join(CALIBRATION_FILE);
        let stored: Option<Self> = path.exists().then(|| read_versioned(&path, VERSION)).transpose()?;
        Ok(stored.filter(|stored| step.is_none_or(|step| stored.step == step)))
    }

    pub fn write(folder: &Path, step: usize, calibration: Calibration) -> Result<()> {
        write_json(&folder.join(CALIBRATION_FILE), &Self { version: VERSION, step, calibration })
    }
}

/// `worldflow.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Description {
    #[serde(flatten)]
    pub origin: Origin,
    /// The updates made in each stage.
    pub updates: [usize; 3],
}

impl Description {
    /// Whether its generator has learned a user's own questions. With no record of that, one that was tuned is taken to.
    pub fn has_own_questions(&self) -> bool {
        self.origin.imported_questions.unwrap_or(self.origin.init.is_some() && self.updates[2] > 0)
    }

    /// With those of the checkpoints that it descends from.
    pub fn all_updates(&self) -> [usize; 3] {
        let earlier = self.origin.init.as_ref().map_or([0; 3], |init| init.updates);
        [0, 1, 2].map(|stage| self.updates[stage].saturating_add(earlier[stage]))
    }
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

/// What the files of a stage are called. Perception is stage 0.
pub(crate) fn stage_name(number: usize) -> String {
    if number == 0 { "perception".into() } else { format!("stage-{number}") }
}

pub(crate) fn stage_file(run: &Path, number: usize) -> PathBuf {
    run.join(stage_name(number)).with_extension("safetensors")
}

/// Where a checkpoint is.
#[derive(Clone, Debug)]
pub(crate) enum Place {
    Builtin,
    Folder(PathBuf),
}

/// A file of the export in `models/`.
fn builtin(name: &str) -> Result<&'static [u8]> {
    #[cfg(feature = "built-in")]
    return Ok(match name {
        DESCRIPTION_FILE => include_bytes!("../../models/worldflow.json"),
        CALIBRATION_FILE => include_bytes!("../../models/calibration.json"),
        PERCEPTION_FILE => include_bytes!("../../models/perception.safetensors"),
        CORE_FILE => include_bytes!("../../models/worldflow.safetensors"),
        _ => include_bytes!("../../models/adapter_model.safetensors"),
    });
    #[cfg(not(feature = "built-in"))]
    Err(Error::file(name, "is not in this build; give a --checkpoint, or build with the feature `built-in`"))
}

impl Place {
    /// What messages call it.
    pub fn path(&self) -> &Path {
        match self {
            Self::Builtin => Path::new("builtin"),
            Self::Folder(folder) => folder,
        }
    }

    /// A checksum of its weights.
    pub fn hash(&self) -> Result<String> {
        let is_weights = |name: &&PathBuf| name.extension().is_some_and(|ending| ending == "safetensors");
        let mut checksums: Vec<String> = match self {
            Self::Builtin => WEIGHT_FILES.iter().map(|name| builtin(name).map(checksum)).collect::<Result<_>>()?,
            Self::Folder(folder) => {
                let of_file = |path: PathBuf| std::fs::read(&path).map(|bytes| checksum(&bytes)).in_file(&path);
                let names = entries(folder)?;
                names.iter().filter(is_weights).map(|name| of_file(folder.join(name))).collect::<Result<_>>()?
            }
        };
        checksums.sort();
        Ok(checksum(checksums.concat().as_bytes()))
    }

    fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        match self {
            Self::Builtin => serde_json::from_slice(builtin(name)?).in_file(name),
            Self::Folder(folder) => read_versioned(&folder.join(name), VERSION),
        }
    }

    fn weights(&self, name: &str, device: &Device) -> Result<Weights> {
        match self {
            Self::Builtin => Ok(Archive::embedded(builtin(name)?, name)?.weights(device, |_| true)),
            Self::Folder(folder) => Weights::read(&folder.join(name), device),
        }
    }
}

/// All that inference needs besides the backbone and the detector.
pub(crate) struct Checkpoint {
    pub place: Place,
    pub description: Description,
    /// The config as its file has it.
    stored_config: Value,
    /// Under the names that a run gives them. With perception alone, it has no others.
    pub weights: Weights,
    pub calibration: Option<StoredCalibration>,
}

impl Checkpoint {
    /// Reads an export, or the latest state of a run.
    pub fn open(place: &Place, device: &Device) -> Result<Self> {
        let folder = place.path();
        let is_builtin = matches!(place, Place::Builtin);
        let checkpoint = if !is_builtin && folder.join(RUN_FILE).exists() {
            Self::from_run(place, device)?
        } else if is_builtin || folder.join(DESCRIPTION_FILE).exists() {
            Self::from_export(place, device)?
        } else {
            let reason =
                format!("has no {RUN_FILE} or {DESCRIPTION_FILE}; give a folder from `train` or `export checkpoint`");
            return Err(Error::file(folder, reason));
        };
        let Origin { config, categories, perception, .. } = &checkpoint.description.origin;
        config.validate().in_file(folder)?;
        let plurals = perception.as_ref().map(|perception| perception.plurals.len());
        if plurals != config.perception.enabled.then_some(categories.len()) {
            return Err(Error::file(folder, "its record of perception does not fit its config and categories"));
        }
        Ok(checkpoint)
    }

    /// Whether the paper's model is there, and not only perception.
    pub fn has_generator(&self) -> bool {
        !self.weights.under("core").0.is_empty()
    }

    /// Whether its generator is of the kind that answers and cannot be trained. See [`crate::drafter`].
    pub fn has_former_modules(&self) -> bool {
        self.weights.0.contains_key(FORMER_MODULES)
    }

    /// The settings that it was stored with, by which `eval` knows it whatever keys a later release adds.
    pub fn settings(&self) -> Value {
        fn among(all: Value, stored: &Value) -> Value {
            let Value::Object(all) = all else { return all };
            all.into_iter().filter_map(|(key, value)| Some((key.clone(), among(value, stored.get(key)?)))).collect()
        }
        among(serde_json::json!(self.description.origin.config), &self.stored_config)
    }

    pub fn calibration(&self) -> Option<&Calibration> {
        self.calibration.as_ref().map(|stored| &stored.calibration)
    }

    fn from_run(place: &Place, device: &Device) -> Result<Self> {
        let (run, origin): (_, Origin) = (place.path(), place.json(RUN_FILE)?);
        let made = |stage| Ok::<_, Error>(StageNote::read(run, stage)?.map(|note| note.step));
        let (perception, stages) = (made(0)?, [made(1)?, made(2)?, made(3)?]);
        let saved = Vec::from_iter([stages.iter().rposition(Option::is_some).map(|at| at + 1), perception.map(|_| 0)]);
        let mut weights = Weights::default();
        for stage in saved.into_iter().flatten() {
            weights.0.extend(Weights::read(&stage_file(run, stage), device)?.0);
        }
        if weights.0.is_empty() {
            return Err(Error::file(run, "has saved no weights yet; run `worldflow train` first"));
        }
        let used = weights.partition(&["core", "adapter", PERCEPTION, QUERIES[0], QUERIES[1]]).0;
        let used = used.rounded(origin.config.model.precision());
        Ok(Self {
            place: place.clone(),
            stored_config: place.json::<Value>(RUN_FILE)?["config"].take(),
            // Only training uses these, so an export has neither.
            weights: used
                .with("compatibility", weights.under("compatibility"))
                .with("teacher", weights.under("teacher")),
            // Up to version 2, perception was a part of stage 1.
            calibration: StoredCalibration::read(run, perception.or(stages[0]))?,
            description: Description { origin, updates: stages.map(Option::unwrap_or_default) },
        })
    }

    fn from_export(place: &Place, device: &Device) -> Result<Self> {
        let mut description: Description = place.json(DESCRIPTION_FILE)?;
        description.origin.find_folders(place.path());
        let (mut weights, core) = place.weights(CORE_FILE, device)?.partition(&[PERCEPTION, QUERIES[0], QUERIES[1]]);
        // Up to version 2, perception's tensors were in that file too.
        if description.origin.version > 2 && description.origin.perception.is_some() {
            weights.0.extend(place.weights(PERCEPTION_FILE, device)?.0);
        }
        // A tensor without the prefix keeps its name, so that building the adapter refuses it.
        let own_name = |name: String| name.strip_prefix(&format!("{PEFT_PREFIX}.")).map_or(name.clone(), str::to_owned);
        let adapter = place.weights(ADAPTER_FILE, device)?.0.into_iter().map(|(name, one)| (own_name(name), one));
        Ok(Self {
            place: place.clone(),
            description,
            stored_config: place.json::<Value>(DESCRIPTION_FILE)?["config"].take(),
            weights: weights.with("core", core).with("adapter", adapter.collect()),
            calibration: match place {
                Place::Builtin => Some(place.json(CALIBRATION_FILE)?),
                Place::Folder(folder) => StoredCalibration::read(folder, None)?,
            },
        })
    }
}
