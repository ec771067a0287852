//! The losses of the paper's model and of the query reader, for each kind of example.

use rand::seq::IteratorRandom;
use worldflow_core::{Result, Seed};
use worldflow_data::dataset::Split;
use worldflow_nn::weights::Weights;
use worldflow_reason::evidence::ViewSet;

use super::curriculum::{Update, rotated_subsets};
use super::draw::Draw;
use super::examples::{
    AnchoredExample, EncodedSet, QueryTargets, SceneExample, WorldsExample, answer_losses, capture_losses,
    dialogue_losses, question_texts,
};
use super::losses::Losses;
use super::networks::Architecture;
use super::trainer::Objective;
use crate::model::{AnchoredModules, MAX_VIEWS, Modules, PatchModules};

pub(super) struct ModelObjective<'a> {
    pub architecture: Architecture<'a>,
    /// One for each of the trainer's data sets.
    pub sets: Vec<EncodedSet<'a>>,
}

impl Objective for ModelObjective<'_> {
    fn losses(&self, draw: &Draw, weights: &Weights, seed: Seed) -> Result<Losses> {
        let (Draw { split, index, .. }, train) = (*draw, &self.architecture.config.train);
        let set = &self.sets[draw.source];
        if matches!(draw.update, Update::Scenes | Update::Queries) {
            return match self.architecture.core(weights)?.modules {
                Modules::Anchored(modules) if draw.update == Update::Queries => {
                    self.reading(draw, &modules, weights, seed)
                }
                Modules::Anchored(modules) => self.anchored_grounding(draw, &modules, seed),
                Modules::Patches(modules) => self.grounding(draw, &modules, weights, seed),
            };
        }
        let (mut networks, learns) = (self.architecture.networks(weights)?, split == Split::Train);
        if draw.update == Update::Worlds {
            let record = set.dataset.counterworlds(split, index)?;
            return Ok(WorldsExample::new(set, &record, &networks)?.losses(&networks, train, draw.number));
        }
        if learns {
            networks.adapter = networks.adapter.with_dropout(seed);
        }
        let recompute = learns && train.recompute;
        if draw.is_imported() {
            return dialogue_losses(set, &set.dataset.dialogue(split, index)?, &networks, recompute);
        }
        answer_losses(set, &set.dataset.group(split, index)?, &networks, recompute)
    }
}

impl ModelObjective<'_> {
    fn grounding(&self, draw: &Draw, modules: &PatchModules, weights: &Weights, seed: Seed) -> Result<Losses> {
        let (set, train, adapter) =
            (&self.sets[draw.source], &self.architecture.config.train, self.architecture.adapter(weights)?);
        if draw.is_imported() {
            let capture = set.dataset.capture(draw.split, draw.index)?;
            return capture_losses(
                set,
                &capture,
                &self.rotated(draw, capture.images.len()),
                (modules, &adapter),
                train,
            );
        }
        let (record, group) = draw.questioned(train.scene_questions, seed)?;
        Ok(SceneExample::new(set, &record, &group, self.rotated(draw, group.views.len()), &adapter)?
            .losses(modules, train))
    }

    fn anchored_grounding(&self, draw: &Draw, modules: &AnchoredModules, seed: Seed) -> Result<Losses> {
        let record = draw.set.dataset.scene(draw.split, draw.index)?;
        let views = (0..record.images.len()).sample(&mut seed.rng(), MAX_VIEWS);
        let images = Vec::from_iter(views.iter().map(|&view| record.images[view].clone()));
        let example = AnchoredExample::new(&self.sets[draw.source], &record.scene, &views, &images)?;
        Ok(example.losses(modules, &self.architecture.config.model, &self.rotated(draw, views.len())))
    }

    fn reading(&self, draw: &Draw, modules: &AnchoredModules, weights: &Weights, seed: Seed) -> Result<Losses> {
        let (record, group) = draw.questioned(self.architecture.config.train.scene_questions, seed)?;
        let example = AnchoredExample::new(&self.sets[draw.source], &record.scene, &group.views, &group.images)?;
        let tokens = modules.subset_tokens(&example.perceive(modules, &ViewSet::nodes(group.views.len())));
        let reading = self.architecture.reader(weights)?.forward(
            &question_texts(&group),
            &group.labels,
            &modules.census(tokens).facts(),
        );
        Ok(QueryTargets::new(draw.set, &record.scene, &group).losses(reading))
    }

    fn rotated(&self, draw: &Draw, views: usize) -> Vec<ViewSet> {
        rotated_subsets(views, self.architecture.config.train.rotated_subsets, draw.number)
    }
}
