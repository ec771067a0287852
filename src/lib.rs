//! WorldFlow (arXiv 2609.32456) answers questions about a table from a few photographs, and says only what they
//! prove: "exactly 2", "at least 2", or "cannot be determined".
//!
//! [`Generating`] or [`import`] makes data, [`Training`] trains on it, [`export_checkpoint`] packs the result, and a [`Model`]
//! answers. The whole path, on a toy backbone that needs no download:
//!
//! ```
//! use worldflow::{Config, ModelOptions, Training, View};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let run = folder.path();
//! Training::new(Config::load("tiny")?, run).max_steps(1).run(&|_| ())?;
//!
//! let model = ModelOptions::checkpoint(run).load(&|_| ())?;
//! let view = View::from_rgb(64, 64, vec![127; 64 * 64 * 3], "View 1")?;
//! let answer = model.observe(&[view])?.ask("How many mugs are on the table?")?;
//! assert_eq!(answer.answerer, worldflow::Answerer::Evidence);
//! # Ok::<(), worldflow::Error>(())
//! ```

#![warn(missing_docs)]
#![deny(unsafe_code)]

mod backbone;
mod bench;
mod bits;
mod bounds;
mod checkpoint;
mod config;
mod dataset;
mod detector;
mod device;
mod error;
mod eval;
mod evidence;
mod files;
#[cfg(test)]
mod fuzz;
mod generate;
mod http;
mod hub;
mod infer;
#[allow(unsafe_code)]
mod kernels;
mod language;
mod lines;
mod model;
mod output;
mod page;
mod perception;
mod picture;
mod progress;
mod queries;
mod random;
mod ranks;
mod report;
mod rows;
mod scene;
mod spelling;
mod surface;
mod tensors;
mod train;
mod weights;

pub use bench::{Timings, benchmark_detector};
pub use checkpoint::export::export_checkpoint;
pub use config::Config;
pub use dataset::export::export_questions;
pub use dataset::{Split, import};
pub use device::{Device, Dtype};
pub use error::{Error, Result};
pub use eval::{
    Accuracies, Control, Endpoint, Evaluation, Interval, Intervals, PerView, Provenance, QuestionFile, Scores,
};
pub use generate::Generating;
pub use infer::{
    Answer, Answerer, Count, Counts, Generation, Grounds, Hiding, Info, Limits, Model, ModelOptions, NextView, Node,
    Object, Observation, OpenBecause, Sighting, Status, Value, View, Warning,
};
pub use progress::{Event, Progress};
pub use ranks::Ranks;
pub use report::{inspect, inspect_run};
pub use train::{Measure, Stage, StageReport, Training};
// For the command alone, and no part of the API.
#[doc(hidden)]
pub use {
    kernels::keep_freed_memory,
    lines::LINE_MEGABYTES,
    output::Staging,
    rows::{Fields, Row, rows, without_image_tags},
    spelling::with_nearest,
};
