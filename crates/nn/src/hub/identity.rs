//! How a checkpoint knows its backbone and its detector again.

use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use worldflow_core::files::{checksum, read_text, write_atomically};
use worldflow_core::{Error, Result};

use super::{CONFIG, ModelFiles, Role, environment};
use crate::weights::Archive;

/// Which weights a run or checkpoint was trained on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// A hub id, a folder, or [`TINY`](super::TINY).
    pub name: String,
    /// The commit on the hub.
    pub revision: Option<String>,
    /// Equal for equal weights, whether they come from the hub or from a folder. It is empty until they are opened.
    pub fingerprint: String,
}

impl Identity {
    pub fn new(name: &str, files: Option<&ModelFiles>, archive: &Archive) -> Self {
        let (revision, fingerprint) = (files.and_then(|files| files.revision.clone()), archive.fingerprint());
        let folder = files.filter(|_| revision.is_none()).map(|files| files.folder.display().to_string());
        Self { name: folder.unwrap_or_else(|| name.to_owned()), revision, fingerprint }
    }

    /// Of a model that is named and not needed yet.
    pub fn unopened(name: &str) -> Self {
        Self { name: name.to_owned(), revision: None, fingerprint: String::new() }
    }

    /// Shortens a folder's path to what was `typed`, if that leads down from the working folder, or else to its last
    /// part. It then begins with `./`, so that it is never taken for a hub id. The user's own cache keeps the whole path.
    pub fn hide_path(&mut self, typed: &mut String) {
        let (path, given) = (Path::new(&self.name), Path::new(typed).strip_prefix(".").unwrap_or(typed.as_ref()));
        if path.is_absolute() {
            let leads_down =
                given.components().all(|part| matches!(part, Component::Normal(_))) && path.ends_with(given);
            let kept = if leads_down { given.as_os_str() } else { path.file_name().unwrap_or_default() };
            let hidden = format!("./{}", kept.display());
            let path = std::mem::replace(&mut self.name, hidden);
            // Without this note, `--backbone` still says where it is.
            self.note().inspect(|note| _ = write_atomically(note, path.as_bytes()));
        }
        typed.clone_from(&self.name);
    }

    /// Undoes [`Self::hide_path`] where it can: by the same weights in a `run`, from `export` or a folder above it, or
    /// from the cache.
    pub fn find_folder(&mut self, export: &Path, run: Option<&Self>) {
        let Some(hidden) = self.name.strip_prefix("./") else { return };
        let of_run = run.filter(|run| run.fingerprint == self.fingerprint).map(|run| PathBuf::from(&run.name));
        let export = export.canonicalize().unwrap_or_default();
        let noted = self.note().and_then(|note| read_text(&note).ok()).map(PathBuf::from);
        let mut places = of_run.into_iter().chain(export.ancestors().map(|folder| folder.join(hidden))).chain(noted);
        if let Some(found) = places.find(|folder| folder.join(CONFIG).is_file()) {
            self.name = found.display().to_string();
        }
    }

    fn note(&self) -> Option<PathBuf> {
        Some(environment::assets()?.join(checksum(format!("{} {}", self.name, self.fingerprint).as_bytes())))
    }

    /// The name and revision by which to open it again, unless it is now `elsewhere`.
    pub fn whereabouts<'a>(&'a self, elsewhere: Option<&'a str>) -> (&'a str, Option<&'a str>) {
        let name = elsewhere.unwrap_or(&self.name);
        (name, self.revision.as_deref().filter(|_| name == self.name))
    }

    /// Refuses what was `found` under `name`, if it holds other weights.
    pub fn require_same(&self, Role { name: role, .. }: Role, name: &str, found: &Self) -> Result<()> {
        if found.fingerprint == self.fingerprint || self.fingerprint.is_empty() {
            return Ok(());
        }
        Err(Error::Model(format!(
            "the checkpoint was trained on the {role} {}, and {name} holds other weights; \
             give --{role} a copy of the original, or train a new run on {name}",
            self.name
        )))
    }
}
