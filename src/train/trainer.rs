//! One update: its examples, their accumulated gradients, and the optimiser's step.

use std::collections::BTreeMap;

use burn::tensor::Tensor;
use serde::Serialize;

use super::curriculum::{Stage, Update, example_at, rate_factor, rotated_subsets, update_at};
use super::examples::{Corpus, SceneExample, WorldsExample, answer_losses};
use super::losses::compatibility::compatibility;
use super::losses::{Losses, Term};
use super::networks::{Networks, tracked, update_teacher};
use super::optimiser::{AdamW, Gradients};
use super::workers::Workers;
use crate::config::Config;
use crate::dataset::Split;
use crate::error::{Error, Result};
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
}

impl Trainer<'_> {
    /// Makes the next update. It is a function of the state, the config and the data alone.
    pub fn update(&self, state: &mut State) -> Result<Metrics> {
        let (train, stage) = (&self.config.train, state.stage);
        let (update, earlier) = update_at(&stage.cycle(train.cycle), state.step);
        let seed = Seed::new(self.config.seed).child("train").at(stage.number()).at(update as usize);
        let draws = self.draws(stage, update, earlier, seed.child("order"))?;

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

        let factor = rate_factor(state.step, state.steps, train.warmup);
        let learning_rate = factor * train.stage(stage).learning_rate;
        let rate =
            |name: &str| if name.starts_with("adapter.") { factor * train.lora_learning_rate } else { learning_rate };
        state.optimiser.step(&mut state.weights, gradients, train.weight_decay, rate);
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
            Update::Scenes => (dataset.scene_count(Split::Train), "scenes", "train_scenes"),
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
    fn draws(&self, stage: Stage, update: Update, earlier: usize, seed: Seed) -> Result<Vec<Draw>> {
        let (train, count) = (&self.config.train, self.examples(update)?);
        let batch = if update == Update::Answers { train.answer_groups } else { train.stage(stage).batch };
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
        let losses = self.losses(Networks::build(&tracked, self.config, self.corpus.backbone)?, update, draw, seed)?;
        let terms = losses.iter().map(|(term, loss)| (*term, f64::from(values(loss)[0]) * draw.share)).collect();
        let weighted =
            losses.into_iter().map(|(term, loss)| loss * (term.weight(&self.config.train.loss) * draw.share));
        Ok((Gradients::of(tracked, Tensor::cat(weighted.collect(), 0).sum()), terms))
    }

    fn losses(&self, networks: Networks, update: Update, draw: &Draw, seed: Seed) -> Result<Losses> {
        let (corpus, dataset, train) = (&self.corpus, self.corpus.dataset, &self.config.train);
        match update {
            Update::Scenes => {
                let record = dataset.scene(Split::Train, draw.index)?;
                let group = dataset.draw_group(&record, train.scene_questions, &mut seed.rng());
                let group = group.ok_or_else(|| Error::Data(format!("no question can be asked of {}", record.id)))?;
                let subsets = rotated_subsets(group.views.len(), train.rotated_subsets, draw.number);
                Ok(SceneExample::new(corpus, &record, &group, subsets, &networks.adapter)?
                    .losses(&networks.core, train))
            }
            Update::Worlds => {
                let example =
                    WorldsExample::new(corpus, &dataset.counterworlds(Split::Train, draw.index)?, &networks.adapter)?;
                Ok(compatibility(example.predict(&networks, train), &example.states))
            }
            Update::Answers => {
                let group = dataset.group(Split::Train, draw.index)?;
                answer_losses(corpus, &group, &networks.core, &networks.adapter.with_dropout(seed), train.recompute)
            }
        }
    }
}
