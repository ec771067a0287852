//! Straight lines past which there is no table.

use glam::Vec2;
use worldflow_core::Bits;

use super::Frame;
use super::grid::Grid;
use super::layer::Layer;
use super::shapes::{sides, simplified, span};

/// A wall is upright, and shows this far above the surface and beneath it, which nothing on the table does.
const WALL_HEIGHT: f32 = 0.08;
const UPRIGHT: f32 = 0.15;
/// The share of the surface that may lie behind a wall, by error.
const BEHIND_WALL: f32 = 0.01;
/// A straight edge strays by up to this many metres from its line. So many metres of it are seen, and such a share.
const CROOKED: f32 = 0.025;
const SHORTEST_EDGE: f32 = 0.3;
const SEEN_EDGE: f32 = 0.4;
/// The radians within which two sides are in line.
const IN_LINE: f32 = 0.12;

/// A stretch of wall or of straight edge, seen from above.
pub(super) struct Border {
    /// Towards the table.
    pub normal: Vec2,
    offset: f32,
    /// Where it starts and ends, along the normal's perpendicular.
    pub ends: (f32, f32),
}

impl Border {
    pub fn distance(&self, point: Vec2) -> f32 {
        self.normal.dot(point) - self.offset
    }

    pub fn shuts_out(&self, point: Vec2) -> bool {
        self.distance(point) < 0.0 && (self.ends.0..=self.ends.1).contains(&self.normal.perp_dot(point))
    }

    pub fn walls(frames: &[Frame], layers: &[Layer], surface: &[Vec2]) -> Vec<Self> {
        let patches = frames.iter().zip(layers).flat_map(|(frame, layer)| {
            let to_table = layer.to_table * frame.view.projection.pose().inverse();
            frame.view.patches.iter().map(move |patch| patch.transformed(&to_table))
        });
        let walls = patches.filter(|patch| patch.plane.normal.z.abs() < UPRIGHT).filter_map(|patch| {
            let (normal, beyond) = (patch.plane.normal.truncate().normalize(), |sign: f32| {
                patch.points.iter().filter(|point| sign * point.z > WALL_HEIGHT).count() >= 5
            });
            let (low, high) = span(patch.points.iter().map(|point| Vec2::splat(normal.perp_dot(point.truncate()))));
            let wall = Self {
                normal,
                offset: patch.plane.offset / patch.plane.normal.truncate().length(),
                ends: (low.x, high.x),
            };
            let behind = surface.iter().filter(|&&point| wall.distance(point) < -0.04).count();
            (beyond(1.0) && beyond(-1.0) && behind as f32 <= BEHIND_WALL * surface.len() as f32).then_some(wall)
        });
        walls.collect()
    }

    /// The sides of the seen surface's convex `hull` along which the views see past the table. One goes on along the
    /// next side if that is nearly in line, since it is taken to be no chance that the surface stops there.
    pub fn straight_edges(hull: &[Vec2], beyond: &Bits, grid: &Grid) -> Vec<Self> {
        let sides = Vec::from_iter(sides(&simplified(&[hull, &hull[..1]].concat(), CROOKED)));
        let edge = |side: usize| {
            let [before, (from, to), after] = [sides.len() - 1, 0, 1].map(|step| sides[(side + step) % sides.len()]);
            let normal = (to - from).try_normalize()?.perp();
            let is_seen = |step: &u8| {
                let outside = from.lerp(to, (f32::from(*step) + 0.5) / 100.0) - normal * CROOKED;
                grid.cell_at(outside).is_some_and(|cell| beyond.get(cell))
            };
            let seen = (0..100).filter(is_seen).count() as f32 / 100.0;
            let is_in_line = |(start, end): (Vec2, Vec2)| (end - start).angle_to(to - from).abs() < IN_LINE;
            let ends = [if is_in_line(after) { after.1 } else { to }, if is_in_line(before) { before.0 } else { from }];
            let ends = (normal.perp_dot(ends[0]) - CROOKED, normal.perp_dot(ends[1]) + CROOKED);
            (seen >= SEEN_EDGE && seen * from.distance(to) >= SHORTEST_EDGE).then_some(Self {
                normal,
                offset: normal.dot(from) - CROOKED / 2.0,
                ends,
            })
        };
        (0..sides.len()).filter_map(edge).collect()
    }
}
