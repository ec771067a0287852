//! Imported views with masks: the part of evidence grounding that is about entities.

use worldflow_core::error::Result;
use worldflow_data::dataset::Capture;
use worldflow_reason::evidence::{ViewSet, numbered_labels};

use super::scenes::entity_losses;
use super::{Appearance, Corpus, Entity};
use crate::config::TrainConfig;
use crate::train::losses::Losses;
use crate::train::networks::Networks;

/// An object counts in every view whose mask has it.
pub fn capture_losses(
    corpus: &Corpus,
    capture: &Capture,
    subsets: &[ViewSet],
    Networks { core, adapter, .. }: &Networks,
    config: &TrainConfig,
) -> Result<Losses> {
    let views = corpus.features(&capture.images, adapter)?;
    let masks = capture.images.iter().map(|key| corpus.dataset.mask(key)).collect::<Result<Vec<_>>>()?;
    let entity = |object: usize| {
        let appearance = |view: usize| Appearance::measure(&masks[view], object, views[view].patch_grid(), true);
        let category = corpus.names[capture.objects[object].0].clone();
        Entity { category, appearances: (0..views.len()).map(appearance).collect() }
    };
    let entities: Vec<Entity> = (0..capture.objects.len()).map(entity).collect();
    let perception =
        core.perceive(&views, corpus.backbone.embed_phrases(&numbered_labels(views.len()))?, subsets, None);
    let logits = core.entity_heads.forward(&perception, &views);
    Ok(entity_losses(&logits, perception.slots, subsets, &entities, config))
}
