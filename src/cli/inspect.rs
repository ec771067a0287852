//! `worldflow inspect`.

use std::path::PathBuf;

use clap::Args;
use worldflow::Progress;

use super::{Outcome, print_written};

#[derive(Args)]
pub struct Arguments {
    /// A folder from `generate`
    #[arg(value_name = "DATA")]
    data: PathBuf,
    /// The page to write
    #[arg(long, value_name = "FILE.html")]
    out: PathBuf,
}

pub fn run(arguments: Arguments, json: bool, progress: Progress) -> Outcome {
    worldflow::inspect(&arguments.data, &arguments.out, progress)?;
    print_written(&arguments.out, json)
}
