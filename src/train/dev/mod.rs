//! How well the training heads do on held-out scenes, beside the best constant guess.

mod cases;
mod score;

pub use score::Measure;
use score::Scoreboard;
use worldflow_core::{Event, Progress, Result};
use worldflow_data::dataset::Split;

use super::examples::{EncodedSet, WorldsExample};
use super::networks::Networks;
use super::workers::Workers;
use crate::config::TrainConfig;

/// The executor's accuracy on the slots' evidence, and on that of the hand-written association.
const LEARNED_ANSWERS: &str = "learned_answers";
const ASSOCIATION_ANSWERS: &str = "association_answers";

/// Fewer questions than this decide nothing between those two.
const ENOUGH_QUESTIONS: usize = 200;

/// Whether the evidence answerer should take the slots' evidence, if these measures can tell.
pub(super) fn prefers_slots(measures: &[Measure]) -> Option<bool> {
    let figure = |name| measures.iter().find(|one| one.name == name && one.n >= ENOUGH_QUESTIONS).map(|one| one.model);
    Some(figure(LEARNED_ANSWERS)? > figure(ASSOCIATION_ANSWERS)?)
}

/// What is measured, and on what.
pub(super) struct Measuring<'a> {
    pub set: &'a EncodedSet<'a>,
    pub split: Split,
    pub networks: &'a Networks,
    pub config: &'a TrainConfig,
    /// Whether the compatibility head has been trained.
    pub has_worlds: bool,
}

impl Measuring<'_> {
    /// Measures every subset of at most so many evenly spaced examples, in unseen rooms if the split has any. Imported
    /// data gives no measures.
    pub fn run(&self, most: usize, workers: &Workers, job: &str, progress: Progress) -> Result<Vec<Measure>> {
        let Self { set, split, networks, config, has_worlds } = *self;
        let indices = (0..set.dataset.group_count(split)).filter(|_| most > 0);
        let mut all = indices.map(|index| set.dataset.group(split, index)).collect::<Result<Vec<_>>>()?;
        let is_seen = all.iter().all(|group| group.seen);
        all.retain(|group| group.seen == is_seen);
        let (groups, worlds) =
            (spaced(all.len(), most), spaced(usize::from(has_worlds) * set.dataset.counterworld_count(split), most));

        let (mut board, mut done) = (Scoreboard::default(), 0);
        let mut take = |(scene, cases): (String, _)| {
            board.add(&scene, cases);
            done += 1;
            progress(Event::advanced(job, done, groups.len() + worlds.len()));
        };
        let on_group = |&index: &usize| {
            let (group, record) = (&all[index], &set.dataset.scene_of(&all[index])?);
            // The record does not measure a picture that was taken after an edit.
            let is_measured = group.images.iter().all(|key| record.images.contains(key));
            let cases = is_measured.then(|| cases::Group { set, record, group, networks }.cases()).transpose()?;
            Ok((record.id.clone(), cases.unwrap_or_default()))
        };
        let on_worlds = |&index: &usize| {
            let record = set.dataset.counterworlds(split, index)?;
            let example = WorldsExample::new(set, &record, networks)?;
            Ok((record.id.clone(), cases::of_worlds(&example.predict(networks, config), &example.states)))
        };
        workers.run(&groups, on_group, &mut take)?;
        workers.run(&worlds, on_worlds, &mut take)?;
        Ok(board.measures())
    }
}

/// At most `most` of `0..count`, evenly spaced.
pub(crate) fn spaced(count: usize, most: usize) -> Vec<usize> {
    let kept = count.min(most);
    (0..kept).map(|place| place * count / kept).collect()
}
