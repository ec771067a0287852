//! The two stored forms of a trained model: a run's folder, and its export. `docs/formats.md` describes both.

pub(crate) mod export;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use burn::tensor::Device;
use serde::{Deserialize, Serialize};
use worldflow_core::error::{Error, InFile, Result};
use worldflow_core::files::{checksum, read_json, read_versioned, write_json};
use worldflow_geometry::Calibration;
use worldflow_nn::hub::Identity;
use worldflow_nn::weights::{Archive, Weights, read_note};
use worldflow_reason::language::Noun;

use crate::config::Config;

/// The format version of runs and exports.
pub(crate) const VERSION: u32 = 2;

pub(crate) const RUN_FILE: &str = "run.json";
pub(crate) const CALIBRATION_FILE: &str = "calibration.json";
pub(crate) const DESCRIPTION_FILE: &str = "worldflow.json";
const CORE_FILE: &str = "worldflow.safetensors";
const ADAPTER_FILE: &str = "adapter_model.safetensors";

/// The first parts of the names of our additions' tensors, in a run and in an export alike.
pub(crate) const PERCEPTION: &str = "surface";
pub(crate) const QUERIES: [&str; 2] = ["queries", "query_tokens"];

/// What PEFT puts before a module's path.
const PEFT_PREFIX: &str = "base_model.model";

