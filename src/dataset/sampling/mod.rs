//! Drawing question groups from a measured scene (sections 3.3 and 3.4).

mod claims;
mod programs;

use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

use super::records::scene_views;
use super::{Question, QuestionGroup, SceneRecord, Split};
use crate::evidence::{Answer, Lattice, Program, Task};
use crate::language::{Names, Noun, Style};
use crate::random::Rng;
use programs::Sampler;

/// The most views that a group shows.
pub(super) const MAX_VIEWS: usize = 5;
/// The share of groups that show a base and candidates. With [`Protocol::tasks`], it keeps the tasks about level.
const ACTIVE_SHARE: f64 = 0.4;
/// The share of training questions that are put plainly, where they can be.
const PLAIN_SHARE: f64 = 0.4;
/// Choices of views that are tried before a group is left short.
const VIEW_ATTEMPTS: usize = 6;
/// Draws that are allowed for each question of a group.
const DRAWS_PER_QUESTION: usize = 4;

/// How views are presented (section 3.1).
#[derive(Clone, Copy)]
enum Protocol {
    /// One view or several, to be taken together.
    Passive,
    /// A base view, then candidates to add to it.
    Active,
}

impl Protocol {
    /// The fewest views. A choice needs two candidates.
    fn min_views(self) -> usize {
        match self {
            Self::Passive => 1,
            Self::Active => 3,
        }
    }

    fn label(self, position: usize) -> String {
        match (self, position) {
            (Self::Passive, _) => format!("View {}", position + 1),
            (Self::Active, 0) => "Base".to_owned(),
            (Self::Active, _) => char::from(b'A' + position as u8 - 1).to_string(),
        }
    }

    /// The tasks that can be asked, each with its relative frequency.
    fn tasks(self) -> &'static [(Task, u32)] {
        match self {
            Self::Passive => &[(Task::ClaimStatus, 1), (Task::MaximalAnswer, 1)],
            Self::Active => &[(Task::ResolvingView, 8), (Task::ClaimStatus, 1), (Task::MaximalAnswer, 1)],
        }
    }
}

/// Draws views of a scene and up to `size` different questions on them, or `None` if it allows no question.
pub(super) fn draw_group(
    id: String,
    record: &SceneRecord,
    nouns: &[Noun],
    size: usize,
    rng: &mut Rng,
) -> Option<QuestionGroup> {
    let most_views = record.images.len().min(MAX_VIEWS);
    let is_active = most_views >= Protocol::Active.min_views() && rng.random_bool(ACTIVE_SHARE);
    let protocol = if is_active { Protocol::Active } else { Protocol::Passive };

    let mut best = (Vec::new(), Vec::new());
    for _ in 0..VIEW_ATTEMPTS {
        // The shuffle is what keeps the informative view from favouring a label.
        let mut views: Vec<_> = (0..record.images.len()).collect();
        views.shuffle(rng);
        views.truncate(rng.random_range(protocol.min_views()..=most_views));
        let programs = draw_programs(record, &views, protocol, size, rng);
        if programs.len() > best.1.len() {
            best = (views, programs);
        }
        if best.1.len() == size {
            break;
        }
    }
    let (views, programs) = best;

    let labels: Vec<_> = (0..views.len()).map(|position| protocol.label(position)).collect();
    let names = Names { nouns, labels: &labels };
    let word = |(number, (program, answer)): (usize, (Program, _))| {
        let is_plain = record.split == Split::Train && rng.random_bool(PLAIN_SHARE);
        Question {
            id: format!("{id}-q{number}"),
            task: program.task(),
            family: crate::evidence::Family::Bounds,
            text: names.question(&program, if is_plain { Style::Plain } else { Style::Explicit }, rng),
            answer: names.answer(&program, &answer),
            program,
            weight: 1.0,
        }
    };
    let questions: Vec<_> = programs.into_iter().enumerate().map(word).collect();
    let images = views.iter().map(|&view| record.images[view].clone()).collect();
    let group = QuestionGroup { id, scene: record.id.clone(), structure: record.scene.structure.clone(), reference: None, seen: record.seen, views, images, labels, questions };
    (!group.questions.is_empty()).then_some(group)
}

/// Up to `size` different programs on the scene's `views`, with their gold answers.
fn draw_programs(
    record: &SceneRecord,
    views: &[usize],
    protocol: Protocol,
    size: usize,
    rng: &mut Rng,
) -> Vec<(Program, Answer)> {
    let gold = Lattice::new(views.len(), |subset| record.evidence(scene_views(views, subset)));
    let grid = Lattice::new(views.len(), |subset| record.grid_evidence(scene_views(views, subset)));
    let present = record.scene.objects.iter().map(|object| object.category).collect();
    let sampler = Sampler { lattice: &gold, views: views.len(), categories: record.categories(), present };

    let mut programs = Vec::new();
    for _ in 0..size.saturating_mul(DRAWS_PER_QUESTION) {
        if programs.len() == size {
            break;
        }
        let task = protocol.tasks().choose_weighted(rng, |(_, frequency)| *frequency).ok();
        let Some(program) = task.and_then(|&(task, _)| sampler.draw(task, rng)) else { continue };
        let answer = program.run(&gold);
        // Where the two differ, the answer turns on a hidden object's pose, which no picture shows.
        if answer == program.run(&grid) && programs.iter().all(|(asked, _)| *asked != program) {
            programs.push((program, answer));
        }
    }
    programs
}
