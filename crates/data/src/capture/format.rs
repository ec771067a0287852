//! Tells a capture's format from its file or its folder.

use std::path::{Path, PathBuf};

use worldflow_core::rows::Fields;
use worldflow_core::{Error, Result};

use super::{Files, colmap};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Format {
    Row,
    Nerf,
    Colmap,
    Bop,
    Tum,
}

/// The first that a folder has is read. COLMAP comes after them, since others are often made from its models.
const MAIN_FILES: [(Format, &str); 5] = [
    (Format::Row, "capture.json"),
    (Format::Nerf, "transforms.json"),
    (Format::Nerf, "transforms_train.json"),
    (Format::Bop, "scene_camera.json"),
    (Format::Tum, "rgb.txt"),
];

const KNOWN: &str = "a capture.json, a transforms.json, a COLMAP model (cameras and images, as .bin or .txt), \
                     a BOP scene (scene_camera.json) or a TUM sequence (rgb.txt)";

impl Format {
    /// The format and its main file. With `skips_rows`, a folder's `capture.json` is passed over.
    pub(super) fn of(files: &Files, path: &Path, skips_rows: bool) -> Result<(Self, PathBuf)> {
        let is_file = files.is_file(&files.canonical(path)?);
        let is_json = is_file && path.extension().is_some_and(|own| own.eq_ignore_ascii_case("json"));
        let found = match Self::by_name(files, path, skips_rows) {
            Some(found) => found,
            None if !is_json => return Err(Error::file(path, format!("is no capture; give {KNOWN}"))),
            None if files.json::<Fields>(path)?.contains_key("frames") => (Self::Nerf, path.into()),
            None => (Self::Row, path.into()),
        };
        if skips_rows && found.0 == Self::Row {
            return Err(Error::file(path, "is named by a capture.json, so it must be of another format"));
        }
        Ok(found)
    }

    /// The same, as far as the names of files tell.
    pub fn by_name(files: &Files, path: &Path, skips_rows: bool) -> Option<(Self, PathBuf)> {
        let model = || Some((Self::Colmap, colmap::find(files, path)?));
        if files.is_dir(path) {
            let mut mains = MAIN_FILES.into_iter().map(|(format, name)| (format, path.join(name)));
            return mains
                .find(|(format, file)| files.is_file(file) && !(skips_rows && *format == Self::Row))
                .or_else(model);
        }
        let main =
            |format, name: &str| Some((format, path.with_file_name(name))).filter(|(_, file)| files.is_file(file));
        match path.file_name()?.to_str()? {
            name @ "capture.json" => main(Self::Row, name),
            name if name.starts_with("transforms") && name.ends_with(".json") => main(Self::Nerf, name),
            "scene_camera.json" | "scene_gt.json" | "scene_gt_info.json" => main(Self::Bop, "scene_camera.json"),
            "rgb.txt" | "depth.txt" | "groundtruth.txt" => main(Self::Tum, "rgb.txt"),
            _ => model(),
        }
    }
}
