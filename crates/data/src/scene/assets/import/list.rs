//! The list that describes the user's meshes.

use glam::{Quat, Vec3};
use serde::Deserialize;
use worldflow_core::with_nearest;
use worldflow_reason::language::Noun;

use crate::scene::Catalogue;

const VERSION: u32 = 1;
/// Metres. Anything longer leaves no room on a table.
const SIZES: std::ops::RangeInclusive<f32> = 0.01..=0.5;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MeshList {
    #[serde(rename = "version")]
    _version: u32,
    meshes: Vec<MeshEntry>,
}

/// One mesh of the list.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MeshEntry {
    /// A `.gltf`, `.glb` or `.obj` file, relative to the list.
    pub file: String,
    /// The category that it is counted as, built in or new.
    pub category: Option<String>,
    /// In place of a category, the kind of occluder that it is.
    occluder: Option<String>,
    /// The plural of a new category, if it is not the name and an s.
    pub plural: Option<String>,
    /// Its longest extent when it stands upright, in metres.
    pub size: f32,
    up: Up,
}

/// The direction in a file's own axes that points up.
#[derive(Deserialize)]
#[serde(untagged, expecting = "`up` must be an axis such as \"y\" or \"-z\", or a direction such as [0, 1, 1]")]
enum Up {
    Axis(String),
    Direction(Vec3),
}

/// The entries of a list, all of them checked, or what is wrong with it.
pub fn parse(text: &str) -> Result<Vec<MeshEntry>, String> {
    #[derive(Deserialize)]
    struct Header {
        version: u32,
    }
    let Header { version } = toml::from_str(text).map_err(|error| error.to_string())?;
    if version != VERSION {
        return Err(format!("has version {version}, and this release reads version {VERSION}"));
    }
    let MeshList { mut meshes, .. } = toml::from_str(text).map_err(|error| with_nearest(error.to_string(), &[]))?;
    if meshes.is_empty() {
        return Err("lists no meshes".into());
    }
    for entry in &mut meshes {
        entry.tidy_category();
        entry.check().map_err(|problem| format!("the entry for {}: {problem}", entry.file))?;
    }
    Ok(meshes)
}

impl MeshEntry {
    pub fn name(&self) -> &str {
        self.category.as_deref().or(self.occluder.as_deref()).unwrap_or_default()
    }

    /// The shortest turn that stands the mesh upright. It takes the front of a glTF model to the table's front.
    pub fn uprighting(&self) -> Quat {
        Quat::from_rotation_arc(self.up.direction().unwrap_or(Vec3::Z), Vec3::Z)
    }

    fn tidy_category(&mut self) {
        if let Some(typed) = &self.category {
            let Noun { singular, plural } = Noun::typed(typed, self.plural.as_deref(), &Catalogue::builtin().nouns());
            let was_plural = self.plural.is_some() || plural == Noun::tidy(typed);
            (self.category, self.plural) = (Some(singular), was_plural.then_some(plural));
        }
    }

    fn check(&self) -> Result<(), String> {
        if self.category.is_some() == self.occluder.is_some() {
            Err("give either `category` or `occluder`".into())
        } else if !Noun::is_name(self.name()) || !self.plural.as_deref().is_none_or(Noun::is_name) {
            Err(format!("a name and its plural must be {}", Noun::RULE))
        } else if !SIZES.contains(&self.size) {
            Err(format!("`size` is in metres, and must be from {} to {}", SIZES.start(), SIZES.end()))
        } else if self.up.direction().is_none() {
            Err("`up` must be x, y, z, -x, -y or -z, or a direction such as [0, 1, 1]".into())
        } else {
            Ok(())
        }
    }
}

impl Up {
    fn direction(&self) -> Option<Vec3> {
        match self {
            Self::Direction(direction) => direction.try_normalize(),
            Self::Axis(name) => {
                let (sign, letter) = name.strip_prefix('-').map_or((1.0, name.as_str()), |letter| (-1.0, letter));
                let axis = ["x", "y", "z"].iter().position(|axis| axis.eq_ignore_ascii_case(letter))?;
                Some(Vec3::AXES[axis] * sign)
            }
        }
    }
}
