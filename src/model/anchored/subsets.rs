//! The subset encoder (section 4.5), whose four tokens are anchored on the quarters of the table.
//!
//! Slots and cells are shared out among the tokens and summed, since a softmax over them could not count. Each category
//! has two directions in a token, one for what is confirmed and one for what is open. They start orthogonal.

use std::f32::consts::PI;

use burn::tensor::{Device, Tensor};
use worldflow_nn::backbone::layers::{Linear, Mlp};
use worldflow_nn::kernels::{columns, sigmoid, softmax};
use worldflow_nn::tensors::{flags, floats};
use worldflow_nn::weights::{Init, Scope};

use super::{AnchoredFeatures, ModelConfig, Slots, inner_width};
use crate::model::CELLS;

pub(super) const QUARTERS: usize = 4;

/// The length in a token of one confirmed object. One open cell has a length of one.
const OBJECT_LENGTH: f32 = 4.0;
/// How fast a slot's share of a token rises as it moves into that quarter, for each metre.
const SHARPNESS: f32 = 50.0;

pub(super) struct SubsetEncoder {
    /// `[2 * categories, width]`.
    directions: Tensor<2>,
    queries: Tensor<3>,
    summary: Linear,
    /// How much the summaries' own class counts add to the slots'.
    summary_gain: Tensor<3>,
    feed_forward: Mlp,
}

impl SubsetEncoder {
    pub fn new(scope: &Scope, config: &ModelConfig, categories: usize, device: &Device) -> Self {
        let width = config.width;
        let cosine = |at: usize| (PI * (at / width + 1) as f32 * ((at % width) as f32 + 0.5) / width as f32).cos();
        let basis = (0..2 * categories * width).map(|at| cosine(at) * (2.0 / width as f32).sqrt()).collect();
        let learned = scope.get("categories", [1, categories, 2 * width], Init::Constant(0.0));
        let feed_forward = Mlp::new(&scope.at("feed_forward"), width, width, width);
        Self {
            directions: (learned * 0.02 + floats(basis, [1, categories, 2 * width], device))
                .reshape([-1, width as i32]),
            queries: scope.get("queries", [1, QUARTERS, width], Init::Constant(0.0)),
            summary: Linear::zeroed(&scope.at("summary"), inner_width(config), width),
            summary_gain: scope.get("summary_gain", [1], Init::Constant(0.0)).unsqueeze(),
            feed_forward: Mlp { fc2: Linear::zeroed(&scope.at("feed_forward.fc2"), width, width), ..feed_forward },
        }
    }

    /// Equation 7: `[subsets, QUARTERS, width]`.
    pub fn forward(&self, AnchoredFeatures { summaries, slots, open }: &AnchoredFeatures) -> Tensor<3> {
        let ([_, inner], [subsets, all], device) = (self.summary.shape(), summaries.dims(), summaries.device().inner());
        let mut confirmed = columns(summaries.clone(), inner..all).unsqueeze_dim::<3>(1).repeat_dim(1, QUARTERS)
            * self.summary_gain.clone();
        let mut left = Tensor::zeros(confirmed.dims(), &device);
        if let Some(Slots { occupied, doubtful, classes, positions, sharpness, .. }) = slots {
            let signs = floats(vec![-1.0, 1.0, -1.0, 1.0, -1.0, -1.0, 1.0, 1.0], [2, QUARTERS], &device) * SHARPNESS;
            let sides =
                positions.clone().flatten::<2>(0, 1).matmul(signs).reshape([subsets as i32, -1, QUARTERS as i32]);
            let (shares, classes) = (softmax(sides * sharpness.clone().exp()), softmax(classes.clone()));
            let pooled =
                |logit: &Tensor<3>| (shares.clone() * sigmoid(logit.clone())).swap_dims(1, 2).matmul(classes.clone());
            (confirmed, left) = (confirmed + pooled(occupied), pooled(doubtful));
        }
        if let Some(open) = open {
            let is_in = |at: usize| at / CELLS == at % CELLS / 8 * 2 + at % 4 / 2;
            let quarters = flags((0..QUARTERS * CELLS).map(is_in), &device).reshape([1, QUARTERS, CELLS]);
            left = left + quarters.repeat_dim(0, subsets).matmul(sigmoid(open.clone()));
        }
        let amounts =
            Tensor::stack::<4>(vec![confirmed * OBJECT_LENGTH, left], 3).reshape([(subsets * QUARTERS) as i32, -1]);
        let tokens = amounts.matmul(self.directions.clone()).reshape([subsets as i32, QUARTERS as i32, -1]);
        let context =
            self.summary.forward(columns(summaries.clone(), 0..inner)).unsqueeze_dim(1) + self.queries.clone();
        let tokens = tokens + context * 0.1;
        tokens.clone() + self.feed_forward.forward(tokens) * 0.1
    }

    /// `[subsets, tokens, width]` to `[subsets, categories, tokens, 2]`: how far each lies along a category's directions.
    pub fn read(&self, tokens: Tensor<3>) -> Tensor<4> {
        let [subsets, count, _] = tokens.dims();
        let lengths = floats(vec![OBJECT_LENGTH, 1.0], [1, 1, 1, 2], &tokens.device().inner());
        let along = tokens.flatten::<2>(0, 1).matmul(self.directions.clone().transpose());
        (along.reshape([subsets as i32, count as i32, -1, 2]) / lengths).swap_dims(1, 2)
    }
}
