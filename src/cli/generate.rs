//! `worldflow generate`.

use std::path::PathBuf;

use clap::Args;
use worldflow::{Generating, Progress, Ranks, Split};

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
    /// A folder of glTF, GLB and OBJ meshes to add, listed in its assets.toml
    #[arg(long, value_name = "DIR")]
    assets: Option<PathBuf>,
    /// Make only part I of N, counted from 0; the parts' folders can be copied together
    #[arg(long, value_name = "I/N", default_value = "0/1", value_parser = part)]
    shard: (usize, usize),
}

pub fn run(arguments: Arguments, json: bool, ranks: Ranks, progress: Progress) -> Outcome {
    let Arguments { config, out, splits, assets, shard: (index, parts) } = arguments;
    let generating = Generating::new(config.load()?, &out).splits(splits).shard(index, parts).ranks(ranks);
    assets.into_iter().fold(generating, Generating::assets).run(progress)?;
    if ranks.is_first() { print_written(&out, json) } else { Ok(()) }
}

fn part(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text.split_once('/').and_then(|(index, parts)| index.parse().ok().zip(parts.parse().ok()));
    numbers.filter(|(index, parts)| index < parts).ok_or("give I/N with I from 0 to below N, such as 0/4")
}
