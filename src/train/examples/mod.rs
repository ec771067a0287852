//! The kinds of example, each from its records to its losses.

mod anchored;
pub(super) mod answers;
mod captures;
mod entity;
mod queries;
mod scenes;
mod truth;
mod views;
mod worlds;

use std::ops::Deref;
use std::sync::Arc;

pub(super) use anchored::{AnchoredExample, on_nominal_table};
pub(super) use answers::{answer_losses, dialogue_losses};
pub(super) use captures::capture_losses;
pub(super) use entity::{Appearance, Entity};
pub(super) use queries::QueryTargets;
pub(super) use scenes::SceneExample;
pub(super) use truth::{Truth, hidden_cells};
pub(super) use views::ViewExample;
use worldflow_core::Result;
use worldflow_data::dataset::{Dataset, ImageKey, QuestionGroup, SceneRecord, SubsetTargets};
use worldflow_data::scene::Scene;
use worldflow_geometry::ViewPrediction;
use worldflow_nn::backbone::{Adapter, Backbone, FeatureCache, ViewFeatures};
use worldflow_nn::kernels::unit_length;
use worldflow_nn::tensors::values;
use worldflow_reason::evidence::{Category, Lattice, ViewSet};
pub(super) use worlds::WorldsExample;

use super::curriculum::Update;
use super::perceiver::Perceiver;

/// A data set as a run sees it. Its records keep their own numbers for categories, of which the run may have more.
pub(super) struct TrainingSet<'a> {
    pub dataset: &'a Dataset,
    /// It is there to keep the old categories, so only perception learns from it.
    is_replay: bool,
    /// For each of the run's categories, the data's.
    own: Vec<Option<Category>>,
}

/// A [`TrainingSet`] whose images and names a backbone encodes.
pub(super) struct EncodedSet<'a> {
    set: &'a TrainingSet<'a>,
    pub backbone: &'a dyn Backbone,
    /// `None` unless the modules are anchored.
    pub perceiver: Option<&'a Perceiver<'a>>,
    cache: FeatureCache<'a>,
    /// The embedding of the name of each of the data's categories, of unit length.
    pub names: Vec<Vec<f32>>,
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

    /// The gold evidence of the `views` of `scene`, in the run's categories.
    pub fn gold<'b>(&self, scene: &'b Scene, views: &'b [usize]) -> Lattice<'b> {
        let (gold, lookup) = (scene.lattice(views), self.lookup());
        Lattice::new(views.len(), move |subset, category: Category| gold.census(subset, lookup[category.0]))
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
        perceiver: Option<&'a Perceiver<'a>>,
    ) -> Result<Self> {
        // A word within a sentence follows a space, and is often one token only then.
        let embed = |name| Ok(values(&unit_length(backbone.embed_phrases(&[format!(" {name}")])?)));
        let names = set.dataset.category_names().iter().map(embed).collect::<Result<_>>()?;
        Ok(Self { set, backbone, perceiver, cache, names })
    }

    /// What perception makes of `images`, or nothing if the modules do not read it. `taken` is their scene and views.
    pub fn predictions(
        &self,
        images: &[ImageKey],
        taken: Option<(&Scene, &[usize])>,
    ) -> Result<Vec<Arc<ViewPrediction>>> {
        let Some(perceiver) = self.perceiver else { return Ok(Vec::new()) };
        let read =
            |(place, key)| perceiver.read(self, key, taken.map(|(scene, views): (_, &[usize])| (scene, views[place])));
        images.iter().enumerate().map(|one: (usize, _)| read(one)).collect()
    }

    pub fn features(&self, images: &[ImageKey], adapter: &Adapter) -> Result<Vec<ViewFeatures>> {
        images.iter().map(|key| self.cache.get(&self.dataset.image(key)?, adapter)).collect()
    }
}

/// The executor's labels for each question of `group` on each subset, the subsets running fastest.
fn subset_targets(record: &SceneRecord, group: &QuestionGroup, subsets: &[ViewSet]) -> Vec<SubsetTargets> {
    let pairs = group.questions.iter().flat_map(|question| subsets.iter().map(move |&subset| (question, subset)));
    pairs.map(|(question, subset)| record.targets(group, question, subset)).collect()
}

pub(super) fn question_texts(group: &QuestionGroup) -> Vec<&str> {
    group.questions.iter().map(|question| question.text.as_str()).collect()
}
