//! Reads glTF 2.0, as text or as GLB: the default scene's triangles, base colours and their textures.
//!
//! The parser trusts some indices, lengths and types, so each of those is checked here before it is used.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use glam::{Affine2, Affine3A, Mat4, Vec2, Vec3};
use gltf::accessor::{DataType, Dimensions};
use gltf::mesh::Mode;
use gltf::{Accessor, Document, Gltf, Primitive, Semantic, buffer};
use percent_encoding::percent_decode_str;

use super::builder::{MeshBuilder, SubMesh};

const GLB_HEADER: usize = 12;
/// Extensions that a file may require: they change only what is not drawn, or are applied here.
const TOLERATED: [&str; 2] = ["KHR_materials_", "KHR_texture_transform"];

struct GltfReader<'a> {
    path: &'a Path,
    document: &'a Document,
    buffers: Vec<Vec<u8>>,
    /// The builder's number for each image that has been decoded.
    textures: HashMap<usize, usize>,
    builder: &'a mut MeshBuilder,
}

pub fn read(path: &Path, builder: &mut MeshBuilder) -> Result<(), String> {
    let Gltf { document, mut blob } = parse(&builder.read(path)?)?;
    let mut reader = GltfReader { path, document: &document, buffers: Vec::new(), textures: HashMap::new(), builder };
    for buffer in document.buffers() {
        let bytes = match buffer.source() {
            buffer::Source::Bin => blob.take().ok_or("lacks its binary chunk")?,
            buffer::Source::Uri(uri) => reader.fetch(uri)?,
        };
        reader.buffers.push(bytes);
    }
    let scene = document.default_scene().or_else(|| document.scenes().next()).ok_or("has no scene")?;
    let mut waiting: Vec<_> = scene.nodes().map(|node| (node, Affine3A::IDENTITY)).collect();
    let mut visited = HashSet::new();
    while let Some((node, parent)) = waiting.pop() {
        if !visited.insert(node.index()) {
            return Err(format!("has node {} in its scene twice", node.index()));
        }
        let transform = parent * Affine3A::from_mat4(Mat4::from_cols_array_2d(&node.transform().matrix()));
        for primitive in node.mesh().iter().flat_map(gltf::Mesh::primitives) {
            let part = reader.part(&primitive)?;
            reader.builder.add(&part, transform)?;
        }
        waiting.extend(node.children().map(|child| (child, transform)));
    }
    Ok(())
}

fn parse(bytes: &[u8]) -> Result<Gltf, String> {
    let invalid = |error: gltf::Error| format!("is not valid glTF 2.0: {error}");
    let stated_length = bytes.get(8..).and_then(<[u8]>::first_chunk).map(|&field| u32::from_le_bytes(field) as usize);
    if bytes.starts_with(b"glTF") && !stated_length.is_some_and(|length| (GLB_HEADER..=bytes.len()).contains(&length)) {
        return Err("is cut short, or its header is damaged".into());
    }
    let Gltf { document, blob } = Gltf::from_slice_without_validation(bytes).map_err(invalid)?;
    let mut root = document.into_json();
    let required = std::mem::take(&mut root.extensions_required);
    if let Some(name) = required.iter().find(|name| !TOLERATED.iter().any(|known| name.starts_with(known))) {
        return Err(format!("needs the extension {name}; export it without compression"));
    }
    let mut attributes = root.meshes.iter().flat_map(|mesh| &mesh.primitives).flat_map(|part| part.attributes.values());
    if attributes.any(|accessor| accessor.value() >= root.accessors.len()) {
        return Err("refers to an accessor that does not exist".into());
    }
    Ok(Gltf { document: Document::from_json(root).map_err(invalid)?, blob })
}

