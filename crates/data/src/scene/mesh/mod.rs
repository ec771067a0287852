//! Triangle meshes, and the few operations from which every asset and room is built.

mod material;
mod paths;
mod shapes;

use std::iter::Sum;
use std::ops::Add;

use glam::{Affine3A, Mat3, Vec3};
pub(super) use material::{GAMMA, Material, Pattern3d, rgb};
pub(super) use paths::{arc, curve, spline};
pub(super) use shapes::{
    ball, block, cylinder, disc, extrude, lathe, loft, polygon, rod, rounded_box, sheet, sphere, sweep, tube,
};

/// Faces that meet at a sharper angle than this, about 47 degrees, keep a hard edge.
const CREASE_COSINE: f32 = 0.68;

/// One triangle, with all that is needed to shade it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Face {
    pub corners: [Vec3; 3],
    pub normals: [Vec3; 3],
    /// Where each corner lies in the material's pattern, which fills space.
    pub pattern_points: [Vec3; 3],
    pub material: Material,
}

/// Triangles that are seen from both sides. Meshes are joined with `+`.
#[derive(Clone, Debug, Default)]
pub(super) struct Mesh {
    pub faces: Vec<Face>,
}

impl Mesh {
    /// Stretches a surface over closed rings of equally many points, and smooths its normals short of creases.
    fn skin(rings: &[Vec<Vec3>]) -> Self {
        let (points, around) = (rings.concat(), rings[0].len());
        let normal_of = |[a, b, c]: [usize; 3]| (points[b] - points[a]).cross(points[c] - points[a]).try_normalize();
        let triangles: Vec<([usize; 3], Vec3)> = (0..points.len() - around)
            .flat_map(|here| {
                let next = here - here % around + (here + 1) % around;
                [[here, next, next + around], [here, next + around, here + around]]
            })
            .filter_map(|triangle| Some((triangle, normal_of(triangle)?)))
            .collect();

        let mut meeting = vec![Vec::new(); points.len()];
        for (triangle, normal) in &triangles {
            triangle.iter().for_each(|&point| meeting[point].push(*normal));
        }
        let face = |(triangle, normal): ([usize; 3], Vec3)| {
            let smoothed = |point: usize| {
                meeting[point].iter().filter(|other| other.dot(normal) > CREASE_COSINE).sum::<Vec3>().normalize()
            };
            let corners = triangle.map(|point| points[point]);
            Face { corners, normals: triangle.map(smoothed), pattern_points: corners, material: Material::default() }
        };
        Self { faces: triangles.into_iter().map(face).collect() }
    }

    /// Gives every face a material, whose pattern is fixed to the mesh as it now lies.
    pub fn painted(mut self, material: Material) -> Self {
        for face in &mut self.faces {
            (face.material, face.pattern_points) = (material, face.corners);
        }
        self
    }

    pub fn transformed(mut self, transform: Affine3A) -> Self {
        let for_normals = Mat3::from(transform.matrix3).inverse().transpose();
        for face in &mut self.faces {
            face.corners = face.corners.map(|corner| transform.transform_point3(corner));
            face.normals = face.normals.map(|normal| (for_normals * normal).normalize());
        }
        self
    }

    pub fn moved(self, x: f32, y: f32, z: f32) -> Self {
        self.transformed(Affine3A::from_translation(Vec3::new(x, y, z)))
    }

    pub fn stretched(self, x: f32, y: f32, z: f32) -> Self {
        self.transformed(Affine3A::from_scale(Vec3::new(x, y, z)))
    }

    pub fn turned(self, axis: Vec3, degrees: f32) -> Self {
        self.transformed(Affine3A::from_axis_angle(axis, degrees.to_radians()))
    }

    /// Turns what faced up to face the front.
    pub fn stood_up(self) -> Self {
        self.turned(Vec3::X, 90.0)
    }

    /// Turns what pointed up to point along x.
    pub fn laid_down(self) -> Self {
        self.turned(Vec3::Y, 90.0)
    }

    /// Itself and its mirror image along one of the three axes.
    pub fn mirrored(self, axis: Vec3) -> Self {
        self.clone() + self.transformed(Affine3A::from_scale(1.0 - 2.0 * axis))
    }

    /// Copies spread evenly around the z axis.
    pub fn around(self, copies: usize) -> Self {
        (0..copies).map(|copy| self.clone().turned(Vec3::Z, 360.0 * copy as f32 / copies as f32)).sum()
    }

    /// Copies in columns along x and rows along y, centred where it lies.
    pub fn tiled(self, [columns, rows]: [usize; 2], [across, along]: [f32; 2]) -> Self {
        let offset = |index: usize, count: usize| index as f32 - (count - 1) as f32 / 2.0;
        let copy = |index: usize| {
            self.clone().moved(offset(index % columns, columns) * across, offset(index / columns, rows) * along, 0.0)
        };
        (0..columns * rows).map(copy).sum()
    }

    /// Every corner of every face, repeats included.
    pub fn corners(&self) -> impl Iterator<Item = Vec3> {
        self.faces.iter().flat_map(|face| face.corners)
    }

    /// The lowest and highest corners of the box around it.
    pub fn bounds(&self) -> (Vec3, Vec3) {
        self.corners().fold((Vec3::MAX, Vec3::MIN), |(low, high), corner| (low.min(corner), high.max(corner)))
    }
}

impl Add for Mesh {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        self.faces.extend(other.faces);
        self
    }
}

impl Sum for Mesh {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}
