//! `worldflow bench`.

use std::num::NonZero;

use clap::Args;
use serde_json::json;
use worldflow::{ModelOptions, Progress, Timings};

use super::options::{ComputeFlags, ViewFlags};
use super::{Outcome, print, print_json};

#[derive(Args)]
pub struct Arguments {
    /// A hub id or a folder
    #[arg(long, value_name = "B", required_unless_present_any = ["detector", "frames"])]
    backbone: Option<String>,
    /// Time this detector, in place of a backbone
    #[arg(long, value_name = "B", conflicts_with = "backbone")]
    detector: Option<String>,
    /// Time the built-in model on a stream of this many simulated frames with depth
    #[arg(long, value_name = "N", conflicts_with_all = ["backbone", "detector", "view", "label", "runs"])]
    frames: Option<NonZero<usize>>,
    #[command(flatten)]
    views: ViewFlags,
    /// How often to time each kind of work, after once to warm up
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    #[command(flatten)]
    compute: ComputeFlags,
}

pub fn run(arguments: Arguments, json: bool, progress: Progress) -> Outcome {
    let Arguments { backbone, detector, frames, views, runs, compute: ComputeFlags { device, dtype } } = arguments;
    if let Some(frames) = frames {
        let model = ModelOptions::builtin().device(device).dtype(dtype).load(progress)?;
        let timings = model.benchmark_stream(frames.get(), progress)?;
        if json {
            return print_json(&timings);
        }
        print_median("perception", timings.perception)?;
        print_median("geometry", timings.geometry)?;
        return print_median("a question after", timings.question);
    }
    let views = views.open()?;
    if let Some(name) = detector {
        let seconds = worldflow::benchmark_detector(&name, &views, runs.into(), device, dtype, progress)?;
        return if json {
            print_json(&json!({"detector": seconds}))
        } else {
            print_median("detector, a view", seconds)
        };
    }
    let model = ModelOptions::native(backbone.unwrap_or_default()).device(device).dtype(dtype).load(progress)?;
    let timings = model.benchmark(&views, runs.into())?;
    if json {
        return print_json(&timings);
    }
    let Timings { device, dtype, prompt_tokens, .. } = &timings;
    print(format_args!("median seconds on {device} in {dtype}, {prompt_tokens} prompt tokens"))?;
    print_median("vision, a view", timings.vision)?;
    print_median("prefill", timings.prefill)?;
    print_median("decoding, a token", timings.decode)?;
    print_median("LoRA step", timings.lora_step)
}

fn print_median(name: &str, mut seconds: Vec<f64>) -> Outcome {
    seconds.sort_by(f64::total_cmp);
    print(format_args!("  {name:<18} {:>8.4}", seconds[seconds.len() / 2]))
}
