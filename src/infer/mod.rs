//! A loaded model, and the answers that it gives. It sees pixels, labels and the question, and nothing else.

mod answer;
mod generator;
mod view;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

pub use answer::{Answer, Answerer, Generation, Warning};
use generator::Generator;
use image::RgbImage;
pub use view::View;
pub(crate) use view::check as check_views;

use crate::backbone::{Adapter, Loaded, Optics, Prefilled, Prefix, ViewFeatures, see_rounded};
use crate::compute::{Compute, Device, Dtype};
use crate::error::{Error, Result};
use crate::files::checksum;
use crate::model::checkpoint::{Checkpoint, Description};
use crate::progress::Progress;

/// How many images keep their features in memory, for questions that show them again.
const REMEMBERED_VIEWS: usize = 16;

/// Which model to load, and how it should answer.
#[derive(Clone, Debug)]
#[must_use]
pub struct ModelOptions {
    source: Source,
    backbone: Option<String>,
    max_new_tokens: usize,
    device: Device,
    dtype: Dtype,
}

#[derive(Clone, Debug)]
enum Source {
    Checkpoint(PathBuf),
    Native(String),
}

impl ModelOptions {
    /// A training run's folder, or its export.
    pub fn checkpoint(folder: impl Into<PathBuf>) -> Self {
        Self::new(Source::Checkpoint(folder.into()))
    }

    /// A backbone alone, as it was published: a hub id or a folder.
    pub fn native(backbone: impl Into<String>) -> Self {
        Self::new(Source::Native(backbone.into()))
    }

    fn new(source: Source) -> Self {
        Self { source, backbone: None, max_new_tokens: 128, device: Device::Cpu, dtype: Dtype::Auto }
    }

    /// Takes the backbone from this hub id or folder. For a checkpoint it must hold the weights that were trained on.
    pub fn backbone(self, backbone: impl Into<String>) -> Self {
        Self { backbone: Some(backbone.into()), ..self }
    }

    /// The most tokens in an answer. The default is 128.
    pub fn max_new_tokens(self, tokens: usize) -> Self {
        Self { max_new_tokens: tokens, ..self }
    }

    /// Where to compute. The default is the CPU.
    pub fn device(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// The type of the backbone's arithmetic. The default is [`Dtype::Auto`].
    pub fn dtype(self, dtype: Dtype) -> Self {
        Self { dtype, ..self }
    }

    /// Loads the model, and downloads its backbone if that is not in the cache.
    pub fn load(&self, progress: Progress) -> Result<Model> {
        let (compute, elsewhere) = (Compute::open(self.device, self.dtype, progress)?, self.backbone.as_deref());
        let mut stored = None;
        let (backbone, generator) = match &self.source {
            Source::Native(name) => (Loaded::open(elsewhere.unwrap_or(name), None, &compute, progress)?, None),
            Source::Checkpoint(folder) => {
                let checkpoint = Checkpoint::open(folder, &compute.device)?;
                let backbone = Loaded::reopen(&checkpoint.description.origin.backbone, elsewhere, &compute, progress)?;
                stored = Some((folder.clone(), checkpoint.description.clone()));
                let generator =
                    Generator::new(checkpoint, &*backbone.model).map_err(|fault| Error::file(folder, fault))?;
                (backbone, Some(generator))
            }
        };
        backbone.load_all()?;
        let max_new_tokens = self.max_new_tokens;
        let (no_adapter, remembered) = (Adapter::default(), Mutex::default());
        Ok(Model { backbone, generator, stored, no_adapter, max_new_tokens, remembered })
    }
}

/// A model that is ready to answer.
///
/// ```no_run
/// use worldflow::{ModelOptions, View};
///
/// let model = ModelOptions::checkpoint("runs/quick").load(&|_| ())?;
/// let views = [View::open("left.jpg", "View 1")?, View::open("right.jpg", "View 2")?];
/// let table = model.observe(&views)?;
/// println!("{}", table.ask("How many mugs are on the table?")?.answer);
/// # Ok::<(), worldflow::Error>(())
/// ```
pub struct Model {
    backbone: Loaded,
    /// `None` for a backbone alone.
    generator: Option<Generator>,
    /// The checkpoint's folder, and what it says of itself.
    stored: Option<(PathBuf, Description)>,
    no_adapter: Adapter,
    max_new_tokens: usize,
    remembered: Mutex<VecDeque<(String, ViewFeatures)>>,
}

impl Model {
    /// Reads the views once, for any number of questions.
    pub fn observe(&self, views: &[View]) -> Result<Observation<'_>> {
        let (backbone, features) = (&*self.backbone.model, self.features(views)?);
        let (subset_tokens, adapter) = match &self.generator {
            Some(generator) => {
                let tokens = generator.subset_tokens(backbone, views, &features)?;
                (Some(tokens.projected.flatten(0, 1)), &generator.adapter)
            }
            None => (None, &self.no_adapter),
        };
        let labels: Vec<String> = views.iter().map(|view| view.label.clone()).collect();
        let prefilled = Prefilled::new(backbone, adapter, &Prefix::new(backbone, &labels, &features, subset_tokens)?)?;
        Ok(Observation { model: self, labels, prefilled })
    }

