//! Reads Wavefront OBJ with its material libraries.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;

use glam::{Affine3A, Vec2, Vec3};

use super::builder::{MeshBuilder, SubMesh, check_size};
use crate::scene::mesh::GAMMA;

/// The linear colour of a part that has no material.
const UNPAINTED: Vec3 = Vec3::splat(0.6);

pub fn read(path: &Path, builder: &mut MeshBuilder) -> Result<(), String> {
    let (models, materials) = parse(path, builder)?;
    let mut textures = HashMap::new();
    for tobj::Model { mesh, .. } in models {
        let material = mesh.material_id.and_then(|index| materials.get(index));
        let file = material.and_then(|material| material.diffuse_texture.as_deref()).map(without_options);
        if let Some(file) = file.filter(|file| !textures.contains_key(file)) {
            let bytes = builder.read_beside(path, file)?;
            textures.insert(file, builder.add_texture(&bytes)?);
        }
        let vectors = |flat: &[f32]| flat.chunks_exact(3).map(Vec3::from_slice).collect::<Vec<_>>();
        // Exporters write a grey beside a texture or vertex colours, and do not mean it to darken them.
        let is_coloured = (file.is_some() && !mesh.texcoords.is_empty()) || !mesh.vertex_color.is_empty();
        let diffuse = material.and_then(|material| material.diffuse).map_or(UNPAINTED, Vec3::from);
        let part = SubMesh {
            positions: vectors(&mesh.positions),
            normals: vectors(&mesh.normals),
            uvs: mesh.texcoords.chunks_exact(2).map(|uv| Vec2::new(uv[0], 1.0 - uv[1])).collect(),
            vertex_colours: vectors(&mesh.vertex_color).into_iter().map(|stored| stored.powf(GAMMA)).collect(),
            triangles: mesh.indices.as_chunks().0.to_vec(),
            colour: if is_coloured { Vec3::ONE } else { diffuse },
            texture: file.map(|file| textures[file]),
        };
        builder.add(&part, Affine3A::IDENTITY)?;
    }
    Ok(())
}

fn parse(path: &Path, builder: &mut MeshBuilder) -> Result<(Vec<tobj::Model>, Vec<tobj::Material>), String> {
    // Comments are often in a legacy encoding.
    let content = builder.read(path)?;
    let text = String::from_utf8_lossy(&content);
    let faces =
        text.lines().map(str::split_ascii_whitespace).filter_map(|mut words| (words.next()? == "f").then_some(words));
    check_size(faces.map(|corners| corners.count().saturating_sub(2)).sum())?;
    // The parser's own error cannot say which library is missing.
    let (builder, missing) = (RefCell::new(builder), RefCell::new(None));
    let library = |name: &Path| match builder.borrow_mut().read_beside(path, &name.to_string_lossy()) {
        Ok(bytes) => tobj::load_mtl_buf(&mut what_is_drawn(&String::from_utf8_lossy(&bytes)).as_bytes()),
        Err(problem) => {
            missing.replace(Some(problem));
            Err(tobj::LoadError::OpenFileFailed)
        }
    };
    let (models, materials) =
        tobj::load_obj_buf(&mut text.trim_start_matches('\u{feff}').as_bytes(), &tobj::GPU_LOAD_OPTIONS, library)
            .map_err(|error| format!("is not valid OBJ: {error}"))?;
    missing.take().map_or(Ok(()), Err)?;
    Ok((models, materials.map_err(|error| format!("has a material library that is not valid: {error}"))?))
}

/// The statements of a material library that are used. A colour may be one number, a grey, on which the parser panics.
fn what_is_drawn(library: &str) -> String {
    let statement = |line: &str| {
        let words = line.split_ascii_whitespace().take_while(|word| !word.starts_with('#'));
        match Vec::from_iter(words)[..] {
            ["Kd", grey] => Some(format!("Kd {grey} {grey} {grey}\n")),
            ["Kd", _, _, _, ..] | ["newmtl" | "map_Kd", ..] => Some(format!("{line}\n")),
            // So that the parser says that it is not valid.
            ["Kd", ..] => Some("Kd ? ? ?\n".to_owned()),
            _ => None,
        }
    };
    library.trim_start_matches('\u{feff}').lines().filter_map(statement).collect()
}

/// The file of a texture statement such as `-s 1 1 1 skin.png`.
fn without_options(statement: &str) -> &str {
    if statement.starts_with('-') { statement.rsplit(' ').next().unwrap_or(statement) } else { statement }
}
