//! The language model of a loaded model, alone or with the generator's modules, and what it has read of some views.

use image::RgbImage;
use worldflow_core::{Progress, Result};
use worldflow_nn::backbone::{Adapter, LoadedBackbone, Optics, Prefilled, Prefix, ViewFeatures};
use worldflow_nn::kernels::Compute;
use worldflow_reason::evidence::Lattice;

use super::cache::ImageCache;
use super::generator::Generator;
use super::{Answer, Answerer, View, Warning};
use crate::checkpoint::Checkpoint;
use crate::queries::QueryContext;

pub(super) struct Language {
    pub backbone: LoadedBackbone,
    /// `None` where the backbone answers alone.
    generator: Option<Generator>,
    no_adapter: Adapter,
    cache: ImageCache<ViewFeatures>,
}

/// What the language model has read of some views, before any question.
pub(super) struct PrefixCache {
    labels: Vec<String>,
    prefilled: Prefilled,
    query_context: Option<QueryContext>,
}

impl Language {
    /// `name` is the backbone that was named, in place of any checkpoint's own.
    pub fn open(
        checkpoint: Option<&Checkpoint>,
        name: Option<&str>,
        has_generator: bool,
        compute: &Compute,
        progress: Progress,
    ) -> Result<Self> {
        let backbone = match checkpoint {
            Some(own) => LoadedBackbone::reopen(&own.description.origin.backbone, name, compute, progress)?,
            None => LoadedBackbone::open(name.expect("a backbone alone has a name"), None, compute, progress)?,
        };
        let generator = checkpoint.filter(|_| has_generator).map(|own| Generator::open(own, &*backbone.model));
        let generator = generator.transpose()?;
        backbone.load_all()?;
        Ok(Self { backbone, generator, no_adapter: Adapter::default(), cache: ImageCache::default() })
    }

    pub fn see(&self, image: &RgbImage) -> ViewFeatures {
        let backbone = &*self.backbone.model;
        self.cache.get(image, || match &self.generator {
            Some(generator) => generator.see(backbone, image),
            None => backbone.run(|| backbone.see(image, Optics::default(), &self.no_adapter)),
        })
    }

    /// `lattice` is perception's evidence, if there is any.
    pub fn prefill(&self, views: &[View], features: &[ViewFeatures], lattice: Option<&Lattice>) -> Result<PrefixCache> {
        let backbone = &*self.backbone.model;
        let (projected, query_context) = match &self.generator {
            Some(generator) => {
                let (tokens, context) = generator.subset_tokens(backbone, views, features, lattice)?;
                (generator.core.prompt(tokens), context)
            }
            None => (None, None),
        };
        let labels: Vec<String> = views.iter().map(|view| view.label.clone()).collect();
        let prefix = Prefix::new(backbone, &labels, features, projected)?;
        Ok(PrefixCache { labels, prefilled: Prefilled::new(backbone, self.adapter(), &prefix)?, query_context })
    }

    fn adapter(&self) -> &Adapter {
        self.generator.as_ref().map_or(&self.no_adapter, |generator| &generator.adapter)
    }

    pub fn ask(&self, prefix: &PrefixCache, question: &str, max_new_tokens: usize) -> Result<Answer> {
        let (backbone, generator) = (&*self.backbone.model, self.generator.as_ref());
        let (chat, queries) = (backbone.chat(), generator.and_then(|generator| generator.queries.as_ref()));
        let text = chat.question(&prefix.labels, question)?;
        let queries = match (queries, &prefix.query_context) {
            (Some(queries), Some(context)) => queries.forward(backbone, context, &[question])?.pop(),
            _ => None,
        };
        let generation = prefix.prefilled.reply((backbone, self.adapter()), &text, queries, max_new_tokens)?;
        let finished = generation.token_ids.last().is_some_and(|&token| chat.stops_at(token));
        let untrained = generator.is_some_and(|generator| !generator.trained);
        let warnings = [untrained.then(Warning::untrained_generator), (!finished).then(Warning::answer_cut_short)];
        Ok(Answer {
            answer: chat.decode(&generation.token_ids)?.trim().to_owned(),
            answerer: if generator.is_some() { Answerer::Generator } else { Answerer::Native },
            warnings: warnings.into_iter().flatten().collect(),
            generation: Some(generation),
            grounds: None,
        })
    }
}
