//! `worldflow infer`.

use std::path::PathBuf;

use clap::Args;
use worldflow::{Answer, Observation, Progress};

use super::options::{ModelFlags, ViewFlags};
use super::{Outcome, batch, print, print_json};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    views: ViewFlags,
    /// What to ask; without one, list what the views confirm
    #[arg(long, value_name = "TEXT")]
    question: Option<String>,
    /// Answer each row of a JSONL file, or of standard input for -
    #[arg(long, value_name = "FILE.jsonl|-", conflicts_with_all = ["view", "label", "question"])]
    batch: Option<PathBuf>,
    #[command(flatten)]
    model: ModelFlags,
}

pub fn run(arguments: Arguments, json: bool, progress: Progress) -> Outcome {
    if let Some(file) = &arguments.batch {
        return batch::run(file, &arguments.model, progress);
    }
    let views = arguments.views.open()?;
    let answer = ask(&arguments.model.load(progress)?.observe(&views)?, arguments.question.as_deref())?;
    if json {
        return print_json(&answer);
    }
    for warning in &answer.warnings {
        eprintln!("warning: {}", warning.message);
    }
    print(answer.answer)
}

pub fn ask(observation: &Observation, question: Option<&str>) -> worldflow::Result<Answer> {
    question.map_or_else(|| observation.describe(), |question| observation.ask(question))
}
