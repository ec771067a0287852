//! Qwen3.5's linear attention: a short convolution, then the gated delta rule. It remembers the convolution's last
//! inputs, `[1, taps - 1, channels]`, and the rule's state.

use burn::tensor::Tensor;
use burn::tensor::activation::{log_sigmoid, sigmoid, silu};

use super::config::DeltaConfig;
use super::delta_rule::Steps;
use super::{DecoderConfig, Memory, Mixer, Pass};
use crate::backbone::attention::{join_heads, split_heads};
use crate::backbone::layers::RmsNorm;
use crate::backbone::{Adapter, Projection};
use crate::kernels::{rms_normalise, swiglu};
use crate::tensors::rows;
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
    decay_rate: Tensor<2>,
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
        Self {
            in_proj_qkv: Projection::new(&scope.at("in_proj_qkv"), width, channels),
            in_proj_z: Projection::new(&scope.at("in_proj_z"), width, inner),
            in_proj_a: Projection::new(&scope.at("in_proj_a"), width, heads),
            in_proj_b: Projection::new(&scope.at("in_proj_b"), width, heads),
            convolution: convolution.flatten::<2>(0, 1).transpose(),
            decay_rate: scope.get("A_log", [heads], Init::Constant(0.0)).exp().unsqueeze(),
            dt_bias: scope.get("dt_bias", [heads], Init::Constant(0.0)).unsqueeze(),
            norm: RmsNorm::new(&scope.at("norm"), sizes.value_width, config.rms_norm_eps),
            out_proj: Projection::new(&scope.at("out_proj"), inner, width),
            sizes,
        }
    }

    /// Reads one unbroken run of tokens. `log_decay` and `strength` are `[tokens, value heads]`.
    fn read(&self, [qkv, log_decay, strength]: [Tensor<2>; 3], [history, state]: Memory) -> (Tensor<2>, Memory) {
        let DeltaConfig { key_heads, value_heads, key_width, value_width, taps } = self.sizes;
        let (tokens, inputs) = (qkv.dims()[0], Tensor::cat(vec![history.flatten(0, 1), qkv], 0));
        let tap = |tap| inputs.clone().narrow(0, tap, tokens) * self.convolution.clone().narrow(0, tap, 1);
        let qkv = silu((1..taps).map(tap).fold(tap(0), Tensor::add));

        // Of length one, and repeated for each value head that shares the key head.
        let [queries, keys] = [0, key_heads * key_width].map(|start| {
            let heads = qkv.clone().narrow(1, start, key_heads * key_width).reshape([tokens * key_heads, key_width]);
            let unit = rms_normalise(heads, 1e-6 / key_width as f32) / (key_width as f32).sqrt();
            let unit = split_heads(unit.reshape([tokens, key_heads * key_width]), key_heads);
            rows(unit, (0..value_heads).map(|head| head * key_heads / value_heads))
        });
        let steps = Steps {
            queries: queries / (key_width as f32).sqrt(),
            keys,
            values: split_heads(qkv.narrow(1, 2 * key_heads * key_width, value_heads * value_width), value_heads),
            log_decay: split_heads(log_decay, value_heads),
            strength: split_heads(strength, value_heads),
        };
        let (output, state) = steps.run(state);
        (join_heads(output), [inputs.narrow(0, tokens, taps - 1).unsqueeze(), state])
    }

    fn empty_memory(&self) -> Memory {
        let DeltaConfig { value_heads, key_width, value_width, taps, .. } = self.sizes;
        let shapes = [[1, taps - 1, self.convolution.dims()[1]], [value_heads, key_width, value_width]];
        shapes.map(|shape| Tensor::zeros(shape, &self.convolution.device()))
    }
}

impl Mixer for GatedDelta {
    fn projections(&self) -> Vec<&Projection> {
        vec![&self.in_proj_qkv, &self.in_proj_z, &self.in_proj_a, &self.in_proj_b, &self.out_proj]
    }

    fn forward(&self, x: Tensor<2>, past: Option<&Memory>, pass: &Pass, adapter: &Adapter) -> (Tensor<2>, Memory) {
        let [qkv, gate, a, b] = [&self.in_proj_qkv, &self.in_proj_z, &self.in_proj_a, &self.in_proj_b]
            .map(|projection| projection.forward(x.clone(), adapter));
        // -softplus(a), in a form that cannot overflow.
        let log_decay = log_sigmoid(-(a + self.dt_bias.clone())) * self.decay_rate.clone();
        let inputs = [qkv, log_decay, sigmoid(b)];
        let read = |start, length, memory| self.read(inputs.clone().map(|all| all.narrow(0, start, length)), memory);

        let (trunk, memory) = read(0, pass.trunk, past.cloned().unwrap_or_else(|| self.empty_memory()));
        let (mut outputs, mut start) = (vec![trunk], pass.trunk);
        for &length in pass.branches {
            outputs.push(read(start, length, memory.clone()).0);
            start += length;
        }
        (self.out_proj.forward(swiglu(gate, self.norm.forward(Tensor::cat(outputs, 0))), adapter), memory)
    }
}
