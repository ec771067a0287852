//! What each update of each stage trains, and on which examples (section 4.7).

use std::f64::consts::PI;
use std::fmt;

use rand::seq::SliceRandom;
use worldflow_core::{Seed, stage_name};
use worldflow_reason::evidence::ViewSet;

pub(super) use crate::config::Update;
use crate::config::{Config, Cycle, StageConfig};

/// A stage of training. Each starts from the result of the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Stage {
    /// The detector's heads learn objects and hidden space. It opens no language model, and no other stage changes them.
    Perception = 0,
    /// Stage 1: the evidence modules learn entities, coverage and counts, and then the query reader learns to read them.
    Grounding = 1,
    /// Stage 2: the subset encoder learns which counterworlds a set of views leaves possible.
    Compatibility = 2,
    /// Stage 3: the language model learns to answer, with the earlier objectives replayed.
    Joint = 3,
}

impl Stage {
    /// Those of the paper's model.
    pub(super) const ALL: [Self; 3] = [Self::Grounding, Self::Compatibility, Self::Joint];

    /// From 1 to 3, or 0 for perception.
    pub fn number(self) -> usize {
        self as usize
    }

    /// The updates that `config` asks of it. A stage whose own number is zero is skipped whole.
    pub(super) fn steps(self, config: &Config) -> usize {
        self.phases(config, usize::MAX).iter().map(|phase| phase.settings.steps).sum()
    }

    /// The kinds of update that it makes.
    pub(super) fn updates(self, config: &Config) -> impl Iterator<Item = Update> + use<> {
        let phases = self.phases(config, usize::MAX).into_iter();
        phases.filter(|phase| phase.settings.steps > 0).flat_map(|phase| phase.cycle)
    }

    /// Its phases, shortened alike to `most` updates in all.
    pub(super) fn phases(self, config: &Config, most: usize) -> Vec<Phase> {
        let ([perception, reader], [first, second, third]) = (config.additions(), config.train.stages());
        let settings = [perception, first, second, third][self.number()];
        let has_reader = self == Self::Grounding && settings.steps > 0;
        let mut phases = vec![Phase { cycle: self.cycle(config.train.cycle), settings }];
        phases.extend(has_reader.then(|| Phase { cycle: vec![Update::Queries], settings: reader }));
        phases.iter_mut().for_each(|phase| phase.leave_out(&config.train.idle));
        let (mut wanted, mut left) = (phases.iter().map(|phase| phase.settings.steps).sum::<usize>(), most);
        for StageConfig { steps, .. } in phases.iter_mut().map(|phase| &mut phase.settings) {
            let kept = (*steps as f64 * left.min(wanted) as f64 / wanted.max(1) as f64).round() as usize;
            (wanted, left, *steps) = (wanted - *steps, left - kept, kept);
        }
        phases
    }

    /// The phase in which update `step` of `steps` falls, and that update's number within it.
    pub(super) fn phase_at(self, config: &Config, step: usize, steps: usize) -> (Phase, usize) {
        let mut phases = self.phases(config, steps).into_iter();
        let mut own = phases.next().expect("a stage has a phase of its own");
        let reader = phases.next().filter(|reader| reader.settings.steps > 0);
        own.settings.steps = steps - reader.as_ref().map_or(0, |reader| reader.settings.steps);
        match reader {
            Some(reader) if step >= own.settings.steps => (reader, step - own.settings.steps),
            _ => (own, step),
        }
    }

    /// The kinds of update that the stage's own phase makes in turn.
    fn cycle(self, Cycle { answers, scenes, worlds }: Cycle) -> Vec<Update> {
        let runs = match self {
            Self::Perception => vec![(Update::Views, 1)],
            Self::Grounding => vec![(Update::Scenes, 1)],
            Self::Compatibility => vec![(Update::Worlds, 1)],
            Self::Joint => vec![(Update::Answers, answers), (Update::Scenes, scenes), (Update::Worlds, worlds)],
        };
        runs.into_iter().flat_map(|(update, count)| std::iter::repeat_n(update, count.into())).collect()
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        stage_name(*self as u8).fmt(formatter)
    }
}

/// A part of a stage with a schedule of its own.
pub(super) struct Phase {
    /// The kinds of update that it makes in turn.
    pub cycle: Vec<Update>,
    pub settings: StageConfig,
}

impl Phase {
    /// It is skipped whole if the kind of update that it is for is `idle`, since the others are only replayed.
    fn leave_out(&mut self, idle: &[Update]) {
        if idle.contains(&self.cycle[0]) {
            self.settings.steps = 0;
        } else {
            self.cycle.retain(|update| !idle.contains(update));
        }
    }
}

impl Update {
    pub const ALL: [Self; 5] = [Self::Scenes, Self::Worlds, Self::Answers, Self::Views, Self::Queries];

    /// Whether this update changes the tensor `name`. All others enter it as constants, which is how the entity,
    /// coverage and view inputs are detached from the compatibility losses.
    pub fn trains(self, name: &str) -> bool {
        let parts: &[&str] = match self {
            Self::Scenes => &["resampler", "entities", "coverage", "subsets", "entity_heads", "auxiliary"],
            Self::Worlds => &["subsets", "compatibility"],
            Self::Answers => &[
                "resampler",
                "entities",
                "coverage",
                "subsets",
                "auxiliary",
                "projector",
                "adapter",
                "queries",
                "query_tokens",
            ],
            Self::Views => &["surface"],
            Self::Queries => &["queries"],
        };
        name.strip_prefix("core.").unwrap_or(name).split('.').next().is_some_and(|part| parts.contains(&part))
    }
}

