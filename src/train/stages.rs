//! Which stages a command trains, and the loop that trains them.

use std::collections::HashSet;
use std::time::Instant;

use serde::Serialize;

use super::curriculum::{Stage, Update};
use super::dev::{self, Measure};
use super::networks::{Networks, restart_teacher};
use super::optimiser::AdamW;
use super::run::Run;
use super::trainer::{State, Trainer};
use crate::backbone::{Adapter, Loaded};
use crate::dataset::{ImageKey, Split};
use crate::error::{Error, Result};
use crate::files::write_json;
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
    let (mut saved, mut log, mut reports) = (run.load(backbone.device())?, run.log()?, Vec::new());
    if let Some(state) = saved.as_ref().filter(|state| state.stage == plan[0].0) {
        progress(Event::Resumed { stage: state.stage.number() as u8, step: state.step });
    }
    encode_views(trainer, plan, progress)?;

    for &(stage, steps) in plan {
        let mut state = match saved {
            Some(state) if state.stage == stage => State { steps: steps.max(state.step), ..state },
            earlier => {
                let weights =
                    earlier.map_or_else(|| Networks::initial_weights(config, backbone), |state| state.weights);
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
        let (job, mut last_save) = (format!("training stage {stage}"), Instant::now());
        while state.step < state.steps {
            progress(Event::advanced(&job, state.step, state.steps));
            log.append(&trainer.update(&mut state)?)?;
            if last_save.elapsed().as_secs_f64() >= config.train.save_seconds {
                run.save(&state, &log)?;
                last_save = Instant::now();
            }
        }
        run.save(&state, &log)?;
        progress(Event::advanced(&job, state.step, state.steps));

        let report =
            StageReport { stage: stage.number(), steps: state.step, dev: dev::measure(trainer, &state, progress)? };
        write_json(&run.folder.join(format!("stage-{stage}.json")), &report)?;
        reports.push(report);
        saved = Some(state);
    }
    Ok(reports)
}

/// Fills the feature cache for the kinds of example that `plan` will pass over in full, so that this long job shows
/// its own progress. A shorter run encodes only the views that it meets.
fn encode_views(trainer: &Trainer, plan: &[(Stage, usize)], progress: Progress) -> Result<()> {
    let (dataset, train) = (trainer.corpus.dataset, &trainer.config.train);
    let mut images: Vec<ImageKey> = Vec::new();
    for update in [Update::Scenes, Update::Worlds] {
        let drawn = |&(stage, steps): &(Stage, usize)| {
            let updates = stage.cycle(train.cycle).into_iter().cycle().take(steps);
            updates.filter(|&kind| kind == update).count() * train.stage(stage).batch
        };
        let is_cached = |(stage, _): &&(Stage, usize)| *stage < Stage::Joint || train.unfrozen_vision_layers == 0;
        let drawn: usize = plan.iter().filter(is_cached).map(drawn).sum();
        if drawn == 0 || drawn < trainer.examples(update)? {
            continue;
        }
        for index in 0..trainer.examples(update)? {
            match update {
                Update::Worlds => {
                    images.extend(dataset.counterworlds(Split::Train, index)?.images.into_iter().flatten())
                }
                _ => images.extend(dataset.scene(Split::Train, index)?.images),
            }
        }
    }
    let mut seen = HashSet::new();
    images.retain(|key| seen.insert(key.clone()));
    let mut done = 0;
    trainer.workers.run(
        &images,
        |key| trainer.corpus.features(std::slice::from_ref(key), &Adapter::default()),
        |_| {
            done += 1;
            progress(Event::advanced("encoding views", done, images.len()));
        },
    )
}
