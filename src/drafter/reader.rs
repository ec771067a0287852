//! Reads a question, in the backbone's embeddings, as a few claims.

use burn::tensor::Tensor;
use worldflow_core::Result;
use worldflow_nn::backbone::layers::Linear;
use worldflow_nn::backbone::tower::Block;
use worldflow_nn::backbone::{Backbone, TokenId};
use worldflow_nn::kernels::{Mask, rms_normalise};
use worldflow_nn::weights::{Init, Scope};

use crate::model::Facts;
use crate::queries::{HEADS, ITEMS, Judge, Judgments, QueryConfig, rotary};

/// The reader takes no more of a question's tokens than this.
const LONGEST: usize = 512;

pub(super) struct ClaimReader {
    words: Linear,
    items: Tensor<2>,
    blocks: Vec<Block>,
    judge: Judge,
}

impl ClaimReader {
    pub fn new(scope: &Scope, config: QueryConfig, language_width: usize, categories: usize) -> Self {
        let (width, block) = (config.width, |layer| Block::learned(&scope.at("blocks").at(layer), config.width, HEADS));
        Self {
            words: Linear::new(&scope.at("words"), language_width, width),
            items: scope.get("items", [ITEMS, width], Init::Spread(0.5)),
            blocks: (0..config.layers).map(block).collect(),
            judge: Judge::new(scope, width, width, categories),
        }
    }

    /// With the states `[ITEMS + tokens, width]`.
    pub fn forward(&self, backbone: &dyn Backbone, question: &str, facts: &Facts) -> Result<(Judgments, Tensor<2>)> {
        let embedded = rms_normalise(backbone.decoder().embed(&words(backbone, question)?.0), 1e-12);
        let x = Tensor::cat(vec![self.items.clone(), self.words.forward(embedded)], 0);
        let (rotary, mask) = (rotary(&[x.dims()[0]], x.dims()[1]), Mask::open(x.dims()[0]));
        let x =
            rms_normalise(self.blocks.iter().fold(x, |x, block| block.forward_under(x, Some(&rotary), &mask)), 1e-6);
        Ok((self.judge.forward(x.clone().narrow(0, 0, ITEMS), facts), x))
    }
}

/// The tokens of a question that are read, and the byte at which each ends.
pub(super) fn words(backbone: &dyn Backbone, question: &str) -> Result<(Vec<TokenId>, Vec<usize>)> {
    Ok(backbone.chat().encode_with_ends(question)?.into_iter().take(LONGEST).unzip())
}
