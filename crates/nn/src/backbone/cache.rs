//! The vision tower is frozen, so each training image is encoded once and kept on disk.

use std::path::PathBuf;

use image::RgbImage;
use worldflow_core::files::checksum;
use worldflow_core::{Dtype, Result};

use super::{Adapter, Backbone, LoadedBackbone, Optics, ViewFeatures};
use crate::weights::{Precision, Weight, Weights, cache_entry};

/// Features rounded to bf16 as the cache stores them, so that a model meets the same numbers on an image's first use,
/// on later ones, and at inference. Those of an adapted tower are never cached, and stay as they are.
pub fn see_rounded(backbone: &dyn Backbone, image: &RgbImage, optics: Optics, adapter: &Adapter) -> ViewFeatures {
    let features = backbone.see(image, optics, adapter);
    if adapter.vision_blocks() > 0 {
        return features;
    }
    unpack(&pack(&features).rounded(Precision::Bf16)).expect("rounding keeps every name and shape")
}

#[derive(Clone)]
pub struct FeatureCache<'a> {
    backbone: &'a LoadedBackbone,
    optics: Optics,
    folder: PathBuf,
}

impl<'a> FeatureCache<'a> {
    pub fn new(backbone: &'a LoadedBackbone, optics: Optics, folder: PathBuf) -> Self {
        Self { backbone, optics, folder }
    }

    /// The features of `image`. An entry that is absent or damaged is computed and stored.
    pub fn get(&self, image: &RgbImage, adapter: &Adapter) -> Result<ViewFeatures> {
        let see = || see_rounded(&*self.backbone.model, image, self.optics, adapter);
        if adapter.vision_blocks() > 0 {
            return Ok(see());
        }
        let path = self.path(image);
        if let Some(features) =
            Weights::read_entry(&path, self.backbone.model.device()).and_then(|entry| unpack(&entry))
        {
            return Ok(features);
        }
        let features = see();
        pack(&features).write_entry(&path, Precision::Bf16)?;
        Ok(features)
    }

    fn path(&self, image: &RgbImage) -> PathBuf {
        let (Optics { pixels, layer }, backbone) = (self.optics, &self.backbone.identity.fingerprint);
        let (size, dtype) = (image.dimensions(), self.backbone.compute.dtype.of_vision());
        let key = format!("{} {size:?} {pixels:?} {layer:?} {backbone} bf16", checksum(image));
        let key = if dtype == Dtype::F32 { key } else { format!("{key} from {dtype}") };
        cache_entry(&self.folder, &key)
    }
}

/// What an entry calls its tensors, in the order of the fields of [`ViewFeatures`].
fn names() -> impl Iterator<Item = String> {
    ["patches", "tokens"].map(String::from).into_iter().chain((0..).map(|layer| format!("deep.{layer}")))
}

fn pack(features: &ViewFeatures) -> Weights {
    let tensors = [&features.patches, &features.tokens].into_iter().chain(&features.deep);
    names().zip(tensors.cloned().map(Weight::new)).collect()
}

fn unpack(entry: &Weights) -> Option<ViewFeatures> {
    let mut tensors = names().map_while(|name| entry.tensor(&name));
    Some(ViewFeatures { patches: tensors.next()?, tokens: tensors.next()?, deep: tensors.collect() })
}
