//! A loaded model, and the answers that it gives. It sees pixels, labels and the question, and nothing else.

mod answer;
mod generator;
mod grounds;
mod info;
mod language;
mod observation;
mod options;
mod remembered;
mod survey;
mod surveying;
#[cfg(test)]
mod tests;
mod view;

use std::path::Path;

pub use answer::{Answer, Answerer, Generation, Warning};
pub use grounds::{Count, Counts, Grounds, Hiding, NextView, Node, Object, OpenBecause, Sighting, Status, Value};
pub use info::{Info, Limits};
use language::{Deferred, Language};
pub use observation::Observation;
pub use options::ModelOptions;
pub(crate) use survey::Survey;
use surveying::Surveying;
pub use view::View;
pub(crate) use view::check as check_views;

use crate::backbone::Loaded;
use crate::compute::Compute;
use crate::error::{Error, Result};
use crate::language::Noun;
use crate::model::checkpoint::Checkpoint;
use crate::progress::Progress;

/// A model that is ready to answer. One model serves any number of tables, from any number of threads.
///
/// ```no_run
/// use worldflow::{ModelOptions, View};
///
/// let model = ModelOptions::builtin().load(&|_| ())?;
/// let mut table = model.begin();
/// table.add(View::open("left.jpg", "View 1")?)?;
/// table.add(View::open("right.jpg", "View 2")?)?;
/// println!("{}", table.ask("How many mugs are on the table?")?.answer);
/// # Ok::<(), worldflow::Error>(())
/// ```
pub struct Model {
    options: ModelOptions,
    compute: Compute,
    /// `None` for a backbone alone.
    checkpoint: Option<Checkpoint>,
    /// `None` without a surface branch.
    surveying: Option<Surveying>,
    language: Deferred,
}

/// What decides a model's answers.
pub(crate) struct Makeup<'a> {
    pub checkpoint: Option<&'a Checkpoint>,
    pub compute: &'a Compute,
    pub answerer: Option<Answerer>,
    pub risk: Option<f64>,
    pub max_new_tokens: usize,
    /// The categories that were added by name.
    pub untrained: &'a [Noun],
}

impl Model {
    /// A table that has no views yet.
    pub fn begin(&self) -> Observation<'_> {
        Observation::new(self)
    }

    /// Reads the views once, for any number of questions.
    pub fn observe(&self, views: &[View]) -> Result<Observation<'_>> {
        let mut observation = self.begin();
        observation.add_all(views).map(|()| observation)
    }

    /// Writes the lattice of `views` as a safetensors file: `subset_tokens` `[subsets, 4, width]`, `projected_tokens`
    /// `[subsets, 4, language width]`, and `members` `[subsets, views]`, one or zero.
    pub fn export_tokens(&self, views: &[View], out: impl AsRef<Path>) -> Result<()> {
        let language = self.language(&|_| ())?;
        let Some(generator) = &language.generator else {
            return Err(Error::Request("a backbone alone has no subset tokens; load a checkpoint".into()));
        };
        let mut observation = self.begin();
        observation.require_evidence(views)?;
        views.iter().try_for_each(|view| observation.add(view.clone()))?;
        let (features, evidence) = (observation.features(language), observation.survey().map(Survey::lattice));
        let tokens = generator.subset_tokens(&*language.backbone.model, views, &features, evidence.as_ref())?;
        generator.write(tokens, out.as_ref())
    }

    pub(crate) fn makeup(&self) -> Makeup<'_> {
        let ModelOptions { answerer, risk, max_new_tokens, .. } = self.options;
        let checkpoint = self.checkpoint.as_ref();
        let untrained = (self.surveying.as_ref().zip(checkpoint))
            .map_or(&[][..], |(own, checkpoint)| &own.nouns[checkpoint.description.origin.categories.len()..]);
        Makeup { checkpoint, compute: &self.compute, answerer, risk, max_new_tokens, untrained }
    }

    pub(crate) fn backbone(&self) -> Result<&Loaded> {
        Ok(&self.language(&|_| ())?.backbone)
    }

    fn language(&self, progress: Progress) -> Result<&Language> {
        self.language.get(self.checkpoint.as_ref(), &self.compute, progress)
    }

    /// Whether a question goes to the evidence answerer first.
    fn weighs_evidence(&self) -> bool {
        self.surveying.is_some() && self.options.answerer != Some(Answerer::Generator)
    }
}
