//! Imported views with masks: the part of evidence grounding that is about entities.

use worldflow_core::Result;
use worldflow_data::dataset::Capture;
use worldflow_reason::evidence::{ViewSet, numbered_labels};

use super::scenes::entity_losses;
use super::{Appearance, EncodedSet, Entity};
use crate::config::TrainConfig;
use crate::train::losses::Losses;
use crate::train::networks::Networks;

/// An object counts in every view whose mask has it.
pub fn capture_losses(
    set: &EncodedSet,
    capture: &Capture,
    subsets: &[ViewSet],
    Networks { core, adapter, .. }: &Networks,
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
    let fused = core.perceive(&views, set.backbone.embed_phrases(&numbered_labels(views.len()))?, subsets, None);
    let logits = core.entity_heads.forward(&fused, &views);
    Ok(entity_losses(&logits, fused.slots, subsets, &entities, config))
}
