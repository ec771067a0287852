//! One update: its examples, their accumulated gradients, and the optimiser's step.

use std::collections::BTreeMap;

use burn::tensor::Tensor;
use serde::Serialize;
use worldflow_core::{Error, Event, Progress, Result, Seed};
use worldflow_data::dataset::{ImageKey, Split};
use worldflow_nn::tensors::vector;
use worldflow_nn::weights::Weights;
use worldflow_ranks::Ranks;

use super::curriculum::{Phase, Stage, Update, example_at, rate_factor, update_at};
use super::dev::spaced;
use super::draw::Draw;
use super::examples::TrainingSet;
use super::losses::Losses;
use super::networks::{tracked, update_teacher};
use super::optimiser::{Gradients, Optimiser};
use super::signals::Signals;
use super::sources::{self, take_turns};
use super::state::State;
use super::sums::{Sums, UnreadTerms};
use super::workers::Workers;
use crate::config::{Config, Term};

/// The fewest updates between two checks on dev, and the fewest examples in one.
const SHORTEST_INTERVAL: usize = 4;
const LEAST_CHECKED: usize = 4;
/// All the checks together take one example for this many that are trained on.
const TRAINED_PER_CHECKED: usize = 10;

/// With anchored modules, these learn at the LoRA's rate. They are new in stage 3, and the modules are not.
const PROJECTORS: [&str; 2] = ["core.projector.", "query_tokens."];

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

/// The losses of what is being trained: perception, or the paper's model.
pub(super) trait Objective: Sync {
    fn losses(&self, draw: &Draw, weights: &Weights, seed: Seed) -> Result<Losses>;
}

pub(super) struct Trainer<'a> {
    pub config: &'a Config,
    /// At least one.
    pub sets: Vec<TrainingSet<'a>>,
    pub workers: Workers,
    pub ranks: Ranks,
    pub signals: Option<&'static Signals>,
}

