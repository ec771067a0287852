//! The losses of the paper's model and of the query reader, for each kind of example.

use worldflow_core::{Result, Seed};
use worldflow_data::dataset::Split;
use worldflow_nn::weights::Weights;

use super::curriculum::{Update, rotated_subsets};
use super::draw::Draw;
use super::examples::{
    EncodedSet, EvidenceSource, QueryExample, SceneExample, WorldsExample, answer_losses, capture_losses,
    dialogue_losses,
};
use super::losses::Losses;
use super::losses::compatibility::compatibility;
use super::networks::Architecture;
use super::trainer::Objective;
use crate::queries::compared;

pub(super) struct ModelObjective<'a> {
    pub architecture: Architecture<'a>,
    /// One for each of the trainer's data sets.
    pub sets: Vec<EncodedSet<'a>>,
    /// Trained perception, which gives the evidence on dev and for imported questions.
    pub perception: Option<EvidenceSource<'a>>,
}

impl<'a> ModelObjective<'a> {
    /// A data set whose evidence is predicted.
    pub fn perceived(&self, place: usize) -> EncodedSet<'a> {
        let mut set = self.sets[place].clone();
        set.evidence_source = self.perception;
        set
    }
}

impl Objective for ModelObjective<'_> {
    fn losses(&self, draw: &Draw, weights: &Weights, seed: Seed) -> Result<Losses> {
        let (Draw { split, index, .. }, config) = (*draw, self.architecture.config);
        let (set, train) = (&self.sets[draw.source], &config.train);
        let rotated = |views| rotated_subsets(views, train.rotated_subsets, draw.number);
        if draw.update == Update::Queries {
            let (record, group) = draw.questioned(train.scene_questions, seed)?;
            let reader = self.architecture.reader(weights)?;
            let drafts = config.queries.draft_layers > 0;
            let subsets = if drafts { compared(&group.labels) } else { rotated(group.views.len()) };
            let (evidence, gold) = (set.gold(&record.scene, &group.views), record.scene.lattice(&group.views));
            return Ok(QueryExample::new(&reader, set, &group, (&evidence.lattice(), &subsets), &gold)?.losses());
        }
        let (mut networks, learns) = (self.architecture.networks(weights)?, split == Split::Train);
        match draw.update {
            Update::Scenes if draw.is_imported() => {
                let capture = set.dataset.capture(split, index)?;
                capture_losses(set, &capture, &rotated(capture.images.len()), &networks, train)
            }
            Update::Scenes => {
                let (record, group) = draw.questioned(train.scene_questions, seed)?;
                let example = SceneExample::new(set, &record, &group, rotated(group.views.len()), &networks.adapter)?;
                Ok(example.losses(&networks.core, train))
            }
            Update::Worlds => {
                let example = WorldsExample::new(set, &set.dataset.counterworlds(split, index)?, &networks.adapter)?;
                Ok(compatibility(example.predict(&networks, train), &example.states))
            }
            _ => {
                if learns {
                    networks.adapter = networks.adapter.with_dropout(seed);
                }
                let recompute = learns && train.recompute;
                if !draw.is_imported() {
                    return answer_losses(set, &set.dataset.group(split, index)?, &networks, recompute);
                }
                let dialogue = set.dataset.dialogue(split, index)?;
                dialogue_losses(&self.perceived(draw.source), &dialogue, &networks, recompute)
            }
        }
    }
}
