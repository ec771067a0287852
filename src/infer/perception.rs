//! The detectors and the perception heads of a loaded model, and what they make of one view.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use image::RgbImage;
use worldflow_core::{Error, Progress, Result};
use worldflow_geometry::{ColourDescriptor, Named, Thresholds, ViewPrediction};
use worldflow_nn::detector::{self, Boxes, Detector, DetectorInput, OwlVit, Proposals};
use worldflow_nn::hub::TINY;
use worldflow_nn::kernels::Compute;
use worldflow_nn::weights::Scope;
use worldflow_reason::evidence::Category;
use worldflow_reason::language::Noun;

use super::cache::ImageCache;
use super::lazy::Lazy;
use super::{ModelOptions, Warning};
use crate::checkpoint::{Checkpoint, PERCEPTION, PerceptionOrigin};
use crate::model::AnchoredModules;
use crate::perception::{Ensemble, OpenScores, PerceptionHeads, RenderTest, SETTINGS, Shape};

pub(super) struct Perception {
    owlvit: OwlVit,
    input: DetectorInput,
    heads: PerceptionHeads,
    render_test: Option<&'static RenderTest>,
    /// The hub ids or folders of the detectors that only photographs need, and those detectors.
    pub photograph_detectors: Vec<String>,
    ensemble: Lazy<Ensemble>,
    last_was_photograph: AtomicBool,
    /// The trained categories, and then the other names whose embeddings the class adapter has.
    known: Vec<String>,
    pub trained: usize,
    /// The trained categories, and then those that were added by name.
    pub nouns: Vec<Noun>,
    /// At the risk that was asked for.
    pub thresholds: Thresholds,
    pub has_risk: bool,
    /// The modules whose slots the evidence answerer takes. They are not calibrated for a risk.
    pub modules: Option<AnchoredModules>,
    /// What goes with every answer.
    pub warnings: Vec<Warning>,
    cache: ImageCache<Arc<PerceivedView>>,
    /// Where proposals are kept from one process to the next.
    folder: Option<PathBuf>,
}

/// What is kept of a view: its prediction, and the boxes in which to look for a further name.
pub(super) struct PerceivedView {
    pub prediction: ViewPrediction,
    proposals: Proposals,
    /// The ensemble's, for a photograph.
    boxes: Vec<Boxes>,
}

/// Where to find the checkpoint's OWL-ViT if it has moved, and the detectors of photographs.
pub(super) fn choose_detectors(
    perception: &PerceptionOrigin,
    given: &[String],
    progress: Progress,
) -> Result<(Option<String>, Vec<String>)> {
    let (mut owlvit, mut others) = (None, Vec::new());
    for name in given.iter().cloned() {
        if detector::is_owlvit(&name, progress)? { owlvit = Some(name) } else { others.push(name) }
    }
    // A trial on the toy detector downloads nothing.
    let has_default = others.is_empty() && perception.detector.name != TINY;
    Ok((owlvit, if has_default { SETTINGS.photographs.clone() } else { others }))
}

impl Perception {
    /// `None` for a checkpoint that has no perception.
    pub fn open(
        checkpoint: &Checkpoint,
        options: &ModelOptions,
        compute: &Compute,
        progress: Progress,
    ) -> Result<Option<Self>> {
        let origin = &checkpoint.description.origin;
        let (Some(perception), config) = (&origin.perception, &origin.config.perception) else { return Ok(None) };
        let (elsewhere, photograph_detectors) = choose_detectors(perception, &options.detectors, progress)?;
        let owlvit = OwlVit::reopen(&perception.detector, elsewhere.as_deref(), compute, progress)?;
        config.check_fit(owlvit.dimensions())?;
        let (trained, nouns) = (origin.categories.len(), options.nouns(origin));
        let shape = Shape { detector: owlvit.dimensions(), categories: trained, others: perception.others.len() };
        let build = |scope: &Scope| PerceptionHeads::new(scope, config, shape);
        let heads = checkpoint.weights.under(PERCEPTION).build(&compute.device, build);
        let heads = heads.map_err(|fault| Error::file(checkpoint.place.path(), fault))?;
        owlvit.load();
        // A name that the detector cannot read is refused now, and not at the first view.
        nouns[trained..].iter().try_for_each(|noun| owlvit.embed_names(&[&noun.singular]).map(drop))?;

        let calibration = checkpoint.calibration().cloned().unwrap_or_default();
        let (thresholds, warning) = match options.risk.map(|risk| calibration.at_risk(risk)) {
            None => (calibration.thresholds, (calibration.scenes == 0).then(Warning::uncalibrated)),
            Some(Some(thresholds)) => (thresholds, None),
            Some(None) => (Thresholds::vacuous(), Some(Warning::risk_too_low(calibration.least_risk()))),
        };
        let mut core = checkpoint.weights.under("core");
        core.0.retain(|name, _| !name.starts_with("projector."));
        let build = |scope: &Scope| AnchoredModules::new(scope, &origin.config.model, trained, &compute.device);
        let modules =
            (origin.uses_slots && options.risk.is_none()).then(|| core.build(&compute.device, build)).transpose();
        let perception = Self {
            modules: modules.map_err(|fault| Error::file(checkpoint.place.path(), fault))?,
            render_test: RenderTest::of(&owlvit, config.input()),
            owlvit,
            input: config.input(),
            heads,
            photograph_detectors,
            ensemble: Lazy::default(),
            last_was_photograph: false.into(),
            known: [&origin.categories[..], &perception.others].concat(),
            trained,
            nouns,
            thresholds,
            has_risk: options.risk.is_some(),
            warnings: warning.into_iter().collect(),
            cache: ImageCache::default(),
            folder: options.cache.clone(),
        };
        if options.detectors.iter().any(|name| perception.photograph_detectors.contains(name)) {
            perception.ensemble(progress)?;
        }
        Ok(Some(perception))
    }

