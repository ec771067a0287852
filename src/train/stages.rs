//! Which stages a command trains, and how each begins and ends.

use std::collections::HashSet;
use std::path::Path;

use serde::Serialize;
use worldflow_core::files::write_json;
use worldflow_core::{Error, Progress, Result};
use worldflow_data::dataset::{ImageKey, Split};
use worldflow_nn::backbone::{Adapter, FeatureCache, LoadedBackbone};

use super::FEATURES;
use super::curriculum::{Stage, Update, drawn};
use super::dev::{Measure, Measuring, prefers_slots};
use super::examples::EncodedSet;
use super::networks::{Architecture, restart_teacher};
use super::objective::ModelObjective;
use super::perceiver::Perceiver;
use super::perception::PerceptionObjective;
use super::run::{Record, Run};
use super::state::State;
use super::trainer::Trainer;
use super::training_loop::TrainingLoop;
use crate::checkpoint::{RUN_FILE, StoredCalibration, stage_name};
use crate::model::Part;

/// How a stage ended. It is also stored in the run as `stage-N.json` or `perception.json`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct StageReport {
    /// From 1 to 3, or 0 for perception.
    pub stage: usize,
    /// The updates made in it.
    pub steps: usize,
    /// The training heads on the dev split.
    pub dev: Vec<Measure>,
}

impl StageReport {
    pub(super) fn write(&self, run: &Path) -> Result<()> {
        write_json(&run.join(stage_name(self.stage) + ".json"), self)
    }
}

/// The stages of the paper's model to go through, with the updates that each should end at. Before the `only` stage,
/// one that has not begun is passed with no update if the model `is_inherited` or the stage has none to make.
pub(super) fn plan(
    run: &Run,
    only: Option<Stage>,
    is_inherited: bool,
    steps: impl Fn(Stage) -> usize,
) -> Result<Vec<(Stage, usize)>> {
    let latest = run.latest();
    let Some(stage) = only else {
        let left = Stage::ALL.into_iter().filter(|&stage| Some(stage) >= latest);
        return Ok(left.map(|stage| (stage, steps(stage))).collect());
    };
    let passed = Stage::ALL.into_iter().filter(|&earlier| Some(earlier) > latest && earlier < stage);
    let unfinished =
        latest.filter(|&latest| latest < stage && run.note(latest).is_some_and(|note| note.step < note.steps));
    let needed = unfinished.or(passed.clone().find(|&one| !is_inherited && steps(one) > 0));
    let reason = match (latest, needed) {
        _ if stage == Stage::Perception => return Ok(Vec::new()),
        (Some(latest), _) if stage < latest => {
            format!("has gone on to {latest}, which {stage} would undo; use another --out to train it again")
        }
        (_, Some(next)) => {
            format!("{stage} needs {next} to have finished; run --stage {} first, or --stage all", next.number())
        }
        _ => return Ok(passed.map(|earlier| (earlier, 0)).chain([(stage, steps(stage))]).collect()),
    };
    Err(Error::file(&run.folder, reason))
}

/// Goes through the `plan` of the paper's model, beside the `perception` that the run has saved.
pub(super) fn train_model(
    trainer: &Trainer,
    loaded: &LoadedBackbone,
    perception: Option<&PerceptionObjective>,
    run: &Run,
    plan: &[(Stage, usize)],
    progress: Progress,
) -> Result<Vec<StageReport>> {
    let (config, backbone) = (trainer.config, &*loaded.model);
    let trained = perception.filter(|_| config.model.anchored).zip(run.load(&[Stage::Perception], backbone.device())?);
    let thresholds =
        StoredCalibration::read(&run.folder, None)?.map(|stored| stored.calibration).unwrap_or_default().thresholds;
    let heads = trained.map(|(own, state)| own.exported(&state.weights).map(|heads| (own, heads))).transpose()?;
    let perceiver =
        heads.map(|(own, heads)| Perceiver::new(&own.detector, heads, thresholds, config.train.gold_detections));
    let cache = FeatureCache::new(loaded, config.model.optics(), run.folder.join(FEATURES));
    let encoded = |set| EncodedSet::new(set, backbone, cache.clone(), perceiver.as_ref());
    let architecture = Architecture { config, backbone, categories: trainer.sets[0].categories() };
    let objective = &ModelObjective { architecture, sets: trainer.sets.iter().map(encoded).collect::<Result<_>>()? };
    let (saved, mut reports) = (run.load(&Stage::ALL, backbone.device())?, Vec::new());
    let mut saved = saved.map(|state| State { weights: architecture.completed(state.weights), ..state });
    let mut training = TrainingLoop::new((trainer, objective), run, (plan[0].0, saved.as_ref()), progress)?;

    // The cache of vision features is filled beforehand, so that this long job shows its own progress.
    let encode = |set: usize, key: &_| objective.sets[set].features(std::slice::from_ref(key), &Adapter::default());
    let images = if config.model.anchored { Vec::new() } else { images_to_cache(trainer, run, plan)? };
    trainer.for_each_image("encoding views", &images, |set, key| encode(set, key).map(drop), progress)?;

    for &(stage, steps) in plan {
        let mut state = match saved {
            Some(state) if state.stage == stage => State { steps: steps.max(state.step), ..state },
            earlier => {
                let mut weights = earlier.map_or_else(|| objective.architecture.initial_weights(), |one| one.weights);
                if stage == Stage::Compatibility {
                    weights = restart_teacher(weights);
                } else if stage == Stage::Joint {
                    let published = loaded.last_vision_blocks(config.train.unfrozen_vision_layers);
                    let trained = weights.under("adapter");
                    weights = weights.with("adapter", published).with("adapter", trained);
                }
                State::new(stage, steps, weights)
            }
        };
        training.finish(&mut state)?;
        let mut report = StageReport { stage: stage.number(), steps: state.step, dev: Vec::new() };
        if trainer.ranks.is_first() {
            let (set, networks) = (&objective.sets[trainer.dev_set()], &architecture.networks(&state.weights)?);
            let has_worlds = stage > Stage::Grounding && config.model.has(Part::Lattice);
            let measuring = Measuring { set, split: Split::Dev, networks, config: &config.train, has_worlds };
            report.dev = measuring.run(
                config.train.dev_examples,
                &trainer.workers,
                &format!("measuring {stage} on dev"),
                progress,
            )?;
            if let Some(choice) = prefers_slots(&report.dev).filter(|_| !config.train.gold_detections) {
                let mut record = Record::read(&run.folder)?;
                record.origin.uses_slots = choice;
                write_json(&run.folder.join(RUN_FILE), &record)?;
            }
            report.write(&run.folder)?;
        }
        reports.push(report);
        saved = Some(state);
    }
    Ok(reports)
}

/// Those that the rest of `plan` passes over in full with a frozen vision tower, each with its data set's index.
fn images_to_cache(trainer: &Trainer, run: &Run, plan: &[(Stage, usize)]) -> Result<Vec<(usize, ImageKey)>> {
    let (config, mut images, mut seen) = (trainer.config, Vec::new(), HashSet::new());
    for update in [Update::Scenes, Update::Worlds] {
        let cached = plan.iter().filter(|(stage, _)| *stage < Stage::Joint || config.train.unfrozen_vision_layers == 0);
        let drawn = cached.map(|&stage| drawn(config, stage, run.made(stage.0), update)).sum();
        images.extend(trainer.images_in_full(update, drawn)?.into_iter().filter(|image| seen.insert(image.clone())));
    }
    Ok(images)
}
