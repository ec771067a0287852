//! One row of the list, checked as far as it can be without opening a file.

use std::collections::HashSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use glam::Vec3;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use worldflow_core::rows;
use worldflow_core::rows::without_image_tags;
use worldflow_reason::evidence::{REFERENCE_LABEL, ViewSet, numbered_labels};
use worldflow_reason::language::Noun;

use super::photo::{Instance, Photo};
use crate::dataset::{Exchange, Split};
use crate::scene::PosedCamera;

/// The fields of `export questions` that add nothing to the others.
const REDUNDANT: [&str; 2] = ["messages", "structure"];

const FIELDS: [&str; 10] =
    ["images", "labels", "question", "answer", "split", "masks", "objects", "cameras", "depths", "table"];

/// How the special tokens of the backbones begin.
const RESERVED: [&str; 3] = ["<image>", "<|", "<end_of_utterance>"];

pub(super) struct ImportRow {
    pub split: Split,
    pub scene: Option<String>,
    pub seen: Option<bool>,
    pub photos: Vec<Photo>,
    pub labels: Vec<String>,
    pub exchange: Option<Exchange>,
    /// The names of the fields that were not read.
    pub unused: Vec<String>,
}

/// A JSON value that is read as text.
#[derive(Deserialize)]
#[serde(untagged, expecting = "it must be text, a number, true or false")]
enum Scalar {
    Text(String),
    Number(serde_json::Number),
    Truth(bool),
}

/// A row's fields. Each is removed as it is read, so that the unused ones remain.
struct RowFields(rows::Fields);

impl ImportRow {
    /// Paths start at `folder`, and `id` is that of a question that has none.
    pub fn parse(fields: rows::Fields, id: String, folder: &Path) -> Result<Self, String> {
        // Left out, it would move the row to another split, or lose its masks.
        let proper = |name: &str| FIELDS.into_iter().find(|own| name != *own && name.trim().eq_ignore_ascii_case(own));
        if let Some((name, own)) = fields.keys().find_map(|name| Some((name, proper(name)?))) {
            return Err(format!("it has `{name}`; write `{own}`"));
        }
        let mut fields = RowFields(fields);
        let photos = fields.photos(folder)?;
        let (labels, exchange) = (fields.labels(photos.len())?, fields.exchange(id)?);
        if exchange.is_none() && !photos.iter().any(Photo::is_annotated) {
            return Err("it needs a `question` with its `answer`, or `masks`, or `cameras` with a `table`".into());
        }
        let texts = exchange.iter().flat_map(|exchange| [&exchange.text, &exchange.answer]).chain(&labels);
        if let Some(text) = { texts }.find(|text| RESERVED.iter().any(|token| text.contains(token))) {
            return Err(format!("{text:?} contains a tag that backbones reserve, such as <image>; remove it"));
        }
        let (split, scene, seen) = (fields.parsed("split")?, fields.text("scene")?, fields.parsed("seen")?);
        fields.0.retain(|name, value| !value.is_null() && !REDUNDANT.contains(&name.as_str()));
        let unused = fields.0.into_iter().map(|(name, _)| name).collect();
        Ok(Self { split: split.unwrap_or(Split::Train), scene, seen, photos, labels, exchange, unused })
    }
}

impl RowFields {
    fn photos(&mut self, folder: &Path) -> Result<Vec<Photo>, String> {
        let images: Vec<PathBuf> = self.list("images")?.ok_or("it has no `images`, a list of paths")?;
        let (count, path) = (images.len(), |path: PathBuf| folder.join(path));
        let mut masks = self.each::<PathBuf>("masks", count)?;
        let objects = if masks.iter().any(Option::is_some) { self.objects()? } else { Vec::new() };
        // A camera says nothing without the table, nor a depth without both.
        let (mut cameras, mut depths, mut table) = (vec![None; count], vec![None; count], None);
        let mut scale = None;
        if ["cameras", "table"].iter().all(|name| self.0.get(*name).is_some_and(|value| !value.is_null())) {
            cameras = self.each::<PosedCamera>("cameras", count)?;
            depths = self.each::<PathBuf>("depths", count)?;
            table = self.take::<[Vec3; 4]>("table")?;
            scale = self.parsed::<f32>("depth_scale")?;
        }
        if scale.is_some_and(|scale| !(scale > 0.0 && scale.is_finite())) {
            return Err("`depth_scale` is the units of depth to a metre, and must be above 0".into());
        }
        let photo = |(view, image): (usize, PathBuf)| Photo {
            image: path(image),
            mask: masks[view].take().map(|mask| (path(mask), objects.clone())),
            depth: cameras[view].and(depths[view].take()).map(|depth| (path(depth), scale)),
            camera: cameras[view].zip(table),
        };
        Ok(images.into_iter().enumerate().map(photo).collect())
    }

