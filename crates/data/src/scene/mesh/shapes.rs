//! The basic shapes. Each stands on z = 0 around the z axis, unless it says otherwise or follows a path.

use std::f32::consts::TAU;

use glam::{Quat, Vec2, Vec3};

use super::Mesh;

const LATHE_SIDES: usize = 20;
/// For parts that cover few pixels.
const COARSE_SIDES: usize = 12;
const SWEEP_SIDES: usize = 8;

/// Spins a profile of `[radius, height]` points about the z axis.
pub fn lathe(profile: &[[f32; 2]]) -> Mesh {
    spun(profile, LATHE_SIDES)
}

pub fn cylinder(radius: f32, height: f32) -> Mesh {
    lathe(&[[0.0, 0.0], [radius, 0.0], [radius, height], [0.0, height]])
}

pub fn sphere(radius: f32) -> Mesh {
    lathe(&meridian(14)).moved(0.0, 0.0, 1.0).stretched(radius, radius, radius)
}

/// A coarse ellipsoid with these radii, whose middle is the origin.
pub fn ball(x: f32, y: f32, z: f32) -> Mesh {
    spun(&meridian(6), COARSE_SIDES).stretched(x, y, z)
}

/// A flat convex outline of `[x, y]` points, for what is printed on a surface or set into it.
pub fn polygon(outline: &[[f32; 2]]) -> Mesh {
    let ring: Vec<Vec3> = outline.iter().map(|&[x, y]| Vec3::new(x, y, 0.0)).collect();
    let first = vec![ring[0]; ring.len()];
    Mesh::skin(&[ring, first])
}

/// A flat oblong.
pub fn sheet(width: f32, depth: f32) -> Mesh {
    polygon(&oblong(width, depth))
}

/// A flat circle.
pub fn disc(radius: f32) -> Mesh {
    polygon(&circle(LATHE_SIDES).map(|point| (point * radius).to_array()).collect::<Vec<_>>())
}

/// Raises a convex outline of `[x, y]` points to a height.
pub fn extrude(outline: &[[f32; 2]], height: f32) -> Mesh {
    let ring = |z: f32| outline.iter().map(|&[x, y]| Vec3::new(x, y, z)).collect();
    capped(vec![ring(0.0), ring(height)])
}

/// A box with sharp edges.
pub fn block(width: f32, depth: f32, height: f32) -> Mesh {
    extrude(&oblong(width, depth), height)
}

/// A box whose upright edges are rounded by `radius`, and its others by as much of that as its height allows.
pub fn rounded_box(width: f32, depth: f32, height: f32, radius: f32) -> Mesh {
    let quarter = |first: usize| (first..=first + 3).map(|step| Vec2::from_angle(step as f32 * TAU / 12.0));
    let core = Vec2::new(width, depth) / 2.0 - radius;
    let bevel = radius.min(height * 0.45);
    let ring = |outward: f32, z: f32| -> Vec<Vec3> {
        let corners = [(0, 1.0, 1.0), (3, -1.0, 1.0), (6, -1.0, -1.0), (9, 1.0, -1.0)];
        let corner = |(first, x, y)| {
            quarter(first).map(move |to| (core * Vec2::new(x, y) + to * (radius - bevel + bevel * outward)).extend(z))
        };
        corners.into_iter().flat_map(corner).collect()
    };
    let lower = quarter(9).map(|to| ring(to.x, bevel + bevel * to.y));
    let upper = quarter(0).map(|to| ring(to.x, height - bevel + bevel * to.y));
    capped(lower.chain(upper).collect())
}

/// Draws a circle along a path. Its radius is a function of the share of the path behind it.
pub fn sweep(path: &[Vec3], radius: impl Fn(f32) -> f32) -> Mesh {
    let last = path.len() - 1;
    let (mut heading, mut frame) = (Vec3::Z, Quat::IDENTITY);
    let rings = path.iter().enumerate().map(|(step, &centre)| {
        // Turning the last frame by the least amount keeps the rings from twisting.
        let ahead = (path[(step + 1).min(last)] - path[step.saturating_sub(1)]).normalize();
        (frame, heading) = (Quat::from_rotation_arc(heading, ahead) * frame, ahead);
        let radius = radius(step as f32 / last as f32);
        circle(SWEEP_SIDES).map(|point| centre + frame * (point * radius).extend(0.0)).collect()
    });
    capped(rings.collect())
}

