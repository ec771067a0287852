//! SmolVLM (arXiv 2504.05299; `idefics3` in transformers): a SigLIP tower, a pixel shuffle and a Llama.

mod preprocess;
mod text;
mod tiny;
mod vision;

use burn::tensor::{Device, Tensor};
use image::RgbImage;
use preprocess::Preprocessor;
use serde::Deserialize;
use text::{TextConfig, TextModel};
pub(super) use tiny::tiny;
use vision::{VisionConfig, VisionModel};

use super::chat::ImageMarkup;
use super::hub::ModelFiles;
use super::layers::Linear;
use super::load::read_chat;
use super::{
    Adapter, Backbone, Chat, Dimensions, Optics, Past, Position, Projection, Span, TokenId, Tokens, ViewFeatures,
};
use crate::error::{InFile, Result};
use crate::weights::{Scope, Weights};

/// Images are never split into tiles, so each is written as the processor writes its global view.
const MARKUP: ImageMarkup = ImageMarkup {
    placeholder: "<image>",
    opening: "<fake_token_around_image><global-img>",
    closing: "<fake_token_around_image>",
};

/// `config.json`.
#[derive(Clone, Debug, Deserialize)]
struct Config {
    /// The side of the block of patches that becomes one token.
    scale_factor: usize,
    text_config: TextConfig,
    vision_config: VisionConfig,
}

struct Network {
    vision: VisionModel,
    connector: Linear,
    text: TextModel,
    lm_head: Linear,
}

impl Network {
    fn new(scope: &Scope, config: &Config) -> Self {
        let Config { scale_factor, text_config: text, vision_config: vision } = config;
        let shuffled = vision.hidden_size * scale_factor * scale_factor;
        Self {
            vision: VisionModel::new(&scope.at("model.vision_model"), vision),
            connector: Linear::unbiased(
                &scope.at("model.connector.modality_projection.proj"),
                shuffled,
                text.hidden_size,
            ),
            text: TextModel::new(&scope.at("model.text_model"), text),
            lm_head: Linear::unbiased(&scope.at("lm_head"), text.hidden_size, text.vocab_size),
        }
    }
}

struct SmolVlm {
    config: Config,
    preprocessor: Preprocessor,
    chat: Chat,
    network: Network,
    device: Device,
}

pub(super) fn load(files: &ModelFiles, weights: &Weights, device: &Device) -> Result<Box<dyn Backbone>> {
    let config: Config = files.json("config.json")?;
    config.text_config.check().and(config.vision_config.check()).in_file(files.path("config.json"))?;
    Ok(Box::new(SmolVlm {
        network: weights.build(device, |scope| Network::new(scope, &config)).in_file(&files.folder)?,
        preprocessor: files.json("preprocessor_config.json")?,
        chat: read_chat(files, MARKUP)?,
        device: device.clone(),
        config,
    }))
}

impl Backbone for SmolVlm {
    fn device(&self) -> &Device {
        &self.device
    }

    fn dimensions(&self) -> Dimensions {
        let Config { text_config: text, vision_config: vision, .. } = &self.config;
        Dimensions {
            patch_width: vision.hidden_size,
            vision_layers: vision.num_hidden_layers,
            language_width: text.hidden_size,
            context_length: text.max_position_embeddings,
        }
    }

    fn chat(&self) -> &Chat {
        &self.chat
    }

    fn see(&self, image: &RgbImage, optics: Optics) -> ViewFeatures {
        let Config { scale_factor: block, vision_config: vision, .. } = &self.config;
        let image = match optics.pixels {
            Some(area) => preprocess::keep_shape(image, area, vision.patch_size * block, vision.image_size),
            None => self.preprocessor.square(image, vision.image_size),
        };
        let pixels = self.preprocessor.normalise(&image, &self.device);
        let (output, patches) = self.network.vision.forward(pixels, optics.layer);
        ViewFeatures { patches, tokens: self.network.connector.forward(pixel_shuffle(output, *block)) }
    }

    fn embed(&self, ids: &[TokenId]) -> Tensor<2> {
        self.network.text.embed(ids)
    }

    fn positions(&self, start: usize, spans: &[Span]) -> Vec<Position> {
        let length = |span: &Span| match span {
            Span::Text(length) => *length,
            Span::Image(grid) => grid.cells(),
        };
        (start..start + spans.iter().map(length).sum::<usize>()).map(|position| [position; 3]).collect()
    }

    fn projections(&self) -> Vec<&Projection> {
        self.network.text.projections()
    }

    fn forward(&self, tokens: Tokens, past: &Past, adapter: &Adapter) -> (Tensor<2>, Past) {
        self.network.text.forward(tokens, past, adapter)
    }

    fn logits(&self, hidden: Tensor<2>) -> Tensor<2> {
        self.network.lm_head.forward(hidden)
    }
}

/// Joins each `block` by `block` square of `[rows, columns, width]` into one cell: row, then column, then channel.
fn pixel_shuffle(cells: Tensor<3>, block: usize) -> Tensor<3> {
    let [rows, columns, width] = cells.dims();
    let (rows, columns) = (rows / block, columns / block);
    cells.reshape([rows, block, columns, block * width]).swap_dims(1, 2).reshape([rows, columns, block * block * width])
}
