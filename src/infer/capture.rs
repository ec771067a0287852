//! The files of a recording, whose views are read one at a time.

use std::path::{Path, PathBuf};

use glam::Vec3;
use worldflow_core::rows::Fields;
use worldflow_core::{Error, Progress, Result};
use worldflow_data::capture::{CaptureFiles, Files, ViewFiles};

use super::{Model, Observation, View};

/// Pictures of one table, with any cameras and depth.
#[derive(Clone, Debug)]
pub struct Capture(CaptureFiles);

impl Capture {
    /// Reads a `capture.json`, a nerfstudio or instant-ngp `transforms.json`, a COLMAP model, a BOP scene or a TUM
    /// sequence, by its file or its folder. Of more than `max_views` frames it takes sharp, well-spread ones. That is 16
    /// unless given, but a `capture.json` then keeps all.
    pub fn open(path: impl AsRef<Path>, max_views: Option<usize>, progress: Progress) -> Result<Self> {
        CaptureFiles::open(&Files::Disk, path.as_ref(), max_views, progress).map(Self)
    }

    /// The same from the paths and contents of a folder's files, such as an upload's. Nothing is read from disk.
    pub fn from_files(
        files: impl IntoIterator<Item = (PathBuf, Vec<u8>)>,
        max_views: Option<usize>,
        progress: Progress,
    ) -> Result<Self> {
        let (files, folder) = Files::in_memory(files);
        CaptureFiles::open(&files, &folder, max_views, progress).map(Self)
    }

    /// Takes the fields that describe a capture out of a row.
    #[doc(hidden)]
    pub fn from_row(fields: &mut Fields, folder: &Path, progress: Progress) -> Result<Self> {
        CaptureFiles::from_row(fields, folder, progress).map(Self).map_err(Error::Request)
    }

    /// Decodes each view as it is asked for.
    pub fn views(&self) -> impl ExactSizeIterator<Item = Result<View>> {
        self.0.views.iter().map(|ViewFiles { image, label, camera, depth }| {
            let depth = depth.as_ref().map(|(path, scale)| self.0.files.depth(path, *scale)).transpose()?;
            Ok(View { camera: camera.clone(), depth, ..View::new(self.0.files.picture(image)?, label.clone())? })
        })
    }

    /// The corners of the area that is meant, if it names one.
    pub fn table(&self) -> Option<[[f32; 3]; 4]> {
        self.0.table.map(|corners| corners.map(Vec3::into))
    }

    /// The question that it carries, if any.
    pub fn question(&self) -> Option<&str> {
        self.0.question.as_deref()
    }
}

impl Model {
    /// Reads a capture's views, for any number of questions.
    pub fn observe_capture(&self, capture: &Capture, progress: Progress) -> Result<Observation> {
        let (mut observation, views) = (self.begin(), &capture.0.views);
        if views.iter().any(|view| view.camera.is_none() && view.label != worldflow_reason::evidence::REFERENCE_LABEL) {
            self.0.options.admit_views(views.len(), &Vec::from_iter(views.iter().map(|view| view.label.clone())))?;
        }
        capture.table().into_iter().try_for_each(|corners| observation.restrict_to(corners))?;
        capture.views().try_for_each(|view| observation.add_with(view?, progress))?;
        Ok(observation)
    }
}
