//! One update: its examples, their accumulated gradients, and the optimiser's step.

use std::collections::BTreeMap;

use burn::tensor::Tensor;
use serde::Serialize;

use super::curriculum::{Phase, Stage, Update, example_at, rate_factor, rotated_subsets, update_at};
use super::dev::spaced;
use super::examples::{Corpus, QueryExample, SceneExample, ViewExample, WorldsExample, answer_losses};
use super::losses::compatibility::compatibility;
use super::losses::{Losses, Term};
use super::networks::{Blueprint, tracked, update_teacher};
use super::optimiser::{AdamW, Descent, Gradients};
use super::signals::Signals;
use super::sums::Sums;
use super::surveying::Lookout;
use super::workers::Workers;
use crate::config::Config;
use crate::dataset::{SceneRecord, Split};
use crate::error::{Error, Result};
use crate::model::Facts;
use crate::model::queries::compared;
use crate::random::Seed;
use crate::ranks::Ranks;
use crate::tensors::values;
use crate::weights::Weights;

/// The fewest updates between two checks on dev, and the fewest examples in one.
const SHORTEST_LAP: usize = 4;
const LEAST_CHECKED: usize = 4;
/// All the checks together take one example for this many that are trained on.
const TRAINED_PER_CHECKED: usize = 10;

/// All that changes during a stage.
#[derive(Debug)]
pub(super) struct State {
    pub stage: Stage,
    /// Updates made.
    pub step: usize,
    /// Updates planned.
    pub steps: usize,
    pub weights: Weights,
    pub optimiser: AdamW,
}

impl State {
    pub fn stopped(&self) -> Error {
        Error::Stopped { stage: self.stage as u8, step: self.step }
    }
}

/// A row of `metrics.jsonl`, or of `dev.jsonl`, which lacks the last two.
#[derive(Debug, Serialize)]
pub(super) struct Metrics {
    stage: usize,
    step: usize,
    update: Update,
    /// The weighted sum of the terms.
    pub loss: f64,
    #[serde(flatten)]
    pub terms: BTreeMap<Term, f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    learning_rate: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gradient_norm: Option<f64>,
}

/// One example of an update.
struct Draw {
    split: Split,
    /// How many examples of this kind the stage has drawn before it.
    number: usize,
    /// Its place in the split.
    index: usize,
    /// Its part in the update's mean.
    share: f64,
}

pub(super) struct Trainer<'a> {
    pub config: &'a Config,
    pub corpus: Corpus<'a>,
    pub workers: Workers,
    /// `None` without a surface branch.
    pub lookout: Option<Lookout<'a>>,
    pub ranks: Ranks,
    pub signals: Option<&'static Signals>,
}

