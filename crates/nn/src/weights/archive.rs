//! The tensors of safetensors files, left in those files until their values are asked for.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use burn::tensor::Device;
use safetensors::tensor::Metadata;
use safetensors::{Dtype, SafeTensors};
use worldflow_core::files::checksum;
use worldflow_core::{Error, InFile, Result};

use super::scope::{self, TensorSource};
use super::{Scope, Weight, Weights};
use crate::kernels::{Compute, Frozen, Mapping, StoredTensor};
use crate::tensors::floats;

/// Tensors by dotted name.
#[derive(Clone, Debug, Default)]
pub struct Archive(pub BTreeMap<String, StoredTensor>);

impl Archive {
    pub fn open(path: &Path) -> Result<Self> {
        Self::of_file(&File::open(path).in_file(path)?, path)
    }

    /// `weights`, in a file that has no name.
    pub fn temporary(weights: &Weights) -> Result<Self> {
        let folder = std::env::temp_dir();
        let file = tempfile::tempfile().in_file(&folder)?;
        weights.write_to(&file, None, Dtype::F32).in_file(&folder)?;
        Self::of_file(&file, &folder)
    }

    pub fn embedded(bytes: &'static [u8], name: &str) -> Result<Self> {
        Self::mapped(Mapping::Embedded(bytes), name.as_ref())
    }

    fn of_file(file: &File, path: &Path) -> Result<Self> {
        Self::mapped(Mapping::new(file).in_file(path)?, path)
    }

    fn mapped(file: Mapping, path: &Path) -> Result<Self> {
        let (start, header) = header(&file, path)?;
        let file = Arc::new(file);
        // PyTorch saves these counters among the weights.
        let is_weight =
            |(name, _): &(String, _)| ![".position_ids", ".num_batches_tracked"].iter().any(|end| name.ends_with(end));
        let tensors = header.tensors().into_iter().filter(is_weight).map(|(name, info)| match info.dtype {
            dtype @ (Dtype::F32 | Dtype::BF16 | Dtype::F16) => {
                let start = start + info.data_offsets.0;
                Ok((name, StoredTensor::new(info.shape.clone(), dtype, Arc::clone(&file), start)))
            }
            other => Err(Error::file(path, format!("tensor {name} is {other}; use F32, BF16 or F16 weights"))),
        });
        tensors.collect::<Result<_>>().map(Self)
    }

    /// As [`Weights::build`], with the network's matrices frozen. Those that it multiplies by are given as well.
    pub fn build<T>(&self, compute: &Compute, network: impl FnOnce(&Scope) -> T) -> Result<(T, Vec<Frozen>), String> {
        let (network, load_record) =
            scope::record(TensorSource::Archive(self, compute.dtype), &compute.device, network);
        load_record.check(self.0.keys())?;
        Ok((network, load_record.matrices))
    }

    /// The tensors whose names are `wanted`, as f32.
    pub fn weights(&self, device: &Device, wanted: impl Fn(&str) -> bool) -> Weights {
        let wanted = self.0.iter().filter(|(name, _)| wanted(name));
        wanted.map(|(name, stored)| (name.clone(), stored.weight(device))).collect()
    }

    /// Tells one set of weights from another, wherever it is stored, by the names, the shapes and the first values of
    /// each tensor. Reading every value of a large model would add many seconds to each start.
    pub fn fingerprint(&self) -> String {
        let mut sample = Vec::new();
        for (name, stored) in &self.0 {
            sample.extend(format!("{name}{:?}", stored.shape).bytes());
            sample.extend(stored.values(0..stored.elements().min(1024)).into_iter().flat_map(f32::to_le_bytes));
            stored.release_file();
        }
        checksum(&sample)
    }
}

impl StoredTensor {
    pub(super) fn weight(&self, device: &Device) -> Weight {
        let values = floats(self.values(0..self.elements()), [self.elements()], device);
        self.release(0..self.elements());
        Weight { shape: self.shape.clone(), values }
    }
}

/// Where a file's tensors start, and its header, which is checked against its size.
pub(super) fn header(file: &Mapping, path: &Path) -> Result<(usize, Metadata)> {
    let damaged = |error| Error::file(path, format!("is cut short, or is no safetensors file ({error})"));
    let (length, header) = SafeTensors::read_metadata(file).map_err(damaged)?;
    Ok((size_of::<u64>() + length, header))
}
