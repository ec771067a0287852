//! From the reader's judgments to tokens for the language model.

use burn::tensor::Tensor;
use worldflow_core::Result;
use worldflow_nn::backbone::Backbone;
use worldflow_nn::backbone::layers::{Linear, Mlp};
use worldflow_nn::tensors::{floats, rows};
use worldflow_nn::weights::Scope;
use worldflow_reason::evidence::{Lattice, ViewSet};

use super::signals::{SIGNALS, compared, signals};
use super::{QueryConfig, QueryReader};
use crate::model::facts::Facts;
use crate::model::{Members, pool};

pub(crate) struct QueryTokens {
    reader: QueryReader,
    signals: Mlp,
    state: Linear,
    labels: Linear,
    categories: usize,
}

/// What the query tokens of all questions on the same views have in common.
pub(crate) struct QueryContext {
    labels: Vec<String>,
    /// Those that are [`compared`].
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
    ) -> Result<QueryContext> {
        let (subsets, all) = (compared(labels), ViewSet::nodes(labels.len()));
        let nodes = (0..all.len()).filter(|&node| subsets.contains(&all[node]));
        let members = Members::new(&subsets, labels.len(), backbone.device()).0;
        // A gain for each feature keeps a label's own embedding recognisable, where a matrix would have to learn it.
        let gain = self.labels.forward(Tensor::<2>::zeros([1, 1], backbone.device())) + 0.25;
        let identities = members.matmul(backbone.embed_phrases(labels)?) * gain;
        Ok(QueryContext {
            facts: Facts::new(lattice, &subsets, self.categories, backbone.device()),
            identities: identities + self.state.forward(rows(pool(subset_tokens), nodes)),
            labels: labels.to_vec(),
            subsets,
        })
    }

    /// `[tokens, language width]` for each question: one for each subset. A draft comes before those, as a reply that has
    /// been given, and the opening of another follows them, so that the language model begins by copying it.
    pub fn forward(&self, backbone: &dyn Backbone, asked: &QueryContext, questions: &[&str]) -> Result<Vec<Tensor<2>>> {
        let (judgments, subsets) = (self.reader.forward(backbone, questions, &asked.facts)?, asked.subsets.len());
        let signals =
            floats(signals(&judgments, &asked.subsets), [questions.len() * subsets, SIGNALS], backbone.device());
        let tokens = self.signals.forward(signals * 4.0).split(subsets, 0);
        let tokens = tokens.into_iter().map(|tokens| tokens + asked.identities.clone());
        let Some(drafter) = &self.reader.drafter else { return Ok(tokens.collect()) };

        let (decoder, opening) = (backbone.decoder(), backbone.chat().reply_opening()?);
        let inputs = drafter.prepare(backbone, (&asked.labels, &asked.subsets), questions, &judgments)?;
        let with_draft = |(question, tokens)| {
            let draft = drafter.write(backbone, &inputs, question);
            Tensor::cat(vec![decoder.embed(&draft), tokens, decoder.embed(&opening)], 0)
        };
        Ok(tokens.enumerate().map(with_draft).collect())
    }
}
