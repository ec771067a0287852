//! `cameras.txt` and `images.txt`.

use std::path::Path;

use glam::DVec2;
use worldflow_core::Result;

use super::Image;
use super::camera_model::CameraModel;
use crate::capture::Files;
use crate::capture::lens::Lens;
use crate::capture::text::{numbers, records, word};

const CAMERA: &str = "it must be CAMERA_ID MODEL WIDTH HEIGHT PARAMS";
const IMAGE: &str = "it must be IMAGE_ID QW QX QY QZ TX TY TZ CAMERA_ID NAME";

pub(super) fn cameras(files: &Files, file: &Path) -> Result<Vec<(u32, Lens)>> {
    records(files, file, |_, line| {
        let ([id], rest) = numbers(line).ok_or(CAMERA)?;
        let (model, rest) = word(rest);
        let (size, rest) = numbers::<2>(rest).ok_or(CAMERA)?;
        let parameters: Vec<f32> =
            rest.split_whitespace().map(|one| one.parse().or(Err(CAMERA))).collect::<Result<_, _>>()?;
        Ok((id as u32, CameraModel::find(model)?.lens(DVec2::from(size).as_uvec2(), &parameters)?))
    })
}

pub(super) fn images(files: &Files, file: &Path) -> Result<Vec<Image>> {
    let mut points_line = 0;
    let images = records(files, file, |number, line| {
        // Each image's line is followed by one of points, which may be blank, and which other writers leave out.
        if number == points_line && line.split_whitespace().next_back().is_some_and(|id| id.parse::<f64>().is_ok()) {
            return Ok(None);
        }
        points_line = number + 1;
        let ([_, pose @ .., camera], name) = numbers::<9>(line).filter(|(_, name)| !name.is_empty()).ok_or(IMAGE)?;
        Image::new(pose, camera as u32, name).map(Some)
    })?;
    Ok(images.into_iter().flatten().collect())
}
