//! What the vision towers share: patches, blocks, and joining patches into tokens.

use burn::tensor::Tensor;

use super::layers::{LayerNorm, Linear, Mlp};
use crate::kernels::{Mask, Rotary, add, attend, attend_all};
use crate::weights::Scope;

/// A block of a vision transformer.
#[derive(Debug)]
pub struct Block {
    pub norm1: LayerNorm,
    /// One layer or three, whose outputs side by side are the queries, keys and values.
    pub qkv: Vec<Linear>,
    pub proj: Linear,
    pub heads: usize,
    pub norm2: LayerNorm,
    pub mlp: Mlp,
}

impl Block {
    /// A block of our own, to be trained from the start.
    pub fn learned(scope: &Scope, width: usize, heads: usize) -> Self {
        let square = |name| Linear::new(&scope.at(name), width, width);
        let [norm1, norm2] = ["norm1", "norm2"].map(|name| LayerNorm::new(&scope.at(name), width, 1e-5));
        let mlp = Mlp::new(&scope.at("mlp"), width, 2 * width, width);
        Self { norm1, qkv: ["query", "key", "value"].map(square).into(), proj: square("output"), heads, norm2, mlp }
    }

    /// A block with the tensor names of CLIP and SigLIP, whose MLP is `inner` wide and has the tanh form of GELU.
    pub fn clip(scope: &Scope, width: usize, inner: usize, heads: usize, epsilon: f64) -> Self {
        let square = |name| Linear::new(&scope.at("self_attn").at(name), width, width);
        Self {
            norm1: LayerNorm::new(&scope.at("layer_norm1"), width, epsilon),
            qkv: ["q_proj", "k_proj", "v_proj"].map(square).into(),
            proj: square("out_proj"),
            heads,
            norm2: LayerNorm::new(&scope.at("layer_norm2"), width, epsilon),
            mlp: Mlp::new(&scope.at("mlp"), width, inner, width),
        }
    }

    /// `[patches, width]` to the same, with each seeing all.
    pub fn forward(&self, x: Tensor<2>, rotary: Option<&Rotary>) -> Tensor<2> {
        self.attending(x, rotary, |inputs, width| attend_all(inputs, width, self.proj.is_rounded()))
    }

    pub fn forward_under(&self, x: Tensor<2>, rotary: Option<&Rotary>, mask: &Mask) -> Tensor<2> {
        self.attending(x, rotary, |inputs, width| attend(inputs, width, mask))
    }

    fn attending(
        &self,
        x: Tensor<2>,
        rotary: Option<&Rotary>,
        attention: impl FnOnce([Tensor<2>; 3], usize) -> Tensor<2>,
    ) -> Tensor<2> {
        let ([_, width], normed) = (x.dims(), self.norm1.forward(x.clone()));
        let parts: Vec<_> = self.qkv.iter().flat_map(|linear| linear.forward(normed.clone()).split(width, 1)).collect();
        let [mut queries, mut keys, values] = [0, 1, 2].map(|part| parts[part].clone());
        if let Some(rotary) = rotary {
            (queries, keys) = (rotary.rotate(queries), rotary.rotate(keys));
        }
        let x = add(x, self.proj.forward(attention([queries, keys, values], width / self.heads)));
        add(x.clone(), self.mlp.forward(self.norm2.forward(x)))
    }
}

/// Joins each `block` by `block` square of `[rows, columns, width]` into one cell: row, then column, then channel.
pub fn pixel_shuffle(cells: Tensor<3>, block: usize) -> Tensor<3> {
    let [rows, columns, width] = cells.dims();
    let (rows, columns) = (rows / block, columns / block);
    cells.reshape([rows, block, columns, block * width]).swap_dims(1, 2).reshape([rows, columns, block * block * width])
}
