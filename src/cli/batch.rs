//! `worldflow infer --batch`.

use std::fs::File;
use std::io::{BufRead, BufReader, stdin};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use worldflow::{Answer, Model, ModelOptions, Observation, Progress, View};
use worldflow_core::lines::LINE_MEGABYTES;
use worldflow_core::rows::{Fields, Row, rows, without_image_tags};
use worldflow_core::with_nearest;

use super::options::ModelFlags;
use super::{Failure, Outcome, print_json};

/// The fields of `export questions` and of `import` that do not bear on the answer.
const BESIDE_THE_POINT: [&str; 11] =
    ["task", "family", "seen", "structure", "scene", "answer", "answers", "messages", "split", "masks", "objects"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request {
    #[serde(default, rename = "id")]
    _id: Value,
    images: Vec<PathBuf>,
    labels: Option<Vec<String>>,
    question: Option<String>,
}

impl Request {
    fn new(mut fields: Fields) -> Result<Self, String> {
        if fields.contains_key("messages") && !fields.contains_key("question") {
            return Err("it has `messages`, which is not read; give its `question`".into());
        }
        fields.retain(|name, _| !BESIDE_THE_POINT.contains(&name.as_str()));
        for list in ["images", "labels"] {
            fields.get_mut(list).into_iter().filter(|one| one.is_string()).for_each(|one| *one = json!([one.take()]));
        }
        serde_json::from_value(fields.into()).map_err(|error| with_nearest(error.to_string(), &[]))
    }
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
    for row in rows(file, input, LINE_MEGABYTES).map_err(unreadable)? {
        let Row { place, fields, .. } = row.map_err(unreadable)?;
        let id = fields.as_ref().ok().and_then(|fields| fields.get("id").cloned()).unwrap_or_default();
        let request = fields.and_then(Request::new).map_err(Failure::Other);
        match request.and_then(|request| asker.answer(request, progress)) {
            Ok(answer) => print_json(&Answered { id, answer })?,
            Err(Failure::Usage(error) | Failure::Other(error)) => {
                failed += 1;
                print_json(&json!({"id": id, "error": format!("{place}: {error}")}))?;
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
    last: Option<(Vec<View>, Observation)>,
}

impl Asker<'_> {
    fn answer(&mut self, row: Request, progress: Progress) -> Outcome<Answer> {
        let paths: Vec<PathBuf> = row.images.iter().map(|image| self.folder.join(image)).collect();
        let labels = row.labels.unwrap_or_default();
        let views = self.options.admit_views(paths.len(), &labels).and_then(|()| View::open_all(&paths, &labels))?;
        let observation = match self.last.take() {
            Some((last, observation)) if last == views => observation,
            _ => self.model.observe_with(&views, progress)?,
        };
        let (_, observation) = self.last.insert((views, observation));
        Ok(super::infer::ask(observation, row.question.as_deref().map(without_image_tags), progress)?)
    }
}
