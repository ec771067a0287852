//! One model's part of the cache that Python also uses: contents in `blobs`, links to them in a snapshot for each
//! commit, and the commit of each branch in `refs`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use hf_hub::Repo;
use worldflow_core::files::{read_text, write_atomically};
use worldflow_core::{InFile, Result};

use super::{ModelFiles, Role};

pub(super) struct Cache {
    folder: PathBuf,
    locks: PathBuf,
}

impl Cache {
    pub fn new(root: &Path, name: &str) -> Self {
        let folder = Repo::model(name.to_owned()).folder_name();
        Self { locks: root.join(".locks").join(&folder), folder: root.join(folder) }
    }

    /// The commit that a revision is, or was when it was last fetched.
    pub fn commit(&self, revision: &str) -> Option<String> {
        let noted = || read_text(&self.folder.join("refs").join(revision)).ok();
        let commit = if is_hash(revision) { revision.to_owned() } else { noted()?.trim().to_owned() };
        is_hash(&commit).then_some(commit)
    }

    /// Python believes this too, so it must be what the hub has said.
    pub fn note_branch(&self, branch: &str, commit: &str) -> Result<()> {
        write_atomically(&self.folder.join("refs").join(branch), commit.as_bytes())
    }

    pub fn snapshot(&self, commit: &str) -> ModelFiles {
        ModelFiles { folder: self.folder.join("snapshots").join(commit), revision: Some(commit.to_owned()) }
    }

    /// The whole snapshot that was fetched last.
    pub fn latest(&self, role: Role) -> Option<ModelFiles> {
        let entries = self.folder.join("snapshots").read_dir().ok()?.flatten();
        let commits = entries.filter_map(|entry| entry.file_name().into_string().ok()).filter(|name| is_hash(name));
        let whole = commits.map(|commit| self.snapshot(&commit)).filter(|files| files.is_whole(role));
        whole
            .max_by_key(|files| (files.folder.metadata().and_then(|about| about.modified()).ok(), files.folder.clone()))
    }

    pub fn blob(&self, hash: &str) -> PathBuf {
        self.folder.join("blobs").join(hash)
    }

    /// Python's own unfinished files are not shared, since it may write them out of order.
    pub fn unfinished_blob(&self, hash: &str) -> PathBuf {
        self.blob(&format!("{hash}.worldflow.incomplete"))
    }

    /// Gives a blob its `name` in a snapshot, in place of any link whose blob is gone.
    pub fn link(&self, snapshot: &ModelFiles, name: &str, hash: &str) -> Result<()> {
        let link = snapshot.path(name);
        fs::create_dir_all(&snapshot.folder).in_file(&snapshot.folder)?;
        fs::remove_file(&link).ok();
        #[cfg(unix)]
        let linked = std::os::unix::fs::symlink(Path::new("../../blobs").join(hash), &link);
        #[cfg(not(unix))]
        let linked = fs::hard_link(self.blob(hash), &link);
        linked.in_file(link)
    }

    /// Other processes wait until the file that this gives is dropped.
    pub fn lock(&self) -> Result<File> {
        for folder in [&self.locks, &self.folder.join("blobs")] {
            fs::create_dir_all(folder).in_file(folder)?;
        }
        let path = self.locks.join("worldflow.lock");
        File::create(&path).and_then(|file| file.lock().map(|()| file)).in_file(path)
    }
}

/// Whether it is a SHA-1 or a SHA-256, and so safe as a file's name.
pub(super) fn is_hash(text: &str) -> bool {
    [40, 64].contains(&text.len()) && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}
