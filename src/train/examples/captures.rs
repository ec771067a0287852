//! Imported views with masks: the part of evidence grounding that is about entities.

use worldflow_core::Result;
use worldflow_data::dataset::Capture;
use worldflow_nn::backbone::Adapter;
use worldflow_reason::evidence::{ViewSet, numbered_labels};

use super::{Appearance, EncodedSet, Entity};
use crate::config::TrainConfig;
use crate::model::PatchModules;
use crate::train::losses::Losses;
use crate::train::losses::entities::Matched;
use crate::train::matching::match_slots;

/// An object counts in every view whose mask has it.
pub fn capture_losses(
    set: &EncodedSet,
    capture: &Capture,
    subsets: &[ViewSet],
    (core, adapter): (&PatchModules, &Adapter),
    config: &TrainConfig,
) -> Result<Losses> {
    let views = set.features(&capture.images, adapter)?;
    let masks = capture.images.iter().map(|key| set.dataset.mask(key)).collect::<Result<Vec<_>>>()?;
    let entity = |object: usize| {
        let appearance = |view: usize| Appearance::measure(&masks[view], object, views[view].patch_grid(), true);
        let category = set.names[capture.objects[object].0].clone();
        Entity { category, appearances: (0..views.len()).map(appearance).collect() }
    };
    let entities: Vec<Entity> = (0..capture.objects.len()).map(entity).collect();
    let features = core.perceive(&views, set.backbone.embed_phrases(&numbered_labels(views.len()))?, subsets);
    let logits = core.entity_heads.forward(&features, &views);
    let matches = match_slots(&logits, subsets, &entities, &config.loss);
    Ok(Matched { logits: &logits, slots: features.slots, subsets, entities: &entities, matches }.losses())
}