/// How many examples of one kind a stage of so many updates draws, after the first `made`.
pub(super) fn drawn(config: &Config, (stage, steps): (Stage, usize), made: usize, update: Update) -> usize {
    let of_phase = |Phase { cycle, settings }: Phase| {
        cycle.into_iter().cycle().take(settings.steps).map(move |kind| usize::from(kind == update) * settings.batch)
    };
    stage.phases(config, steps).into_iter().flat_map(of_phase).skip(made).sum()
}

/// The kind of update number `step`, counted from zero, and how many of that kind came before it.
pub(super) fn update_at(cycle: &[Update], step: usize) -> (Update, usize) {
    let (turns, place) = (step / cycle.len(), step % cycle.len());
    let among = |updates: &[Update]| updates.iter().filter(|&&update| update == cycle[place]).count();
    (cycle[place], turns * among(cycle) + among(&cycle[..place]))
}

/// Which of `count` examples is draw number `draw`. Each pass over them has an order of its own.
pub(super) fn example_at(seed: Seed, count: usize, draw: usize) -> usize {
    let mut order: Vec<usize> = (0..count).collect();
    order.shuffle(&mut seed.at(draw / count).rng());
    order[draw % count]
}

/// The single views and the full set, with `extra` of the subsets in between. These rotate from draw to draw.
pub(super) fn rotated_subsets(views: usize, extra: usize, draw: usize) -> Vec<ViewSet> {
    let (mut kept, between): (Vec<_>, Vec<_>) =
        ViewSet::lattice(views).into_iter().partition(|subset| subset.len() == 1 || subset.len() == views);
    let extra = extra.min(between.len());
    kept.extend((0..extra).map(|place| between[(draw * extra + place) % between.len()]));
    kept
}

/// The share of the peak rate at update `step` of `steps`, counted from zero: a linear rise, then a cosine decay.
pub(super) fn rate_factor(step: usize, steps: usize, warmup: f64) -> f64 {
    let rising = (warmup * steps as f64).ceil() as usize;
    if step < rising {
        return (step + 1) as f64 / rising as f64;
    }
    0.5 * (1.0 + (PI * (step - rising) as f64 / (steps - rising) as f64).cos())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::Update::{Answers, Scenes, Worlds};
    use super::*;

    #[test]
    fn stage_3_makes_six_answer_updates_then_one_of_each_other_kind() {
        let cycle = Stage::Joint.cycle(Cycle { answers: 6, scenes: 1, worlds: 1 });
        let updates = [0, 5, 6, 7, 8, 15].map(|step| update_at(&cycle, step));
        assert_eq!(updates, [(Answers, 0), (Answers, 5), (Scenes, 0), (Worlds, 0), (Answers, 6), (Worlds, 1)]);
    }

    #[test]
    fn stage_1_trains_the_reader_last_and_a_shorter_one_keeps_their_shares() {
        let config = Config::load("tiny").unwrap();
        let updates = |steps| {
            (0..steps).map(|step| Stage::Grounding.phase_at(&config, step, steps).0.cycle[0]).collect::<Vec<_>>()
        };
        assert_eq!(Stage::Grounding.steps(&config), 8 + 16);
        assert_eq!(updates(3), [Scenes, Scenes, Update::Queries]);
        assert_eq!(Stage::Grounding.steps(&config.set("train.stage1.steps", "0").unwrap()), 0);
    }

    #[test]
    fn each_pass_meets_every_example_once_in_a_new_order() {
        let pass =
            |pass: usize| (9 * pass..9 * pass + 9).map(|draw| example_at(Seed::new(0), 9, draw)).collect::<Vec<_>>();
        assert_eq!(BTreeSet::from_iter(pass(1)), (0..9).collect());
        assert_ne!(pass(0), pass(1));
    }

    #[test]
    fn rotation_keeps_the_ends_of_the_lattice_and_reaches_all_of_it() {
        let draws: Vec<_> = (0..7).map(|draw| BTreeSet::from_iter(rotated_subsets(5, 4, draw))).collect();
        let ends: BTreeSet<_> = (0..5).map(ViewSet::single).chain([ViewSet::all(5)]).collect();
        assert!(draws.iter().all(|subsets| subsets.len() == 10 && subsets.is_superset(&ends)));
        assert_eq!(draws.iter().flatten().collect::<BTreeSet<_>>().len(), 31);
        assert_eq!(rotated_subsets(1, 4, 3), [ViewSet::single(0)]);
    }

    #[test]
    fn the_rate_rises_for_the_warmup_and_then_falls_as_a_cosine() {
        for (step, expected) in [(0, 0.1), (9, 1.0), (10, 1.0), (40, 0.75), (55, 0.5), (70, 0.25)] {
            assert!((rate_factor(step, 100, 0.1) - expected).abs() < 1e-9, "step {step}");
        }
    }
}
