//! Drawing question groups from measured scenes (sections 3.3 and 3.4).
//!
//! For each question, many programs are proposed and run. Of those that are well defined, a balancer takes the one
//! whose answer, family and category are rarest so far. Labels and words come last.

mod balancer;
mod claims;
mod programs;
mod selection;
mod strata;
mod tally_cache;

use balancer::Balancer;
use programs::{Proposer, SolvedProgram};
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use rayon::prelude::*;
pub(super) use selection::MIN_ACTIVE_VIEWS;
use selection::{Protocol, ViewSelection};
use tally_cache::TallyCache;
use worldflow_core::{Rng, Seed};
use worldflow_reason::evidence::Task;
use worldflow_reason::language::{Names, Noun, Style};

use super::config::portion;
use super::{Question, QuestionGroup, SceneRecord, Split};

/// The most questions of each task that share one balancer. Batches are drawn in parallel.
const BATCH: usize = 256;
/// Programs that are proposed for one question, and how many well-defined ones are enough to choose from.
const PROPOSALS: usize = 64;
const CANDIDATES: usize = 12;
/// A scene gives at most this many times its even share of the questions, and one group more.
const SCENE_CAP: usize = 2;
/// Groups in a row that may come out empty, for each scene, before the quota is given up.
const PATIENCE: usize = 60;
/// Active groups are drawn more often than their tasks' quotas alone would have it, since they yield less.
const ACTIVE_BOOST: f64 = 1.3;
/// The share of training questions that are worded in the plain style, where they can be.
const PLAIN_SHARE: f64 = 0.4;

/// Draws exactly `each_task` questions of every task from `records`, in groups of up to `size`. The error is a task
/// that these scenes cannot supply.
pub(super) fn draw_quota(
    records: &[&SceneRecord],
    nouns: &[Noun],
    each_task: usize,
    size: usize,
    seed: Seed,
) -> Result<Vec<QuestionGroup>, Task> {
    let caches: Vec<_> = records.iter().map(|record| TallyCache::new(record)).collect();
    let batches = each_task.div_ceil(BATCH);
    let draw = |batch| {
        let sampler = Sampler::new(nouns, portion(each_task, batch..batch + 1, batches), size);
        sampler.draw_batch(batch, &caches, &mut seed.at(batch).rng())
    };
    // Collected in order first, so that the error does not depend on which thread is faster.
    let batches: Vec<_> = (0..batches).into_par_iter().map(draw).collect();
    Ok(batches.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
}

/// Draws views of one scene and up to `size` different questions on them, or `None` if it allows no question.
pub(super) fn draw_group(
    id: &str,
    record: &SceneRecord,
    nouns: &[Noun],
    size: usize,
    rng: &mut Rng,
) -> Option<QuestionGroup> {
    let (mut sampler, cache) = (Sampler::new(nouns, size, size), TallyCache::new(record));
    (0..PATIENCE).find_map(|_| sampler.draw_group(id.to_owned(), &cache, rng))
}

struct Sampler<'a> {
    nouns: &'a [Noun],
    /// The questions that are still wanted, by task.
    wanted: [usize; Task::ALL.len()],
    size: usize,
    balancer: Balancer,
}

impl<'a> Sampler<'a> {
    fn new(nouns: &'a [Noun], each_task: usize, size: usize) -> Self {
        Self { nouns, wanted: [each_task; _], size, balancer: Balancer::default() }
    }

    /// The scenes take turns, so the questions are spread as the scenes are over structures and densities.
    fn draw_batch(mut self, batch: usize, caches: &[TallyCache], rng: &mut Rng) -> Result<Vec<QuestionGroup>, Task> {
        let cap = SCENE_CAP * self.wanted.iter().sum::<usize>().div_ceil(caches.len().max(1));
        let mut turns: Vec<_> = caches.iter().map(|cache| (cache, 0)).collect();
        turns.shuffle(rng);
        let (mut groups, mut idle) = (Vec::new(), 0);
        for turn in (0..turns.len()).cycle() {
            if self.neediest(&Task::ALL).is_none() || idle > PATIENCE * turns.len() {
                break;
            }
            let (cache, given) = &mut turns[turn];
            let id = format!("{}-g{batch}-{}", cache.record.id, groups.len());
            idle += 1;
            if let Some(group) = (*given < cap).then(|| self.draw_group(id, cache, rng)).flatten() {
                (*given, idle) = (*given + group.questions.len(), 0);
                groups.push(group);
            }
        }
        self.neediest(&Task::ALL).map_or(Ok(groups), Err)
    }

