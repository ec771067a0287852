//! Rays, and vectors as `obvhs` takes them.
//!
//! `obvhs` accepts several versions of `glam`, so a user's build may give it another than ours. Vectors therefore cross
//! over as arrays.

use glam::Vec3A;

#[derive(Clone, Copy)]
pub struct Ray {
    pub origin: Vec3A,
    pub direction: Vec3A,
    pub(super) cast: obvhs::ray::Ray,
}

impl Ray {
    #[inline]
    pub fn new(origin: Vec3A, direction: Vec3A) -> Self {
        Self { origin, direction, cast: obvhs::ray::Ray::new_inf(converted(origin), converted(direction)) }
    }

    /// The same, as far as so many lengths of its direction.
    #[inline]
    pub fn until(mut self, reach: f32) -> Self {
        self.cast.tmax = reach;
        self
    }

    pub fn reach(&self) -> f32 {
        self.cast.tmax
    }
}

#[inline]
pub(super) fn converted<To: From<[f32; 3]>>(vector: impl Into<[f32; 3]>) -> To {
    vector.into().into()
}
