//! From the reader's judgments to tokens for the language model.

use burn::tensor::Tensor;
use worldflow_core::Result;
use worldflow_nn::backbone::Backbone;
use worldflow_nn::backbone::layers::{Linear, Mlp};
use worldflow_nn::tensors::{floats, rows};
use worldflow_nn::weights::Scope;
use worldflow_reason::evidence::{Lattice, ViewSet};

use super::draft::Drafter;
use super::reader::ClaimReader;
use super::signals::{SIGNALS, compared, signals};
use crate::model::facts::Facts;
use crate::model::{Members, pool};
use crate::queries::QueryConfig;

pub(crate) struct DraftTokens {
    reader: ClaimReader,
    drafter: Option<Drafter>,
    signals: Mlp,
    state: Linear,
    labels: Linear,
    categories: usize,
}

/// What the query tokens of all questions on the same views have in common.
pub(crate) struct DraftContext {
    labels: Vec<String>,
    /// Those that are [`compared`].
    subsets: Vec<ViewSet>,
    facts: Facts,
    /// `[subsets, language width]`: each one's state and its members' labels.
    identities: Tensor<2>,
}

impl DraftTokens {
    /// `scope` holds the reader as `queries`, and the rest as `query_tokens`.
    pub fn new(scope: &Scope, config: QueryConfig, [width, language_width]: [usize; 2], categories: usize) -> Self {
        let own = scope.at("query_tokens");
        Self {
            drafter: Drafter::new(&scope.at("queries.drafter"), config, language_width),
            reader: ClaimReader::new(&scope.at("queries"), config, language_width, categories),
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
    ) -> Result<DraftContext> {
        let (subsets, all) = (compared(labels), ViewSet::nodes(labels.len()));
        let nodes = (0..all.len()).filter(|&node| subsets.contains(&all[node]));
        let members = Members::new(&subsets, labels.len(), backbone.device()).0;
        // A gain for each feature keeps a label's own embedding recognisable, where a matrix would have to learn it.
        let gain = self.labels.forward(Tensor::<2>::zeros([1, 1], backbone.device())) + 0.25;
        let identities = members.matmul(backbone.embed_phrases(labels)?) * gain;
        Ok(DraftContext {
            facts: Facts::new(lattice, &subsets, self.categories, backbone.device()),
            identities: identities + self.state.forward(rows(pool(subset_tokens), nodes)),
            labels: labels.to_vec(),
            subsets,
        })
    }

    /// `[tokens, language width]`: one for each subset. A draft comes before those, as a reply that has been given, and
    /// the opening of another follows them, so that the language model begins by copying it.
    pub fn forward(&self, backbone: &dyn Backbone, asked: &DraftContext, question: &str) -> Result<Tensor<2>> {
        let (judgments, states) = self.reader.forward(backbone, question, &asked.facts)?;
        let signals = floats(signals(&judgments, &asked.subsets), [asked.subsets.len(), SIGNALS], backbone.device());
        let tokens = self.signals.forward(signals * 4.0) + asked.identities.clone();
        let Some(drafter) = &self.drafter else { return Ok(tokens) };
        let draft = drafter.write(backbone, (&asked.labels, &asked.subsets), question, (&judgments, states))?;
        let [draft, opening] = [draft, backbone.chat().reply_opening()?].map(|ids| backbone.decoder().embed(&ids));
        Ok(Tensor::cat(vec![draft, tokens, opening], 0))
    }
}
