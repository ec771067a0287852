//! Safetensors files, read one tensor at a time so that a large model is never in memory twice.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use burn::tensor::Device;
use half::{bf16, f16};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorView};

use super::{Weight, Weights};
use crate::error::{Error, InFile, Result};
use crate::files::{checksum, write_atomically};
use crate::tensors::{values, vector};

/// The one entry of our own in a file's header. With several, their order would differ from one write to the next.
const NOTE: &str = "worldflow";

impl Weights {
    /// Reads every tensor as f32.
    pub fn read(path: &Path, device: &Device) -> Result<Self> {
        let (mut file, header) = open(path)?;
        let mut bytes = Vec::new();
        let mut read = |name: String| {
            let info = header.info(&name).expect("the header lists this name");
            bytes.resize(info.data_offsets.1 - info.data_offsets.0, 0);
            file.read_exact(&mut bytes).in_file(path)?;
            let values = match info.dtype {
                Dtype::F32 => vector(bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)), device),
                Dtype::BF16 => {
                    vector(bytes.as_chunks().0.iter().map(|&bytes| bf16::from_le_bytes(bytes).into()), device)
                }
                Dtype::F16 => vector(bytes.as_chunks().0.iter().map(|&bytes| f16::from_le_bytes(bytes).into()), device),
                other => {
                    return Err(Error::file(path, format!("tensor {name} is {other}; use F32, BF16 or F16 weights")));
                }
            };
            Ok((name, Weight { shape: info.shape.clone(), values }))
        };
        header.offset_keys().into_iter().map(&mut read).collect()
    }

    /// Writes f32 tensors atomically, with a `note` for [`read_note`]. The same weights give the same bytes.
    pub fn write(&self, path: &Path, note: Option<&str>) -> Result<()> {
        self.write_as(path, note, Dtype::F32, f32::to_le_bytes)
    }

    /// As [`Weights::write`], rounded to bf16.
    pub fn write_bf16(&self, path: &Path) -> Result<()> {
        self.write_as(path, None, Dtype::BF16, |value| bf16::from_f32(value).to_le_bytes())
    }

    fn write_as<const N: usize>(
        &self,
        path: &Path,
        note: Option<&str>,
        dtype: Dtype,
        encode: fn(f32) -> [u8; N],
    ) -> Result<()> {
        let encode = |weight: &Weight| values(&weight.values).into_iter().flat_map(encode).collect();
        let bytes: Vec<Vec<u8>> = self.0.values().map(encode).collect();
        let views = self.0.iter().zip(&bytes).map(|((name, weight), bytes)| {
            (name, TensorView::new(dtype, weight.shape.clone(), bytes).expect("a weight's values fill its shape"))
        });
        let header = note.map(|note| HashMap::from([(NOTE.to_owned(), note.to_owned())]));
        write_atomically(path, &safetensors::serialize(views, header).in_file(path)?)
    }

    /// Tells one set of weights from another, wherever it is stored, by the names, the shapes and the first values of
    /// each tensor. Reading every value of a large model would add many seconds to each start.
    pub fn fingerprint(&self) -> String {
        let mut sample = Vec::new();
        for (name, weight) in &self.0 {
            sample.extend(format!("{name}{:?}", weight.shape).bytes());
            let start = weight.values.clone().narrow(0, 0, weight.values.dims()[0].min(1024));
            sample.extend(values(&start).into_iter().flat_map(f32::to_le_bytes));
        }
        checksum(&sample)
    }
}

/// The note that a file was written with.
pub(crate) fn read_note(path: &Path) -> Result<String> {
    let (_, header) = open(path)?;
    let note = header.metadata().as_ref().and_then(|entries| entries.get(NOTE));
    note.cloned().ok_or_else(|| Error::file(path, "was not written by worldflow"))
}

/// The header, checked against the file's size, and the file at its first tensor.
fn open(path: &Path) -> Result<(File, Metadata)> {
    let damaged = || Error::file(path, "is cut short, or is no safetensors file");
    let mut file = File::open(path).in_file(path)?;
    let mut length = [0; 8];
    file.read_exact(&mut length).map_err(|_| damaged())?;
    let length = u64::from_le_bytes(length);
    let data_length = (file.metadata().in_file(path)?.len() - 8).checked_sub(length).ok_or_else(damaged)?;
    let mut header = vec![0; length as usize];
    file.read_exact(&mut header).in_file(path)?;
    let header: Metadata = serde_json::from_slice(&header).in_file(path)?;
    if header.data_len() as u64 == data_length { Ok((file, header)) } else { Err(damaged()) }
}
