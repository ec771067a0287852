//! Reading a data set, one sample at a time.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};

use image::{DynamicImage, GrayImage, ImageFormat, RgbImage};
use rayon::prelude::*;
use serde::de::DeserializeOwned;
use worldflow_core::files::checksum;
use worldflow_core::{Error, InFile, Result, Rng};
use worldflow_reason::evidence::{Category, ViewSet};
use worldflow_reason::language::Noun;

use super::manifest::{ASSETS_SHARD, Manifest, ShardKind};
use super::shard::{self, record_file};
use super::{
    Annotations, AssetRecord, Capture, CounterworldRecord, Dialogue, Extent, ImageKey, PhotoRecord, Question,
    QuestionGroup, SceneRecord, Split, sampling,
};
use crate::scene::Depth;

/// A folder from `generate` or `import`. Only the names and places of its files are held in memory.
#[derive(Debug, Default)]
pub struct Dataset {
    folder: PathBuf,
    extent: Extent,
    categories: Vec<Noun>,
    annotations: Option<Annotations>,
    /// The checksums of each split's shards, joined.
    checksums: BTreeMap<Split, String>,
    shards: Vec<PathBuf>,
    /// For each file, its place in `shards` and its bytes in that shard.
    files: HashMap<String, (usize, Range<u64>)>,
    /// The ids of the samples, in order.
    samples: HashMap<(Split, ShardKind), Vec<String>>,
    /// The ids of the asset pictures.
    assets: Vec<String>,
}

