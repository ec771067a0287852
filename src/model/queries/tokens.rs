//! From the reader's judgments to tokens for the language model.

use burn::tensor::Tensor;
use burn::tensor::activation::softmax;

use super::{ITEMS, Judgments, POINTERS, QueryConfig, QueryReader};
use crate::backbone::Backbone;
use crate::backbone::layers::{Linear, Mlp};
use crate::error::Result;
use crate::evidence::{BASE_LABEL, Lattice, Status, ViewSet};
use crate::model::facts::{FACTS, Facts, STEPS};
use crate::model::{MAX_VIEWS, Members, pool};
use crate::tensors::{floats, rows, values};
use crate::weights::Scope;

/// What a token says: each item's status, the first count, five comparisons with other subsets, and its size.
const SIGNALS: usize = 3 * ITEMS + FACTS + 5 + MAX_VIEWS;

pub(crate) struct QueryTokens {
    reader: QueryReader,
    signals: Mlp,
    state: Linear,
    labels: Linear,
    categories: usize,
}

/// What the query tokens of all questions on the same views have in common.
pub(crate) struct Asked {
    /// Those that a task compares: all that hold the base, if there is one.
    subsets: Vec<ViewSet>,
    facts: Facts,
    /// `[subsets, language width]`: each one's state and its members' labels.
    identities: Tensor<2>,
}

impl QueryTokens {
    /// `scope` holds the reader as `queries`, and what stage 3 trains as `query_tokens`.
    pub fn new(scope: &Scope, config: QueryConfig, [width, language_width]: [usize; 2], categories: usize) -> Self {
        let own = scope.at("query_tokens");
        Self {
            reader: QueryReader::new(&scope.at("queries"), config, language_width, categories),
            signals: Mlp::new(&own.at("signals"), SIGNALS, 2 * config.width, language_width),
            state: Linear::zeroed(&own.at("state"), width, language_width),
            labels: Linear::new(&own.at("labels"), 1, language_width),
            categories,
        }
    }

    /// `subset_tokens` are those of all the nodes of the views that have these `labels`.
    pub fn prepare(
        &self,
        backbone: &dyn Backbone,
        labels: &[String],
        lattice: &Lattice,
        subset_tokens: Tensor<3>,
    ) -> Result<Asked> {
        let base = labels.iter().position(|label| label == BASE_LABEL);
        let compared = ViewSet::nodes(labels.len()).into_iter().enumerate();
        let (nodes, subsets): (Vec<usize>, Vec<ViewSet>) =
            compared.filter(|(_, subset)| base.is_none_or(|base| subset.contains(base))).unzip();
        let members = Members::new(&subsets, labels.len(), backbone.device()).0;
        // A gain for each feature keeps a label's own embedding recognisable, where a matrix would have to learn it.
        let gain = self.labels.forward(Tensor::<2>::zeros([1, 1], backbone.device())) + 0.25;
        let identities = members.matmul(backbone.embed_phrases(labels)?) * gain;
        Ok(Asked {
            facts: Facts::new(lattice, &subsets, self.categories, backbone.device()),
            identities: identities + self.state.forward(rows(pool(subset_tokens), nodes)),
            subsets,
        })
    }

    /// `[subsets, language width]` for each question.
    pub fn forward(&self, backbone: &dyn Backbone, asked: &Asked, questions: &[&str]) -> Result<Vec<Tensor<2>>> {
        let (judgments, subsets) = (self.reader.forward(backbone, questions, &asked.facts)?, asked.subsets.len());
        let signals =
            floats(signals(judgments, &asked.subsets), [questions.len() * subsets, SIGNALS], backbone.device());
        let tokens = self.signals.forward(signals * 4.0).split(subsets, 0);
        Ok(tokens.into_iter().map(|tokens| tokens + asked.identities.clone()).collect())
    }
}

/// `[questions, subsets, SIGNALS]`, each from zero to one. A language model is slow to learn to compare its tokens, so
/// the comparisons along the lattice's edges are made here.
fn signals(judgments: Judgments, subsets: &[ViewSet]) -> Vec<f32> {
    let [items, _, _] = judgments.status.dims();
    let absent = softmax(judgments.categories, 1).reshape([items as i32, POINTERS as i32, -1]).narrow(1, 0, 1);
    let present = 1.0 - absent.clone().narrow(2, absent.dims()[2] - 1, 1);
    let (status, counts) = (values(&(softmax(judgments.status, 2) * present)), values(&judgments.counts));
    let (status, counts) = (status.as_chunks::<3>().0, counts.as_chunks::<{ POINTERS * FACTS }>().0);

    let mut signals = Vec::new();
    for (status, counts) in status.chunks(ITEMS * subsets.len()).zip(counts.chunks(ITEMS * subsets.len())) {
        let decided = |node: usize| 1.0 - status[node][Status::Undetermined as usize];
        let count = |node: usize| counts[node][..STEPS].iter().sum::<f32>();
        for (node, subset) in subsets.iter().enumerate() {
            let most = |among: &dyn Fn(ViewSet) -> bool, of: &dyn Fn(usize) -> f32| {
                (0..subsets.len()).filter(|&other| among(subsets[other])).map(of).fold(0.0, f32::max)
            };
            let is_part = |other: ViewSet| other != *subset && other.is_subset_of(*subset);
            let comparisons = [
                decided(node) - most(&is_part, &decided),
                decided(subsets.len() - 1) - decided(node),
                count(node) - most(&is_part, &count),
                count(node) - count(0),
                1.0 + count(node) - most(&|other| other.len() == subset.len(), &count),
            ];
            signals.extend(status[node..].iter().step_by(subsets.len()).flatten());
            signals.extend(&counts[node][..FACTS]);
            signals.extend(comparisons.map(|value| value.clamp(0.0, 1.0)));
            signals.extend((1..=MAX_VIEWS).map(|size| f32::from(subset.len().min(MAX_VIEWS) == size)));
        }
    }
    signals
}
