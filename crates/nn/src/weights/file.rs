//! Writing safetensors files, one tensor at a time so that a large model is never in memory twice.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use burn::tensor::Device;
use half::{bf16, f16};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};
use worldflow_core::files::replace;
use worldflow_core::{Error, InFile, Result};

use super::archive::header;
use super::{Archive, Weight, Weights};
use crate::kernels::Mapping;
use crate::tensors::{values, values_of_all, vector};

/// The one entry of our own in a file's header. With several, their order would differ from one write to the next.
const NOTE: &str = "worldflow";

/// How the numbers of a file are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    F32,
    Bf16,
    F16,
}

impl Precision {
    pub(super) fn dtype(self) -> Dtype {
        [Dtype::F32, Dtype::BF16, Dtype::F16][self as usize]
    }
}

impl Weights {
    /// Reads every tensor as f32.
    pub fn read(path: &Path, device: &Device) -> Result<Self> {
        Ok(Archive::open(path)?.weights(device, |_| true))
    }

    /// Writes f32 tensors atomically, with a `note` for [`read_note`]. The same weights give the same bytes.
    pub fn write(&self, path: &Path, note: Option<&str>) -> Result<()> {
        replace(path, |file| self.write_to(file, note, Dtype::F32))
    }

    /// As [`Weights::write`], with no note.
    pub fn write_as(&self, path: &Path, precision: Precision) -> Result<()> {
        replace(path, |file| self.write_to(file, None, precision.dtype()))
    }

    /// What reading gives after [`Weights::write_as`].
    pub fn rounded(mut self, precision: Precision) -> Self {
        let round: fn(f32) -> f32 = match precision {
            Precision::F32 => return self,
            Precision::Bf16 => |value| bf16::from_f32(value).into(),
            Precision::F16 => |value| f16::from_f32(value).into(),
        };
        let exact = values_of_all(self.0.values().map(|weight| weight.values.clone()));
        for (Weight { values: all, .. }, exact) in self.0.values_mut().zip(exact) {
            *all = vector(exact.into_iter().map(round), &all.device());
        }
        self
    }

    pub(super) fn write_to(&self, file: &File, note: Option<&str>, dtype: Dtype) -> io::Result<()> {
        let mut end = 0;
        let describe = |(name, weight): (&String, &Weight)| {
            let start = end;
            end += weight.shape.iter().product::<usize>() * dtype.bitsize() / 8;
            (name.clone(), TensorInfo { dtype, shape: weight.shape.clone(), data_offsets: (start, end) })
        };
        let note = note.map(|note| HashMap::from([(NOTE.to_owned(), note.to_owned())]));
        let header = Metadata::new(note, self.0.iter().map(describe).collect()).map_err(io::Error::other)?;
        let mut header = serde_json::to_vec(&header)?;
        header.resize(header.len().next_multiple_of(8), b' ');

        let mut file = BufWriter::new(file);
        file.write_all(&(header.len() as u64).to_le_bytes())?;
        file.write_all(&header)?;
        self.0.values().try_for_each(|weight| file.write_all(&encoded(weight, dtype)))?;
        file.flush()
    }
}

pub(super) fn encoded(weight: &Weight, dtype: Dtype) -> Vec<u8> {
    let values = values(&weight.values).into_iter();
    match dtype {
        Dtype::BF16 => values.flat_map(|value| bf16::from_f32(value).to_le_bytes()).collect(),
        Dtype::F16 => values.flat_map(|value| f16::from_f32(value).to_le_bytes()).collect(),
        _ => values.flat_map(f32::to_le_bytes).collect(),
    }
}

/// The note that a file was written with.
pub fn read_note(path: &Path) -> Result<String> {
    let (_, header) = header(&File::open(path).and_then(|file| Mapping::new(&file)).in_file(path)?, path)?;
    let note = header.metadata().as_ref().and_then(|entries| entries.get(NOTE));
    note.cloned().ok_or_else(|| Error::file(path, "was not written by worldflow"))
}
