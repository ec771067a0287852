//! A run's logs as small charts.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};
use worldflow_core::{InFile, Result};

use crate::train::{LogFile, LogRow};

/// The most points in a curve. Each is the mean of its neighbours.
const POINTS: usize = 120;

/// The steps and values of each scalar, in training and on dev.
type Scalars = BTreeMap<String, [Vec<[f64; 2]>; 2]>;

/// For each stage, the charts of each kind of update in the order of their first updates.
pub(super) fn parts(run: &Path) -> Result<BTreeMap<usize, Vec<Value>>> {
    let mut parts: Vec<((usize, String), Scalars)> = Vec::new();
    for log_file in LogFile::ALL {
        for row in log_file.read(run)? {
            let (LogRow { stage, step, update, scalars }, _) = row.in_file(run)?;
            let key = (stage, update);
            let place = parts.iter().position(|part| part.0 == key).unwrap_or(parts.len());
            if place == parts.len() {
                parts.push((key, BTreeMap::new()));
            }
            for (name, value) in scalars {
                parts[place].1.entry(name).or_default()[usize::from(log_file.is_of_checks())]
                    .extend(value.map(|value| [step as f64, value]));
            }
        }
    }
    let mut stages = BTreeMap::<usize, Vec<Value>>::new();
    for ((stage, update), scalars) in parts {
        let mut scalars = Vec::from_iter(scalars);
        scalars.sort_by_key(|(name, _)| (name != "loss", ["learning_rate", "gradient_norm"].contains(&name.as_str())));
        let charts: Vec<Value> = scalars.iter().filter_map(|(name, [train, dev])| chart(name, train, dev)).collect();
        stages.entry(stage).or_default().push(json!({"update": update, "charts": charts}));
    }
    Ok(stages)
}

/// Its points are percentages of its width and height, from the top left.
fn chart(name: &str, train: &[[f64; 2]], dev: &[[f64; 2]]) -> Option<Value> {
    let mean =
        |run: &[[f64; 2]]| [0, 1].map(|axis| run.iter().map(|point| point[axis]).sum::<f64>() / run.len() as f64);
    let (steps, last) = ([train.first()?[0], train.last()?[0]], dev.last());
    let train: Vec<[f64; 2]> = train.chunks(train.len().div_ceil(POINTS)).map(mean).collect();
    let values = || train.iter().chain(dev).map(|point| point[1]);
    let range = [values().reduce(f64::min)?, values().reduce(f64::max)?];
    let within = |value: f64, [low, high]: [f64; 2]| {
        if high > low { (1e3 * (value - low) / (high - low)).round() / 10.0 } else { 50.0 }
    };
    let placed =
        |all: &[[f64; 2]]| Vec::from_iter(all.iter().map(|&[x, y]| [within(x, steps), 100.0 - within(y, range)]));
    Some(json!({
        "name": name,
        "steps": steps.map(|step| step as usize),
        "range": range.map(short),
        "train": placed(&train),
        "dev": placed(dev),
        "last": short(train.last()?[1]),
        "last_dev": last.map(|point| short(point[1])),
    }))
}

fn short(value: f64) -> String {
    if value == 0.0 || (0.01..1e3).contains(&value.abs()) { format!("{value:.3}") } else { format!("{value:.1e}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_curve_is_averaged_and_shares_its_scale_with_dev() {
        let train: Vec<_> = (0..=1199)
            .map(|step| [f64::from(step), if step < 600 { 4.0 } else { f64::from(step % 2) * 4.0 }])
            .collect();
        let chart = chart("loss", &train, &[[1199.0, 0.0]]).unwrap();
        assert_eq!(chart["train"].as_array().unwrap().len(), POINTS);
        assert_eq!([&chart["train"][0][1], &chart["train"][119][1]], [0.0, 50.0]);
        assert_eq!([&chart["dev"], &chart["last"]], [&json!([[100.0, 100.0]]), &json!("2.000")]);
    }
}
