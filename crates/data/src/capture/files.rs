//! Where a capture's files are: on disk, or in memory, where no name can lead to any other file.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, BufRead, BufReader, Cursor, Seek};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use image::RgbImage;
use serde::de::DeserializeOwned;
use worldflow_core::{InFile, Result, files, picture};
use worldflow_geometry::DepthMap;

type Contents = BTreeMap<PathBuf, Vec<u8>>;

#[derive(Clone)]
pub enum Files {
    Disk,
    Memory(Arc<Contents>),
}

pub(super) trait Reader: BufRead + Seek {}

impl<T: BufRead + Seek> Reader for T {}

impl Files {
    /// Also gives the deepest folder that holds them all.
    pub fn in_memory(files: impl IntoIterator<Item = (PathBuf, Vec<u8>)>) -> (Self, PathBuf) {
        let contents = Contents::from_iter(files.into_iter().map(|(name, content)| (normalised(&name), content)));
        let mut folders = contents.keys().take(1).flat_map(|name| name.ancestors().skip(1));
        let shared = folders.find(|folder| contents.keys().all(|name| name.starts_with(folder)));
        let folder = shared.filter(|folder| *folder != "").unwrap_or(".".as_ref()).to_owned();
        (Self::Memory(contents.into()), folder)
    }

    pub fn picture(&self, path: &Path) -> Result<RgbImage> {
        match self {
            Self::Disk => picture::open(path),
            Self::Memory(contents) => picture::decode(path, content(contents, path).in_file(path)?),
        }
    }

    pub fn depth(&self, path: &Path, scale: Option<f32>) -> Result<DepthMap> {
        match self {
            Self::Disk => DepthMap::open(path, scale),
            Self::Memory(contents) => DepthMap::decode(path, content(contents, path).in_file(path)?, scale),
        }
    }

    pub(super) fn open(&self, path: &Path) -> io::Result<Box<dyn Reader + '_>> {
        Ok(match self {
            Self::Disk => Box::new(BufReader::new(files::open(path)?)),
            Self::Memory(contents) => Box::new(Cursor::new(content(contents, path)?)),
        })
    }

    pub(super) fn text(&self, path: &Path) -> io::Result<String> {
        match self {
            Self::Disk => files::read_text(path),
            Self::Memory(contents) => files::as_text(content(contents, path)?),
        }
    }

    pub(super) fn json<T: DeserializeOwned>(&self, path: &Path) -> Result<T> {
        serde_json::from_str(&self.text(path).in_file(path)?).in_file(path)
    }

    pub(super) fn is_file(&self, path: &Path) -> bool {
        match self {
            Self::Disk => path.is_file(),
            Self::Memory(contents) => content(contents, path).is_ok(),
        }
    }

    pub(super) fn is_dir(&self, path: &Path) -> bool {
        let Self::Memory(contents) = self else { return path.is_dir() };
        let folder = normalised(path);
        contents.range(folder.clone()..).next().is_some_and(|(name, _)| *name != folder && name.starts_with(&folder))
    }

    /// The path with all the folders above it, if it leads anywhere.
    pub(super) fn canonical(&self, path: &Path) -> Result<PathBuf> {
        match self {
            Self::Disk => path.canonicalize().in_file(path),
            Self::Memory(_) if self.is_dir(path) => Ok(normalised(path)),
            Self::Memory(contents) => content(contents, path).map(|_| normalised(path)).in_file(path),
        }
    }
}

impl fmt::Debug for Files {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Disk => formatter.write_str("Disk"),
            Self::Memory(contents) => formatter.debug_set().entries(contents.keys()).finish(),
        }
    }
}

fn content<'a>(contents: &'a Contents, path: &Path) -> io::Result<&'a [u8]> {
    let absent = || io::Error::other("is not among the files that were given");
    contents.get(&normalised(path)).map(Vec::as_slice).ok_or_else(absent)
}

/// Without `.`, and without any `..` that follows a folder.
fn normalised(path: &Path) -> PathBuf {
    let mut whole = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => (),
            Component::ParentDir if whole.file_name().is_some() => _ = whole.pop(),
            part => whole.push(part),
        }
    }
    whole
}
