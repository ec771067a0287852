//! What a run makes of its data sets: its categories, whose turn it is, and what none of them can teach.

use worldflow_core::Result;
use worldflow_core::files::checksum;
use worldflow_data::dataset::{Annotations, Dataset, ImageKey, Split};
use worldflow_data::scene::Catalogue;
use worldflow_reason::language::Noun;

use super::curriculum::Update;
use crate::checkpoint::Origin;
use crate::config::{Config, Term};
use crate::model::Part;

/// Those that are `known`, and then each data set's new ones. Where there are none at all, the built-in ones.
pub(super) fn categories(mut known: Vec<Noun>, datasets: &[Dataset]) -> Vec<Noun> {
    for noun in datasets.iter().flat_map(Dataset::nouns) {
        noun.clone().join(&mut known);
    }
    if known.is_empty() { Catalogue::builtin().nouns() } else { known }
}

/// Identifies the content of a split in all of them.
pub(super) fn digest<'a>(datasets: impl Iterator<Item = &'a Dataset>, split: Split) -> String {
    let each = datasets.map(|dataset| dataset.digest(split));
    each.reduce(|earlier, next| checksum((earlier + &next).as_bytes())).unwrap_or_default()
}

/// The place of the one of `all` whose turn draw `number` is, and how many it has had before. Only those that `can`
/// take part, or the first if none can.
pub(super) fn take_turns<T>(all: &[T], can: impl Fn(&T) -> bool, number: usize) -> (usize, usize) {
    let able: Vec<usize> = (0..all.len()).filter(|&place| can(&all[place])).collect();
    if able.is_empty() { (0, number) } else { (able[number % able.len()], number / able.len()) }
}

/// How many examples of a kind `dataset` has.
pub(super) fn examples(dataset: &Dataset, config: &Config, split: Split, update: Update) -> usize {
    let (scenes, held_out) =
        (dataset.scene_count(split), if split == Split::Train { held_out(dataset, config) } else { 0 });
    let (own, learns_masks) =
        (if held_out > 0 { held_out } else { scenes }, config.model.has(Part::Entities) && !config.model.anchored);
    match update {
        Update::Views => (scenes - held_out) * dataset.extent().train_views + dataset.marked_count(split),
        Update::Queries => own,
        Update::Scenes => own + usize::from(learns_masks) * dataset.capture_count(split),
        Update::Worlds => dataset.counterworld_count(split),
        Update::Answers => dataset.dialogue_count(split),
    }
}

/// Where the training examples of a kind begin.
pub(super) fn first_example(dataset: &Dataset, config: &Config, update: Update) -> usize {
    let held_out = held_out(dataset, config);
    let takes_held_out = held_out > 0 && matches!(update, Update::Scenes | Update::Queries);
    if takes_held_out { dataset.scene_count(Split::Train) - held_out } else { 0 }
}

/// The last training scenes, which are kept from perception for anchored modules. It is too sure of its own.
fn held_out(dataset: &Dataset, config: &Config) -> usize {
    usize::from(config.model.anchored)
        * (dataset.scene_count(Split::Train) as f64 * config.perception.held_out) as usize
}

/// The kinds of update that are left out for want of examples. Generated data can be made again with what it lacks,
/// so where nothing is imported that is an error instead.
pub(super) fn idle(datasets: &[Dataset], config: &Config) -> Vec<Update> {
    let is_imported = datasets.iter().any(|dataset| dataset.annotations().is_some());
    let has_none = |&update: &Update| datasets.iter().all(|one| examples(one, config, Split::Train, update) == 0);
    Update::ALL.into_iter().filter(|update| is_imported && has_none(update)).collect()
}

/// Whether a model of this `origin` knows the generated categories, and would be trained on no scene of them. On masks
/// alone, it forgets them.
pub(super) fn would_forget(datasets: &[Dataset], origin: &Origin) -> bool {
    datasets.iter().all(|dataset| dataset.scene_count(Split::Train) == 0)
        && Catalogue::builtin().nouns().iter().all(|noun| origin.categories.contains(&noun.singular))
}

/// Whether `dataset` shows where one of the category `name` could hide.
pub(super) fn teaches_hiding(dataset: &Dataset, name: &str) -> bool {
    let has_category = || dataset.nouns().iter().any(|noun| noun.singular == name);
    dataset.annotations().map_or_else(|| dataset.scene_count(Split::Train) > 0 && has_category(), |known| known.depth)
}

/// Names the terms of `updates` for which an imported data set has no target.
pub(super) fn notice(dataset: &Dataset, updates: &[Update]) -> Option<String> {
    use Term::*;
    let Annotations { masks, cameras, depth } = dataset.annotations()?;
    let needs: [(Update, bool, &[Term]); 10] = [
        (Update::Views, masks, &[Detection, CropClass, FeatureClass]),
        (Update::Views, cameras, &[Placeable, TableMask, RayDistance, RaySpread]),
        (Update::Views, depth, &[Wall, Hidden]),
        (Update::Views, masks && depth, &[Foot]),
        (Update::Queries, false, &[QueryCategory, QueryPlace, QueryRank, QueryStatus, Selection]),
        (Update::Scenes, masks, &[MaskBce, MaskDice, Box, Countability, Occupancy, Category, Consistency]),
        (Update::Scenes, false, &[Coverage, Completeness, ConfirmedCount, LowerBound, FiniteUpper, ClaimStatus]),
        (Update::Worlds, false, &[Compatibility, Ranking, Transition, Preservation]),
        (Update::Answers, dataset.dialogue_count(Split::Train) > 0, &[Answer]),
        (Update::Answers, false, &[AnswerStatus]),
    ];
    let lacking = needs.into_iter().filter(|(update, is_known, _)| updates.contains(update) && !is_known);
    let terms = Vec::from_iter(lacking.flat_map(|(.., terms)| terms).map(Term::to_string)).join(", ");
    let folder = dataset.folder().display();
    (!terms.is_empty()).then(|| format!("{folder} has no target for these losses, which are skipped on it: {terms}"))
}

/// The training images of the counterworlds, or else of the scenes and the marked pictures.
pub(super) fn training_images(dataset: &Dataset, update: Update) -> Result<Vec<ImageKey>> {
    let (split, mut images) = (Split::Train, Vec::new());
    if update == Update::Worlds {
        for index in 0..dataset.counterworld_count(split) {
            images.extend(dataset.counterworlds(split, index)?.images.into_iter().flatten());
        }
        return Ok(images);
    }
    for index in 0..dataset.scene_count(split) {
        images.extend(dataset.scene(split, index)?.images);
    }
    for index in 0..dataset.marked_count(split) {
        images.push(dataset.marked(split, index)?.image);
    }
    Ok(images)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn those_that_have_examples_take_turns() {
        let turns = [0, 1, 2, 3].map(|number| take_turns(&[5, 0, 900], |&count| count > 0, number));
        assert_eq!(turns, [(0, 0), (2, 0), (0, 1), (2, 1)]);
    }
}
