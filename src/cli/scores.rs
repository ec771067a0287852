//! The scores of `eval`, as the terminal shows them.

use std::collections::BTreeMap;
use std::fmt::Display;

use worldflow::{Interval, Scores};

/// `source` says what the questions are, as in "dev questions".
pub fn table(scores: &Scores, source: &str) -> String {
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
    lines.extend(by_views(scores));
    lines.extend(per_view(scores));
    let [overclaim, unparsed] = [scores.overclaim, scores.unparsed].map(Some).map(percent);
    lines.push(format!("overclaimed {overclaim}%, unparsed {unparsed}%, missing {missing}, failed {failed}"));
    lines.push(format!("{n} {source} on {scenes} scenes of data {}", provenance.data_hash));
    lines.join("\n")
}

/// Where some questions differ in nothing but their number of views, it is of those alone.
fn by_views(scores: &Scores) -> Vec<String> {
    let (heading, rates) = match scores.accuracies.tasks_views.get("count_scaling") {
        Some(rates) => ("count_scaling by views", rates),
        None => ("by views", &scores.accuracies.views),
    };
    list(heading, &rates.iter().filter(|_| rates.len() > 1).map(|(&views, &rate)| (views, rate)).collect())
}

fn per_view(scores: &Scores) -> Vec<String> {
    let line =
        |name: &str, cells: [String; 5]| format!("{name:<24}{}", cells.map(|cell| format!("{cell:>14}")).concat());
    let rows = scores.per_view.iter().map(|(task, it)| {
        let [a, b, c, d] =
            [it.agrees_with_larger, it.agrees_with_sum, it.larger_is_right, it.sum_is_right].map(Some).map(percent);
        line(&format!("  {task}"), [it.n.to_string(), a, b, c, d])
    });
    let heading =
        line("beside single views", ["questions", "= larger", "= sum", "larger right", "sum right"].map(String::from));
    section(heading, rows)
}

fn line([name, exact, interval, seen, unseen, f1, commonest]: [&str; 7]) -> String {
    format!("{name:<24} {exact:>6} {interval:>15} {seen:>6} {unseen:>7} {f1:>7} {commonest:>10}")
}

fn list(heading: &str, rates: &BTreeMap<impl Display, f64>) -> Vec<String> {
    let rows = rates.iter().map(|(name, &rate)| format!("  {name:<22} {:>6}", percent(Some(rate))));
    section(heading.to_owned(), rows)
}

/// The heading, the rows and a blank line, or nothing if there are no rows.
fn section(heading: String, rows: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    if rows.len() == 0 { Vec::new() } else { [heading].into_iter().chain(rows).chain([String::new()]).collect() }
}

fn percent(rate: Option<f64>) -> String {
    rate.map_or("-".into(), |rate| format!("{:.1}", 100.0 * rate))
}
