//! Which stages a command trains, and how each begins and ends.

use std::collections::HashSet;

use serde::Serialize;
use worldflow_core::error::{Error, Result};
use worldflow_core::files::write_json;
use worldflow_core::progress::{Event, Progress};
use worldflow_data::dataset::{Dataset, ImageKey, Split};
use worldflow_geometry::Thresholds;
use worldflow_nn::backbone::{Adapter, LoadedBackbone};

use super::best;
use super::calibration::calibrate;
use super::curriculum::{Phase, Stage, Update};
use super::dev::{self, Measure};
use super::examples::{EvidenceSource, TrainingSet};
use super::networks::restart_teacher;
use super::optimiser::AdamW;
use super::run::Run;
use super::trainer::{State, Trainer};
use super::training_loop::TrainingLoop;
use crate::checkpoint::{PERCEPTION, StageNote, StoredCalibration};
use crate::config::Config;

/// How a stage ended. It is also stored in the run as `stage-N.json`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct StageReport {
    /// From 1 to 3.
    pub stage: usize,
    /// The updates made in it.
    pub steps: usize,
    /// The training heads on the dev split.
    pub dev: Vec<Measure>,
}

/// The stages to go through, with the updates that each should end at. Before the `only` stage, one that has not begun
/// is passed with no update if the run `is_inherited` or the stage has none to make.
pub(super) fn plan(
    run: &Run,
    only: Option<Stage>,
    is_inherited: bool,
    steps: impl Fn(Stage) -> usize,
) -> Result<Vec<(Stage, usize)>> {
    let latest = run.latest.as_ref().map(|(stage, _)| *stage);
    let Some(stage) = only else {
        return Ok(Stage::ALL
            .into_iter()
            .filter(|&stage| Some(stage) >= latest)
            .map(|stage| (stage, steps(stage)))
            .collect());
    };
    let passed = Stage::ALL.into_iter().filter(|&earlier| Some(earlier) > latest && earlier < stage);
    let unfinished = run.latest.as_ref().filter(|(latest, note)| *latest < stage && note.step < note.steps);
    let needed = unfinished.map(|(latest, _)| *latest).or(passed.clone().find(|&one| !is_inherited && steps(one) > 0));
    let reason = match (latest, needed) {
        (Some(latest), _) if stage < latest => {
            format!(
                "has gone on to stage {latest}, which stage {stage} would undo; use another --out to train it again"
            )
        }
        (_, Some(next)) => {
            format!("stage {stage} needs stage {next} to have finished; run --stage {next} first, or --stage all")
        }
        _ => return Ok(passed.map(|earlier| (earlier, 0)).chain([(stage, steps(stage))]).collect()),
    };
    Err(Error::file(&run.folder, reason))
}

pub(super) fn train(
    trainer: &Trainer,
    loaded: &LoadedBackbone,
    run: &Run,
    plan: &[(Stage, usize)],
    progress: Progress,
) -> Result<Vec<StageReport>> {
    let (config, backbone) = (trainer.config, trainer.sets[0].backbone);
    let (mut saved, mut training_loop, mut reports) =
        (run.load(backbone.device())?, TrainingLoop::new(trainer, run, progress)?, Vec::new());
    if let Some(state) = saved.as_ref().filter(|state| state.stage == plan[0].0) {
        progress(Event::resumed(state.stage as u8, state.step));
    }
    encode_views(trainer, plan, saved.as_ref(), progress)?;

    for &(stage, steps) in plan {
        let mut state = match saved {
            Some(state) if state.stage == stage => State { steps: steps.max(state.step), ..state },
            earlier => {
                let weights = earlier.map_or_else(
                    || trainer.initial_weights(drawn(config, (stage, steps), 0, Update::Views)),
                    |state| Ok(state.weights),
                )?;
                let weights = match stage {
                    Stage::Grounding => weights,
                    Stage::Compatibility => restart_teacher(weights),
                    Stage::Joint => {
                        let published = loaded.last_vision_blocks(config.train.unfrozen_vision_layers);
                        let trained = weights.under("adapter");
                        weights.with("adapter", published).with("adapter", trained)
                    }
                };
                State { stage, step: 0, steps, weights, optimiser: AdamW::default(), thresholds: Thresholds::default() }
            }
        };
        if stage == Stage::Joint {
            // The first rank may still be calibrating.
            trainer.ranks.wait();
            state.thresholds =
                StoredCalibration::read(&run.folder, grounding_steps(run)?)?.unwrap_or_default().thresholds;
        }
        training_loop.finish(&mut state)?;
        let mut report = StageReport { stage: stage.number(), steps: state.step, dev: Vec::new() };
        if trainer.ranks.is_first() {
            report.dev = conclude(trainer, run, &state, progress)?;
            write_json(&run.folder.join(format!("stage-{stage}.json")), &report)?;
        }
        reports.push(report);
        saved = Some(state);
    }
    Ok(reports)
}

