//! Reading, atomic writing and checksums of small files.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Component, Path};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Error, InFile, Result};

/// How the name of a draft begins: a temporary file that is renamed once it is whole.
pub const DRAFT_PREFIX: &str = ".worldflow-draft-";

/// The most megabytes in a file of settings, in TOML or JSON.
const SETTINGS_MEGABYTES: u64 = 64;

/// Writes `path` and the folders above it. After any interruption it holds its old content or all of `bytes`.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, |mut file| file.write_all(bytes))
}

/// As [`write_atomically`], with the content that `fill` writes.
pub fn replace(path: &Path, fill: impl FnOnce(&fs::File) -> io::Result<()>) -> Result<()> {
    draft(path, fill)?.persist(path).in_file(path).map(drop)
}

/// As [`write_json`], unless the file is there. Of several processes that try at once, only one writes.
pub fn write_json_once(path: &Path, value: &impl Serialize) -> Result<()> {
    let text = pretty(value).in_file(path)?;
    match draft(path, |mut file| file.write_all(text.as_bytes()))?.persist_noclobber(path) {
        Err(refusal) if refusal.error.kind() != io::ErrorKind::AlreadyExists => Err(Error::file(path, refusal)),
        _ => Ok(()),
    }
}

fn draft(path: &Path, fill: impl FnOnce(&fs::File) -> io::Result<()>) -> Result<tempfile::NamedTempFile> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder).in_file(folder)?;
    // `File::create` gives the user's usual permissions, where a temporary file's own are private.
    let create = |draft: &Path| fs::File::create_new(draft);
    let draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).make_in(folder, create).in_file(path)?;
    fill(draft.as_file()).and_then(|()| draft.as_file().sync_all()).in_file(path).map(|()| draft)
}

/// Frees the space of writes that were killed, in a folder that no other process is writing to.
pub fn remove_drafts(folder: &Path) -> Result<()> {
    for entry in folder.read_dir().in_file(folder)? {
        let entry = entry.in_file(folder)?;
        if entry.file_name().as_encoded_bytes().starts_with(DRAFT_PREFIX.as_bytes()) && entry.path().is_file() {
            fs::remove_file(entry.path()).in_file(entry.path())?;
        }
    }
    Ok(())
}

/// Opens a file that the user has named.
pub fn open(path: &Path) -> io::Result<fs::File> {
    fs::File::open(path).map_err(|error| match cfg!(unix) && path.to_string_lossy().contains('\\') {
        true => io::Error::other(format!("{error}; it is written as a Windows path, so use / in place of \\")),
        false => error,
    })
}

/// Refuses a larger file before it reads any of it, and a pipe when it has read that much.
pub fn read_at_most(path: &Path, megabytes: u64) -> io::Result<Vec<u8>> {
    let (file, most, mut content) = (open(path)?, megabytes << 20, Vec::new());
    if file.metadata()?.len() > most || file.take(most + 1).read_to_end(&mut content)? as u64 > most {
        return Err(io::Error::other(format!("is larger than the limit of {megabytes} MB")));
    }
    Ok(content)
}

/// Reads a file of settings, less any byte-order mark.
pub fn read_text(path: &Path) -> io::Result<String> {
    as_text(&read_at_most(path, SETTINGS_MEGABYTES)?)
}

/// The same from a file's `content`.
pub fn as_text(content: &[u8]) -> io::Result<String> {
    refuse_utf16(content)?;
    let text = str::from_utf8(content).map_err(|_| io::Error::other("is not text in UTF-8; save it so"))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Refuses a file whose first bytes, `start`, are UTF-16, which is how Windows PowerShell saves text.
pub fn refuse_utf16(start: &[u8]) -> io::Result<()> {
    match start {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=255, 0, 1..=255, 0, ..] | [0, 1..=255, 0, 1..=255, ..] => {
            Err(io::Error::other("is UTF-16; save it as UTF-8"))
        }
        _ => Ok(()),
    }
}

/// Refuses a `name` in the file `list` that would lead out of that file's folder.
pub fn require_inside(list: &Path, name: &str) -> Result<()> {
    let is_inside = Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    if is_inside { Ok(()) } else { Err(Error::file(list, format!("names {name:?}, which is outside its folder"))) }
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_text(path).in_file(path)?).in_file(path)
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_atomically(path, pretty(value).in_file(path)?.as_bytes())
}

fn pretty(value: &impl Serialize) -> serde_json::Result<String> {
    serde_json::to_string_pretty(value).map(|text| text + "\n")
}

/// Reads one of our own JSON formats, whose `version` field must not exceed `newest`.
pub fn read_versioned<T: DeserializeOwned>(path: &Path, newest: u32) -> Result<T> {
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
pub fn checksum(bytes: &[u8]) -> String {
    hexadecimal(&Sha256::digest(bytes))
}

pub fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The SHA-256 of a file, without holding it in memory.
pub fn digest_of_file(path: &Path) -> io::Result<[u8; 32]> {
    let (mut file, mut hasher) = (BufReader::with_capacity(1 << 16, open(path)?), Sha256::new());
    while let chunk @ [_, ..] = file.fill_buf()? {
        hasher.update(chunk);
        let length = chunk.len();
        file.consume(length);
    }
    Ok(hasher.finalize().into())
}
