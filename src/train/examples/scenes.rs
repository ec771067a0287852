//! A scene with questions about it: the example of evidence grounding.

use burn::tensor::Tensor;
use worldflow_core::error::Result;
use worldflow_data::dataset::{QuestionGroup, SceneRecord};
use worldflow_data::scene::Coverage;
use worldflow_nn::backbone::{Adapter, ViewFeatures};
use worldflow_reason::evidence::ViewSet;

use super::{Appearance, Corpus, Entity, Testimony, question_texts, subset_targets};
use crate::config::TrainConfig;
use crate::model::{AuxiliaryLogits, Core, EntityLogits, Part, Perception, pool};
use crate::train::losses::Losses;
use crate::train::losses::entities::Matched;
use crate::train::losses::evidence::{self, Classes};
use crate::train::matching::match_slots;

pub struct SceneExample {
    views: Vec<ViewFeatures>,
    labels: Tensor<2>,
    pub evidence: Option<Testimony>,
    questions: Tensor<2>,
    pub subsets: Vec<ViewSet>,
    entities: Vec<Entity>,
    /// One for each subset.
    pub coverage: Vec<Coverage>,
    pub classes: Classes,
}

impl SceneExample {
    /// `subsets` count views in the order in which `group` shows them.
    pub fn new(
        corpus: &Corpus,
        record: &SceneRecord,
        group: &QuestionGroup,
        subsets: Vec<ViewSet>,
        adapter: &Adapter,
    ) -> Result<Self> {
        let (scene, views) = (&record.scene, corpus.features(&group.images, adapter)?);
        let masks = group.images.iter().map(|key| corpus.dataset.mask(key)).collect::<Result<Vec<_>>>()?;
        let entity = |object: usize| {
            let appearance = |view: usize| {
                Appearance::measure(
                    &masks[view],
                    object,
                    views[view].patch_grid(),
                    scene.confirms(group.views[view], object),
                )
            };
            let category = corpus.names[scene.objects[object].category.0].clone();
            Entity { category, appearances: (0..views.len()).map(appearance).collect() }
        };
        let entities: Vec<Entity> = (0..scene.objects.len()).map(entity).collect();
        let confirmed = |&subset| entities.iter().filter(|entity| entity.counts_in(subset)).count();
        let coverage = |subset: &ViewSet| scene.coverage(subset.iter().map(|view| group.views[view]).collect());
        Ok(Self {
            labels: corpus.backbone.embed_phrases(&group.labels)?,
            evidence: corpus.evidence(scene, &group.views, &group.images)?,
            questions: corpus.backbone.embed_phrases(&question_texts(group))?,
            coverage: subsets.iter().map(coverage).collect(),
            classes: Classes::new(
                &subset_targets(record, group, &subsets),
                &subsets.iter().map(confirmed).collect::<Vec<_>>(),
            ),
            views,
            subsets,
            entities,
        })
    }

    pub fn predict(&self, core: &Core) -> (Perception, EntityLogits, AuxiliaryLogits) {
        let evidence = self.evidence.as_ref().map(Testimony::lattice);
        let perception = core.perceive(&self.views, self.labels.clone(), &self.subsets, evidence.as_ref());
        let entities = core.entity_heads.forward(&perception, &self.views);
        let auxiliary = core.auxiliary.forward(pool(core.subset_tokens(&perception)), self.questions.clone());
        (perception, entities, auxiliary)
    }

    pub fn losses(&self, core: &Core, config: &TrainConfig) -> Losses {
        let (perception, logits, auxiliary) = self.predict(core);
        let Self { subsets, entities, .. } = self;
        let mut losses = Losses::new();
        if core.config.has(Part::Entities) {
            losses = entity_losses(&logits, perception.slots, subsets, entities, config);
        }
        if core.config.has(Part::Coverage) {
            losses.extend(evidence::coverage(&perception.coverage, &self.coverage, config.incomplete_factor));
        }
        if core.config.has(Part::Lattice) {
            losses.extend(evidence::auxiliary(auxiliary, &self.classes));
        }
        losses
    }
}

pub(super) fn entity_losses(
    logits: &EntityLogits,
    slots: Tensor<3>,
    subsets: &[ViewSet],
    entities: &[Entity],
    config: &TrainConfig,
) -> Losses {
    Matched { logits, slots, subsets, entities, matches: match_slots(logits, subsets, entities, &config.loss) }.losses()
}
