//! The page about imported data, on which to check that masks and questions arrived as they were meant.

use serde_json::{Value, json};
use worldflow_core::Result;
use worldflow_core::page::Gallery;
use worldflow_data::dataset::{Dataset, Split};

use super::{all, plan};
use crate::train::spaced;

/// The most marked pictures, and the most groups of questions, that are shown of a split.
const SHOWN: usize = 8;

/// All that the template shows.
pub(super) fn describe(dataset: &Dataset, name: &str) -> Result<Value> {
    let (mut gallery, mut splits) = (Gallery::default(), Vec::new());
    for split in Split::ALL.into_iter().filter(|&split| dataset.picture_count(split) > 0) {
        let (marked, dialogues) = (dataset.marked_count(split), dataset.dialogue_count(split));
        let photos = all(spaced(marked, SHOWN).into_iter().map(|index| photo(dataset, split, index, &mut gallery)))?;
        let groups = all(spaced(dialogues, SHOWN).into_iter().map(|index| {
            let dialogue = dataset.dialogue(split, index)?;
            let view = |(label, key)| Ok(json!({"label": label, "picture": gallery.photograph(dataset.image(key)?)?}));
            let views = all(dialogue.labels.iter().zip(&dialogue.images).map(view))?;
            Ok(json!({"id": dialogue.id, "views": views, "questions": dialogue.exchanges}))
        }))?;
        let counts = [dataset.picture_count(split), marked, dialogues];
        splits.push(json!({"name": split, "counts": counts, "photos": photos, "groups": groups}));
    }
    let categories = dataset.category_names();
    Ok(json!({"name": name, "categories": categories, "splits": splits, "pictures": gallery.into_pictures()}))
}

/// With each object of its mask tinted.
fn photo(dataset: &Dataset, split: Split, index: usize, gallery: &mut Gallery) -> Result<Value> {
    let record = dataset.marked(split, index)?;
    let mut image = dataset.image(&record.image)?;
    if record.objects.is_some() {
        plan::tint_objects(&mut image, &dataset.mask(&record.image)?);
    }
    let names = record.objects.iter().flatten().map(|category| &dataset.nouns()[category.0].singular);
    let objects = names.enumerate().map(|(index, name)| json!({"name": name, "colour": plan::object_colour(index)}));
    Ok(json!({"picture": gallery.photograph(image)?, "objects": Vec::from_iter(objects)}))
}
