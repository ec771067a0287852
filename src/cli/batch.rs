//! `worldflow infer --batch`.

use std::fs::File;
use std::io::{BufRead, BufReader, stdin};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use worldflow::{Answer, LINE_MEGABYTES, Line, Model, ModelOptions, Observation, Progress, View, lines};

use super::options::ModelFlags;
use super::{Failure, Outcome, print_json};

#[derive(Deserialize)]
struct Row {
    images: Vec<PathBuf>,
    labels: Option<Vec<String>>,
    question: Option<String>,
}

#[derive(Serialize)]
struct Answered {
    id: Value,
    #[serde(flatten)]
    answer: Answer,
}

pub fn run(file: &Path, model: &ModelFlags, progress: Progress) -> Outcome {
    let unreadable = |error| Failure::Other(format!("{}: {error}", file.display()));
    let input: Box<dyn BufRead> = match file.to_str() {
        Some("-") => Box::new(stdin().lock()),
        _ => Box::new(BufReader::new(File::open(file).map_err(unreadable)?)),
    };
    let (options, model) = (model.options(), model.load(progress)?);
    let mut asker = Asker { options, model: &model, folder: file.parent().unwrap_or(file), last: None };
    let mut failed = 0;
    for line in lines(input, LINE_MEGABYTES) {
        let Line { number, content } = line.map_err(unreadable)?;
        let row = content.map_err(Failure::Other).and_then(|line| Ok(serde_json::from_slice::<Value>(&line)?));
        let id = row.as_ref().map_or(Value::Null, |row| row["id"].clone());
        match row.and_then(|row| asker.answer(Row::deserialize(row)?, progress)) {
            Ok(answer) => print_json(&Answered { id, answer })?,
            Err(Failure::Usage(error) | Failure::Other(error)) => {
                failed += 1;
                print_json(&json!({"id": id, "error": format!("line {number}: {error}")}))?;
            }
        }
    }
    match failed {
        0 => Ok(()),
        _ => Err(Failure::Other(format!("{}: {failed} of its rows could not be answered", file.display()))),
    }
}

struct Asker<'a> {
    options: ModelOptions,
    model: &'a Model,
    /// What the rows' paths are relative to.
    folder: &'a Path,
    /// Neighbouring rows often show the same views. Their pixels are compared, since a camera may rewrite a file.
    last: Option<(Vec<View>, Observation<'a>)>,
}

impl Asker<'_> {
    fn answer(&mut self, row: Row, progress: Progress) -> Outcome<Answer> {
        let paths: Vec<PathBuf> = row.images.iter().map(|image| self.folder.join(image)).collect();
        let labels = row.labels.unwrap_or_default();
        let views = self.options.admit_views(paths.len(), &labels).and_then(|()| View::open_all(&paths, &labels))?;
        let observation = match self.last.take() {
            Some((last, observation)) if last == views => observation,
            _ => self.model.observe_with(&views, progress)?,
        };
        let (_, observation) = self.last.insert((views, observation));
        Ok(super::infer::ask(observation, row.question.as_deref(), progress)?)
    }
}
