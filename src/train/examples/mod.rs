//! The kinds of example, each from its records to its losses.

pub(super) mod answers;
mod captures;
mod entity;
mod queries;
mod scenes;
mod truth;
mod views;
mod worlds;

use std::ops::Deref;

pub(super) use answers::{answer_losses, dialogue_losses};
pub(super) use captures::capture_losses;
pub(super) use entity::{Appearance, Entity};
pub(super) use queries::{Drafts, QueryExample};
pub(super) use scenes::SceneExample;
pub(super) use truth::Truth;
pub(super) use views::ViewExample;
use worldflow_core::Result;
use worldflow_data::dataset::{Dataset, ImageKey, QuestionGroup, SceneRecord, SubsetTargets};
use worldflow_data::scene::Scene;
use worldflow_geometry::{Merged, Thresholds};
use worldflow_nn::backbone::{Adapter, Backbone, FeatureCache, ViewFeatures};
use worldflow_nn::kernels::unit_length;
use worldflow_nn::tensors::values;
use worldflow_reason::evidence::{Category, Lattice, ViewSet};
pub(super) use worlds::WorldsExample;

use super::curriculum::Update;
use super::detector::CachedDetector;
use crate::perception::PerceptionHeads;

/// Where the generator's modules get perception's evidence from.
#[derive(Clone, Copy)]
pub(super) enum EvidenceSource<'a> {
    /// In training, from the scene's record. Perception has fitted those scenes, so it would say much the same, and
    /// the later stages need no detector.
    Gold,
    /// On dev, and for imported questions, from the pictures, as at inference.
    Predicted(&'a CachedDetector<'a>, &'a PerceptionHeads, Thresholds),
}

/// A data set as a run sees it. Its records keep their own numbers for categories, of which the run may have more.
pub(super) struct TrainingSet<'a> {
    pub dataset: &'a Dataset,
    /// It is there to keep the old categories, so only perception learns from it.
    is_replay: bool,
    /// For each of the run's categories, the data's.
    own: Vec<Option<Category>>,
}

/// A [`TrainingSet`] whose images and names a backbone encodes.
#[derive(Clone)]
pub(super) struct EncodedSet<'a> {
    set: &'a TrainingSet<'a>,
    pub backbone: &'a dyn Backbone,
    /// `None` without perception.
    pub evidence_source: Option<EvidenceSource<'a>>,
    cache: FeatureCache<'a>,
    /// The embedding of the name of each of the data's categories, of unit length.
    names: Vec<Vec<f32>>,
}

impl<'a> TrainingSet<'a> {
    /// The run's `categories` include all of the data's.
    pub fn new(dataset: &'a Dataset, categories: &[String], is_replay: bool) -> Self {
        let names = dataset.category_names();
        let own = categories.iter().map(|name| names.iter().position(|own| own == name).map(Category)).collect();
        Self { dataset, is_replay, own }
    }

    /// Whether it gives examples of this kind, if it has any.
    pub fn serves(&self, update: Update) -> bool {
        !self.is_replay || update == Update::Views
    }

    /// How many categories the run has.
    pub fn categories(&self) -> usize {
        self.own.len()
    }

    pub fn in_run(&self, category: Category) -> Category {
        Category(self.own.iter().position(|&own| own == Some(category)).expect("the run has all the data's categories"))
    }

    /// The data's number for each of the run's categories.
    pub fn in_data(&self) -> impl Iterator<Item = Option<Category>> {
        self.own.iter().copied()
    }

    /// The same, where one that the data lacks gets a number that no record has. Records leave its count open at zero.
    pub fn lookup(&self) -> Vec<Category> {
        self.in_data().map(|own| own.unwrap_or(Category(self.dataset.nouns().len()))).collect()
    }
}

impl<'a> Deref for EncodedSet<'a> {
    type Target = TrainingSet<'a>;

    fn deref(&self) -> &Self::Target {
        self.set
    }
}

impl<'a> EncodedSet<'a> {
    pub fn new(
        set: &'a TrainingSet,
        backbone: &'a dyn Backbone,
        cache: FeatureCache<'a>,
        evidence_source: Option<EvidenceSource<'a>>,
    ) -> Result<Self> {
        // A word within a sentence follows a space, and is often one token only then.
        let embed = |name| Ok(values(&unit_length(backbone.embed_phrases(&[format!(" {name}")])?)));
        let names = set.dataset.category_names().iter().map(embed).collect::<Result<_>>()?;
        Ok(Self { set, backbone, evidence_source, cache, names })
    }

    /// The evidence of the `views` of `scene`, whose pictures are `images`.
    pub fn evidence(&self, scene: &Scene, views: &[usize], images: &[ImageKey]) -> Result<Option<SubsetEvidence>> {
        let is_gold = matches!(self.evidence_source, Some(EvidenceSource::Gold));
        if is_gold { Ok(Some(self.gold(scene, views))) } else { self.predicted(images) }
    }

    pub fn gold(&self, scene: &Scene, views: &[usize]) -> SubsetEvidence {
        SubsetEvidence::Gold(Box::new(scene.clone()), views.to_vec(), self.lookup())
    }

    /// `None` unless its evidence is predicted.
    pub fn predicted(&self, images: &[ImageKey]) -> Result<Option<SubsetEvidence>> {
        let Some(EvidenceSource::Predicted(detector, heads, thresholds)) = self.evidence_source else {
            return Ok(None);
        };
        let predictions = detector.read(heads, self.dataset, images)?;
        Ok(Some(SubsetEvidence::Predicted(Merged::new(&predictions, &thresholds).into())))
    }

    pub fn features(&self, images: &[ImageKey], adapter: &Adapter) -> Result<Vec<ViewFeatures>> {
        images.iter().map(|key| self.cache.get(&self.dataset.image(key)?, adapter)).collect()
    }
}

/// What an [`EvidenceSource`] says of some views, in the run's categories.
pub(super) enum SubsetEvidence {
    Gold(Box<Scene>, Vec<usize>, Vec<Category>),
    Predicted(Box<Merged>),
}

impl SubsetEvidence {
    pub fn lattice(&self) -> Lattice<'_> {
        match self {
            Self::Gold(scene, views, lookup) => {
                let gold = scene.lattice(views);
                Lattice::new(views.len(), move |subset, category: Category| gold.census(subset, lookup[category.0]))
            }
            Self::Predicted(merged) => merged.lattice(),
        }
    }
}

/// The executor's labels for each question of `group` on each subset, the subsets running fastest.
fn subset_targets(record: &SceneRecord, group: &QuestionGroup, subsets: &[ViewSet]) -> Vec<SubsetTargets> {
    let pairs = group.questions.iter().flat_map(|question| subsets.iter().map(move |&subset| (question, subset)));
    pairs.map(|(question, subset)| record.targets(group, question, subset)).collect()
}

fn question_texts(group: &QuestionGroup) -> Vec<&str> {
    group.questions.iter().map(|question| question.text.as_str()).collect()
}
