//! Qwen3.5's linear attention: a short convolution, then the gated delta rule. It remembers the convolution's last
//! inputs, `[taps - 1, channels]`, and the rule's state.

use burn::tensor::Tensor;

use super::config::DeltaConfig;
use super::{DecoderConfig, Memory, Mixer, Pass};
use crate::backbone::layers::RmsNorm;
use crate::backbone::{Adapter, Projection};
use crate::kernels::{DeltaRule, Gain, columns, convolve, copy_rows, sigmoid, softplus, stack, swiglu};
use crate::tensors::{floats, values};
use crate::weights::{Init, Scope};

pub(super) struct GatedDelta {
    in_proj_qkv: Projection,
    /// The gate on the result.
    in_proj_z: Projection,
    /// How fast each head forgets.
    in_proj_a: Projection,
    /// How strongly each head writes.
    in_proj_b: Projection,
    /// `[taps, channels]`, the last tap on the current token.
    convolution: Tensor<2>,
    /// `[1, value heads]` each.
    log_decay_rate: Tensor<2>,
    dt_bias: Tensor<2>,
    norm: RmsNorm,
    out_proj: Projection,
    sizes: DeltaConfig,
}

impl GatedDelta {
    pub fn new(scope: &Scope, config: &DecoderConfig, sizes: DeltaConfig) -> Self {
        let (width, heads, inner) = (config.hidden_size, sizes.value_heads, sizes.value_heads * sizes.value_width);
        let channels = 2 * sizes.key_heads * sizes.key_width + inner;
        let convolution = scope.get("conv1d.weight", [channels, 1, sizes.taps], Init::fan_in(sizes.taps));
        let by_tap = convolution.flatten::<2>(0, 1).transpose();
        Self {
            in_proj_qkv: Projection::new(&scope.at("in_proj_qkv"), width, channels),
            in_proj_z: Projection::new(&scope.at("in_proj_z"), width, inner),
            in_proj_a: Projection::new(&scope.at("in_proj_a"), width, heads),
            in_proj_b: Projection::new(&scope.at("in_proj_b"), width, heads),
            convolution: floats(values(&by_tap), by_tap.dims(), &by_tap.device()),
            log_decay_rate: -scope.get("A_log", [heads], Init::Constant(0.0)).exp().unsqueeze(),
            dt_bias: scope.get("dt_bias", [heads], Init::Constant(0.0)).unsqueeze(),
            norm: RmsNorm::new(&scope.at("norm"), sizes.value_width, config.rms_norm_eps, 0.0),
            out_proj: Projection::new(&scope.at("out_proj"), inner, width),
            sizes,
        }
    }

    /// Splits what the convolution gives. Each key has length one, and each query one over the root of its width.
    fn queries_keys_values(&self, qkv: Tensor<2>) -> [Tensor<2>; 3] {
        let DeltaConfig { key_heads, value_heads, key_width, value_width, .. } = self.sizes;
        let (all, width) = (key_heads * key_width, key_width as f32);
        let [queries, keys] = [(0, width), (all, width.sqrt())].map(|(start, divisor)| {
            let heads = columns(qkv.clone(), start..start + all).reshape([-1, key_width as i32]);
            Gain::All(divisor.recip()).normalise(heads, 1e-6 / width).reshape([-1, all as i32])
        });
        [queries, keys, columns(qkv, 2 * all..2 * all + value_heads * value_width)]
    }

    fn empty_memory(&self) -> Memory {
        let DeltaConfig { value_heads, key_width, value_width, taps, .. } = self.sizes;
        let shapes = [[taps - 1, self.convolution.dims()[1]], [value_heads * key_width, value_width]];
        shapes.map(|shape| Tensor::zeros(shape, &self.convolution.device()))
    }
}

impl Mixer for GatedDelta {
    fn projections(&self) -> Vec<&Projection> {
        vec![&self.in_proj_qkv, &self.in_proj_z, &self.in_proj_a, &self.in_proj_b, &self.out_proj]
    }

    fn forward(&self, x: Tensor<2>, past: Option<Memory>, pass: &Pass, adapter: &Adapter) -> (Tensor<2>, Memory) {
        let [qkv, gate, a, b] = [&self.in_proj_qkv, &self.in_proj_z, &self.in_proj_a, &self.in_proj_b]
            .map(|projection| projection.forward(x.clone(), adapter));
        let log_decay = softplus(a + self.dt_bias.clone()) * self.log_decay_rate.clone();

        let [history, state] = past.unwrap_or_else(|| self.empty_memory());
        let inputs = stack([history, qkv]);
        let history = copy_rows(&inputs, pass.runs.trunk..pass.runs.trunk + self.sizes.taps - 1);
        let [queries, keys, values] = self.queries_keys_values(convolve(inputs, &self.convolution, &pass.runs));
        let (output, state) =
            DeltaRule { queries, keys, values, log_decay, strength: sigmoid(b) }.run(state, &pass.runs);
        (self.out_proj.forward(swiglu(gate, self.norm.forward(output)), adapter), [history, state])
    }
}
