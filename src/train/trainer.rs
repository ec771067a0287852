//! One update: its examples, their accumulated gradients, and the optimiser's step.

use std::collections::BTreeMap;

use burn::tensor::Tensor;
use serde::Serialize;

use super::curriculum::{Stage, Update, example_at, rate_factor, rotated_subsets, update_at};
use super::examples::{Corpus, QueryExample, SceneExample, ViewExample, WorldsExample, answer_losses};
use super::losses::compatibility::compatibility;
use super::losses::{Losses, Term};
use super::networks::{Blueprint, tracked, update_teacher};
use super::optimiser::{AdamW, Descent, Gradients};
use super::surveying::Lookout;
use super::workers::Workers;
use crate::config::Config;
use crate::dataset::Split;
use crate::error::{Error, Result};
use crate::model::Facts;
use crate::random::Seed;
use crate::tensors::values;
use crate::weights::Weights;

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

/// A row of `metrics.jsonl`.
#[derive(Debug, Serialize)]
pub(super) struct Metrics {
    stage: usize,
    step: usize,
    update: Update,
    /// The weighted sum of the terms.
    pub loss: f64,
    #[serde(flatten)]
    pub terms: BTreeMap<Term, f64>,
    learning_rate: f64,
    gradient_norm: f64,
}

/// One example of an update.
struct Draw {
    /// How many examples of this kind the stage has drawn before it.
    number: usize,
    /// Its place in the training split.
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

    /// Makes the next update. It is a function of the state, the config and the data alone.
    pub fn update(&self, state: &mut State) -> Result<Metrics> {
        let (train, stage) = (&self.config.train, state.stage);
        let (phase, step) = stage.phase_at(self.config, state.step, state.steps);
        let (update, earlier) = update_at(&phase.cycle, step);
        let seed = Seed::new(self.config.seed).child("train").at(stage.number()).at(update as usize);
        let draws = self.draws(phase.settings.batch, update, earlier, seed.child("order"))?;

        let (mut gradients, mut terms) = (Gradients::default(), BTreeMap::new());
        let learn = |draw: &Draw| self.learn(&state.weights, update, draw, seed.child("example").at(draw.number));
        self.workers.run(&draws, learn, |(own_gradients, own_terms)| {
            gradients.add(own_gradients);
            own_terms.into_iter().for_each(|(term, value)| *terms.entry(term).or_insert(0.0) += value);
        })?;
        let loss: f64 = terms.iter().map(|(term, value)| term.weight(&train.loss) * value).sum();
        let gradient_norm = gradients.clip(train.clip_norm);
        if !(loss + gradient_norm).is_finite() {
            let examples: Vec<usize> = draws.iter().map(|draw| draw.index).collect();
            return Err(Error::Training(format!(
                "the loss or its gradient is not finite at stage {stage} step {}, on {update:?} {examples:?} of the \
                 training split; the last save is intact, and a lower learning rate in a new run may help",
                state.step + 1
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
        Ok(Metrics { stage: stage.number(), step: state.step, update, loss, terms, learning_rate, gradient_norm })
    }

    /// How many training examples there are for `update`. Having none is an error.
    pub fn examples(&self, update: Update) -> Result<usize> {
        let dataset = self.corpus.dataset;
        let (count, what, key) = match update {
            Update::Scenes | Update::Queries => (dataset.scene_count(Split::Train), "scenes", "train_scenes"),
            Update::Views => {
                (dataset.scene_count(Split::Train) * dataset.extent().train_views, "scenes", "train_scenes")
            }
            Update::Worlds => (dataset.counterworld_count(Split::Train), "counterworlds", "train_counterworlds"),
            Update::Answers => (dataset.group_count(Split::Train), "questions", "train_questions"),
        };
        if count == 0 {
            return Err(Error::Data(format!(
                "the data has no training {what}; generate its train split with data.{key} above 0"
            )));
        }
        Ok(count)
    }

    /// The examples of an update that follows `earlier` of its kind. Every question has an equal share.
    fn draws(&self, batch: usize, update: Update, earlier: usize, seed: Seed) -> Result<Vec<Draw>> {
        let (train, count) = (&self.config.train, self.examples(update)?);
        let batch = if update == Update::Answers { train.answer_groups } else { batch };
        let mut draws = Vec::new();
        for number in earlier * batch..(earlier + 1) * batch {
            let index = example_at(seed, count, number);
            let size = if update == Update::Answers {
                self.corpus.dataset.group(Split::Train, index)?.questions.len()
            } else {
                1
            };
            draws.push(Draw { number, index, share: size as f64 });
        }
        let total: f64 = draws.iter().map(|draw| draw.share).sum();
        Ok(draws.into_iter().map(|draw| Draw { share: draw.share / total, ..draw }).collect())
    }

    /// One example's part of the update's gradients and terms.
    fn learn(
        &self,
        weights: &Weights,
        update: Update,
        draw: &Draw,
        seed: Seed,
    ) -> Result<(Gradients, Vec<(Term, f64)>)> {
        let tracked = tracked(weights, update);
        let losses = self.losses(&tracked, update, draw, seed)?;
        let terms = losses.iter().map(|(term, loss)| (*term, f64::from(values(loss)[0]) * draw.share)).collect();
        let weighted =
            losses.into_iter().map(|(term, loss)| loss * (term.weight(&self.config.train.loss) * draw.share));
        Ok((Gradients::of(tracked, Tensor::cat(weighted.collect(), 0).sum()), terms))
    }

    fn losses(&self, weights: &Weights, update: Update, draw: &Draw, seed: Seed) -> Result<Losses> {
        let (corpus, dataset, train, blueprint) =
            (&self.corpus, self.corpus.dataset, &self.config.train, self.blueprint());
        let questioned = || {
            let record = dataset.scene(Split::Train, draw.index)?;
            let group = dataset.draw_group(&record, train.scene_questions, &mut seed.rng());
            let group = group.ok_or_else(|| Error::Data(format!("no question can be asked of {}", record.id)))?;
            let subsets = rotated_subsets(group.views.len(), train.rotated_subsets, draw.number);
            Ok::<_, Error>((record, group, subsets))
        };
        match update {
            Update::Views => {
                let lookout = self.lookout.as_ref().expect("only a run with a surface branch makes these updates");
                let record = dataset.scene(Split::Train, draw.index / dataset.extent().train_views)?;
                let view = draw.index % record.images.len();
                let (image, proposals) = lookout.look(dataset, &record.images[view])?;
                Ok(ViewExample::new(dataset, &record, view, &image, proposals)?
                    .losses(&blueprint.surface(weights)?, seed))
            }
            Update::Queries => {
                let (record, group, subsets) = questioned()?;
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
                let (record, networks) =
                    (dataset.counterworlds(Split::Train, draw.index)?, blueprint.networks(weights)?);
                let example = WorldsExample::new(corpus, &record, &networks.adapter)?;
                Ok(compatibility(example.predict(&networks, train), &example.states))
            }
            Update::Answers => {
                let mut networks = blueprint.networks(weights)?;
                networks.adapter = networks.adapter.with_dropout(seed);
                answer_losses(corpus, &dataset.group(Split::Train, draw.index)?, &networks, train.recompute)
            }
        }
    }
}
