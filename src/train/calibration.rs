//! Calibrates perception on dev, and measures it on unseen rooms.

use rand::seq::IteratorRandom;
use worldflow_core::{Event, Progress, Result, Seed};
use worldflow_data::dataset::{SceneRecord, Split};
use worldflow_geometry::{Calibration, Case, LARGEST_SET, Rate, Validation, ViewPrediction};
use worldflow_reason::evidence::{Category, ViewSet};

use super::detector::CachedDetector;
use super::dev::Measure;
use super::trainer::Trainer;
use crate::perception::PerceptionHeads;

/// The sets of each size that are drawn from a scene.
const SETS: usize = 8;

/// The risk at which a stage's report tries the operating points.
const REPORTED_RISK: f64 = 0.05;

/// Calibrates `heads` on the dev scenes of the training rooms. Gives its metrics on those of other rooms too, which
/// nothing was chosen on. With no such scenes, `inherited` thresholds are kept.
pub(super) fn calibrate(
    trainer: &Trainer,
    detector: &CachedDetector,
    heads: &PerceptionHeads,
    inherited: Option<Calibration>,
    progress: Progress,
) -> Result<(Calibration, Vec<Measure>)> {
    let set = &trainer.sets[trainer.dev_set()];
    let (dataset, categories) = (set.dataset, set.lookup());
    let scenes = Vec::from_iter((0..dataset.scene_count(Split::Dev)).filter(|_| trainer.config.train.dev_examples > 0));
    let (mut seen, mut unseen) = (Vec::new(), Vec::new());
    let case = |&index: &usize| {
        let record = dataset.scene(Split::Dev, index)?;
        let seed = Seed::new(trainer.config.seed).child("calibration").at(index);
        Ok((record.seen, case(&record, &categories, detector.read(heads, dataset, &record.images)?, seed)))
    };
    trainer.workers.run(&scenes, case, |(is_seen, case)| {
        if is_seen { &mut seen } else { &mut unseen }.push(case);
        progress(Event::advanced("calibrating on dev", seen.len() + unseen.len(), scenes.len()));
    })?;
    let kept = inherited.filter(|_| seen.is_empty()).map(Calibration::without_risks);
    if kept.is_some() {
        let notice =
            "with no generated dev scenes to calibrate on, the thresholds are those of --init, and support no --risk";
        progress(Event::Notice(notice.into()));
    }
    let calibration = kept.unwrap_or_else(|| Calibration::on(&seen));
    let measures = measures(&unseen, &calibration);
    Ok((calibration, measures))
}

fn case(record: &SceneRecord, categories: &[Category], predictions: Vec<ViewPrediction>, seed: Seed) -> Case {
    let (views, rng) = (predictions.len(), &mut seed.rng());
    let sizes = (1..=LARGEST_SET.min(views)).flat_map(|size| [size; SETS]);
    let sets = sizes.map(|size| (0..views).sample(rng, size).into_iter().collect::<ViewSet>());
    Case {
        predictions,
        truth: categories.iter().map(|&category| record.scene.true_count(category)).collect(),
        sets: sets.map(|views| (views, record.evidence_of(views, categories.iter().copied()))).collect(),
    }
}

fn measures(cases: &[Case], calibration: &Calibration) -> Vec<Measure> {
    let validation = Validation::new(cases, &calibration.thresholds);
    let metrics = validation.metrics(&calibration.thresholds);
    let measure =
        |name, rate: Rate, constant| Measure { name, model: rate.share(), constant, n: rate.cases, interval: None };
    let mut measures = vec![
        measure("surface_count", metrics.confirmed, metrics.majority_baseline()),
        Measure { model: metrics.balanced(), ..measure("surface_closure", metrics.confirmed, 0.5) },
        measure("surface_absent", metrics.absent, 0.0),
        measure("surface_warned", metrics.warned, 0.0),
    ];
    if let Some(safe) = calibration.at_risk(REPORTED_RISK).map(|thresholds| validation.metrics(&thresholds)) {
        measures.extend([measure("risk_outside", safe.all_outside(), 0.0), measure("risk_exact", safe.exact, 0.0)]);
    }
    measures.retain(|measure| measure.n > 0);
    measures
}
