//! `cameras.bin` and `images.bin`: a count, then so many records, all little-endian.

use std::io::{self, BufRead, Read};
use std::path::Path;

use glam::U64Vec2;
use worldflow_core::{InFile, Result};

use super::Image;
use super::camera_model::CameraModel;
use crate::capture::Files;
use crate::capture::lens::Lens;

const CUT_SHORT: &str = "is cut short, or is not COLMAP's";
const LONGEST_NAME: u64 = 4096;
/// Of a point of an image: x, y and the id of its point in the world.
const POINT_BYTES: u64 = 24;

struct Reader<'a>(Box<dyn BufRead + 'a>);

pub(super) fn cameras(files: &Files, file: &Path) -> Result<Vec<(u32, Lens)>> {
    records(files, file, |reader| {
        let (id, model) = (reader.u32()?, CameraModel::find(&reader.u32()?.to_string())?);
        let size = U64Vec2::new(reader.u64()?, reader.u64()?).as_uvec2();
        let parameters = (0..model.parameters()).map(|_| Ok(reader.f64()? as f32));
        Ok((id, model.lens(size, &parameters.collect::<Result<Vec<f32>, String>>()?)?))
    })
}

pub(super) fn images(files: &Files, file: &Path) -> Result<Vec<Image>> {
    records(files, file, |reader| {
        let (_id, mut pose) = (reader.u32()?, [0.0; 7]);
        for number in &mut pose {
            *number = reader.f64()?;
        }
        let (camera, name, points) = (reader.u32()?, reader.name()?, reader.u64()?);
        reader.skip(points.saturating_mul(POINT_BYTES))?;
        Image::new(pose, camera, &name)
    })
}

/// The list grows only as records are read, since a damaged count may be anything.
fn records<T>(files: &Files, file: &Path, read: impl Fn(&mut Reader) -> Result<T, String>) -> Result<Vec<T>> {
    let (mut reader, mut records) = (Reader(files.open(file).in_file(file)?), Vec::new());
    for _ in 0..reader.u64().in_file(file)? {
        records.push(read(&mut reader).in_file(file)?);
    }
    Ok(records)
}

impl Reader<'_> {
    fn u32(&mut self) -> Result<u32, String> {
        self.bytes().map(u32::from_le_bytes)
    }

    fn u64(&mut self) -> Result<u64, String> {
        self.bytes().map(u64::from_le_bytes)
    }

    fn f64(&mut self) -> Result<f64, String> {
        self.bytes().map(f64::from_le_bytes)
    }

    fn name(&mut self) -> Result<String, String> {
        let mut name = Vec::new();
        self.0.by_ref().take(LONGEST_NAME).read_until(0, &mut name).map_err(fault)?;
        Ok(String::from_utf8_lossy(name.strip_suffix(&[0]).ok_or(CUT_SHORT)?).into())
    }

    fn skip(&mut self, bytes: u64) -> Result<(), String> {
        let skipped = io::copy(&mut self.0.by_ref().take(bytes), &mut io::sink()).map_err(fault)?;
        if skipped == bytes { Ok(()) } else { Err(CUT_SHORT.into()) }
    }

    fn bytes<const N: usize>(&mut self) -> Result<[u8; N], String> {
        let mut bytes = [0; N];
        self.0.read_exact(&mut bytes).map_err(fault).map(|()| bytes)
    }
}

fn fault(error: io::Error) -> String {
    if error.kind() == io::ErrorKind::UnexpectedEof { CUT_SHORT.into() } else { error.to_string() }
}
