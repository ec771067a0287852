//! All that changes during a stage, and its file.

use std::path::Path;

use burn::tensor::Device;
use worldflow_core::{Error, InFile, Result};
use worldflow_nn::weights::Weights;

use super::curriculum::Stage;
use super::optimiser::AdamW;
use crate::checkpoint::{StageNote, stage_file};

/// The prefixes of Adam's two moments in the file.
const MOMENTS: [&str; 2] = ["adam_mean", "adam_square"];

#[derive(Debug)]
pub(super) struct State {
    pub stage: Stage,
    /// Updates made.
    pub step: usize,
    /// Updates planned.
    pub steps: usize,
    pub weights: Weights,
    pub optimiser: AdamW,
}

impl State {
    pub fn new(stage: Stage, steps: usize, weights: Weights) -> Self {
        Self { stage, step: 0, steps, weights, optimiser: AdamW::default() }
    }

    pub fn read(run: &Path, stage: Stage, device: &Device) -> Result<Self> {
        let StageNote { step, steps, touched } = StageNote::read(run, stage.number())?.unwrap_or_default();
        let (moments, weights) = Weights::read(&stage_file(run, stage.number()), device)?.partition(&MOMENTS);
        let optimiser = AdamW { moments: MOMENTS.map(|prefix| moments.under(prefix)), touched };
        Ok(Self { stage, step, steps, weights, optimiser })
    }

    /// Replaces the stage's file in one step.
    pub fn save(&self, run: &Path) -> Result<()> {
        let path = stage_file(run, self.stage.number());
        let note = StageNote { step: self.step, steps: self.steps, touched: self.optimiser.touched.clone() };
        let [mean, square] = self.optimiser.moments.clone();
        let all = self.weights.clone().with(MOMENTS[0], mean).with(MOMENTS[1], square);
        all.write(&path, Some(&serde_json::to_string(&note).in_file(&path)?))
    }

    pub fn stopped(&self) -> Error {
        Error::stopped(self.stage as u8, self.step)
    }
}
