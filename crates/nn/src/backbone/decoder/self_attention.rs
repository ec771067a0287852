//! Causal attention. It remembers keys and values, each `[tokens, key heads * head width]`.

use burn::tensor::Tensor;

use super::{DecoderConfig, Dialect, Memory, Mixer, Pass, norm};
use crate::backbone::layers::RmsNorm;
use crate::backbone::{Adapter, Projection};
use crate::kernels::{append, attend, columns, sigmoid};
use crate::weights::Scope;

pub(super) struct SelfAttention {
    q_proj: Projection,
    k_proj: Projection,
    v_proj: Projection,
    o_proj: Projection,
    /// For each head of the queries, and of the keys.
    head_norms: Option<[RmsNorm; 2]>,
    /// Whether `q_proj` follows each head's query with a gate on its result.
    is_gated: bool,
    head_width: usize,
}

impl SelfAttention {
    pub fn new(scope: &Scope, config: &DecoderConfig, dialect: Dialect) -> Self {
        let (width, heads, key_heads) = (config.hidden_size, config.num_attention_heads, config.num_key_value_heads);
        let (inner, is_gated) = (heads * config.head_dim, dialect == Dialect::Qwen3_5);
        let head_norm = |name| norm(&scope.at(name), config.head_dim, config, dialect);
        Self {
            q_proj: Projection::new(&scope.at("q_proj"), width, if is_gated { 2 * inner } else { inner }),
            k_proj: Projection::new(&scope.at("k_proj"), width, key_heads * config.head_dim),
            v_proj: Projection::new(&scope.at("v_proj"), width, key_heads * config.head_dim),
            o_proj: Projection::new(&scope.at("o_proj"), inner, width),
            head_norms: (dialect != Dialect::Llama).then(|| ["q_norm", "k_norm"].map(head_norm)),
            is_gated,
            head_width: config.head_dim,
        }
    }

    fn queries_and_gate(&self, projected: Tensor<2>) -> (Tensor<2>, Option<Tensor<2>>) {
        if !self.is_gated {
            return (projected, None);
        }
        let [tokens, width] = projected.dims();
        let pairs = projected.reshape([-1, 2 * self.head_width as i32]);
        let half = |start| columns(pairs.clone(), start..start + self.head_width).reshape([tokens, width / 2]);
        let [queries, gate] = [0, self.head_width].map(half);
        (queries, Some(sigmoid(gate)))
    }
}

impl Mixer for SelfAttention {
    fn projections(&self) -> Vec<&Projection> {
        vec![&self.q_proj, &self.k_proj, &self.v_proj, &self.o_proj]
    }

    fn forward(&self, x: Tensor<2>, past: Option<Memory>, pass: &Pass, adapter: &Adapter) -> (Tensor<2>, Memory) {
        let (mut queries, gate) = self.queries_and_gate(self.q_proj.forward(x.clone(), adapter));
        let mut keys = self.k_proj.forward(x.clone(), adapter);
        if let Some([q_norm, k_norm]) = &self.head_norms {
            (queries, keys) = (q_norm.forward(queries), k_norm.forward(keys));
        }
        let (mut keys, mut values) = (pass.rotary.rotate(keys), self.v_proj.forward(x, adapter));
        let remembered = past.as_ref().map_or(0, |[keys, _]| keys.dims()[0]) + pass.runs.trunk;
        if let Some([past_keys, past_values]) = past {
            keys = append(past_keys, keys);
            values = append(past_values, values);
        }
        let mut mixed =
            attend([pass.rotary.rotate(queries), keys.clone(), values.clone()], self.head_width, &pass.mask);
        if let Some(gate) = gate {
            mixed = mixed * gate;
        }
        (self.o_proj.forward(mixed, adapter), [keys, values].map(|memory| memory.inner().narrow(0, 0, remembered)))
    }
}