impl Dataset {
    /// Checks and indexes every shard of each split that the folder has.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        if !Manifest::path(folder).is_file() {
            let reason = "has no manifest.json; make a data set there with `worldflow generate` or `import`";
            return Err(Error::file(folder, reason));
        }
        let manifest = Manifest::read(folder)?;
        let mut shards = Vec::new();
        for (&split, kinds) in &manifest.splits {
            let names = kinds.iter().flat_map(|(&kind, names)| names.iter().map(move |name| (kind, name)));
            let own: Vec<_> = names.map(|(kind, name)| (Some((split, kind)), folder.join(name))).collect();
            match own.iter().find(|(_, path)| !is_begun(path)) {
                None => shards.extend(own),
                Some((_, lacking)) if own.iter().any(|(_, path)| is_begun(path)) => {
                    let reason = format!(
                        "is missing, so the {split} split is unfinished; `worldflow generate --splits {split}` carries \
                         on, or copy in the other --shard parts"
                    );
                    return Err(Error::file(lacking, reason));
                }
                Some(_) => {}
            }
        }
        shards.extend(Some((None, folder.join(ASSETS_SHARD))).filter(|(_, path)| is_begun(path)));
        let stamp = manifest.stamp();
        shards.iter().try_for_each(|(_, path)| shard::require_stamp(path, &stamp))?;
        let indexes: Vec<_> = shards.par_iter().map(|(_, path)| shard::index(path)).collect();

        let extent = serde_json::from_value(manifest.config).in_file(Manifest::path(folder))?;
        let Manifest { categories, annotations, .. } = manifest;
        let mut dataset = Self { folder: folder.to_owned(), extent, categories, annotations, ..Self::default() };
        for ((place, path), index) in shards.into_iter().zip(indexes) {
            let shard::Index { sha256, files } = index?;
            let ids = files.iter().filter_map(|(name, _)| name.strip_suffix(".json").map(str::to_owned));
            if let Some((split, kind)) = place {
                dataset.samples.entry((split, kind)).or_default().extend(ids);
                dataset.checksums.entry(split).or_default().push_str(&sha256);
            } else {
                dataset.assets.extend(ids);
            }
            dataset.files.extend(files.into_iter().map(|(name, span)| (name, (dataset.shards.len(), span))));
            dataset.shards.push(path);
        }
        Ok(dataset)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// `None` for generated data, of which everything is known.
    pub fn annotations(&self) -> Option<Annotations> {
        self.annotations
    }

    pub fn extent(&self) -> Extent {
        self.extent
    }

    pub fn nouns(&self) -> &[Noun] {
        &self.categories
    }

    /// The singular name of each category.
    pub fn category_names(&self) -> Vec<String> {
        self.categories.iter().map(|noun| noun.singular.clone()).collect()
    }

    /// Identifies the content of `split`, whatever other splits the folder holds.
    pub fn digest(&self, split: Split) -> String {
        checksum(self.checksums.get(&split).map_or(&[], String::as_bytes))
    }

    /// A picture of each category and occluder. Read one with [`Self::image`].
    pub fn assets(&self) -> Result<Vec<AssetRecord>> {
        self.assets.iter().map(|id| self.record(id, |_| true)).collect()
    }

    pub fn scene_count(&self, split: Split) -> usize {
        self.ids(split, ShardKind::Scenes).len()
    }

    pub fn group_count(&self, split: Split) -> usize {
        self.ids(split, ShardKind::Questions).len()
    }

    pub fn counterworld_count(&self, split: Split) -> usize {
        self.ids(split, ShardKind::Counterworlds).len()
    }

    pub fn marked_count(&self, split: Split) -> usize {
        self.ids(split, ShardKind::Marked).len()
    }

    pub fn capture_count(&self, split: Split) -> usize {
        self.ids(split, ShardKind::Captures).len()
    }

    /// The groups of questions, whether generated or imported.
    pub fn dialogue_count(&self, split: Split) -> usize {
        self.group_count(split) + self.ids(split, ShardKind::Dialogues).len()
    }

    /// The scenes, or the imported pictures.
    pub fn picture_count(&self, split: Split) -> usize {
        self.scene_count(split) + self.marked_count(split) + self.ids(split, ShardKind::Photos).len()
    }

    /// Cycles through the split's views as `number` grows, taking one of each scene before a second of any.
    pub fn picture(&self, split: Split, number: usize) -> Result<ImageKey> {
        let count = self.picture_count(split).max(1);
        let (round, index) = (number / count, number % count);
        if self.annotations.is_none() {
            return self.scene(split, index).map(|record| record.images[round % record.images.len()].clone());
        }
        let photo = match index.checked_sub(self.marked_count(split)) {
            Some(index) => self.record(self.id(split, ShardKind::Photos, index)?, |_| true),
            None => self.marked(split, index),
        };
        photo.map(|photo| photo.image)
    }

    /// An imported picture that has a mask or a camera.
    pub fn marked(&self, split: Split, index: usize) -> Result<PhotoRecord> {
        self.record(self.id(split, ShardKind::Marked, index)?, |photo: &PhotoRecord| {
            photo.objects.as_ref().map_or(photo.table_camera.is_some(), |objects| self.has_all(objects))
        })
    }

    pub fn capture(&self, split: Split, index: usize) -> Result<Capture> {
        self.record(self.id(split, ShardKind::Captures, index)?, |capture: &Capture| {
            (1..=ViewSet::WHOLE_LATTICE).contains(&capture.images.len()) && self.has_all(&capture.objects)
        })
    }

    /// A group of questions as text, whether generated or imported.
    pub fn dialogue(&self, split: Split, index: usize) -> Result<Dialogue> {
        if self.annotations.is_none() {
            return self.group(split, index).map(|group| Dialogue::from(&group));
        }
        self.record(self.id(split, ShardKind::Dialogues, index)?, |dialogue: &Dialogue| {
            (1..=ViewSet::CAPACITY).contains(&dialogue.evidence(&dialogue.labels).len())
                && dialogue.labels.len() == dialogue.images.len()
                && !dialogue.exchanges.is_empty()
        })
    }

    pub fn scene(&self, split: Split, index: usize) -> Result<SceneRecord> {
        self.scene_named(self.id(split, ShardKind::Scenes, index)?)
    }

    /// The scene that `group` asks about.
    pub fn scene_of(&self, group: &QuestionGroup) -> Result<SceneRecord> {
        let record = self.scene_named(&group.scene)?;
        if group.views.iter().any(|&view| view >= record.images.len()) {
            return Err(Error::file(&self.folder, format!("{} shows a view that {} lacks", group.id, record.id)));
        }
        Ok(record)
    }

    pub fn group(&self, split: Split, index: usize) -> Result<QuestionGroup> {
        self.record(self.id(split, ShardKind::Questions, index)?, |group: &QuestionGroup| {
            let (categories, views) = (self.categories.len(), group.views.len());
            (1..=ViewSet::CAPACITY).contains(&views)
                && [group.labels.len(), group.images.len()] == [views; 2]
                && group.views.iter().all(|&view| view < ViewSet::CAPACITY)
                && group.questions.iter().all(|Question { program, gold, .. }| {
                    program.fits(categories, views) && gold.fits(categories, views, program.options())
                })
        })
    }

    pub fn counterworlds(&self, split: Split, index: usize) -> Result<CounterworldRecord> {
        self.record(self.id(split, ShardKind::Counterworlds, index)?, |record: &CounterworldRecord| {
            record.worlds.iter().all(|world| world.is_consistent(self.categories.len()))
        })
    }

    pub fn image(&self, key: &ImageKey) -> Result<RgbImage> {
        self.png(&key.colour_file()).map(DynamicImage::into_rgb8)
    }

    /// The instance mask of a view: `i + 1` where object `i` shows, and 0 elsewhere.
    pub fn mask(&self, key: &ImageKey) -> Result<GrayImage> {
        self.png(&key.mask_file()).map(DynamicImage::into_luma8)
    }

    pub fn depth(&self, key: &ImageKey) -> Result<Depth> {
        self.png(&key.depth_file()).map(DynamicImage::into_luma16)
    }

    /// Draws fresh views, labels and up to `questions` questions as the stored groups were drawn, or `None` if the
    /// scene allows no question.
    pub fn draw_group(&self, record: &SceneRecord, questions: usize, rng: &mut Rng) -> Option<QuestionGroup> {
        sampling::draw_group(&format!("{}-drawn", record.id), record, &self.categories, questions, rng)
    }

    fn has_all(&self, categories: &[Category]) -> bool {
        categories.iter().all(|category| category.0 < self.categories.len())
    }

    fn ids(&self, split: Split, kind: ShardKind) -> &[String] {
        self.samples.get(&(split, kind)).map_or(&[], Vec::as_slice)
    }

    fn id(&self, split: Split, kind: ShardKind, index: usize) -> Result<&str> {
        let ids = self.ids(split, kind);
        let missing = || format!("its {split} split has {} samples of {kind}, and number {index} is needed", ids.len());
        ids.get(index).map(String::as_str).ok_or_else(|| Error::file(&self.folder, missing()))
    }

    pub fn scene_named(&self, id: &str) -> Result<SceneRecord> {
        self.record(id, |record: &SceneRecord| {
            record.scene.is_consistent(self.categories.len()) && record.images.len() == record.scene.views.len()
        })
    }

    fn record<T: DeserializeOwned>(&self, id: &str, is_consistent: impl Fn(&T) -> bool) -> Result<T> {
        let (path, json) = self.file(&record_file(id))?;
        let record = serde_json::from_slice(&json).in_file(&path)?;
        if !is_consistent(&record) {
            return Err(Error::file(path, "does not fit its own views or the manifest's categories"));
        }
        Ok(record)
    }

    fn png(&self, name: &str) -> Result<DynamicImage> {
        let (path, png) = self.file(name)?;
        image::load_from_memory_with_format(&png, ImageFormat::Png).in_file(path)
    }

    /// The path by which errors name a file, and its content.
    pub(super) fn file(&self, name: &str) -> Result<(PathBuf, Vec<u8>)> {
        let missing = || Error::file(&self.folder, format!("no shard holds {name}"));
        let (shard, span) = self.files.get(name).ok_or_else(missing)?;
        let path = &self.shards[*shard];
        Ok((path.join(name), shard::read(path, span)?))
    }
}

/// Whether there is any trace of a shard. A split with no trace of any was not asked for.
fn is_begun(shard: &Path) -> bool {
    shard.exists() || shard::checksum_file(shard).exists()
}
