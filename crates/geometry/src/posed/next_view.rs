//! The camera pose from which most of the open space shows.

use glam::{Affine3A, Mat3A, Vec2, Vec3A};
use rayon::prelude::*;

use super::shapes::span;
use super::tabletop::Tabletop;
use crate::Projection;

const AZIMUTHS: i32 = 24;
/// Degrees above the table. Detectors know objects best from the side, so of two equal views the lower is chosen.
const ELEVATIONS: [f32; 3] = [40.0, 55.0, 70.0];
/// The metres from what it looks at between which a camera is placed.
const DISTANCES: std::ops::Range<f32> = 0.7..1.6;
/// A camera keeps this far from a wall.
const CLEARANCE: f32 = 0.1;
/// The height at which a place must show, and the most places that are tried.
const HEIGHT: f32 = 0.02;
const MOST_PLACES: usize = 300;
/// A place counts only if it is this far inside the picture's edges, as a share of the picture.
const BORDER: f32 = 0.05;

#[derive(Clone, Copy, Debug)]
pub struct NextPose {
    /// From the camera to the table's frame.
    pub pose: Affine3A,
    /// Degrees to the right of the table's front.
    pub azimuth: f32,
    /// Of the open space, which it should show.
    pub share: f32,
}

/// `open` are cells, `heights` is the height map, and `lens` is the camera that will take the view.
pub(super) fn next_pose(table: &Tabletop, heights: &[f32], open: &[usize], lens: &Projection) -> Option<NextPose> {
    let grid = &table.grid;
    let on_top = |&cell: &usize| Vec3A::from(grid.position(cell).extend(heights[cell] + HEIGHT));
    let places: Vec<Vec3A> = open.iter().step_by(open.len() / MOST_PLACES + 1).map(on_top).collect();
    let (low, high) = span(places.first().map(|_| &places)?.iter().map(|place| place.truncate()));
    let distance = ((high - low).length() + 0.3) * lens.focal.min_element();
    let tallest = heights.iter().copied().fold(0.0, f32::max);
    let is_clear = |place: Vec3A, camera: Vec3A| {
        let step = (camera - place) / (camera - place).truncate().length().max(0.05) * grid.cell;
        let mut ray = (2..200).map(|steps| place + step * steps as f32).take_while(|point| point.z < tallest);
        ray.all(|point| grid.cell_at(point.truncate()).is_none_or(|cell| heights[cell] < point.z))
    };
    let candidate = |(target, turn, elevation): (Vec2, i32, f32)| {
        let azimuth = 360.0 * turn as f32 / AZIMUTHS as f32;
        let (around, up) = (
            Vec2::from_angle(azimuth.to_radians()).rotate(-table.right.perp()),
            Vec2::from_angle(elevation.to_radians()),
        );
        let back = Vec3A::from((around * up.x).extend(up.y));
        let position = Vec3A::from(target.extend(0.0)) + back * distance.clamp(DISTANCES.start, DISTANCES.end);
        table.walls.iter().all(|wall| wall.distance(position.truncate()) > CLEARANCE).then_some(())?;
        let right = Vec3A::Z.cross(back).normalize();
        let pose = Affine3A { matrix3: Mat3A::from_cols(right, right.cross(back), -back), translation: position };
        let camera = lens.with_pose(pose);
        let is_framed = |place: Vec3A| {
            camera.framed(camera.local(place)).is_some_and(|at| (at - 0.5).abs().max_element() < 0.5 - BORDER)
        };
        let shown = places.iter().filter(|&&place| is_framed(place) && is_clear(place, position)).count();
        Some(NextPose { pose, azimuth, share: shown as f32 / places.len() as f32 })
    };
    // The space may be too scattered for one picture, so the camera also tries looking at parts of it.
    let targets = [low.midpoint(high)]
        .into_iter()
        .chain(places.iter().step_by(places.len() / 4 + 1).map(|place| place.truncate()));
    let turns = || (0..AZIMUTHS).map(|turn| if turn % 2 == 0 { -turn / 2 } else { turn / 2 + 1 });
    let tries = targets
        .flat_map(|target| ELEVATIONS.into_iter().flat_map(move |up| turns().map(move |turn| (target, turn, up))));
    let all: Vec<NextPose> = Vec::from_iter(tries).into_par_iter().filter_map(candidate).collect();
    all.into_iter().rev().max_by(|one, other| one.share.total_cmp(&other.share)).filter(|best| best.share > 0.0)
}
