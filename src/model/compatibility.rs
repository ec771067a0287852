//! The compatibility head, used in training only (section 4.7).

use burn::tensor::Tensor;
use worldflow_nn::backbone::layers::{Linear, Mlp};
use worldflow_nn::kernels::unit_length;
use worldflow_nn::weights::{Init, Scope};

use super::ModelConfig;

pub(crate) struct CompatibilityHead {
    state: Linear,
    world: Linear,
    /// The logarithm of the factor on the cosine.
    scale: Tensor<3>,
    pair: Mlp,
}

impl CompatibilityHead {
    pub fn new(scope: &Scope, config: &ModelConfig) -> Self {
        let width = config.width;
        Self {
            state: Linear::new(&scope.at("state"), width, width),
            world: Linear::new(&scope.at("world"), width, width),
            scale: scope.get("scale", [1], Init::Constant(5_f32.ln())).unsqueeze(),
            pair: Mlp::new(&scope.at("pair"), 4 * width, width, 1),
        }
    }

    /// The logit that each of `worlds` `[worlds, width]` is still possible in each of `states` `[states, width]`:
    /// `[states, worlds]`.
    pub fn forward(&self, states: Tensor<2>, worlds: Tensor<2>) -> Tensor<2> {
        let ([state_count, _], [world_count, _]) = (states.dims(), worlds.dims());
        let state = self.state.forward(states).unsqueeze_dim::<3>(1).repeat_dim(1, world_count);
        let world = self.world.forward(worlds).unsqueeze::<3>().repeat_dim(0, state_count);
        let cosine = (unit_length(state.clone()) * unit_length(world.clone())).sum_dim(2);
        let pair = vec![state.clone(), world.clone(), (state.clone() - world.clone()).abs(), state * world];
        (cosine * self.scale.clone().exp() + self.pair.forward(Tensor::cat(pair, 2))).squeeze_dim(2)
    }
}
