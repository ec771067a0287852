//! Entries of a cache of tensors, which carry a checksum so that a damaged one is never used.

use std::path::{Path, PathBuf};

use burn::tensor::Device;
use crc32c::crc32c_append;
use worldflow_core::Result;
use worldflow_core::files::{checksum, replace};

use super::file::{encoded, read_note};
use super::{Archive, Precision, Weights};

/// Where a cache in `folder` keeps the tensors that `key` describes.
pub fn cache_entry(folder: &Path, key: &str) -> PathBuf {
    let name = checksum(key.as_bytes());
    folder.join(&name[..2]).join(&name[2..]).with_extension("safetensors")
}

impl Weights {
    pub fn write_entry(&self, path: &Path, precision: Precision) -> Result<()> {
        let dtype = precision.dtype();
        let parts = self.0.iter().map(|(name, weight)| (name, &weight.shape, encoded(weight, dtype)));
        replace(path, |file| self.write_to(file, Some(&entry_checksum(parts)), dtype))
    }

    /// `None` if it is absent, damaged or without a checksum. The caller then makes it again.
    pub fn read_entry(path: &Path, device: &Device) -> Option<Self> {
        let archive = Archive::open(path).ok()?;
        let parts = archive.0.iter().map(|(name, stored)| (name, &stored.shape, stored.raw()));
        (read_note(path).ok()? == entry_checksum(parts)).then(|| archive.weights(device, |_| true))
    }
}

fn entry_checksum<'a>(parts: impl Iterator<Item = (&'a String, &'a Vec<usize>, impl AsRef<[u8]>)>) -> String {
    let sum = parts.fold(0, |sum, (name, shape, bytes)| {
        crc32c_append(crc32c_append(sum, format!("{name}{shape:?}").as_bytes()), bytes.as_ref())
    });
    format!("crc32c {sum:08x}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tensors::{floats, values};
    use crate::weights::Weight;

    #[test]
    fn an_entry_without_a_checksum_is_not_read_and_no_flipped_bit_gives_other_tensors() {
        let (device, folder) = (Device::flex(), tempfile::tempdir().unwrap());
        let (path, numbers) = (folder.path().join("entry"), vec![1.0, -2.0, 0.5, 4.0, 0.0, 3.0]);
        let entry: Weights =
            [("a".to_owned(), Weight::new(floats(numbers.clone(), [2, 3], &device)))].into_iter().collect();
        let read = || Weights::read_entry(&path, &device).map(|entry| entry.tensor::<2>("a").map(|all| values(&all)));
        entry.write_as(&path, Precision::Bf16).unwrap();
        assert_eq!(read(), None);
        entry.write_entry(&path, Precision::Bf16).unwrap();
        assert_eq!(read(), Some(Some(numbers.clone())));

        let sound = std::fs::read(&path).unwrap();
        for bit in 0..8 * sound.len() {
            let mut bytes = sound.clone();
            bytes[bit / 8] ^= 1 << (bit % 8);
            std::fs::write(&path, bytes).unwrap();
            assert!(read().is_none_or(|read| read == Some(numbers.clone())), "bit {bit}");
        }
    }
}
