//! Measures the training heads of a stored checkpoint on any split.

use std::path::Path;

use worldflow_core::{Error, Progress, Result};
use worldflow_data::dataset::{Dataset, Split};
use worldflow_nn::backbone::{FeatureCache, LoadedBackbone};
use worldflow_nn::detector::OwlVit;
use worldflow_nn::kernels::Compute;

use super::Measure;
use super::detector::CachedDetector;
use super::dev::Measuring;
use super::examples::{EncodedSet, TrainingSet};
use super::networks::{Architecture, restart_teacher};
use super::perceiver::Perceiver;
use super::perception::PerceptionObjective;
use super::workers::Workers;
use crate::checkpoint::{Checkpoint, PERCEPTION, Place};
use crate::model::Part;

/// The figures that end a stage of training, for a run or an export (`None` is the built-in one), on all of a split's
/// unseen rooms. Only a run has a compatibility head. Features are kept in `cache`, if there is one. It uses the CPU.
pub fn measure(
    checkpoint: Option<&Path>,
    data: impl AsRef<Path>,
    split: Split,
    cache: Option<&Path>,
    progress: Progress,
) -> Result<Vec<Measure>> {
    let compute = Compute::open(Default::default(), Default::default(), progress)?;
    let place = checkpoint.map_or(Place::Builtin, |folder| Place::Folder(folder.to_owned()));
    let (checkpoint, dataset) = (Checkpoint::open(&place, &compute.device)?, Dataset::open(data)?);
    let (origin, config) = (&checkpoint.description.origin, &checkpoint.description.origin.config);
    if !checkpoint.has_generator() || checkpoint.has_former_modules() {
        return Err(Error::file(place.path(), "has no evidence modules that this release can measure"));
    }
    if let Some(name) = dataset.category_names().iter().find(|name| !origin.categories.contains(name)) {
        return Err(Error::file(dataset.folder(), format!("has the category {name}, which the checkpoint lacks")));
    }
    if dataset.group_count(split) == 0 {
        return Err(Error::file(dataset.folder(), format!("has no generated questions in its {split} split")));
    }
    let scratch = tempfile::tempdir().map_err(|error| Error::file(std::env::temp_dir(), error))?;
    let folder = cache.unwrap_or(scratch.path());

    let backbone = LoadedBackbone::reopen(&origin.backbone, None, &compute, progress)?;
    let own = origin.perception.as_ref().filter(|_| config.model.anchored);
    let detector = own.map(|own| OwlVit::reopen(&own.detector, None, &compute, progress)).transpose()?;
    let perception = detector.as_ref().zip(own).map(|(detector, own)| {
        let (input, categories, others) = (config.perception.input(), origin.categories.clone(), own.others.clone());
        PerceptionObjective {
            config,
            detector: CachedDetector { detector, input, folder: folder.into(), categories, others },
        }
    });
    let (heads, weights) = checkpoint.weights.partition(&[PERCEPTION]);
    let thresholds = checkpoint.calibration().cloned().unwrap_or_default().thresholds;
    let perceiver =
        perception.as_ref().map(|own| Ok(Perceiver::new(&own.detector, own.exported(&heads)?, thresholds, false)));
    let perceiver = perceiver.transpose()?;

    let set = TrainingSet::new(&dataset, &origin.categories, false);
    let features = FeatureCache::new(&backbone, config.model.optics(), folder.into());
    let architecture = Architecture { config, backbone: &*backbone.model, categories: origin.categories.len() };
    let is_trained = checkpoint.description.updates[1..] != [0; 2];
    let has_worlds = config.model.has(Part::Lattice) && is_trained && !weights.under("compatibility").0.is_empty();
    let weights = if weights.under("teacher").0.is_empty() { restart_teacher(weights) } else { weights };
    Measuring {
        set: &EncodedSet::new(&set, architecture.backbone, features, perceiver.as_ref())?,
        networks: &architecture.networks(&architecture.completed(weights))?,
        config: &config.train,
        split,
        has_worlds,
    }
    .run(usize::MAX, &Workers::new(usize::MAX)?, "measuring the heads", progress)
}
