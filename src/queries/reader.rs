//! Reads a question as a few claims, and judges each on the evidence of every subset.

use burn::tensor::Tensor;
use burn::tensor::activation::softmax;
use worldflow_core::Result;
use worldflow_nn::backbone::layers::{Linear, Mlp};
use worldflow_nn::backbone::tower::Block;
use worldflow_nn::backbone::{Backbone, TokenId};
use worldflow_nn::kernels::{Mask, Rotary, gelu, rms_normalise};
use worldflow_nn::tensors::rows;
use worldflow_nn::weights::{Init, Scope};

use super::{Drafter, QueryConfig};
use crate::model::facts::{FACTS, Facts, PLACES};

/// The most claims, categories or regions of a question that are judged, and the most counts in one claim.
pub(crate) const ITEMS: usize = 4;
pub(crate) const POINTERS: usize = 3;

pub(super) const HEADS: usize = 4;

/// The reader takes no more of a question's tokens than this.
const LONGEST: usize = 512;

pub(crate) struct QueryReader {
    words: Linear,
    /// `[ITEMS, width]`. They are read along with the words, and each becomes one claim.
    items: Tensor<2>,
    blocks: Vec<Block>,
    /// For each count of a claim, its category or none, and its place.
    category: Linear,
    place: Linear,
    claim: Linear,
    counts: Linear,
    status: Mlp,
    pub drafter: Option<Drafter>,
}

/// With `items` for the [`ITEMS`] of each question in turn.
pub(crate) struct Judgments {
    /// `[items * POINTERS, categories + 1]`, where the last class is "no such count".
    pub categories: Tensor<2>,
    /// `[items * POINTERS, PLACES]`.
    pub places: Tensor<2>,
    /// `[items, subsets, POINTERS * FACTS]`: the facts of the counts that are pointed at.
    pub counts: Tensor<3>,
    /// `[items, subsets, 3]`: the claim is true, false or undetermined.
    pub status: Tensor<3>,
    /// `[ITEMS + tokens, width]` for each question in turn.
    pub(super) states: Tensor<2>,
}

impl QueryReader {
    pub fn new(scope: &Scope, config: QueryConfig, language_width: usize, categories: usize) -> Self {
        let (width, block) = (config.width, |layer| Block::learned(&scope.at("blocks").at(layer), config.width, HEADS));
        Self {
            words: Linear::new(&scope.at("words"), language_width, width),
            items: scope.get("items", [ITEMS, width], Init::Spread(0.5)),
            blocks: (0..config.layers).map(block).collect(),
            category: Linear::new(&scope.at("category"), width, POINTERS * (categories + 1)),
            place: Linear::new(&scope.at("place"), width, POINTERS * PLACES),
            claim: Linear::new(&scope.at("claim"), width, width),
            counts: Linear::new(&scope.at("counts"), POINTERS * FACTS, width),
            status: Mlp::new(&scope.at("status"), width, width, 3),
            drafter: Drafter::new(&scope.at("drafter"), config, language_width),
        }
    }

    pub fn forward(&self, backbone: &dyn Backbone, questions: &[&str], facts: &Facts) -> Result<Judgments> {
        let (states, items) = self.read(backbone, questions)?;
        let claims = rows(states.clone(), items);
        let ([items, _], [subsets, categories, _]) = (claims.dims(), facts.0.dims());
        let [of_category, of_place] = [&self.category, &self.place]
            .map(|head| head.forward(claims.clone()).reshape([(items * POINTERS) as i32, -1]));

        // The pointers have their own targets, so the judge only uses them.
        let [category, place] = [&of_category, &of_place].map(|logits| softmax(logits.clone().inner(), 1));
        let pointed = category.narrow(1, 0, categories).unsqueeze_dim::<3>(2) * place.unsqueeze_dim(1);
        let by_count = facts.0.clone().reshape([subsets, categories * PLACES, FACTS]).swap_dims(0, 1).flatten(1, 2);
        let counts = pointed.flatten::<2>(1, 2).matmul(by_count).reshape([items, POINTERS, subsets, FACTS]);
        let counts = counts.swap_dims(1, 2).flatten::<3>(2, 3);

        let joined = self.counts.forward(counts.clone() * 4.0 - 2.0) + self.claim.forward(claims).unsqueeze_dim(1);
        let status = self.status.forward(gelu(joined));
        Ok(Judgments { categories: of_category, places: of_place, counts, status, states })
    }

    /// The states, and the rows of the items among them. The questions go through in one pass, and do not see one another.
    fn read(&self, backbone: &dyn Backbone, questions: &[&str]) -> Result<(Tensor<2>, Vec<usize>)> {
        let (mut parts, mut lengths, mut items) = (Vec::new(), Vec::new(), Vec::new());
        for question in questions {
            let (ids, _) = words(backbone, question)?;
            items.extend((lengths.iter().sum::<usize>()..).take(ITEMS));
            lengths.push(ITEMS + ids.len());
            let embedded = rms_normalise(backbone.decoder().embed(&ids), 1e-12);
            parts.extend([self.items.clone(), self.words.forward(embedded)]);
        }
        let (rotary, mask) = (rotary(&lengths, self.items.dims()[1]), Mask::apart(&lengths));
        let x = self.blocks.iter().fold(Tensor::cat(parts, 0), |x, block| block.forward_under(x, Some(&rotary), &mask));
        Ok((rms_normalise(x, 1e-6), items))
    }
}

/// The tokens of a question that are read, and the byte at which each ends.
pub(super) fn words(backbone: &dyn Backbone, question: &str) -> Result<(Vec<TokenId>, Vec<usize>)> {
    Ok(backbone.chat().encode_with_ends(question)?.into_iter().take(LONGEST).unzip())
}

/// For runs of tokens of these `lengths`. Half of each head turns with the position, and the rest matches words
/// wherever they are.
pub(super) fn rotary(lengths: &[usize], width: usize) -> Rotary {
    let (head_width, pairs) = (width / HEADS, (width / HEADS).div_ceil(4));
    let angles = |place: usize| (0..pairs).map(move |pair| place as f32 * 200_f32.powf(-(pair as f32) / pairs as f32));
    Rotary::new(&Vec::from_iter(lengths.iter().flat_map(|&length| 0..length).flat_map(angles)), pairs, head_width)
}
