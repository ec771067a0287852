//! The smallest object of a category, which is stood all over the table to find where one could hide.

use std::f32::consts::FRAC_PI_4;

use glam::{IVec2, Vec2, Vec3, Vec3Swizzles};

use super::layer::LEVELS;

/// The shares of a box's height at which it is probed.
const PROBED_HEIGHTS: [f32; 3] = [0.35, 0.65, 0.95];
/// The metres between the points of a footprint, if it is small.
const SPACING: f32 = 0.015;
/// The metres by which a footprint grows when its points are rounded to cells.
const ROUNDING: f32 = 0.005;

/// It stands on the origin, and is in metres.
#[derive(Clone, Debug)]
pub struct SmallestObject {
    pub(super) size: Vec3,
    /// The orientations in which it is tried, an eighth of a turn apart.
    turns: usize,
    footprint: Vec<Vec2>,
    pub(super) points: Vec<Vec3>,
    pub(super) tolerance: Tolerance,
}

/// What is allowed for errors in its shape and in the measurements.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tolerance {
    /// A view rules out a placement if it sees through this share of the points.
    pub shown: f32,
    /// The share of a footprint that may overlap other things.
    pub overlap: f32,
    /// A patch of fewer placements is taken for noise. An object that hides leaves more around it.
    pub fewest_placements: usize,
}

/// One orientation of it, in steps of the grid from its middle.
pub(super) struct Turned {
    pub footprint: Vec<IVec2>,
    /// Each with the bit of the nearest of the `LEVELS`.
    pub points: Vec<(IVec2, u8)>,
}

impl SmallestObject {
    /// One whose shape is known, as `points` that cover its outline evenly.
    pub fn with_shape(size: Vec3, is_round: bool, points: Vec<Vec3>) -> Self {
        let (turns, reach) = if is_round { (1, 1.15) } else { (8, 2.0) };
        let tolerance = Tolerance { shown: 0.3, overlap: 0.0, fewest_placements: 1 };
        Self { size, turns, footprint: footprint(size.xy(), ROUNDING, reach), points, tolerance }
    }

    /// One of any shape that fills much of a box, whose longer side is first.
    pub(super) fn in_box(size: Vec3) -> Self {
        let (turns, footprint) = (if size.x < 1.15 * size.y { 1 } else { 4 }, footprint(size.xy(), 0.01, 1.3));
        let points = footprint.iter().flat_map(|point| PROBED_HEIGHTS.map(|share| point.extend(share * size.z)));
        let tolerance = Tolerance { shown: 0.16, overlap: 0.05, fewest_placements: 5 };
        Self { size, turns, points: points.collect(), footprint, tolerance }
    }

    /// Its orientations, of which the first is along `axis`, on a grid whose cells have the side `cell`.
    pub(super) fn turned(&self, axis: Vec2, cell: f32) -> Vec<Turned> {
        let level = |height: f32| 1 << LEVELS.windows(2).filter(|two| two[0].midpoint(two[1]) < height).count();
        let turned = |turn: usize| {
            let way = axis.rotate(Vec2::from_angle(turn as f32 * FRAC_PI_4));
            let step = |point: Vec2| (way.rotate(point) / cell).round().as_ivec2();
            let points = self.points.iter().map(|point| (step(point.xy()), level(point.z))).collect();
            Turned { footprint: self.footprint.iter().copied().map(step).collect(), points }
        };
        (0..self.turns).map(turned).collect()
    }
}

/// Up to 28 points that cover a rectangle evenly, once its sides are less `inset`. A `reach` under √2 rounds its corners.
fn footprint(size: Vec2, inset: f32, reach: f32) -> Vec<Vec2> {
    let counts = (size / SPACING).round().as_ivec2().clamp(IVec2::ONE, IVec2::splat(7));
    let counts = if size.x < size.y { counts.with_x(counts.x.min(28 / counts.y)) } else { counts };
    let counts = counts.with_y(counts.y.min(28 / counts.x));
    let places = (0..counts.element_product()).map(|point| IVec2::new(point % counts.x, point / counts.x));
    let shares = places.map(|place| (2 * place + 1 - counts).as_vec2() / (counts - 1).max(IVec2::ONE).as_vec2());
    shares.filter(|share| share.length() < reach).map(|share| share * (size - inset).max(Vec2::ZERO) / 2.0).collect()
}