/// Measures a stage that has ended. A surface branch is calibrated first, unless an earlier stage did that, or it is
/// still as it was inherited.
fn conclude(trainer: &Trainer, run: &Run, state: &State, progress: Progress) -> Result<Vec<Measure>> {
    let Some(detector_cache) = &trainer.detector_cache else { return dev::measure(trainer, state, None, progress) };
    let (config, step) = (trainer.config, grounding_steps(run)?);
    let weights = state.weights.partition(&[PERCEPTION]).0.rounded(config.model.precision());
    let stored = StoredCalibration::read(&run.folder, step)?.filter(|_| state.stage > Stage::Grounding);
    let heads = trainer.architecture().perception(&weights)?;
    let (calibration, mut measures) = match stored {
        Some(calibration) => (calibration, Vec::new()),
        None => {
            let (calibration, measures) = match trainer.inherited.clone() {
                Some(kept) if drawn(config, (Stage::Grounding, step), 0, Update::Views) == 0 => (kept, Vec::new()),
                kept => calibrate(trainer, detector_cache, &heads, kept, progress)?,
            };
            StoredCalibration::write(&run.folder, step, calibration.clone())?;
            best::calibrate(&run.folder, state.steps, &calibration)?;
            (calibration, measures)
        }
    };
    measures.extend(dev::measure(
        trainer,
        state,
        Some(EvidenceSource::Predicted(detector_cache, &heads, calibration.thresholds)),
        progress,
    )?);
    Ok(measures)
}

/// The updates that stage 1 has saved, by which a calibration is known.
fn grounding_steps(run: &Run) -> Result<usize> {
    Ok(StageNote::read(&run.folder, 1)?.map_or(0, |note| note.step))
}

/// How many examples of one kind a stage of so many updates draws, after the first `made`.
fn drawn(config: &Config, (stage, steps): (Stage, usize), made: usize, update: Update) -> usize {
    let of_phase = |Phase { cycle, settings }: Phase| {
        cycle.into_iter().cycle().take(settings.steps).map(move |kind| usize::from(kind == update) * settings.batch)
    };
    stage.phases(config, steps).into_iter().flat_map(of_phase).skip(made).sum()
}

/// Fills the caches for the kinds of example that the rest of `plan` will pass over in full, so that this long job shows
/// its own progress. A shorter run encodes only the views that it meets. No rank goes on before all have come here.
fn encode_views(trainer: &Trainer, plan: &[(Stage, usize)], saved: Option<&State>, progress: Progress) -> Result<()> {
    let made = |stage| saved.filter(|state| state.stage == stage).map_or(0, |state| state.step);
    let (config, sets) = (trainer.config, &trainer.sets);
    let images = |updates: &[Update]| {
        let mut images: Vec<(usize, ImageKey)> = Vec::new();
        for &update in updates {
            let is_cached =
                |(stage, _): &&(Stage, usize)| *stage < Stage::Joint || config.train.unfrozen_vision_layers == 0;
            let drawn: usize =
                plan.iter().filter(is_cached).map(|&stage| drawn(config, stage, made(stage.0), update)).sum();
            if drawn == 0 || drawn < trainer.training_examples(update)?.iter().sum() {
                continue;
            }
            for (place, set) in sets.iter().enumerate().filter(|(_, set)| set.serves(update)) {
                images.extend(training_images(set.dataset, update)?.into_iter().map(|key| (place, key)));
            }
        }
        let mut seen = HashSet::new();
        images.retain(|image| seen.insert(image.clone()));
        Ok(images)
    };
    let each =
        |job: &str, images: Vec<(usize, ImageKey)>, work: &(dyn Fn(&TrainingSet, &ImageKey) -> Result<()> + Sync)| {
            let (own, mut done) = (trainer.ranks.share(&images), 1..);
            let work = |(place, key): &(usize, ImageKey)| work(&sets[*place], key);
            trainer.workers.run(own, work, |()| progress(Event::advanced(job, done.next().unwrap_or(0), own.len())))?;
            trainer.ranks.wait();
            Ok::<_, Error>(())
        };
    if let Some(detector_cache) = &trainer.detector_cache {
        let look = |set: &TrainingSet, key: &ImageKey| detector_cache.look(set.dataset, key).map(drop);
        each("detecting in views", images(&[Update::Views])?, &look)?;
    }
    let encode = |set: &TrainingSet, key: &ImageKey| set.features(std::slice::from_ref(key), &Adapter::default());
    each("encoding views", images(&[Update::Scenes, Update::Worlds])?, &|set, key| encode(set, key).map(drop))
}

/// Those of the counterworlds, or else of the scenes and the marked pictures.
fn training_images(dataset: &Dataset, update: Update) -> Result<Vec<ImageKey>> {
    let (split, mut images) = (Split::Train, Vec::new());
    if update == Update::Worlds {
        for index in 0..dataset.counterworld_count(split) {
            images.extend(dataset.counterworlds(split, index)?.images.into_iter().flatten());
        }
        return Ok(images);
    }
    for index in 0..dataset.scene_count(split) {
        images.extend(dataset.scene(split, index)?.images);
    }
    for index in 0..dataset.marked_count(split) {
        images.push(dataset.marked(split, index)?.image);
    }
    Ok(images)
}
