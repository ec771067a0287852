//! Gradient checkpointing: holds the activations of one block at a time, at the cost of a second forward pass.

use burn::tensor::Tensor;

use super::Decoder;
use crate::backbone::{Adapter, Tokens};
use crate::kernels::with_gradient;
use crate::tensors::leaf;

impl Decoder {
    /// Equals `loss` of [`Decoder::forward`] in its value, and in its gradient for `adapter` and the tokens.
    ///
    /// The gradients are worked out here, from the last block to the first. The result hands them to the caller's own
    /// backward pass.
    pub fn recomputed_loss(
        &self,
        tokens: &Tokens,
        adapter: &Adapter,
        loss: impl FnOnce(Tensor<2>) -> Tensor<1>,
    ) -> Tensor<1> {
        let (pass, constant) = (self.pass(tokens, 0), adapter.map(|matrix| matrix.clone().inner()));
        let (mut inputs, mut x) = (Vec::new(), tokens.embeddings.clone().inner());
        for (index, block) in self.layers.iter().enumerate() {
            inputs.push(x.clone());
            x = tokens.after_layer(index, block.forward(x, None, &pass, &constant).0).inner();
        }

        let x = leaf(&x);
        let loss = loss(self.norm.forward(x.clone()));
        let mut upstream = x.grad(&loss.backward()).expect("the loss depends on the hidden states");
        let mut loss = loss.inner();
        let mut hand_on = |tensor: &Tensor<2>, gradient| loss = with_gradient(loss.clone(), tensor, gradient);
        for (index, (block, x)) in self.layers.iter().zip(inputs).enumerate().rev() {
            if let Some(addition) = tokens.additions.get(index) {
                hand_on(addition, upstream.clone());
            }
            let (x, own) = (leaf(&x), adapter.only(&block.projections()));
            let leaves = own.map(leaf);
            let gradients = (block.forward(x.clone(), None, &pass, &leaves).0 * upstream).sum().backward();
            let gradient = |leaf: &Tensor<2>| leaf.grad(&gradients).expect("the block's output depends on it");
            own.matrices().zip(leaves.matrices()).for_each(|(matrix, leaf)| hand_on(matrix, gradient(leaf)));
            upstream = gradient(&x);
        }
        hand_on(&tokens.embeddings, upstream);
        loss
    }
}
