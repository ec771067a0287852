//! `worldflow infer --batch`.

use std::fs::File;
use std::io::{BufRead, BufReader, stdin};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use worldflow::{Answer, Capture, Error, Observation, Progress, View};
use worldflow_core::lines::LINE_MEGABYTES;
use worldflow_core::rows::{Fields, Row, rows, without_image_tags};
use worldflow_core::with_nearest;
use worldflow_data::capture::{CAPTURE_FIELDS, IGNORED_FIELDS};

use super::options::ModelFlags;
use super::{Failure, Outcome, print_json};

/// The views of a longer row are not all held at once.
const MOST_COMPARED: usize = 16;

/// What a row has besides its capture.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request {
    question: Option<String>,
}

/// What is kept of the last row, since neighbouring rows often show the same views.
struct Observed {
    /// Pixels are compared, since a camera may rewrite a file.
    views: Vec<View>,
    table: Option<[[f32; 3]; 4]>,
    observation: Observation,
}

fn parse(mut fields: Fields, folder: &Path, progress: Progress) -> worldflow::Result<(Capture, Option<String>)> {
    if fields.contains_key("messages") && !fields.contains_key("question") {
        return Err(Error::Request("it has `messages`, which is not read; give its `question`".into()));
    }
    let mut rest = fields.clone();
    rest.retain(|name, _| !IGNORED_FIELDS.contains(&name.as_str()) && !CAPTURE_FIELDS.contains(&name.as_str()));
    let request = serde_json::from_value(rest.into()).map_err(|error| with_nearest(error.to_string(), &CAPTURE_FIELDS));
    let Request { question } = request.map_err(Error::Request)?;
    let capture = Capture::from_row(&mut fields, folder, progress)?;
    let question = question.or(capture.question().map(String::from));
    Ok((capture, question))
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
    let folder = file.parent().unwrap_or(file);
    let mut last: Option<Observed> = None;
    let mut answer = |fields: Fields| -> worldflow::Result<Answer> {
        let (capture, question) = parse(fields, folder, progress)?;
        let ask = |observation: &Observation| {
            super::infer::ask(observation, question.as_deref().map(without_image_tags), progress)
        };
        if capture.views().len() > MOST_COMPARED {
            return ask(&model.observe_capture(&capture, progress)?);
        }
        let (views, table) = (capture.views().collect::<worldflow::Result<Vec<View>>>()?, capture.table());
        let observation = match last.take() {
            Some(same) if (&same.views, same.table) == (&views, table) => same.observation,
            _ => model.observe_with(&views, progress).and_then(|mut observation| {
                table.into_iter().try_for_each(|corners| observation.restrict_to(corners)).map(|()| observation)
            })?,
        };
        ask(&last.insert(Observed { views, table, observation }).observation)
    };
    let mut failed = 0;
    for row in rows(file, input, LINE_MEGABYTES).map_err(unreadable)? {
        let Row { place, fields, .. } = row.map_err(unreadable)?;
        let id = fields.as_ref().ok().and_then(|fields| fields.get("id").cloned()).unwrap_or_default();
        match fields.and_then(|fields| answer(fields).map_err(|error| error.to_string())) {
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
