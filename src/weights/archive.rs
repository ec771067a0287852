//! The tensors of safetensors files, left in those files until their values are asked for.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use burn::tensor::Device;
use safetensors::tensor::Metadata;
use safetensors::{Dtype, SafeTensors};

use super::scope::{self, Source};
use super::{Scope, Weight, Weights};
use crate::compute::Compute;
use crate::error::{Error, InFile, Result};
use crate::files::checksum;
use crate::kernels::{Frozen, Mapping, vectorised};
use crate::tensors::floats;

/// Tensors by dotted name.
#[derive(Clone, Debug, Default)]
pub(crate) struct Archive(pub BTreeMap<String, Stored>);

/// A tensor of F32, BF16 or F16 in a file.
#[derive(Clone, Debug)]
pub(crate) struct Stored {
    pub shape: Vec<usize>,
    dtype: Dtype,
    file: Arc<Mapping>,
    start: usize,
}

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
                Ok((name, Stored { shape: info.shape.clone(), dtype, file: Arc::clone(&file), start }))
            }
            other => Err(Error::file(path, format!("tensor {name} is {other}; use F32, BF16 or F16 weights"))),
        });
        tensors.collect::<Result<_>>().map(Self)
    }

    /// As [`Weights::build`], with the network's matrices frozen. Those that it multiplies by are given as well.
    pub fn build<T>(&self, compute: &Compute, network: impl FnOnce(&Scope) -> T) -> Result<(T, Vec<Frozen>), String> {
        let (network, account) = scope::record(Source::Archive(self, compute.dtype), &compute.device, network);
        account.check(self.0.keys())?;
        Ok((network, account.matrices))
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
            stored.file.release(0..stored.file.len());
        }
        checksum(&sample)
    }
}

impl Stored {
    pub fn elements(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn bytes(&self) -> usize {
        self.place(0..self.elements()).len()
    }

    pub(super) fn raw(&self) -> &[u8] {
        &self.file[self.place(0..self.elements())]
    }

    /// Fills `values` with the elements from `start` on.
    pub fn widen(&self, start: usize, values: &mut [f32]) {
        #[inline(always)]
        fn decode<const N: usize>(bytes: &[u8], values: &mut [f32], decode: impl Fn([u8; N]) -> f32) {
            for (value, &bytes) in values.iter_mut().zip(bytes.as_chunks().0) {
                *value = decode(bytes);
            }
        }
        let bytes = &self.file[self.place(start..start + values.len())];
        vectorised(
            #[inline(always)]
            || match self.dtype {
                Dtype::BF16 => {
                    decode(bytes, values, |bytes| f32::from_bits(u32::from(u16::from_le_bytes(bytes)) << 16))
                }
                Dtype::F16 => decode(bytes, values, |bytes| widen_f16(u16::from_le_bytes(bytes))),
                _ => decode(bytes, values, f32::from_le_bytes),
            },
        );
    }

    pub fn values(&self, elements: Range<usize>) -> Vec<f32> {
        let mut values = vec![0.0; elements.len()];
        self.widen(elements.start, &mut values);
        values
    }

    /// Frees the memory of `elements` that have been copied, so that a model is never held twice.
    pub fn release(&self, elements: Range<usize>) {
        self.file.release(self.place(elements));
    }

    pub(super) fn weight(&self, device: &Device) -> Weight {
        let values = floats(self.values(0..self.elements()), [self.elements()], device);
        self.release(0..self.elements());
        Weight { shape: self.shape.clone(), values }
    }

    fn place(&self, elements: Range<usize>) -> Range<usize> {
        assert!(elements.end <= self.elements(), "the next tensor's bytes follow");
        let size = self.dtype.bitsize() / 8;
        self.start + elements.start * size..self.start + elements.end * size
    }
}

/// Without branches, so that it is vectorised: the bits move into place, and a power of two mends the exponent.
#[inline(always)]
fn widen_f16(bits: u16) -> f32 {
    let (sign, rest) = (u32::from(bits & 0x8000) << 16, u32::from(bits & 0x7fff) << 13);
    let not_finite = u32::from(bits & 0x7c00 == 0x7c00) * 0x7f80_0000;
    f32::from_bits((f32::from_bits(rest) * f32::from_bits((127 + 112) << 23)).to_bits() | not_finite | sign)
}

/// Where a file's tensors start, and its header, which is checked against its size.
pub(super) fn header(file: &Mapping, path: &Path) -> Result<(usize, Metadata)> {
    let damaged = |error| Error::file(path, format!("is cut short, or is no safetensors file ({error})"));
    let (length, header) = SafeTensors::read_metadata(file).map_err(damaged)?;
    Ok((size_of::<u64>() + length, header))
}

#[test]
fn every_f16_widens_as_in_the_half_crate() {
    for (ours, theirs) in (0..=u16::MAX).map(|bits| (widen_f16(bits), half::f16::from_bits(bits).to_f32())) {
        assert!(ours.to_bits() == theirs.to_bits() || ours.is_nan() && theirs.is_nan());
    }
}
