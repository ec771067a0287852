//! `worldflow infer`.

use std::num::NonZero;
use std::path::PathBuf;

use clap::Args;
use worldflow::{Answer, Capture, Observation, Progress};

use super::options::{ModelFlags, ViewFlags};
use super::{Outcome, batch, grounds, print, print_json};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    views: ViewFlags,
    /// Views with cameras and depth: a capture.json, a transforms.json, a COLMAP model, a BOP scene or a TUM sequence
    #[arg(long, value_name = "PATH", conflicts_with_all = ["view", "label", "batch"])]
    capture: Option<PathBuf>,
    /// Take this many sharp, well-spread frames of the capture [default: 16, or all of a capture.json]
    #[arg(long, value_name = "N", requires = "capture")]
    max_views: Option<NonZero<usize>>,
    /// What to ask; without one, list what the views confirm
    #[arg(long, value_name = "TEXT")]
    question: Option<String>,
    /// Write a page with the views, their detections, the hidden space and the lattice
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Answer each row of a JSONL, JSON or CSV file, or of standard input for -
    #[arg(long, value_name = "FILE.jsonl|-", conflicts_with_all = ["view", "label", "question", "report"])]
    batch: Option<PathBuf>,
    #[command(flatten)]
    model: ModelFlags,
}

pub fn run(arguments: Arguments, json: bool, progress: Progress) -> Outcome {
    if let Some(file) = &arguments.batch {
        return batch::run(file, &arguments.model, progress);
    }
    let capture = arguments.capture.map(|path| Capture::open(path, arguments.max_views.map(NonZero::get), progress));
    let capture = capture.transpose()?;
    let observation = match &capture {
        Some(capture) => arguments.model.load(progress)?.observe_capture(capture, progress)?,
        None => {
            let views = arguments.views.open_for(&arguments.model)?;
            arguments.model.load(progress)?.observe_with(&views, progress)?
        }
    };
    let question = arguments.question.as_deref().or(capture.as_ref().and_then(Capture::question));
    let answer = ask(&observation, question, progress)?;
    if json { print_json(&answer) } else { show(&answer) }?;
    Ok(arguments.report.map_or(Ok(()), |out| observation.write_report(question, &answer, out))?)
}

pub fn show(answer: &Answer) -> Outcome {
    answer.warnings.iter().for_each(|warning| eprintln!("warning: {}", warning.message));
    print(&answer.answer)?;
    answer.grounds.iter().flat_map(grounds::lines).try_for_each(|line| print(format_args!("  {line}")))
}

pub fn ask(observation: &Observation, question: Option<&str>, progress: Progress) -> worldflow::Result<Answer> {
    question.map_or_else(|| observation.describe(), |question| observation.ask_with(question, progress))
}
