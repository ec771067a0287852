//! Replies from a loaded model.

use std::fs;
use std::iter::repeat_n;
use std::path::Path;

use serde_json::{Value, json};

use super::rows::Reply;
use super::{Evaluation, Replies, Respondent, Scores};
use crate::dataset::{Dataset, Question, QuestionGroup};
use crate::error::{InFile, Result};
use crate::files::checksum;
use crate::infer::{Model, View};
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
        let (backbone, checkpoint, max_new_tokens) = self.model.origin();
        Ok(json!({
            "checkpoint": checkpoint.map(|(folder, _)| folder.display().to_string()),
            "checkpoint_hash": checkpoint.map(|(folder, _)| weights_hash(folder)).transpose()?,
            "config": checkpoint.map(|(_, description)| &description.origin.config),
            "updates": checkpoint.map(|(_, description)| description.updates),
            "backbone": backbone.identity.name,
            "revision": backbone.identity.revision,
            "backbone_hash": backbone.identity.fingerprint,
            "dtype": backbone.compute.dtype.to_string(),
            "max_new_tokens": max_new_tokens,
        }))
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
            Err(error) => Reply::Failed(error.to_string()),
        };
        Ok(Box::new(questions.iter().map(ask).map(Some)))
    }
}

/// A checksum of the weights of a run or an export.
fn weights_hash(folder: &Path) -> Result<String> {
    let mut checksums = Vec::new();
    for file in fs::read_dir(folder).in_file(folder)? {
        let path = file.in_file(folder)?.path();
        if path.extension().is_some_and(|ending| ending == "safetensors") {
            checksums.push(checksum(&fs::read(&path).in_file(&path)?));
        }
    }
    checksums.sort();
    Ok(checksum(checksums.concat().as_bytes()))
}
