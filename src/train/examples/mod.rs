//! The kinds of example, each from its records to its losses.

pub(super) mod answers;
mod entity;
mod queries;
mod scenes;
mod views;
mod worlds;

pub(super) use answers::answer_losses;
pub(super) use entity::{Appearance, Entity};
pub(super) use queries::{Drafts, QueryExample};
pub(super) use scenes::SceneExample;
pub(super) use views::ViewExample;
pub(super) use worlds::WorldsExample;

use super::surveying::Lookout;
use crate::backbone::layers::unit_length;
use crate::backbone::{Adapter, Backbone, FeatureCache, ViewFeatures};
use crate::dataset::{Dataset, ImageKey, QuestionGroup, SceneRecord, SubsetTargets};
use crate::error::Result;
use crate::evidence::{Lattice, ViewSet};
use crate::model::surface::SurfaceBranch;
use crate::scene::Scene;
use crate::surface::{Merged, Thresholds};
use crate::tensors::values;

/// Where the generator's modules get the surface branch's evidence from.
#[derive(Clone, Copy)]
pub(super) enum Witness<'a> {
    /// In training, from the scene's record. The branch has fitted those scenes, so it would say much the same, and
    /// the later stages need no detector.
    Gold,
    /// On dev, from the pictures, as at inference.
    Predicted(&'a Lookout<'a>, &'a SurfaceBranch, Thresholds),
}

/// A data set as a backbone sees it.
#[derive(Clone)]
pub(super) struct Corpus<'a> {
    pub dataset: &'a Dataset,
    pub backbone: &'a dyn Backbone,
    /// `None` without a surface branch.
    pub witness: Option<Witness<'a>>,
    cache: FeatureCache<'a>,
    /// The embedding of each category's name, of unit length.
    categories: Vec<Vec<f32>>,
}

impl<'a> Corpus<'a> {
    pub fn new(
        dataset: &'a Dataset,
        backbone: &'a dyn Backbone,
        cache: FeatureCache<'a>,
        witness: Option<Witness<'a>>,
    ) -> Result<Self> {
        // A word within a sentence follows a space, and is often one token only then.
        let names: Vec<String> = dataset.category_names().iter().map(|name| format!(" {name}")).collect();
        let embeddings = values(&unit_length(backbone.embed_phrases(&names)?));
        let categories = embeddings.chunks(backbone.dimensions().language_width).map(<[f32]>::to_vec).collect();
        Ok(Self { dataset, backbone, witness, cache, categories })
    }

    /// The evidence of the `views` of `scene`, whose pictures are `images`.
    pub fn evidence(&self, scene: &Scene, views: &[usize], images: &[ImageKey]) -> Result<Option<Testimony>> {
        self.witness
            .map(|witness| match witness {
                Witness::Gold => Ok(Testimony::Gold(Box::new(scene.clone()), views.to_vec())),
                Witness::Predicted(lookout, branch, thresholds) => {
                    let readings = lookout.read(branch, self.dataset, images)?;
                    Ok(Testimony::Predicted(Merged::new(&readings, &thresholds)))
                }
            })
            .transpose()
    }

    pub fn features(&self, images: &[ImageKey], adapter: &Adapter) -> Result<Vec<ViewFeatures>> {
        images.iter().map(|key| self.cache.get(&self.dataset.image(key)?, adapter)).collect()
    }
}

/// What a [`Witness`] says of some views.
pub(super) enum Testimony {
    Gold(Box<Scene>, Vec<usize>),
    Predicted(Merged),
}

impl Testimony {
    pub fn lattice(&self) -> Lattice<'_> {
        match self {
            Self::Gold(scene, views) => scene.lattice(views),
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
