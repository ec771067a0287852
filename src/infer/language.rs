//! The language model of a loaded model, alone or with the generator's modules, and what it has read of some views.

use std::path::Path;

use image::RgbImage;
use worldflow_core::{Progress, Result};
use worldflow_nn::backbone::{
    Adapter, FeatureCache, LoadedBackbone, Optics, Prefilled, Prefix, ViewFeatures, see_rounded,
};
use worldflow_nn::kernels::Compute;

use super::cache::ImageCache;
use super::generator::{Generator, QueryContext, Sight};
use super::{Answer, Answerer, View, Warning};
use crate::checkpoint::Checkpoint;

pub(super) struct Language {
    pub backbone: LoadedBackbone,
    /// `None` where the backbone answers alone.
    pub generator: Option<Generator>,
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

    /// A generator's features are kept in any `folder`.
    pub fn see(&self, image: &RgbImage, folder: Option<&Path>) -> Result<ViewFeatures> {
        let (backbone, optics) = (&*self.backbone.model, self.generator.as_ref().map(|own| own.core.config.optics()));
        let see = || match (optics, folder) {
            (Some(optics), Some(folder)) => {
                FeatureCache::new(&self.backbone, optics, folder.into()).get(image, self.adapter())
            }
            (Some(optics), None) => Ok(see_rounded(backbone, image, optics, self.adapter())),
            (None, _) => Ok(backbone.see(image, Optics::default(), &self.no_adapter)),
        };
        self.cache.try_get(image, || backbone.run(see))
    }

    /// As `generator` sees it, which need not be the one that answers.
    pub fn see_as(&self, generator: &Generator, image: &RgbImage) -> ViewFeatures {
        let backbone = &*self.backbone.model;
        backbone.run(|| see_rounded(backbone, image, generator.core.config.optics(), &generator.adapter))
    }

    /// The subset tokens are made from `sight`.
    pub fn prefill(&self, views: &[View], features: &[ViewFeatures], sight: &Sight) -> Result<PrefixCache> {
        let (backbone, mut projected, mut query_context) = (&*self.backbone.model, None, None);
        if let Some(generator) = &self.generator {
            let tokens = generator.subset_tokens(backbone, sight)?;
            projected = generator.core.prompt(tokens.clone(), backbone.embed_phrases(&sight.labels)?);
            query_context = generator.query_context(backbone, sight, tokens)?;
        }
        let labels: Vec<String> = views.iter().map(|view| view.label.clone()).collect();
        let prefix = Prefix::new(backbone, &labels, features, projected)?;
        Ok(PrefixCache { labels, prefilled: Prefilled::new(backbone, self.adapter(), &prefix)?, query_context })
    }

    fn adapter(&self) -> &Adapter {
        self.generator.as_ref().map_or(&self.no_adapter, |generator| &generator.adapter)
    }

    pub fn ask(&self, prefix: &PrefixCache, question: &str, max_new_tokens: usize) -> Result<Answer> {
        let (backbone, generator) = (&*self.backbone.model, self.generator.as_ref());
        let (chat, context) = (backbone.chat(), generator.zip(prefix.query_context.as_ref()));
        let text = chat.question(&prefix.labels, question)?;
        let queries =
            context.map(|(own, context)| own.query_tokens(backbone, context, question)).transpose()?.flatten();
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
