//! Replies that were given earlier, by any model.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use serde_json::{Value, json};
use worldflow_core::files::{checksum, read_at_most};
use worldflow_core::{Error, InFile, Result};

use super::predictor::{Batch, Predictor, Replies};
use super::rows::{self, QuestionIndex, Reply};

/// The largest file that is read.
const MEGABYTES: u64 = 1024;

pub(super) struct Predictions {
    description: Value,
    replies: HashMap<String, Reply>,
}

impl Predictions {
    pub fn read(file: &Path, index: &QuestionIndex) -> Result<Self> {
        let content = read_at_most(file, MEGABYTES).in_file(file)?;
        let replies = rows::parse(file, &content, index)?.into_iter().map(|row| (row.id, row.reply)).collect();
        let description = json!({"predictions": file.display().to_string(), "predictions_hash": checksum(&content)});
        Ok(Self { description, replies })
    }

    pub fn of(answers: &BTreeMap<String, String>, index: &QuestionIndex) -> Result<Self> {
        if let Some(id) = answers.keys().find(|&id| index.ids.as_ref().is_some_and(|ids| !ids.contains(id))) {
            return Err(Error::Request(format!("{} has no question {id:?}", index.name)));
        }
        let reply = |text: &String| Reply::Answered { text: text.clone(), answerer: "predictions".into() };
        Ok(Self {
            description: json!({"predictions_hash": checksum(json!(answers).to_string().as_bytes())}),
            replies: answers.iter().map(|(id, text)| (id.clone(), reply(text))).collect(),
        })
    }
}

impl Predictor for Predictions {
    fn describe(&self) -> Result<Value> {
        Ok(self.description.clone())
    }

    fn replies<'a>(&'a self, Batch { questions, .. }: &'a Batch) -> Result<Replies<'a>> {
        Ok(Box::new(questions.iter().map(|(id, _)| self.replies.get(id).cloned())))
    }
}