/// A sweep of one radius.
pub fn tube(path: &[Vec3], radius: f32) -> Mesh {
    sweep(path, |_| radius)
}

/// A straight tube between two points.
pub fn rod(from: [f32; 3], to: [f32; 3], radius: f32) -> Mesh {
    tube(&[from.into(), to.into()], radius)
}

/// Joins ellipses that stand across the x axis, each given as `[x, z, half its width, half its height]`.
pub fn loft(sections: &[[f32; 4]]) -> Mesh {
    let ring = |&[x, z, wide, high]: &[f32; 4]| {
        circle(SWEEP_SIDES).map(|point| Vec3::new(x, point.x * wide, z + point.y * high)).collect()
    };
    capped(sections.iter().map(ring).collect())
}

fn spun(profile: &[[f32; 2]], sides: usize) -> Mesh {
    let ring = |&[radius, z]: &[f32; 2]| circle(sides).map(|point| (point * radius).extend(z)).collect();
    Mesh::skin(&profile.iter().map(ring).collect::<Vec<_>>())
}

/// The profile of a unit sphere, from pole to pole.
fn meridian(steps: u8) -> Vec<[f32; 2]> {
    let point = |step: u8| Vec2::from_angle((f32::from(step) / f32::from(steps) - 0.5) * TAU / 2.0);
    (0..=steps).map(point).map(|point| [point.x.max(0.0), point.y]).collect()
}

fn oblong(width: f32, depth: f32) -> [[f32; 2]; 4] {
    let (x, y) = (width / 2.0, depth / 2.0);
    [[-x, -y], [x, -y], [x, y], [-x, y]]
}

fn circle(sides: usize) -> impl Iterator<Item = Vec2> {
    (0..sides).map(move |side| Vec2::from_angle(side as f32 * TAU / sides as f32))
}

/// Skins the rings and closes both ends. The ends are skinned apart, so that they stay flat.
fn capped(rings: Vec<Vec<Vec3>>) -> Mesh {
    let cap = |ring: &Vec<Vec3>| {
        let middle = ring.iter().sum::<Vec3>() / ring.len() as f32;
        Mesh::skin(&[ring.clone(), vec![middle; ring.len()]])
    };
    cap(&rings[0]) + Mesh::skin(&rings) + cap(&rings[rings.len() - 1])
}

#[cfg(test)]
mod tests {
    use std::f32::consts::PI;

    use super::*;
    use crate::scene::mesh::arc;

    fn area(mesh: &Mesh) -> f32 {
        mesh.faces.iter().map(|face| face.corners).map(|[a, b, c]| (b - a).cross(c - a).length() / 2.0).sum()
    }

    #[test]
    fn shapes_have_the_area_of_the_solids_that_they_stand_for() {
        let cases = [
            (block(1.0, 2.0, 3.0), 22.0),
            (sphere(2.0), 16.0 * PI),
            (cylinder(1.0, 3.0), 8.0 * PI),
            (rounded_box(4.0, 4.0, 4.0, 1.0), 24.0 + 12.0 * PI + 4.0 * PI),
            (sheet(2.0, 3.0).tiled([3, 2], [4.0, 4.0]), 36.0),
            (disc(2.0), 4.0 * PI),
            (loft(&[[0.0, 0.0, 1.0, 1.0], [50.0, 0.0, 1.0, 1.0]]), 102.0 * PI),
            (tube(&arc(10.0, 0.0, 180.0), 0.5), 10.0 * PI * PI + PI / 2.0),
        ];
        for (mesh, exact) in cases {
            assert!((area(&mesh) / exact - 1.0).abs() < 0.04, "{} is not {exact}", area(&mesh));
        }
    }

    #[test]
    fn a_sphere_is_smooth_and_a_block_keeps_its_edges() {
        for face in sphere(1.0).moved(0.0, 0.0, -1.0).faces {
            assert!((0..3).all(|corner| face.normals[corner].dot(face.corners[corner]).abs() > 0.99));
        }
        for face in block(1.0, 2.0, 3.0).faces {
            assert!(face.normals.iter().all(|normal| normal.abs().max_element() > 0.999));
        }
    }
}
