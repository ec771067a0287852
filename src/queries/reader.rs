//! Reads a question against the subset tokens, and gives a state for each of its items and each view.

use burn::tensor::Tensor;
use worldflow_nn::backbone::layers::Linear;
use worldflow_nn::backbone::tower::Block;
use worldflow_nn::kernels::{Mask, Rotary, rms_normalise, softmax, unit_length};
use worldflow_nn::tensors::{cat, flags, rows};
use worldflow_nn::weights::{Init, Scope};
use worldflow_reason::evidence::ViewSet;

use super::lattice::{OF_OPTION, OF_VIEW, attend};
use super::words::{WordEmbeddings, words};
use super::{ITEMS, Judge, Judgments, POINTERS, QueryConfig, RANKS};
use crate::model::Members;
use crate::model::facts::{FACTS, Facts, STEPS};

pub(crate) const HEADS: usize = 4;

/// Each word is read with the two before it.
const WINDOW: usize = 3;
/// An item's status, and the facts of its counts.
pub(super) const OF_TOP: usize = 3 + POINTERS * FACTS;
/// What a node tells: the first claim's status, the facts of its first count, and that count.
const OF_NODE: usize = 3 + FACTS + 1;

pub(crate) struct QueryReader {
    embeddings: WordEmbeddings,
    words: Linear,
    /// `[ITEMS, width]`. They are read along with the words, and each becomes one claim or option.
    items: Tensor<2>,
    blocks: Vec<Block>,
    judge: Judge,
    /// A view's ranks, from the words that are like its label, from that label, and from the option.
    ranks: [Linear; 3],
    of_item: Linear,
    of_view: Linear,
    task: Linear,
    /// Attention among a question's items and views.
    comparing: [Block; 2],
    selection: Linear,
}

pub(crate) struct Reading {
    pub judgments: Judgments,
    /// `[questions, ITEMS, views, RANKS]`, as logits.
    pub ranks: Tensor<4>,
    /// `[questions, ITEMS + views, width]`.
    pub states: Tensor<3>,
    /// `[questions, ITEMS, OF_TOP]`: what each item has read in the subset of all the views.
    pub of_top: Tensor<3>,
    /// `[questions, ITEMS + views]`: the logit that the answer names it. Only training reads this.
    pub selection: Tensor<2>,
}

impl QueryReader {
    pub fn new(scope: &Scope, config: QueryConfig, categories: usize) -> Self {
        let (width, layer) = (config.width, |name, inputs, outputs| Linear::new(&scope.at(name), inputs, outputs));
        let block = |name, layer: usize| Block::learned(&scope.at(name).at(layer), width, HEADS);
        Self {
            embeddings: WordEmbeddings::new(scope, width),
            words: layer("words", WINDOW * width, width),
            items: scope.get("items", [ITEMS, width], Init::Spread(0.5)),
            blocks: (0..config.layers).map(|layer| block("blocks", layer)).collect(),
            judge: Judge::new(scope, width, width * 2 / 3, categories),
            ranks: [("word_ranks", ITEMS * RANKS), ("label_ranks", RANKS), ("item_ranks", RANKS)]
                .map(|(name, outputs)| layer(name, width, outputs)),
            of_item: layer("of_item", width + OF_TOP + OF_OPTION * OF_NODE, width),
            of_view: layer("of_view", RANKS + OF_VIEW * OF_NODE, width),
            task: layer("task", width, width),
            comparing: [0, 1].map(|layer| block("comparing", layer)),
            selection: layer("selection", width, 1),
        }
    }

