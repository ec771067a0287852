//! One example of an update, from its place in a data set to its losses.

use worldflow_core::error::{Error, Result};
use worldflow_core::random::Seed;
use worldflow_data::dataset::{QuestionGroup, SceneRecord, Split};
use worldflow_geometry::Thresholds;
use worldflow_nn::weights::Weights;

use super::curriculum::{Update, rotated_subsets};
use super::examples::{
    Corpus, QueryExample, SceneExample, Truth, ViewExample, Witness, WorldsExample, answer_losses, capture_losses,
    dialogue_losses,
};
use super::losses::Losses;
use super::losses::compatibility::compatibility;
use super::trainer::Trainer;
use crate::queries::compared;

#[derive(Clone, Copy)]
pub(super) struct Draw<'a> {
    pub corpus: &'a Corpus<'a>,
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
        let (dataset, Self { split, index, .. }) = (self.corpus.dataset, *self);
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
        let (Self { corpus, split, index, .. }, train, blueprint) = (*self, &trainer.config.train, trainer.blueprint());
        let rotated = |views| rotated_subsets(views, train.rotated_subsets, self.number);
        match self.update {
            Update::Views => Ok(self.view_example(trainer)?.losses(&blueprint.surface(weights)?, seed)),
            Update::Queries => {
                let ((record, group), reader) = (self.questioned(trainer, seed)?, blueprint.reader(weights)?);
                let drafts = trainer.config.queries.draft_layers > 0;
                let subsets = if drafts { compared(&group.labels) } else { rotated(group.views.len()) };
                let (evidence, gold) = (corpus.gold(&record.scene, &group.views), record.scene.lattice(&group.views));
                Ok(QueryExample::new(&reader, corpus, &group, (&evidence.lattice(), &subsets), &gold)?.losses())
            }
            Update::Scenes if self.is_imported() => {
                let capture = corpus.dataset.capture(split, index)?;
                capture_losses(corpus, &capture, &rotated(capture.images.len()), &blueprint.networks(weights)?, train)
            }
            Update::Scenes => {
                let ((record, group), networks) = (self.questioned(trainer, seed)?, blueprint.networks(weights)?);
                let example =
                    SceneExample::new(corpus, &record, &group, rotated(group.views.len()), &networks.adapter)?;
                Ok(example.losses(&networks.core, train))
            }
            Update::Worlds => {
                let (record, networks) = (corpus.dataset.counterworlds(split, index)?, blueprint.networks(weights)?);
                let example = WorldsExample::new(corpus, &record, &networks.adapter)?;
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
        let (mut networks, learns) = (trainer.blueprint().networks(weights)?, self.split == Split::Train);
        if learns {
            networks.adapter = networks.adapter.with_dropout(seed);
        }
        let (dataset, recompute) = (self.corpus.dataset, learns && trainer.config.train.recompute);
        if !self.is_imported() {
            return answer_losses(self.corpus, &dataset.group(self.split, self.index)?, &networks, recompute);
        }
        let branch = trainer.lookout.as_ref().map(|_| trainer.blueprint().surface(weights)).transpose()?;
        let (mut corpus, surface) = (self.corpus.clone(), trainer.lookout.as_ref().zip(branch.as_ref()));
        corpus.witness = surface.map(|(lookout, branch)| Witness::Predicted(lookout, branch, thresholds));
        dialogue_losses(&corpus, &dataset.dialogue(self.split, self.index)?, &networks, recompute)
    }

    fn view_example(&self, trainer: &Trainer) -> Result<ViewExample> {
        let lookout = trainer.lookout.as_ref().expect("only a run with a surface branch makes these updates");
        let (corpus, dataset) = (self.corpus, self.corpus.dataset);
        let (truth, (image, proposals));
        if self.is_imported() {
            let photo = dataset.marked(self.split, self.index)?;
            (image, proposals) = lookout.look(dataset, &photo.image)?;
            truth = Truth::of_photo(corpus, &photo, proposals.grid())?;
        } else {
            let (record, view) = self.view()?;
            (image, proposals) = lookout.look(dataset, &record.images[view])?;
            truth = Truth::of_scene(corpus, &record, view, proposals.grid())?;
        }
        Ok(ViewExample::new(&image, proposals, truth))
    }

    fn view(&self) -> Result<(SceneRecord, usize)> {
        let record = self.corpus.dataset.scene(self.split, self.index / self.corpus.dataset.extent().train_views)?;
        let view = self.index % record.images.len();
        Ok((record, view))
    }

    /// Its scene, with questions that are drawn anew.
    fn questioned(&self, trainer: &Trainer, seed: Seed) -> Result<(SceneRecord, QuestionGroup)> {
        let record = self.corpus.dataset.scene(self.split, self.index)?;
        let group = self.corpus.dataset.draw_group(&record, trainer.config.train.scene_questions, &mut seed.rng());
        let group = group.ok_or_else(|| Error::Data(format!("no question can be asked of {}", record.id)))?;
        Ok((record, group))
    }

    fn is_imported(&self) -> bool {
        self.corpus.dataset.annotations().is_some()
    }
}
