//! Qwen3-VL and Qwen3.5. They share a tower and three-dimensional positions, and differ in their language model.

mod preprocess;
mod vision;

use burn::tensor::Device;
use image::RgbImage;
use preprocess::QwenPreprocessor;
use serde::Deserialize;
use vision::{QwenVisionConfig, QwenVisionModel};
use worldflow_core::picture::{FilterType, resize};
use worldflow_core::{InFile, Result};

use super::chat::Markup;
use super::decoder::{Decoder, DecoderConfig, Dialect};
use super::load::{Built, is_tied, read_chat};
use super::pixels::keep_shape;
use super::tower::Block;
use super::{Adapter, Backbone, ChatFormat, Dimensions, Optics, Position, Span, ViewFeatures};
use crate::hub::{ModelFiles, require};
use crate::kernels::Compute;
use crate::weights::{Archive, Scope};

const MARKUP: Markup = Markup {
    placeholder: "<|vision_start|><|image_pad|><|vision_end|>",
    opening: "<|vision_start|>",
    closing: "<|vision_end|>",
    stops: &["<|im_end|>", "<|endoftext|>"],
};

/// `config.json`.
#[derive(Clone, Debug, Deserialize)]
struct QwenConfig {
    text_config: DecoderConfig,
    vision_config: QwenVisionConfig,
    #[serde(default)]
    tie_word_embeddings: bool,
}

struct Qwen {
    config: QwenConfig,
    preprocessor: QwenPreprocessor,
    chat: ChatFormat,
    vision: QwenVisionModel,
    decoder: Decoder,
    device: Device,
}

pub(super) fn load(files: &ModelFiles, archive: &Archive, compute: &Compute, dialect: Dialect) -> Result<Built> {
    let config: QwenConfig = files.json("config.json")?;
    let QwenConfig { text_config: text, vision_config: vision, tie_word_embeddings } = &config;
    let rule = "vision_config.out_hidden_size must equal text_config.hidden_size";
    let fits = require(vision.out_hidden_size == text.hidden_size, rule);
    text.check(dialect).and(vision.check()).and(fits).in_file(files.path("config.json"))?;

    // `mtp` is a head that drafts several tokens at once, which greedy decoding has no use for.
    let mut archive = archive.clone();
    archive.0.retain(|name, _| !name.starts_with("mtp."));
    let networks = |scope: &Scope| {
        let head = (!is_tied(*tie_word_embeddings, &archive)).then(|| scope.at("lm_head"));
        let decoder = Decoder::new(&scope.at("model.language_model"), head.as_ref(), text, dialect);
        (QwenVisionModel::new(&scope.at("model.visual"), vision), decoder)
    };
    let ((vision, decoder), matrices) = archive.build(compute, networks).in_file(&files.folder)?;
    let (preprocessor, chat) = (files.image_processor()?, read_chat(files, MARKUP, text.vocab_size)?);
    Ok((Box::new(Qwen { config, preprocessor, chat, vision, decoder, device: compute.device.clone() }), matrices))
}

impl Backbone for Qwen {
    fn device(&self) -> &Device {
        &self.device
    }

    fn dimensions(&self) -> Dimensions {
        let QwenConfig { text_config: text, vision_config: vision, .. } = &self.config;
        Dimensions {
            patch_width: vision.hidden_size,
            vision_layers: vision.depth,
            patch_side: vision.patch_size,
            token_side: vision.token_side(),
            language_width: text.hidden_size,
            context_length: text.max_position_embeddings,
        }
    }

    fn chat(&self) -> &ChatFormat {
        &self.chat
    }

    fn decoder(&self) -> &Decoder {
        &self.decoder
    }

    fn fit(&self, size: [u32; 2], optics: Optics) -> [u32; 2] {
        let unit = self.config.vision_config.token_side();
        match optics.pixels {
            Some(area) => keep_shape(size, area, unit, usize::MAX),
            None => self.preprocessor.fit(size, unit),
        }
    }

    fn see(&self, image: &RgbImage, optics: Optics, adapter: &Adapter) -> ViewFeatures {
        let image = resize(image, self.fit(image.dimensions().into(), optics), FilterType::CatmullRom);
        self.vision.forward(self.preprocessor.normaliser.apply(&image, &self.device), optics.layer, adapter)
    }

    fn vision_blocks_path(&self) -> &'static str {
        "model.visual.blocks"
    }

    fn vision_block(&self, scope: &Scope) -> Block {
        vision::block(scope, &self.config.vision_config)
    }

    /// All of an image is at one time, and its rows and columns count from there.
    fn positions(&self, mut start: usize, spans: &[Span]) -> Vec<Position> {
        let mut positions = Vec::new();
        for span in spans {
            match *span {
                Span::Text(length) => {
                    positions.extend((start..start + length).map(|position| [position; 3]));
                    start += length;
                }
                Span::Image(grid) => {
                    let place = |cell| [start, start + cell / grid.columns, start + cell % grid.columns];
                    positions.extend((0..grid.cells()).map(place));
                    start += grid.rows.max(grid.columns);
                }
            }
        }
        positions
    }
}
