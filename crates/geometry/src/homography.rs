//! The map between an image and the table's plane, and its robust fit.

use glam::{DVec2, Mat2, Mat3, Vec2};
use nalgebra::{SMatrix, SVector};

/// Rounds of iteratively reweighted least squares (IRLS).
const IRLS_ROUNDS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Homography {
    to_table: Mat3,
    to_image: Mat3,
}

/// A correspondence: where the ray through a point of the image is predicted to meet the table.
#[derive(Clone, Copy, Debug)]
pub struct Match {
    pub image: Vec2,
    pub table: Vec2,
    /// The standard deviation of each table coordinate. Beside an edge, one is known far better than the other.
    pub spread: Vec2,
    /// The probability that the ray meets the table at all.
    pub weight: f32,
}

impl Homography {
    /// `to_image` must give points ahead of the camera a positive third coordinate.
    pub fn new(to_image: Mat3) -> Self {
        Self { to_table: to_image.inverse(), to_image }
    }

    /// The IRLS fit and its *misfit*: the mean residual in metres, weighted by precision. There is none if the matches
    /// are degenerate, or if it would show the table from below.
    pub fn fit(matches: &[Match]) -> Option<(Self, f32)> {
        let mut to_table = least_squares(matches, |_| Vec2::ONE)?;
        for _ in 0..IRLS_ROUNDS {
            // Dividing by depth turns the equations' error into a distance. Cauchy's weights drop the outliers.
            to_table = least_squares(matches, |one| {
                let (error, depth) = residual(to_table, one);
                1.0 / ((1.0 + (error / one.spread).powf(2.0)) * (depth * depth).max(0.01))
            })?;
        }
        let trust = |one: &Match| one.weight / one.spread.powf(2.0);
        let missed: f32 = matches.iter().map(|one| trust(one).dot(residual(to_table, one).0)).sum();
        let misfit = missed / matches.iter().map(|one| trust(one).element_sum()).sum::<f32>();
        // The image's y runs down and the table's away, so a view from above is a mirror image.
        let fit = Self::new(to_table.inverse());
        (to_table.determinant() < 0.0 && fit.to_image.is_finite() && misfit.is_finite()).then_some((fit, misfit))
    }

    /// `None` above the horizon.
    pub fn on_table(&self, image: Vec2) -> Option<Vec2> {
        project(self.to_table, image)
    }

    /// `None` behind the camera.
    pub fn in_image(&self, table: Vec2) -> Option<Vec2> {
        project(self.to_image, table)
    }

    /// The Jacobian of the image point with respect to the table point.
    pub fn slopes(&self, table: Vec2) -> Mat2 {
        let point = self.to_image * table.extend(1.0);
        let slope = |axis: glam::Vec3| (axis.truncate() - point.truncate() / point.z * axis.z) / point.z;
        Mat2::from_cols(slope(self.to_image.x_axis), slope(self.to_image.y_axis))
    }
}

fn project(matrix: Mat3, point: Vec2) -> Option<Vec2> {
    let point = matrix * point.extend(1.0);
    (point.z > 1e-6).then(|| point.truncate() / point.z)
}

/// The absolute residual in each coordinate, and the projective depth that was divided by.
fn residual(to_table: Mat3, one: &Match) -> (Vec2, f32) {
    let point = to_table * one.image.extend(1.0);
    ((point.truncate() / point.z.max(0.01) - one.table).abs(), point.z)
}

/// The weighted direct linear transform (DLT), scaled so that the middle of the image, which is below the horizon, has
/// depth one.
fn least_squares(matches: &[Match], factors: impl Fn(&Match) -> Vec2) -> Option<Mat3> {
    let (mut normal, mut right) = (SMatrix::<f64, 8, 8>::zeros(), SVector::<f64, 8>::zeros());
    for one in matches {
        let (DVec2 { x, y }, DVec2 { x: u, y: v }) = ((one.image - 0.5).as_dvec2(), one.table.as_dvec2());
        let rows = [[x, y, 1.0, 0.0, 0.0, 0.0, -u * x, -u * y], [0.0, 0.0, 0.0, x, y, 1.0, -v * x, -v * y]];
        let weights = (factors(one) * one.weight / one.spread.powf(2.0)).as_dvec2();
        for (row, target, weight) in [(rows[0], u, weights.x), (rows[1], v, weights.y)] {
            let row = SVector::from(row);
            normal += row * weight * row.transpose();
            right += row * weight * target;
        }
    }
    // A pivot that is tiny beside the diagonal means that the matches are degenerate, as on one line.
    let least_pivot = 1e-9 * normal.diagonal().max();
    let cholesky = normal.cholesky().filter(|all| all.l().diagonal().iter().all(|root| root * root > least_pivot))?;
    let [a, b, c, d, e, f, g, h]: [f32; 8] = cholesky.solve(&right).cast::<f32>().into();
    Some(Mat3::from_cols_array(&[a, d, g, b, e, h, c, f, 1.0]) * Mat3::from_translation(Vec2::splat(-0.5)))
}
