//! Starting from a checkpoint: its shape, and its weights with room for new categories.

use burn::tensor::Tensor;
use worldflow_core::{Error, Result};
use worldflow_nn::backbone::LoraConfig;
use worldflow_nn::hub::Identity;
use worldflow_nn::tensors::{cat, flags, rows};
use worldflow_nn::weights::{Precision, Weight, Weights};

use super::detector::CachedDetector;
use crate::checkpoint::{Checkpoint, Description, Origin, PERCEPTION, QUERIES};
use crate::config::Config;
use crate::model::ModelConfig;
use crate::perception::PerceptionConfig;
use crate::queries::{POINTERS, QueryConfig};

const NAMES: &str = "surface.correction.names";
const HIDDEN: &str = "surface.terrain.hidden.fc2";
const EMBEDDINGS: &str = "core.subsets.categories";

/// The layers that have an output for each category: each with the number of its groups of outputs, and of the other
/// outputs before and after the categories in a group.
const LAYERS: [(&str, usize, [usize; 2]); 5] = [
    ("surface.correction.change.fc2", 1, [0, 0]),
    ("surface.inspector.class", 1, [1, 0]),
    ("surface.inspector.features.fc2", 1, [1, 0]),
    (HIDDEN, 1, [0, 1]),
    ("queries.category", POINTERS, [0, 1]),
];

/// A logit of hiding that is above every threshold.
const ALWAYS: f32 = 16.0;

/// How much of a checkpoint a run starts from. The rest is new, and shaped by the run's config.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Keep {
    /// Perception and its calibration.
    Perception,
    /// Those, the anchored modules and the query reader, none of which depends on the backbone.
    Modules,
}

/// Cuts `checkpoint` down to what is kept, and gives the rest of it the shape that `config` has.
pub(super) fn keep(checkpoint: &mut Checkpoint, keep: Keep, config: &Config) -> Result<()> {
    let has_modules = checkpoint.has_generator() && checkpoint.description.origin.config.model.anchored;
    let Description { origin, updates } = &mut checkpoint.description;
    if origin.perception.is_none() || keep == Keep::Modules && !has_modules {
        return Err(Error::file(
            checkpoint.place.path(),
            "has no perception, or no anchored modules, for --keep to keep",
        ));
    }
    let theirs = &mut origin.config;
    if theirs.backbone != config.backbone {
        (origin.backbone, theirs.backbone) = (Identity::unopened(&config.backbone), config.backbone.clone());
    }
    (theirs.lora, theirs.train.unfrozen_vision_layers, origin.imported_questions) = (config.lora, 0, Some(false));
    let ModelConfig { width, heads, view_tokens, slots, anchored, .. } = theirs.model;
    theirs.model = config.model.clone();
    let (mut earlier, mut kept) = (origin.init.as_mut(), 0);
    if keep == Keep::Modules {
        theirs.model = ModelConfig { width, heads, view_tokens, slots, anchored, ..config.model.clone() };
        theirs.queries.enabled &= config.queries.enabled;
        let parts =
            [PERCEPTION, "core", "compatibility"].into_iter().chain(theirs.queries.enabled.then_some(QUERIES[0]));
        checkpoint.weights = checkpoint.weights.partition(&Vec::from_iter(parts)).0;
        checkpoint.weights.0.retain(|name, _| !name.starts_with("core.projector."));
        kept = 2;
    } else {
        (theirs.queries, origin.uses_slots) = (config.queries, false);
        checkpoint.weights = checkpoint.weights.partition(&[PERCEPTION]).0;
    }
    earlier.iter_mut().map(|own| &mut own.updates).chain([updates]).for_each(|updates| updates[kept..].fill(0));
    Ok(())
}

/// Gives `config` the shape of the model that `theirs` made. How to train stays its own.
pub(super) fn take_shape(config: &mut Config, theirs: &Config) {
    config.backbone.clone_from(&theirs.backbone);
    config.model = theirs.model.clone();
    config.lora = LoraConfig { dropout: config.lora.dropout, ..theirs.lora };
    let PerceptionConfig { steps, batch, learning_rate, held_out, .. } = config.perception;
    config.perception = PerceptionConfig { steps, batch, learning_rate, held_out, ..theirs.perception.clone() };
    let QueryConfig { steps, batch, learning_rate, .. } = config.queries;
    config.queries = QueryConfig { steps, batch, learning_rate, ..theirs.queries };
    config.train.unfrozen_vision_layers = config.train.unfrozen_vision_layers.max(theirs.train.unfrozen_vision_layers);
}

/// The weights of `checkpoint` under a run's names. A new category starts as the mean of the others, and its count
/// never closes unless the run `learns_hiding` for it.
pub(super) fn weights(
    checkpoint: &Checkpoint,
    detector: Option<&CachedDetector>,
    learns_hiding: impl Fn(&str) -> bool,
) -> Result<Weights> {
    let (description, mut weights) = (&checkpoint.description, checkpoint.weights.clone());
    let known = description.origin.categories.len();
    let Some(detector) = detector.filter(|own| own.categories.len() > known) else {
        return Ok(weights);
    };
    let new = &detector.categories[known..];

    let misfit =
        |name: &str| Error::file(checkpoint.place.path(), format!("tensor {name} does not fit its categories"));
    let layers = LAYERS.into_iter().flat_map(|(layer, groups, others)| {
        ["weight", "bias"].map(|tensor| (format!("{layer}.{tensor}"), 0, groups, others))
    });
    for (name, axis, groups, [before, after]) in layers.chain([(EMBEDDINGS.to_owned(), 1, 1, [0, 0])]) {
        let Some(weight) = weights.0.get_mut(&name) else { continue };
        if weight.shape.get(axis) != Some(&(groups * (before + known + after))) {
            return Err(misfit(&name));
        }
        let old = weight.values.clone().reshape([groups as i32, (before + known + after) as i32, -1]);
        let mut added = old.clone().narrow(1, before, known).mean_dim(1).repeat_dim(1, new.len());
        if let Some(tensor) = name.strip_prefix(HIDDEN) {
            let learns = flags(new.iter().map(|name| learns_hiding(name)), &old.device()).reshape([1, new.len(), 1]);
            added = added * learns.clone() + (1.0 - learns) * if tensor == ".bias" { ALWAYS } else { 0.0 };
        }
        let last = (after > 0).then(|| old.clone().narrow(1, before + known, after));
        let parts = [old.narrow(1, 0, before + known), added].into_iter().chain(last);
        weight.values = cat(parts.collect(), 1).reshape([-1]);
        weight.shape[axis] += groups * new.len();
    }
    let old = weights.tensor(NAMES).ok_or_else(|| misfit(NAMES))?;
    weights.0.extend(names(old, &description.origin, detector)?.0);
    Ok(weights)
}

/// The embeddings of the run's categories and other names. Those that the checkpoint has stay as they are.
fn names(old: Tensor<2>, origin: &Origin, detector: &CachedDetector) -> Result<Weights> {
    let (new, others) =
        (&detector.categories[origin.categories.len()..], origin.perception.iter().flat_map(|one| &one.others));
    let known: Vec<&String> = origin.categories.iter().chain(others).chain(new).collect();
    let wanted = detector.categories.iter().chain(&detector.others);
    let places = wanted.filter_map(|name| known.iter().position(|known| *known == name));
    let all = rows(Tensor::cat(vec![old, detector.detector.embed_names(new)?], 0), places);
    Ok(Weights::from_iter([(NAMES.to_owned(), Weight::new(all))]).rounded(Precision::F16))
}
