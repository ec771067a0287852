//! The vision tower is frozen, so each training image is encoded once and kept on disk.

use std::path::PathBuf;

use burn::tensor::{FloatDType, Tensor};
use image::RgbImage;

use super::{Backbone, Loaded, Optics, ViewFeatures};
use crate::error::Result;
use crate::files::checksum;
use crate::weights::{Weight, Weights};

/// Features rounded to bf16 as the cache stores them, so that a model meets the same numbers on an image's first use,
/// on later ones, and at inference.
pub(crate) fn see_rounded(backbone: &dyn Backbone, image: &RgbImage, optics: Optics) -> ViewFeatures {
    let round = |features: Tensor<3>| features.cast(FloatDType::BF16).cast(FloatDType::F32);
    let ViewFeatures { patches, tokens } = backbone.see(image, optics);
    ViewFeatures { patches: round(patches), tokens: round(tokens) }
}

pub(crate) struct FeatureCache<'a> {
    backbone: &'a Loaded,
    optics: Optics,
    folder: PathBuf,
}

impl<'a> FeatureCache<'a> {
    pub fn new(backbone: &'a Loaded, optics: Optics, folder: PathBuf) -> Self {
        Self { backbone, optics, folder }
    }

    /// The features of `image`. An entry that is absent or unreadable is computed and stored.
    pub fn get(&self, image: &RgbImage) -> Result<ViewFeatures> {
        let path = self.path(image);
        if let Some(features) = Weights::read(&path, self.backbone.model.device()).ok().and_then(|entry| unpack(&entry))
        {
            return Ok(features);
        }
        let features = see_rounded(&*self.backbone.model, image, self.optics);
        let entry = [("patches", &features.patches), ("tokens", &features.tokens)];
        let entry: Weights =
            entry.into_iter().map(|(name, tensor)| (name.into(), Weight::new(tensor.clone()))).collect();
        entry.write_bf16(&path)?;
        Ok(features)
    }

    fn path(&self, image: &RgbImage) -> PathBuf {
        let (Optics { pixels, layer }, backbone) = (self.optics, &self.backbone.identity.fingerprint);
        let key = format!("{} {:?} {pixels:?} {layer:?} {backbone} bf16", checksum(image), image.dimensions());
        let name = checksum(key.as_bytes());
        self.folder.join(&name[..2]).join(&name[2..]).with_extension("safetensors")
    }
}

fn unpack(entry: &Weights) -> Option<ViewFeatures> {
    let tensor = |name: &str| {
        let weight = entry.0.get(name)?;
        Some(weight.values.clone().reshape(<[usize; 3]>::try_from(weight.shape.as_slice()).ok()?))
    };
    Some(ViewFeatures { patches: tensor("patches")?, tokens: tensor("tokens")? })
}
