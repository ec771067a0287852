//! A mesh while it is read, whatever its format.

use std::path::{Path, PathBuf};

use glam::{Affine3A, Mat3, Quat, Vec2, Vec3};
use worldflow_core::files::{checksum, read_at_most};

use crate::scene::assets::{Asset, Symmetry};
use crate::scene::mesh::{Face, Material, Mesh};
use crate::scene::render::Textures;

/// Pixels along a texture's longer side that are kept. An object is seldom as large in a view.
const TEXTURE_SIDE: u32 = 512;
/// Each placed object has a copy of its faces, so many more would exhaust memory.
const MAX_FACES: usize = 1_000_000;
const MOST_MEGABYTES: u64 = 256;
const GLOSS: f32 = 0.15;

/// The faces and textures that have been read so far. An error says what is wrong, and leaves out the mesh's name.
#[derive(Default)]
pub struct MeshBuilder {
    /// The folder of assets, without links.
    folder: PathBuf,
    /// Those that have no area count too, or a small file could repeat them without end.
    triangles: usize,
    mesh: Mesh,
    textures: Vec<image::RgbImage>,
    /// Of each file that was read.
    checksums: String,
}

/// Triangles of one material. A list of the vertices' normals, UVs or colours may be empty.
pub struct SubMesh {
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    /// Where each vertex lies in the texture, from its top left.
    pub uvs: Vec<Vec2>,
    /// Linear, as is `colour`. The two are multiplied with the texture.
    pub vertex_colours: Vec<Vec3>,
    pub triangles: Vec<[u32; 3]>,
    pub colour: Vec3,
    pub texture: Option<usize>,
}

impl MeshBuilder {
    pub fn within(folder: PathBuf) -> Self {
        Self { folder, ..Self::default() }
    }

    pub fn read(&mut self, path: &Path) -> Result<Vec<u8>, String> {
        let bytes = read_at_most(path, MOST_MEGABYTES).map_err(|error| error.to_string())?;
        self.checksums += &checksum(&bytes);
        Ok(bytes)
    }

    /// Reads a file that the mesh at `path` refers to, which must be among the assets or beside the mesh.
    pub fn read_beside(&mut self, path: &Path, name: &str) -> Result<Vec<u8>, String> {
        let beside = path.parent().unwrap_or(path).join(name.replace('\\', "/"));
        let real = |path: &Path| path.canonicalize().map_err(|error| format!("needs {name}: {error}"));
        let (beside, mesh) = (real(&beside)?, real(path)?);
        if !beside.starts_with(&self.folder) && !mesh.parent().is_some_and(|own| beside.starts_with(own)) {
            return Err(format!("needs {name}, which is outside its folder; copy that file in, and name it there"));
        }
        self.read(&beside).map_err(|error| format!("needs {name}: {error}"))
    }

    /// Decodes a texture, and gives its number.
    pub fn add_texture(&mut self, bytes: &[u8]) -> Result<usize, String> {
        let mut picture =
            image::load_from_memory(bytes).map_err(|error| format!("has a texture that cannot be read: {error}"))?;
        if picture.width().max(picture.height()) > TEXTURE_SIDE {
            picture = picture.thumbnail(TEXTURE_SIDE, TEXTURE_SIDE);
        }
        self.textures.push(picture.into_rgb8());
        Ok(self.textures.len() - 1)
    }

    /// Adds a part where a transform puts it, without the triangles that have no area.
    pub fn add(&mut self, part: &SubMesh, transform: Affine3A) -> Result<(), String> {
        self.triangles += part.triangles.len();
        check_size(self.triangles)?;
        let for_normals = Mat3::from(transform.matrix3).try_inverse().unwrap_or(Mat3::ZERO).transpose();
        for triangle in &part.triangles {
            let corners = at_corners(&part.positions, *triangle).ok_or("has a face whose vertex does not exist")?;
            let corners = corners.map(|corner| transform.transform_point3(corner));
            if !corners.iter().all(|corner| corner.is_finite()) {
                return Err("has a vertex that is not a finite number".into());
            }
            let Some(flat) = (corners[1] - corners[0]).cross(corners[2] - corners[0]).try_normalize() else { continue };
            let normals = at_corners(&part.normals, *triangle).unwrap_or_default();
            let uvs = at_corners(&part.uvs, *triangle);
            let tint = at_corners(&part.vertex_colours, *triangle).map_or(Vec3::ONE, |[a, b, c]| (a + b + c) / 3.0);
            self.mesh.faces.push(Face {
                corners,
                normals: normals.map(|normal| (for_normals * normal).try_normalize().unwrap_or(flat)),
                pattern_points: uvs.unwrap_or_default().map(|uv| Textures::point(uvs.and(part.texture), uv)),
                material: Material::glossy((part.colour * tint).max(Vec3::ZERO).min(Vec3::ONE), GLOSS),
            });
        }
        Ok(())
    }

    /// The asset, turned upright and with a longest extent of `size`, and the checksums of its files.
    pub fn finish(self, uprighting: Quat, size: f32) -> Result<(Asset, String), String> {
        if self.mesh.faces.is_empty() {
            return Err("has no triangles".into());
        }
        let mesh = self.mesh.transformed(Affine3A::from_quat(uprighting));
        let (low, high) = mesh.bounds();
        if !(1e-6..1e6).contains(&(high - low).max_element()) {
            return Err("is less than a millionth of a unit across, or more than a million; rescale it".into());
        }
        Ok((Asset::new(mesh, Textures::new(self.textures), size, Symmetry::None), self.checksums))
    }
}

pub fn check_size(triangles: usize) -> Result<(), String> {
    if triangles <= MAX_FACES { Ok(()) } else { Err(format!("has more than {MAX_FACES} triangles; simplify it")) }
}

fn at_corners<T: Copy>(values: &[T], triangle: [u32; 3]) -> Option<[T; 3]> {
    let [a, b, c] = triangle.map(|vertex| values.get(vertex as usize).copied());
    Some([a?, b?, c?])
}
