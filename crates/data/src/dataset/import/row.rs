//! One row of the list, checked as far as it can be without its pictures.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use worldflow_core::Progress;
use worldflow_core::rows::{Fields, without_image_tags};
use worldflow_reason::evidence::{REFERENCE_LABEL, ViewSet};
use worldflow_reason::language::Noun;

use super::photo::{Instance, Photo};
use crate::capture::{CAPTURE_FIELDS, CaptureFiles, RowFields, Scalar, ViewFiles};
use crate::dataset::{Exchange, Split};

/// The fields of `export questions` that add nothing to the others.
const REDUNDANT: [&str; 2] = ["messages", "structure"];

const FIELDS: [&str; 11] =
    ["images", "labels", "question", "answer", "split", "masks", "objects", "cameras", "depths", "table", "capture"];

const GEOMETRY: [&str; 5] = ["cameras", "depths", "depth_scale", "metric", "table"];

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

pub(super) struct RowReader<'a> {
    folder: &'a Path,
    progress: Progress<'a>,
    /// By the fields that name each. Many rows may ask about one capture, and choosing its frames is slow.
    captures: HashMap<String, Result<CaptureFiles, String>>,
}

impl<'a> RowReader<'a> {
    /// Paths start at `folder`.
    pub fn new(folder: &'a Path, progress: Progress<'a>) -> Self {
        Self { folder, progress, captures: HashMap::new() }
    }

    /// `id` is that of a question that has none.
    pub fn parse(&mut self, mut fields: Fields, id: String) -> Result<ImportRow, String> {
        // Left out, it would move the row to another split, or lose its masks.
        let proper = |name: &str| FIELDS.into_iter().find(|own| name != *own && name.trim().eq_ignore_ascii_case(own));
        if let Some((name, own)) = fields.keys().find_map(|name| Some((name, proper(name)?))) {
            return Err(format!("it has `{name}`; write `{own}`"));
        }
        let mut fields = RowFields(&mut fields);
        let capture = self.capture(&mut fields)?;
        let labels = Vec::from_iter(capture.views.iter().map(|view| view.label.clone()));
        let views = labels.iter().filter(|label| *label != REFERENCE_LABEL).count();
        if !(1..=ViewSet::CAPACITY).contains(&views) {
            let advice = if views > 0 { "; `max_views` chooses among them" } else { "" };
            return Err(format!("it has {views} views, and needs from 1 to {}{advice}", ViewSet::CAPACITY));
        }
        let (photos, exchange) = (fields.photos(capture, self.folder)?, fields.exchange(id)?);
        if exchange.is_none() && !photos.iter().any(Photo::is_annotated) {
            return Err("it needs a `question` with its `answer`, or `masks`, or `cameras` with a `table`".into());
        }
        let texts = exchange.iter().flat_map(|exchange| [&exchange.text, &exchange.answer]).chain(&labels);
        if let Some(text) = { texts }.find(|text| RESERVED.iter().any(|token| text.contains(token))) {
            return Err(format!("{text:?} contains a tag that backbones reserve, such as <image>; remove it"));
        }
        let (split, scene, seen) = (fields.parsed("split")?, fields.text("scene")?, fields.parsed("seen")?);
        fields.0.retain(|name, value| !value.is_null() && !REDUNDANT.contains(&name.as_str()));
        let unused = fields.0.keys().cloned().collect();
        Ok(ImportRow { split: split.unwrap_or(Split::Train), scene, seen, photos, labels, exchange, unused })
    }

    fn capture(&mut self, fields: &mut RowFields) -> Result<CaptureFiles, String> {
        let is_named = fields.has("capture");
        // A camera says nothing without the table, nor a depth without both, so those are left among the unused.
        let is_placed = is_named || fields.has("cameras") && fields.has("table");
        let names = CAPTURE_FIELDS.into_iter().filter(|name| is_placed || !GEOMETRY.contains(name));
        let mut own: Fields = names.filter_map(|name| fields.0.remove_entry(name)).collect();
        let (key, folder, progress) = (is_named.then(|| format!("{own:?}")), self.folder, self.progress);
        let mut read = || CaptureFiles::from_loose_row(&mut own, folder, progress);
        match key {
            Some(key) => self.captures.entry(key).or_insert_with(read).clone(),
            None => read(),
        }
    }
}

impl RowFields<'_> {
    fn photos(&mut self, CaptureFiles { views, table, .. }: CaptureFiles, folder: &Path) -> Result<Vec<Photo>, String> {
        let masks = self.each::<PathBuf>("masks", views.len())?;
        let objects = if masks.iter().any(Option::is_some) { self.objects()? } else { Vec::new() };
        let photo = |(ViewFiles { image, camera, depth, .. }, mask): (ViewFiles, Option<PathBuf>)| {
            let (mask, camera) = (mask.map(|mask| (folder.join(mask), objects.clone())), camera.zip(table));
            Photo { image, mask, depth: depth.filter(|_| camera.is_some()), camera }
        };
        Ok(views.into_iter().zip(masks).map(photo).collect())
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
}
