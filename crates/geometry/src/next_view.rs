//! The direction from which one more photograph would settle most.

use glam::Vec2;
use worldflow_core::Bits;

use super::plane;

/// Degrees to the right of the table's front. From farther round, a picture no longer tells the front.
const AZIMUTHS: [f32; 5] = [0.0, -40.0, 40.0, -75.0, 75.0];

/// How far behind itself a usual occluder hides the table from a camera about 50 degrees above it, in centimetres.
const SHADOW: usize = 22;

/// The azimuth with a line of sight to the most `hidden` grid cells, and the share of them that it reveals.
pub fn next_view(hidden: &Bits, occluders: &Bits) -> Option<(f32, f32)> {
    let revealed = |azimuth: f32| {
        let step = Vec2::from_angle(azimuth.to_radians()).rotate(Vec2::NEG_Y) / 100.0;
        let is_blocked = |point| plane::cell_at(point).is_some_and(|cell| occluders.get(cell));
        let is_clear =
            |&cell: &usize| !(1..=SHADOW).any(|steps| is_blocked(plane::position(cell) + step * steps as f32));
        (azimuth, hidden.ones().filter(is_clear).count())
    };
    let (azimuth, cells) = AZIMUTHS.map(revealed).into_iter().rev().max_by_key(|&(_, cells)| cells)?;
    (cells > 0).then(|| (azimuth, cells as f32 / hidden.count_ones() as f32))
}
