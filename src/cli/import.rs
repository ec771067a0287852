//! `worldflow import`.

use std::path::PathBuf;

use clap::Args;
use worldflow::Progress;

use super::{Outcome, print_written};

#[derive(Args)]
pub struct Arguments {
    /// A folder with a questions.jsonl, .json or .csv, whose rows have images or a capture, and what to learn from them
    #[arg(long, value_name = "DIR")]
    from: PathBuf,
    /// The folder for the shards
    #[arg(long, value_name = "DATA")]
    out: PathBuf,
}

pub fn run(Arguments { from, out }: Arguments, json: bool, progress: Progress) -> Outcome {
    worldflow::import(from, &out, progress)?;
    print_written(&out, json)
}