impl GltfReader<'_> {
    fn part(&mut self, primitive: &Primitive) -> Result<SubMesh, String> {
        use DataType::{F32, U8, U16, U32};
        let (material, metallic) = (primitive.material(), primitive.material().pbr_metallic_roughness());
        let (colour, skin) = match material.pbr_specular_glossiness() {
            Some(glossy) => (glossy.diffuse_factor(), glossy.diffuse_texture()),
            None => (metallic.base_color_factor(), metallic.base_color_texture()),
        };
        let texture = skin.as_ref().map(|skin| self.texture(skin.texture().source().index())).transpose()?;
        let shift = skin.as_ref().and_then(gltf::texture::Info::texture_transform);
        let set = shift.as_ref().and_then(|shift| shift.tex_coord()).or(skin.map(|skin| skin.tex_coord())).unwrap_or(0);
        let shift = shift.map_or(Affine2::IDENTITY, |shift| {
            Affine2::from_scale_angle_translation(shift.scale().into(), -shift.rotation(), shift.offset().into())
        });

        self.check(primitive.get(&Semantic::Positions), &[Dimensions::Vec3], &[F32])?;
        self.check(primitive.get(&Semantic::Normals), &[Dimensions::Vec3], &[F32])?;
        self.check(primitive.get(&Semantic::TexCoords(set)), &[Dimensions::Vec2], &[U8, U16, F32])?;
        self.check(primitive.get(&Semantic::Colors(0)), &[Dimensions::Vec3, Dimensions::Vec4], &[U8, U16, F32])?;
        self.check(primitive.indices(), &[Dimensions::Scalar], &[U8, U16, U32])?;

        let data = primitive.reader(|buffer| self.buffers.get(buffer.index()).map(Vec::as_slice));
        let positions: Vec<Vec3> = data.read_positions().into_iter().flatten().map(Vec3::from).collect();
        let indices: Vec<u32> = match data.read_indices() {
            Some(indices) => indices.into_u32().collect(),
            None => (0..positions.len() as u32).collect(),
        };
        let uvs = data.read_tex_coords(set).into_iter().flat_map(|uvs| uvs.into_f32());
        let colours = data.read_colors(0).into_iter().flat_map(|colours| colours.into_rgb_f32());
        Ok(SubMesh {
            positions,
            normals: data.read_normals().into_iter().flatten().map(Vec3::from).collect(),
            uvs: uvs.map(|uv| shift.transform_point2(Vec2::from(uv))).collect(),
            vertex_colours: colours.map(Vec3::from).collect(),
            triangles: triangles(primitive.mode(), &indices),
            colour: Vec3::from_slice(&colour),
            texture,
        })
    }

    /// Refuses an accessor of another type than these, or whose elements do not all lie in its buffer.
    fn check(&self, accessor: Option<Accessor>, shapes: &[Dimensions], types: &[DataType]) -> Result<(), String> {
        let Some(accessor) = accessor else { return Ok(()) };
        let index = accessor.index();
        let Some(view) = accessor.view().filter(|_| accessor.sparse().is_none()) else {
            return Err(format!("has the sparse accessor {index}; export it without sparse accessors"));
        };
        let (stride, held) = (view.stride().unwrap_or(accessor.size()), self.bytes(&view)?.len());
        let last = accessor.count().checked_sub(1).map(|last| last.saturating_mul(stride));
        let end = last.map(|last| last.saturating_add(accessor.offset()).saturating_add(accessor.size()));
        let fits = stride >= accessor.size() && end.is_some_and(|end| end <= held);
        if fits && shapes.contains(&accessor.dimensions()) && types.contains(&accessor.data_type()) {
            Ok(())
        } else {
            Err(format!("has accessor {index} of the wrong type or length"))
        }
    }

    fn bytes(&self, view: &buffer::View) -> Result<&[u8], String> {
        let buffer = &self.buffers[view.buffer().index()];
        let bytes = buffer.get(view.offset()..).and_then(|rest| rest.get(..view.length()));
        bytes.ok_or_else(|| format!("has buffer {} cut short", view.buffer().index()))
    }

    fn texture(&mut self, image: usize) -> Result<usize, String> {
        if let Some(&texture) = self.textures.get(&image) {
            return Ok(texture);
        }
        let source = &self.document.as_json().images[image];
        let bytes = match (source.buffer_view.and_then(|view| self.document.views().nth(view.value())), &source.uri) {
            (Some(view), _) => self.bytes(&view)?.to_vec(),
            (None, Some(uri)) => self.fetch(uri)?,
            (None, None) => return Err(format!("has image {image} without data")),
        };
        let texture = self.builder.add_texture(&bytes)?;
        self.textures.insert(image, texture);
        Ok(texture)
    }

    /// Embedded data, or a file beside the mesh.
    fn fetch(&mut self, uri: &str) -> Result<Vec<u8>, String> {
        match uri.strip_prefix("data:").and_then(|data| data.split_once(";base64,")) {
            Some((_, data)) => BASE64_STANDARD.decode(data).map_err(|error| format!("has damaged data: {error}")),
            None => self.builder.read_beside(self.path, &percent_decode_str(uri).decode_utf8_lossy()),
        }
    }
}

/// Points and lines give none. Faces are seen from both sides, so the order of their corners does not matter.
fn triangles(mode: Mode, indices: &[u32]) -> Vec<[u32; 3]> {
    match mode {
        Mode::Triangles => indices.as_chunks().0.to_vec(),
        Mode::TriangleStrip => indices.windows(3).map(|run| [run[0], run[1], run[2]]).collect(),
        Mode::TriangleFan => indices.windows(3).map(|run| [indices[0], run[1], run[2]]).collect(),
        Mode::Points | Mode::Lines | Mode::LineLoop | Mode::LineStrip => Vec::new(),
    }
}
