//! Replies that were given earlier, by any model.

use std::collections::HashMap;
use std::path::Path;

use serde_json::{Value, json};
use worldflow_core::files::{checksum, read_at_most};
use worldflow_core::{InFile, Result};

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
}

impl Predictor for Predictions {
    fn describe(&self) -> Result<Value> {
        Ok(self.description.clone())
    }

    fn replies<'a>(&'a self, Batch { questions, .. }: &'a Batch) -> Result<Replies<'a>> {
        Ok(Box::new(questions.iter().map(|(id, _)| self.replies.get(id).cloned())))
    }
}
