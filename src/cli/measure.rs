//! `worldflow measure`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use worldflow::{Measure, Progress, Split};

use super::options::is_builtin;
use super::{Outcome, print, print_json};

#[derive(Args)]
pub struct Arguments {
    /// A run from `train`, or a folder from `export checkpoint` [default: the one built in]
    #[arg(long, value_name = "RUN|DIR")]
    checkpoint: Option<PathBuf>,
    /// A folder from `generate`
    #[arg(long, value_name = "DATA")]
    data: PathBuf,
    /// train, dev or test; choose on dev, and report on test
    #[arg(long, default_value = "dev")]
    split: Split,
    /// Keep the frozen models' features of each picture in this folder
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
}

pub fn run(Arguments { checkpoint, data, split, cache }: Arguments, json: bool, progress: Progress) -> Outcome {
    let checkpoint = checkpoint.filter(|path| !is_builtin(path));
    let measures = worldflow::measure(checkpoint.as_deref(), data, split, cache.as_deref(), progress)?;
    if json {
        print_json(&json!({"split": split, "measures": measures}))
    } else {
        print_measures(&format!("on {split}"), &measures)
    }
}

pub fn print_measures(title: &str, measures: &[Measure]) -> Outcome {
    if !measures.is_empty() {
        print(format_args!("  {title:<20} {:>6} {:>9} {:>8}  95% interval", "model", "constant", "cases"))?;
    }
    measures.iter().try_for_each(|Measure { name, model, constant, n, interval, .. }| {
        let interval = interval.map(|[low, high]| format!("  {low:.3} to {high:.3}")).unwrap_or_default();
        print(format_args!("  {name:<20} {model:>6.3} {constant:>9.3} {n:>8}{interval}"))
    })
}
