//! The three kinds of example, each from its records to its losses.

pub(super) mod answers;
mod entity;
mod scenes;
mod worlds;

pub(super) use answers::answer_losses;
pub(super) use entity::{Appearance, Entity};
pub(super) use scenes::SceneExample;
pub(super) use worlds::WorldsExample;

use crate::backbone::layers::unit_length;
use crate::backbone::{Adapter, Backbone, FeatureCache, ViewFeatures};
use crate::dataset::{Dataset, ImageKey, QuestionGroup, SceneRecord, SubsetTargets};
use crate::error::Result;
use crate::evidence::ViewSet;
use crate::tensors::values;

/// A data set as a backbone sees it.
pub(super) struct Corpus<'a> {
    pub dataset: &'a Dataset,
    pub backbone: &'a dyn Backbone,
    cache: FeatureCache<'a>,
    /// The embedding of each category's name, of unit length.
    categories: Vec<Vec<f32>>,
}

impl<'a> Corpus<'a> {
    pub fn new(dataset: &'a Dataset, backbone: &'a dyn Backbone, cache: FeatureCache<'a>) -> Result<Self> {
        // A word within a sentence follows a space, and is often one token only then.
        let names: Vec<String> = dataset.category_names().iter().map(|name| format!(" {name}")).collect();
        let embeddings = values(&unit_length(backbone.embed_phrases(&names)?));
        let categories = embeddings.chunks(backbone.dimensions().language_width).map(<[f32]>::to_vec).collect();
        Ok(Self { dataset, backbone, cache, categories })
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

fn question_texts(group: &QuestionGroup) -> Vec<&str> {
    group.questions.iter().map(|question| question.text.as_str()).collect()
}
