//! The compatibility head (section 4.7) for anchored modules, used in training only.
//!
//! One network compares a state with a world in each category and quarter. The paper's head would have to learn every
//! category apart, and learns a few dozen groups by heart instead.

use burn::tensor::Tensor;
use worldflow_nn::backbone::layers::Mlp;
use worldflow_nn::weights::{Init, Scope};

pub(crate) struct AnchoredCompatibility {
    pair: Mlp,
    bias: Tensor<2>,
}

impl AnchoredCompatibility {
    pub fn new(scope: &Scope) -> Self {
        Self {
            pair: Mlp::new(&scope.at("pair"), 5, 16, 1),
            bias: scope.get("bias", [1], Init::Constant(1.0)).unsqueeze(),
        }
    }

    /// `[states, worlds]`, from what is confirmed and open in each place of `states` and `worlds`, both
    /// `[rows, places, 2]`. With `contrast`, a place counts only as far as the worlds differ in it.
    pub fn forward(&self, states: Tensor<3>, worlds: Tensor<3>, contrast: bool) -> Tensor<2> {
        let ([state_count, ..], [world_count, ..], worlds) = (states.dims(), worlds.dims(), worlds.narrow(2, 0, 1));
        let apart = (worlds.clone() - worlds.clone().mean_dim(0)) * f32::from(contrast);
        let spread = apart.clone().square().mean_dim(0) + if contrast { 0.0 } else { 0.01 };
        let states = states.unsqueeze_dim::<4>(1).repeat_dim(1, world_count);
        let [worlds, apart] = [worlds, apart].map(|all| all.unsqueeze::<4>().repeat_dim(0, state_count));
        let (gap, open) = (worlds - states.clone().narrow(3, 0, 1), states.narrow(3, 1, 1));
        let inputs = vec![gap.clone(), gap.abs(), (open.clone() * 2.0).tanh(), open / 4.0, apart];
        let logits = self.pair.forward(Tensor::cat(inputs, 3) * 3.0) * (spread * 12.0).unsqueeze();
        logits.sum_dim(2).reshape([state_count, world_count]) + self.bias.clone()
    }
}
