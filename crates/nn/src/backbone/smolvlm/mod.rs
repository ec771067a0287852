//! SmolVLM (arXiv 2504.05299; `idefics3` in transformers): a SigLIP tower, a pixel shuffle and a Llama.

mod preprocess;
mod random;
mod vision;

use burn::tensor::Device;
use image::RgbImage;
use preprocess::{FILTER, SmolVlmPreprocessor};
pub(super) use random::{small, tiny};
use serde::Deserialize;
use vision::{SiglipConfig, SiglipModel};
use worldflow_core::picture::resize;
use worldflow_core::{InFile, Result};

use super::chat::Markup;
use super::decoder::{Decoder, DecoderConfig, Dialect};
use super::layers::Linear;
use super::load::{Built, is_tied, read_chat};
use super::pixels::keep_shape;
use super::tower::{Block, pixel_shuffle};
use super::{Adapter, Backbone, ChatFormat, Dimensions, Optics, Position, Span, ViewFeatures};
use crate::hub::ModelFiles;
use crate::kernels::Compute;
use crate::weights::{Archive, Scope};

/// Images are never split into tiles, so each is written as the processor writes its global view.
const MARKUP: Markup = Markup {
    placeholder: "<image>",
    opening: "<fake_token_around_image><global-img>",
    closing: "<fake_token_around_image>",
    stops: &["<end_of_utterance>"],
};

/// `config.json`.
#[derive(Clone, Debug, Deserialize)]
struct SmolVlmConfig {
    /// The side of the block of patches that becomes one token.
    scale_factor: usize,
    text_config: DecoderConfig,
    vision_config: SiglipConfig,
    #[serde(default)]
    tie_word_embeddings: bool,
}

struct SmolVlmNetwork {
    vision: SiglipModel,
    connector: Linear,
    text: Decoder,
}

impl SmolVlmNetwork {
    fn new(scope: &Scope, config: &SmolVlmConfig, dialect: Dialect) -> Self {
        let SmolVlmConfig { scale_factor, text_config: text, vision_config: vision, tie_word_embeddings } = config;
        let head = (!tie_word_embeddings).then(|| scope.at("lm_head"));
        let connector = scope.at("model.connector.modality_projection.proj");
        let shuffled = vision.hidden_size * scale_factor * scale_factor;
        Self {
            vision: SiglipModel::new(&scope.at("model.vision_model"), vision),
            connector: Linear::unbiased(&connector, shuffled, text.hidden_size),
            text: Decoder::new(&scope.at("model.text_model"), head.as_ref(), text, dialect),
        }
    }
}

struct SmolVlm {
    config: SmolVlmConfig,
    preprocessor: SmolVlmPreprocessor,
    chat: ChatFormat,
    network: SmolVlmNetwork,
    device: Device,
}

pub(super) fn load(files: &ModelFiles, archive: &Archive, compute: &Compute) -> Result<Built> {
    let mut config: SmolVlmConfig = files.json("config.json")?;
    config.tie_word_embeddings = is_tied(config.tie_word_embeddings, archive);
    let checked = config.text_config.check(Dialect::Llama).and(config.vision_config.check(config.scale_factor));
    checked.in_file(files.path("config.json"))?;
    let (network, matrices) =
        archive.build(compute, |scope| SmolVlmNetwork::new(scope, &config, Dialect::Llama)).in_file(&files.folder)?;
    let (preprocessor, chat) = (files.image_processor()?, read_chat(files, MARKUP, config.text_config.vocab_size)?);
    Ok((Box::new(SmolVlm { config, preprocessor, chat, network, device: compute.device.clone() }), matrices))
}

impl Backbone for SmolVlm {
    fn device(&self) -> &Device {
        &self.device
    }

    fn dimensions(&self) -> Dimensions {
        let SmolVlmConfig { text_config: text, vision_config: vision, .. } = &self.config;
        Dimensions {
            patch_width: vision.hidden_size,
            vision_layers: vision.num_hidden_layers,
            patch_side: vision.patch_size,
            token_side: vision.patch_size * self.config.scale_factor,
            language_width: text.hidden_size,
            context_length: text.max_position_embeddings,
        }
    }

    fn chat(&self) -> &ChatFormat {
        &self.chat
    }

    fn decoder(&self) -> &Decoder {
        &self.network.text
    }

    fn fit(&self, size: [u32; 2], optics: Optics) -> [u32; 2] {
        let (unit, longest) = (self.dimensions().token_side, self.config.vision_config.image_size);
        optics.pixels.map_or([longest as u32; 2], |area| keep_shape(size, area, unit, longest))
    }

    fn see(&self, image: &RgbImage, optics: Optics, adapter: &Adapter) -> ViewFeatures {
        let SmolVlmConfig { scale_factor: block, vision_config: vision, .. } = &self.config;
        let image = match optics.pixels {
            Some(_) => resize(image, self.fit(image.dimensions().into(), optics), FILTER),
            None => self.preprocessor.square(image, vision.image_size),
        };
        let pixels = self.preprocessor.normaliser.apply(&image, &self.device);
        let (output, patches) = self.network.vision.forward(pixels, optics.layer, adapter);
        ViewFeatures { patches, tokens: self.network.connector.forward(pixel_shuffle(output, *block)), deep: vec![] }
    }

    fn vision_blocks_path(&self) -> &'static str {
        "model.vision_model.encoder.layers"
    }

    fn vision_block(&self, scope: &Scope) -> Block {
        vision::block(scope, &self.config.vision_config)
    }

    fn positions(&self, start: usize, spans: &[Span]) -> Vec<Position> {
        let length = |span: &Span| match span {
            Span::Text(length) => *length,
            Span::Image(grid) => grid.cells(),
        };
        (start..start + spans.iter().map(length).sum::<usize>()).map(|position| [position; 3]).collect()
    }
}
