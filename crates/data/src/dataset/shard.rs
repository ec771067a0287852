//! WebDataset shards: plain tar, in which adjacent files with the same name up to the first dot form a sample.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use image::{EncodableLayout, ImageBuffer, ImageFormat, PixelWithColorType, RgbImage};
use serde::Serialize;
use worldflow_core::files::{checksum, digest_of_file, hexadecimal, read_at_most, read_text, write_atomically};
use worldflow_core::{Error, InFile, Result};

use super::ImageKey;
use crate::scene::Frame;

/// The most megabytes in one file of a shard.
const FILE_MEGABYTES: u64 = 256;

/// Starts the stamp's line in a checksum file. `sha256sum` takes that line for a comment.
const STAMPED: &str = "# made with ";

/// The name and content of each file of one sample.
pub(super) struct Sample(Vec<(String, Vec<u8>)>);

impl Sample {
    pub fn new(id: &str, record: &impl Serialize) -> Result<Self> {
        let name = record_file(id);
        let json = serde_json::to_vec(record).in_file(&name)?;
        Ok(Self(vec![(name, json)]))
    }

    pub fn with_picture(mut self, key: &ImageKey, picture: &RgbImage) -> Result<Self> {
        self.add_png(key.colour_file(), picture).map(|()| self)
    }

    pub fn add_frames<'a>(&mut self, frames: impl IntoIterator<Item = (&'a ImageKey, &'a Frame)>) -> Result<()> {
        frames.into_iter().try_for_each(|(key, frame)| {
            self.add_png(key.colour_file(), &frame.colour)?;
            self.add_png(key.depth_file(), &frame.depth)?;
            self.add_png(key.mask_file(), &frame.mask)
        })
    }

    pub fn add_png<P: PixelWithColorType>(
        &mut self,
        name: String,
        image: &ImageBuffer<P, Vec<P::Subpixel>>,
    ) -> Result<()>
    where
        [P::Subpixel]: EncodableLayout,
    {
        let mut png = Cursor::new(Vec::new());
        image.write_to(&mut png, ImageFormat::Png).in_file(&name)?;
        self.0.push((name, png.into_inner()));
        Ok(())
    }
}

/// The file that holds the record of the sample `id`.
pub(super) fn record_file(id: &str) -> String {
    format!("{id}.json")
}

/// The file beside a shard that holds its checksum, as `sha256sum` writes it.
pub(super) fn checksum_file(shard: &Path) -> PathBuf {
    shard.with_added_extension("sha256")
}

/// Writes a shard whose bytes depend on `samples` alone, and then its checksum file, which marks it as finished. That
/// file also holds the `stamp` of a data set that may be made in parts.
pub(super) fn write(path: &Path, samples: &[Sample], stamp: Option<&str>) -> Result<()> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, content) in samples.iter().flat_map(|sample| &sample.0) {
        let mut header = tar::Header::new_ustar();
        header.set_size(content.len() as u64);
        header.set_mode(0o644);
        header.set_mtime(0);
        header.set_uid(0);
        header.set_gid(0);
        archive.append_data(&mut header, name, content.as_slice()).in_file(path)?;
    }
    let bytes = archive.into_inner().in_file(path)?;
    write_atomically(path, &bytes)?;
    let name = path.file_name().unwrap_or_default().display();
    let stamp = stamp.map(|stamp| format!("{STAMPED}{stamp}\n")).unwrap_or_default();
    write_atomically(&checksum_file(path), format!("{}  {name}\n{stamp}", checksum(&bytes)).as_bytes())
}

/// Refuses a shard that was made for another data set than that of `stamp`.
pub(super) fn require_stamp(path: &Path, stamp: &str) -> Result<()> {
    let beside = Some(checksum_file(path)).filter(|beside| beside.is_file());
    let text = beside.and_then(|beside| read_text(&beside).ok()).unwrap_or_default();
    match text.lines().find_map(|line| line.strip_prefix(STAMPED)) {
        Some(own) if own != stamp => Err(Error::file(
            path,
            format!("was made with {own}, and manifest.json with {stamp}; give every --shard the same, or delete it"),
        )),
        _ => Ok(()),
    }
}

pub(super) fn is_sound(path: &Path) -> bool {
    verified(path).is_ok()
}

/// The checksum of a shard, if it is the stored one.
fn verified(path: &Path) -> Result<String> {
    const REMEDY: &str = "copy it afresh, or run `worldflow generate` again, or `import` into a new folder";
    let unreadable = |path: &Path, error| Error::file(path, format!("{error}; {REMEDY}"));
    let beside = checksum_file(path);
    // A device would never end, and a pipe never begin.
    if let Some(odd) = [path, beside.as_path()].into_iter().find(|path| path.exists() && !path.is_file()) {
        return Err(Error::file(odd, "is not a plain file"));
    }
    let sha256 = hexadecimal(&digest_of_file(path).map_err(|error| unreadable(path, error))?);
    let stored = read_at_most(&beside, 1).map_err(|error| unreadable(&beside, error))?;
    if !stored.starts_with(sha256.as_bytes()) {
        return Err(Error::file(path, format!("is damaged: its checksum is not the stored one; {REMEDY}")));
    }
    Ok(sha256)
}

/// What a sound shard holds.
pub(super) struct Index {
    pub sha256: String,
    /// The name and the bytes of each file, in order.
    pub files: Vec<(String, Range<u64>)>,
}

/// Checks a shard, and lists its files.
pub(super) fn index(path: &Path) -> Result<Index> {
    let sha256 = verified(path)?;
    let locate = |file: io::Result<tar::Entry<_>>| {
        let file = file?;
        let start = file.raw_file_position();
        if file.size() > FILE_MEGABYTES << 20 {
            return Err(io::Error::other(format!("holds a file larger than the limit of {FILE_MEGABYTES} MB")));
        }
        Ok((file.path()?.to_string_lossy().into_owned(), start..start.saturating_add(file.size())))
    };
    let mut archive = tar::Archive::new(BufReader::new(File::open(path).in_file(path)?));
    let files = archive.entries_with_seek().and_then(|files| files.map(locate).collect()).in_file(path)?;
    Ok(Index { sha256, files })
}

/// Reads one of the files that [`index`] listed.
pub(super) fn read(path: &Path, span: &Range<u64>) -> Result<Vec<u8>> {
    let mut file = File::open(path).in_file(path)?;
    file.seek(SeekFrom::Start(span.start)).in_file(path)?;
    let mut content = Vec::new();
    file.take(span.end - span.start).read_to_end(&mut content).in_file(path)?;
    Ok(content)
}
