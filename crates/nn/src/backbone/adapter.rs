//! What training changes in a backbone: low-rank updates (arXiv 2106.09685) of the language model's projections, and
//! any vision blocks that were unfrozen. Tensors have PEFT's names.

use std::collections::BTreeMap;
use std::sync::Arc;

use burn::tensor::Tensor;
use rand::RngExt;
use serde::{Deserialize, Serialize};
use worldflow_core::Seed;

use super::Backbone;
use super::layers::Linear;
use super::tower::Block;
use crate::kernels::{dropout, linear};
use crate::weights::{Init, Scope};

/// The `[lora]` table of a config.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LoraConfig {
    /// The rank of each update. With zero, each projection is trained whole and from scratch.
    pub rank: usize,
    /// An update is scaled by `alpha / rank`.
    pub alpha: f64,
    /// The share of an update's inputs that is dropped in training.
    pub dropout: f64,
}

/// A frozen matrix that an [`Adapter`] may add to.
#[derive(Clone, Debug)]
pub struct Projection {
    /// Its name in the checkpoint, without `.weight`.
    pub path: String,
    frozen: Linear,
}

impl Projection {
    pub fn new(scope: &Scope, inputs: usize, outputs: usize) -> Self {
        Self { path: scope.path().to_owned(), frozen: Linear::unbiased(scope, inputs, outputs) }
    }

    /// `[outputs, inputs]`.
    pub fn shape(&self) -> [usize; 2] {
        self.frozen.shape()
    }

    /// `xW + (xA)B`, which never forms the dense update.
    pub fn forward(&self, x: Tensor<2>, adapter: &Adapter) -> Tensor<2> {
        let (down, up) = match adapter.updates.get(&self.path).map(Vec::as_slice) {
            Some([whole]) => return linear(x, whole.clone(), 1.0, None),
            Some([down, up]) => (down, up),
            _ => return self.frozen.forward(x),
        };
        let frozen = self.frozen.forward(x.clone());
        let x = match adapter.noise {
            Some(seed) => dropout(x, adapter.dropout, seed.child(&self.path).rng().random()),
            None => x,
        };
        linear(linear(x, down.clone(), adapter.scale, None), up.clone(), 1.0, Some(frozen))
    }
}

/// An update for each projection of a backbone. The default has none, and leaves the backbone as published.
#[derive(Clone, Debug, Default)]
pub struct Adapter {
    /// `[rank, inputs]` and `[outputs, rank]`, or one matrix in place of the published one.
    updates: BTreeMap<String, Vec<Tensor<2>>>,
    /// Vision blocks by number, which take the place of the published ones.
    vision: Arc<BTreeMap<usize, Block>>,
    scale: f32,
    dropout: f32,
    noise: Option<Seed>,
}

impl Adapter {
    /// It has those vision blocks that `scope` is given.
    pub fn new(scope: &Scope, config: LoraConfig, backbone: &dyn Backbone) -> Self {
        let update = |projection: &Projection| {
            let (scope, [outputs, inputs]) = (scope.at(&projection.path), projection.shape());
            if config.rank == 0 {
                return (projection.path.clone(), vec![scope.get("weight", [outputs, inputs], Init::fan_in(inputs))]);
            }
            let down = scope.at("lora_A").get("weight", [config.rank, inputs], Init::fan_in(inputs));
            let up = scope.at("lora_B").get("weight", [outputs, config.rank], Init::Constant(0.0));
            (projection.path.clone(), vec![down, up])
        };
        let block = |index| {
            let scope = scope.at(backbone.vision_blocks_path()).at(index);
            scope.is_given().then(|| (index, backbone.vision_block(&scope)))
        };
        Self {
            vision: Arc::new((0..backbone.dimensions().vision_layers).filter_map(block).collect()),
            updates: backbone.decoder().projections().into_iter().map(update).collect(),
            scale: (config.alpha / config.rank as f64) as f32,
            dropout: config.dropout as f32,
            noise: None,
        }
    }

    /// Turns dropout on. Each projection's mask is a function of `seed` and its name.
    pub fn with_dropout(self, seed: Seed) -> Self {
        Self { noise: (self.dropout > 0.0).then_some(seed), ..self }
    }

    pub fn vision_blocks(&self) -> usize {
        self.vision.len()
    }

    /// The `published` blocks of a vision tower, with its own in their places.
    pub(super) fn blocks<'a>(&'a self, published: &'a [Block]) -> impl Iterator<Item = &'a Block> {
        published.iter().enumerate().map(|(index, block)| self.vision.get(&index).unwrap_or(block))
    }

    pub(super) fn matrices(&self) -> impl Iterator<Item = &Tensor<2>> {
        self.updates.values().flatten()
    }

    pub(super) fn map(&self, change: impl Fn(&Tensor<2>) -> Tensor<2>) -> Self {
        let updates =
            self.updates.iter().map(|(path, matrices)| (path.clone(), matrices.iter().map(&change).collect()));
        Self { updates: updates.collect(), vision: Arc::clone(&self.vision), ..*self }
    }

    /// The part that adapts `projections`.
    pub(super) fn only(&self, projections: &[&Projection]) -> Self {
        let updates = projections.iter().filter_map(|projection| self.updates.get_key_value(&projection.path));
        let updates = updates.map(|(path, matrices)| (path.clone(), matrices.clone())).collect();
        Self { updates, vision: Arc::default(), ..*self }
    }
}
