//! What each shard of a split holds: a pure function of the config, the seed, the split and the shard's samples.

use std::ops::Range;

use rand::RngExt;
use rayon::prelude::*;
use worldflow_core::{Error, Result, Seed};
use worldflow_reason::language::Noun;

use super::config::{Benchmark, portion};
use super::onescene::OneSceneWriter;
use super::records::ReferenceRecord;
use super::sampling::draw_quota;
use super::shard::Sample;
use super::{AssetRecord, CounterworldRecord, DataConfig, ImageKey, QuestionGroup, SceneRecord, Split};
use crate::scene::{
    Catalogue, Counterworlds, Density, OneScene, RenderedScene, RoomPool, SceneConfig, SceneSpec, Structure, Style,
    Thumbnail,
};

/// Layouts that are searched for one counterworld group before giving up.
const COUNTERWORLD_ATTEMPTS: usize = 40;
/// The same for one scene of OneScene.
const ONESCENE_ATTEMPTS: usize = 2000;
/// Times that a shard's scenes are laid out before giving up on a task that they cannot supply.
const SCENE_ATTEMPTS: usize = 12;

/// Makes the samples of one split.
pub(super) struct SplitPlan<'a> {
    pub config: &'a DataConfig,
    pub catalogue: &'a Catalogue,
    pub nouns: &'a [Noun],
    pub seed: Seed,
    pub split: Split,
}

/// Where a scene stands in its split.
#[derive(Clone, Copy)]
struct SceneIndex {
    index: usize,
    seen: bool,
    /// Its index among the split's seen scenes, or among its unseen ones.
    turn: usize,
}

/// A rendered scene's record, with its sample and that of its reference picture.
struct SceneSamples {
    record: SceneRecord,
    sample: Sample,
    reference: Option<Sample>,
}

