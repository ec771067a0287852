//! A model, its tables and their answers.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use worldflow::{Answerer, Capture, Error, ModelOptions, Observation};

use crate::view::{View, bytes};
use crate::{detached, json};

#[pyclass(frozen)]
pub struct Model(worldflow::Model);

/// Its answers share the observation, for their reports, until a view is added.
#[pyclass(frozen)]
pub struct Table(Mutex<Arc<Observation>>);

#[pyclass(frozen)]
pub struct Answer {
    observation: Arc<Observation>,
    question: Option<String>,
    answer: worldflow::Answer,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Options {
    checkpoint: Option<PathBuf>,
    device: String,
    dtype: String,
    categories: Vec<String>,
    answerer: String,
    risk: Option<f64>,
    backbone: Option<String>,
    detectors: Vec<String>,
    max_new_tokens: usize,
}

/// The shape and the floats of each, by name.
type Arrays = BTreeMap<&'static str, (Vec<usize>, Vec<u8>)>;

impl Options {
    fn parsed(self) -> worldflow::Result<ModelOptions> {
        let mut options = match (&*self.answerer, self.checkpoint) {
            ("native", None) => ModelOptions::native(ModelOptions::BUILTIN_BACKBONE),
            (_, checkpoint) => checkpoint.map_or_else(ModelOptions::builtin, ModelOptions::checkpoint),
        };
        options = match &*self.answerer {
            "auto" => options,
            "evidence" => options.answerer(Answerer::Evidence),
            "generator" => options.answerer(Answerer::Generator),
            "native" => options.answerer(Answerer::Native),
            other => return Err(Error::Config(format!("{other:?} is none of auto, evidence, generator and native"))),
        };
        options = self.categories.into_iter().fold(options, ModelOptions::category);
        options = self.detectors.into_iter().fold(options, ModelOptions::detector);
        options = self.backbone.into_iter().fold(options, ModelOptions::backbone);
        options = self.risk.into_iter().fold(options, ModelOptions::risk);
        Ok(options.device(self.device.parse()?).dtype(self.dtype.parse()?).max_new_tokens(self.max_new_tokens))
    }
}

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python<'_>, options: Options) -> PyResult<Self> {
        detached(py, |progress| options.parsed()?.load(progress)).map(Self)
    }

    fn begin(&self) -> Table {
        Table(Arc::new(self.0.begin()).into())
    }

    fn open_capture(&self, py: Python<'_>, path: PathBuf, max_views: Option<usize>) -> PyResult<Table> {
        let observed =
            detached(py, |progress| self.0.observe_capture(&Capture::open(path, max_views, progress)?, progress));
        Ok(Table(Arc::new(observed?).into()))
    }
}

impl Table {
    /// Only without the GIL, which the holder may need for its progress.
    fn lock(&self) -> MutexGuard<'_, Arc<Observation>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn snapshot(&self) -> Arc<Observation> {
        self.lock().clone()
    }
}

#[pymethods]
impl Table {
    fn next_label(&self, py: Python<'_>) -> String {
        py.detach(|| self.lock().next_label())
    }

    fn add(&self, py: Python<'_>, view: &View) -> PyResult<()> {
        detached(py, |progress| Arc::make_mut(&mut self.lock()).add_with(view.0.clone(), progress))
    }

    fn restrict_to(&self, py: Python<'_>, corners: [[f32; 3]; 4]) -> PyResult<()> {
        detached(py, |_| Arc::make_mut(&mut self.lock()).restrict_to(corners))
    }

    fn ask(&self, py: Python<'_>, question: Option<String>) -> PyResult<Answer> {
        detached(py, |progress| {
            let observation = self.snapshot();
            let answer = question
                .as_ref()
                .map_or_else(|| observation.describe(), |text| observation.ask_with(text, progress))?;
            Ok(Answer { observation, question, answer })
        })
    }

    fn subset_tokens(&self, py: Python<'_>) -> PyResult<Arrays> {
        let tokens = detached(py, |progress| self.snapshot().subset_tokens(progress))?;
        Ok(tokens.arrays.into_iter().map(|(name, (shape, values))| (name, (shape, bytes(&values)))).collect())
    }
}

#[pymethods]
impl Answer {
    fn json(&self) -> String {
        json(&self.answer)
    }

    fn report(&self, py: Python<'_>) -> PyResult<String> {
        detached(py, |_| self.observation.report(self.question.as_deref(), &self.answer))
    }
}
