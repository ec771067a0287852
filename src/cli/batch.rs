//! `worldflow infer --batch`.

use std::fs::File;
use std::io::{BufRead, BufReader, stdin};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use worldflow::{Answer, Observation, Progress, View};
use worldflow_core::lines::LINE_MEGABYTES;
use worldflow_core::rows::{Fields, Row, rows, without_image_tags};
use worldflow_core::with_nearest;

use super::options::ModelFlags;
use super::{Failure, Outcome, print_json};

/// The fields of `export questions` and of `import` that do not bear on the answer.
const IGNORED_FIELDS: [&str; 11] =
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
        fields.retain(|name, _| !IGNORED_FIELDS.contains(&name.as_str()));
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
    let folder = file.parent().unwrap_or(file);
    // Neighbouring rows often show the same views. Their pixels are compared, since a camera may rewrite a file.
    let mut last: Option<(Vec<View>, Observation)> = None;
    let mut answer = |row: Request| -> worldflow::Result<Answer> {
        let paths: Vec<PathBuf> = row.images.iter().map(|image| folder.join(image)).collect();
        let labels = row.labels.unwrap_or_default();
        let views = options.admit_views(paths.len(), &labels).and_then(|()| View::open_all(&paths, &labels))?;
        let observation = match last.take() {
            Some((same, observation)) if same == views => observation,
            _ => model.observe_with(&views, progress)?,
        };
        let (_, observation) = last.insert((views, observation));
        super::infer::ask(observation, row.question.as_deref().map(without_image_tags), progress)
    };
    let mut failed = 0;
    for row in rows(file, input, LINE_MEGABYTES).map_err(unreadable)? {
        let Row { place, fields, .. } = row.map_err(unreadable)?;
        let id = fields.as_ref().ok().and_then(|fields| fields.get("id").cloned()).unwrap_or_default();
        match fields.and_then(Request::new).and_then(|request| answer(request).map_err(|error| error.to_string())) {
            Ok(answer) => print_json(&Answered { id, answer })?,
            Err(error) => {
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
