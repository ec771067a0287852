//! A loaded model, and the answers that it gives. It sees pixels, labels, the question, and any cameras and
//! depth that are given, and nothing else.

mod answer;
mod cache;
mod capture;
mod evidence;
mod fusion;
mod generator;
mod grounds;
mod info;
mod language;
mod lazy;
mod observation;
mod options;
mod perception;
mod scoring;
mod stream;
mod table;
#[cfg(test)]
pub(crate) mod tests;
mod tokens;
mod view;
mod warning;

use std::sync::Arc;

pub use answer::{Answer, Answerer, Generation};
pub use capture::Capture;
pub(crate) use fusion::{Fusion, open_cells};
pub use grounds::{
    Count, Counts, Grounds, Hiding, NextView, Node, Object, OpenBecause, Sighting, Status, Table, Value,
};
pub use info::{Info, Limits};
use language::Language;
use lazy::Lazy;
pub use observation::Observation;
pub use options::ModelOptions;
use perception::Perception;
pub(crate) use table::TableEvidence;
pub use tokens::SubsetTokens;
pub use view::View;
pub(crate) use view::check as check_views;
pub use warning::{Warning, WarningKind};
use worldflow_core::{Progress, Result};
pub use worldflow_geometry::posed::{Cause, Front};
use worldflow_nn::backbone::LoadedBackbone;
use worldflow_nn::kernels::Compute;

use crate::checkpoint::Checkpoint;

/// A model that is ready to answer. One model serves any number of tables, from any number of threads.
/// A clone shares it.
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
#[derive(Clone)]
pub struct Model(pub(crate) Arc<Parts>);

pub(crate) struct Parts {
    options: ModelOptions,
    compute: Compute,
    /// `None` for a backbone alone.
    checkpoint: Option<Checkpoint>,
    /// `None` without perception.
    perception: Option<Perception>,
    language: Lazy<Language>,
}

impl Model {
    /// A table that has no views yet.
    pub fn begin(&self) -> Observation {
        Observation::new(self.0.clone())
    }

    /// Reads the views once, for any number of questions.
    pub fn observe(&self, views: &[View]) -> Result<Observation> {
        self.observe_with(views, &|_| ())
    }

    /// As [`Self::observe`], with the progress of any download that the views call for.
    pub fn observe_with(&self, views: &[View], progress: Progress) -> Result<Observation> {
        let observation = Observation::of(&self.0, views, progress)?;
        // A language model that must answer reads the views now.
        (!self.0.weighs_evidence()).then(|| observation.prefill(progress)).transpose()?;
        Ok(observation)
    }
}

impl Parts {
    pub(crate) fn backbone(&self) -> Result<&LoadedBackbone> {
        Ok(&self.language(&|_| ())?.backbone)
    }

    fn language(&self, progress: Progress) -> Result<&Language> {
        let (checkpoint, name) = (self.checkpoint.as_ref(), self.options.backbone.as_deref());
        self.language.get_or_load(|| Language::open(checkpoint, name, self.has_generator(), &self.compute, progress))
    }

    /// Whether the language model speaks as the generator. One that has learned only the benchmark's tasks gives any
    /// other question a verdict that means nothing, so the backbone alone takes what the evidence answerer cannot.
    fn has_generator(&self) -> bool {
        self.checkpoint.as_ref().is_some_and(|own| !self.weighs_evidence() || own.description.has_own_questions())
    }

    /// Whether a question goes to the evidence answerer first.
    fn weighs_evidence(&self) -> bool {
        self.perception.is_some() && self.options.answerer != Some(Answerer::Generator)
    }
}
