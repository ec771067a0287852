//! What the formats of other tools are read into, and how that becomes views.

use std::path::{Path, PathBuf};

use glam::{Affine3A, DVec4, Quat, UVec2};
use image::metadata::Orientation;
use image::{ImageDecoder, ImageReader, ImageResult};
use rayon::prelude::*;
use worldflow_core::{Error, Event, Progress, Result};
use worldflow_reason::evidence::{ViewSet, numbered_labels};

use super::lens::Lens;
use super::selection::{Candidate, select};
use super::{Files, Overrides, ViewFiles};

pub(super) struct Sequence {
    pub frames: Vec<Frame>,
    pub is_metric: bool,
}

pub(super) struct Frame {
    pub image: PathBuf,
    pub depth: Option<(PathBuf, Option<f32>)>,
    pub lens: Lens,
    /// From camera to world, with OpenCV's axes.
    pub pose: Affine3A,
}

impl Sequence {
    pub fn views(self, files: &Files, Overrides { max_views, metric }: Overrides) -> Result<Vec<ViewFiles>> {
        let candidates = Vec::from_iter(self.frames.iter().map(|Frame { image, depth, pose, .. }| Candidate {
            image,
            pose: Some(*pose),
            has_depth: depth.is_some(),
        }));
        let chosen = select(files, &candidates, max_views.unwrap_or(ViewSet::CAPACITY));
        let (labels, is_metric) = (numbered_labels(chosen.len()), metric.unwrap_or(self.is_metric));
        let views = chosen.into_par_iter().zip(labels).map(|(at, label)| self.frames[at].view(files, label, is_metric));
        views.collect::<Vec<_>>().into_iter().collect()
    }
}

impl Frame {
    /// These tools ignore EXIF orientation, while our pictures are upright. So the camera is turned with its picture.
    fn view(&self, files: &Files, label: String, is_metric: bool) -> Result<ViewFiles> {
        let refusal = |fault| Error::file(&self.image, format!("{fault}; remove its EXIF orientation"));
        let (stored, orientation) = as_stored(files, &self.image)?;
        let is_upright_already = self.lens.size.is_some_and(|size| size.x.cmp(&size.y) != stored.x.cmp(&stored.y));
        let turns = match orientation {
            Orientation::NoTransforms => 0,
            Orientation::Rotate90 | Orientation::Rotate270 if is_upright_already => 0,
            Orientation::Rotate90 => 1,
            Orientation::Rotate180 => 2,
            Orientation::Rotate270 => 3,
            _ => return Err(refusal("is to be shown mirrored, which no camera can match")),
        };
        if turns > 0 && self.depth.is_some() {
            return Err(refusal("is to be shown turned, and its depth is not"));
        }
        let camera = self.lens.camera(self.pose, stored, turns);
        let camera = Some(if is_metric { camera } else { camera.without_scale() });
        Ok(ViewFiles { image: self.image.clone(), label, camera, depth: self.depth.clone() })
    }
}

/// A picture's size before it is made upright, and what makes it so.
pub(super) fn as_stored(files: &Files, image: &Path) -> Result<(UVec2, Orientation)> {
    let header = || -> ImageResult<_> {
        let mut decoder = ImageReader::new(files.open(image)?).with_guessed_format()?.into_decoder()?;
        Ok((decoder.dimensions().into(), decoder.orientation()?))
    };
    // Our own reader knows more formats, and has the better errors.
    header().or_else(|_| Ok((files.picture(image)?.dimensions().into(), Orientation::NoTransforms)))
}

/// Those of the `listed` whose `image` is there.
pub(super) fn existing<T>(
    files: &Files,
    list: &Path,
    mut listed: Vec<T>,
    image: impl Fn(&T) -> &Path,
    progress: Progress,
) -> Result<Vec<T>> {
    let count = listed.len();
    let absent = listed.iter().map(&image).find(|image| !files.is_file(image)).map(|image| image.display().to_string());
    listed.retain(|one| files.is_file(image(one)));
    match (listed.len(), absent) {
        (0, None) => return Err(Error::file(list, "lists no pictures")),
        (0, Some(one)) => {
            return Err(Error::file(list, format!("none of its {count} pictures is there, such as {one}")));
        }
        (found, Some(one)) => {
            notice(list, &format!("only {found} of its {count} pictures are there; {one}, for one, is not"), progress);
        }
        (_, None) => (),
    }
    Ok(listed)
}

/// Without poses, frames cannot be put into one world.
pub(super) fn only_first(list: &Path, mut frames: Vec<Frame>, lack: &str, progress: Progress) -> Vec<Frame> {
    frames.truncate(1);
    notice(list, &format!("{lack}, so only one frame is used, and its camera's frame is the world"), progress);
    frames
}

pub(super) fn notice(list: &Path, text: &str, progress: Progress) {
    progress(Event::Notice(format!("{}: {text}", list.display())));
}

/// Text files round a quaternion, so it is normalised again.
pub(super) fn rotation(xyzw: [f64; 4]) -> Result<Quat, &'static str> {
    Ok(Quat::from_vec4(DVec4::from(xyzw).try_normalize().ok_or("its quaternion is no rotation")?.as_vec4()))
}
