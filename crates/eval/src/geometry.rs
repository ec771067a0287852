//! The cameras and depth of an evaluation's views, which are read only if the model is to be given them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use worldflow_core::files::{checksum, digest_of_file};
use worldflow_core::{Error, InFile, Result};
use worldflow_data::capture::CaptureFiles;
use worldflow_geometry::{Camera, DepthMap};

use super::evaluation_set::{EvaluationSet, Group, LabelledView, PictureSource};
use super::short;

/// The fields of a row that give them.
pub(super) const FIELDS: [&str; 4] = ["cameras", "depths", "depth_scale", "metric"];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum GeometrySource {
    /// The id of the generated scene that the picture is of.
    Scene(String),
    /// A camera, and a file of depth with any scale.
    Files(Option<Camera>, Option<(PathBuf, Option<f32>)>),
}

impl LabelledView {
    /// Its camera and depth, where it has them and the model is to be given them.
    pub fn geometry(&self) -> Result<(Option<Camera>, Option<DepthMap>)> {
        match (&self.geometry, &self.picture) {
            (Some(GeometrySource::Scene(scene)), PictureSource::Stored(dataset, key)) => {
                let (camera, depth) = (dataset.scene_named(scene)?.camera(key)?, dataset.depth(key)?);
                Ok((Some(camera), Some(DepthMap::from_millimetres(depth.width(), depth.height(), &depth)?)))
            }
            (Some(GeometrySource::Files(camera, depth)), _) => {
                Ok((camera.clone(), depth.as_ref().map(|(path, scale)| DepthMap::open(path, *scale)).transpose()?))
            }
            _ => Ok((None, None)),
        }
    }
}

impl EvaluationSet {
    /// Gives the hash of the files of depth, which the set's own hash leaves out.
    pub fn add_geometry(&mut self) -> Result<String> {
        for group in &mut self.groups {
            group.add_geometry(&self.root).map_err(|fault| Error::file(&self.path, fault))?;
        }
        let sources = Vec::from_iter(self.groups.iter().flat_map(|group| &group.views).flat_map(|view| &view.geometry));
        if sources.iter().all(|source| matches!(source, GeometrySource::Files(None, _))) {
            let reason = "has no `cameras`; `export questions --geometry` writes them, or leave out --geometry";
            return Err(Error::file(&self.path, reason));
        }
        let mut met = HashSet::new();
        let paths = Vec::from_iter(sources.into_iter().filter_map(|source| match source {
            GeometrySource::Files(_, Some((path, _))) if met.insert(path) => Some(path),
            _ => None,
        }));
        let digests = paths.par_iter().map(|path| digest_of_file(path).in_file(path)).collect::<Result<Vec<_>>>()?;
        Ok(short(checksum(digests.as_flattened())))
    }
}

impl Group {
    fn add_geometry(&mut self, root: &Path) -> Result<(), String> {
        let sources = match self.views.first().map(|view| &view.picture) {
            Some(PictureSource::Stored(dataset, _)) if dataset.annotations().is_some() => {
                return Err(
                    "was imported, which keeps no camera's pose; give --geometry the file that it came from".into()
                );
            }
            Some(PictureSource::Stored(..)) => vec![GeometrySource::Scene(self.scene.clone()); self.views.len()],
            _ => {
                // The row's pictures may be bytes, or in columns of other names, so their labels stand in for paths.
                let mut fields = self.geometry_fields.clone();
                fields.insert("images".into(), self.views.iter().map(|view| view.label.as_str()).collect());
                let files = CaptureFiles::from_row(&mut fields, root, &|_| ());
                let files = files.map_err(|fault| format!("question {}: {fault}", self.items[0].id))?;
                files.views.into_iter().map(|view| GeometrySource::Files(view.camera, view.depth)).collect()
            }
        };
        for (view, source) in self.views.iter_mut().zip(sources).filter(|(view, _)| view.is_evidence()) {
            view.geometry = Some(source);
        }
        Ok(())
    }
}
