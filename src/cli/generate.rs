//! `worldflow generate`.

use std::path::PathBuf;

use clap::Args;
use worldflow::{Progress, Split};

use super::options::ConfigFlags;
use super::{Outcome, print_written};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    config: ConfigFlags,
    /// The folder for the shards
    #[arg(long, value_name = "DATA")]
    out: PathBuf,
    /// Which splits to make
    #[arg(long, value_delimiter = ',', default_value = "train,dev,test")]
    splits: Vec<Split>,
}

pub fn run(arguments: Arguments, json: bool, progress: Progress) -> Outcome {
    worldflow::generate(&arguments.config.load()?, &arguments.out, &arguments.splits, progress)?;
    print_written(&arguments.out, json)
}
