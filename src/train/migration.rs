//! Takes perception out of stage 1 in a run of version 2. Each step can be made twice, and the last one ends the need.

use std::path::Path;

use burn::tensor::Device;
use serde_json::Value;
use worldflow_core::files::write_atomically;
use worldflow_core::{InFile, Result};

use super::curriculum::Stage;
use super::log::LogFile;
use super::optimiser::AdamW;
use super::run::Record;
use super::state::State;
use crate::checkpoint::{PERCEPTION, StoredCalibration, stage_file};

pub(super) fn migrate(run: &Path) -> Result<()> {
    if !stage_file(run, 1).exists() || Record::read(run)?.origin.version > 2 {
        return Ok(());
    }
    let State { step, steps, weights, optimiser, .. } = State::read(run, Stage::Grounding, &Device::flex())?;
    let [(own, weights), (own_mean, mean), (own_square, square)] =
        [&weights, &optimiser.moments[0], &optimiser.moments[1]].map(|all| all.partition(&[PERCEPTION]));
    if own.0.is_empty() {
        return Ok(());
    }
    let (own_touched, touched) = optimiser.touched.into_iter().partition(|(name, _)| own.0.contains_key(name));
    let optimiser = AdamW { moments: [own_mean, own_square], touched: own_touched };
    let made = optimiser.touched.values().max().map_or(0, |&updates| updates as usize);
    State { stage: Stage::Perception, step: made, steps: made, weights: own, optimiser }.save(run)?;

    for (shared, own) in LogFile::of(Stage::Grounding).into_iter().zip(LogFile::of(Stage::Perception)) {
        let mut texts = [String::new(), String::new()];
        for row in shared.read(run)? {
            let (row, text) = row.in_file(run)?;
            let (mut fields, is_own): (Value, _) = (serde_json::from_slice(&text).in_file(run)?, row.update == "views");
            if is_own {
                fields["stage"] = 0.into();
            } else if row.stage == 1 {
                fields["step"] = row.step.saturating_sub(made).into();
            }
            texts[usize::from(is_own)] += &format!("{fields}\n");
        }
        if !texts[1].is_empty() {
            shared.forget_events(run, 1);
            write_atomically(&run.join(own.file()), texts[1].as_bytes())?;
            write_atomically(&run.join(shared.file()), texts[0].as_bytes())?;
        }
    }
    if let Some(stored) = StoredCalibration::read(run, Some(step))? {
        StoredCalibration::write(run, made, stored.calibration)?;
    }
    let optimiser = AdamW { moments: [mean, square], touched };
    let [step, steps] = [step, steps].map(|updates| updates.saturating_sub(made));
    State { stage: Stage::Grounding, step, steps, weights, optimiser }.save(run)
}
