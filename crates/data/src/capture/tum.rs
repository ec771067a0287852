//! A sequence of the TUM RGB-D benchmark. Pictures, depth and poses each have their own times. Poses are from camera to
//! world, in metres, with OpenCV's conventions.

use std::path::{Path, PathBuf};

use glam::{Affine3A, DVec3, Quat, UVec2, Vec3};
use worldflow_core::{Error, InFile, Progress, Result};

use super::Files;
use super::frame::{Frame, Sequence, existing, notice, only_first, rotation};
use super::lens::Lens;
use super::text::{numbers, records};

const DEPTH_SCALE: f32 = 5000.0;
/// The most seconds between records of one moment, as in the benchmark's own tools.
const SAME_MOMENT: f64 = 0.02;
/// The most seconds between two poses that are interpolated. Tracking is lost for longer in some sequences.
const LONGEST_GAP: f64 = 0.2;

/// The published fx, fy, cx and cy of each sensor's colour camera, and its distortion.
const SENSORS: [([&str; 2], [f32; 4], [f32; 5]); 3] = [
    (["freiburg1", "fr1"], [517.3, 516.5, 318.6, 255.3], [0.2624, -0.9531, -0.0054, 0.0026, 1.1633]),
    (["freiburg2", "fr2"], [520.9, 521.0, 325.1, 249.7], [0.2312, -0.7849, -0.0033, -0.0001, 0.9172]),
    (["freiburg3", "fr3"], [535.4, 539.2, 320.1, 247.6], [0.0; 5]),
];
const DEFAULT_INTRINSICS: [f32; 4] = [525.0, 525.0, 319.5, 239.5];
const SIZE: UVec2 = UVec2::new(640, 480);

/// In order of time, which is in seconds.
type Timed<T> = Vec<(f64, T)>;

/// `list` is the `rgb.txt`.
pub(super) fn read(files: &Files, list: &Path, progress: Progress) -> Result<Sequence> {
    let images = existing(files, list, listed(files, list)?, |(_, image)| image, progress)?;
    let (depth_list, truth) = (list.with_file_name("depth.txt"), list.with_file_name("groundtruth.txt"));
    let mut depths = if files.is_file(&depth_list) { listed(files, &depth_list)? } else { Vec::new() };
    depths.retain(|(_, depth)| files.is_file(depth));
    let poses = files.is_file(&truth).then(|| trajectory(files, &truth)).transpose()?;
    let (lens, count) = (lens(files, list, progress)?, images.len());
    let frame = |(time, image): (f64, PathBuf)| {
        let pose = poses.as_ref().map_or(Some(Affine3A::IDENTITY), |poses| pose_at(poses, time))?;
        Some(Frame { image, depth: nearest(&depths, time).map(|depth| (depth.clone(), Some(DEPTH_SCALE))), lens, pose })
    };
    let mut frames = Vec::from_iter(images.into_iter().filter_map(frame));
    if frames.is_empty() {
        return Err(Error::file(truth, "has no pose at the time of any picture in rgb.txt"));
    }
    if frames.iter().any(|frame| frame.depth.is_some()) {
        frames.retain(|frame| frame.depth.is_some());
    } else if files.is_file(&depth_list) {
        notice(&depth_list, "no depth map is there for the time of any picture", progress);
    }
    if poses.is_none() {
        frames = only_first(list, frames, "there is no groundtruth.txt beside it", progress);
    } else if frames.len() < count {
        let text = format!("{} of its pictures have no pose or no depth, and are left out", count - frames.len());
        notice(list, &text, progress);
    }
    Ok(Sequence { frames, is_metric: true })
}

fn listed(files: &Files, list: &Path) -> Result<Timed<PathBuf>> {
    timed(files, list, |line| {
        let ([time], name) =
            numbers(line).filter(|(_, name)| !name.is_empty()).ok_or("it must be a time and a file")?;
        Ok((time, list.with_file_name(name)))
    })
}

fn trajectory(files: &Files, file: &Path) -> Result<Timed<(Quat, Vec3)>> {
    timed(files, file, |line| {
        let ([time, x, y, z, quaternion @ ..], _) =
            numbers::<8>(line).ok_or("it must be the numbers timestamp tx ty tz qx qy qz qw")?;
        Ok((time, (rotation(quaternion)?, DVec3::new(x, y, z).as_vec3())))
    })
}

fn timed<T>(files: &Files, file: &Path, parse: impl Fn(&str) -> Result<(f64, T), String>) -> Result<Timed<T>> {
    let mut records = records(files, file, |_, line| parse(line))?;
    records.sort_by(|one, other| one.0.total_cmp(&other.0));
    Ok(records)
}

/// The records just before and after `time`, or the one that there is.
fn around<T>(records: &[(f64, T)], time: f64) -> &[(f64, T)] {
    let after = records.partition_point(|(own, _)| *own < time);
    &records[after.saturating_sub(1)..records.len().min(after + 1)]
}

fn nearest<T>(records: &[(f64, T)], time: f64) -> Option<&T> {
    let gaps = around(records, time).iter().map(|(own, record)| ((own - time).abs(), record));
    gaps.filter(|(gap, _)| *gap <= SAME_MOMENT).min_by(|one, other| one.0.total_cmp(&other.0)).map(|(_, record)| record)
}

fn pose_at(poses: &[(f64, (Quat, Vec3))], time: f64) -> Option<Affine3A> {
    let (rotation, position) = match *around(poses, time) {
        [(start, from), (end, to)] if end - start <= LONGEST_GAP => {
            let share = ((time - start) / (end - start)) as f32;
            (from.0.slerp(to.0, share), from.1.lerp(to.1, share))
        }
        _ => *nearest(poses, time)?,
    };
    Some(Affine3A::from_rotation_translation(rotation, position))
}

/// The format has no intrinsics, but the list's header or its folder names the sensor.
fn lens(files: &Files, list: &Path, progress: Progress) -> Result<Lens> {
    let (text, path) = (files.text(list).in_file(list)?, std::path::absolute(list).in_file(list)?);
    let folder = path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    let names = text.lines().take_while(|line| line.starts_with('#')).chain([&*folder]);
    let mut words = names.flat_map(|name| name.split(|letter: char| !letter.is_alphanumeric()));
    let sensor = words.find_map(|word| SENSORS.into_iter().find(|(names, ..)| names.contains(&word)));
    if sensor.is_none() {
        let text = "it names none of freiburg1, 2 and 3, so a Kinect's focal length of 525 pixels is assumed; \
                    for another camera, write a capture.json";
        notice(list, text, progress);
    }
    let (_, intrinsics, distortion) = sensor.unwrap_or(([""; 2], DEFAULT_INTRINSICS, [0.0; 5]));
    Ok(Lens::opencv(intrinsics, Some(SIZE), &distortion))
}
