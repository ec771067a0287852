//! What a ray sees: the nearest surface, lit by one lamp that casts shadows and by light from all around.

use glam::Vec3A;
use serde::{Deserialize, Serialize};

use super::Ray;
use super::body::Body;

/// How far a shadow ray starts from its surface, so that it does not meet that surface again.
const SHADOW_OFFSET: f32 = 6e-4;
/// The exponent of a highlight: the higher, the smaller.
const SHININESS: i32 = 48;

/// The light of a room, in linear colours.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Light {
    /// The unit direction towards the lamp, which is far away.
    pub towards: Vec3A,
    pub lamp: Vec3A,
    pub ambient: Vec3A,
}

/// Everything that a camera could see.
pub struct RayScene<'a> {
    /// The table, floor and walls. It casts no shadow on anything that stands on the table.
    pub room: &'a Body,
    /// What stands on the table or beside it, starting with the objects in their order.
    pub props: Vec<&'a Body>,
    /// How many of the props are objects, and so get an instance id.
    pub objects: usize,
    pub light: Light,
}

/// What one ray brings back.
#[derive(Clone, Copy, Default)]
pub struct RaySample {
    /// Linear.
    pub colour: Vec3A,
    /// In lengths of the ray's direction; 0 if it met nothing.
    pub distance: f32,
    /// `i + 1` on object `i`, and 0 on anything else.
    pub instance: u8,
}

impl RayScene<'_> {
    /// What a ray sees of the room and of the props listed in `candidates`, which must hold every prop that it meets.
    pub fn sample(&self, mut ray: Ray, candidates: impl Iterator<Item = usize>) -> RaySample {
        let mut nearest = None;
        for index in candidates {
            if let Some(hit) = self.props[index].hit(&ray) {
                ray = ray.until(hit.distance);
                nearest = Some((hit, if index < self.objects { index as u8 + 1 } else { 0 }));
            }
        }
        let Some((hit, instance)) = self.room.hit(&ray).map(|hit| (hit, 0)).or(nearest) else {
            return RaySample { colour: self.light.ambient, ..RaySample::default() };
        };
        let (normal, colour) = hit.surface(&ray);
        let point = ray.origin + ray.direction * hit.distance;
        let to_eye = -ray.direction.normalize();

        // Light from all around is stronger from above and from the camera's side, so that shapes show in shadow too.
        let mut seen = colour * self.light.ambient * (0.6 + 0.2 * normal.z + 0.4 * normal.dot(to_eye).max(0.0));
        let facing = normal.dot(self.light.towards);
        if facing > 0.0 && !self.is_shadowed(point + normal * SHADOW_OFFSET) {
            let highlight = normal.dot((self.light.towards + to_eye).normalize()).max(0.0).powi(SHININESS);
            seen += self.light.lamp * (colour * facing + hit.face.material.gloss * highlight);
        }
        RaySample { colour: seen, distance: hit.distance, instance }
    }

    pub fn is_shadowed(&self, point: Vec3A) -> bool {
        let ray = Ray::new(point, self.light.towards);
        (point.z < 0.0 && self.room.blocks(&ray)) || self.props.iter().any(|prop| prop.blocks(&ray))
    }

    /// Whether a prop stands between two points.
    pub fn hides(&self, point: Vec3A, eye: Vec3A) -> bool {
        let ray = Ray::new(eye, point - eye).until(1.0);
        self.props.iter().any(|prop| prop.blocks(&ray))
    }
}
