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
    /// For anchored modules: one network that every category shares, so that it need not learn each apart.
    by_category: Option<Mlp>,
}

impl CompatibilityHead {
    pub fn new(scope: &Scope, config: &ModelConfig) -> Self {
        let width = config.width;
        Self {
            state: Linear::new(&scope.at("state"), width, width),
            world: Linear::new(&scope.at("world"), width, width),
            scale: scope.get("scale", [1], Init::Constant(5_f32.ln())).unsqueeze(),
            pair: Mlp::new(&scope.at("pair"), 4 * width, width, 1),
            by_category: config.anchored.then(|| Mlp::new(&scope.at("by_category"), 5, 16, 1)),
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

    /// A further term of the same logits, from what is confirmed and open in the states `[states, categories, 2]`, and
    /// confirmed in the worlds `[worlds, categories, 1]`. A category counts as far as the worlds differ in it.
    pub fn by_category(&self, states: Tensor<3>, worlds: Tensor<3>) -> Option<Tensor<2>> {
        let ([state_count, ..], [world_count, ..]) = (states.dims(), worlds.dims());
        let apart = worlds.clone() - worlds.clone().mean_dim(0);
        let weights = apart.clone().square().mean_dim(0).sqrt().unsqueeze::<4>();
        let states = states.unsqueeze_dim::<4>(1).repeat_dim(1, world_count);
        let [worlds, apart] = [worlds, apart].map(|all| all.unsqueeze::<4>().repeat_dim(0, state_count));
        let (gap, open) = (worlds - states.clone().narrow(3, 0, 1), states.narrow(3, 1, 1).tanh());
        let inputs = vec![
            gap.clone(),
            gap.abs(),
            open,
            apart,
            weights.clone().repeat_dim(0, state_count).repeat_dim(1, world_count),
        ];
        let logits = self.by_category.as_ref()?.forward(Tensor::cat(inputs, 3) * 2.0) * weights * 4.0;
        Some(logits.sum_dim(2).reshape([state_count, world_count]))
    }
}
