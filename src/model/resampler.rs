//! The view resampler (section 4.2).

use std::f32::consts::PI;

use burn::tensor::Tensor;
use worldflow_nn::backbone::layers::{LayerNorm, Linear};
use worldflow_nn::backbone::{Dimensions, ViewFeatures};
use worldflow_nn::kernels::rms_normalise;
use worldflow_nn::tensors::{cat, floats};
use worldflow_nn::weights::{Init, Scope};

use super::attention::CrossAttention;
use super::{ModelConfig, NORM_EPSILON};

const OCTAVES: usize = 4;

pub(super) struct Resampler {
    patches: Linear,
    queries: Tensor<3>,
    attention: CrossAttention,
    norm: LayerNorm,
    /// `None` where the labels are added after fusion.
    label: Option<Linear>,
    /// From the waves of a patch's position.
    positions: Option<Linear>,
}

impl Resampler {
    pub fn new(scope: &Scope, config: &ModelConfig, backbone: Dimensions) -> Self {
        Self {
            patches: Linear::new(&scope.at("patches"), backbone.patch_width, config.width),
            queries: scope.get("queries", [1, config.view_tokens, config.width], Init::Spread(1.0)),
            attention: CrossAttention::new(&scope.at("attention"), config),
            norm: LayerNorm::new(&scope.at("norm"), config.width, NORM_EPSILON),
            label: (!config.subset_labels)
                .then(|| Linear::new(&scope.at("label"), backbone.language_width, config.width)),
            positions: config.patch_positions.then(|| Linear::new(&scope.at("positions"), 4 * OCTAVES, config.width)),
        }
    }

    /// Equation 4, with each view's label `[views, language width]` added: `[views, view tokens, width]`.
    /// Neighbouring views of one size are a batch, so they may differ in size and no patch is padding.
    pub fn forward(&self, views: &[ViewFeatures], labels: Tensor<2>) -> Tensor<3> {
        let read = |alike: &[ViewFeatures]| {
            let positions = self.positions.iter().map(|layer| layer.forward(waves(&alike[0])));
            let patches = positions.fold(self.patches.forward(patches_of(alike)), Tensor::add);
            self.attention.forward(self.queries.clone(), patches, None)
        };
        let batches = views.chunk_by(|one, next| one.patches.dims() == next.patches.dims());
        let tokens = self.norm.forward(cat(batches.map(read).collect(), 0) + self.queries.clone());
        self.label.iter().fold(tokens, |tokens, layer| tokens + layer.forward(labels.clone()).unsqueeze_dim(1))
    }
}

/// `[1, patches, 4 * OCTAVES]`: the sines and cosines of each patch's place in its picture.
fn waves(view: &ViewFeatures) -> Tensor<3> {
    let grid = view.patch_grid();
    let shares = (0..grid.cells()).flat_map(|at| [(at % grid.columns, grid.columns), (at / grid.columns, grid.rows)]);
    let angles = shares.flat_map(|(at, all)| {
        (0..OCTAVES).map(move |octave| PI * (at as f32 + 0.5) / all as f32 * (1 << octave) as f32)
    });
    floats(
        angles.flat_map(|angle| [angle.sin(), angle.cos()]).collect(),
        [1, grid.cells(), 4 * OCTAVES],
        &view.patches.device(),
    )
}

/// `[views, patches, patch width]`, each patch at unit scale, since the scale of a tower's layers varies widely.
pub(super) fn patches_of(views: &[ViewFeatures]) -> Tensor<3> {
    let patches = cat(views.iter().map(|view| view.patches.clone().flatten(0, 1)).collect(), 0);
    let width = patches.dims()[1];
    rms_normalise(patches, 1e-12).reshape([views.len() as i32, -1, width as i32])
}