/// What a model was made from. It begins both `run.json` and `worldflow.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub version: u32,
    pub config: Config,
    pub categories: Vec<String>,
    pub backbone: Identity,
    /// There is one exactly if the config has a surface branch.
    #[serde(default, skip_serializing_if = "Option::is_none", rename = "surface")]
    pub perception: Option<PerceptionOrigin>,
    /// The checkpoint that training started from, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub init: Option<Ancestor>,
    /// Whether it or an ancestor was trained on imported questions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub imported_questions: Option<bool>,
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
            perception
                .detector
                .find_folder(export, run.as_ref().and_then(|run| Some(&run.perception.as_ref()?.detector)));
        }
    }

    /// Only a surface branch needs plurals, so without one they are guessed.
    pub fn nouns(&self) -> Vec<Noun> {
        let noun = |(place, singular): (usize, &String)| match &self.perception {
            Some(perception) if place < perception.plurals.len() => {
                Noun { singular: singular.clone(), plural: perception.plurals[place].clone() }
            }
            _ => Noun::regular(singular),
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

/// `calibration.json`. It holds for the weights at the end of stage 1, which no later stage changes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredCalibration {
    pub version: u32,
    /// The updates of stage 1 after which it was made.
    pub step: usize,
    #[serde(flatten)]
    pub calibration: Calibration,
}

impl StoredCalibration {
    /// The calibration in `folder`, unless there is none for the weights after `step` updates.
    pub fn read(folder: &Path, step: usize) -> Result<Option<Calibration>> {
        let path = folder.join(CALIBRATION_FILE);
        let stored: Option<Self> = path.exists().then(|| read_versioned(&path, VERSION)).transpose()?;
        Ok(stored.filter(|stored| stored.step == step).map(|stored| stored.calibration))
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

pub(crate) fn stage_file(run: &Path, number: usize) -> PathBuf {
    run.join(format!("stage-{number}.safetensors"))
}

/// Where a checkpoint is.
#[derive(Clone, Debug)]
pub(crate) enum Place {
    Builtin,
    Folder(PathBuf),
}

/// The export in `models/`.
const BUILTIN: [(&str, &[u8]); 4] = [
    (DESCRIPTION_FILE, include_bytes!("../../models/worldflow.json")),
    (CALIBRATION_FILE, include_bytes!("../../models/calibration.json")),
    (CORE_FILE, include_bytes!("../../models/worldflow.safetensors")),
    (ADAPTER_FILE, include_bytes!("../../models/adapter_model.safetensors")),
];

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
        let is_weights = |path: &Path| path.extension().is_some_and(|ending| ending == "safetensors");
        let mut checksums = Vec::new();
        match self {
            Self::Builtin => {
                checksums.extend(BUILTIN.iter().filter(|file| is_weights(file.0.as_ref())).map(|file| checksum(file.1)))
            }
            Self::Folder(folder) => {
                for file in std::fs::read_dir(folder).in_file(folder)? {
                    let path = file.in_file(folder)?.path();
                    if is_weights(&path) {
                        checksums.push(checksum(&std::fs::read(&path).in_file(&path)?));
                    }
                }
            }
        }
        checksums.sort();
        Ok(checksum(checksums.concat().as_bytes()))
    }
}

/// All that inference needs besides the backbone and the detector.
pub(crate) struct Checkpoint {
    pub place: Place,
    pub description: Description,
    pub core: Weights,
    pub adapter: Weights,
    /// Those of [`PERCEPTION`] and [`QUERIES`], under their whole names.
    pub additions: Weights,
    /// Only training uses this head, so an export has none.
    pub compatibility: Weights,
    pub calibration: Option<Calibration>,
}

impl Checkpoint {
    /// Reads an export, or the latest state of a run.
    pub fn open(place: &Place, device: &Device) -> Result<Self> {
        let folder = place.path();
        let checkpoint = if matches!(place, Place::Builtin) {
            Self::builtin(device)?
        } else if folder.join(RUN_FILE).exists() {
            Self::from_run(folder, device)?
        } else if folder.join(DESCRIPTION_FILE).exists() {
            Self::from_export(folder, device)?
        } else {
            let reason =
                format!("has no {RUN_FILE} or {DESCRIPTION_FILE}; give a folder from `train` or `export checkpoint`");
            return Err(Error::file(folder, reason));
        };
        let Origin { config, categories, perception, .. } = &checkpoint.description.origin;
        config.validate().in_file(folder)?;
        if perception.as_ref().map(|perception| perception.plurals.len())
            != config.perception.enabled.then_some(categories.len())
        {
            return Err(Error::file(folder, "its record of the surface branch does not fit its config and categories"));
        }
        Ok(checkpoint)
    }

    fn from_run(run: &Path, device: &Device) -> Result<Self> {
        let origin: Origin = read_versioned(&run.join(RUN_FILE), VERSION)?;
        let notes = [StageNote::read(run, 1)?, StageNote::read(run, 2)?, StageNote::read(run, 3)?];
        let latest = notes.iter().rposition(Option::is_some);
        let latest = latest.ok_or_else(|| Error::file(run, "has saved no weights yet; run `worldflow train` first"))?;
        let weights = Weights::read(&stage_file(run, latest + 1), device)?;
        let (precision, updates) =
            (origin.config.model.precision(), notes.map(|note| note.map_or(0, |note| note.step)));
        let [core, adapter, additions] =
            [weights.under("core"), weights.under("adapter"), split(&weights).0].map(|part| part.rounded(precision));
        let calibration = StoredCalibration::read(run, updates[0])?;
        Ok(Self {
            place: Place::Folder(run.to_owned()),
            description: Description { origin, updates },
            core,
            adapter,
            additions,
            compatibility: weights.under("compatibility"),
            calibration,
        })
    }

    fn from_export(folder: &Path, device: &Device) -> Result<Self> {
        let mut description: Description = read_versioned(&folder.join(DESCRIPTION_FILE), VERSION)?;
        description.origin.find_folders(folder);
        let calibration = StoredCalibration::read(folder, description.updates[0])?;
        let [core, adapter] = [CORE_FILE, ADAPTER_FILE].map(|name| Weights::read(&folder.join(name), device));
        Ok(Self::exported(Place::Folder(folder.to_owned()), description, calibration, [core?, adapter?]))
    }

    fn builtin(device: &Device) -> Result<Self> {
        let [description, calibration, core, adapter] = BUILTIN;
        let description = serde_json::from_slice(description.1).in_file(description.0)?;
        let calibration: StoredCalibration = serde_json::from_slice(calibration.1).in_file(calibration.0)?;
        let [core, adapter] = [core, adapter]
            .map(|(name, bytes)| Archive::embedded(bytes, name).map(|all| all.weights(device, |_| true)));
        Ok(Self::exported(Place::Builtin, description, Some(calibration.calibration), [core?, adapter?]))
    }

    fn exported(
        place: Place,
        description: Description,
        calibration: Option<Calibration>,
        [core, adapter]: [Weights; 2],
    ) -> Self {
        // A tensor without the prefix keeps its name, so that building the adapter refuses it.
        let own_name = |name: String| name.strip_prefix(&format!("{PEFT_PREFIX}.")).map_or(name.clone(), str::to_owned);
        let adapter = adapter.0.into_iter().map(|(name, weight)| (own_name(name), weight)).collect();
        let (additions, core) = split(&core);
        Self { place, description, core, adapter, additions, compatibility: Weights::default(), calibration }
    }
}

/// Our additions' tensors, and the rest.
fn split(weights: &Weights) -> (Weights, Weights) {
    weights.partition(&[PERCEPTION, QUERIES[0], QUERIES[1]])
}
