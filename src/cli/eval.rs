//! `worldflow eval`.

use std::path::PathBuf;

use clap::Args;
use worldflow::{Progress, Split};

use super::options::ModelFlags;
use super::{Outcome, print, print_json};

#[derive(Args)]
pub struct Arguments {
    /// A folder from `generate`
    #[arg(long, value_name = "DATA")]
    data: PathBuf,
    /// Choose on dev, and report on test
    #[arg(long, default_value = "dev")]
    split: Split,
    #[command(flatten)]
    model: ModelFlags,
}

pub fn run(arguments: Arguments, json: bool, progress: Progress) -> Outcome {
    let scores = worldflow::evaluate(&arguments.model.load(progress)?, &arguments.data, arguments.split, progress)?;
    if json {
        return print_json(&scores);
    }
    let totals = [("overall", Some(scores.overall)), ("seen", scores.seen), ("unseen", scores.unseen)];
    let tasks = scores.tasks.iter().map(|(task, accuracy)| (task.as_str(), Some(*accuracy)));
    for (name, accuracy) in totals.into_iter().chain(tasks).chain([("commonest answer", Some(scores.commonest))]) {
        accuracy.map_or(Ok(()), |accuracy| print(format_args!("{name:<18} {:>5.1}%", 100.0 * accuracy)))?;
    }
    print(format_args!("{} questions", scores.n))
}
