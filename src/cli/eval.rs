//! `worldflow eval`.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use worldflow::{Evaluation, Interval, Progress, Scores, Split};

use super::options::ModelFlags;
use super::{Outcome, print, print_json};

#[derive(Args)]
pub struct Arguments {
    /// A folder from `generate`
    #[arg(long, value_name = "DATA")]
    data: PathBuf,
    /// Choose on dev, and report on test
    #[arg(long, default_value = "dev")]
    #[arg(value_parser = PossibleValuesParser::new(["dev", "test"]).try_map(|name| name.parse::<Split>()))]
    split: Split,
    /// Score the `id` and `answer` of each row of this file, in place of a model
    #[arg(long, value_name = "FILE.jsonl")]
    #[arg(conflicts_with_all = ["checkpoint", "native", "backbone", "detector", "risk", "answerer", "max_new_tokens"])]
    predictions: Option<PathBuf>,
    /// Score only this many questions, balanced over tasks and over seen and unseen rooms
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// Keep the raw replies in this file, and resume from those that it holds
    #[arg(long, value_name = "FILE.jsonl")]
    out: Option<PathBuf>,
    /// Decides which questions --limit keeps, and how scenes are resampled
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    model: ModelFlags,
}

pub fn run(arguments: Arguments, json: bool, progress: Progress) -> Outcome {
    let mut evaluation = Evaluation::open(&arguments.data, arguments.split)?.seed(arguments.seed);
    if let Some(limit) = arguments.limit {
        evaluation = evaluation.limit(limit.get());
    }
    if let Some(out) = arguments.out {
        evaluation = evaluation.out(out);
    }
    let scores = match &arguments.predictions {
        Some(file) => evaluation.score_predictions(file, progress)?,
        None => evaluation.score_model(&arguments.model.load(progress)?, progress)?,
    };
    if json { print_json(&scores) } else { print(table(&scores)) }
}

fn table(scores: &Scores) -> String {
    let Scores { accuracies: exact, intervals, commonest, n, scenes, missing, failed, provenance, .. } = scores;
    let row = |name: &str, [all, seen, unseen, f1, commonest]: [Option<f64>; 5], interval: Interval| {
        let interval = interval.map_or("-".into(), |[low, high]| format!("{:.1} to {:.1}", 100.0 * low, 100.0 * high));
        let [all, seen, unseen, f1, commonest] = [all, seen, unseen, f1, commonest].map(percent);
        line([name, &all, &interval, &seen, &unseen, &f1, &commonest])
    };
    let mut lines = vec![line(["%", "exact", "95% interval", "seen", "unseen", "set F1", "commonest"])];
    for (task, &interval) in &intervals.tasks {
        let columns = [&exact.tasks, &exact.tasks_seen, &exact.tasks_unseen, &scores.set_f1, &commonest.tasks];
        lines.push(row(task, columns.map(|column| column.get(task).copied()), interval));
    }
    let totals = [Some(exact.overall), exact.seen, exact.unseen, None, Some(commonest.overall)];
    lines.extend([
        row("overall", totals, intervals.overall),
        row("  seen", [exact.seen, None, None, None, commonest.seen], intervals.seen),
        row("  unseen", [exact.unseen, None, None, None, commonest.unseen], intervals.unseen),
        String::new(),
    ]);
    lines.extend(list("parts of maximal answers", &scores.components));
    let [overclaim, unparsed] = [scores.overclaim, scores.unparsed].map(Some).map(percent);
    lines.push(format!("overclaimed {overclaim}%, unparsed {unparsed}%, missing {missing}, failed {failed}"));
    lines.push(format!("{n} {} questions on {scenes} scenes of data {}", provenance.split, provenance.data_hash));
    lines.join("\n")
}

fn line([name, exact, interval, seen, unseen, f1, commonest]: [&str; 7]) -> String {
    format!("{name:<24} {exact:>6} {interval:>15} {seen:>6} {unseen:>7} {f1:>7} {commonest:>10}")
}

fn list(heading: &str, rates: &BTreeMap<String, f64>) -> Vec<String> {
    let rows = rates.iter().map(|(name, &rate)| format!("  {name:<22} {:>6}", percent(Some(rate))));
    if rates.is_empty() {
        Vec::new()
    } else {
        [heading.to_owned()].into_iter().chain(rows).chain([String::new()]).collect()
    }
}

fn percent(rate: Option<f64>) -> String {
    rate.map_or("-".into(), |rate| format!("{:.1}", 100.0 * rate))
}
