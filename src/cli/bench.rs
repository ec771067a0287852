//! `worldflow bench`.

use clap::Args;
use worldflow::{ModelOptions, Progress};

use super::options::{ComputeFlags, ViewFlags};
use super::{Outcome, print, print_json};

#[derive(Args)]
pub struct Arguments {
    /// A hub id or a folder
    #[arg(long, value_name = "B", required_unless_present = "detector")]
    backbone: Option<String>,
    /// Time this detector, in place of a backbone
    #[arg(long, value_name = "B", conflicts_with = "backbone")]
    detector: Option<String>,
    #[command(flatten)]
    views: ViewFlags,
    /// How often to time each kind of work, after once to warm up
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    #[command(flatten)]
    compute: ComputeFlags,
}

pub fn run(
    Arguments { backbone, detector, views, runs, compute }: Arguments,
    json: bool,
    progress: Progress,
) -> Outcome {
    let views = views.open()?;
    if let Some(name) = detector {
        let seconds =
            worldflow::benchmark_detector(&name, &views, runs.into(), compute.device, compute.dtype, progress)?;
        return if json {
            print_json(&serde_json::json!({"detector": seconds}))
        } else {
            print_median(("detector, a view", seconds))
        };
    }
    let model = ModelOptions::native(backbone.unwrap_or_default())
        .device(compute.device)
        .dtype(compute.dtype)
        .load(progress)?;
    let timings = model.benchmark(&views, runs.into())?;
    if json {
        return print_json(&timings);
    }
    print(format_args!(
        "median seconds on {} in {}, {} prompt tokens",
        timings.device, timings.dtype, timings.prompt_tokens
    ))?;
    let rows = [
        ("vision, a view", timings.vision),
        ("prefill", timings.prefill),
        ("decoding, a token", timings.decode),
        ("LoRA step", timings.lora_step),
    ];
    rows.into_iter().try_for_each(print_median)
}

fn print_median((name, mut seconds): (&str, Vec<f64>)) -> Outcome {
    seconds.sort_by(f64::total_cmp);
    print(format_args!("  {name:<18} {:>8.4}", seconds[seconds.len() / 2]))
}
