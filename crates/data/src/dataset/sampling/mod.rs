//! Drawing question groups from measured scenes (sections 3.3 and 3.4).
//!
//! For each question, many programs are proposed and run. Of those that are well defined, a ledger takes the one whose
//! answer, family and category are rarest so far. Labels and words come last.

mod claims;
mod ledger;
mod programs;
mod showing;
mod strata;
mod survey;

use ledger::Ledger;
use programs::{Draft, Proposer};
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use rayon::prelude::*;
pub(super) use showing::MIN_ACTIVE_VIEWS;
use showing::{Protocol, Showing};
use survey::Survey;
use worldflow_core::random::{Rng, Seed};
use worldflow_reason::evidence::Task;
use worldflow_reason::language::{Names, Noun, Style};

use super::config::portion;
use super::{Question, QuestionGroup, SceneRecord, Split};

/// The most questions of each task that share one ledger. Lots are drawn in parallel.
const LOT: usize = 256;
/// Programs that are proposed for one question, and how many well-defined ones are enough to choose from.
const PROPOSALS: usize = 64;
const CONTENDERS: usize = 12;
/// A scene gives at most this many times its even share of the questions, and one group more.
const SCENE_CAP: usize = 2;
/// Groups in a row that may come out empty, for each scene, before the quota is given up.
const PATIENCE: usize = 60;
/// Active groups are drawn more often than their tasks' quotas alone would have it, since they yield less.
const ACTIVE_BOOST: f64 = 1.3;
/// The share of training questions that are put plainly, where they can be.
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
    let surveys: Vec<_> = records.iter().map(|record| Survey::new(record)).collect();
    let lots = each_task.div_ceil(LOT);
    let draw = |lot| {
        let sampler = Sampler::new(nouns, portion(each_task, lot..lot + 1, lots), size);
        sampler.draw_lot(lot, &surveys, &mut seed.at(lot).rng())
    };
    // Collected in order first, so that the error does not depend on which thread is faster.
    let lots: Vec<_> = (0..lots).into_par_iter().map(draw).collect();
    Ok(lots.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
}

/// Draws views of one scene and up to `size` different questions on them, or `None` if it allows no question.
pub(super) fn draw_group(
    id: &str,
    record: &SceneRecord,
    nouns: &[Noun],
    size: usize,
    rng: &mut Rng,
) -> Option<QuestionGroup> {
    let (mut sampler, survey) = (Sampler::new(nouns, size, size), Survey::new(record));
    (0..PATIENCE).find_map(|_| sampler.draw_group(id.to_owned(), &survey, rng))
}

struct Sampler<'a> {
    nouns: &'a [Noun],
    /// The questions that are still wanted, by task.
    wanted: [usize; Task::ALL.len()],
    size: usize,
    ledger: Ledger,
}

impl<'a> Sampler<'a> {
    fn new(nouns: &'a [Noun], each_task: usize, size: usize) -> Self {
        Self { nouns, wanted: [each_task; _], size, ledger: Ledger::default() }
    }

    /// The scenes take turns, so the questions are spread as the scenes are over structures and densities.
    fn draw_lot(mut self, lot: usize, surveys: &[Survey], rng: &mut Rng) -> Result<Vec<QuestionGroup>, Task> {
        let cap = SCENE_CAP * self.wanted.iter().sum::<usize>().div_ceil(surveys.len().max(1));
        let mut turns: Vec<_> = surveys.iter().map(|survey| (survey, 0)).collect();
        turns.shuffle(rng);
        let (mut groups, mut idle) = (Vec::new(), 0);
        for turn in (0..turns.len()).cycle() {
            if self.neediest(&Task::ALL).is_none() || idle > PATIENCE * turns.len() {
                break;
            }
            let (survey, given) = &mut turns[turn];
            let id = format!("{}-g{lot}-{}", survey.record.id, groups.len());
            idle += 1;
            if let Some(group) = (*given < cap).then(|| self.draw_group(id, survey, rng)).flatten() {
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

    fn draw_group(&mut self, id: String, survey: &Survey, rng: &mut Rng) -> Option<QuestionGroup> {
        let need = |&task: &Task| match Protocol::of(task) {
            Protocol::Passive => self.wanted[task as usize] as f64,
            Protocol::Active => self.wanted[task as usize] as f64 * ACTIVE_BOOST,
        };
        let protocol = Protocol::of(*Task::ALL.choose_weighted(rng, need).ok()?);
        let showing = Showing::draw(survey.record, protocol, &mut self.ledger, rng)?;
        let drafts = self.draw_drafts(survey, &showing, rng);
        (!drafts.is_empty()).then(|| self.word(id, survey.record, showing, drafts, rng))
    }

    fn draw_drafts(&mut self, survey: &Survey, showing: &Showing, rng: &mut Rng) -> Vec<Draft> {
        let proposer = Proposer::new(survey, showing, rng);
        let mut tasks: Vec<_> = Task::ALL.into_iter().filter(|&task| showing.allows(task)).collect();
        tasks.shuffle(rng);
        let mut drafts: Vec<Draft> = Vec::new();
        while let Some(task) = self.neediest(&tasks).filter(|_| drafts.len() < self.size) {
            let proposals = (0..PROPOSALS).filter_map(|_| proposer.propose(task, rng));
            let fresh = proposals.filter(|new| drafts.iter().all(|draft| draft.program != new.item.program));
            let chosen = self.ledger.choose(fresh.take(CONTENDERS));
            let asked = drafts.iter().filter(|draft| draft.program.task() == task).count();
            // A task that lags may not take up the group, or its answers would all turn on the same view.
            if chosen.is_none() || asked + 1 >= self.size.div_ceil(3) {
                tasks.retain(|&other| other != task);
            }
            self.wanted[task as usize] -= usize::from(chosen.is_some());
            drafts.extend(chosen);
        }
        drafts.shuffle(rng);
        drafts
    }

    fn word(
        &self,
        id: String,
        record: &SceneRecord,
        showing: Showing,
        drafts: Vec<Draft>,
        rng: &mut Rng,
    ) -> QuestionGroup {
        let labels = showing.deal_labels(rng);
        let names = Names { nouns: self.nouns, labels: &labels };
        let word = |(number, Draft { program, family, answer })| {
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
        let questions: Vec<_> = drafts.into_iter().enumerate().map(word).collect();
        let is_regional = questions.iter().any(|question| question.program.is_regional());
        QuestionGroup {
            id,
            scene: record.id.clone(),
            structure: record.scene.structure.clone(),
            seen: record.seen,
            images: showing.views.iter().map(|&view| record.images[view].clone()).collect(),
            views: showing.views,
            labels,
            reference: record.reference.clone().filter(|_| is_regional),
            questions,
        }
    }
}
