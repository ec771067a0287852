//! Boxes in an image.

use glam::Vec2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub low: Vec2,
    pub high: Vec2,
}

impl Bounds {
    /// From its centre and size.
    #[inline]
    pub fn around([x, y, width, height]: [f32; 4]) -> Self {
        let (middle, half) = (Vec2::new(x, y), Vec2::new(width, height) / 2.0);
        Self { low: middle - half, high: middle + half }
    }

    #[inline]
    pub fn middle(self) -> Vec2 {
        self.low.midpoint(self.high)
    }

    #[inline]
    pub fn size(self) -> Vec2 {
        (self.high - self.low).max(Vec2::ZERO)
    }

    /// Their IoU: the area of the intersection over that of the union.
    #[inline]
    pub fn overlap(self, other: Self) -> f32 {
        let intersection = self.intersection(other);
        intersection / (self.area() + other.area() - intersection).max(f32::MIN_POSITIVE)
    }

    /// The share of the smaller that lies in the larger.
    #[inline]
    pub fn containment(self, other: Self) -> f32 {
        self.intersection(other) / self.area().min(other.area()).max(f32::MIN_POSITIVE)
    }

    #[inline]
    pub fn area(self) -> f32 {
        self.size().element_product()
    }

    #[inline]
    fn intersection(self, other: Self) -> f32 {
        Self { low: self.low.max(other.low), high: self.high.min(other.high) }.area()
    }
}
