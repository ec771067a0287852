//! The detector's output for one image, and its cache on disk.

use std::path::Path;

use burn::tensor::Tensor;
use image::RgbImage;
use worldflow_core::files::checksum;
use worldflow_core::{Bounds, Result};

use super::{DetectorInput, OwlVit};
use crate::detector::{Boxes, fit};
use crate::kernels::Grid;
use crate::tensors::values;
use crate::weights::{Precision, Weight, Weights, cache_entry};

/// A box for each patch, with all that is needed to score it against any name.
#[derive(Clone, Debug)]
pub struct Proposals {
    /// `[rows, columns, width]`: a middle layer, each patch at unit scale.
    pub middle: Tensor<3>,
    /// `[patches, width]`: what the heads read.
    pub tokens: Tensor<2>,
    /// `[patches, 4]`: centre and size, as shares of the image.
    pub(super) boxes: Tensor<2>,
    /// `[patches, name width]` and `[patches, 1]`. A name's logit is its product with the one, plus the other.
    pub(super) directions: Tensor<2>,
    pub(super) offsets: Tensor<2>,
}

const NAMES: [&str; 5] = ["middle", "tokens", "boxes", "directions", "offsets"];

impl Proposals {
    pub fn grid(&self) -> Grid {
        Grid::of(&self.middle)
    }

    /// Of the middle layer.
    pub fn mean_patch(&self) -> Vec<f32> {
        values(&self.middle.clone().flatten::<2>(0, 1).mean_dim(0))
    }

    pub fn bounds(&self) -> Vec<Bounds> {
        values(&self.boxes).as_chunks().0.iter().copied().map(Bounds::around).collect()
    }

    /// `[patches, names]`, from the names' embeddings.
    pub fn logits(&self, names: Tensor<2>) -> Tensor<2> {
        self.directions.clone().matmul(names.transpose()) + self.offsets.clone()
    }

    pub fn boxes(&self) -> Boxes {
        Boxes { bounds: self.bounds(), features: Tensor::cat(vec![self.directions.clone(), self.offsets.clone()], 1) }
    }

    fn pack(self) -> Weights {
        let matrices = [self.tokens, self.boxes, self.directions, self.offsets].map(Weight::new);
        NAMES.map(String::from).into_iter().zip([Weight::new(self.middle)].into_iter().chain(matrices)).collect()
    }

    fn unpack(entry: &Weights) -> Option<Self> {
        let [middle, tokens, boxes, directions, offsets] = NAMES;
        Some(Self {
            middle: entry.tensor(middle)?,
            tokens: entry.tensor(tokens)?,
            boxes: entry.tensor(boxes)?,
            directions: entry.tensor(directions)?,
            offsets: entry.tensor(offsets)?,
        })
    }
}

impl OwlVit {
    /// Rounded to f16 as the cache stores them, so that the heads meet the same numbers in training and at inference.
    pub fn propose_rounded(&self, image: &RgbImage, input: DetectorInput) -> Proposals {
        let size = fit(image, input.pixels, self.config.vision_config.patch_size);
        let rounded = self.propose_at(image, size, input.layer).pack().rounded(Precision::F16);
        Proposals::unpack(&rounded).expect("rounding keeps every name and shape")
    }

    /// The same, from the cache in `folder`. An entry that is absent or damaged is computed and stored.
    pub fn propose_cached(&self, image: &RgbImage, input: DetectorInput, folder: &Path) -> Result<Proposals> {
        let (weights, dtype) = (&self.identity.fingerprint, self.compute.dtype.of_vision());
        let key =
            format!("{} {:?} {} {} {weights} {dtype}", checksum(image), image.dimensions(), input.pixels, input.layer);
        let path = cache_entry(folder, &key);
        if let Some(proposals) = Weights::read_entry(&path, &self.compute.device).as_ref().and_then(Proposals::unpack) {
            return Ok(proposals);
        }
        let proposals = self.propose_rounded(image, input);
        proposals.clone().pack().write_entry(&path, Precision::F16).map(|()| proposals)
    }
}
