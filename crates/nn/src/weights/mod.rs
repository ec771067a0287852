//! Named tensors, and the one strict way of building a network from them.
//!
//! A network is a plain struct of tensors whose constructor asks a [`Scope`] for each by name. The same constructor
//! draws initial values ([`Weights::random`]) and loads stored ones ([`Weights::build`]). Freezing, optimising,
//! averaging and saving then work on names alone. Built from an [`Archive`], its matrices are frozen.

mod archive;
mod cached;
mod file;
mod scope;

use std::collections::BTreeMap;

pub use archive::Archive;
use burn::tensor::{Device, Tensor};
pub use cached::cache_entry;
pub use file::{Precision, read_note};
use scope::TensorSource;
pub use scope::{Init, Matrix, Scope};
use worldflow_core::Seed;

/// A tensor of any rank.
#[derive(Clone, Debug)]
pub struct Weight {
    pub shape: Vec<usize>,
    /// In row-major order.
    pub values: Tensor<1>,
}

impl Weight {
    pub fn new<const D: usize>(tensor: Tensor<D>) -> Self {
        Self { shape: tensor.dims().to_vec(), values: tensor.reshape([-1]) }
    }
}

/// Tensors by dotted name. A clone shares their memory.
#[derive(Clone, Debug, Default)]
pub struct Weights(pub BTreeMap<String, Weight>);

impl Weights {
    /// Initial values for all that `network` asks for. Each depends on the seed and its own name alone.
    pub fn random<T>(seed: Seed, device: &Device, network: impl FnOnce(&Scope) -> T) -> Self {
        scope::record(TensorSource::Random(seed), device, network).1.drawn
    }

    /// How many numbers `network` asks for, without making any.
    pub fn count<T>(device: &Device, network: impl FnOnce(&Scope) -> T) -> usize {
        scope::record(TensorSource::Weights(&Self::default()), device, network).1.elements
    }

    /// Builds `network`. A tensor that is missing, misshapen or left over is an error, in words.
    pub fn build<T>(&self, device: &Device, network: impl FnOnce(&Scope) -> T) -> Result<T, String> {
        let (network, load_record) = scope::record(TensorSource::Weights(self), device, network);
        load_record.check(self.0.keys()).map(|()| network)
    }

    /// The tensors named `prefix.*`, without the prefix.
    pub fn under(&self, prefix: &str) -> Self {
        let strip = |name: &str| Some(name.strip_prefix(prefix)?.strip_prefix('.')?.to_owned());
        self.0.iter().filter_map(|(name, weight)| Some((strip(name)?, weight.clone()))).collect()
    }

    /// Those whose names, up to the first dot, are among `parts`, and the rest.
    pub fn partition(&self, parts: &[&str]) -> (Self, Self) {
        let is_part = |name: &str| name.split('.').next().is_some_and(|first| parts.contains(&first));
        let (chosen, rest) = self.0.clone().into_iter().partition(|(name, _)| is_part(name));
        (Self(chosen), Self(rest))
    }

    /// The tensor `name`, if there is one of that rank.
    pub fn tensor<const D: usize>(&self, name: &str) -> Option<Tensor<D>> {
        let weight = self.0.get(name)?;
        Some(weight.values.clone().reshape(<[usize; D]>::try_from(weight.shape.as_slice()).ok()?))
    }

    /// Puts the tensors of `part` in as `prefix.*`.
    pub fn with(mut self, prefix: &str, part: Self) -> Self {
        self.0.extend(part.0.into_iter().map(|(name, weight)| (format!("{prefix}.{name}"), weight)));
        self
    }
}

impl FromIterator<(String, Weight)> for Weights {
    fn from_iter<I: IntoIterator<Item = (String, Weight)>>(weights: I) -> Self {
        Self(weights.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tensors::values;

    fn network(rows: usize, names: &[&str]) -> impl FnOnce(&Scope) -> Vec<Tensor<2>> {
        move |scope| names.iter().map(|name| scope.at("layer").get(name, [rows, 3], Init::Spread(1.0))).collect()
    }

    #[test]
    fn a_missing_misshapen_or_unused_tensor_is_named() {
        let device = Device::flex();
        let weights = Weights::random(Seed::new(0), &device, network(2, &["a", "b"]));
        let fault = |rows, names| weights.build(&device, network(rows, names)).unwrap_err();
        assert_eq!(fault(2, &["a", "b", "c"]), "tensor layer.c is missing");
        assert_eq!(fault(4, &["a", "b"]), "tensor layer.a has shape [2, 3], where [4, 3] is needed");
        assert_eq!(fault(2, &["a"]), "tensor layer.b belongs to no part of the model");
    }

    #[test]
    fn weights_and_their_note_survive_a_file() {
        let (device, folder) = (Device::flex(), tempfile::tempdir().unwrap());
        let path = folder.path().join("weights.safetensors");
        let weights = Weights::random(Seed::new(0), &device, network(2, &["a", "b"]));
        weights.write(&path, Some("hello")).unwrap();
        let read = Weights::read(&path, &device).unwrap();
        assert_eq!(values(&read.0["layer.b"].values), values(&weights.0["layer.b"].values));
        assert_ne!(values(&read.0["layer.b"].values), values(&weights.0["layer.a"].values));
        assert_eq!(read_note(&path).unwrap(), "hello");
    }

    #[test]
    fn a_truncated_file_is_refused_by_name() {
        let (device, folder) = (Device::flex(), tempfile::tempdir().unwrap());
        let path = folder.path().join("weights.safetensors");
        Weights::random(Seed::new(0), &device, network(2, &["a"])).write(&path, None).unwrap();
        let bytes = std::fs::read(&path).unwrap();
        for length in 0..bytes.len() {
            std::fs::write(&path, &bytes[..length]).unwrap();
            assert!(Weights::read(&path, &device).unwrap_err().to_string().contains("weights.safetensors"));
        }
    }
}
