//! A capture as a row of `infer --batch` or `import` gives it. A `capture.json` is one such row.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use worldflow_core::rows::{Fields, without_image_tags};
use worldflow_core::{Error, InFile, Progress, Result, with_nearest};
use worldflow_geometry::Camera;
use worldflow_reason::evidence::{REFERENCE_LABEL, numbered_labels};

use super::selection::{Candidate, select};
use super::{CaptureFiles, Files, Overrides, RowFields, ViewFiles};

/// The fields of `export questions` and of `import` that do not bear on the answer.
pub const IGNORED_FIELDS: [&str; 12] = [
    "id",
    "task",
    "family",
    "seen",
    "structure",
    "scene",
    "answer",
    "answers",
    "messages",
    "split",
    "masks",
    "objects",
];

/// The fields that [`CaptureFiles::from_row`] reads.
pub const CAPTURE_FIELDS: [&str; 9] =
    ["images", "labels", "cameras", "depths", "depth_scale", "metric", "table", "capture", "max_views"];

/// The fields that `capture` stands for.
const VIEW_FIELDS: [&str; 5] = ["images", "labels", "cameras", "depths", "depth_scale"];

pub(super) const NO_VIEWS: &str = "the most views to take from a capture must be 1 or more";

impl CaptureFiles {
    /// Removes [`CAPTURE_FIELDS`] from `fields`, and leaves all else. Paths start at `folder`. The only `question` that
    /// it gives is that of a `capture.json` which the row names.
    pub fn from_row(fields: &mut Fields, folder: &Path, progress: Progress) -> Result<Self, String> {
        Self::from_loose_row(fields, folder, progress)?.with_placed_depth()
    }

    /// The same, but a depth may lack its camera.
    pub(crate) fn from_loose_row(fields: &mut Fields, folder: &Path, progress: Progress) -> Result<Self, String> {
        parse(&Files::Disk, &mut RowFields(fields), folder, false, progress)
    }

    fn with_placed_depth(self) -> Result<Self, String> {
        let advice = "give its `intrinsics` and `pose` in `cameras`, or write null in `depths`";
        match self.views.iter().find(|view| view.depth.is_some() && view.camera.is_none()) {
            Some(view) => Err(format!("{} has depth but no camera; {advice}", view.image.display())),
            None => Ok(self),
        }
    }
}

pub(super) fn read(
    files: &Files,
    file: &Path,
    Overrides { max_views, metric }: Overrides,
    progress: Progress,
) -> Result<CaptureFiles> {
    let mut fields: Fields = files.json(file)?;
    fields.retain(|name, _| !IGNORED_FIELDS.contains(&name.as_str()));
    let known = [&CAPTURE_FIELDS[..], &["question"]].concat();
    if let Some(name) = fields.keys().find(|name| !known.contains(&name.as_str())) {
        let complaint = format!("unknown field `{name}`, expected one of `{}`", known.join("`, `"));
        return Err(Error::file(file, with_nearest(complaint, &[])));
    }
    fields.extend(max_views.map(|most| ("max_views".into(), most.into())));
    fields.extend(metric.map(|metric| ("metric".into(), metric.into())));
    let mut fields = RowFields(&mut fields);
    let capture = parse(files, &mut fields, file.parent().unwrap_or(file), true, progress);
    let capture = capture.and_then(CaptureFiles::with_placed_depth).in_file(file)?;
    if capture.views.is_empty() {
        return Err(Error::file(file, "its `images` is empty"));
    }
    let question = fields.text("question").in_file(file)?.map(|text| without_image_tags(&text).to_owned());
    Ok(CaptureFiles { question, ..capture })
}

fn parse(
    files: &Files,
    fields: &mut RowFields,
    folder: &Path,
    is_file: bool,
    progress: Progress,
) -> Result<CaptureFiles, String> {
    let overrides = Overrides { max_views: fields.parsed("max_views")?, metric: fields.parsed("metric")? };
    if overrides.max_views == Some(0) {
        return Err(format!("`max_views`: {NO_VIEWS}"));
    }
    let table = fields.take("table").map_err(|error| format!("{error}; it must be four corners, each as x, y, z"))?;
    let Some(path) = fields.text("capture")? else {
        return Ok(CaptureFiles {
            files: files.clone(),
            views: views(files, fields, folder, overrides)?,
            table,
            question: None,
        });
    };
    if let Some(name) = VIEW_FIELDS.into_iter().find(|name| fields.has(name)) {
        return Err(format!("it has both `capture` and `{name}`; give one"));
    }
    fields.0.retain(|name, _| !VIEW_FIELDS.contains(&name.as_str()));
    let named = CaptureFiles::read(files, &folder.join(path), overrides, is_file, progress)
        .map_err(|error| error.to_string())?;
    Ok(CaptureFiles { table: table.or(named.table), ..named })
}

fn views(files: &Files, fields: &mut RowFields, folder: &Path, overrides: Overrides) -> Result<Vec<ViewFiles>, String> {
    let images: Vec<PathBuf> = fields.list("images")?.ok_or("it has no `images`, a list of paths, and no `capture`")?;
    let count = images.len();
    let (cameras, depths) = (fields.each::<Camera>("cameras", count)?, fields.each::<PathBuf>("depths", count)?);
    let (labels, scale) = (labels(fields, count)?, fields.parsed::<f32>("depth_scale")?);
    if scale.is_some_and(|scale| !(scale > 0.0 && scale.is_finite())) {
        return Err("`depth_scale` is the units of depth to a metre, and must be above 0".into());
    }
    let scaled = |camera: Camera| if overrides.metric == Some(false) { camera.without_scale() } else { camera };
    let view = |place: usize| ViewFiles {
        image: folder.join(&images[place]),
        label: labels.get(place).cloned().unwrap_or_default(),
        camera: cameras[place].clone().map(scaled),
        depth: depths[place].as_ref().map(|depth| (folder.join(depth), scale)),
    };
    let mut views = at_most(files, (0..count).map(view).collect(), overrides.max_views.unwrap_or(count));
    if labels.is_empty() {
        let numbered = numbered_labels(views.len());
        views.iter_mut().zip(numbered).for_each(|(view, label)| view.label = label);
    }
    Ok(views)
}

fn labels(fields: &mut RowFields, count: usize) -> Result<Vec<String>, String> {
    let labels: Vec<String> = fields.list("labels")?.unwrap_or_default();
    let distinct: HashSet<&String> = labels.iter().filter(|label| !label.trim().is_empty()).collect();
    if !labels.is_empty() && [labels.len(), distinct.len()] != [count; 2] {
        return Err(format!("its {count} images need as many different `labels`, or none"));
    }
    Ok(labels)
}

/// A reference picture is no view, and is always kept.
fn at_most(files: &Files, views: Vec<ViewFiles>, most: usize) -> Vec<ViewFiles> {
    let places = Vec::from_iter((0..views.len()).filter(|&place| views[place].label != REFERENCE_LABEL));
    let candidates = Vec::from_iter(places.iter().map(|&place| &views[place]).map(|view| Candidate {
        image: &view.image,
        pose: view.camera.as_ref().and_then(|camera| camera.pose().ok()),
        has_depth: view.depth.is_some(),
    }));
    let chosen: HashSet<usize> = select(files, &candidates, most).into_iter().map(|at| places[at]).collect();
    let kept = views.into_iter().enumerate();
    kept.filter(|(place, view)| chosen.contains(place) || view.label == REFERENCE_LABEL).map(|(_, view)| view).collect()
}
