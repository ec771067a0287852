//! The few samples that stand for a data set on its page.

use std::collections::{BTreeMap, HashMap};

use rand::seq::index;
use worldflow_core::{Result, Seed};
use worldflow_data::dataset::{CounterworldRecord, Dataset, QuestionGroup, SceneRecord, Split};
use worldflow_data::scene::Style;
use worldflow_reason::evidence::Task;

/// Samples of each split that are read. One of ten equally common families is missed once in 10^13 times.
const SEARCHED: usize = 300;
const MAX_FAMILIES: usize = 20;
const MAX_WILD_SCENES: usize = 3;
const COUNTERWORLDS: usize = 3;
const QUESTIONS_PER_TASK: usize = 3;

/// The benchmark comes first, since its questions are the ones that scores rest on.
const SPLITS: [Split; 3] = [Split::Test, Split::Dev, Split::Train];

/// The name of a structure without its number.
pub(super) fn family(structure: &str) -> &str {
    structure.rsplit_once('-').map_or(structure, |(family, _)| family)
}

/// A scene of each family, those of training first, and then a few wild ones.
pub(super) fn scenes(dataset: &Dataset) -> Result<Vec<SceneRecord>> {
    let (mut families, mut wild) = (BTreeMap::<_, SceneRecord>::new(), Vec::new());
    for (split, index) in places(|split| dataset.scene_count(split)) {
        let record = dataset.scene(split, index)?;
        let key = (!record.seen, family(&record.scene.structure).to_owned());
        let has_place = families.get(&key).map_or(families.len() < MAX_FAMILIES, |held| {
            // A wild scene stands for its family only until a plain one is found.
            is_wild(held) && !is_wild(&record)
        });
        let spare = if has_place { families.insert(key, record) } else { Some(record) };
        wild.extend(spare.filter(|spare| is_wild(spare) && wild.len() < MAX_WILD_SCENES));
    }
    Ok(families.into_values().chain(wild).collect())
}

pub(super) fn counterworlds(dataset: &Dataset) -> Result<Vec<CounterworldRecord>> {
    let places = places(|split| dataset.counterworld_count(split)).take(COUNTERWORLDS);
    places.map(|(split, index)| dataset.counterworlds(split, index)).collect()
}

/// Groups cut down to a few questions of each task in all, and to one of a task in each.
pub(super) fn groups(dataset: &Dataset) -> Result<Vec<QuestionGroup>> {
    let (mut groups, mut shown) = (Vec::new(), HashMap::<Task, usize>::new());
    for (split, index) in places(|split| dataset.group_count(split)) {
        let (mut group, before) = (dataset.group(split, index)?, shown.clone());
        group.questions.retain(|question| {
            let count = shown.entry(question.task).or_default();
            let is_wanted = *count < QUESTIONS_PER_TASK && *count == before.get(&question.task).copied().unwrap_or(0);
            *count += usize::from(is_wanted);
            is_wanted
        });
        groups.extend((!group.questions.is_empty()).then_some(group));
        if Task::ALL.iter().all(|task| shown.get(task) == Some(&QUESTIONS_PER_TASK)) {
            break;
        }
    }
    Ok(groups)
}

fn is_wild(record: &SceneRecord) -> bool {
    record.scene.style == Style::Wild
}

/// Some of each split's `count` samples. They are drawn at random, since a fixed stride could keep step with the turns
/// that structures take.
fn places(count: impl Fn(Split) -> usize) -> impl Iterator<Item = (Split, usize)> {
    SPLITS.into_iter().flat_map(move |split| {
        let indices = index::sample(&mut Seed::new(0).rng(), count(split), count(split).min(SEARCHED));
        indices.into_iter().map(move |index| (split, index))
    })
}