    /// `facts` are those of all the nodes of the views that have these `labels`.
    pub fn forward(&self, questions: &[&str], labels: &[String], facts: &Facts) -> Reading {
        let (count, views, [_, width]) = (questions.len(), labels.len(), self.items.dims());
        let (claims, ranks) = self.read(questions, labels);
        let judgments = self.judge.forward(claims.clone(), facts);
        let (claims, subsets) = (claims.reshape([count, ITEMS, width]), ViewSet::nodes(views));

        let [status, counts] = [softmax(judgments.status.clone()), judgments.counts.clone()]
            .map(|all| all.reshape([count as i32, ITEMS as i32, subsets.len() as i32, -1]));
        let of_top = cat(vec![status.clone(), counts.clone()], 3).narrow(2, subsets.len() - 1, 1).squeeze_dim(2);
        let [status, counts] = [status, counts].map(|all| all.narrow(1, 0, 1).squeeze_dim::<3>(1));
        let nodes = cat(vec![status, counts.clone().narrow(2, 0, FACTS), counts.narrow(2, 0, STEPS).sum_dim(2)], 2);
        // The ranks have their own targets, so attention only uses them.
        let sure = softmax(ranks.clone().inner());
        let (options, edges) = attend(sure.clone(), Members::new(&subsets, views, &sure.device()).0, nodes);

        let items = self.of_item.forward(cat(vec![claims.clone(), of_top.clone() * 4.0, options * 4.0], 2));
        let shown = self.of_view.forward(cat(vec![sure.narrow(1, 0, 1).squeeze_dim(1), edges], 2) * 4.0);
        let x = (cat(vec![items, shown], 1) + self.task.forward(claims.narrow(1, 0, 1))).flatten(0, 1);
        let mask = Mask::apart(&vec![ITEMS + views; count]);
        let states = rms_normalise(self.comparing.iter().fold(x, |x, block| block.forward_under(x, None, &mask)), 1e-6);
        Reading {
            selection: (self.selection.forward(states.clone()) * 2.0).reshape([count, ITEMS + views]),
            states: states.reshape([count, ITEMS + views, width]),
            of_top,
            judgments,
            ranks,
        }
    }

    /// The items `[questions * ITEMS, width]` and their ranks. The questions go through in one pass, and do not see
    /// one another.
    fn read(&self, questions: &[&str], labels: &[String]) -> (Tensor<2>, Tensor<4>) {
        let (texts, [_, width]) = (Vec::from_iter(questions.iter().map(|text| words(text))), self.items.dims());
        let owners =
            Vec::from_iter(texts.iter().enumerate().flat_map(|(owner, own)| (0..own.len()).map(move |at| (owner, at))));
        let (embedded, views) = (self.embeddings.forward(&texts.concat()), labels.len());
        let windows =
            owners.iter().enumerate().flat_map(|(word, &(_, at))| (0..WINDOW).map(move |back| word - back.min(at)));
        let own = self.words.forward(rows(embedded.clone(), windows).reshape([owners.len(), WINDOW * width]));

        // Each question's items, and then its words.
        let (mut order, mut items, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for text in &texts {
            items.extend(order.len()..order.len() + ITEMS);
            order.extend((0..ITEMS).chain((ITEMS + others.len()..).take(text.len())));
            others.extend(order.len() - text.len()..order.len());
        }
        let lengths = Vec::from_iter(texts.iter().map(|text| ITEMS + text.len()));
        let (rotary, mask, x) =
            (rotary(&lengths, width), Mask::apart(&lengths), rows(cat(vec![self.items.clone(), own], 0), order));
        let x =
            rms_normalise(self.blocks.iter().fold(x, |x, block| block.forward_under(x, Some(&rotary), &mask)), 1e-6);
        let claims = rows(x.clone(), items);

        let names =
            cat(labels.iter().map(|label| self.embeddings.forward(&words(label)).mean_dim(0)).collect(), 0).inner();
        let likeness = unit_length(names.clone()).matmul(unit_length(embedded.inner()).transpose()).square().square();
        let is_own = (0..texts.len()).flat_map(|question| owners.iter().map(move |&(owner, _)| owner == question));
        let weights = flags(is_own, &names.device()).reshape([texts.len(), 1, owners.len()]) * likeness.unsqueeze();
        let of_words = weights.flatten::<2>(0, 1).matmul(self.ranks[0].forward(rows(x, others))) * 3.0;
        let ranks = of_words.reshape([texts.len(), views, ITEMS, RANKS]).swap_dims(1, 2)
            + (self.ranks[1].forward(names) * 2.0).unsqueeze()
            + self.ranks[2].forward(claims.clone()).reshape([texts.len(), ITEMS, 1, RANKS]);
        (claims, ranks)
    }
}

/// For runs of tokens of these `lengths`. Half of each head turns with the position, and the rest matches words
/// wherever they are.
pub(crate) fn rotary(lengths: &[usize], width: usize) -> Rotary {
    let (head_width, pairs) = (width / HEADS, (width / HEADS).div_ceil(4));
    let angles = |place: usize| (0..pairs).map(move |pair| place as f32 * 200_f32.powf(-(pair as f32) / pairs as f32));
    Rotary::new(&Vec::from_iter(lengths.iter().flat_map(|&length| 0..length).flat_map(angles)), pairs, head_width)
}
