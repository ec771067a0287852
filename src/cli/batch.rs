//! `worldflow infer --batch`.

use std::fs::File;
use std::io::{BufRead, BufReader, stdin};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use worldflow::{Answer, Model, Observation, Progress, View};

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
    let model = model.load(progress)?;
    let mut asker = Asker { model: &model, folder: file.parent().unwrap_or(file), last: None };
    let mut failed = 0;
    for (line, number) in input.split(b'\n').zip(1..) {
        let line = line.map_err(unreadable)?;
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        if line.is_empty() {
            continue;
        }
        let row = serde_json::from_slice::<Value>(line);
        let id = row.as_ref().map_or(Value::Null, |row| row["id"].clone());
        match row.and_then(Row::deserialize).map_err(Into::into).and_then(|row| asker.answer(row, progress)) {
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
    model: &'a Model,
    /// What the rows' paths are relative to.
    folder: &'a Path,
    /// Neighbouring rows often show the same views. Their pixels are compared, since a camera may rewrite a file.
    last: Option<(Vec<View>, Observation<'a>)>,
}

impl Asker<'_> {
    fn answer(&mut self, row: Row, progress: Progress) -> Outcome<Answer> {
        let paths: Vec<PathBuf> = row.images.iter().map(|image| self.folder.join(image)).collect();
        let views = View::open_all(&paths, &row.labels.unwrap_or_default())?;
        let observation = match self.last.take() {
            Some((last, observation)) if last == views => observation,
            _ => self.model.observe(&views)?,
        };
        let (_, observation) = self.last.insert((views, observation));
        Ok(super::infer::ask(observation, row.question.as_deref(), progress)?)
    }
}
