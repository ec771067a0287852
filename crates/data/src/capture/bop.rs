//! A scene of the BOP benchmark. Poses are from world to camera, in millimetres, with OpenCV's conventions.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use glam::{Affine3A, Mat3, Vec3};
use serde::Deserialize;
use worldflow_core::{Error, Progress, Result};

use super::Files;
use super::frame::{Frame, Sequence, existing, notice, only_first};
use super::lens::Lens;

/// Matrices are given row by row.
#[derive(Deserialize)]
struct Entry {
    #[serde(rename = "cam_K")]
    intrinsics: [f32; 9],
    #[serde(rename = "cam_R_w2c")]
    rotation: Option<[f32; 9]>,
    #[serde(rename = "cam_t_w2c")]
    translation: Option<Vec3>,
    /// Millimetres to a unit.
    depth_scale: Option<f32>,
}

pub(super) fn read(files: &Files, file: &Path, progress: Progress) -> Result<Sequence> {
    let entries: BTreeMap<u32, Entry> = files.json(file)?;
    if let Some((id, _)) = entries.iter().find(|(_, entry)| entry.depth_scale.is_some_and(|scale| scale <= 0.0)) {
        return Err(Error::file(file, format!("the `depth_scale` of image {id} must be above 0")));
    }
    let listed = entries.iter().map(|(&id, entry)| (entry.frame(files, file, id), entry.pose().is_some()));
    let listed = existing(files, file, listed.collect(), |(frame, _)| &frame.image, progress)?;
    let (posed, unposed): (Vec<_>, Vec<_>) = listed.into_iter().partition(|(_, has_pose)| *has_pose);
    let [mut frames, unposed] = [posed, unposed].map(|part| Vec::from_iter(part.into_iter().map(|(frame, _)| frame)));
    if frames.is_empty() {
        frames = only_first(file, unposed, "it has no `cam_R_w2c` and `cam_t_w2c`", progress);
    } else if !unposed.is_empty() {
        notice(file, &format!("{} of its pictures have no pose, and are left out", unposed.len()), progress);
    }
    Ok(Sequence { frames, is_metric: true })
}

impl Entry {
    fn frame(&self, files: &Files, file: &Path, id: u32) -> Frame {
        let named = |folder: &str, ending: &str| file.with_file_name(folder).join(format!("{id:06}.{ending}"));
        let find = |folder: &str| -> Option<PathBuf> {
            ["png", "jpg", "tif"].into_iter().map(|ending| named(folder, ending)).find(|path| files.is_file(path))
        };
        let [fx, _, cx, _, fy, cy, ..] = self.intrinsics;
        Frame {
            image: find("rgb").or_else(|| find("gray")).unwrap_or_else(|| named("rgb", "png")),
            depth: find("depth").map(|depth| (depth, Some(1000.0 / self.depth_scale.unwrap_or(1.0)))),
            lens: Lens::opencv([fx, fy, cx, cy], None, &[]),
            pose: self.pose().unwrap_or(Affine3A::IDENTITY),
        }
    }

    fn pose(&self) -> Option<Affine3A> {
        let rotation = Mat3::from_cols_array(&self.rotation?).transpose();
        Some(Affine3A::from_mat3_translation(rotation, self.translation? / 1000.0).inverse())
    }
}
