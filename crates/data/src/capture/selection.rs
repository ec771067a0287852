//! Chooses a few sharp, well-spread frames of a long sequence.

use std::path::Path;

use glam::{Affine3A, Vec3A};
use rayon::prelude::*;
use worldflow_core::picture::{self, FilterType};

use super::Files;

/// The most frames that are decoded for each one that is chosen.
const COMPARED: usize = 4;
/// Sharpness is measured at no more than this size, at which a sensor's noise does not pass for detail.
const LONGEST_SIDE: u32 = 640;
/// Cameras that spread less than this stand in one place, and their directions tell them apart.
const LEAST_SPREAD: f32 = 0.3;
/// The weight of the place in the sequence, which decides only where poses are equal or absent.
const TIME_WEIGHT: f32 = 1e-3;

pub(super) struct Candidate<'a> {
    pub image: &'a Path,
    pub pose: Option<Affine3A>,
    pub has_depth: bool,
}

/// The places of at `most` so many frames, in order.
pub(super) fn select(files: &Files, frames: &[Candidate], most: usize) -> Vec<usize> {
    if frames.len() <= most {
        return (0..frames.len()).collect();
    }
    let distance = pose_distance(frames);
    let (picks, spacing) = farthest_points(frames.len(), most, &distance);
    let sharpest_near = |&pick: &usize| {
        // Within a third of the spacing, no two picks share a frame, and they stay apart.
        let mut near = Vec::from_iter((0..frames.len()).filter(|&at| at == pick || distance(pick, at) < spacing / 3.0));
        if near.len() == 1 {
            return pick;
        }
        near.sort_by(|&one, &other| distance(pick, one).total_cmp(&distance(pick, other)));
        // Reversed, so that the nearest wins a tie.
        let compared = near.into_iter().take(COMPARED).rev();
        compared.max_by_key(|&at| (frames[at].has_depth, sharpness(files, frames[at].image))).unwrap_or(pick)
    };
    let mut chosen: Vec<usize> = picks.par_iter().map(sharpest_near).collect();
    chosen.sort_unstable();
    chosen
}

/// Positions count in units of their own spread, since poses may have no scale.
fn pose_distance(frames: &[Candidate]) -> impl Fn(usize, usize) -> f32 + Sync {
    let poses = Vec::from_iter(frames.iter().map(|frame| frame.pose.filter(|pose| pose.is_finite())));
    let positions = Vec::from_iter(poses.iter().flatten().map(|pose| pose.translation));
    let count = positions.len().max(1) as f32;
    let middle = positions.iter().sum::<Vec3A>() / count;
    let spread = (positions.iter().map(|at| at.distance(middle)).sum::<f32>() / count).max(LEAST_SPREAD);
    let point = |pose: Affine3A| [(pose.translation - middle) / spread, pose.matrix3.z_axis];
    let points = Vec::from_iter(poses.into_iter().map(|pose| pose.map(point).unwrap_or_default()));
    move |one, other| {
        let time = one.abs_diff(other) as f32 / points.len() as f32;
        points[one][0].distance(points[other][0]) + points[one][1].distance(points[other][1]) + TIME_WEIGHT * time
    }
}

/// Farthest-point sampling from the first frame. Also gives the least distance between two picks.
fn farthest_points(count: usize, most: usize, distance: impl Fn(usize, usize) -> f32) -> (Vec<usize>, f32) {
    let mut gaps = Vec::from_iter((0..count).map(|at| (at, f32::INFINITY)));
    let (mut picks, mut spacing) = (Vec::new(), f32::INFINITY);
    while picks.len() < most {
        let Some(&(pick, gap)) = gaps.iter().rev().max_by(|one, other| one.1.total_cmp(&other.1)) else { break };
        gaps.retain(|&(at, _)| at != pick);
        gaps.iter_mut().for_each(|(at, gap)| *gap = gap.min(distance(pick, *at)));
        picks.push(pick);
        spacing = gap;
    }
    (picks, spacing)
}

/// The mean square of the Laplacian, in thousandths, if the picture can be read.
fn sharpness(files: &Files, image: &Path) -> Option<u64> {
    let image = files.picture(image).ok()?;
    let shrink = image.width().max(image.height()).div_ceil(LONGEST_SIDE).max(1);
    let [width, height] = [image.width(), image.height()].map(|side| side.div_ceil(shrink));
    let image = if shrink > 1 { picture::resize(&image, [width, height], FilterType::Box) } else { image };
    let green = |x, y| i64::from(image[(x, y)][1]);
    let laplacian = |x, y| 4 * green(x, y) - green(x - 1, y) - green(x + 1, y) - green(x, y - 1) - green(x, y + 1);
    let inner = (2..height).flat_map(|y| (2..width).map(move |x| (x - 1, y - 1)));
    let sum: u64 = inner.map(|(x, y)| laplacian(x, y).unsigned_abs().pow(2)).sum();
    (1000 * sum).checked_div(u64::from(width * height))
}
