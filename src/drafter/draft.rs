//! A small network that drafts the answer, for the language model to read after the question.

use std::collections::BTreeSet;

use burn::tensor::Tensor;
use burn::tensor::activation::softmax;
use worldflow_core::Result;
use worldflow_nn::backbone::layers::Linear;
use worldflow_nn::backbone::tower::Block;
use worldflow_nn::backbone::{Backbone, TokenId};
use worldflow_nn::kernels::{Mask, rms_normalise};
use worldflow_nn::tensors::{argmax, floats, values};
use worldflow_nn::weights::{Init, Scope};
use worldflow_reason::evidence::ViewSet;
use worldflow_reason::language::answer_words;

use super::mentions::{LOOKED_UP, Mention, POSITION};
use super::reader::words;
use super::signals::{SIGNALS, signals};
use crate::model::facts::FACTS;
use crate::queries::{HEADS, ITEMS, Judgments, POINTERS, QueryConfig, rotary};

/// An item comes with its status and its counts in all the views, and a view's label with the subsets it may stand for.
const OF_ITEM: usize = 3 + POINTERS * FACTS;
const CLUES: usize = OF_ITEM + LOOKED_UP * SIGNALS + POSITION;

/// The most tokens in a draft.
const LONGEST: usize = 48;

pub(super) struct Drafter {
    clues: Linear,
    /// `[1, width]`: what precedes a draft.
    start: Tensor<2>,
    /// From the embedding of a token that has been written, and of one that may be.
    written: Linear,
    offered: Linear,
    blocks: Vec<Block>,
}

impl Drafter {
    /// `None` if `config` asks for none.
    pub fn new(scope: &Scope, config: QueryConfig, language_width: usize) -> Option<Self> {
        let (width, block) = (config.width, |layer| Block::learned(&scope.at("blocks").at(layer), config.width, HEADS));
        (config.draft_layers > 0).then(|| Self {
            clues: Linear::new(&scope.at("clues"), CLUES, width),
            start: scope.get("start", [1, width], Init::Spread(0.5)),
            written: Linear::new(&scope.at("written"), language_width, width),
            offered: Linear::new(&scope.at("offered"), language_width, width),
            blocks: (0..config.draft_layers).map(block).collect(),
        })
    }

    /// The likeliest tokens, up to and with a stop token. They are chosen from the question's own, the labels', and those
    /// of the words of answers. The judgments are on the `subsets` that are compared.
    pub fn write(
        &self,
        backbone: &dyn Backbone,
        (labels, subsets): (&[String], &[ViewSet]),
        question: &str,
        (judgments, states): (&Judgments, Tensor<2>),
    ) -> Result<Vec<TokenId>> {
        let (chat, (ids, ends)) = (backbone.chat(), words(backbone, question)?);
        let clues = clues(question, &ends, (labels, subsets), judgments).into_flattened();
        let prompt = states + self.clues.forward(floats(clues, [ITEMS + ids.len(), CLUES], backbone.device()) * 4.0);
        let spaced = answer_words().into_iter().chain(labels.iter().cloned()).map(|word| format!("{word} {word}\n"));
        let vocabulary = [chat.encode(&spaced.collect::<String>())?, chat.answer(labels, "?", "0")?, ids].concat();
        let vocabulary = Vec::from_iter(BTreeSet::from_iter(vocabulary));

        let (embed, [read, width]) =
            (|ids: &[TokenId]| rms_normalise(backbone.decoder().embed(ids), 1e-12), prompt.dims());
        let offered = (self.offered.forward(embed(&vocabulary)) / (width as f32).sqrt()).transpose();
        let mut draft = Vec::new();
        while draft.len() < LONGEST && !draft.last().is_some_and(|&token| chat.stops_at(token)) {
            let written = (!draft.is_empty()).then(|| self.written.forward(embed(&draft)));
            let x = Tensor::cat([prompt.clone(), self.start.clone()].into_iter().chain(written).collect(), 0);
            let (rotary, mask) = (rotary(&[x.dims()[0]], width), Mask::prompted(&[[read, 1 + draft.len()]]));
            let x = self.blocks.iter().fold(x, |x, block| block.forward_under(x, Some(&rotary), &mask));
            let logits = rms_normalise(x.narrow(0, read + draft.len(), 1), 1e-6).matmul(offered.clone());
            draft.push(vocabulary[argmax(&values(&logits))]);
        }
        Ok(draft)
    }
}

/// A row for each item, and for each token of the `question`, which end at the bytes `ends`.
fn clues(
    question: &str,
    ends: &[usize],
    (labels, subsets): (&[String], &[ViewSet]),
    judgments: &Judgments,
) -> Vec<[f32; CLUES]> {
    let (signals, mut clues) = (signals(judgments, subsets), vec![[0.0; CLUES]; ITEMS + ends.len()]);
    let items = Tensor::cat(vec![softmax(judgments.status.clone(), 2), judgments.counts.clone()], 2);
    for (row, item) in clues.iter_mut().zip(values(&items.narrow(1, subsets.len() - 1, 1)).chunks(OF_ITEM)) {
        row[..OF_ITEM].copy_from_slice(item);
    }
    let of_subset = |subset| match subsets.iter().position(|&known| known == subset) {
        Some(node) => signals.as_chunks().0[node],
        None => [0.0; SIGNALS],
    };
    for mention in Mention::all(question, labels) {
        let Some(token) = ends.iter().position(|&end| end >= mention.end) else { break };
        let found = mention.subsets(labels).into_iter().flat_map(of_subset);
        clues[ITEMS + token][OF_ITEM..]
            .copy_from_slice(&Vec::from_iter(found.chain(mention.position().map(f32::from))));
    }
    clues
}
