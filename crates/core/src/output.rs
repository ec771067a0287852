//! Writing where the user has said, without losing what is there.
//!
//! A command replaces only what worldflow wrote for the same purpose, and one command at a time writes a folder.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::files::{DRAFT_PREFIX, digest_of_file};
use crate::{Error, InFile, Result};

/// Refuses `path` unless nothing is there, or an empty file, or an earlier one of this `kind`, as `is_own` tells.
pub fn require_replaceable(path: &Path, kind: &str, is_own: impl FnOnce(&Path) -> bool) -> Result<()> {
    match fs::metadata(path) {
        Ok(there) if !there.is_file() => Err(Error::file(path, "is not a plain file; choose another name")),
        Ok(there) if there.len() > 0 && !is_own(path) => Err(Error::file(
            path,
            format!("exists, and is no {kind} from worldflow; choose another name, or delete it"),
        )),
        _ => Ok(()),
    }
}

/// Refuses a `folder` that has any of `names`.
pub fn require_absent(folder: &Path, names: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
    let taken = names.into_iter().map(|name| folder.join(name)).find(|path| path.symlink_metadata().is_ok());
    taken.map_or(Ok(()), |path| Err(in_the_way(&path)))
}

fn in_the_way(path: &Path) -> Error {
    Error::file(path, "exists, and would be replaced; choose another folder, or delete it")
}

/// Keeps other commands out of a folder until it is dropped, where the file system has locks.
pub struct FolderLock(Option<File>);

impl FolderLock {
    /// Makes the folder if it is not there.
    pub fn exclusive(folder: &Path) -> Result<Self> {
        Self::take(folder, File::try_lock)
    }

    /// For commands that can work side by side.
    pub fn shared(folder: &Path) -> Result<Self> {
        Self::take(folder, File::try_lock_shared)
    }

    fn take(folder: &Path, lock: fn(&File) -> Result<(), TryLockError>) -> Result<Self> {
        fs::create_dir_all(folder).in_file(folder)?;
        let Ok(handle) = File::open(folder.join(".")) else { return Ok(Self(None)) };
        match lock(&handle) {
            Err(TryLockError::WouldBlock) => {
                Err(Error::file(folder, "another process is writing there; wait for it, or choose another folder"))
            }
            outcome => Ok(Self(outcome.ok().map(|()| handle))),
        }
    }
}

impl Drop for FolderLock {
    // To close it is not enough, since a child process that is just starting holds a copy.
    fn drop(&mut self) {
        self.0.iter().for_each(|handle| _ = handle.unlock());
    }
}

/// Files that are written aside, and then moved into a folder unless any of them would replace what it must not.
pub struct Staging {
    draft: TempDir,
    folder: PathBuf,
    _lock: FolderLock,
}

impl Staging {
    /// Locks `folder`, and clears away what an interrupted command has staged there.
    pub fn new(folder: &Path) -> Result<Self> {
        let lock = FolderLock::exclusive(folder)?;
        let is_draft = |name: &PathBuf| name.as_os_str().as_encoded_bytes().starts_with(DRAFT_PREFIX.as_bytes());
        for stale in entries(folder)?.into_iter().filter(is_draft).map(|name| folder.join(name)) {
            if lock.0.is_some() && stale.is_dir() {
                fs::remove_dir_all(&stale).in_file(&stale)?;
            }
        }
        let draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).tempdir_in(folder).in_file(folder)?;
        Ok(Self { draft, folder: folder.to_owned(), _lock: lock })
    }

    /// Where to write meanwhile.
    pub fn path(&self) -> &Path {
        self.draft.path()
    }

    /// Moves every file in, ending with `last`, which tells readers that the rest is there. One that is in the way must
    /// have the same bytes already, or be among the `replaceable` ones.
    pub fn finish(self, replaceable: &[&str], last: &str) -> Result<()> {
        let mut names = files_under(self.path(), Path::new(""))?;
        names.sort_by_key(|name| name == Path::new(last));
        for name in names.iter().rev().filter(|name| !replaceable.iter().any(|own| *name == Path::new(own))) {
            let (new, old) = (self.path().join(name), self.folder.join(name));
            let is_same = || old.is_file() && digest_of_file(&old).ok() == digest_of_file(&new).ok();
            if old.symlink_metadata().is_ok() && !is_same() {
                return Err(in_the_way(&old));
            }
        }
        names.iter().try_for_each(|name| {
            let target = self.folder.join(name);
            let made = target.parent().map_or(Ok(()), fs::create_dir_all);
            made.and_then(|()| fs::rename(self.path().join(name), &target)).in_file(&target)
        })
    }
}

/// The names in a folder, in order.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let names = folder.join(".").read_dir().and_then(|all| all.map(|one| Ok(one?.file_name().into())).collect());
    let mut names: Vec<PathBuf> = names.in_file(folder)?;
    names.sort();
    Ok(names)
}

/// Those in and below `root`'s folder `inner`, by their paths from `root`.
fn files_under(root: &Path, inner: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for name in entries(&root.join(inner))?.into_iter().map(|name| inner.join(name)) {
        if root.join(&name).is_dir() { files.extend(files_under(root, &name)?) } else { files.push(name) }
    }
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::write_atomically;

    fn stage(folder: &Path, files: &[(&str, &str)], replaceable: &[&str]) -> Result<()> {
        let staging = Staging::new(folder)?;
        files.iter().try_for_each(|(name, text)| write_atomically(&staging.path().join(name), text.as_bytes()))?;
        staging.finish(replaceable, "list")
    }

    fn contents(folder: &Path) -> Vec<String> {
        let described =
            |name: PathBuf| format!("{} {}", name.display(), fs::read_to_string(folder.join(&name)).unwrap());
        files_under(folder, Path::new("")).unwrap().into_iter().map(described).collect()
    }

    #[test]
    fn staged_files_arrive_all_or_none() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        write_atomically(&folder.join(format!("{DRAFT_PREFIX}killed/half")), b"").unwrap();
        stage(folder, &[("list", "1"), ("images/a", "1")], &[]).unwrap();
        stage(folder, &[("list", "2"), ("images/a", "1")], &["list"]).unwrap();
        let error = stage(folder, &[("list", "3"), ("images/a", "3"), ("new", "3")], &["list"]).unwrap_err();
        assert!(error.to_string().contains("images/a: exists, and would be replaced"), "{error}");
        assert_eq!(contents(folder), ["images/a 1", "list 2"]);
    }

    #[cfg(unix)]
    #[test]
    fn a_folder_has_one_writer_or_several_that_share_it() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let sharing = [(); 2].map(|()| FolderLock::shared(folder).unwrap());
        assert!(stage(folder, &[], &[]).unwrap_err().to_string().contains("another process is writing"));
        drop(sharing);
        let _staging = Staging::new(folder).unwrap();
        assert!(FolderLock::shared(folder).is_err());
    }
}
