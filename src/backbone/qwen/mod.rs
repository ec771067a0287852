//! Qwen3-VL and Qwen3.5. They share a tower and three-dimensional positions, and differ in their language model.

mod preprocess;
mod vision;

use burn::tensor::Device;
use image::RgbImage;
use preprocess::Preprocessor;
use serde::Deserialize;
use vision::{VisionConfig, VisionModel};

use super::chat::Markup;
use super::decoder::{Decoder, DecoderConfig, Dialect};
use super::hub::ModelFiles;
use super::load::read_chat;
use super::pixels::keep_shape;
use super::{Backbone, Chat, Dimensions, Optics, Position, Span, ViewFeatures};
use crate::error::{InFile, Result};
use crate::picture::{FilterType, resize};
use crate::weights::{Scope, Weights};

const MARKUP: Markup = Markup {
    placeholder: "<|vision_start|><|image_pad|><|vision_end|>",
    opening: "<|vision_start|>",
    closing: "<|vision_end|>",
    stops: &["<|im_end|>", "<|endoftext|>"],
};

/// `config.json`.
#[derive(Clone, Debug, Deserialize)]
struct Config {
    text_config: DecoderConfig,
    vision_config: VisionConfig,
    #[serde(default)]
    tie_word_embeddings: bool,
}

struct Qwen {
    config: Config,
    preprocessor: Preprocessor,
    chat: Chat,
    vision: VisionModel,
    decoder: Decoder,
    device: Device,
}

pub(super) fn load(
    files: &ModelFiles,
    weights: &Weights,
    device: &Device,
    dialect: Dialect,
) -> Result<Box<dyn Backbone>> {
    let config: Config = files.json("config.json")?;
    let Config { text_config: text, vision_config: vision, tie_word_embeddings: is_tied } = &config;
    let fits = (vision.out_hidden_size == text.hidden_size).then_some(());
    let fits = fits.ok_or("vision_config.out_hidden_size must equal text_config.hidden_size".to_owned());
    text.check(dialect).and(vision.check()).and(fits).in_file(files.path("config.json"))?;

    // `mtp` is a head that drafts several tokens at once, which greedy decoding has no use for.
    let mut weights = weights.clone();
    weights.0.retain(|name, _| !name.starts_with("mtp."));
    let networks = |scope: &Scope| {
        let head = (!is_tied).then(|| scope.at("lm_head"));
        let decoder = Decoder::new(&scope.at("model.language_model"), head.as_ref(), text, dialect);
        (VisionModel::new(&scope.at("model.visual"), vision), decoder)
    };
    let (vision, decoder) = weights.build(device, networks).in_file(&files.folder)?;
    let (preprocessor, chat) = (files.json("preprocessor_config.json")?, read_chat(files, MARKUP)?);
    Ok(Box::new(Qwen { config, preprocessor, chat, vision, decoder, device: device.clone() }))
}

impl Backbone for Qwen {
    fn device(&self) -> &Device {
        &self.device
    }

    fn dimensions(&self) -> Dimensions {
        let Config { text_config: text, vision_config: vision, .. } = &self.config;
        Dimensions {
            patch_width: vision.hidden_size,
            vision_layers: vision.depth,
            language_width: text.hidden_size,
            context_length: text.max_position_embeddings,
        }
    }

    fn chat(&self) -> &Chat {
        &self.chat
    }

    fn decoder(&self) -> &Decoder {
        &self.decoder
    }

    fn see(&self, image: &RgbImage, optics: Optics) -> ViewFeatures {
        let (size, unit) = (image.dimensions().into(), self.config.vision_config.token_side());
        let size = match optics.pixels {
            Some(area) => keep_shape(size, area, unit, usize::MAX),
            None => self.preprocessor.fit(size, unit),
        };
        let image = resize(image, size, FilterType::CatmullRom);
        self.vision.forward(self.preprocessor.normaliser.apply(&image, &self.device), optics.layer)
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
