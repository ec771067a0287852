//! What is kept of a view that has a camera.

use glam::Vec3A;
use image::RgbImage;
use worldflow_core::files::checksum;

use super::consistency;
use super::depth_image::DepthImage;
use super::planes::{self, Patch};
use crate::{DepthMap, Projection};

/// A view's camera, and its depth if that can be used: a pose with no scale does not fit any.
pub struct PosedView {
    pub(super) projection: Projection,
    pub(super) depth: Option<DepthImage>,
    /// In the world.
    pub(super) patches: Vec<Patch>,
    /// Equal for equal cameras and depths.
    pub(super) fingerprint: String,
}

impl PosedView {
    /// The error goes on from the view's name.
    pub fn new(projection: Projection, depth: Option<&DepthMap>, picture: &RgbImage) -> Result<Self, String> {
        let map = depth.filter(|_| projection.is_metric);
        let depth = map.map(|map| DepthImage::new(map, &projection));
        depth.iter().try_for_each(|depth| consistency::check_depth(depth, picture))?;
        let patches = depth.iter().flat_map(planes::find).map(|patch| patch.transformed(&projection.pose())).collect();
        let depths: Vec<u8> =
            depth.iter().flat_map(|all| all.points(4)).flat_map(|one| one.1.z.to_le_bytes()).collect();
        Ok(Self { fingerprint: format!("{projection:?} {}", checksum(&depths)), projection, depth, patches })
    }

    pub fn has_depth(&self) -> bool {
        self.depth.is_some()
    }

    pub(super) fn position(&self) -> Vec3A {
        self.projection.pose().translation
    }
}
