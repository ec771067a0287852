//! Gathers rows into samples, in which each picture is stored once.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use worldflow_reason::evidence::{Category, ViewSet};
use worldflow_reason::language::Noun;

use super::photo::{Instance, Photo};
use super::row::ImportRow;
use crate::dataset::{Capture, Dialogue, ImageKey, Split};
use crate::scene::Catalogue;

/// The most questions that share one pass over their pictures.
const EXCHANGES: usize = 8;

#[derive(Default)]
pub(super) struct Listing {
    pub categories: Vec<Noun>,
    pub splits: BTreeMap<Split, Samples>,
    pub unused: BTreeSet<String>,
    /// By row number.
    pub rows: BTreeMap<usize, Summary>,
    /// The place of the row of each question's id.
    ids: HashMap<String, String>,
}

/// What is checked of a row once its files have been read.
pub(super) struct Summary {
    /// Such as "line 3".
    pub place: String,
    pub split: Split,
    pub images: Vec<ImageKey>,
    pub question: Option<String>,
    pub has_objects: bool,
}

#[derive(Default)]
pub(super) struct Samples {
    pub photos: Vec<ListedPhoto>,
    pub captures: Vec<Capture>,
    pub dialogues: Vec<Dialogue>,
    /// The index of each photo, keyed by its files, objects and camera.
    places: HashMap<String, usize>,
    captured: HashSet<Vec<ImageKey>>,
    /// The place of the latest dialogue on each setting.
    latest: HashMap<Setting, usize>,
}

/// The pictures, labels, scene and `seen` that the questions of a dialogue share.
type Setting = (Vec<ImageKey>, Vec<String>, Option<String>, Option<bool>);

pub(super) struct ListedPhoto {
    pub id: String,
    pub image: ImageKey,
    pub photo: Photo,
    pub objects: Option<Vec<Category>>,
}

impl Listing {
    pub fn add(&mut self, row: ImportRow, number: usize, place: &str) -> Result<(), String> {
        let ImportRow { split, scene, seen, photos, labels, exchange, unused } = row;
        self.unused.extend(unused);
        let masks = photos.iter().find_map(|photo| photo.mask.as_ref());
        let objects: Vec<Category> = masks.iter().flat_map(|mask| &mask.1).map(|one| self.category(one)).collect();

        let samples = self.splits.entry(split).or_default();
        let has_mask: Vec<bool> = photos.iter().map(|photo| photo.mask.is_some()).collect();
        let images: Vec<ImageKey> = photos.into_iter().map(|photo| samples.photo(split, photo, &objects)).collect();
        let (question, has_objects) = (exchange.as_ref().map(|exchange| exchange.text.clone()), !objects.is_empty());
        self.rows.insert(number, Summary { place: place.into(), split, images: images.clone(), question, has_objects });
        let masked = images.iter().zip(has_mask).filter(|(_, has_mask)| *has_mask).map(|(image, _)| image.clone());
        let masked: Vec<ImageKey> = masked.take(ViewSet::WHOLE_LATTICE).collect();
        if !masked.is_empty() && samples.captured.insert(masked.clone()) {
            let id = format!("{split}-capture-{:06}", samples.captures.len());
            samples.captures.push(Capture { id, images: masked, objects });
        }

        let Some(exchange) = exchange else { return Ok(()) };
        let first = self.ids.entry(exchange.id.clone()).or_insert_with(|| place.into());
        if first != place {
            return Err(format!("{first} has the id {:?} too", exchange.id));
        }
        samples.dialogue(split, (images, labels, scene, seen)).exchanges.push(exchange);
        Ok(())
    }

    fn category(&mut self, Instance { category, plural, .. }: &Instance) -> Category {
        let known = [self.categories.clone(), Catalogue::builtin().nouns()].concat();
        let noun = Noun::typed(category, plural.as_deref(), &known);
        let place = noun.clone().join(&mut self.categories);
        self.categories[place.0] = noun;
        place
    }
}

impl Samples {
    fn photo(&mut self, split: Split, photo: Photo, objects: &[Category]) -> ImageKey {
        let place = *self.places.entry(format!("{photo:?}")).or_insert_with(|| {
            let id = format!("{split}-photo-{:06}", self.photos.len());
            let (image, objects) = (ImageKey::new(&id, "view"), photo.mask.is_some().then(|| objects.to_vec()));
            self.photos.push(ListedPhoto { id, image, photo, objects });
            self.photos.len() - 1
        });
        self.photos[place].image.clone()
    }

    /// The latest dialogue on `setting`, or a new one if that is full.
    fn dialogue(&mut self, split: Split, setting: Setting) -> &mut Dialogue {
        let earlier = self.latest.get(&setting).copied();
        let place = earlier.filter(|&place| self.dialogues[place].exchanges.len() < EXCHANGES).unwrap_or_else(|| {
            let (id, (images, labels, scene, seen)) =
                (format!("{split}-dialogue-{:06}", self.dialogues.len()), setting.clone());
            let scene = scene.unwrap_or_else(|| images[0].to_string());
            self.dialogues.push(Dialogue { id, scene, seen, images, labels, exchanges: Vec::new() });
            self.dialogues.len() - 1
        });
        self.latest.insert(setting, place);
        &mut self.dialogues[place]
    }
}
