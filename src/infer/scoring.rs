//! Replies from a loaded model.

use std::sync::{Arc, Mutex, PoisonError};

use image::{Rgb, RgbImage};
use serde_json::{Value, json};
use worldflow_core::{Error, Result};
use worldflow_eval::{Batch, LabelledView, Predictor, Replies, Reply, ScoredModel};

use super::{Model, Observation, Parts, View};
use crate::checkpoint::Checkpoint;

/// Of the grey picture that stands in for a withheld one. The original's size could itself tell something.
const BLANK_SIZE: [u32; 2] = [320, 256];

impl ScoredModel for Model {
    fn predictor(&self) -> impl Predictor {
        ModelPredictor { model: self, last: Mutex::default() }
    }
}

struct ModelPredictor<'a> {
    model: &'a Model,
    /// Without their pictures, most rounds show just what the last one did.
    last: Mutex<Option<(Vec<View>, Arc<Observation>)>>,
}

impl ModelPredictor<'_> {
    fn observe(&self, Batch { views, hides, decoys, .. }: &Batch) -> Result<Arc<Observation>> {
        let view = |view: &LabelledView| {
            let blank = || RgbImage::from_pixel(BLANK_SIZE[0], BLANK_SIZE[1], Rgb([128; 3]));
            let (image, (camera, depth)) =
                if *hides { (blank(), (None, None)) } else { (view.picture.load()?, view.geometry()?) };
            Ok(View { camera, depth, ..View::new(image, view.label.clone())? })
        };
        let [views, decoys] = [views, decoys].map(|all| all.iter().map(view).collect::<Result<Vec<_>>>());
        let (views, decoys) = (views?, decoys?);
        if !decoys.is_empty() {
            let [own, other] = [&views, &decoys].map(|all| Observation::of(&self.model.0, all, &|_| ()));
            let own = own?;
            own.prefill_from(&other?, &|_| ())?;
            return Ok(own.into());
        }
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        let observation = match last.take() {
            Some((same, observation)) if same == views => observation,
            _ => Arc::new(self.model.observe(&views)?),
        };
        Ok(last.insert((views, observation)).1.clone())
    }
}

impl Predictor for ModelPredictor<'_> {
    fn describe(&self) -> Result<Value> {
        let Parts { options, compute, checkpoint, perception: loaded, .. } = &*self.model.0;
        let checkpoint = checkpoint.as_ref();
        let origin = checkpoint.map(|checkpoint| &checkpoint.description.origin);
        let backbone = if let Some(origin) = origin { &origin.backbone } else { &self.model.0.backbone()?.identity };
        let mut described = json!({
            "checkpoint": checkpoint.map(|checkpoint| checkpoint.place.path().display().to_string()),
            "checkpoint_hash": checkpoint.map(|checkpoint| checkpoint.place.hash()).transpose()?,
            "config": checkpoint.map(Checkpoint::settings),
            "updates": checkpoint.map(|checkpoint| checkpoint.description.updates),
            "backbone": backbone.name,
            "revision": backbone.revision,
            "backbone_hash": backbone.fingerprint,
            "dtype": compute.dtype.to_string(),
            "max_new_tokens": options.max_new_tokens,
        });
        if let Some((perception, loaded)) = origin.and_then(|origin| origin.perception.as_ref()).zip(loaded.as_ref()) {
            let thresholds = checkpoint.and_then(|checkpoint| Some(checkpoint.calibration()?.thresholds));
            described["surface"] = json!({
                "detector_hash": perception.detector.fingerprint,
                "photograph_detectors": loaded.photograph_detectors,
                "thresholds": thresholds,
                "answerer": options.answerer,
                "risk": options.risk,
            });
            if loaded.nouns.len() > loaded.trained {
                described["surface"]["untrained"] = json!(loaded.nouns[loaded.trained..]);
            }
        }
        Ok(described)
    }

    fn reads_subset_tokens(&self) -> bool {
        self.model.0.checkpoint.is_some() && !self.model.0.weighs_evidence()
    }

    fn replies<'a>(&'a self, batch: &'a Batch) -> Result<Replies<'a>> {
        let questions = &batch.questions;
        let observation = match self.observe(batch) {
            Ok(observation) => observation,
            Err(error) => return Ok(Reply::all_failed(&error, questions.len())),
        };
        let ask = move |(_, question): &(String, String)| match observation.ask(question) {
            Ok(answer) => Reply::Answered {
                text: answer.answer,
                answerer: json!(answer.answerer).as_str().unwrap_or_default().into(),
            },
            // A refusal is the model's own doing, so it counts as a wrong answer.
            Err(Error::Question { .. }) => Reply::Answered { text: String::new(), answerer: "refused".into() },
            Err(error) => Reply::Failed(error.to_string()),
        };
        Ok(Box::new(questions.iter().map(ask).map(Some)))
    }
}
