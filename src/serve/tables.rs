//! Tables that stay open, and take their views one at a time.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use worldflow::{Answer, Camera, Capture, DepthMap, Event, Observation, Progress, View};

use super::pictures::{Content, pixels};
use super::refusal::{Refusal, Reply};
use super::upload::Fields;
use super::{Limits, Shared, secret};

pub(super) struct Tables {
    limits: Limits,
    open: Mutex<Open>,
}

/// By id, with the time at which each was last in use.
type Open = HashMap<String, (Arc<Table>, Instant)>;

struct Table {
    observation: Mutex<Observation>,
    /// Those of its views.
    pixels: AtomicU64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Opening {
    /// The files of a capture's folder, by their paths within it.
    capture: Option<BTreeMap<PathBuf, Content>>,
    max_views: Option<usize>,
    table: Option<[[f32; 3]; 4]>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Adding {
    image: Content,
    label: Option<String>,
    camera: Option<Camera>,
    depth: Option<Content>,
    depth_scale: Option<f32>,
    metric: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Asking {
    question: Option<String>,
    #[serde(default)]
    report: bool,
}

#[derive(Serialize)]
pub(super) struct Answered {
    #[serde(flatten)]
    answer: Answer,
    #[serde(skip_serializing_if = "Option::is_none")]
    report: Option<String>,
}

pub(super) async fn open(State(server): Shared, Fields(opening): Fields<Opening>) -> Reply<(StatusCode, Json<Value>)> {
    let (Opening { capture, max_views, table: corners }, mut observation) = (opening, server.model.begin());
    corners.into_iter().try_for_each(|corners| observation.restrict_to(corners))?;
    let table = Arc::new(Table { observation: observation.into(), pixels: 0.into() });
    let (mut opened, tables) = (json!({"labels": [], "question": null, "notes": []}), &server.tables);
    if let Some(files) = capture {
        drop(tables.with_room()?);
        let table = table.clone();
        let files = files.into_iter().map(|(name, content)| (name, content.0));
        let read = server.clone().work(move |server, progress| {
            let notes = Mutex::new(Vec::new());
            let note = |event| lock(&notes).extend(if let Event::Notice(text) = event { Some(text) } else { None });
            let capture = Capture::from_files(files, max_views, &note).map_err(Refusal::bad_request)?;
            let (mut observation, mut labels) = (lock(&table.observation), Vec::new());
            corners.or(capture.table()).into_iter().try_for_each(|corners| observation.restrict_to(corners))?;
            for view in capture.views() {
                let (view, held) = (view.map_err(Refusal::bad_request)?, table.pixels.load(Ordering::Relaxed));
                labels.push(view.label().to_owned());
                server.limits.admit(server.tables.pixels() + held, &view)?;
                table.add(&mut observation, view, progress)?;
            }
            Ok(json!({"labels": labels, "question": capture.question(), "notes": *lock(&notes)}))
        });
        opened = read.await?;
    }
    let id = secret();
    opened["id"] = json!(id);
    tables.with_room()?.insert(id, (table, Instant::now()));
    Ok((StatusCode::CREATED, Json(opened)))
}

pub(super) async fn add(
    State(server): Shared,
    Path(id): Path<String>,
    Fields(adding): Fields<Adding>,
) -> Reply<Json<Value>> {
    let table = server.tables.get(&id)?;
    let added = server.work(move |server, progress| {
        let mut observation = lock(&table.observation);
        let view = adding.view(|| observation.next_label())?;
        let added = json!({"label": view.label()});
        server.limits.admit(server.tables.pixels(), &view)?;
        table.add(&mut observation, view, progress).map(|()| added)
    });
    added.await.map(Json)
}

pub(super) async fn ask(
    State(server): Shared,
    Path(id): Path<String>,
    Fields(asking): Fields<Asking>,
) -> Reply<Json<Answered>> {
    let table = server.tables.get(&id)?;
    let answered = server.work(move |_, progress| {
        let (observation, question) = (lock(&table.observation), asking.question.as_deref());
        let answer = question.map_or_else(|| observation.describe(), |text| observation.ask_with(text, progress))?;
        Ok(Answered { report: asking.report.then(|| observation.report(question, &answer)).transpose()?, answer })
    });
    answered.await.map(Json)
}

pub(super) async fn close(State(server): Shared, Path(id): Path<String>) -> Reply<StatusCode> {
    let closed = lock(&server.tables.open).remove(&id);
    closed.map(|_| StatusCode::NO_CONTENT).ok_or_else(|| server.tables.unknown())
}

impl Adding {
    fn view(self, label: impl FnOnce() -> String) -> Reply<View> {
        let view = self.image.view(self.label.unwrap_or_else(label))?;
        let camera = self.camera.map(|camera| if self.metric == Some(false) { camera.without_scale() } else { camera });
        let depth = self.depth.map(|depth| DepthMap::from_bytes(&depth.0, self.depth_scale)).transpose();
        let view = camera.into_iter().fold(view, View::with_camera);
        Ok(depth.map_err(Refusal::bad_request)?.into_iter().fold(view, View::with_depth))
    }
}

impl Table {
    fn add(&self, observation: &mut Observation, view: View, progress: Progress) -> Reply<()> {
        observation.add_with(view, progress)?;
        self.pixels.store(observation.views().iter().map(pixels).sum(), Ordering::Relaxed);
        Ok(())
    }
}

impl Tables {
    pub fn new(limits: Limits) -> Self {
        Self { limits, open: Mutex::default() }
    }

    /// A table that a request still holds is in use.
    pub fn close_idle(&self) {
        lock(&self.open).retain(|_, (table, used)| {
            if Arc::strong_count(table) > 1 {
                *used = Instant::now();
            }
            used.elapsed() < Duration::from_secs(self.limits.idle_seconds.into())
        });
    }

    fn get(&self, id: &str) -> Reply<Arc<Table>> {
        let mut open = lock(&self.open);
        let (table, used) = open.get_mut(id).ok_or_else(|| self.unknown())?;
        *used = Instant::now();
        Ok(table.clone())
    }

    fn with_room(&self) -> Reply<MutexGuard<'_, Open>> {
        let (open, most) = (lock(&self.open), self.limits.max_tables);
        if open.len() < most as usize {
            return Ok(open);
        }
        let message = format!("{most} tables are open, which is the limit; close one, or wait until one is idle");
        Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, "too_many_tables", message))
    }

    fn pixels(&self) -> u64 {
        lock(&self.open).values().map(|(table, _)| table.pixels.load(Ordering::Relaxed)).sum()
    }

    fn unknown(&self) -> Refusal {
        let message = format!("there is no such table; one is closed after {} idle seconds", self.limits.idle_seconds);
        Refusal::new(StatusCode::NOT_FOUND, "unknown_table", message)
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
