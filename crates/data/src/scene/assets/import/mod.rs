//! The user's glTF, GLB and OBJ meshes.

mod builder;
mod gltf;
mod list;
mod obj;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::OnceLock;

use builder::MeshBuilder;
use list::MeshEntry;
use rayon::prelude::*;
use worldflow_core::files::{checksum, read_text};
use worldflow_core::{Error, InFile, Result};

use super::{AssetKind, Catalogue, Imported, Symmetry};

const LIST: &str = "assets.toml";

/// Adds the meshes that a folder's list names, and gives a digest of every file that was read.
pub(super) fn add_listed(catalogue: &mut Catalogue, folder: &Path) -> Result<String> {
    let path = folder.join(LIST);
    let unreadable = |error| format!("{error}; a folder of assets needs this list of its meshes");
    let text = read_text(&path).map_err(unreadable).in_file(&path)?;
    let entries = list::parse(&text).in_file(&path)?;
    let meshes: Vec<Result<(Imported, String)>> = entries.par_iter().map(|entry| load(folder, entry)).collect();

    let mut checksums = checksum(text.as_bytes());
    for (entry, loaded) in entries.iter().zip(meshes) {
        let (mesh, read) = loaded?;
        let problem = |problem| Error::file(&path, format!("the entry for {}: {problem}", entry.file));
        kind_of(catalogue, entry).map_err(problem)?.imported.push(mesh);
        checksums += &read;
    }
    Ok(checksum(checksums.as_bytes()))
}

/// A mesh at its size, and the checksums of its files.
fn load(folder: &Path, entry: &MeshEntry) -> Result<(Imported, String)> {
    let path = folder.join(&entry.file);
    let mut builder = MeshBuilder::within(folder.canonicalize().in_file(folder)?);
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let read = match extension.as_str() {
        "gltf" | "glb" => gltf::read(&path, &mut builder),
        "obj" => obj::read(&path, &mut builder),
        _ => Err("is not a .gltf, .glb or .obj file; convert it to one".into()),
    };
    let (asset, checksums) = read.and_then(|()| builder.finish(entry.uprighting(), entry.size)).in_file(&path)?;
    Ok((Imported { file: entry.file.clone(), asset }, checksums))
}

/// The kind that an entry names, which is added if it is new.
fn kind_of<'a>(catalogue: &'a mut Catalogue, entry: &MeshEntry) -> Result<&'a mut AssetKind, String> {
    let Catalogue { categories, occluders, distractors, .. } = catalogue;
    let name = entry.name();
    let (kinds, others) = if entry.category.is_some() {
        // What is now counted can no longer stand on a table uncounted.
        distractors.retain(|kind| kind.name != name);
        occluders.retain(|kind| kind.name != name || !kind.imported.is_empty());
        (categories, occluders)
    } else {
        (occluders, categories)
    };
    if others.iter().any(|kind| kind.name == name) {
        return Err(format!("\"{name}\" cannot be both a category, which is counted, and an occluder, which is not"));
    }
    let index = kinds.iter().position(|kind| kind.name == name).unwrap_or_else(|| {
        kinds.push(AssetKind {
            name: name.to_owned(),
            plural: entry.plural.clone().unwrap_or_else(|| format!("{name}s")),
            size: None,
            symmetry: Symmetry::None,
            imported: Vec::new(),
            probe: OnceLock::new(),
        });
        kinds.len() - 1
    });
    let kind = &mut kinds[index];
    match &entry.plural {
        Some(plural) if *plural != kind.plural => {
            Err(format!("the plural of \"{name}\" is already \"{}\"; give it in the first entry only", kind.plural))
        }
        _ => Ok(kind),
    }
}
