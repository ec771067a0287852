//! A mesh that rays can be cast at.

use std::time::Duration;

use glam::{Vec3, Vec3A};
use obvhs::BvhBuildParams;
use obvhs::aabb::Aabb;
use obvhs::bvh2::Bvh2;
use obvhs::bvh2::builder::build_bvh2;
use obvhs::ray::RayHit;
use obvhs::rt_triangle::RtTriangle;

use super::Textures;
use super::ray::{Ray, converted};
use crate::scene::mesh::{Face, Mesh};

/// A mesh with a bounding volume hierarchy of its own. Adding a body to a world therefore cannot change which of
/// another body's faces a ray meets, and counterworlds agree exactly wherever they should.
pub struct Body {
    /// In the hierarchy's order, as are `triangles`.
    pub mesh: Mesh,
    textures: Textures,
    triangles: Vec<RtTriangle>,
    hierarchy: Bvh2,
    bounds: Aabb,
}

/// Where a ray meets a body.
#[derive(Clone, Copy)]
pub struct Hit<'a> {
    /// In lengths of the ray's direction.
    pub distance: f32,
    pub face: &'a Face,
    triangle: &'a RtTriangle,
    textures: &'a Textures,
}

impl Body {
    pub fn new(mesh: Mesh) -> Self {
        Self::textured(mesh, Textures::default())
    }

    pub fn textured(mesh: Mesh, textures: Textures) -> Self {
        let triangle = |face: &Face| {
            let [a, b, c] = face.corners.map(converted);
            RtTriangle::new(a, b, c)
        };
        let boxes: Vec<Aabb> = mesh.faces.iter().map(|face| triangle(face).aabb()).collect();
        let hierarchy = build_bvh2(&boxes, BvhBuildParams::fast_build(), &mut Duration::default());
        let faces: Vec<Face> = hierarchy.primitive_indices.iter().map(|&index| mesh.faces[index as usize]).collect();
        let (low, high) = mesh.bounds();
        let bounds = Aabb::new(converted(low), converted(high));
        Self { triangles: faces.iter().map(triangle).collect(), mesh: Mesh { faces }, textures, hierarchy, bounds }
    }

    /// The middle of the box around it.
    pub fn middle(&self) -> Vec3 {
        converted(self.bounds.center())
    }

    /// How far a point is from the box around it.
    pub fn distance_to(&self, point: Vec3) -> f32 {
        point.distance(point.clamp(converted(self.bounds.min), converted(self.bounds.max)))
    }

    /// The eight corners of the box around it.
    pub fn box_corners(&self) -> [Vec3A; 8] {
        std::array::from_fn(|corner| {
            let side = |axis: usize| [self.bounds.min, self.bounds.max][corner >> axis & 1][axis];
            Vec3A::new(side(0), side(1), side(2))
        })
    }

    #[inline]
    pub fn hit(&self, Ray { cast: ray, .. }: &Ray) -> Option<Hit<'_>> {
        if self.bounds.intersect_ray(ray) >= ray.tmax {
            return None;
        }
        let mut hit = RayHit::none();
        self.hierarchy.ray_traverse(*ray, &mut hit, |ray, index| self.triangles[index].intersect(ray)).then(|| {
            let index = hit.primitive_id as usize;
            let (face, triangle) = (&self.mesh.faces[index], &self.triangles[index]);
            Hit { distance: hit.t, face, triangle, textures: &self.textures }
        })
    }

    #[inline]
    pub fn blocks(&self, Ray { cast: ray, .. }: &Ray) -> bool {
        self.bounds.intersect_ray(ray) < ray.tmax
            && !self.hierarchy.ray_traverse_miss(*ray, |ray, index| self.triangles[index].intersect(ray))
    }
}

impl Hit<'_> {
    /// The normal on the ray's side of the face, and the colour there.
    pub fn surface(&self, ray: &Ray) -> (Vec3A, Vec3A) {
        let weights = self.triangle.compute_barycentric(&ray.cast);
        let blend = |[a, b, c]: [Vec3; 3]| a + (b - a) * weights.x + (c - a) * weights.y;
        let normal = Vec3A::from(blend(self.face.normals)).normalize_or_zero();
        // The flat face decides the side: near an outline, a smoothed normal can point away from the ray.
        let flat: Vec3A = converted(self.triangle.ng);
        let side = -(flat.dot(ray.direction) * flat.dot(normal)).signum();
        let point = blend(self.face.pattern_points);
        (normal * side, Vec3A::from(self.face.material.colour_at(point)) * self.textures.colour_at(point))
    }
}
