//! Which model to load, and how it should answer.

use std::path::PathBuf;

use worldflow_core::{Device, Dtype, Error, Progress, Result};
use worldflow_nn::kernels::Compute;
use worldflow_reason::evidence::{REFERENCE_LABEL, ViewSet};
use worldflow_reason::language::Noun;

use super::lazy::Lazy;
use super::perception::Perception;
use super::view::check_count;
use super::{Answerer, Model, Parts};
use crate::checkpoint::{Checkpoint, Origin, Place};

/// Which model to load, and how it should answer.
#[derive(Clone, Debug)]
#[must_use]
pub struct ModelOptions {
    /// `None` for a backbone alone.
    place: Option<Place>,
    /// `None` for the checkpoint's own.
    pub(super) backbone: Option<String>,
    pub(super) detectors: Vec<String>,
    categories: Vec<String>,
    pub(super) answerer: Option<Answerer>,
    pub(super) risk: Option<f64>,
    pub(super) max_new_tokens: usize,
    pub(super) cache: Option<PathBuf>,
    device: Device,
    dtype: Dtype,
}

impl ModelOptions {
    /// The backbone of the checkpoint that is built in.
    pub const BUILTIN_BACKBONE: &str = "HuggingFaceTB/SmolVLM-256M-Instruct";

    /// The checkpoint that is built in.
    pub fn builtin() -> Self {
        Self::new(Some(Place::Builtin))
    }

    /// A training run's folder, or its export.
    pub fn checkpoint(folder: impl Into<PathBuf>) -> Self {
        Self::new(Some(Place::Folder(folder.into())))
    }

    /// A backbone alone, as it was published: a hub id or a folder.
    pub fn native(backbone: impl Into<String>) -> Self {
        Self::new(None).backbone(backbone)
    }

    fn new(place: Option<Place>) -> Self {
        Self {
            place,
            backbone: None,
            detectors: Vec::new(),
            categories: Vec::new(),
            answerer: None,
            risk: None,
            max_new_tokens: 128,
            cache: None,
            device: Device::Cpu,
            dtype: Dtype::Auto,
        }
    }

    /// Takes the backbone from this hub id or folder. For a checkpoint it must hold the weights that were trained on.
    pub fn backbone(self, backbone: impl Into<String>) -> Self {
        Self { backbone: Some(backbone.into()), ..self }
    }

    /// Takes a detector from this hub id or folder. An OWL-ViT must hold the weights that were trained on. Any others
    /// read photographs, in place of the usual DETR.
    pub fn detector(mut self, detector: impl Into<String>) -> Self {
        self.detectors.push(detector.into());
        self
    }

    /// Adds a category for the evidence answerer, by its name in the singular. Its count is only ever "at least", and
    /// [`Self::risk`] does not cover it. A category that the checkpoint has stays as it was trained.
    pub fn category(mut self, name: impl Into<String>) -> Self {
        self.categories.push(Noun::tidy(&name.into()));
        self
    }

    /// Puts every question to one answerer. By default the evidence answerer takes those that it can parse, and the
    /// backbone alone the rest.
    pub fn answerer(self, answerer: Answerer) -> Self {
        Self { answerer: Some(answerer), ..self }
    }

    /// Widens the intervals, so that a category's true count falls outside with at most this probability on scenes like
    /// those that the checkpoint was calibrated on, which no photograph is. Only the evidence answerer can keep to a risk.
    pub fn risk(self, risk: f64) -> Self {
        Self { risk: Some(risk), ..self }
    }

    /// The most tokens in an answer. The default is 128.
    pub fn max_new_tokens(self, tokens: usize) -> Self {
        Self { max_new_tokens: tokens, ..self }
    }

