//! The page about a training run: its curves, its dev measures, and what it answers.

use std::path::Path;

use serde_json::{Value, json};
use worldflow_core::files::read_json;
use worldflow_core::page::{Gallery, render, require_page_replaceable, write_page};
use worldflow_core::{Error, Event, InFile, Progress, Result};
use worldflow_data::dataset::{Dataset, Split};

use super::{all, curves};
use crate::checkpoint::{StageNote, stage_file, stage_name};
use crate::infer::{Answerer, ModelOptions, View};
use crate::train::{BestRecord, OWN_DATA, Record, spaced};

const GROUPS: usize = 4;
const QUESTIONS_PER_GROUP: usize = 2;
const LONGEST_REPLY: usize = 48;

/// Writes one page about `run`, which may still be training: a curve of each term, the dev measures, and the replies of
/// `model` to a few dev questions. If those cannot be had, the page says why.
pub fn inspect_run(
    run: impl AsRef<Path>,
    model: Option<&ModelOptions>,
    out: impl AsRef<Path>,
    progress: Progress,
) -> Result<()> {
    require_page_replaceable(out.as_ref())?;
    let (run, mut gallery) = (run.as_ref(), Gallery::default());
    let (record, mut parts) = (Record::read(run)?, curves::parts(run)?);
    let stage = |number: usize| {
        let (note, report) = (StageNote::read(run, number)?, run.join(stage_name(number) + ".json"));
        Ok(json!({
            "number": number,
            "saved": note.map(|note| [note.step, note.steps]),
            "report": report.exists().then(|| read_json::<Value>(&report)).transpose()?,
            "parts": parts.remove(&number).unwrap_or_default(),
        }))
    };
    let stages = all((0..=3).map(stage))?;
    let predictions = model.map(|model| predictions(run, &record, model, &mut gallery, progress)).transpose();
    let excuse = predictions.as_ref().err().map(Error::to_string);
    if let Some(excuse) = &excuse {
        progress(Event::Notice(format!("the page has no predictions: {excuse}")));
    }
    let page = json!({
        "name": run.canonicalize().in_file(run)?.file_name().unwrap_or_default().to_string_lossy(),
        "backbone": record.origin.backbone.name,
        "seed": record.origin.config.seed,
        "best": BestRecord::read(run)?,
        "stages": stages,
        "groups": predictions.unwrap_or_default(),
        "excuse": excuse,
        "pictures": gallery.into_pictures(),
    });
    write_page(out.as_ref(), &render("run.html", include_str!("run.html"), &page)?)
}

fn predictions(
    run: &Path,
    record: &Record,
    model: &ModelOptions,
    gallery: &mut Gallery,
    progress: Progress,
) -> Result<Vec<Value>> {
    let data = Some(record.folders()).filter(|given| !given.is_empty()).unwrap_or_else(|| vec![run.join(OWN_DATA)]);
    let datasets = data.iter().map(Dataset::open).collect::<Result<Vec<_>>>()?;
    let dataset = datasets.iter().find(|dataset| dataset.dialogue_count(Split::Dev) > 0);
    let dataset = dataset.ok_or_else(|| Error::file(&data[0], "has no dev questions"))?;
    let chosen = spaced(dataset.dialogue_count(Split::Dev), GROUPS);
    let evidence = record.origin.perception.is_some().then_some(Answerer::Evidence);
    let answerers = evidence.into_iter().chain(stage_file(run, 1).exists().then_some(Answerer::Generator));
    let load =
        |answerer| Ok((answerer, model.clone().answerer(answerer).max_new_tokens(LONGEST_REPLY).load(progress)?));
    let models = answerers.map(load).collect::<Result<Vec<_>>>()?;

    all(chosen.iter().zip(1..).map(|(&index, done)| {
        let group = dataset.dialogue(Split::Dev, index)?;
        let views = group.labels.iter().zip(&group.images).map(|(label, key)| View::new(dataset.image(key)?, label.to_owned()));
        let views = views.collect::<Result<Vec<_>>>()?;
        let observations = models.iter().map(|(answerer, model)| Ok((answerer, model.observe(&views)?)));
        let observations = observations.collect::<Result<Vec<_>>>()?;
        let questions = group.exchanges.iter().take(QUESTIONS_PER_GROUP).map(|question| {
            let replies = observations.iter().map(|(answerer, observation)| {
                let text = observation.ask(&question.text).map_or_else(|error| error.to_string(), |reply| reply.answer);
                json!({"answerer": answerer, "text": text})
            });
            json!({"task": question.task, "text": question.text, "answer": question.answer, "replies": Vec::from_iter(replies)})
        });
        let questions: Vec<Value> = questions.collect();
        let picture = |view: &View| Ok(json!({"label": view.label(), "picture": gallery.photograph((*view.image).clone())?}));
        progress(Event::advanced("answering dev questions", done, chosen.len()));
        Ok(json!({"id": group.id, "seen": group.seen, "views": all(views.iter().map(picture))?, "questions": questions}))
    }))
}
