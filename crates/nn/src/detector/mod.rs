//! Frozen object detectors that were trained on photographs. To add one, implement [`Detector`] in a file here, and
//! give its `model_type` a place in [`open`] and [`ROLE`]. `--detector` then takes it, and so does the ensemble in the
//! root crate's `src/perception/`, which reads `data/detector.toml`.

mod detr;
mod owlvit;
mod resnet;

use burn::tensor::Tensor;
use image::RgbImage;
pub use owlvit::{DetectorDimensions, DetectorInput, OwlVit, Proposals};
use worldflow_core::{Bounds, Error, Progress, Result};

use crate::hub::{ModelFiles, Role, TINY};
use crate::kernels::Compute;

const ROLE: Role = Role {
    name: "detector",
    files: &["config.json"],
    has_rest: |_| true,
    check: |files| require_type(files, &["detr", "owlvit"]),
};

/// The area at which OWL-ViT sees a picture, unless a checkpoint has its own.
pub const PIXELS: u32 = 640 * 512;

/// The most steps along a side, however long and thin a picture is.
const LONGEST: f64 = 64.0;

pub trait Detector: Send + Sync {
    /// Whether it can look for things of this name.
    fn knows(&self, name: &str) -> bool;

    /// The costly part, which does not depend on what is sought.
    fn propose(&self, image: &RgbImage) -> Boxes;

    /// For each of its own `boxes`, the log-odds that it holds a thing of each of `names`, which it must know.
    fn log_odds(&self, boxes: &Boxes, names: &[&str]) -> Result<Vec<Vec<f32>>>;
}

/// What a detector proposes in one picture.
#[derive(Clone, Debug)]
pub struct Boxes {
    pub bounds: Vec<Bounds>,
    /// A row for each, by which that detector scores it against names.
    pub features: Tensor<2>,
}

/// Opens a hub id or a folder as the kind of detector that its config names.
pub fn open(name: &str, compute: &Compute, progress: Progress) -> Result<Box<dyn Detector>> {
    if name != TINY {
        let files = ModelFiles::find(ROLE, name, None, progress)?;
        (ROLE.check)(&files)?;
        if files.model_type()? == "detr" {
            return Ok(Box::new(detr::Detr::open(&files, compute)?));
        }
    }
    Ok(Box::new(OwlVit::open(name, None, compute, progress)?))
}

/// Whether a hub id or a folder holds an OWL-ViT, the one kind that a checkpoint is trained on.
pub fn is_owlvit(name: &str, progress: Progress) -> Result<bool> {
    Ok(name == TINY || ModelFiles::find(ROLE, name, None, progress)?.model_type()? == "owlvit")
}

fn require_type(files: &ModelFiles, supported: &[&str]) -> Result<()> {
    let found = files.model_type()?;
    let reason = format!("model_type {found} is not supported as a detector; use {}", supported.join(" or "));
    if supported.contains(&found.as_str()) { Ok(()) } else { Err(Error::file(files.path("config.json"), reason)) }
}

/// The size of about `pixels` in the shape of `image` whose sides are multiples of `step`.
fn fit(image: &RgbImage, pixels: u32, step: usize) -> [u32; 2] {
    let (sides, step) = ([image.width(), image.height()].map(f64::from), step as f64);
    let scale = (f64::from(pixels) / (sides[0] * sides[1])).sqrt();
    sides.map(|side| ((side * scale / step).round().clamp(1.0, LONGEST) * step) as u32)
}

#[test]
fn an_image_of_any_shape_is_seen_in_whole_steps() {
    let sizes = [(320, 256), (720, 1280), (1, 1), (9000, 2)]
        .map(|(width, height)| fit(&RgbImage::new(width, height), PIXELS, 32));
    assert_eq!(sizes, [[640, 512], [416, 768], [576, 576], [2048, 32]]);
}
