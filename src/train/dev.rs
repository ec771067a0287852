//! How well the training heads do on the dev split, beside the best constant guess.

use std::collections::BTreeMap;

use burn::tensor::Tensor;
use serde::Serialize;
use worldflow_core::{Event, Progress, Result};
use worldflow_data::dataset::{Question, QuestionGroup, Split};
use worldflow_nn::tensors::{argmax, values};
use worldflow_reason::evidence::ViewSet;

use super::curriculum::Stage;
use super::examples::{Drafts, QueryExample, SceneExample, WorldsExample};
use super::networks::Networks;
use super::objective::ModelObjective;
use super::state::State;
use super::trainer::Trainer;
use crate::model::{EntityLogits, Part};
use crate::queries::compared;

/// One figure of a training head on the dev split.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Measure {
    /// What was measured. `coverage_error` is a mean absolute error, `surface_absent`, `surface_warned` and
    /// `risk_outside` are shares of errors, and the others are accuracies from 0 to 1.
    pub name: &'static str,
    /// The model's figure.
    pub model: f64,
    /// The figure of the one guess that does best on these very cases.
    pub constant: f64,
    /// How many cases there were.
    pub n: usize,
}

const COVERAGE_ERROR: &str = "coverage_error";

/// Pairs of a prediction and the truth, by measure.
type Cases = Vec<(&'static str, Vec<(f32, f32)>)>;

/// Measures every subset of evenly spaced dev examples. Data without a generated dev split gives no measures.
pub(super) fn measure(
    trainer: &Trainer,
    objective: &ModelObjective,
    state: &State,
    progress: Progress,
) -> Result<Vec<Measure>> {
    let set = objective.perceived(trainer.dev_set());
    let (set, dataset, networks) = (&set, set.dataset, objective.architecture.networks(&state.weights)?);
    let reader = trainer.config.queries().map(|_| objective.architecture.reader(&state.weights)).transpose()?;
    let spaced = |count| spaced(count, trainer.config.train.dev_examples);
    let groups = spaced(dataset.group_count(Split::Dev));
    let has_worlds = state.stage > Stage::Grounding && trainer.config.model.has(Part::Lattice);
    let worlds = spaced(if has_worlds { dataset.counterworld_count(Split::Dev) } else { 0 });

    let (mut all, mut done) = (BTreeMap::<_, Vec<_>>::new(), 0);
    let mut take = |cases: Cases| {
        cases.into_iter().for_each(|(name, cases)| all.entry(name).or_default().extend(cases));
        done += 1;
        progress(Event::advanced(&format!("measuring {} on dev", state.stage), done, groups.len() + worlds.len()));
    };
    let on_group = |&index: &usize| {
        let group = dataset.group(Split::Dev, index)?;
        let (record, subsets) = (dataset.scene_of(&group)?, ViewSet::nodes(group.views.len()));
        // The record does not measure a picture that was taken after an edit.
        if group.images.iter().any(|key| !record.images.contains(key)) {
            return Ok(Cases::new());
        }
        let example = SceneExample::new(set, &record, &group, subsets, &networks.adapter)?;
        let mut cases = scene_cases(&example, &networks);
        if let Some((reader, evidence)) = reader.as_ref().zip(example.evidence) {
            let (subsets, gold) = (compared(&group.labels), record.scene.lattice(&group.views));
            let read = QueryExample::new(reader, set, &group, (&evidence.lattice(), &subsets), &gold)?;
            cases.push(("query_status", choices(&read.judgments.status.flatten(0, 1), &read.status)));
            cases.extend(read.drafts.map(|drafts| ("draft", whole_answers(&drafts, &group))));
        }
        Ok(cases)
    };
    let on_worlds = |&index: &usize| {
        let example = WorldsExample::new(set, &dataset.counterworlds(Split::Dev, index)?, &networks.adapter)?;
        let truth = example.states.possible.iter().flatten().map(|&possible| Some(possible));
        Ok(vec![("compatibility", decisions(&example.predict(&networks, &trainer.config.train), truth))])
    };
    trainer.workers.run(&groups, on_group, &mut take)?;
    trainer.workers.run(&worlds, on_worlds, &mut take)?;
    Ok(all.into_iter().filter(|(_, cases)| !cases.is_empty()).map(|(name, cases)| summarise(name, &cases)).collect())
}

/// At most `most` of `0..count`, evenly spaced.
pub(crate) fn spaced(count: usize, most: usize) -> Vec<usize> {
    let kept = count.min(most);
    (0..kept).map(|place| place * count / kept).collect()
}

fn scene_cases(example: &SceneExample, networks: &Networks) -> Cases {
    let (features, entities, auxiliary) = example.predict(&networks.core);
    let SceneExample { classes, coverage, subsets, .. } = example;
    let true_cells = coverage.iter().flat_map(|target| target.cells.into_iter().zip(target.valid));
    let cells = values(&features.coverage.cells()).into_iter().zip(true_cells);
    let valid_cells = cells.filter_map(|(cell, (truth, valid))| valid.then_some((cell, truth)));
    let slot_counts = counted_slots(&entities, subsets).into_iter().zip(classes.confirmed.iter().flatten());
    let completeness = decisions(&features.coverage.complete, coverage.iter().map(|target| Some(target.complete)));
    let all = [
        (Part::Entities, "slot_count", slot_counts.map(|(count, &truth)| (count as f32, truth as f32)).collect()),
        (Part::Coverage, COVERAGE_ERROR, valid_cells.collect()),
        (Part::Coverage, "completeness", completeness),
        (Part::Lattice, "confirmed_count", choices(&auxiliary.confirmed, &classes.confirmed)),
        (Part::Lattice, "lower_bound", choices(&auxiliary.lower, &classes.lower)),
        (Part::Lattice, "finite_upper", decisions(&auxiliary.finite, classes.finite.iter().copied())),
        (Part::Lattice, "claim_status", choices(&auxiliary.status, &classes.status)),
    ];
    all.into_iter().filter(|(part, ..)| networks.core.config.has(*part)).map(|(_, name, cases)| (name, cases)).collect()
}

/// A draft is right if each of its tokens is. An answer's class is a checksum of its text.
fn whole_answers(drafts: &Drafts, group: &QuestionGroup) -> Vec<(f32, f32)> {
    let logits = values(&drafts.logits);
    let mut guesses = logits.chunks(drafts.logits.dims()[1]).map(argmax);
    let case = |(answer, question): (&Vec<usize>, &Question)| {
        let class = (crc32c::crc32c(question.answer.as_bytes()) >> 8) as f32;
        (if Vec::from_iter(guesses.by_ref().take(answer.len())) == *answer { class } else { -1.0 }, class)
    };
    drafts.answers.iter().zip(&group.questions).map(case).collect()
}

/// For each subset, the slots that are occupied and countable in one of its views.
fn counted_slots(logits: &EntityLogits, subsets: &[ViewSet]) -> Vec<usize> {
    let (occupied, countable, [_, slots]) =
        (values(&logits.occupied), values(&logits.countable), logits.occupied.dims());
    let counts = |row: usize| {
        occupied[row] > 0.0 && subsets[row / slots].iter().any(|view| countable[view * occupied.len() + row] > 0.0)
    };
    (0..subsets.len()).map(|subset| (subset * slots..(subset + 1) * slots).filter(|&row| counts(row)).count()).collect()
}

fn choices(logits: &Tensor<2>, truth: &[Option<usize>]) -> Vec<(f32, f32)> {
    let case = |(logits, truth): (&[f32], &Option<usize>)| Some((argmax(logits) as f32, (*truth)? as f32));
    values(logits).chunks(logits.dims()[1]).zip(truth).filter_map(case).collect()
}

fn decisions<const D: usize>(logits: &Tensor<D>, truth: impl Iterator<Item = Option<bool>>) -> Vec<(f32, f32)> {
    let case = |(logit, truth): (f32, Option<bool>)| Some((f32::from(logit > 0.0), f32::from(truth?)));
    values(logits).into_iter().zip(truth).filter_map(case).collect()
}

fn summarise(name: &'static str, cases: &[(f32, f32)]) -> Measure {
    let mean = |score: &dyn Fn(f32, f32) -> f32| {
        cases.iter().map(|&(predicted, truth)| f64::from(score(predicted, truth))).sum::<f64>() / cases.len() as f64
    };
    let mut truths: Vec<f32> = cases.iter().map(|case| case.1).collect();
    truths.sort_by(f32::total_cmp);
    let (model, constant) = if name == COVERAGE_ERROR {
        let median = truths[truths.len() / 2];
        (mean(&|predicted, truth| (predicted - truth).abs()), mean(&|_, truth| (median - truth).abs()))
    } else {
        let majority_baseline = truths.chunk_by(|left, right| left == right).map(<[f32]>::len).max().unwrap_or(0);
        (mean(&|predicted, truth| f32::from(predicted == truth)), majority_baseline as f64 / cases.len() as f64)
    };
    Measure { name, model, constant, n: cases.len() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_constant_guess_is_the_majority_class_or_the_median() {
        let cases = [(1.0, 1.0), (0.0, 0.0), (0.5, 1.0), (0.5, 0.5)];
        let figures = |name| (summarise(name, &cases).model, summarise(name, &cases).constant);
        assert_eq!(figures("claim_status"), (0.75, 0.5));
        assert_eq!(figures(COVERAGE_ERROR), (0.125, 0.375));
    }
}
