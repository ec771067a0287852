//! A scene with questions about it: the example of evidence grounding.

use burn::tensor::Tensor;
use worldflow_core::Result;
use worldflow_data::dataset::{QuestionGroup, SceneRecord};
use worldflow_data::scene::Coverage;
use worldflow_nn::backbone::{Adapter, ViewFeatures};
use worldflow_reason::evidence::ViewSet;

use super::{Appearance, EncodedSet, Entity, question_texts, subset_targets};
use crate::config::TrainConfig;
use crate::model::{AuxiliaryLogits, EntityLogits, Part, PatchModules, SubsetFeatures, pool};
use crate::train::losses::Losses;
use crate::train::losses::entities::Matched;
use crate::train::losses::evidence::{self, Classes};
use crate::train::matching::match_slots;

pub struct SceneExample {
    views: Vec<ViewFeatures>,
    labels: Tensor<2>,
    questions: Tensor<2>,
    subsets: Vec<ViewSet>,
    entities: Vec<Entity>,
    /// One for each subset.
    pub coverage: Vec<Coverage>,
    pub classes: Classes,
}

impl SceneExample {
    /// `subsets` count views in the order in which `group` shows them.
    pub fn new(
        set: &EncodedSet,
        record: &SceneRecord,
        group: &QuestionGroup,
        subsets: Vec<ViewSet>,
        adapter: &Adapter,
    ) -> Result<Self> {
        let (scene, views) = (&record.scene, set.features(&group.images, adapter)?);
        let masks = group.images.iter().map(|key| set.dataset.mask(key)).collect::<Result<Vec<_>>>()?;
        let entity = |object: usize| {
            let appearance = |view: usize| {
                let countable = scene.confirms(group.views[view], object);
                Appearance::measure(&masks[view], object, views[view].patch_grid(), countable)
            };
            let category = set.names[scene.objects[object].category.0].clone();
            Entity { category, appearances: (0..views.len()).map(appearance).collect() }
        };
        let entities: Vec<Entity> = (0..scene.objects.len()).map(entity).collect();
        let count = |&subset| entities.iter().filter(|entity| entity.counts_in(subset)).count();
        let confirmed = Vec::from_iter(subsets.iter().map(count));
        // The cells are in the table's frame, so they have no target where a view cannot show that frame.
        let coverage = |subset: &ViewSet| {
            let views: ViewSet = subset.iter().map(|view| group.views[view]).collect();
            let (target, is_framed) =
                (scene.coverage(views), views.iter().all(|view| scene.table_homography(view).is_some()));
            Coverage { valid: target.valid.map(|valid| valid && is_framed), ..target }
        };
        Ok(Self {
            labels: set.backbone.embed_phrases(&group.labels)?,
            questions: set.backbone.embed_phrases(&question_texts(group))?,
            coverage: subsets.iter().map(coverage).collect(),
            classes: Classes::new(&subset_targets(record, group, &subsets), &confirmed),
            views,
            subsets,
            entities,
        })
    }

    pub fn predict(&self, core: &PatchModules) -> (SubsetFeatures, EntityLogits, AuxiliaryLogits) {
        let features = core.perceive(&self.views, self.labels.clone(), &self.subsets);
        let entities = core.entity_heads.forward(&features, &self.views);
        let auxiliary = core.auxiliary.forward(pool(core.subset_tokens(&features)), self.questions.clone());
        (features, entities, auxiliary)
    }

    pub fn losses(&self, core: &PatchModules, config: &TrainConfig) -> Losses {
        let (features, logits, auxiliary) = self.predict(core);
        let Self { subsets, entities, .. } = self;
        let mut losses = Losses::new();
        if core.config.has(Part::Entities) {
            let matches = match_slots(&logits, subsets, entities, &config.loss);
            losses = Matched { logits: &logits, slots: features.slots, subsets, entities, matches }.losses();
        }
        if core.config.has(Part::Coverage) {
            losses.extend(evidence::coverage(&features.coverage, &self.coverage, config.incomplete_factor));
        }
        if core.config.has(Part::Lattice) {
            losses.extend(evidence::auxiliary(auxiliary, &self.classes));
        }
        losses
    }
}
