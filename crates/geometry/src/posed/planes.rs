//! The large flat surfaces of one view, by RANSAC.

use glam::{Affine3A, Mat3A, Vec3A};
use rand::seq::IndexedRandom;
use worldflow_core::Seed;

use super::depth_image::DepthImage;

const MOST_PLANES: usize = 6;
const POINTS: usize = 3000;
const TRIES: usize = 48;
/// The least share of a picture that a plane covers.
const LEAST_SHARE: f32 = 0.02;
/// Normals are taken from neighbours this many pixels away, since those of adjacent pixels are mostly noise.
const NORMAL_REACH: u32 = 4;

/// The points `p` with `normal · p = offset`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Plane {
    pub normal: Vec3A,
    pub offset: f32,
}

/// A plane with the points that lie on it. Its normal is towards the camera.
#[derive(Clone)]
pub(super) struct Patch {
    pub plane: Plane,
    pub points: Vec<Vec3A>,
    /// The share of the picture that it covers, in which the middle counts for more.
    pub share: f32,
}

impl Plane {
    pub fn through(point: Vec3A, normal: Vec3A) -> Self {
        Self { normal, offset: normal.dot(point) }
    }

    #[inline]
    pub fn height(&self, point: Vec3A) -> f32 {
        self.normal.dot(point) - self.offset
    }

    pub fn transformed(&self, transform: &Affine3A) -> Self {
        let point = transform.transform_point3a(self.normal * self.offset);
        Self::through(point, transform.transform_vector3a(self.normal).normalize())
    }

    /// The least-squares plane of `points`, which lie near this one. Along a direction in which they do not spread, it
    /// keeps this one's slope.
    pub fn refitted(&self, points: &[Vec3A]) -> Self {
        let centre = points.iter().sum::<Vec3A>() / points.len() as f32;
        let (across, along) = self.normal.any_orthonormal_pair();
        let (mut moments, mut sums) = (Mat3A::IDENTITY * 1e-4 * points.len() as f32, Vec3A::ZERO);
        for offset in points.iter().map(|point| point - centre) {
            let place = Vec3A::new(offset.dot(across), offset.dot(along), 0.0);
            moments += Mat3A::from_cols(place * place.x, place * place.y, Vec3A::ZERO);
            sums += place * offset.dot(self.normal);
        }
        let slopes = moments.inverse() * sums;
        let normal = (self.normal - across * slopes.x - along * slopes.y).try_normalize();
        normal.map_or(*self, |normal| Self::through(centre, normal))
    }
}

impl Patch {
    pub fn centre(&self) -> Vec3A {
        self.points.iter().sum::<Vec3A>() / self.points.len() as f32
    }

    pub fn transformed(&self, transform: &Affine3A) -> Self {
        let points = self.points.iter().map(|&point| transform.transform_point3a(point)).collect();
        Self { plane: self.plane.transformed(transform), points, share: self.share }
    }
}

struct SurfacePoint {
    point: Vec3A,
    normal: Vec3A,
    weight: f32,
}

impl SurfacePoint {
    fn lies_on(&self, plane: &Plane) -> bool {
        plane.height(self.point).abs() < 0.006 + 0.006 * self.point.z && plane.normal.dot(self.normal) > 0.7
    }
}

/// In the camera's frame, the largest first.
pub(super) fn find(depth: &DepthImage) -> Vec<Patch> {
    let surface_point = |(pixel, point): (usize, Vec3A)| {
        let (at, reach) = (depth.image_point(pixel), NORMAL_REACH as f32 / depth.size.as_vec2());
        let span = |step| Some(depth.point(depth.pixel(at + step))? - depth.point(depth.pixel(at - step))?);
        let normal = span(reach.with_x(0.0))?.cross(span(reach.with_y(0.0))?).try_normalize()?;
        Some(SurfacePoint { point, normal, weight: 1.0 - 1.5 * (at - 0.5).length_squared() })
    };
    let mut left: Vec<SurfacePoint> = depth.sample(POINTS).filter_map(surface_point).collect();
    let (total, rng) = (left.iter().map(|one| one.weight).sum::<f32>(), &mut Seed::new(0).rng());
    let mut patches = Vec::new();
    while patches.len() < MOST_PLANES {
        let support = |plane: &Plane, stride: usize| -> Vec<Vec3A> {
            left.iter().step_by(stride).filter(|one| one.lies_on(plane)).map(|one| one.point).collect()
        };
        let grown = |plane: Plane, stride| (0..3).fold(plane, |plane, _| plane.refitted(&support(&plane, stride)));
        let tries = left.sample(rng, TRIES).map(|one| grown(Plane::through(one.point, one.normal), 6));
        let Some(plane) = tries.max_by_key(|plane| support(plane, 3).len()).map(|plane| grown(plane, 1)) else { break };
        let own: Vec<SurfacePoint> = left.extract_if(.., |one| one.lies_on(&plane)).collect();
        let share = own.iter().map(|one| one.weight).sum::<f32>() / total;
        if share < LEAST_SHARE || own.len() < 16 {
            break;
        }
        patches.push(Patch { plane, points: own.iter().map(|one| one.point).collect(), share });
    }
    patches
}
