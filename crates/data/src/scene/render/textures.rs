//! The pictures that are wrapped around an imported mesh.

use std::sync::Arc;

use glam::{Vec2, Vec3, Vec3A};
use image::RgbImage;

use crate::scene::mesh::GAMMA;

/// The pictures of one mesh, which built meshes do without. A textured face's pattern points are made by
/// [`Textures::point`], and its material's colour multiplies the picture's.
#[derive(Clone, Default)]
pub struct Textures(Arc<[RgbImage]>);

impl Textures {
    /// No picture may be empty.
    pub fn new(pictures: Vec<RgbImage>) -> Self {
        Self(pictures.into())
    }

    /// The pattern point of a place in a picture, measured from its top left in widths and heights.
    pub fn point(picture: Option<usize>, uv: Vec2) -> Vec3 {
        uv.extend(picture.map_or(0.0, |index| index as f32 + 1.0))
    }

    /// The linear colour at a pattern point; white where there is no picture. Pictures repeat.
    pub fn colour_at(&self, point: Vec3) -> Vec3A {
        let Some(picture) = ((point.z + 0.5) as usize).checked_sub(1).and_then(|index| self.0.get(index)) else {
            return Vec3A::ONE;
        };
        let texel = |uv: f32, texels: u32| ((uv.rem_euclid(1.0) * texels as f32) as u32).min(texels - 1);
        let stored = picture[(texel(point.x, picture.width()), texel(point.y, picture.height()))];
        Vec3A::from(stored.0.map(|channel| f32::from(channel) / 255.0)).powf(GAMMA)
    }
}
