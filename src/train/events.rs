//! TensorBoard's event files: TFRecords, each of which holds one protocol buffer of scalars.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

/// TensorBoard reads every file that has `tfevents` in its name.
pub(super) const FILE: &str = "events.out.tfevents.0.worldflow";

/// The numbers of the fields of an `Event`, a `Summary` and a `Summary.Value`.
const WALL_TIME: u8 = 1;
const STEP: u8 = 2;
const FILE_VERSION: u8 = 3;
const SUMMARY: u8 = 5;
const VALUE: u8 = 1;
const TAG: u8 = 1;
const SIMPLE_VALUE: u8 = 2;

/// The wire types.
const VARINT: u8 = 0;
const FIXED_64: u8 = 1;
const BYTES: u8 = 2;
const FIXED_32: u8 = 5;

pub(super) struct Events(File);

impl Events {
    /// Opens the file in `folder`, keeps at most its first `rows` of scalars, and says how many it kept. Those that are
    /// written again have the same lengths, so a TensorBoard that is reading the file keeps its place.
    pub fn resume(folder: &Path, rows: usize) -> io::Result<(Self, usize)> {
        fs::create_dir_all(folder)?;
        let file = File::options().read(true).append(true).create(true).open(folder.join(FILE))?;
        let mut reader = BufReader::new(&file);
        let lengths: Vec<u64> = std::iter::from_fn(|| skip_record(&mut reader)).take(1 + rows).collect();
        file.set_len(lengths.iter().sum())?;
        let mut events = Self(file);
        if lengths.is_empty() {
            events.write(0, &nested(FILE_VERSION, b"brain.Event:2"))?;
        }
        Ok((events, lengths.len().saturating_sub(1)))
    }

    pub fn add(&mut self, step: usize, scalars: &[(String, f64)]) -> io::Result<()> {
        let value = |(tag, value): &(String, f64)| {
            let number = field(SIMPLE_VALUE, FIXED_32, &(*value as f32).to_le_bytes());
            nested(VALUE, &[nested(TAG, tag.as_bytes()), number].concat())
        };
        self.write(step, &nested(SUMMARY, &scalars.iter().flat_map(value).collect::<Vec<_>>()))
    }

    fn write(&mut self, step: usize, what: &[u8]) -> io::Result<()> {
        let time = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
        let event =
            [&field(WALL_TIME, FIXED_64, &time.to_le_bytes()), &field(STEP, VARINT, &varint(step)), what].concat();
        let length = (event.len() as u64).to_le_bytes();
        self.0.write_all(&[&length[..], &seal(&length), &event, &seal(&event)].concat())
    }
}

/// The length of the next record, if it is whole and sound.
fn skip_record(file: &mut impl Read) -> Option<u64> {
    let mut sealed = |length: u64| {
        let mut bytes = Vec::new();
        file.take(length.saturating_add(4)).read_to_end(&mut bytes).ok()?;
        let (content, stored) = bytes.split_last_chunk()?;
        (content.len() as u64 == length && seal(content) == *stored).then(|| content.to_vec())
    };
    let length = u64::from_le_bytes(sealed(8)?.try_into().ok()?);
    sealed(length).map(|_| length + 16)
}

/// TFRecord's masked checksum.
fn seal(bytes: &[u8]) -> [u8; 4] {
    crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()
}

fn field(number: u8, wire_type: u8, content: &[u8]) -> Vec<u8> {
    [&[number << 3 | wire_type], content].concat()
}

fn nested(number: u8, content: &[u8]) -> Vec<u8> {
    field(number, BYTES, &[&varint(content.len()), content].concat())
}

fn varint(number: usize) -> Vec<u8> {
    if number < 0x80 { vec![number as u8] } else { [vec![number as u8 | 0x80], varint(number >> 7)].concat() }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// TensorBoard's own writer made the reference: see `scripts/tensorboard_check.py`.
    #[test]
    fn our_records_are_tensorboards_own_but_for_the_time_and_a_torn_one_is_cut_off() {
        let reference = include_bytes!("../../tests/reference/scalars.tfevents");
        let (folder, scalars) =
            (tempfile::tempdir().unwrap(), [("loss".to_owned(), 1.5), ("answer".to_owned(), -0.25)]);
        let path = folder.path().join(FILE);
        fs::write(&path, [&reference[..], &reference[..30]].concat()).unwrap();
        assert_eq!(Events::resume(folder.path(), 5).unwrap().1, 1);
        assert_eq!(fs::read(&path).unwrap(), reference);

        let (mut events, kept) = Events::resume(folder.path(), 0).unwrap();
        events.add(300, &scalars).unwrap();
        assert_eq!([kept, Events::resume(folder.path(), 5).unwrap().1], [0, 1]);
        let (ours, start) = (fs::read(&path).unwrap(), skip_record(&mut &reference[..]).unwrap() as usize);
        let timeless = |file: &[u8]| [&file[..start + 13], &file[start + 21..file.len() - 4]].concat();
        assert_eq!(timeless(&ours), timeless(reference));
    }
}
