//! How differently cameras look at the world.

use glam::Vec3A;

use crate::Projection;

/// Two cameras are nearly equal if what is a metre ahead of them is less than this far apart.
const NEARLY_EQUAL: f32 = 0.04;

/// The distance between two cameras is the mean between like points ahead of them, over how far ahead those are.
pub struct Spacing {
    /// A metre, or for poses with no scale, the width of the cameras' path.
    reach: f32,
}

impl Spacing {
    pub fn of(cameras: &[Projection]) -> Self {
        let positions = || cameras.iter().map(|camera| camera.pose().translation);
        let widest =
            || positions().flat_map(|one| positions().map(move |other| one.distance(other))).fold(1e-6, f32::max);
        Self { reach: if cameras.iter().all(|camera| camera.is_metric) { 1.0 } else { widest() } }
    }

    pub fn is_nearly_equal(&self, one: &Projection, other: &Projection) -> bool {
        self.distance(one, other) < NEARLY_EQUAL
    }

    /// The place of the nearest of `others`, and its distance.
    pub fn nearest(&self, camera: &Projection, others: &[Projection]) -> (usize, f32) {
        least(others.iter().map(|other| self.distance(camera, other)).enumerate())
    }

    /// The camera, from place `first` on, that is nearest to an earlier one, and that distance.
    pub fn most_crowded(&self, cameras: &[Projection], first: usize) -> (usize, f32) {
        least((first..cameras.len()).map(|place| (place, self.nearest(&cameras[place], &cameras[..place]).1)))
    }

    fn distance(&self, one: &Projection, other: &Projection) -> f32 {
        let gap = |local: Vec3A| one.pose().transform_point3a(local).distance(other.pose().transform_point3a(local));
        let points = [Vec3A::ZERO, Vec3A::new(0.5, 0.0, 1.0), Vec3A::new(-0.5, 0.0, 1.0)];
        points.iter().map(|point| gap(point * self.reach)).sum::<f32>() / 3.0 / self.reach
    }
}

fn least(distances: impl Iterator<Item = (usize, f32)>) -> (usize, f32) {
    distances.min_by(|one, other| one.1.total_cmp(&other.1)).unwrap_or((0, f32::INFINITY))
}
