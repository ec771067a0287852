//! One example of an update.

use worldflow_core::{Error, Result, Seed};
use worldflow_data::dataset::{QuestionGroup, SceneRecord, Split};

use super::curriculum::Update;
use super::examples::TrainingSet;

#[derive(Clone, Copy)]
pub(super) struct Draw<'a> {
    pub set: &'a TrainingSet<'a>,
    /// The index of `set` among the run's data sets.
    pub source: usize,
    pub update: Update,
    pub split: Split,
    /// How many examples of this kind the stage has drawn before it.
    pub number: usize,
    /// Its place in the split.
    pub index: usize,
    /// Its part in the update's mean.
    pub share: f64,
}

impl Draw<'_> {
    /// The id by which the shards know it.
    pub fn name(&self) -> Result<String> {
        let (dataset, Self { split, index, .. }) = (self.set.dataset, *self);
        Ok(match self.update {
            Update::Views if self.is_imported() => dataset.marked(split, index)?.id,
            Update::Views => self.view().map(|(record, view)| record.images[view].to_string())?,
            Update::Scenes if self.is_imported() => dataset.capture(split, index)?.id,
            Update::Scenes | Update::Queries => dataset.scene(split, index)?.id,
            Update::Worlds => dataset.counterworlds(split, index)?.id,
            Update::Answers => dataset.dialogue(split, index)?.id,
        })
    }

    pub fn view(&self) -> Result<(SceneRecord, usize)> {
        let record = self.set.dataset.scene(self.split, self.index / self.set.dataset.extent().train_views)?;
        let view = self.index % record.images.len();
        Ok((record, view))
    }

    /// Its scene, with questions that are drawn anew.
    pub fn questioned(&self, questions: usize, seed: Seed) -> Result<(SceneRecord, QuestionGroup)> {
        let record = self.set.dataset.scene(self.split, self.index)?;
        let group = self.set.dataset.draw_group(&record, questions, &mut seed.rng());
        let group = group.ok_or_else(|| Error::Data(format!("no question can be asked of {}", record.id)))?;
        Ok((record, group))
    }

    pub fn is_imported(&self) -> bool {
        self.set.dataset.annotations().is_some()
    }
}
