//! The detector and the surface branch of a loaded model.

use std::sync::Arc;

use image::RgbImage;

use super::remembered::Remembered;
use super::{ModelOptions, Warning};
use crate::compute::Compute;
use crate::detector::{Detector, Gaze};
use crate::error::{Error, Result};
use crate::language::Noun;
use crate::model::checkpoint::{Checkpoint, SURFACE};
use crate::model::surface::{Shape, SurfaceBranch, Untrained};
use crate::progress::Progress;
use crate::surface::{Reading, Thresholds};

pub(super) struct Surveying {
    detector: Detector,
    gaze: Gaze,
    branch: SurfaceBranch,
    pub nouns: Vec<Noun>,
    /// At the risk that was asked for.
    pub thresholds: Thresholds,
    /// What goes with every answer.
    pub warnings: Vec<Warning>,
    remembered: Remembered<Arc<Reading>>,
}

impl Surveying {
    /// `None` for a checkpoint that has no surface branch.
    pub fn open(
        checkpoint: &Checkpoint,
        options: &ModelOptions,
        compute: &Compute,
        progress: Progress,
    ) -> Result<Option<Self>> {
        let origin = &checkpoint.description.origin;
        let (Some(surface), config) = (&origin.surface, &origin.config.surface) else { return Ok(None) };
        let detector = Detector::reopen(&surface.detector, options.detector.as_deref(), compute, progress)?;
        config.check_fit(detector.dimensions())?;
        let shape = Shape {
            detector: detector.dimensions(),
            categories: origin.categories.len(),
            others: surface.others.len(),
        };
        let branch = checkpoint
            .additions
            .under(SURFACE)
            .build(&compute.device, |scope| SurfaceBranch::new(scope, config, shape));
        let mut branch = branch.map_err(|fault| Error::file(checkpoint.place.path(), fault))?;
        detector.load();
        let nouns = options.nouns(origin);
        let untrained = Vec::from_iter(nouns[shape.categories..].iter().map(|noun| noun.singular.clone()));
        if !untrained.is_empty() {
            let known = [&origin.categories[..], &surface.others].concat();
            branch.untrained = Some(Untrained::new(&untrained, &known, &branch.correction, &detector)?);
        }

        let calibration = checkpoint.calibration.clone().unwrap_or_default();
        let (thresholds, warning) = match options.risk.map(|risk| calibration.at_risk(risk)) {
            None => (calibration.thresholds, (calibration.scenes == 0).then(Warning::uncalibrated)),
            Some(Some(thresholds)) => (thresholds, None),
            Some(None) => (Thresholds::vacuous(), Some(Warning::risk_too_low(calibration.least_risk()))),
        };
        let untrained = branch.untrained.is_some().then(|| Warning::untrained_category(&untrained));
        let warnings = warning.into_iter().chain(untrained).collect();
        let remembered = Remembered::default();
        Ok(Some(Self { detector, gaze: config.gaze(), branch, nouns, thresholds, warnings, remembered }))
    }

    pub fn read(&self, image: &RgbImage) -> Arc<Reading> {
        let read = || self.branch.read(image, self.detector.propose_rounded(image, self.gaze));
        self.remembered.get(image, || Arc::new(self.detector.compute().run(read)))
    }
}
