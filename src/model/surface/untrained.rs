//! Categories that are known by their names alone. The detector finds them, with no learned correction.

use burn::tensor::Tensor;

use super::correction::MODESTY;
use super::{Correction, embed_names};
use crate::detector::{Detector, Proposals};
use crate::error::Result;
use crate::tensors::{rows, values};

pub(crate) struct Untrained {
    /// `[count + rivals, name width]`.
    names: Tensor<2>,
    pub(super) count: usize,
}

impl Untrained {
    /// `known` are the names whose embeddings `correction` has: its categories, and then the others.
    pub fn new(names: &[String], known: &[String], correction: &Correction, detector: &Detector) -> Result<Self> {
        let rivals = rows(correction.names.clone(), (0..known.len()).filter(|&row| !names.contains(&known[row])));
        Ok(Self { names: Tensor::cat(vec![embed_names(names, detector)?, rivals], 0), count: names.len() })
    }

    /// Each box's log-odds of each of these categories. A box that a known name suits better has none.
    pub(super) fn odds(&self, proposals: &Proposals) -> Vec<Vec<f32>> {
        let logits = proposals.logits(self.names.clone());
        let of_box = |logits: &[f32]| {
            let (own, rivals) = logits.split_at(self.count);
            let rival = rivals.iter().copied().fold(f32::MIN, f32::max);
            own.iter().map(|&own| if own > rival { own + MODESTY } else { f32::NEG_INFINITY }).collect()
        };
        values(&logits).chunks(logits.dims()[1]).map(of_box).collect()
    }
}