    fn objects(&mut self) -> Result<Vec<Instance>, String> {
        let lacking = r#"its `masks` need `objects`, such as [{"id": 1, "category": "pear"}]"#;
        let objects: Vec<Instance> = self.take("objects")?.ok_or(lacking)?;
        let names = objects.iter().flat_map(|object| object.plural.iter().chain([&object.category]));
        if let Some(name) = names.into_iter().find(|name| !Noun::is_name(&Noun::tidy(name))) {
            return Err(format!("`objects` has the name {name:?}, and a name must be {}", Noun::RULE));
        }
        let ids: HashSet<u16> = objects.iter().map(|object| object.id).collect();
        if ids.len() < objects.len() || ids.contains(&0) || objects.len() > u8::MAX.into() {
            return Err("`objects` may list up to 255, each with an `id` of its own above 0".into());
        }
        Ok(objects)
    }

    fn labels(&mut self, count: usize) -> Result<Vec<String>, String> {
        let labels: Vec<String> = self.list("labels")?.unwrap_or_else(|| numbered_labels(count));
        let distinct: HashSet<&String> = labels.iter().filter(|label| !label.trim().is_empty()).collect();
        if [labels.len(), distinct.len()] != [count; 2] {
            return Err(format!("its {count} images need as many different `labels`, or none"));
        }
        match labels.iter().filter(|label| *label != REFERENCE_LABEL).count() {
            1..=ViewSet::CAPACITY => Ok(labels),
            views => Err(format!("it has {views} views, and needs from 1 to {}", ViewSet::CAPACITY)),
        }
    }

    fn exchange(&mut self, id: String) -> Result<Option<Exchange>, String> {
        let id = self.text("id")?.unwrap_or(id);
        let question = self.text("question")?.map(|text| without_image_tags(&text).to_owned());
        let (text, answer) = match (question.filter(|text| !text.is_empty()), self.text("answer")?) {
            (Some(text), Some(answer)) => (text, answer),
            (Some(_), None) => return Err("its `question` has no `answer`".into()),
            (None, Some(_)) => return Err("its `answer` has no `question`".into()),
            (None, None) => return Ok(None),
        };
        let answers = self.list::<Scalar>("answers")?.into_iter().flatten().map(String::from);
        let ties = answers.filter(|tie| *tie != answer).collect();
        let (task, family) = (self.text("task")?, self.text("family")?);
        Ok(Some(Exchange { id, task, family, text, answer, ties, weight: 1.0 }))
    }

    fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>, String> {
        serde_json::from_value(self.0.remove(name).unwrap_or_default()).map_err(|error| format!("`{name}`: {error}"))
    }

    fn text(&mut self, name: &str) -> Result<Option<String>, String> {
        Ok(self.take::<Scalar>(name)?.map(String::from).filter(|text| !text.trim().is_empty()))
    }

    fn parsed<T: FromStr<Err: Display>>(&mut self, name: &str) -> Result<Option<T>, String> {
        let parse = |text: String| text.trim().to_lowercase().parse().map_err(|error| format!("`{name}`: {error}"));
        self.text(name)?.map(parse).transpose()
    }

    /// Text stands for a list of one.
    fn list<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<Vec<T>>, String> {
        if let Some(one) = self.0.get_mut(name).filter(|one| one.is_string()) {
            *one = vec![one.take()].into();
        }
        self.take(name)
    }

    /// A list with an entry or a null for each of `count` images.
    fn each<T: DeserializeOwned + Clone>(&mut self, name: &str, count: usize) -> Result<Vec<Option<T>>, String> {
        let entries: Vec<Option<T>> = self.list(name)?.unwrap_or_else(|| vec![None; count]);
        let misfit =
            format!("it has {count} images and {} `{name}`; write null for an image that has none", entries.len());
        if entries.len() == count { Ok(entries) } else { Err(misfit) }
    }
}

impl From<Scalar> for String {
    fn from(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Text(text) => text,
            // As an `f64`, so that the 2.0 of a data frame reads as 2.
            Scalar::Number(number) => {
                number.as_f64().filter(|_| number.is_f64()).map_or(number.to_string(), |float| float.to_string())
            }
            Scalar::Truth(truth) => truth.to_string(),
        }
    }
}
