//! What each sample of a split is: a pure function of the config, the seed, the split and its index.

use super::sampling::draw_group;
use super::shard::Sample;
use super::{CounterworldRecord, DataConfig, ImageKey, QuestionGroup, SceneRecord, Split};
use crate::error::{Error, Result};
use crate::language::Noun;
use crate::random::Seed;
use crate::scene::{Brief, Catalogue, Counterworlds, Density, Pool, RenderedScene, Structure, Style};

/// Layouts that are searched for one counterworld group before the settings are blamed.
const COUNTERWORLD_ATTEMPTS: usize = 40;

/// Makes the samples of one split.
pub(super) struct Plan<'a> {
    pub config: &'a DataConfig,
    pub catalogue: &'a Catalogue,
    pub nouns: &'a [Noun],
    pub seed: Seed,
    pub split: Split,
}

impl Plan<'_> {
    /// A rendered scene, and the question groups on it.
    pub fn scene(&self, index: usize) -> Result<(Sample, Vec<QuestionGroup>)> {
        let id = format!("{}-scene-{index:06}", self.split);
        let seed = self.seed.child(&id);
        let size = self.config.size(self.split);

        // Unseen scenes are spread evenly, so that any first part of a split has both kinds.
        let unseen_before = |index: usize| index * size.unseen_scenes / size.scenes;
        let seen = unseen_before(index + 1) == unseen_before(index);
        let structure = self.structure(seen, if seen { index - unseen_before(index) } else { unseen_before(index) });
        let brief = Brief { style: Style::Benchmark, density: Density::ALL[index % 3] };
        let RenderedScene { scene, frames } =
            RenderedScene::generate(self.catalogue, &self.config.scene, &structure, brief, seed.child("scene"))?;

        let images = (0..frames.len()).map(|view| ImageKey::new(&id, &format!("view{view}"))).collect();
        let record = SceneRecord { id, split: self.split, seen, images, scene };
        let mut sample = Sample::new(&record.id, &record)?;
        for (key, frame) in record.images.iter().zip(&frames) {
            sample.add_frame(key, frame)?;
        }
        let groups = (0..size.groups_per_scene).filter_map(|number| {
            let rng = &mut seed.child("questions").at(number).rng();
            draw_group(format!("{}-g{number}", record.id), &record, self.nouns, self.config.questions_per_group, rng)
        });
        Ok((sample, groups.collect()))
    }

    /// A counterworld group. It has a layout of its own, so that its shard depends on no other.
    pub fn counterworlds(&self, index: usize) -> Result<Sample> {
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
        sample.add_frame(&record.images[0][0], &worlds[0].frames[0])?;
        for (keys, world) in record.images.iter().zip(&worlds) {
            for (key, frame) in keys.iter().zip(&world.frames).skip(1) {
                sample.add_frame(key, frame)?;
            }
        }
        Ok(sample)
    }

    fn search(&self, index: usize, seed: Seed) -> Result<Counterworlds> {
        let structure = self.structure(self.split == Split::Train, index);
        let density = Density::ALL[index % 3];
        for seed in (0..COUNTERWORLD_ATTEMPTS).map(|attempt| seed.at(attempt)) {
            if let Some(found) = Counterworlds::generate(self.catalogue, &self.config.scene, &structure, density, seed)
            {
                return Ok(found);
            }
        }
        Err(Error::Data(format!(
            "none of {COUNTERWORLD_ATTEMPTS} layouts in {} gave a counterworld group; render larger views, lower \
             `data.scene.min_outline_share`, or set `data.{}_counterworlds` to 0",
            structure.name, self.split
        )))
    }

    /// The room whose `turn` it is, among the training rooms or among the split's own.
    fn structure(&self, seen: bool, turn: usize) -> Structure {
        let DataConfig { train_structures, dev_structures, test_structures, .. } = *self.config;
        let (pool, index) = match (seen, self.split) {
            (true, _) | (_, Split::Train) => (Pool::Training, turn % train_structures),
            (false, Split::Dev) => (Pool::HeldOut, turn % dev_structures),
            (false, Split::Test) => (Pool::HeldOut, dev_structures + turn % test_structures),
        };
        Structure::new(pool, index, self.seed.child("structures"))
    }
}
