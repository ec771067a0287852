//! The stage that trains and calibrates perception. It needs the detector, and no backbone.

use burn::tensor::Device;
use worldflow_core::{Error, Progress, Result, Seed};
use worldflow_geometry::Calibration;
use worldflow_nn::weights::{Scope, Weights};

use super::calibration::calibrate;
use super::curriculum::{Stage, Update, drawn};
use super::detector::CachedDetector;
use super::draw::Draw;
use super::examples::{Truth, ViewExample};
use super::log::{Log, LogFile};
use super::losses::Losses;
use super::run::Run;
use super::stages::StageReport;
use super::state::State;
use super::trainer::{Objective, Trainer};
use super::training_loop::TrainingLoop;
use crate::checkpoint::{PERCEPTION, StoredCalibration};
use crate::config::Config;
use crate::perception::PerceptionHeads;

const STAGE: Stage = Stage::Perception;

pub(super) struct PerceptionObjective<'a> {
    pub config: &'a Config,
    pub detector: CachedDetector<'a>,
}

impl PerceptionObjective<'_> {
    /// Trains up to `steps` updates and calibrates. There is no report if both were done before.
    pub fn train(
        &self,
        trainer: &Trainer,
        run: &Run,
        steps: usize,
        inherited: Option<Calibration>,
        progress: Progress,
    ) -> Result<Option<StageReport>> {
        let (made, steps) = (run.made(STAGE), steps.max(run.made(STAGE)));
        let is_done = made == steps && StoredCalibration::read(&run.folder, Some(made))?.is_some();
        if trainer.ranks.gather(is_done)[0] {
            // This makes again any events that are lost.
            for file in LogFile::of(STAGE).into_iter().filter(|_| trainer.ranks.is_first()) {
                Log::resume(&run.folder, file, Some((STAGE.number(), made)))?;
            }
            return Ok(None);
        }
        let saved = run.load(&[STAGE], self.device())?;
        let mut training = TrainingLoop::new((trainer, self), run, (STAGE, saved.as_ref()), progress)?;
        let views = drawn(self.config, (STAGE, steps), made, Update::Views);
        let look = |set: usize, key: &_| self.detector.look(trainer.sets[set].dataset, key).map(drop);
        trainer.for_each_image("detecting in views", &trainer.images_in_full(Update::Views, views)?, look, progress)?;
        let mut state = match saved {
            Some(state) => State { steps, ..state },
            None => State::new(STAGE, steps, self.initial_weights(trainer, views)?),
        };
        training.finish(&mut state)?;

        let mut report = StageReport { stage: STAGE.number(), steps, dev: Vec::new() };
        if trainer.ranks.is_first() {
            let calibration;
            (calibration, report.dev) = match inherited {
                Some(kept) if steps == 0 => (kept, Vec::new()),
                kept => calibrate(trainer, &self.detector, &self.exported(&state.weights)?, kept, progress)?,
            };
            report.write(&run.folder).and_then(|()| StoredCalibration::write(&run.folder, steps, calibration))?;
        }
        trainer.ranks.wait();
        Ok(Some(report))
    }

    /// For a run that will be trained on so many `views`.
    pub fn initial_weights(&self, trainer: &Trainer, views: usize) -> Result<Weights> {
        let seed = Seed::new(self.config.seed).child("weights");
        let constants = self.detector.constants(&trainer.sets, views)?;
        Ok(Weights::random(seed, self.device(), |scope| self.heads_in(scope)).with(PERCEPTION, constants))
    }

    /// The heads as inference has them.
    pub fn exported(&self, weights: &Weights) -> Result<PerceptionHeads> {
        self.heads(&weights.clone().rounded(self.config.model.precision()))
    }

    pub fn device(&self) -> &Device {
        &self.detector.detector.compute().device
    }

    fn heads(&self, weights: &Weights) -> Result<PerceptionHeads> {
        let heads = weights.build(self.device(), |scope| self.heads_in(scope));
        heads.map_err(|fault| Error::Training(format!("the run's perception does not fit its config: {fault}")))
    }

    fn heads_in(&self, scope: &Scope) -> PerceptionHeads {
        PerceptionHeads::new(&scope.at(PERCEPTION), &self.config.perception, self.detector.shape())
    }
}

impl Objective for PerceptionObjective<'_> {
    fn losses(&self, draw: &Draw, weights: &Weights, seed: Seed) -> Result<Losses> {
        let dataset = draw.set.dataset;
        let (truth, image, proposals);
        if draw.is_imported() {
            let photo = dataset.marked(draw.split, draw.index)?;
            (image, proposals) = self.detector.look(dataset, &photo.image)?;
            truth = Truth::of_photo(draw.set, &photo, proposals.grid())?;
        } else {
            let (record, view) = draw.view()?;
            (image, proposals) = self.detector.look(dataset, &record.images[view])?;
            truth = Truth::of_scene(draw.set, &record, view, proposals.grid())?;
        }
        Ok(ViewExample::new(&image, proposals, truth).losses(&self.heads(weights)?, seed))
    }
}
