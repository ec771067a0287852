//! Reading, atomic writing and checksums of small files.

use std::fs;
use std::io::{self, Write};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::{Error, InFile, Result};

/// Writes `path` and the folders above it. After any interruption it holds its old content or all of `bytes`.
pub(crate) fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, |mut file| file.write_all(bytes))
}

/// As [`write_atomically`], with the content that `fill` writes.
pub(crate) fn replace(path: &Path, fill: impl FnOnce(&fs::File) -> io::Result<()>) -> Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder).in_file(folder)?;
    // `File::create` gives the user's usual permissions, where a temporary file's own are private.
    let draft = tempfile::Builder::new().make_in(folder, |draft| fs::File::create_new(draft)).in_file(path)?;
    fill(draft.as_file()).and_then(|()| draft.as_file().sync_all()).in_file(path)?;
    draft.persist(path).in_file(path).map(drop)
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_slice(&fs::read(path).in_file(path)?).in_file(path)
}

pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let text = serde_json::to_string_pretty(value).in_file(path)?;
    write_atomically(path, (text + "\n").as_bytes())
}

/// Reads one of our own JSON formats, whose `version` field must not exceed `newest`.
pub(crate) fn read_versioned<T: DeserializeOwned>(path: &Path, newest: u32) -> Result<T> {
    #[derive(Deserialize)]
    struct Header {
        version: u32,
    }
    let Header { version } = read_json(path)?;
    if version > newest {
        let reason = format!("has format version {version}, and this release reads up to {newest}; upgrade worldflow");
        return Err(Error::file(path, reason));
    }
    read_json(path)
}

/// The SHA-256 of `bytes` in hexadecimal.
pub(crate) fn checksum(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Identifies the content of a file, without holding it in memory.
pub(crate) fn checksum_of_file(path: &Path) -> Result<String> {
    let (mut file, mut hasher) = (BufReader::new(fs::File::open(path).in_file(path)?), Sha256::new());
    while let chunk @ [_, ..] = file.fill_buf().in_file(path)? {
        hasher.update(chunk);
        let length = chunk.len();
        file.consume(length);
    }
    Ok(checksum(&hasher.finalize()))
}

/// Where a cache in `folder` keeps the tensors that `key` describes.
pub(crate) fn cache_entry(folder: &Path, key: &str) -> PathBuf {
    let name = checksum(key.as_bytes());
    folder.join(&name[..2]).join(&name[2..]).with_extension("safetensors")
}
