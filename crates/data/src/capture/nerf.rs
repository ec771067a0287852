//! The `transforms.json` of nerfstudio and instant-ngp. Poses are from camera to world with OpenGL's axes, and the
//! principal point is measured from the picture's corner.

use std::path::{Path, PathBuf};

use glam::{Affine3A, Mat4, Vec2};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use worldflow_core::rows::Fields;
use worldflow_core::{InFile, Progress, Result};
use worldflow_geometry::flip_axes;

use super::Files;
use super::frame::{Frame, Sequence, as_stored, existing, notice};
use super::lens::{Distortion, Lens};

const LAST_ROW: [f32; 4] = [0.0, 0.0, 0.0, 1.0];
/// The order of nerfstudio's `distortion_params`.
const LISTED: [&str; 6] = ["k1", "k2", "k3", "k4", "p1", "p2"];

#[derive(Deserialize)]
struct Transforms {
    frames: Vec<Fields>,
    #[serde(flatten)]
    shared: Fields,
}

/// A frame's own fields, then those that all frames share.
struct Settings<'a>([&'a Fields; 2]);

pub(super) fn read(files: &Files, file: &Path, progress: Progress) -> Result<Sequence> {
    let (Transforms { frames, shared }, folder) = (files.json(file)?, file.parent().unwrap_or(file));
    let in_frame = |number: usize| move |fault: String| format!("frame {number}: {fault}");
    let listed = frames.iter().zip(1..).map(|(own, number)| {
        let settings = Settings([own, &shared]);
        Ok((settings.image(files, folder).map_err(in_frame(number))?, settings, number))
    });
    let listed =
        existing(files, file, listed.collect::<Result<Vec<_>, String>>().in_file(file)?, |one| &one.0, progress)?;
    let frames = listed
        .into_iter()
        .map(|(image, settings, number)| settings.frame(files, image, folder).map_err(in_frame(number)));
    let mut frames = frames.collect::<Result<Vec<Frame>, String>>().in_file(file)?;
    let absent = frames.iter_mut().filter_map(|frame| frame.depth.take_if(|(depth, _)| !files.is_file(depth))).count();
    if absent > 0 {
        notice(file, &format!("{absent} of its depth maps are not there"), progress);
    }
    Ok(Sequence { is_metric: frames.iter().any(|frame| frame.depth.is_some()), frames })
}

impl Settings<'_> {
    fn frame(&self, files: &Files, image: PathBuf, folder: &Path) -> Result<Frame, String> {
        let depth = self.path("depth_file_path", folder)?.or(self.path("depth_path", folder)?);
        // Both are in metres to a unit.
        let unit = self.get::<f32>("integer_depth_scale")?.or(self.get("depth_unit_scale_factor")?);
        if depth.is_some() && unit.is_some_and(|unit| !(unit > 0.0 && unit.is_normal())) {
            return Err("the scale of its depth must be above 0".into());
        }
        let depth = depth.map(|depth| (depth, unit.map(f32::recip)));
        Ok(Frame { lens: self.lens(files, &image)?, pose: self.pose()?, image, depth })
    }

    /// The original NeRF's paths have no extension.
    fn image(&self, files: &Files, folder: &Path) -> Result<PathBuf, String> {
        let path = self.path("file_path", folder)?.ok_or("it has no `file_path`")?;
        let mut paths = ["", "png", "jpg", "jpeg", "JPG"].into_iter().map(|ending| path.with_added_extension(ending));
        Ok(paths.find(|path| files.is_file(path)).unwrap_or_else(|| path.clone()))
    }

    fn pose(&self) -> Result<Affine3A, String> {
        match self.get::<Vec<[f32; 4]>>("transform_matrix")?.as_deref() {
            Some(&[x, y, z] | &[x, y, z, LAST_ROW]) => {
                Ok(flip_axes(Affine3A::from_mat4(Mat4::from_cols_array_2d(&[x, y, z, LAST_ROW]).transpose())))
            }
            _ => Err("it needs a `transform_matrix` of 4 by 4, with [0, 0, 0, 1] as its last row".into()),
        }
    }

    fn lens(&self, files: &Files, image: &Path) -> Result<Lens, String> {
        let size = match self.get("w")?.zip(self.get("h")?) {
            Some((width, height)) => Vec2::new(width, height),
            None => as_stored(files, image).map_err(|error| error.to_string())?.0.as_vec2(),
        };
        let (across, down) = (self.focal("x", size.x)?, self.focal("y", size.y)?);
        let focal = across.or(down).zip(down.or(across)).ok_or("it has neither `fl_x` nor `camera_angle_x`")?;
        let centre = Vec2::new(self.get("cx")?.unwrap_or(size.x / 2.0), self.get("cy")?.unwrap_or(size.y / 2.0));
        Ok(Lens { focal: focal.into(), centre, size: Some(size.round().as_uvec2()), distortion: self.distortion()? })
    }

    fn focal(&self, axis: &str, side: f32) -> Result<Option<f32>, String> {
        let degrees = self.get::<f32>(&format!("{axis}_fov"))?;
        let angle = self.get(&format!("camera_angle_{axis}"))?.or(degrees.map(f32::to_radians));
        Ok(self.get(&format!("fl_{axis}"))?.or(angle.map(|angle| side / 2.0 / (angle / 2.0).tan())))
    }

    fn distortion(&self) -> Result<Distortion, String> {
        let unreadable = |kind: &str| format!("its camera is {kind}, which cannot be read; undistort the pictures");
        let is_set = |name: &&str| self.get::<Value>(name).is_ok_and(|value| value.is_some_and(|value| value != false));
        if let Some(name) = ["latlong", "equirectangular", "ftheta_p0"].into_iter().find(is_set) {
            return Err(unreadable(&format!("one with `{name}`")));
        }
        let (is_fisheye, names): (bool, &[&str]) = match self.get::<String>("camera_model")?.as_deref() {
            model if model == Some("OPENCV_FISHEYE") || is_set(&"is_fisheye") => (true, &["k1", "k2", "k3", "k4"]),
            None | Some("OPENCV" | "PINHOLE" | "SIMPLE_PINHOLE" | "RADIAL" | "SIMPLE_RADIAL") => {
                (false, &["k1", "k2", "p1", "p2", "k3"])
            }
            Some("FULL_OPENCV") => (false, &["k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"]),
            Some(model) => return Err(unreadable(model)),
        };
        let listed = self.get::<[f32; 6]>("distortion_params")?;
        let in_list = |name: &str| Some(listed?[LISTED.iter().position(|own| *own == name)?]);
        let coefficients = names.iter().map(|name| Ok(in_list(name).or(self.get(name)?).unwrap_or(0.0)));
        Ok(Distortion::new(is_fisheye, &coefficients.collect::<Result<Vec<f32>, String>>()?))
    }

    /// The scripts write backslashes on Windows.
    fn path(&self, name: &str, folder: &Path) -> Result<Option<PathBuf>, String> {
        Ok(self.get::<String>(name)?.map(|path| folder.join(path.replace('\\', "/").trim_start_matches("./"))))
    }

    fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, String> {
        let value = self.0.iter().filter_map(|fields| fields.get(name)).find(|value| !value.is_null());
        value.map(T::deserialize).transpose().map_err(|error| format!("`{name}`: {error}"))
    }
}
