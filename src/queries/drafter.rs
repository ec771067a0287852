//! A small network that drafts the answer, for the language model to read after the question.
//!
//! Choosing among views and options takes tens of thousands of questions to learn. The drafter meets a hundred in the
//! time that the language model takes for one.

use std::collections::BTreeSet;

use burn::tensor::Tensor;
use burn::tensor::activation::softmax;
use worldflow_core::Result;
use worldflow_nn::backbone::layers::Linear;
use worldflow_nn::backbone::tower::Block;
use worldflow_nn::backbone::{Backbone, TokenId};
use worldflow_nn::kernels::{Mask, rms_normalise};
use worldflow_nn::tensors::{argmax, floats, rows, values};
use worldflow_nn::weights::{Init, Scope};
use worldflow_reason::evidence::ViewSet;
use worldflow_reason::language::answer_words;

use super::mentions::{LOOKED_UP, Mention, POSITION};
use super::reader::{HEADS, rotary, words};
use super::signals::{SIGNALS, signals};
use super::{ITEMS, Judgments, POINTERS, QueryConfig};
use crate::model::facts::FACTS;

/// An item comes with its status and its counts in all the views, and a view's label with the subsets it may stand for.
const OF_ITEM: usize = 3 + POINTERS * FACTS;
const CLUES: usize = OF_ITEM + LOOKED_UP * SIGNALS + POSITION;

/// The most tokens in a draft.
const LONGEST: usize = 48;

pub(crate) struct Drafter {
    clues: Linear,
    /// `[1, width]`: what precedes a draft.
    start: Tensor<2>,
    /// From the embedding of a token that has been written, and of one that may be.
    written: Linear,
    offered: Linear,
    blocks: Vec<Block>,
}

/// Questions on the same views, as the drafter sees them.
pub(crate) struct DraftInputs {
    /// For each question, `[ITEMS + tokens, width]`.
    pub prompts: Vec<Tensor<2>>,
    /// For each, the tokens that its draft is made of: its own, the labels', and those of the words of answers.
    pub vocabularies: Vec<BTreeSet<TokenId>>,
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

    /// The `judgments` are of `questions`, on the `subsets` that are [compared](super::compared).
    pub fn prepare(
        &self,
        backbone: &dyn Backbone,
        (labels, subsets): (&[String], &[ViewSet]),
        questions: &[&str],
        judgments: &Judgments,
    ) -> Result<DraftInputs> {
        let (chat, signals) = (backbone.chat(), signals(judgments, subsets));
        let items = Tensor::cat(vec![softmax(judgments.status.clone(), 2), judgments.counts.clone()], 2);
        let items = values(&items.narrow(1, subsets.len() - 1, 1));
        let spaced = answer_words().into_iter().chain(labels.iter().cloned()).map(|word| format!("{word} {word}\n"));
        let common = [chat.encode(&spaced.collect::<String>())?, chat.answer(labels, "?", "0")?].concat();

        let (mut clues, mut lengths, mut vocabularies) = (Vec::new(), Vec::new(), Vec::new());
        for (number, question) in questions.iter().enumerate() {
            let (ids, ends) = words(backbone, question)?;
            let mut own = vec![[0.0; CLUES]; ITEMS + ids.len()];
            for (row, item) in own[..ITEMS].iter_mut().zip(items.chunks(OF_ITEM).skip(number * ITEMS)) {
                row[..OF_ITEM].copy_from_slice(item);
            }
            let of_subset = |subset| match subsets.iter().position(|&known| known == subset) {
                Some(node) => signals.as_chunks().0[number * subsets.len() + node],
                None => [0.0; SIGNALS],
            };
            for mention in Mention::all(question, labels) {
                let Some(token) = ends.iter().position(|&end| end >= mention.end) else { break };
                let found = mention.subsets(labels).into_iter().flat_map(of_subset);
                let found = Vec::from_iter(found.chain(mention.position().map(f32::from)));
                own[ITEMS + token][OF_ITEM..].copy_from_slice(&found);
            }
            lengths.push(own.len());
            clues.extend(own.into_flattened());
            vocabularies.push(BTreeSet::from_iter(common.iter().copied().chain(ids)));
        }
        let clues = floats(clues, [lengths.iter().sum(), CLUES], backbone.device());
        let prompts = (judgments.states.clone() + self.clues.forward(clues * 4.0)).split_with_sizes(lengths, 0);
        Ok(DraftInputs { prompts, vocabularies })
    }

    /// `[tokens, vocabulary]`: for each question's draft in turn, the logits of each of its tokens and of the next.
    pub fn forward(
        &self,
        backbone: &dyn Backbone,
        prompts: &[Tensor<2>],
        drafts: &[&[TokenId]],
        vocabulary: &[TokenId],
    ) -> Tensor<2> {
        let embed = |ids: &[TokenId]| rms_normalise(backbone.decoder().embed(ids), 1e-12);
        let (mut parts, mut runs, mut predicting, mut end) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for (prompt, draft) in prompts.iter().zip(drafts) {
            parts.extend([prompt.clone(), self.start.clone()]);
            parts.extend((!draft.is_empty()).then(|| self.written.forward(embed(draft))));
            runs.push([prompt.dims()[0], 1 + draft.len()]);
            end += prompt.dims()[0] + 1 + draft.len();
            predicting.extend(end - 1 - draft.len()..end);
        }
        let (width, lengths) =
            (self.start.dims()[1], Vec::from_iter(runs.iter().map(|[read, written]| read + written)));
        let (rotary, mask) = (rotary(&lengths, width), Mask::prompted(&runs));
        let x = self.blocks.iter().fold(Tensor::cat(parts, 0), |x, block| block.forward_under(x, Some(&rotary), &mask));
        let offered = self.offered.forward(embed(vocabulary)) / (width as f32).sqrt();
        rms_normalise(rows(x, predicting), 1e-6).matmul(offered.transpose())
    }

    /// The likeliest tokens for one question of the `inputs`, up to and with a stop token.
    pub fn write(&self, backbone: &dyn Backbone, inputs: &DraftInputs, question: usize) -> Vec<TokenId> {
        let (prompt, vocabulary) =
            (&inputs.prompts[question..=question], Vec::from_iter(inputs.vocabularies[question].clone()));
        let mut draft = Vec::new();
        while draft.len() < LONGEST && !draft.last().is_some_and(|&token| backbone.chat().stops_at(token)) {
            let logits = self.forward(backbone, prompt, &[&draft], &vocabulary).narrow(0, draft.len(), 1);
            draft.push(vocabulary[argmax(&values(&logits))]);
        }
        draft
    }
}
