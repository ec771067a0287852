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

mod bench;
mod checkpoint;
mod config;
mod drafter;
mod generate;
mod infer;
mod model;
mod perception;
mod queries;
mod report;
mod simulator;
mod train;

pub use bench::{StreamTimings, Timings, benchmark_detector};
pub use checkpoint::export::export_checkpoint;
pub use config::Config;
pub use generate::Generating;
pub use infer::{
    Answer, Answerer, Capture, Cause, Count, Counts, Front, Generation, Grounds, Hiding, Info, Limits, Model,
    ModelOptions, NextView, Node, Object, Observation, OpenBecause, Sighting, Status, SubsetTokens, Table, Value, View,
    Warning, WarningKind,
};
pub use report::{inspect, inspect_run};
pub use simulator::{Simulator, SimulatorOptions};
pub use train::{Keep, Measure, Stage, StageReport, Training, measure};
pub use worldflow_core::{Device, Dtype, Error, Event, Progress, Result};
pub use worldflow_data::dataset::export::{
    QuestionGroups, ShownGroup, export_questions, export_questions_with_geometry,
};
pub use worldflow_data::dataset::{Split, import};
pub use worldflow_eval::{
    Accuracies, Control, Endpoint, Evaluation, Interval, Intervals, PerView, Provenance, QuestionFile, Scores,
};
pub use worldflow_geometry::{Camera, DepthMap};
pub use worldflow_ranks::Ranks;

#[cfg(doctest)]
#[doc = include_str!("../docs/reference/library.md")]
struct Manual;
