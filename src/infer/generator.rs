//! The paper's answerer: the language model, with its LoRA and the subset tokens (section 4.6).

use std::path::Path;

use burn::tensor::Tensor;
use image::RgbImage;
use worldflow_core::output::require_replaceable;
use worldflow_core::{Error, Result};
use worldflow_nn::backbone::{Adapter, Backbone, Optics, ViewFeatures, see_rounded};
use worldflow_nn::weights::{Archive, Scope, Weight, Weights};
use worldflow_reason::evidence::{Lattice, ViewSet};

use super::View;
use crate::checkpoint::{Checkpoint, Description, QUERIES};
use crate::model::{Members, WorldFlow};
use crate::queries::{QueryContext, QueryTokens};

pub(super) struct Generator {
    pub core: WorldFlow,
    pub adapter: Adapter,
    optics: Optics,
    pub queries: Option<QueryTokens>,
    /// Whether stage 3 has made any update.
    pub trained: bool,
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
        let categories = origin.perception.is_some().then_some(origin.categories.len());
        let widths = [config.model.width, backbone.dimensions().language_width];
        let queries = |scope: &Scope| {
            config.queries().zip(categories).map(|(queries, count)| QueryTokens::new(scope, queries, widths, count))
        };
        let core = |scope: &Scope| WorldFlow::new(scope, &config.model, backbone.dimensions(), categories);
        Ok(Self {
            core: checkpoint.weights.under("core").build(device, core)?,
            adapter,
            optics: config.model.optics(),
            queries: checkpoint.weights.partition(&QUERIES).0.build(device, queries)?,
            trained: checkpoint.description.all_updates()[2] > 0,
        })
    }

    pub fn see(&self, backbone: &dyn Backbone, image: &RgbImage) -> ViewFeatures {
        backbone.run(|| see_rounded(backbone, image, self.optics, &self.adapter))
    }

    /// A row of tokens for each subset of `views`, and what any query tokens need of them.
    pub fn subset_tokens(
        &self,
        backbone: &dyn Backbone,
        views: &[View],
        features: &[ViewFeatures],
        evidence: Option<&Lattice>,
    ) -> Result<(Tensor<3>, Option<QueryContext>)> {
        let shown = views.iter().zip(features).filter(|(view, _)| view.is_evidence());
        let (labels, features): (Vec<String>, Vec<ViewFeatures>) =
            shown.map(|(view, features)| (view.label.clone(), features.clone())).unzip();
        let tokens = self.core.lattice_tokens(&features, backbone.embed_phrases(&labels)?, evidence);
        let context = match (&self.queries, evidence) {
            (Some(queries), Some(evidence)) => Some(queries.prepare(backbone, &labels, evidence, tokens.clone())?),
            _ => None,
        };
        Ok((tokens, context))
    }

    /// `views` is how many of them are evidence.
    pub fn write(&self, tokens: Tensor<3>, views: usize, path: &Path) -> Result<()> {
        let members = Members::new(&ViewSet::nodes(views), views, &tokens.device());
        let tensors = [
            ("subset_tokens", Weight::new(tokens.clone())),
            ("projected_tokens", Weight::new(self.core.projector.forward(tokens))),
            ("members", Weight::new(members.0)),
        ];
        let holds_tokens = |path: &Path| Archive::open(path).is_ok_and(|old| old.0.contains_key(tensors[0].0));
        require_replaceable(path, "file of subset tokens", holds_tokens)?;
        tensors.into_iter().map(|(name, weight)| (name.to_owned(), weight)).collect::<Weights>().write(path, None)
    }
}
