//! Pictures of one table with their cameras and depth, in the formats of `docs/reference/formats.md`.

mod bop;
mod colmap;
mod fields;
mod files;
mod format;
mod frame;
mod lens;
mod nerf;
mod row;
mod selection;
#[cfg(test)]
mod tests;
mod text;
mod tum;

use std::path::{Path, PathBuf};

pub(crate) use fields::{RowFields, Scalar};
pub use files::Files;
pub(crate) use format::Format;
use glam::Vec3;
pub use row::{CAPTURE_FIELDS, IGNORED_FIELDS};
use worldflow_core::{Error, Progress, Result};
use worldflow_geometry::Camera;

/// The files of a capture, which are not opened yet.
#[derive(Clone, Debug)]
pub struct CaptureFiles {
    pub files: Files,
    pub views: Vec<ViewFiles>,
    /// The corners of the area that is meant, anticlockwise from its front left.
    pub table: Option<[Vec3; 4]>,
    pub question: Option<String>,
}

#[derive(Clone, Debug)]
pub struct ViewFiles {
    pub image: PathBuf,
    pub label: String,
    pub camera: Option<Camera>,
    /// The depth map, and its units to a metre if those are given.
    pub depth: Option<(PathBuf, Option<f32>)>,
}

/// What the user says in place of a capture's own settings.
#[derive(Clone, Copy, Default)]
struct Overrides {
    max_views: Option<usize>,
    metric: Option<bool>,
}

impl CaptureFiles {
    /// Any format, by its file or its folder.
    pub fn open(files: &Files, path: &Path, max_views: Option<usize>, progress: Progress) -> Result<Self> {
        if max_views == Some(0) {
            return Err(Error::Request(row::NO_VIEWS.into()));
        }
        Self::read(files, path, Overrides { max_views, metric: None }, false, progress)
    }

    /// What a `capture.json` names `is_nested`, and may not be another, which could name the first.
    fn read(files: &Files, path: &Path, overrides: Overrides, is_nested: bool, progress: Progress) -> Result<Self> {
        let (format, file) = Format::of(files, path, is_nested)?;
        let sequence = match format {
            Format::Row => return row::read(files, &file, overrides, progress),
            Format::Nerf => nerf::read(files, &file, progress)?,
            Format::Colmap => colmap::read(files, &file, progress)?,
            Format::Bop => bop::read(files, &file, progress)?,
            Format::Tum => tum::read(files, &file, progress)?,
        };
        Ok(Self { files: files.clone(), views: sequence.views(files, overrides)?, table: None, question: None })
    }
}