    pub fn read(&self, image: &RgbImage, progress: Progress) -> Result<Arc<PerceivedView>> {
        self.cache.try_get(image, || {
            // A photograph is usually followed by another. With both detectors at work, no core waits on a serial step.
            let (compute, expects) = (self.owlvit.compute(), self.last_was_photograph.load(Ordering::Relaxed));
            let (read, ahead) =
                compute.run(|| match self.ensemble.get().filter(|_| expects && compute.gpu.is_none()) {
                    Some(ensemble) => rayon::join(|| self.read_with_owlvit(image), || Some(ensemble.propose(image))),
                    None => (self.read_with_owlvit(image), None),
                });
            let (mut perceived, open) = read?;
            self.last_was_photograph.store(!perceived.prediction.in_distribution, Ordering::Relaxed);
            if !perceived.prediction.in_distribution {
                let ensemble = self.ensemble(progress)?;
                let named = compute.run(|| {
                    perceived.boxes = ahead.unwrap_or_else(|| ensemble.propose(image));
                    ensemble.name(&self.known[..self.trained], &perceived.boxes, &open)
                })?;
                let coloured = |one: Named| Named { colour: ColourDescriptor::of(image, one.bounds), ..one };
                perceived.prediction.named = named.into_iter().map(coloured).collect();
            }
            for noun in &self.nouns[self.trained..] {
                perceived.prediction = self.look_for(noun, &perceived)?;
            }
            Ok(Arc::new(perceived))
        })
    }

    fn read_with_owlvit(&self, image: &RgbImage) -> Result<(PerceivedView, OpenScores)> {
        let proposals = match &self.folder {
            Some(folder) => self.owlvit.propose_cached(image, self.input, folder)?,
            None => self.owlvit.propose_rounded(image, self.input),
        };
        let open = self.heads.open_scores(proposals.clone());
        let prediction = self.heads.read(image, proposals.clone(), self.render_test);
        let prediction = ViewPrediction { others: open.others(self.trained), ..prediction };
        Ok((PerceivedView { prediction, proposals, boxes: Vec::new() }, open))
    }

    /// The prediction with one more category, which is known by its name alone. Nothing that it says of the others changes.
    pub fn look_for(&self, noun: &Noun, perceived: &PerceivedView) -> Result<ViewPrediction> {
        let (name, boxes) = (&noun.singular, perceived.proposals.boxes());
        let (own, known) =
            (self.owlvit.log_odds(&boxes, &[name])?, self.heads.class_adapter.logits(&perceived.proposals));
        let with_rivals = |(own, known): (Vec<f32>, Vec<f32>)| {
            let rivals = known.into_iter().zip(&self.known).filter(|(_, rival)| *rival != name);
            own.into_iter().chain(rivals.map(|(logit, _)| logit)).collect()
        };
        let open = OpenScores { logits: own.into_iter().zip(known).map(with_rivals).collect(), bounds: boxes.bounds };
        let alone = Ensemble::default();
        let found = self.ensemble.get().unwrap_or(&alone).name(std::slice::from_ref(name), &perceived.boxes, &open)?;
        let (mut prediction, category) = (perceived.prediction.clone(), Category(perceived.prediction.categories));
        prediction.named.extend(found.into_iter().map(|one| Named { category, ..one }));
        prediction.categories += 1;
        Ok(prediction)
    }

    fn ensemble(&self, progress: Progress) -> Result<&Ensemble> {
        let open = |name: &String| detector::open(name, self.owlvit.compute(), progress);
        self.ensemble.get_or_load(|| self.photograph_detectors.iter().map(open).collect::<Result<_>>().map(Ensemble))
    }
}
