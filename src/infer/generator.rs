//! The paper's answerer: the language model, with its LoRA and the subset tokens (section 4.6).

use burn::tensor::Tensor;
use worldflow_core::{Error, Result};
use worldflow_geometry::ViewPrediction;
use worldflow_nn::backbone::{Adapter, Backbone, ViewFeatures};
use worldflow_nn::weights::Scope;
use worldflow_reason::evidence::Lattice;

use crate::checkpoint::{Checkpoint, Description, QUERIES};
use crate::drafter::{DraftContext, DraftTokens};
use crate::model::{Facts, Views, WorldFlow};
use crate::queries::QueryTokens;

pub(super) struct Generator {
    pub core: WorldFlow,
    pub adapter: Adapter,
    queries: Option<Queries>,
    /// Whether its modules read the evidence answerer's lattice, as up to version 3.
    pub reads_lattice: bool,
    /// Whether stage 3 has made any update.
    pub trained: bool,
}

enum Queries {
    Reader(Box<QueryTokens>),
    Drafter(Box<DraftTokens>),
}

/// The views that are evidence, as the modules take them.
pub(super) struct Sight<'a> {
    pub labels: Vec<String>,
    pub features: Vec<ViewFeatures>,
    pub predictions: Vec<&'a ViewPrediction>,
    pub lattice: Option<Lattice<'a>>,
}

/// What the query tokens of all questions on the same views have in common.
pub(super) enum QueryContext {
    Reader(Vec<String>, Box<Facts>),
    Drafter(Box<DraftContext>),
}

impl Generator {
    pub fn open(checkpoint: &Checkpoint, backbone: &dyn Backbone) -> Result<Self> {
        Self::new(checkpoint, backbone).map_err(|fault| Error::file(checkpoint.place.path(), fault))
    }

    fn new(checkpoint: &Checkpoint, backbone: &dyn Backbone) -> Result<Self, String> {
        let Description { origin, updates } = &checkpoint.description;
        let (config, device) = (&origin.config, backbone.device());
        if !checkpoint.has_generator() {
            return Err("has only perception, so only the evidence answerer; train stages 1 to 3 for more".into());
        }
        let adapter =
            checkpoint.weights.under("adapter").build(device, |scope| Adapter::new(scope, config.lora, backbone))?;
        let (blocks, unfrozen) = (adapter.vision_blocks(), config.train.unfrozen_vision_layers);
        if updates[2] > 0 && blocks != unfrozen {
            return Err(format!("the adapter has {blocks} vision blocks, where {unfrozen} were trained"));
        }
        let (categories, width, reads_lattice) =
            (origin.categories.len(), backbone.dimensions().language_width, checkpoint.has_former_modules());
        let queries = |scope: &Scope| {
            config.queries().map(|own| match reads_lattice {
                true => Queries::Drafter(DraftTokens::new(scope, own, [config.model.width, width], categories).into()),
                false => Queries::Reader(QueryTokens::new(scope, own, width, categories).into()),
            })
        };
        let core = |scope: &Scope| WorldFlow::new(scope, &config.model, backbone, categories);
        Ok(Self {
            core: checkpoint.weights.under("core").build(device, core)?,
            adapter,
            queries: checkpoint.weights.partition(&QUERIES).0.build(device, queries)?,
            reads_lattice,
            trained: checkpoint.description.all_updates()[2] > 0,
        })
    }

    /// `[subsets, subset tokens, width]`.
    pub fn subset_tokens(&self, backbone: &dyn Backbone, sight: &Sight) -> Result<Tensor<3>> {
        let Sight { labels, features, predictions, lattice } = sight;
        let labels = backbone.embed_phrases(labels)?;
        Ok(self.core.lattice_tokens(&Views { features, labels, predictions, lattice: lattice.as_ref() }))
    }

    pub fn query_context(
        &self,
        backbone: &dyn Backbone,
        sight: &Sight,
        tokens: Tensor<3>,
    ) -> Result<Option<QueryContext>> {
        Ok(match (&self.queries, &sight.lattice) {
            (Some(Queries::Reader(_)), _) => {
                self.core.facts(tokens).map(|facts| QueryContext::Reader(sight.labels.clone(), facts.into()))
            }
            (Some(Queries::Drafter(own)), Some(lattice)) => {
                Some(QueryContext::Drafter(own.prepare(backbone, &sight.labels, lattice, tokens)?.into()))
            }
            _ => None,
        })
    }

    /// What the language model reads after `question`.
    pub fn query_tokens(
        &self,
        backbone: &dyn Backbone,
        context: &QueryContext,
        question: &str,
    ) -> Result<Option<Tensor<2>>> {
        match (&self.queries, context) {
            (Some(Queries::Reader(own)), QueryContext::Reader(labels, facts)) => {
                Ok(own.forward(backbone, labels, &own.reader.forward(&[question], labels, facts))?.pop())
            }
            (Some(Queries::Drafter(own)), QueryContext::Drafter(context)) => {
                own.forward(backbone, context, question).map(Some)
            }
            _ => Ok(None),
        }
    }
}
