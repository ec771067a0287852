//! What a model knows and takes, for `worldflow info`.

use serde::Serialize;
use worldflow_core::picture::MOST_MEGAPIXELS;
use worldflow_core::{Progress, Result};
use worldflow_nn::kernels::Compute;
use worldflow_reason::evidence::ViewSet;
use worldflow_reason::language::{MAX_WORDS, QUESTION_FORMS};

use super::observation::QUESTION_CHARACTERS;
use super::perception::choose_detectors;
use super::{Answerer, ModelOptions};
use crate::checkpoint::Checkpoint;
use crate::perception::MAX_DETECTIONS;

/// A description of a model, from [`ModelOptions::info`](crate::ModelOptions::info).
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Info {
    /// The release of worldflow.
    pub version: &'static str,
    /// `builtin` or a folder, and `None` for a backbone alone.
    pub checkpoint: Option<String>,
    /// The updates that were made in each stage, with those of any checkpoint that training started from.
    pub updates: Option<[usize; 3]>,
    /// A hub id or a folder.
    pub backbone: String,
    /// The same of the detector that it was trained on, or `None` without perception.
    pub detector: Option<String>,
    /// Every detector: that one, and then those that also read photographs.
    pub detectors: Vec<String>,
    /// Those that it has.
    pub answerers: Vec<Answerer>,
    /// In the singular.
    pub categories: Vec<String>,
    /// An example of each kind of question that the evidence answerer parses.
    pub question_forms: Vec<&'static str>,
    /// What it takes at most.
    pub limits: Limits,
    /// The kinds that this build can compute on.
    pub devices: Vec<&'static str>,
    /// The one that was chosen: `cpu`, or the GPU's name.
    pub device: String,
    /// The type that the frozen models would be multiplied in.
    pub dtype: String,
}

/// The limits of a checkpoint's answerers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Limits {
    /// The most views for the evidence answerer.
    pub evidence_views: usize,
    /// The same, if each has a camera.
    pub posed_views: usize,
    /// The most views for the generator.
    pub generator_views: usize,
    /// The most objects that one view confirms.
    pub objects_per_view: usize,
    /// The most words that the evidence answerer reads.
    pub question_words: usize,
    /// The most characters in any question.
    pub question_characters: usize,
    /// The most megapixels in a photograph's file.
    pub megapixels: u64,
    /// The lowest risk that the checkpoint's calibration supports.
    pub least_risk: Option<f64>,
}

impl Info {
    pub(super) fn new(
        options: &ModelOptions,
        checkpoint: Option<&Checkpoint>,
        compute: &Compute,
        progress: Progress,
    ) -> Result<Self> {
        let origin = checkpoint.map(|checkpoint| &checkpoint.description.origin);
        let mut detectors = Vec::new();
        if let Some(perception) = origin.and_then(|origin| origin.perception.as_ref()) {
            let (elsewhere, others) = choose_detectors(perception, &options.detectors, progress)?;
            detectors = [vec![elsewhere.unwrap_or_else(|| perception.detector.name.clone())], others].concat();
        }
        let detector = detectors.first().cloned();
        let backbone = options.backbone.clone().or_else(|| Some(origin?.backbone.name.clone()));
        Ok(Self {
            version: env!("CARGO_PKG_VERSION"),
            checkpoint: checkpoint.map(|checkpoint| checkpoint.place.path().display().to_string()),
            updates: checkpoint.map(|checkpoint| checkpoint.description.all_updates()),
            backbone: backbone.unwrap_or_default(),
            answerers: match (origin, &detector) {
                (None, _) => vec![Answerer::Native],
                (_, None) => vec![Answerer::Generator],
                _ if checkpoint.is_some_and(|own| !own.has_generator()) => vec![Answerer::Evidence],
                _ => vec![Answerer::Evidence, Answerer::Generator],
            },
            categories: origin.iter().flat_map(|origin| options.nouns(origin)).map(|noun| noun.singular).collect(),
            question_forms: if detector.is_some() { QUESTION_FORMS.into() } else { Vec::new() },
            detector,
            detectors,
            limits: Limits {
                evidence_views: ViewSet::CAPACITY,
                posed_views: super::stream::MOST_STREAMED,
                generator_views: ViewSet::CAPACITY,
                objects_per_view: MAX_DETECTIONS,
                question_words: MAX_WORDS,
                question_characters: QUESTION_CHARACTERS,
                megapixels: MOST_MEGAPIXELS,
                least_risk: checkpoint.and_then(|checkpoint| checkpoint.calibration()?.least_risk()),
            },
            devices: ["cpu"].into_iter().chain(cfg!(feature = "wgpu").then_some("wgpu")).collect(),
            device: compute.name().to_owned(),
            dtype: compute.dtype.to_string(),
        })
    }
}
