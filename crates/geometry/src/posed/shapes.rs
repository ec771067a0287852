//! Polygons and rectangles on the table's plane.

use glam::Vec2;

/// A rectangle at any angle.
#[derive(Clone, Copy, Debug)]
pub struct Rectangle {
    pub centre: Vec2,
    /// The direction of its longer side.
    pub axis: Vec2,
    /// Its length, and then its width.
    pub size: Vec2,
}

impl Rectangle {
    /// The smallest around `points`, of which there is at least one.
    pub(super) fn around(points: Vec<Vec2>) -> Self {
        let hull = convex_hull(points);
        let along = |axis: Vec2| {
            let (low, high) = span(hull.iter().map(|point| Vec2::new(point.dot(axis), point.dot(axis.perp()))));
            let (centre, size) = (axis.rotate(low.midpoint(high)), high - low);
            if size.x >= size.y {
                Self { centre, axis, size }
            } else {
                Self { centre, axis: axis.perp(), size: size.perp().abs() }
            }
        };
        let all = sides(&hull).filter_map(|(from, to)| (to - from).try_normalize()).map(along);
        let area = |one: &Self| (one.size + 0.01).element_product();
        all.min_by(|one, other| area(one).total_cmp(&area(other))).unwrap_or_else(|| along(Vec2::X))
    }

    /// The same without the farthest few along each axis, since depth is least reliable at a thing's outline.
    pub(super) fn around_most(mut points: Vec<Vec2>) -> Self {
        let axis = Self::around(points.clone()).axis;
        for axis in [axis, axis.perp()] {
            points.sort_by(|one, other| one.dot(axis).total_cmp(&other.dot(axis)));
            points = points[points.len() / 100..points.len() - points.len() / 100].into();
        }
        Self::around(points)
    }

    /// The widest gap between the two along any of their sides. Below zero if they overlap.
    pub(super) fn separation(&self, other: &Self) -> f32 {
        let reach = |one: &Self, way: Vec2| {
            (Vec2::new(one.axis.dot(way), one.axis.perp_dot(way)).abs() * one.size).element_sum() / 2.0
        };
        let gap = |way: Vec2| (self.centre - other.centre).dot(way).abs() - reach(self, way) - reach(other, way);
        [self.axis, self.axis.perp(), other.axis, other.axis.perp()].map(gap).into_iter().fold(f32::MIN, f32::max)
    }

    /// How far outside it `point` is, along the side where that is farther. Below zero inside.
    #[inline]
    pub(super) fn gap(&self, point: Vec2) -> f32 {
        let offset = point - self.centre;
        (Vec2::new(offset.dot(self.axis), offset.dot(self.axis.perp())).abs() - self.size / 2.0).max_element()
    }

    pub fn corners(&self) -> [Vec2; 4] {
        let signs = [Vec2::NEG_ONE, Vec2::new(1.0, -1.0), Vec2::ONE, Vec2::new(-1.0, 1.0)];
        signs.map(|sign| self.centre + self.axis.rotate(sign * self.size / 2.0))
    }
}

/// The least and the greatest of each coordinate.
pub(super) fn span(points: impl IntoIterator<Item = Vec2>) -> (Vec2, Vec2) {
    points.into_iter().fold((Vec2::MAX, Vec2::MIN), |(low, high), point| (low.min(point), high.max(point)))
}

pub(super) fn sides(polygon: &[Vec2]) -> impl Iterator<Item = (Vec2, Vec2)> {
    polygon.iter().copied().zip(polygon.iter().copied().cycle().skip(1))
}

/// Anticlockwise, by Andrew's monotone chain.
pub(super) fn convex_hull(mut points: Vec<Vec2>) -> Vec<Vec2> {
    points.sort_unstable_by(|one, other| one.x.total_cmp(&other.x).then(one.y.total_cmp(&other.y)));
    let chain = |points: &mut dyn Iterator<Item = &Vec2>| {
        let mut chain: Vec<Vec2> = Vec::new();
        for &point in points {
            while matches!(chain[..], [.., before, last] if (last - before).perp_dot(point - last) <= 0.0) {
                chain.pop();
            }
            chain.push(point);
        }
        chain.truncate(chain.len().saturating_sub(1).max(1));
        chain
    };
    [chain(&mut points.iter()), chain(&mut points.iter().rev())].concat()
}

/// By the even-odd rule.
pub(super) fn encloses(polygon: &[Vec2], point: Vec2) -> bool {
    let crosses = |&(from, to): &(Vec2, Vec2)| {
        (from.y > point.y) != (to.y > point.y) && ((to - from).perp_dot(point - from) > 0.0) == (to.y > from.y)
    };
    sides(polygon).filter(crosses).count() % 2 == 1
}

/// Those points of a path, without its last, that keep it within `tolerance` of itself (Douglas and Peucker).
pub(super) fn simplified(path: &[Vec2], tolerance: f32) -> Vec<Vec2> {
    let [first, .., last] = *path else { return vec![] };
    let gap = |point: &Vec2| match (last - first).try_normalize() {
        Some(heading) => heading.perp_dot(point - first).abs(),
        None => point.distance(first),
    };
    match path.iter().map(gap).enumerate().max_by(|one, other| one.1.total_cmp(&other.1)) {
        Some((farthest, gap)) if gap > tolerance => {
            [simplified(&path[..=farthest], tolerance), simplified(&path[farthest..], tolerance)].concat()
        }
        _ => vec![first],
    }
}
