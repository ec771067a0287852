//! From the reader's states to tokens for the language model. Only the answer's loss trains these layers.

use burn::tensor::Tensor;
use worldflow_core::Result;
use worldflow_nn::backbone::Backbone;
use worldflow_nn::backbone::layers::{Linear, Mlp};
use worldflow_nn::tensors::{cat, pad};
use worldflow_nn::weights::Scope;

use super::reader::OF_TOP;
use super::{ITEMS, QueryConfig, QueryReader, Reading};

pub(crate) struct QueryTokens {
    pub reader: QueryReader,
    states: Mlp,
    /// How much of an item's number or a view's label goes into its own token, and into the last.
    gains: Linear,
    last: Linear,
    /// Shortcuts past the states, to an item's token and to the last. Nothing makes a state keep a count that it has read.
    shortcuts: [Linear; 2],
}

impl QueryTokens {
    /// `scope` holds the reader as `queries`, and the rest as `query_tokens`.
    pub fn new(scope: &Scope, config: QueryConfig, language_width: usize, categories: usize) -> Self {
        let (own, width) = (scope.at("query_tokens"), config.width);
        Self {
            reader: QueryReader::new(&scope.at("queries"), config, categories),
            states: Mlp::new(&own.at("states"), width, 2 * width, language_width),
            gains: Linear::zeroed(&own.at("gains"), width, 2),
            last: Linear::new(&own.at("last"), ITEMS * width, language_width),
            shortcuts: [0, 1].map(|to| Linear::zeroed(&own.at("shortcuts").at(to), OF_TOP, language_width)),
        }
    }

    /// For each question, `[ITEMS + views + 1, language width]`: a token for each state, and one that pools them.
    pub fn forward(&self, backbone: &dyn Backbone, labels: &[String], reading: &Reading) -> Result<Vec<Tensor<2>>> {
        let (states, of_top) = (reading.states.clone(), reading.of_top.clone() * 8.0);
        let names = (1..=ITEMS).map(|number| number.to_string()).chain(labels.iter().cloned());
        let (names, gains) =
            (backbone.embed_phrases(&Vec::from_iter(names))?.unsqueeze::<3>(), self.gains.forward(states.clone()));
        let own = self.states.forward(states.clone()) + (gains.clone().narrow(2, 0, 1) + 0.25) * names.clone();
        let own = own + pad(self.shortcuts[0].forward(of_top.clone()), 1, ITEMS + labels.len());
        let items = self.last.forward(states.narrow(1, 0, ITEMS).flatten::<2>(1, 2)).unsqueeze_dim(1) * 0.5;
        let items = items + self.shortcuts[1].forward(of_top.narrow(1, 0, 1));
        let tokens = cat(vec![own, items + (gains.narrow(2, 1, 1) * names).sum_dim(1)], 1);
        Ok(tokens.flatten::<2>(0, 1).split(ITEMS + labels.len() + 1, 0))
    }
}
