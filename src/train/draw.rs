//! One example of an update, from its place in a data set to its losses.

use worldflow_core::error::{Error, Result};
use worldflow_core::random::Seed;
use worldflow_data::dataset::{QuestionGroup, SceneRecord, Split};
use worldflow_geometry::Thresholds;
use worldflow_nn::weights::Weights;

use super::curriculum::{Update, rotated_subsets};
use super::examples::{
    EvidenceSource, QueryExample, SceneExample, TrainingSet, Truth, ViewExample, WorldsExample, answer_losses,
    capture_losses, dialogue_losses,
};
use super::losses::Losses;
use super::losses::compatibility::compatibility;
use super::trainer::Trainer;
use crate::queries::compared;

#[derive(Clone, Copy)]
pub(super) struct Draw<'a> {
    pub set: &'a TrainingSet<'a>,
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

    pub fn losses(&self, trainer: &Trainer, weights: &Weights, thresholds: Thresholds, seed: Seed) -> Result<Losses> {
        let (Self { set, split, index, .. }, train, architecture) =
            (*self, &trainer.config.train, trainer.architecture());
        let rotated = |views| rotated_subsets(views, train.rotated_subsets, self.number);
        match self.update {
            Update::Views => Ok(self.view_example(trainer)?.losses(&architecture.perception(weights)?, seed)),
            Update::Queries => {
                let ((record, group), reader) = (self.questioned(trainer, seed)?, architecture.reader(weights)?);
                let drafts = trainer.config.queries.draft_layers > 0;
                let subsets = if drafts { compared(&group.labels) } else { rotated(group.views.len()) };
                let (evidence, gold) = (set.gold(&record.scene, &group.views), record.scene.lattice(&group.views));
                Ok(QueryExample::new(&reader, set, &group, (&evidence.lattice(), &subsets), &gold)?.losses())
            }
            Update::Scenes if self.is_imported() => {
                let capture = set.dataset.capture(split, index)?;
                capture_losses(set, &capture, &rotated(capture.images.len()), &architecture.networks(weights)?, train)
            }
            Update::Scenes => {
                let ((record, group), networks) = (self.questioned(trainer, seed)?, architecture.networks(weights)?);
                let example = SceneExample::new(set, &record, &group, rotated(group.views.len()), &networks.adapter)?;
                Ok(example.losses(&networks.core, train))
            }
            Update::Worlds => {
                let (record, networks) = (set.dataset.counterworlds(split, index)?, architecture.networks(weights)?);
                let example = WorldsExample::new(set, &record, &networks.adapter)?;
                Ok(compatibility(example.predict(&networks, train), &example.states))
            }
            Update::Answers => self.answer_losses(trainer, weights, thresholds, seed),
        }
    }

    fn answer_losses(
        &self,
        trainer: &Trainer,
        weights: &Weights,
        thresholds: Thresholds,
        seed: Seed,
    ) -> Result<Losses> {
        let (mut networks, learns) = (trainer.architecture().networks(weights)?, self.split == Split::Train);
        if learns {
            networks.adapter = networks.adapter.with_dropout(seed);
        }
        let (dataset, recompute) = (self.set.dataset, learns && trainer.config.train.recompute);
        if !self.is_imported() {
            return answer_losses(self.set, &dataset.group(self.split, self.index)?, &networks, recompute);
        }
        let heads = trainer.detector_cache.as_ref().map(|_| trainer.architecture().perception(weights)).transpose()?;
        let (mut set, perception) = (self.set.clone(), trainer.detector_cache.as_ref().zip(heads.as_ref()));
        set.evidence_source =
            perception.map(|(detector_cache, heads)| EvidenceSource::Predicted(detector_cache, heads, thresholds));
        dialogue_losses(&set, &dataset.dialogue(self.split, self.index)?, &networks, recompute)
    }

    fn view_example(&self, trainer: &Trainer) -> Result<ViewExample> {
        let detector_cache =
            trainer.detector_cache.as_ref().expect("only a run with a surface branch makes these updates");
        let (set, dataset) = (self.set, self.set.dataset);
        let (truth, (image, proposals));
        if self.is_imported() {
            let photo = dataset.marked(self.split, self.index)?;
            (image, proposals) = detector_cache.look(dataset, &photo.image)?;
            truth = Truth::of_photo(set, &photo, proposals.grid())?;
        } else {
            let (record, view) = self.view()?;
            (image, proposals) = detector_cache.look(dataset, &record.images[view])?;
            truth = Truth::of_scene(set, &record, view, proposals.grid())?;
        }
        Ok(ViewExample::new(&image, proposals, truth))
    }

    fn view(&self) -> Result<(SceneRecord, usize)> {
        let record = self.set.dataset.scene(self.split, self.index / self.set.dataset.extent().train_views)?;
        let view = self.index % record.images.len();
        Ok((record, view))
    }

    /// Its scene, with questions that are drawn anew.
    fn questioned(&self, trainer: &Trainer, seed: Seed) -> Result<(SceneRecord, QuestionGroup)> {
        let record = self.set.dataset.scene(self.split, self.index)?;
        let group = self.set.dataset.draw_group(&record, trainer.config.train.scene_questions, &mut seed.rng());
        let group = group.ok_or_else(|| Error::Data(format!("no question can be asked of {}", record.id)))?;
        Ok((record, group))
    }

    fn is_imported(&self) -> bool {
        self.set.dataset.annotations().is_some()
    }
}
