//! The detectors and the surface branch of a loaded model, and what they make of one view.

use std::sync::Arc;

use image::RgbImage;
use worldflow_core::error::{Error, Result};
use worldflow_core::progress::Progress;
use worldflow_geometry::{Named, Reading, Thresholds};
use worldflow_nn::detector;
use worldflow_nn::detector::{Boxes, Detector, Gaze, OwlVit, Proposals};
use worldflow_nn::hub::TINY;
use worldflow_nn::kernels::Compute;
use worldflow_reason::evidence::Category;
use worldflow_reason::language::Noun;

use super::once::Once;
use super::remembered::Remembered;
use super::{ModelOptions, Warning};
use crate::checkpoint::{Checkpoint, SURFACE, SurfaceOrigin};
use crate::perception::{Ensemble, OpenScores, RenderTest, SETTINGS, Shape, SurfaceBranch};

pub(super) struct Perception {
    owlvit: OwlVit,
    gaze: Gaze,
    branch: SurfaceBranch,
    render_test: Option<&'static RenderTest>,
    /// The hub ids or folders of the detectors that only photographs need, and those detectors.
    pub photograph_detectors: Vec<String>,
    ensemble: Once<Ensemble>,
    /// The trained categories, and then the other names whose embeddings the branch has.
    known: Vec<String>,
    pub trained: usize,
    /// The trained categories, and then those that were added by name.
    pub nouns: Vec<Noun>,
    /// At the risk that was asked for.
    pub thresholds: Thresholds,
    pub has_risk: bool,
    /// What goes with every answer.
    pub warnings: Vec<Warning>,
    remembered: Remembered<Arc<Percept>>,
}

/// What is kept of a view: its reading, and the boxes in which to look for a further name.
pub(super) struct Percept {
    pub reading: Reading,
    proposals: Proposals,
    /// The ensemble's, for a photograph.
    boxes: Vec<Boxes>,
}

/// Where to find the checkpoint's OWL-ViT if it has moved, and the detectors of photographs.
pub(super) fn choose_detectors(
    surface: &SurfaceOrigin,
    given: &[String],
    progress: Progress,
) -> Result<(Option<String>, Vec<String>)> {
    let (mut owlvit, mut others) = (None, Vec::new());
    for name in given.iter().cloned() {
        if detector::is_owlvit(&name, progress)? { owlvit = Some(name) } else { others.push(name) }
    }
    // A trial on the toy detector downloads nothing.
    let has_default = others.is_empty() && surface.detector.name != TINY;
    Ok((owlvit, if has_default { SETTINGS.photographs.clone() } else { others }))
}

impl Perception {
    /// `None` for a checkpoint that has no surface branch.
    pub fn open(
        checkpoint: &Checkpoint,
        options: &ModelOptions,
        compute: &Compute,
        progress: Progress,
    ) -> Result<Option<Self>> {
        let origin = &checkpoint.description.origin;
        let (Some(surface), config) = (&origin.surface, &origin.config.surface) else { return Ok(None) };
        let (elsewhere, photograph_detectors) = choose_detectors(surface, &options.detectors, progress)?;
        let owlvit = OwlVit::reopen(&surface.detector, elsewhere.as_deref(), compute, progress)?;
        config.check_fit(owlvit.dimensions())?;
        let (trained, nouns) = (origin.categories.len(), options.nouns(origin));
        let shape = Shape { detector: owlvit.dimensions(), categories: trained, others: surface.others.len() };
        let branch = checkpoint
            .additions
            .under(SURFACE)
            .build(&compute.device, |scope| SurfaceBranch::new(scope, config, shape))
            .map_err(|fault| Error::file(checkpoint.place.path(), fault))?;
        owlvit.load();
        // A name that the detector cannot read is refused now, and not at the first view.
        nouns[trained..].iter().try_for_each(|noun| owlvit.embed_names(&[&noun.singular]).map(drop))?;

        let calibration = checkpoint.calibration.clone().unwrap_or_default();
        let (thresholds, warning) = match options.risk.map(|risk| calibration.at_risk(risk)) {
            None => (calibration.thresholds, (calibration.scenes == 0).then(Warning::uncalibrated)),
            Some(Some(thresholds)) => (thresholds, None),
            Some(None) => (Thresholds::vacuous(), Some(Warning::risk_too_low(calibration.least_risk()))),
        };
        let perception = Self {
            render_test: RenderTest::of(&owlvit, config.gaze()),
            owlvit,
            gaze: config.gaze(),
            branch,
            photograph_detectors,
            ensemble: Once::default(),
            known: [&origin.categories[..], &surface.others].concat(),
            trained,
            nouns,
            thresholds,
            has_risk: options.risk.is_some(),
            warnings: warning.into_iter().collect(),
            remembered: Remembered::default(),
        };
        if options.detectors.iter().any(|name| perception.photograph_detectors.contains(name)) {
            perception.ensemble(progress)?;
        }
        Ok(Some(perception))
    }

    pub fn read(&self, image: &RgbImage, progress: Progress) -> Result<Arc<Percept>> {
        self.remembered.try_get(image, || {
            let (proposals, reading) = self.owlvit.compute().run(|| {
                let proposals = self.owlvit.propose_rounded(image, self.gaze);
                (proposals.clone(), self.branch.read(image, proposals, self.render_test))
            });
            let mut percept = Percept { reading, proposals, boxes: Vec::new() };
            if !percept.reading.is_familiar {
                let ensemble = self.ensemble(progress)?;
                percept.reading.named = self.owlvit.compute().run(|| {
                    percept.boxes = ensemble.propose(image);
                    let open = self.branch.open_scores(percept.proposals.clone());
                    ensemble.name(&self.known[..self.trained], &percept.boxes, &open)
                })?;
            }
            for noun in &self.nouns[self.trained..] {
                percept.reading = self.look_for(noun, &percept)?;
            }
            Ok(Arc::new(percept))
        })
    }

    /// The reading with one more category, which is known by its name alone. Nothing that it says of the others changes.
    pub fn look_for(&self, noun: &Noun, percept: &Percept) -> Result<Reading> {
        let (name, boxes) = (&noun.singular, percept.proposals.boxes());
        let (own, known) = (self.owlvit.log_odds(&boxes, &[name])?, self.branch.correction.logits(&percept.proposals));
        let with_rivals = |(own, known): (Vec<f32>, Vec<f32>)| {
            let rivals = known.into_iter().zip(&self.known).filter(|(_, rival)| *rival != name);
            own.into_iter().chain(rivals.map(|(logit, _)| logit)).collect()
        };
        let open = OpenScores { logits: own.into_iter().zip(known).map(with_rivals).collect(), bounds: boxes.bounds };
        let alone = Ensemble::default();
        let found = self.ensemble.get().unwrap_or(&alone).name(std::slice::from_ref(name), &percept.boxes, &open)?;
        let mut reading = percept.reading.clone();
        reading.named.extend(found.into_iter().map(|one| Named { category: Category(reading.categories), ..one }));
        reading.categories += 1;
        Ok(reading)
    }

    fn ensemble(&self, progress: Progress) -> Result<&Ensemble> {
        let open = |name: &String| detector::open(name, self.owlvit.compute(), progress);
        self.ensemble.get_or_load(|| self.photograph_detectors.iter().map(open).collect::<Result<_>>().map(Ensemble))
    }
}