    /// The task that lacks the most questions, if any lacks one.
    fn neediest(&self, tasks: &[Task]) -> Option<Task> {
        let wanted = |task: &Task| self.wanted[*task as usize];
        tasks.iter().copied().filter(|task| wanted(task) > 0).max_by_key(wanted)
    }

    fn draw_group(&mut self, id: String, cache: &TallyCache, rng: &mut Rng) -> Option<QuestionGroup> {
        let need = |&task: &Task| match Protocol::of(task) {
            Protocol::Passive => self.wanted[task as usize] as f64,
            Protocol::Active => self.wanted[task as usize] as f64 * ACTIVE_BOOST,
        };
        let protocol = Protocol::of(*Task::ALL.choose_weighted(rng, need).ok()?);
        let selection = ViewSelection::draw(cache.record, protocol, &mut self.balancer, rng)?;
        let programs = self.draw_programs(cache, &selection, rng);
        (!programs.is_empty()).then(|| self.word(id, cache.record, selection, programs, rng))
    }

    fn draw_programs(&mut self, cache: &TallyCache, selection: &ViewSelection, rng: &mut Rng) -> Vec<SolvedProgram> {
        let proposer = Proposer::new(cache, selection, rng);
        let mut tasks: Vec<_> = Task::ALL.into_iter().filter(|&task| selection.allows(task)).collect();
        tasks.shuffle(rng);
        let mut programs: Vec<SolvedProgram> = Vec::new();
        while let Some(task) = self.neediest(&tasks).filter(|_| programs.len() < self.size) {
            let proposals = (0..PROPOSALS).filter_map(|_| proposer.propose(task, rng));
            let fresh = proposals.filter(|new| programs.iter().all(|solved| solved.program != new.item.program));
            let chosen = self.balancer.choose(fresh.take(CANDIDATES));
            let asked = programs.iter().filter(|solved| solved.program.task() == task).count();
            // A task that lags may not take up the group, or its answers would all turn on the same view.
            if chosen.is_none() || asked + 1 >= self.size.div_ceil(3) {
                tasks.retain(|&other| other != task);
            }
            self.wanted[task as usize] -= usize::from(chosen.is_some());
            programs.extend(chosen);
        }
        programs.shuffle(rng);
        programs
    }

    fn word(
        &self,
        id: String,
        record: &SceneRecord,
        selection: ViewSelection,
        programs: Vec<SolvedProgram>,
        rng: &mut Rng,
    ) -> QuestionGroup {
        let labels = selection.draw_labels(rng);
        let names = Names { nouns: self.nouns, labels: &labels };
        let word = |(number, SolvedProgram { program, family, answer })| {
            let is_plain = record.split == Split::Train && rng.random_bool(PLAIN_SHARE);
            Question {
                id: format!("{id}-q{number}"),
                task: program.task(),
                family,
                text: names.question(&program, if is_plain { Style::Plain } else { Style::Explicit }, rng),
                answer: names.answer(&program, &answer),
                weight: 1.0,
                program,
                gold: answer,
            }
        };
        let questions: Vec<_> = programs.into_iter().enumerate().map(word).collect();
        let is_regional = questions.iter().any(|question| question.program.is_regional());
        QuestionGroup {
            id,
            scene: record.id.clone(),
            structure: record.scene.structure.clone(),
            seen: record.seen,
            images: selection.views.iter().map(|&view| record.images[view].clone()).collect(),
            views: selection.views,
            labels,
            reference: record.reference.clone().filter(|_| is_regional),
            questions,
        }
    }
}
