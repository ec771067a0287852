//! `worldflow export`.

use std::path::PathBuf;

use clap::Subcommand;
use worldflow::{Progress, Split};

use super::options::{ModelFlags, ViewFlags};
use super::{Outcome, print_written};

#[derive(Subcommand)]
pub enum Command {
    /// The evidence modules, the LoRA in PEFT's format and a model card, without the training state
    Checkpoint {
        /// A run from `train`
        #[arg(long, value_name = "RUN")]
        checkpoint: PathBuf,
        /// The folder to write
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
    /// The tokens of every subset of some views, or of all those that a split asks about
    Tokens {
        #[command(flatten)]
        views: ViewFlags,
        /// A folder from `generate`, in place of --view
        #[arg(long, value_name = "DATA", conflicts_with_all = ["view", "label"])]
        data: Option<PathBuf>,
        /// train, dev or test
        #[arg(long, default_value = "dev", requires = "data")]
        split: Split,
        #[command(flatten)]
        model: Box<ModelFlags>,
        /// The file to write
        #[arg(long, value_name = "FILE.safetensors")]
        out: PathBuf,
    },
    /// The images, questions and gold lattices of a split, as PNG and JSONL
    Questions {
        /// A folder from `generate`
        #[arg(long, value_name = "DATA")]
        data: PathBuf,
        /// train, dev or test
        #[arg(long)]
        split: Split,
        /// The folder to write
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// Also write each view's camera and depth
        #[arg(long)]
        geometry: bool,
    },
}

pub fn run(command: Command, json: bool, progress: Progress) -> Outcome {
    let (written, out) = match command {
        Command::Checkpoint { checkpoint, out } => (worldflow::export_checkpoint(checkpoint, &out), out),
        Command::Tokens { data: Some(data), split, model, out, .. } => {
            (model.load_generator(progress)?.export_split_tokens(data, split, &out, progress), out)
        }
        Command::Tokens { views, model, out, .. } => {
            let views = views.open_for(&model)?;
            (model.load_generator(progress)?.export_tokens(&views, &out), out)
        }
        Command::Questions { data, split, out, geometry: false } => {
            (worldflow::export_questions(data, split, &out, progress), out)
        }
        Command::Questions { data, split, out, geometry: true } => {
            (worldflow::export_questions_with_geometry(data, split, &out, progress), out)
        }
    };
    written?;
    print_written(&out, json)
}
