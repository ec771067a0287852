//! Flags that several commands share.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use worldflow::{Config, Device, Dtype, Error, Model, ModelOptions, Progress, View};

use super::{Failure, Outcome};

#[derive(Args)]
pub struct ConfigFlags {
    /// A preset (tiny, quick, cpu, builtin, small, varied, tune, paper, onescene) or a TOML file
    #[arg(long, value_name = "C")]
    config: PathBuf,
    /// Change one setting, such as train.stage3.steps=200
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Decides every scene, question and initial weight
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

impl ConfigFlags {
    pub fn load(&self) -> Outcome<Config> {
        let mut config = Config::load(&self.config)?;
        for change in self.set.iter().cloned().chain(self.seed.map(|seed| format!("seed={seed}"))) {
            let malformed = || Failure::Usage(format!("--set {change} is not of the form key=value"));
            let (key, value) = change.split_once('=').ok_or_else(malformed)?;
            config = config.set(key.trim(), value.trim()).map_err(|error| Failure::Usage(error.to_string()))?;
        }
        Ok(config)
    }
}

#[derive(Args)]
pub struct ComputeFlags {
    /// Where to compute: cpu, wgpu or wgpu:N
    #[arg(long, default_value = "cpu")]
    pub device: Device,
    /// The backbone's arithmetic: auto, f32, bf16, f16, i16 or i8; auto is the device's fastest in 16 bits
    #[arg(long, default_value = "auto")]
    pub dtype: Dtype,
}

#[derive(Args)]
pub struct ModelFlags {
    /// A run from `train`, or a folder from `export checkpoint` [default: the one built in]
    #[arg(long, value_name = "RUN|DIR")]
    checkpoint: Option<PathBuf>,
    /// Run the backbone alone, as it was published; without --backbone, that of the built-in checkpoint
    #[arg(long, conflicts_with_all = ["checkpoint", "answerer", "detector", "risk", "category"])]
    native: bool,
    /// A hub id or a folder; with a checkpoint, where to find the backbone that it was trained on
    #[arg(long, value_name = "B")]
    backbone: Option<String>,
    /// A hub id or a folder: the checkpoint's own OWL-ViT, or a DETR for photographs; repeat for both
    #[arg(long, value_name = "B")]
    detector: Vec<String>,
    /// Widen the intervals until a true count falls outside with at most this probability
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    risk: Option<f64>,
    /// Count this too, by its name alone: only ever "at least", and not covered by --risk; repeat for several
    #[arg(long, value_name = "NAME")]
    category: Vec<String>,
    /// What answers [default: auto]
    #[arg(long, value_enum)]
    answerer: Option<Answerer>,
    /// The most tokens in an answer [default: 128]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_new_tokens: Option<u32>,
    /// Keep the frozen models' features of each picture in this folder, to score several checkpoints faster
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    #[command(flatten)]
    pub compute: ComputeFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Answerer {
    /// The evidence answerer where it can parse the question, and otherwise the backbone alone
    Auto,
    /// WorldFlow's language model, which knows the tasks that it was trained on
    Generator,
    /// The answerer that shows its grounds, and loads no language model
    Evidence,
}

impl ModelFlags {
    pub fn load(&self, progress: Progress) -> Outcome<Model> {
        self.options().load(progress).map_err(as_usage)
    }

    /// The same, with its language model loaded now, whatever would answer.
    pub fn load_generator(&self, progress: Progress) -> Outcome<Model> {
        let answerer = if self.native { worldflow::Answerer::Native } else { worldflow::Answerer::Generator };
        self.options().answerer(answerer).load(progress).map_err(as_usage)
    }

    pub fn options(&self) -> ModelOptions {
        let mut options = match &self.checkpoint {
            Some(folder) if !is_builtin(folder) => ModelOptions::checkpoint(folder),
            None if self.native => ModelOptions::native(ModelOptions::BUILTIN_BACKBONE),
            _ => ModelOptions::builtin(),
        };
        let answerer = match self.answerer {
            Some(Answerer::Generator) => Some(worldflow::Answerer::Generator),
            Some(Answerer::Evidence) => Some(worldflow::Answerer::Evidence),
            Some(Answerer::Auto) | None => None,
        };
        options = self.backbone.iter().fold(options, ModelOptions::backbone);
        options = self.detector.iter().fold(options, ModelOptions::detector);
        options = self.category.iter().fold(options, ModelOptions::category);
        options = answerer.into_iter().fold(options, ModelOptions::answerer);
        options = self.cache.iter().fold(options, ModelOptions::cache);
        options = self.risk.into_iter().fold(options, ModelOptions::risk);
        options =
            self.max_new_tokens.map(|tokens| tokens as usize).into_iter().fold(options, ModelOptions::max_new_tokens);
        options.device(self.compute.device).dtype(self.compute.dtype)
    }
}

/// Whether a checkpoint's path means the one that is built in.
pub fn is_builtin(path: &Path) -> bool {
    path.as_os_str() == "builtin" && !path.exists()
}

/// Flags that are at odds with one another or with the checkpoint are bad usage.
pub fn as_usage(error: Error) -> Failure {
    match error {
        Error::Config(message) => Failure::Usage(message),
        other => other.into(),
    }
}

#[derive(Args)]
pub struct ViewFlags {
    /// A photograph of the table: JPEG, PNG, HEIC, WebP, TIFF, GIF or BMP; repeat for each view
    #[arg(long, value_name = "FILE", num_args = 1..)]
    view: Vec<PathBuf>,
    /// What the question calls each view [default: "View 1", "View 2", ...]
    #[arg(long, value_name = "TEXT", num_args = 1..)]
    label: Vec<String>,
}

impl ViewFlags {
    pub fn open_for(&self, model: &ModelFlags) -> Outcome<Vec<View>> {
        model.options().admit_views(self.view.len(), &self.label)?;
        self.open()
    }

    pub fn open(&self) -> Outcome<Vec<View>> {
        if self.view.is_empty() {
            return Err(Failure::Usage("give at least one photograph with --view".into()));
        }
        View::open_all(&self.view, &self.label).map_err(|error| match error {
            Error::Request(message) => Failure::Usage(message),
            other => other.into(),
        })
    }
}