    /// Writes the lattice of `views` as a safetensors file: `subset_tokens` `[subsets, 4, width]`, `projected_tokens`
    /// `[subsets, 4, language width]`, and `members` `[subsets, views]`, one or zero.
    pub fn export_tokens(&self, views: &[View], out: impl AsRef<Path>) -> Result<()> {
        let Some(generator) = &self.generator else {
            return Err(Error::Request("a backbone alone has no subset tokens; load a checkpoint".into()));
        };
        generator.subset_tokens(&*self.backbone.model, views, &self.features(views)?)?.write(out.as_ref())
    }

    /// What decides its answers: the backbone, the checkpoint, and the most tokens in an answer.
    pub(crate) fn origin(&self) -> (&Loaded, Option<&(PathBuf, Description)>, usize) {
        (&self.backbone, self.stored.as_ref(), self.max_new_tokens)
    }

    /// Checks the views before any is encoded.
    fn features(&self, views: &[View]) -> Result<Vec<ViewFeatures>> {
        check_views(views)?;
        if self.generator.is_some() {
            generator::check(views)?;
        }
        Ok(views.iter().map(|view| self.see(&view.image)).collect())
    }

    fn see(&self, image: &RgbImage) -> ViewFeatures {
        let key = format!("{} {}", checksum(image), image.width());
        let remembered = || self.remembered.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, features)) = remembered().iter().find(|(known, _)| *known == key) {
            return features.clone();
        }
        let backbone = &*self.backbone.model;
        let features = backbone.run(|| match &self.generator {
            Some(generator) => see_rounded(backbone, image, generator.optics, &generator.adapter),
            None => backbone.see(image, Optics::default(), &self.no_adapter),
        });
        let mut remembered = remembered();
        remembered.truncate(REMEMBERED_VIEWS - 1);
        remembered.push_front((key, features.clone()));
        features
    }
}

/// Views that a model has read.
pub struct Observation<'a> {
    model: &'a Model,
    labels: Vec<String>,
    prefilled: Prefilled<'a>,
}

impl Observation<'_> {
    /// Answers one question. Earlier questions have no bearing on it.
    pub fn ask(&self, question: &str) -> Result<Answer> {
        if question.trim().is_empty() {
            return Err(Error::Request("the question is empty".into()));
        }
        let (chat, generator) = (self.model.backbone.model.chat(), self.model.generator.as_ref());
        let generation = self.prefilled.reply(chat.question(&self.labels, question)?, self.model.max_new_tokens)?;
        let finished = generation.token_ids.last().is_some_and(|&token| chat.stops_at(token));
        let untrained = generator.is_some_and(|generator| !generator.trained);
        let warnings = [untrained.then(Warning::untrained_generator), (!finished).then(Warning::answer_cut_short)];
        Ok(Answer {
            answer: chat.decode(&generation.token_ids)?.trim().to_owned(),
            answerer: if generator.is_some() { Answerer::Generator } else { Answerer::Native },
            warnings: warnings.into_iter().flatten().collect(),
            generation: Some(generation),
        })
    }

    /// Lists what the views confirm.
    pub fn describe(&self) -> Result<Answer> {
        self.ask(&match &self.model.generator {
            Some(Generator { categories, .. }) => {
                format!(
                    "Which of these are on the table: {}? List the confirmed, possible and excluded ones.",
                    categories.join(", ")
                )
            }
            None => "Which objects are on the table?".to_owned(),
        })
    }
}
