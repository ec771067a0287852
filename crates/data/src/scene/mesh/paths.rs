//! The lines that shapes are spun from or drawn along.

use glam::{Vec2, Vec3};

/// A path around the origin in the plane z = 0, between two angles in degrees.
pub fn arc(radius: f32, from: f32, to: f32) -> Vec<Vec3> {
    let steps = ((to - from).abs() / 22.5).ceil().max(10.0) as usize;
    let angle = |step: usize| (from + (to - from) * step as f32 / steps as f32).to_radians();
    (0..=steps).map(|step| (Vec2::from_angle(angle(step)) * radius).extend(0.0)).collect()
}

/// A smooth path that keeps the first and last of three or more points, and rounds the corners at the others.
pub fn spline(points: &[[f32; 3]]) -> Vec<Vec3> {
    let (point, last) = (|index: usize| Vec3::from(points[index]), points.len() - 1);
    let rounded = (1..last).flat_map(|corner| {
        let towards =
            |other: usize| point(other).lerp(point(corner), if other == 0 || other == last { 0.0 } else { 0.5 });
        let (from, by, to) = (towards(corner - 1), point(corner), towards(corner + 1));
        [0.0, 1.0 / 3.0, 2.0 / 3.0].map(|share| from.lerp(by, share).lerp(by.lerp(to, share), share))
    });
    rounded.chain([point(last)]).collect()
}

/// A spline in a plane, as a profile or an outline.
pub fn curve(profile: &[[f32; 2]]) -> Vec<[f32; 2]> {
    let points: Vec<[f32; 3]> = profile.iter().map(|&[x, y]| [x, y, 0.0]).collect();
    spline(&points).into_iter().map(|point| point.truncate().to_array()).collect()
}
