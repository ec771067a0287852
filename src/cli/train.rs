//! `worldflow train`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde_json::json;
use worldflow::{Progress, Ranks, Stage, StageReport, Training};
use worldflow_core::stage_name;

use super::measure::print_measures;
use super::options::{ComputeFlags, ConfigFlags, is_builtin};
use super::{Outcome, print, print_json};

#[derive(Args)]
pub struct Arguments {
    /// Which stage to train
    #[arg(long, value_enum)]
    stage: Stages,
    #[command(flatten)]
    config: ConfigFlags,
    /// The run's folder
    #[arg(long, value_name = "RUN")]
    out: PathBuf,
    /// A folder from `generate` or `import`; repeat to mix several; without one, the data is generated under RUN
    #[arg(long, value_name = "DATA")]
    data: Vec<PathBuf>,
    /// Start from this checkpoint, at any stage, and take the model's shape from it
    #[arg(long, value_name = "RUN|DIR|builtin")]
    init: Option<PathBuf>,
    /// Take only this much of --init, and the backbone and the shape of the rest from the config
    #[arg(long, value_enum, requires = "init")]
    keep: Option<Keep>,
    /// A hub id or a folder, in place of the config's backbone; with --init, where to find that checkpoint's
    #[arg(long, value_name = "B")]
    backbone: Option<String>,
    /// Shorten each stage to at most N updates
    #[arg(long, value_name = "N")]
    max_steps: Option<usize>,
    #[command(flatten)]
    compute: ComputeFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Stages {
    /// Objects and hidden space in each view, without the language model; 1 and all run it first where it is needed
    Perception,
    /// Entities, coverage and counts
    #[value(name = "1")]
    First,
    /// Compatibility with counterworlds
    #[value(name = "2")]
    Second,
    /// Answers, with the first two replayed
    #[value(name = "3")]
    Third,
    /// All of them in turn
    All,
}

#[derive(Clone, Copy, ValueEnum)]
enum Keep {
    /// Perception and its calibration
    Perception,
    /// Those, the anchored modules and the query reader
    Modules,
}

pub fn run(arguments: Arguments, json: bool, ranks: Ranks, progress: Progress) -> Outcome {
    let mut training =
        Training::new(arguments.config.load()?, &arguments.out).max_steps(arguments.max_steps.unwrap_or(usize::MAX));
    training = training.device(arguments.compute.device).dtype(arguments.compute.dtype).ranks(ranks).save_on_signals();
    training = arguments.data.into_iter().fold(training, Training::add_data);
    training = arguments.backbone.into_iter().fold(training, Training::backbone);
    training = match arguments.init {
        Some(init) if is_builtin(&init) => training.init_builtin(),
        Some(init) => training.init(init),
        None => training,
    };
    training = match arguments.keep {
        Some(Keep::Perception) => training.keep(worldflow::Keep::Perception),
        Some(Keep::Modules) => training.keep(worldflow::Keep::Modules),
        None => training,
    };
    let training = match arguments.stage {
        Stages::Perception => training.stage(Stage::Perception),
        Stages::First => training.stage(Stage::Grounding),
        Stages::Second => training.stage(Stage::Compatibility),
        Stages::Third => training.stage(Stage::Joint),
        Stages::All => training,
    };
    let reports = training.run(progress)?;
    if !ranks.is_first() {
        return Ok(());
    }
    if json {
        let (perception, stages): (Vec<_>, _) = reports.iter().partition(|report| report.stage == 0);
        let out = arguments.out.display().to_string();
        return print_json(&json!({"out": out, "perception": perception.first(), "stages": stages}));
    }
    for StageReport { stage, steps, dev, .. } in reports {
        print(format_args!("{} finished after {steps} updates", stage_name(stage as u8)))?;
        print_measures("on dev", &dev)?;
    }
    print(format_args!("the run is in {}", arguments.out.display()))
}
