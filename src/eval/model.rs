//! Replies from a loaded model.

use std::iter::repeat_n;

use serde_json::{Value, json};

use super::rows::Reply;
use super::{Evaluation, Replies, Respondent, Scores};
use crate::dataset::{Dataset, Question, QuestionGroup};
use crate::error::{Error, Result};
use crate::infer::{Makeup, Model, View};
use crate::progress::Progress;

impl Evaluation {
    /// Asks `model` the questions. It reads the views of each group once.
    pub fn score_model(&self, model: &Model, progress: Progress) -> Result<Scores> {
        self.score(&Candidate { model, dataset: &self.dataset }, progress)
    }
}

struct Candidate<'a> {
    model: &'a Model,
    dataset: &'a Dataset,
}

impl Respondent for Candidate<'_> {
    fn describe(&self) -> Result<Value> {
        let Makeup { checkpoint, compute, answerer, risk, max_new_tokens } = self.model.makeup();
        let origin = checkpoint.map(|checkpoint| &checkpoint.description.origin);
        let backbone = origin
            .map_or_else(|| self.model.backbone().map(|loaded| &loaded.identity), |origin| Ok(&origin.backbone))?;
        let mut described = json!({
            "checkpoint": checkpoint.map(|checkpoint| checkpoint.place.path().display().to_string()),
            "checkpoint_hash": checkpoint.map(|checkpoint| checkpoint.place.hash()).transpose()?,
            "config": origin.map(|origin| &origin.config),
            "updates": checkpoint.map(|checkpoint| checkpoint.description.updates),
            "backbone": backbone.name,
            "revision": backbone.revision,
            "backbone_hash": backbone.fingerprint,
            "dtype": compute.dtype.to_string(),
            "max_new_tokens": max_new_tokens,
        });
        if let Some(surface) = origin.and_then(|origin| origin.surface.as_ref()) {
            let thresholds = checkpoint.and_then(|checkpoint| Some(checkpoint.calibration.as_ref()?.thresholds));
            described["surface"] = json!({"detector_hash": surface.detector.fingerprint, "thresholds": thresholds, "answerer": answerer, "risk": risk});
        }
        Ok(described)
    }

    fn replies<'a>(&'a self, group: &QuestionGroup, questions: &'a [&'a Question]) -> Result<Replies<'a>> {
        let views = group.shown().into_iter().map(|(label, key)| View::new(self.dataset.image(key)?, label.to_owned()));
        let observation = match self.model.observe(&views.collect::<Result<Vec<_>>>()?) {
            Ok(observation) => observation,
            Err(error) => return Ok(Box::new(repeat_n(Some(Reply::Failed(error.to_string())), questions.len()))),
        };
        let ask = move |question: &&Question| match observation.ask(&question.text) {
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