impl Trainer<'_> {
    /// Has the ranks and their workers do `work` on every image of the data sets that is `listed` with its set's index.
    /// No rank goes on before all have finished.
    pub fn for_each_image(
        &self,
        job: &str,
        listed: &[(usize, ImageKey)],
        work: impl Fn(usize, &ImageKey) -> Result<()> + Sync,
        progress: Progress,
    ) -> Result<()> {
        let (own, mut done) = (self.ranks.share(listed), 1..);
        let report = |()| progress(Event::advanced(job, done.next().unwrap_or(0), own.len()));
        self.workers.run(own, |(place, key)| work(*place, key), report).map(|()| self.ranks.wait())
    }

    /// The images of a kind of update, if `drawn` examples pass over all of them. A shorter run reads only those that
    /// it meets.
    pub fn images_in_full(&self, update: Update, drawn: usize) -> Result<Vec<(usize, ImageKey)>> {
        let mut images = Vec::new();
        if drawn > 0 && drawn >= self.training_examples(update)?.iter().sum() {
            for (place, set) in self.sets.iter().enumerate().filter(|(_, set)| set.serves(update)) {
                images.extend(sources::training_images(set.dataset, update)?.into_iter().map(|key| (place, key)));
            }
        }
        Ok(images)
    }

    /// The index of the data set for the dev measures and the calibration: the first that has generated dev scenes.
    pub fn dev_set(&self) -> usize {
        self.sets.iter().position(|set| set.dataset.scene_count(Split::Dev) > 0).unwrap_or(0)
    }

    /// Makes the next update. It is a function of the state, the config and the data alone. An error leaves the state as it was.
    pub fn update(&self, objective: &dyn Objective, state: &mut State) -> Result<Metrics> {
        let (train, stage) = (&self.config.train, state.stage);
        let (phase, step) = stage.phase_at(self.config, state.step, state.steps);
        let (update, earlier) = update_at(&phase.cycle, step);
        let seed = Seed::new(self.config.seed).child("train").at(stage.number()).at(update as usize);
        let (batch, counts) = (self.batch(&phase, update), self.training_examples(update)?);
        let place = |number| {
            let (set, turn) = take_turns(&counts, |&count| count > 0, number);
            let order = if set == 0 { seed.child("order") } else { seed.child("order of").at(set) };
            let skipped = sources::first_example(self.sets[set].dataset, self.config, update);
            (number, set, skipped + example_at(order, counts[set], turn))
        };
        let draws = self.draws(Split::Train, update, (earlier * batch..(earlier + 1) * batch).map(place))?;

        let Sums { mut gradients, terms, is_cut_short } = self.sum(objective, state, &draws, seed.child("example"))?;
        if is_cut_short {
            return Err(state.stopped());
        }
        let (loss, gradient_norm) = (self.weighted(&terms), gradients.clip(train.clip_norm));
        if !(loss + gradient_norm).is_finite() {
            let batch = draws.iter().map(Draw::name).collect::<Result<Vec<_>>>()?;
            return Err(Error::Training(format!(
                "the loss or its gradient is not finite at {stage} step {}, on the batch {}; the last save is \
                 intact, and a lower learning rate in a new run may help",
                state.step + 1,
                batch.join(", ")
            )));
        }

        let factor = rate_factor(step, phase.settings.steps, train.warmup);
        let learning_rate = factor * phase.settings.learning_rate;
        let is_language = |name: &str| {
            name.starts_with("adapter.")
                || self.config.model.anchored && PROJECTORS.iter().any(|own| name.starts_with(own))
        };
        let rate = |name: &str| if is_language(name) { factor * train.lora_learning_rate } else { learning_rate };
        let is_ours = train.muon || matches!(update, Update::Views | Update::Queries);
        let optimiser = if is_ours { Optimiser::Muon } else { Optimiser::Adam };
        state.optimiser.step_by(optimiser, &mut state.weights, gradients, train.weight_decay, rate);
        if stage > Stage::Grounding {
            update_teacher(&mut state.weights, train.teacher_momentum);
        }
        state.step += 1;
        let (learning_rate, gradient_norm) = (Some(learning_rate), Some(gradient_norm));
        Ok(Metrics { stage: stage.number(), step: state.step, update, loss, terms, learning_rate, gradient_norm })
    }

    /// The kind and the number of the dev examples to check, if `state` has just ended one of a phase's equal intervals.
    pub fn due(&self, state: &State) -> Option<(Update, usize)> {
        let (phase, last) = state.stage.phase_at(self.config, state.step.checked_sub(1)?, state.steps);
        let (train, update, steps) = (&self.config.train, phase.cycle[0], phase.settings.steps);
        let checks = train.dev_checks.min(steps.div_ceil(SHORTEST_INTERVAL));
        let affordable = steps * self.batch(&phase, update) / (TRAINED_PER_CHECKED * checks.max(1));
        let examples =
            affordable.max(LEAST_CHECKED).min(train.dev_examples).min(self.examples(Split::Dev, update).iter().sum());
        (examples > 0 && (last + 1) * checks / steps > last * checks / steps).then_some((update, examples))
    }

    /// The loss on evenly spaced dev examples, which are the same each time.
    pub fn check(&self, objective: &dyn Objective, state: &State, update: Update, examples: usize) -> Result<Metrics> {
        let counts = self.examples(Split::Dev, update).into_iter().enumerate();
        let all = Vec::from_iter(counts.flat_map(|(set, count)| (0..count).map(move |index| (set, index))));
        let places =
            spaced(all.len(), examples).into_iter().enumerate().map(|(number, at)| (number, all[at].0, all[at].1));
        let draws = self.draws(Split::Dev, update, places)?;
        let Sums { terms, .. } = self.sum(objective, state, &draws, Seed::new(self.config.seed).child("check"))?;
        let (stage, step, loss) = (state.stage.number(), state.step, self.weighted(&terms));
        Ok(Metrics { stage, step, update, loss, terms, learning_rate: None, gradient_norm: None })
    }

    /// How many examples of this kind each data set has.
    fn examples(&self, split: Split, update: Update) -> Vec<usize> {
        let count = |set: &TrainingSet| sources::examples(set.dataset, self.config, split, update);
        self.sets.iter().map(|set| if set.serves(update) { count(set) } else { 0 }).collect()
    }

    /// The same in the train split, where having none is an error.
    fn training_examples(&self, update: Update) -> Result<Vec<usize>> {
        let what = match update {
            Update::Scenes | Update::Queries | Update::Views => "scenes",
            Update::Worlds => "counterworlds",
            Update::Answers => "questions",
        };
        let none = format!("the data has no training {what}; generate its train split with data.train_{what} above 0");
        let counts = self.examples(Split::Train, update);
        if counts.iter().any(|&count| count > 0) { Ok(counts) } else { Err(Error::Data(none)) }
    }

    fn batch(&self, phase: &Phase, update: Update) -> usize {
        if update == Update::Answers { self.config.train.answer_groups } else { phase.settings.batch }
    }

    /// `places` has each draw's number, data set and index in the split. Every question has an equal share.
    fn draws(
        &self,
        split: Split,
        update: Update,
        places: impl Iterator<Item = (usize, usize, usize)>,
    ) -> Result<Vec<Draw<'_>>> {
        let mut draws = Vec::new();
        for (number, source, index) in places {
            let set = &self.sets[source];
            let size = if update == Update::Answers { set.dataset.dialogue(split, index)?.exchanges.len() } else { 1 };
            draws.push(Draw { set, source, update, split, number, index, share: size as f64 });
        }
        let total: f64 = draws.iter().map(|draw| draw.share).sum();
        Ok(draws.into_iter().map(|draw| Draw { share: draw.share / total, ..draw }).collect())
    }

    fn weighted(&self, terms: &BTreeMap<Term, f64>) -> f64 {
        terms.iter().map(|(term, value)| term.weight(&self.config.train.loss) * value).sum()
    }

    /// Each rank works on its share of the draws. A signal does not wait for the examples that have not been begun.
    fn sum(&self, objective: &dyn Objective, state: &State, draws: &[Draw], seed: Seed) -> Result<Sums> {
        let is_stopped = |draw: &Draw| self.signals.is_some_and(Signals::is_raised) && draw.split == Split::Train;
        let learn = |draw: &Draw| {
            (!is_stopped(draw)).then(|| self.learn(objective, state, draw, seed.at(draw.number))).transpose()
        };
        let (mut sums, mut unread) = (Sums::default(), Vec::new());
        self.workers.run(self.ranks.share(draws), learn, |learned| match learned {
            Some((gradients, terms)) => {
                sums.gradients.add(gradients);
                unread.push(terms);
            }
            None => sums.is_cut_short = true,
        })?;
        sums.read(&unread);
        Ok(sums.over(self.ranks, &state.weights))
    }

    /// One example's terms, and in training its part of the gradients.
    fn learn(
        &self,
        objective: &dyn Objective,
        state: &State,
        draw: &Draw,
        seed: Seed,
    ) -> Result<(Gradients, UnreadTerms)> {
        let tracked = (draw.split == Split::Train).then(|| tracked(&state.weights, draw.update));
        let losses = objective.losses(draw, tracked.as_ref().unwrap_or(&state.weights), seed)?;
        let (terms, losses): (Vec<Term>, _) = losses.into_iter().unzip();
        let losses = Tensor::cat(losses, 0);
        let weights = terms.iter().map(|term| (term.weight(&self.config.train.loss) * draw.share) as f32);
        let weighted = || (losses.clone() * vector(weights, &losses.device())).sum();
        let gradients = tracked.map(|tracked| Gradients::of(tracked, weighted())).unwrap_or_default();
        Ok((gradients, UnreadTerms { terms, losses: losses.inner(), share: draw.share }))
    }
}