impl Trainer<'_> {
    pub fn blueprint(&self) -> Blueprint<'_> {
        Blueprint {
            config: self.config,
            backbone: self.corpus.backbone,
            shape: self.lookout.as_ref().map(|lookout| lookout.shape(self.corpus.dataset)),
        }
    }

    /// For a run whose surface branch will be trained on so many `views`.
    pub fn initial_weights(&self, views: usize) -> Result<Weights> {
        let constants = self.lookout.as_ref().map(|lookout| lookout.constants(self.corpus.dataset, views));
        Ok(self.blueprint().initial_weights(constants.transpose()?.unwrap_or_default()))
    }

    /// Makes the next update. It is a function of the state, the config and the data alone. An error leaves the state as it was.
    pub fn update(&self, state: &mut State) -> Result<Metrics> {
        let (train, stage) = (&self.config.train, state.stage);
        let (phase, step) = stage.phase_at(self.config, state.step, state.steps);
        let (update, earlier) = update_at(&phase.cycle, step);
        let seed = Seed::new(self.config.seed).child("train").at(stage.number()).at(update as usize);
        let (batch, count) = (self.batch(&phase, update), self.training_examples(update)?);
        let numbers = earlier * batch..(earlier + 1) * batch;
        let places = numbers.map(|number| (number, example_at(seed.child("order"), count, number)));
        let draws = self.draws(Split::Train, update, places)?;

        let Sums { mut gradients, terms, is_cut_short } =
            self.sum(&state.weights, update, &draws, seed.child("example"))?;
        if is_cut_short {
            return Err(state.stopped());
        }
        let (loss, gradient_norm) = (self.weighted(&terms), gradients.clip(train.clip_norm));
        if !(loss + gradient_norm).is_finite() {
            let batch = draws.iter().map(|draw| self.name(update, draw)).collect::<Result<Vec<_>>>()?;
            return Err(Error::Training(format!(
                "the loss or its gradient is not finite at stage {stage} step {}, on the batch {}; the last save is \
                 intact, and a lower learning rate in a new run may help",
                state.step + 1,
                batch.join(", ")
            )));
        }

        let factor = rate_factor(step, phase.settings.steps, train.warmup);
        let learning_rate = factor * phase.settings.learning_rate;
        let rate =
            |name: &str| if name.starts_with("adapter.") { factor * train.lora_learning_rate } else { learning_rate };
        let descent = if matches!(update, Update::Views | Update::Queries) { Descent::Muon } else { Descent::Adam };
        state.optimiser.step_by(descent, &mut state.weights, gradients, train.weight_decay, rate);
        if stage > Stage::Grounding {
            update_teacher(&mut state.weights, train.teacher_momentum);
        }
        state.step += 1;
        let (learning_rate, gradient_norm) = (Some(learning_rate), Some(gradient_norm));
        Ok(Metrics { stage: stage.number(), step: state.step, update, loss, terms, learning_rate, gradient_norm })
    }

    /// The kind and the number of the dev examples to check, if `state` has just ended one of a phase's equal laps.
    pub fn due(&self, state: &State) -> Option<(Update, usize)> {
        let (phase, last) = state.stage.phase_at(self.config, state.step.checked_sub(1)?, state.steps);
        let (train, update, steps) = (&self.config.train, phase.cycle[0], phase.settings.steps);
        let laps = train.dev_checks.min(steps.div_ceil(SHORTEST_LAP));
        let affordable = steps * self.batch(&phase, update) / (TRAINED_PER_CHECKED * laps.max(1));
        let examples = affordable.max(LEAST_CHECKED).min(train.dev_examples).min(self.examples(Split::Dev, update));
        (examples > 0 && (last + 1) * laps / steps > last * laps / steps).then_some((update, examples))
    }

    /// The loss on evenly spaced dev examples, which are the same each time.
    pub fn check(&self, state: &State, update: Update, examples: usize) -> Result<Metrics> {
        let places = spaced(self.examples(Split::Dev, update), examples).into_iter().enumerate();
        let draws = self.draws(Split::Dev, update, places)?;
        let Sums { terms, .. } =
            self.sum(&state.weights, update, &draws, Seed::new(self.config.seed).child("check"))?;
        let (stage, step, loss) = (state.stage.number(), state.step, self.weighted(&terms));
        Ok(Metrics { stage, step, update, loss, terms, learning_rate: None, gradient_norm: None })
    }

    pub fn examples(&self, split: Split, update: Update) -> usize {
        let dataset = self.corpus.dataset;
        match update {
            Update::Scenes | Update::Queries => dataset.scene_count(split),
            Update::Views => dataset.scene_count(split) * dataset.extent().train_views,
            Update::Worlds => dataset.counterworld_count(split),
            Update::Answers => dataset.group_count(split),
        }
    }

    /// Having none is an error.
    pub fn training_examples(&self, update: Update) -> Result<usize> {
        let what = match update {
            Update::Scenes | Update::Queries | Update::Views => "scenes",
            Update::Worlds => "counterworlds",
            Update::Answers => "questions",
        };
        let none =
            || format!("the data has no training {what}; generate its train split with data.train_{what} above 0");
        Some(self.examples(Split::Train, update)).filter(|&count| count > 0).ok_or_else(|| Error::Data(none()))
    }

    fn batch(&self, phase: &Phase, update: Update) -> usize {
        if update == Update::Answers { self.config.train.answer_groups } else { phase.settings.batch }
    }

    /// From the number and the index of each. Every question has an equal share.
    fn draws(&self, split: Split, update: Update, places: impl Iterator<Item = (usize, usize)>) -> Result<Vec<Draw>> {
        let mut draws = Vec::new();
        for (number, index) in places {
            let size =
                if update == Update::Answers { self.corpus.dataset.group(split, index)?.questions.len() } else { 1 };
            draws.push(Draw { split, number, index, share: size as f64 });
        }
        let total: f64 = draws.iter().map(|draw| draw.share).sum();
        Ok(draws.into_iter().map(|draw| Draw { share: draw.share / total, ..draw }).collect())
    }

    /// The id by which the shards know an example.
    fn name(&self, update: Update, draw: &Draw) -> Result<String> {
        let dataset = self.corpus.dataset;
        Ok(match update {
            Update::Scenes | Update::Queries => dataset.scene(draw.split, draw.index)?.id,
            Update::Views => self.view(draw).map(|(record, view)| record.images[view].to_string())?,
            Update::Worlds => dataset.counterworlds(draw.split, draw.index)?.id,
            Update::Answers => dataset.group(draw.split, draw.index)?.id,
        })
    }

    fn view(&self, draw: &Draw) -> Result<(SceneRecord, usize)> {
        let record = self.corpus.dataset.scene(draw.split, draw.index / self.corpus.dataset.extent().train_views)?;
        let view = draw.index % record.images.len();
        Ok((record, view))
    }

    fn weighted(&self, terms: &BTreeMap<Term, f64>) -> f64 {
        terms.iter().map(|(term, value)| term.weight(&self.config.train.loss) * value).sum()
    }

    /// Each rank works on its share of the draws. A signal does not wait for the examples that have not been begun.
    fn sum(&self, weights: &Weights, update: Update, draws: &[Draw], seed: Seed) -> Result<Sums> {
        let learn = |draw: &Draw| match self.signals.is_some_and(Signals::is_raised) && draw.split == Split::Train {
            true => Ok(Sums { is_cut_short: true, ..Sums::default() }),
            false => self.learn(weights, update, draw, seed.at(draw.number)),
        };
        let mut sums = Sums::default();
        self.workers.run(self.ranks.share(draws), learn, |own| sums.add(own))?;
        Ok(sums.over(self.ranks, weights))
    }

    /// One example's part of the terms, and in training of the gradients.
    fn learn(&self, weights: &Weights, update: Update, draw: &Draw, seed: Seed) -> Result<Sums> {
        let tracked = (draw.split == Split::Train).then(|| tracked(weights, update));
        let losses = self.losses(tracked.as_ref().unwrap_or(weights), update, draw, seed)?;
        let mut sums = Sums::default();
        for (term, loss) in &losses {
            *sums.terms.entry(*term).or_default() += f64::from(values(loss)[0]) * draw.share;
        }
        if let Some(tracked) = tracked {
            let weighted =
                losses.into_iter().map(|(term, loss)| loss * (term.weight(&self.config.train.loss) * draw.share));
            sums.gradients = Gradients::of(tracked, Tensor::cat(weighted.collect(), 0).sum());
        }
        Ok(sums)
    }

    fn losses(&self, weights: &Weights, update: Update, draw: &Draw, seed: Seed) -> Result<Losses> {
        let (corpus, dataset, train, blueprint) =
            (&self.corpus, self.corpus.dataset, &self.config.train, self.blueprint());
        let questioned = || {
            let record = dataset.scene(draw.split, draw.index)?;
            let group = dataset.draw_group(&record, train.scene_questions, &mut seed.rng());
            let group = group.ok_or_else(|| Error::Data(format!("no question can be asked of {}", record.id)))?;
            let subsets = rotated_subsets(group.views.len(), train.rotated_subsets, draw.number);
            Ok::<_, Error>((record, group, subsets))
        };
        match update {
            Update::Views => {
                let lookout = self.lookout.as_ref().expect("only a run with a surface branch makes these updates");
                let (record, view) = self.view(draw)?;
                let (image, proposals) = lookout.look(dataset, &record.images[view])?;
                Ok(ViewExample::new(dataset, &record, view, &image, proposals)?
                    .losses(&blueprint.surface(weights)?, seed))
            }
            Update::Queries => {
                let (record, group, rotated) = questioned()?;
                let subsets = if self.config.queries.draft_layers > 0 { compared(&group.labels) } else { rotated };
                let (gold, reader) = (record.scene.lattice(&group.views), blueprint.reader(weights)?);
                let facts = Facts::new(&gold, &subsets, record.categories(), corpus.backbone.device());
                Ok(QueryExample::new(&reader, corpus.backbone, &group, (&facts, &subsets), &gold)?.losses())
            }
            Update::Scenes => {
                let ((record, group, subsets), networks) = (questioned()?, blueprint.networks(weights)?);
                Ok(SceneExample::new(corpus, &record, &group, subsets, &networks.adapter)?
                    .losses(&networks.core, train))
            }
            Update::Worlds => {
                let (record, networks) = (dataset.counterworlds(draw.split, draw.index)?, blueprint.networks(weights)?);
                let example = WorldsExample::new(corpus, &record, &networks.adapter)?;
                Ok(compatibility(example.predict(&networks, train), &example.states))
            }
            Update::Answers => {
                let (mut networks, learns) = (blueprint.networks(weights)?, draw.split == Split::Train);
                if learns {
                    networks.adapter = networks.adapter.with_dropout(seed);
                }
                answer_losses(corpus, &dataset.group(draw.split, draw.index)?, &networks, learns && train.recompute)
            }
        }
    }
}
