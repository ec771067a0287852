//! The patch of table that a thing takes up. Things are never stacked, so they collide when their footprints do.

use glam::Vec2;

use super::assets::{Asset, Symmetry};
use super::record::{Pose, TableTop};

/// A disc for a round thing, and otherwise the rectangle around it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Footprint {
    centre: Vec2,
    /// The direction of the thing's own x axis.
    axis: Vec2,
    half: Vec2,
    /// The radius of the disc, or of the circle around the rectangle.
    reach: f32,
    round: bool,
}

impl Footprint {
    pub fn new(asset: &Asset, pose: Pose) -> Self {
        let (half, round) = (asset.size.truncate() / 2.0, asset.symmetry == Symmetry::Round);
        let reach = if round { half.max_element() } else { half.length() };
        Self { centre: pose.position, axis: Vec2::from_angle(pose.yaw), half, reach, round }
    }

    pub fn at(self, centre: Vec2) -> Self {
        Self { centre, ..self }
    }

    pub fn is_on(&self, table: TableTop) -> bool {
        let extent = Vec2::new(self.extent_along(Vec2::X), self.extent_along(Vec2::Y));
        (self.centre.abs() + extent).cmple(table.half()).all()
    }

    /// Whether the two come within `gap` of each other. Between rectangles the gap is measured along their sides.
    pub fn touches(&self, other: &Self, gap: f32) -> bool {
        let offset = other.centre - self.centre;
        if offset.length_squared() >= (self.reach + other.reach + gap).powi(2) {
            return false;
        }
        match (self.round, other.round) {
            (true, true) => true,
            (true, false) => other.touches(self, gap),
            (false, true) => {
                let local = Vec2::new(offset.dot(self.axis), offset.dot(self.axis.perp()));
                (local.abs() - self.half).max(Vec2::ZERO).length() < other.reach + gap
            }
            (false, false) => [self.axis, self.axis.perp(), other.axis, other.axis.perp()]
                .into_iter()
                .all(|axis| offset.dot(axis).abs() < self.extent_along(axis) + other.extent_along(axis) + gap),
        }
    }

    fn extent_along(&self, direction: Vec2) -> f32 {
        let local = Vec2::new(direction.dot(self.axis), direction.dot(self.axis.perp()));
        if self.round { self.reach } else { local.abs().dot(self.half) }
    }
}
