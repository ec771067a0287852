//! Lens distortion in OpenCV's two models. Both act on slopes: x and y over z, in the camera's frame.

use glam::{Mat2, Vec2};

/// Newton's method needs three or four for a usual lens.
const MOST_STEPS: usize = 12;
const NUDGE: f32 = 1e-3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Distortion {
    None,
    /// Brown and Conrady's, with a rational radial part: k1, k2, p1, p2, k3, k4, k5, k6.
    Radial([f32; 8]),
    /// Kannala and Brandt's: k1 to k4.
    Fisheye([f32; 4]),
}

impl Distortion {
    pub fn new(radial: Option<&[f32]>, fisheye: Option<[f32; 4]>) -> Result<Self, &'static str> {
        let radial = radial.unwrap_or_default();
        let used = radial.iter().rposition(|&one| one != 0.0).map_or(0, |last| last + 1);
        match (used, fisheye) {
            _ if !radial.iter().chain(fisheye.iter().flatten()).all(|one| one.is_finite()) => {
                Err("its camera's distortion is not a list of numbers")
            }
            (0, fisheye) => Ok(fisheye.map_or(Self::None, Self::Fisheye)),
            (..=8, None) => Ok(Self::Radial(std::array::from_fn(|place| radial.get(place).copied().unwrap_or(0.0)))),
            (_, None) => Err("its `distortion` has more than k1, k2, p1, p2, k3, k4, k5 and k6; undistort the picture"),
            (_, Some(_)) => Err("its camera has both `distortion` and `fisheye`; give one"),
        }
    }

    #[inline]
    pub fn apply(&self, slope: Vec2) -> Vec2 {
        let series = |x: f32, terms: &[f32]| 1.0 + terms.iter().rev().fold(0.0, |sum, term| (sum + term) * x);
        match *self {
            Self::None => slope,
            Self::Radial([k1, k2, p1, p2, k3, k4, k5, k6]) => {
                let (square, tangential) = (slope.length_squared(), Vec2::new(p2, p1));
                let radial = series(square, &[k1, k2, k3]) / series(square, &[k4, k5, k6]);
                slope * (radial + 2.0 * slope.dot(tangential)) + tangential * square
            }
            Self::Fisheye(terms) => {
                let angle = slope.length().atan();
                slope.normalize_or_zero() * angle * series(angle * angle, &terms)
            }
        }
    }

    #[inline]
    pub fn undo(&self, distorted: Vec2) -> Vec2 {
        if matches!(self, Self::None) { distorted } else { self.solve(distorted) }
    }

    /// Where the model has no inverse, this is the nearest that was reached.
    fn solve(&self, distorted: Vec2) -> Vec2 {
        let mut slope = distorted;
        for _ in 0..MOST_STEPS {
            let reached = self.apply(slope);
            let [across, down] = Vec2::AXES.map(|axis| (self.apply(slope + axis * NUDGE) - reached) / NUDGE);
            let next = slope + Mat2::from_cols(across, down).inverse() * (distorted - reached);
            let error = reached.distance(distorted);
            if error < 1e-6 || !next.is_finite() || self.apply(next).distance(distorted) >= error {
                break;
            }
            slope = next;
        }
        slope
    }
}
