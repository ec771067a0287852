//! OWL-ViT (arXiv 2205.06230), an open-vocabulary detector. The perception heads are trained on its features.

mod config;
mod image;
mod proposals;
#[cfg(test)]
mod tests;
mod text;
mod tiny;

use ::image::RgbImage;
use burn::tensor::Tensor;
use config::OwlVitConfig;
use image::ImageTower;
pub use proposals::Proposals;
use rayon::prelude::*;
use text::TextTower;
use tokenizers::models::bpe::BPE;
use worldflow_core::picture::{FilterType, resize};
use worldflow_core::{Error, InFile, Progress, Result};

use super::{Boxes, Detector, PIXELS, require_type};
use crate::backbone::pixels::Normaliser;
use crate::hub::{Identity, ModelFiles, Role, TINY};
use crate::kernels::{Compute, Frozen, unit_length};
use crate::tensors::{floats, values};
use crate::weights::{Archive, Scope};

const ROLE: Role = Role {
    name: "detector",
    files: &["config.json"],
    has_rest: |files| files.has("tokenizer.json") || files.has("vocab.json") && files.has("merges.txt"),
    check: |files| require_type(files, &["owlvit"]),
};

/// What only CLIP's contrastive loss used.
const UNUSED: [&str; 2] = ["owlvit.logit_scale", "owlvit.visual_projection.weight"];

/// A name's embedding is the mean over these.
const PROMPTS: [&str; 3] = ["a {}", "a photo of a {}", "a photo of the small {}"];

/// The resolution at which the detector runs, and the layer whose features it also gives.
#[derive(Clone, Copy, Debug)]
pub struct DetectorInput {
    /// An image is enlarged or shrunk to about this area, in its own shape.
    pub pixels: u32,
    /// The middle features are taken after this many blocks.
    pub layer: usize,
}

/// The sizes that the heads on a detector must fit.
#[derive(Clone, Copy, Debug)]
pub struct DetectorDimensions {
    pub width: usize,
    pub name_width: usize,
    pub layers: usize,
}

pub struct OwlVit {
    pub identity: Identity,
    compute: Compute,
    config: OwlVitConfig,
    normaliser: Normaliser,
    image: ImageTower,
    text: TextTower,
    /// The image tower's matrices. The text tower's wait for their first use.
    matrices: Vec<Frozen>,
    /// `None` for the tiny one.
    files: Option<ModelFiles>,
}

fn towers(scope: &Scope, config: &OwlVitConfig) -> (ImageTower, TextTower) {
    (ImageTower::new(scope, config), TextTower::new(&scope.deferred(), &config.text_config))
}

impl OwlVit {
    pub fn open(name: &str, revision: Option<&str>, compute: &Compute, progress: Progress) -> Result<Self> {
        let files = (name != TINY).then(|| ModelFiles::find(ROLE, name, revision, progress)).transpose()?;
        let (config, normaliser, archive) = files.as_ref().map_or_else(tiny::parts, published)?;
        let fault = |fault| Error::Model(format!("the detector {name} does not fit its config: {fault}"));
        let ((image, text), matrices) = archive.build(compute, |scope| towers(scope, &config)).map_err(fault)?;
        let identity = Identity::new(name, files.as_ref(), &archive);
        Ok(Self { identity, compute: compute.clone(), config, normaliser, image, text, matrices, files })
    }

    /// Opens the detector that something was `trained` on, from where it was then or from `elsewhere`.
    pub fn reopen(trained: &Identity, elsewhere: Option<&str>, compute: &Compute, progress: Progress) -> Result<Self> {
        let (name, revision) = trained.whereabouts(elsewhere);
        let detector = Self::open(name, revision, compute, progress)?;
        trained.require_same(ROLE, name, &detector.identity).map(|()| detector)
    }

    pub fn compute(&self) -> &Compute {
        &self.compute
    }

    pub fn dimensions(&self) -> DetectorDimensions {
        let (vision, text) = (&self.config.vision_config.encoder, &self.config.text_config.encoder);
        DetectorDimensions { width: vision.hidden_size, name_width: text.hidden_size, layers: vision.num_hidden_layers }
    }

    /// The memory that the image tower takes once it is loaded.
    pub fn bytes(&self) -> usize {
        self.matrices.iter().map(Frozen::bytes).sum()
    }

    /// Loads the image tower now, on all threads.
    pub fn load(&self) {
        self.matrices.par_iter().with_max_len(1).for_each(Frozen::load);
    }

    /// `[names, name width]`, each of unit length.
    pub fn embed_names(&self, names: &[impl AsRef<str>]) -> Result<Tensor<2>> {
        let texts = names.iter().flat_map(|name| PROMPTS.map(|prompt| prompt.replace("{}", name.as_ref())));
        let by_name = self.embed(&Vec::from_iter(texts))?.reshape([names.len() as i32, PROMPTS.len() as i32, -1]);
        Ok(unit_length(by_name.mean_dim(1).squeeze_dim(1)))
    }

    /// `[texts, name width]`, each of unit length.
    fn embed(&self, texts: &[String]) -> Result<Tensor<2>> {
        if let Some(files) = self.files.as_ref().filter(|files| files.has("tokenizer.json")) {
            return self.text.forward(&files.tokenizer()?, texts);
        }
        let path = |files: &ModelFiles, name| files.path(name).display().to_string();
        let pieces = |files| BPE::from_file(&path(files, "vocab.json"), &path(files, "merges.txt"));
        let tokenizer = text::tokenizer(self.files.as_ref().map_or_else(tiny::pieces, pieces));
        self.text.forward(&tokenizer.in_file(&self.identity.name)?, texts)
    }

    /// Looks at `image` at the given width and height, which are multiples of a patch's.
    fn propose_at(&self, image: &RgbImage, size: [u32; 2], layer: usize) -> Proposals {
        let pixels = self.normaliser.apply(&resize(image, size, FilterType::CatmullRom), &self.compute.device);
        self.image.forward(pixels, layer)
    }
}

impl Detector for OwlVit {
    fn knows(&self, _: &str) -> bool {
        true
    }

    fn propose(&self, image: &RgbImage) -> Boxes {
        self.propose_rounded(image, DetectorInput { pixels: PIXELS, layer: 0 }).boxes()
    }

    fn log_odds(&self, boxes: &Boxes, names: &[&str]) -> Result<Vec<Vec<f32>>> {
        let names = self.embed_names(names)?;
        let (count, device) = (names.dims()[0], names.device());
        let with_offset = Tensor::cat(vec![names, floats(vec![1.0; count], [count, 1], &device)], 1);
        Ok(values(&boxes.features.clone().matmul(with_offset.transpose())).chunks(count).map(Vec::from).collect())
    }
}

fn published(files: &ModelFiles) -> Result<(OwlVitConfig, Normaliser, Archive)> {
    (ROLE.check)(files)?;
    let config: OwlVitConfig = files.json("config.json")?;
    config.check().in_file(files.path("config.json"))?;
    let mut archive = files.archive()?;
    archive.0.retain(|name, _| !UNUSED.contains(&name.as_str()));
    Ok((config, files.image_processor()?, archive))
}
