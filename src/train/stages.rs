//! Which stages a command trains, and how each begins and ends.

use std::collections::HashSet;

use serde::Serialize;

use super::best;
use super::curriculum::{Phase, Stage, Update};
use super::dev::{self, Measure};
use super::examples::Witness;
use super::keeper::Keeper;
use super::networks::restart_teacher;
use super::optimiser::AdamW;
use super::run::Run;
use super::surveying::calibrate;
use super::trainer::{State, Trainer};
use crate::backbone::{Adapter, Loaded};
use crate::config::Config;
use crate::dataset::{ImageKey, Split};
use crate::error::{Error, Result};
use crate::files::write_json;
use crate::model::checkpoint::{SURFACE, StageNote, StoredCalibration};
use crate::progress::{Event, Progress};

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

/// The stages to go through, with the updates that each should end at.
pub(super) fn plan(run: &Run, only: Option<Stage>, steps: impl Fn(Stage) -> usize) -> Result<Vec<(Stage, usize)>> {
    let latest = run.latest.as_ref().map(|(stage, _)| *stage);
    let Some(stage) = only else {
        return Ok(Stage::ALL
            .into_iter()
            .filter(|&stage| Some(stage) >= latest)
            .map(|stage| (stage, steps(stage)))
            .collect());
    };
    let next = match &run.latest {
        None => Some(Stage::Grounding),
        Some((latest, note)) if note.step < note.steps => Some(*latest),
        Some((latest, _)) => Stage::ALL.into_iter().find(|next| next.previous() == Some(*latest)),
    };
    let reason = match (latest, next) {
        (Some(latest), _) if stage < latest => {
            format!(
                "has gone on to stage {latest}, which stage {stage} would undo; use another --out to train it again"
            )
        }
        (_, Some(next)) if stage > next => {
            format!("stage {stage} needs stage {next} to have finished; run --stage {next} first, or --stage all")
        }
        _ => return Ok(vec![(stage, steps(stage))]),
    };
    Err(Error::file(&run.folder, reason))
}

pub(super) fn train(
    trainer: &Trainer,
    loaded: &Loaded,
    run: &Run,
    plan: &[(Stage, usize)],
    progress: Progress,
) -> Result<Vec<StageReport>> {
    let (config, backbone) = (trainer.config, trainer.corpus.backbone);
    let (mut saved, mut keeper, mut reports) =
        (run.load(backbone.device())?, Keeper::new(trainer, run, progress)?, Vec::new());
    if let Some(state) = saved.as_ref().filter(|state| state.stage == plan[0].0) {
        progress(Event::Resumed { stage: state.stage.number() as u8, step: state.step });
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
                        weights.with("adapter", loaded.last_vision_blocks(config.train.unfrozen_vision_layers))
                    }
                };
                State { stage, step: 0, steps, weights, optimiser: AdamW::default() }
            }
        };
        keeper.finish(&mut state)?;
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

/// Measures a stage that has ended. A surface branch is calibrated first, unless an earlier stage did that.
fn conclude(trainer: &Trainer, run: &Run, state: &State, progress: Progress) -> Result<Vec<Measure>> {
    let Some(lookout) = &trainer.lookout else { return dev::measure(trainer, state, None, progress) };
    let (config, step) = (trainer.config, StageNote::read(&run.folder, 1)?.map_or(0, |note| note.step));
    let weights = state.weights.partition(&[SURFACE]).0.rounded(config.model.precision());
    let stored = StoredCalibration::read(&run.folder, step)?.filter(|_| state.stage > Stage::Grounding);
    let branch = trainer.blueprint().surface(&weights)?;
    let (calibration, mut measures) = match stored {
        Some(calibration) => (calibration, Vec::new()),
        None => {
            let (calibration, measures) = calibrate(trainer, lookout, &branch, progress)?;
            StoredCalibration::write(&run.folder, step, calibration.clone())?;
            best::calibrate(&run.folder, state.steps, &calibration)?;
            (calibration, measures)
        }
    };
    measures.extend(dev::measure(
        trainer,
        state,
        Some(Witness::Predicted(lookout, &branch, calibration.thresholds)),
        progress,
    )?);
    Ok(measures)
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
    let (dataset, config) = (trainer.corpus.dataset, trainer.config);
    let images = |updates: &[Update]| {
        let mut images: Vec<ImageKey> = Vec::new();
        for &update in updates {
            let is_cached =
                |(stage, _): &&(Stage, usize)| *stage < Stage::Joint || config.train.unfrozen_vision_layers == 0;
            let drawn: usize =
                plan.iter().filter(is_cached).map(|&stage| drawn(config, stage, made(stage.0), update)).sum();
            if drawn == 0 || drawn < trainer.training_examples(update)? {
                continue;
            }
            let is_worlds = update == Update::Worlds;
            for index in 0..trainer.examples(Split::Train, if is_worlds { update } else { Update::Scenes }) {
                match is_worlds {
                    true => images.extend(dataset.counterworlds(Split::Train, index)?.images.into_iter().flatten()),
                    false => images.extend(dataset.scene(Split::Train, index)?.images),
                }
            }
        }
        let mut seen = HashSet::new();
        images.retain(|key| seen.insert(key.clone()));
        Ok(images)
    };
    let each = |job: &str, images: Vec<ImageKey>, work: &(dyn Fn(&ImageKey) -> Result<()> + Sync)| {
        let (own, mut done) = (trainer.ranks.share(&images), 1..);
        trainer.workers.run(own, work, |()| progress(Event::advanced(job, done.next().unwrap_or(0), own.len())))?;
        trainer.ranks.wait();
        Ok::<_, Error>(())
    };
    if let Some(lookout) = &trainer.lookout {
        each("detecting in views", images(&[Update::Views])?, &|key| lookout.look(dataset, key).map(drop))?;
    }
    let encode = |key: &ImageKey| trainer.corpus.features(std::slice::from_ref(key), &Adapter::default()).map(drop);
    each("encoding views", images(&[Update::Scenes, Update::Worlds])?, &encode)
}