    /// Keeps what the frozen detector and vision tower make of each picture in this folder, as a run's `features` does.
    /// It saves time when several checkpoints are scored on the same pictures.
    pub fn cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache: Some(folder.into()), ..self }
    }

    /// Where to compute. The default is the CPU.
    pub fn device(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// The type of the backbone's and the detector's arithmetic. The default is [`Dtype::Auto`].
    pub fn dtype(self, dtype: Dtype) -> Self {
        Self { dtype, ..self }
    }

    /// Loads the model, and downloads what is not in the cache. DETR waits for the first photograph. Where the evidence
    /// answerer speaks first, the language model waits for the first question that needs it. Neither waits if it is named.
    pub fn load(&self, progress: Progress) -> Result<Model> {
        let compute = Compute::open(self.device, self.dtype, progress)?;
        let checkpoint = self.open(&compute)?;
        let perception = checkpoint.as_ref().map(|checkpoint| Perception::open(checkpoint, self, &compute, progress));
        let perception = perception.transpose()?.flatten();
        let model = Parts { options: self.clone(), perception, checkpoint, compute, language: Lazy::default() };
        if self.answerer != Some(Answerer::Evidence) && (!model.weighs_evidence() || self.backbone.is_some()) {
            model.language(progress)?;
        }
        Ok(Model(model.into()))
    }

    /// Refuses more views than this model takes, so that none need be decoded first. `labels` may be empty.
    pub fn admit_views(&self, count: usize, labels: &[String]) -> Result<()> {
        self.admit(count.saturating_sub(labels.iter().any(|label| label == REFERENCE_LABEL).into()))
    }

    pub(super) fn admit(&self, evidence_views: usize) -> Result<()> {
        if self.place.is_some() { check_count(evidence_views, ViewSet::CAPACITY, "a checkpoint") } else { Ok(()) }
    }

    /// The checkpoint's categories, and then those that were added by name.
    pub(super) fn nouns(&self, origin: &Origin) -> Vec<Noun> {
        let mut nouns = origin.nouns();
        for name in &self.categories {
            Noun::typed(name, None, &nouns).join(&mut nouns);
        }
        nouns
    }

    /// Reads the checkpoint, if there is one, and refuses what it cannot do. Nothing is downloaded.
    pub(super) fn open(&self, compute: &Compute) -> Result<Option<Checkpoint>> {
        let checkpoint = self.place.as_ref().map(|place| Checkpoint::open(place, &compute.device)).transpose()?;
        let has_perception = checkpoint.as_ref().is_some_and(|own| own.description.origin.perception.is_some());
        let has_names = !self.categories.is_empty();
        let wants_perception =
            self.answerer == Some(Answerer::Evidence) || self.risk.is_some() || !self.detectors.is_empty() || has_names;
        if let Some(name) = self.categories.iter().find(|name| !Noun::is_name(name)) {
            return Err(Error::Config(format!("--category is {name:?}, and must be {}", Noun::RULE)));
        }
        let refusal = match (self.risk, self.answerer) {
            (Some(risk), _) if !(risk > 0.0 && risk < 1.0) => {
                format!("--risk is {risk}, and must be above 0 and below 1")
            }
            (Some(_), Some(Answerer::Generator)) => {
                "the generator cannot keep to a --risk; drop the flag, or use the evidence answerer".into()
            }
            (_, Some(Answerer::Generator)) if has_names => {
                "the generator cannot take a --category; drop the flag, or use the evidence answerer".into()
            }
            (_, Some(answerer)) if (answerer == Answerer::Native) != checkpoint.is_none() => {
                "a backbone alone has only the native answerer, and a checkpoint only the other two".into()
            }
            _ if wants_perception && !has_perception => {
                "this model has no perception, which the evidence answerer, --risk, --category and --detector need; \
                 use a checkpoint that was trained with surface.enabled"
                    .into()
            }
            _ => return Ok(checkpoint),
        };
        Err(Error::Config(refusal))
    }

    /// Describes the model without loading it. Only a [`Self::detector`] that is named may be downloaded.
    pub fn info(&self, progress: Progress) -> Result<super::Info> {
        let compute = Compute::open(self.device, self.dtype, progress)?;
        super::Info::new(self, self.open(&compute)?.as_ref(), &compute, progress)
    }
}
