//! Generated questions, their scores, and the simulator.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pyo3::prelude::*;
use worldflow::{Config, Evaluation, Generating, QuestionGroups, SimulatorOptions, Split};

use crate::view::View;
use crate::{detached, json};

#[pyfunction]
pub fn generate(
    py: Python<'_>,
    config: PathBuf,
    settings: Vec<(String, String)>,
    splits: Vec<String>,
    out: PathBuf,
) -> PyResult<()> {
    detached(py, |progress| {
        let config = settings.iter().try_fold(Config::load(config)?, |config, (key, value)| config.set(key, value))?;
        let splits = splits.iter().map(|split| split.parse()).collect::<worldflow::Result<Vec<Split>>>()?;
        Generating::new(config, out).splits(splits).run(progress)
    })
}

#[pyfunction]
pub fn score(py: Python<'_>, data: PathBuf, split: &str, answers: BTreeMap<String, String>) -> PyResult<String> {
    detached(py, |_| Ok(json(&Evaluation::open(data, split.parse()?)?.score_answers(&answers, &|_| ())?)))
}

#[pyclass(frozen)]
pub struct Groups(QuestionGroups);

#[pymethods]
impl Groups {
    #[new]
    fn new(py: Python<'_>, data: PathBuf, split: &str) -> PyResult<Self> {
        detached(py, |_| QuestionGroups::open(data, split.parse()?)).map(Self)
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    /// The files of its pictures, its questions and its evidence.
    fn get(&self, py: Python<'_>, index: usize) -> PyResult<(Vec<Vec<u8>>, String, String)> {
        detached(py, |_| self.0.get(index).map(|group| (group.pictures, json(&group.questions), json(&group.evidence))))
    }
}

#[pyclass]
pub struct Simulator(worldflow::Simulator);

#[pymethods]
impl Simulator {
    #[new]
    fn new(py: Python<'_>, seed: u64, index: usize, freestanding: bool) -> PyResult<Self> {
        detached(py, |_| SimulatorOptions::new(seed, index).freestanding(freestanding).fixed_lens().build()).map(Self)
    }

    fn random_view(&mut self, py: Python<'_>, number: usize) -> PyResult<View> {
        detached(py, |_| self.0.random_view(number)).map(View)
    }

    fn view_from(&mut self, py: Python<'_>, pose: [[f32; 4]; 4]) -> PyResult<View> {
        detached(py, |_| self.0.view_from(pose)).map(View)
    }

    fn truth(&self) -> BTreeMap<String, usize> {
        self.0.truth()
    }
}