impl SplitPlan<'_> {
    /// The scenes `batch`, their reference pictures, and their portion of the split's questions.
    pub fn scenes(&self, batch: Range<usize>, tick: &(dyn Fn() + Sync)) -> Result<[Vec<Sample>; 3]> {
        if self.config.benchmark == Benchmark::OneScene {
            let rendered = batch.into_par_iter().map(|index| self.onescene(self.place(index)).inspect(|_| tick()));
            let (scenes, questions): (_, Vec<_>) = rendered.collect::<Result<Vec<_>>>()?.into_iter().unzip();
            return Ok([scenes, Vec::new(), questions.into_iter().flatten().collect()]);
        }
        let (seen, unseen): (Vec<_>, Vec<_>) = batch.map(|index| self.place(index)).partition(|place| place.seen);
        let (seen, unseen) =
            rayon::join(|| self.scenes_with_questions(&seen, tick), || self.scenes_with_questions(&unseen, tick));
        let ((mut rendered, mut groups), (more_rendered, more_groups)) = (seen?, unseen?);
        rendered.extend(more_rendered);
        groups.extend(more_groups);
        rendered.sort_by(|one, other| one.record.id.cmp(&other.record.id));
        groups.sort_by(|one, other| one.scene.cmp(&other.scene));

        let questions = groups.into_par_iter().map(|group| Sample::new(&group.id, &group)).collect::<Result<_>>()?;
        let (scenes, references): (_, Vec<_>) = rendered.into_iter().map(|one| (one.sample, one.reference)).unzip();
        Ok([scenes, references.into_iter().flatten().collect(), questions])
    }

    /// Counterworld groups. Each has a layout of its own, so that its shard depends on no other.
    pub fn counterworlds(&self, batch: Range<usize>, tick: &(dyn Fn() + Sync)) -> Result<Vec<Sample>> {
        batch.into_par_iter().map(|index| self.counterworld_group(index).inspect(|_| tick())).collect()
    }

    /// Unseen scenes are spread evenly, so that any first part of a split has both kinds.
    fn place(&self, index: usize) -> SceneIndex {
        let size = self.config.size(self.split);
        let unseen = |indices| portion(size.unseen.scenes, indices, size.scenes());
        let seen = unseen(index..index + 1) == 0;
        SceneIndex { index, seen, turn: if seen { index - unseen(0..index) } else { unseen(0..index) } }
    }

    /// Renders successive scenes that are all seen or all unseen, and draws exactly their portion of the quota.
    fn scenes_with_questions(
        &self,
        places: &[SceneIndex],
        tick: &(dyn Fn() + Sync),
    ) -> Result<(Vec<SceneSamples>, Vec<QuestionGroup>)> {
        let Some(first) = places.first() else { return Ok(Default::default()) };
        let size = self.config.size(self.split);
        let quota = if first.seen { size.seen } else { size.unseen };
        let each_task = portion(quota.each_task, first.turn..first.turn + places.len(), quota.scenes);
        let seed = self.seed.child(&format!("{}-questions-{:06}", self.split, first.index));
        let mut attempt = 0;
        loop {
            let tick = if attempt == 0 { tick } else { &|| () };
            let render = |&place| self.render(place, attempt).inspect(|_| tick());
            let rendered = places.par_iter().map(render).collect::<Result<Vec<_>>>()?;
            let records: Vec<_> = rendered.iter().map(|one| &one.record).collect();
            match draw_quota(&records, self.nouns, each_task, self.config.questions_per_group, seed) {
                Ok(groups) => return Ok((rendered, groups)),
                Err(_) if attempt + 1 < SCENE_ATTEMPTS => attempt += 1,
                Err(task) => {
                    return Err(Error::Data(format!(
                        "{SCENE_ATTEMPTS} layouts of {} and the rest of its shard gave too few `{task}` questions; \
                         render more or larger views, or raise `data.shard_size`",
                        records[0].id
                    )));
                }
            }
        }
    }

    fn render(&self, SceneIndex { index, seen, turn }: SceneIndex, attempt: usize) -> Result<SceneSamples> {
        let id = format!("{}-scene-{index:06}", self.split);
        let (seed, is_training) = (self.seed.child(&id).at(attempt), self.split == Split::Train);
        let is_randomised = is_training && seed.child("style").rng().random_bool(self.config.wild_share);
        let (structure, density) = self.room_and_density(seen, turn);
        let has_new = seed.child("new").rng().random_bool(self.config.new_share);
        let style = if is_randomised { Style::Wild } else { Style::Benchmark };
        let shapes = if is_training { self.config.train_shapes } else { self.config.test_shapes };
        let spec = SceneSpec { style, density, has_new, shapes };
        let views = if is_training { self.config.train_views } else { self.config.scene.views };
        let panned_share = if is_training { self.config.scene.panned_share } else { 0.0 };
        let config = SceneConfig { views, panned_share, ..self.config.scene.clone() };
        let RenderedScene { scene, frames } =
            RenderedScene::generate(self.catalogue, &config, &structure, spec, seed.child("scene"))?;

        let images = ImageKey::of_views(&id, frames.len());
        let mut record = SceneRecord { id, split: self.split, seen, images, reference: None, scene, edits: Vec::new() };
        let mut reference = None;
        if let Some(picture) = record.scene.reference(&config, &structure) {
            let id = format!("{}-reference-{index:06}", self.split);
            let image = record.reference.insert(ImageKey::new(&id, "marked")).clone();
            let about = ReferenceRecord { id, scene: record.id.clone(), view: picture.view, image };
            reference = Some(Sample::new(&about.id, &about)?.with_picture(&about.image, &picture.frame.colour)?);
        }
        let mut sample = Sample::new(&record.id, &record)?;
        sample.add_frames(record.images.iter().zip(&frames))?;
        Ok(SceneSamples { record, sample, reference })
    }

    fn onescene(&self, SceneIndex { index, seen, turn }: SceneIndex) -> Result<(Sample, Vec<Sample>)> {
        let (id, structure) = (format!("{}-onescene-{index:06}", self.split), self.room_and_density(seen, turn).0);
        let (seed, config) = (self.seed.child(&id), &self.config.scene);
        let search = |attempt| OneScene::generate(self.catalogue, config, &structure, turn, seed.at(attempt));
        let found = (0..ONESCENE_ATTEMPTS).find_map(search).ok_or_else(|| {
            Error::Data(format!(
                "none of {ONESCENE_ATTEMPTS} layouts of {id} gave OneScene's questions; render larger views"
            ))
        })?;
        OneSceneWriter { id, split: self.split, seen, turn, nouns: self.nouns }
            .samples(found, &mut seed.child("words").rng())
    }

    fn counterworld_group(&self, index: usize) -> Result<Sample> {
        let id = format!("{}-counterworlds-{index:06}", self.split);
        let Counterworlds { category, worlds, answers, compatible } = self.search(index, self.seed.child(&id))?;
        let key = |world, view| match view {
            0 => ImageKey::new(&id, "base"),
            _ => ImageKey::new(&id, &format!("world{world}-view{view}")),
        };
        let images = std::array::from_fn(|world| std::array::from_fn(|view| key(world, view)));
        let scenes = worlds.each_ref().map(|world| world.scene.clone());
        let record = CounterworldRecord { id, images, compatible, category, answers, worlds: scenes };

        let mut sample = Sample::new(&record.id, &record)?;
        sample.add_frames([(&record.images[0][0], &worlds[0].frames[0])])?;
        for (keys, world) in record.images.iter().zip(&worlds) {
            sample.add_frames(keys.iter().zip(&world.frames).skip(1))?;
        }
        Ok(sample)
    }

    fn search(&self, index: usize, seed: Seed) -> Result<Counterworlds> {
        let (structure, density) = self.room_and_density(self.split == Split::Train, index);
        let config = &self.config.scene;
        let search = |attempt| Counterworlds::generate(self.catalogue, config, &structure, density, seed.at(attempt));
        (0..COUNTERWORLD_ATTEMPTS).find_map(search).ok_or_else(|| {
            Error::Data(format!(
                "none of {COUNTERWORLD_ATTEMPTS} layouts in {} gave a counterworld group; render larger views, lower \
             `data.scene.min_outline_share`, or set `data.{}_counterworlds` to 0",
                structure.name, self.split
            ))
        })
    }

    /// The room whose `turn` it is, among the training rooms or the split's own. Each room has each density in turn.
    fn room_and_density(&self, seen: bool, turn: usize) -> (Structure, Density) {
        let own = if self.split == Split::Dev { &self.config.dev_structures } else { &self.config.test_structures };
        let rooms = if seen { self.config.train_structures } else { own.len() };
        let (room, round) = (turn % rooms, turn / rooms);
        let (pool, number) = if seen { (RoomPool::Training, room) } else { (RoomPool::HeldOut, own[room]) };
        // Densest first, so that even a split of one scene has enough to ask about.
        let density = Density::ALL[2 - (room + round) % 3];
        (Structure::new(pool, number, self.seed.child("structures")), density)
    }
}

/// A picture of each category and occluder, and of each of the user's meshes.
pub(super) fn asset_samples(catalogue: &Catalogue, config: &DataConfig) -> Result<Vec<Sample>> {
    let thumbnails =
        catalogue.thumbnails(!config.train_shapes.is_plain() || !config.test_shapes.is_plain()).into_iter().enumerate();
    let samples = thumbnails.map(|(index, Thumbnail { name, is_occluder, file, size, picture })| {
        let id = format!("asset-{index:06}");
        let record = AssetRecord { image: ImageKey::new(&id, "portrait"), id, name, counted: !is_occluder, file, size };
        Sample::new(&record.id, &record)?.with_picture(&record.image, &picture)
    });
    samples.collect()
}
