//! `worldflow inspect`.

use std::path::PathBuf;

use clap::Args;
use worldflow::{ModelOptions, Progress};

use super::options::ComputeFlags;
use super::{Outcome, print_written};

#[derive(Args)]
pub struct Arguments {
    /// A folder from `generate`, `import` or `train`
    #[arg(value_name = "DATA|RUN")]
    folder: PathBuf,
    /// The page to write
    #[arg(long, value_name = "FILE.html")]
    out: PathBuf,
    /// Show a run's curves alone, and load no model
    #[arg(long)]
    no_predictions: bool,
    #[command(flatten)]
    compute: ComputeFlags,
}

pub fn run(arguments: Arguments, json: bool, progress: Progress) -> Outcome {
    let Arguments { folder, out, no_predictions, compute } = arguments;
    if folder.join("run.json").exists() {
        let model = ModelOptions::checkpoint(&folder).device(compute.device).dtype(compute.dtype);
        worldflow::inspect_run(&folder, (!no_predictions).then_some(&model), &out, progress)?;
    } else {
        worldflow::inspect(&folder, &out, progress)?;
    }
    print_written(&out, json)
}
