//! A sparse model of COLMAP. Poses are from world to camera with OpenCV's axes and no scale, and the principal point is
//! measured from the picture's corner. Where there are rigs and frames, the list of images still has each one's pose.

mod binary;
mod camera_model;
mod text;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use glam::{Affine3A, DVec3};
use worldflow_core::{InFile, Progress, Result};

use super::Files;
use super::frame::{Frame, Sequence, existing, notice, rotation};
use super::lens::Lens;

/// Where a model may be, from the folder that is given.
const MODEL_FOLDERS: [&str; 5] = ["", "sparse/0", "sparse", "0", "colmap/sparse/0"];
const MODEL_FILES: [&str; 5] = ["cameras", "images", "points3D", "rigs", "frames"];
const ENDINGS: [&str; 2] = ["bin", "txt"];

/// A picture that COLMAP has registered.
struct Image {
    name: String,
    camera: u32,
    pose: Affine3A,
}

impl Image {
    fn new([w, x, y, z, translation @ ..]: [f64; 7], camera: u32, name: &str) -> Result<Self, String> {
        let extrinsics =
            Affine3A::from_rotation_translation(rotation([x, y, z, w])?, DVec3::from(translation).as_vec3());
        Ok(Self { name: name.replace('\\', "/"), camera, pose: extrinsics.inverse() })
    }
}

/// The model's list of images, given a folder at or above it, or any of its files.
pub(super) fn find(files: &Files, path: &Path) -> Option<PathBuf> {
    let list = |folder: &Path, ending: &str| {
        let [cameras, images] = ["cameras", "images"].map(|name| folder.join(name).with_extension(ending));
        (files.is_file(&cameras) && files.is_file(&images)).then_some(images)
    };
    if files.is_dir(path) {
        return MODEL_FOLDERS
            .iter()
            .find_map(|folder| ENDINGS.iter().find_map(|ending| list(&path.join(folder), ending)));
    }
    let (name, ending) = path.file_name()?.to_str()?.split_once('.')?;
    list(path.parent()?, ending).filter(|_| MODEL_FILES.contains(&name) && ENDINGS.contains(&ending))
}

pub(super) fn read(files: &Files, list: &Path, progress: Progress) -> Result<Sequence> {
    let (lenses, mut images) = match list.extension().is_some_and(|ending| ending == "bin") {
        true => (binary::cameras(files, &list.with_file_name("cameras.bin"))?, binary::images(files, list)?),
        false => (text::cameras(files, &list.with_file_name("cameras.txt"))?, text::images(files, list)?),
    };
    // They are stored in no order, and a video's frames are named in theirs.
    images.sort_by(|one, other| one.name.cmp(&other.name));
    let whole = files.canonical(list)?;
    let model = whole.parent().unwrap_or(&whole);
    if model.ends_with("0") && files.is_dir(&model.with_file_name("1")) {
        notice(
            list,
            "COLMAP made several models, and this is only the first; name another's folder to read it",
            progress,
        );
    }
    let (folder, lenses) = (image_folder(files, model, &images), HashMap::<u32, Lens>::from_iter(lenses));
    let frame = |Image { name, camera, pose }| {
        let lens = *lenses.get(&camera).ok_or_else(|| format!("{name} has camera {camera}, which the model lacks"))?;
        Ok(Frame { image: folder.join(name), depth: None, lens, pose })
    };
    let frames = images.into_iter().map(frame).collect::<Result<Vec<Frame>, String>>().in_file(list)?;
    Ok(Sequence { frames: existing(files, list, frames, |frame| &frame.image, progress)?, is_metric: false })
}

/// The folder that the model's `project.ini` names, or else the nearest `images` beside or above it.
fn image_folder(files: &Files, model: &Path, images: &[Image]) -> PathBuf {
    let project = files.text(&model.join("project.ini")).unwrap_or_default();
    let named = project.lines().find_map(|line| line.strip_prefix("image_path=")).map(str::trim);
    let names = named.into_iter().chain(["images", ""]);
    let mut folders = names.flat_map(|name| model.ancestors().take(4).map(move |above| above.join(name)));
    let found = folders.find(|folder| images.iter().any(|image| files.is_file(&folder.join(&image.name))));
    found.unwrap_or_else(|| {
        model.ancestors().find(|above| above.ends_with("sparse")).unwrap_or(model).with_file_name("images")
    })
}
