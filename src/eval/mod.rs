//! Scores a model's answers on a split (section 3.6).

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use serde::Serialize;

use crate::dataset::{Dataset, Split};
use crate::error::{Error, Result};
use crate::infer::{Model, View};
use crate::progress::{Event, Progress};

/// Exact accuracies, from 0 to 1.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Scores {
    /// The questions asked.
    pub n: usize,
    /// Over all of them.
    pub overall: f64,
    /// In rooms that training has, if any question is.
    pub seen: Option<f64>,
    /// In the split's own rooms, if any question is.
    pub unseen: Option<f64>,
    /// By task.
    pub tasks: BTreeMap<String, f64>,
    /// What giving each task its commonest answer would score overall.
    pub commonest: f64,
}

/// Asks `model` every question of a `split` of the data in `folder`.
pub fn evaluate(model: &Model, folder: impl AsRef<Path>, split: Split, progress: Progress) -> Result<Scores> {
    let dataset = Dataset::open(&folder)?;
    let groups = dataset.group_count(split);
    let mut marks = Vec::new();
    let mut answers: BTreeMap<String, HashMap<String, usize>> = BTreeMap::new();
    for index in 0..groups {
        let group = dataset.group(split, index)?;
        let views =
            group.images.iter().zip(&group.labels).map(|(key, label)| View::new(dataset.image(key)?, label.clone()));
        let observation = model.observe(&views.collect::<Result<Vec<_>>>()?)?;
        for question in &group.questions {
            let correct = dataset.is_correct(&group, question, &observation.ask(&question.text)?.answer);
            marks.push((question.task.to_string(), group.seen, correct));
            *answers.entry(question.task.to_string()).or_default().entry(question.answer.clone()).or_default() += 1;
        }
        progress(Event::advanced("answering question groups", index + 1, groups));
    }
    let accuracy = |chosen: &dyn Fn(&str, bool) -> bool| {
        let marks: Vec<_> = marks.iter().filter(|(task, seen, _)| chosen(task, *seen)).collect();
        (!marks.is_empty()).then(|| marks.iter().filter(|mark| mark.2).count() as f64 / marks.len() as f64)
    };
    let empty = || Error::file(&folder, format!("has no {split} questions; run `generate --splits {split}`"));
    Ok(Scores {
        n: marks.len(),
        overall: accuracy(&|_, _| true).ok_or_else(empty)?,
        seen: accuracy(&|_, seen| seen),
        unseen: accuracy(&|_, seen| !seen),
        tasks: answers.keys().filter_map(|name| Some((name.clone(), accuracy(&|task, _| task == name)?))).collect(),
        commonest: answers.values().filter_map(|counts| counts.values().max()).sum::<usize>() as f64
            / marks.len() as f64,
    })
}
