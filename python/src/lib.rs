//! `worldflow._native`: the Rust library, with bytes and JSON for data. `python/worldflow` gives those their types.

mod data;
mod model;
mod view;

use std::io::ErrorKind;

use pyo3::exceptions::{PyFileNotFoundError, PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use serde::Serialize;
use worldflow::{Error, Event, Progress};

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::data::{Groups, Simulator, generate, score};
    #[pymodule_export]
    use super::model::{Answer, Model, Table};
    #[pymodule_export]
    use super::view::View;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

/// Runs `work` without the GIL, and turns its error into an exception.
fn detached<T: Send>(py: Python<'_>, work: impl FnOnce(Progress) -> worldflow::Result<T> + Send) -> PyResult<T> {
    py.detach(|| work(&show)).map_err(|error| {
        let message = error.to_string();
        match error {
            Error::File { path, .. } => match path.metadata().map_err(|fault| fault.kind()) {
                Err(ErrorKind::NotFound) => PyFileNotFoundError::new_err(message),
                _ => PyOSError::new_err(message),
            },
            Error::Config(_) | Error::Request(_) | Error::Question { .. } => PyValueError::new_err(message),
            _ => PyRuntimeError::new_err(message),
        }
    })
}

/// Progress that cannot be shown does not stop the work.
fn show(event: Event) {
    _ = Python::try_attach(|py| {
        let progress = py.import("worldflow._progress")?;
        match event {
            Event::Advanced { job, done, total, .. } => progress.call_method1("advance", (job, done, total)).map(drop),
            Event::Notice(text) => progress.call_method1("notice", (text,)).map(drop),
            _ => Ok(()),
        }
    });
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the library's types have only text for keys")
}
