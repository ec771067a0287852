//! The surface branch: what one view confirms, where on the table each object stands, and where another could hide.
//!
//! On a table, identity is position. So each view is read alone, and [`worldflow_geometry`] merges any set of them.

mod candidates;
mod config;
mod correction;
mod ensemble;
mod framing;
mod inspector;
mod layers;
mod render_test;
mod terrain;
mod usual;

use std::sync::Arc;

use burn::tensor::Tensor;
use candidates::distinct;
pub(crate) use candidates::shortlist;
pub(crate) use config::SurfaceConfig;
pub(crate) use correction::{Correction, other_names};
pub(crate) use ensemble::{Ensemble, OpenScores, SETTINGS};
use framing::Framing;
use image::RgbImage;
use inspector::Opinions;
pub(crate) use inspector::{Crop, Inspector};
pub(crate) use render_test::RenderTest;
use render_test::Trust;
pub(crate) use terrain::{Maps, Rays, Terrain, cell_middles};
pub(crate) use usual::Usual;
use worldflow_core::bounds::Bounds;
use worldflow_core::files::checksum;
use worldflow_core::picture::{FilterType, resize};
use worldflow_geometry::{Detection, Homography, Placement, Reading, Spot, Tint};
use worldflow_nn::detector::{Dimensions, Proposals};
use worldflow_nn::tensors::{rows, values};
use worldflow_nn::weights::Scope;

/// The pixels along a patch's side in the picture that the branch's own layers read.
const PATCH: usize = 16;

/// The most objects that one view can confirm.
pub(crate) const MAX_DETECTIONS: usize = 32;

/// Boxes with lower log-odds than these are not looked at again.
const LEAST_ODDS: f32 = -4.5;

/// The sizes that the branch takes from its detector and its data.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub detector: Dimensions,
    pub categories: usize,
    /// Names of things that are not counted.
    pub others: usize,
}

pub(crate) struct SurfaceBranch {
    /// The other parts take proposals that it has standardised.
    pub usual: Usual,
    pub correction: Correction,
    pub inspector: Inspector,
    pub terrain: Terrain,
    pub framing: Framing,
}

/// `image` at the size at which the branch's own layers read it.
pub(crate) fn picture(image: &RgbImage, proposals: &Proposals) -> RgbImage {
    let grid = proposals.grid();
    resize(image, [grid.columns, grid.rows].map(|patches| (patches * PATCH) as u32), FilterType::CatmullRom)
}

impl SurfaceBranch {
    pub fn new(scope: &Scope, config: &SurfaceConfig, shape: Shape) -> Self {
        Self {
            usual: Usual::new(&scope.at("usual"), shape.detector.width),
            correction: Correction::new(&scope.at("correction"), config.width, shape),
            inspector: Inspector::new(&scope.at("inspector"), config.width, shape),
            terrain: Terrain::new(&scope.at("terrain"), config.width, shape),
            framing: Framing::new(scope, shape.detector.width, config.width),
        }
    }

    /// The trained layers know only views like their training views. Of any other, the reading is empty.
    pub fn read(&self, image: &RgbImage, proposals: Proposals, test: Option<&RenderTest>) -> Reading {
        let trust = test.map_or(Trust::Placing, |test| test.trust(&proposals.mean_patch(), &self.usual.mean_patch()));
        let proposals = &self.usual.standardise(proposals);
        let mut reading = Reading {
            fingerprint: format!("{} {}", checksum(image), image.width()),
            categories: self.correction.categories,
            is_familiar: trust != Trust::Nothing && self.usual.is_familiar(proposals),
            ..Reading::default()
        };
        if !reading.is_familiar {
            return reading;
        }
        let (picture, logits) = (picture(image, proposals), self.correction.forward(proposals, None));
        let (homography, placement) =
            (trust == Trust::Placing).then(|| self.place(&picture, proposals)).flatten().unzip();
        let (chosen, mut detections) = candidates(image, proposals, log_odds(&logits));
        if !chosen.is_empty() {
            let opinions = self.inspect(&picture, proposals, &chosen, &mut detections, homography);
            let odds = log_odds(&((rows(logits, chosen) + opinions.of_pixels + opinions.of_features) / 3.0));
            detections.iter_mut().zip(odds).for_each(|(detection, odds)| detection.odds = odds);
        }
        reading.detections = distinct(detections);
        if self.framing.allows_placing(proposals) {
            reading.placement = placement
        } else {
            reading.guess = placement
        }
        reading
    }

    /// What the detector alone makes of a view that is not familiar.
    pub fn open_scores(&self, proposals: Proposals) -> OpenScores {
        let proposals = self.usual.standardise(proposals);
        OpenScores { bounds: proposals.bounds(), logits: self.correction.cautious_logits(&proposals) }
    }

    /// Takes a second look at the `detections` of the `chosen` patches, and gives each its spot.
    fn inspect(
        &self,
        picture: &RgbImage,
        proposals: &Proposals,
        chosen: &[usize],
        detections: &mut [Detection],
        homography: Option<Homography>,
    ) -> Opinions {
        let crops: Vec<Crop> = detections.iter().map(|one| Crop::around(one.bounds, picture)).collect();
        let opinions = self.inspector.forward(picture, proposals, chosen, &crops, None);
        for ((detection, crop), &foot) in detections.iter_mut().zip(crops).zip(values(&opinions.feet).as_chunks().0) {
            let (foot, spread) = crop.foot(foot);
            detection.spot = homography.and_then(|map| Spot::under(foot, spread, &map));
        }
        opinions
    }

    fn place(&self, picture: &RgbImage, proposals: &Proposals) -> Option<(Homography, Arc<Placement>)> {
        let maps = self.terrain.maps(picture, proposals, None);
        let (homography, misfit) = Homography::fit(&self.terrain.matches(&maps))?;
        Some((homography, Placement::new(misfit, &values(&self.terrain.hidden(&maps, &homography).transpose())).into()))
    }
}

/// For each row of `[boxes, 1 + categories]`, whose first class is "nothing", each category against all the rest.
pub(crate) fn log_odds(logits: &Tensor<2>) -> Vec<Vec<f32>> {
    let of_row = |row: &[f32]| {
        let top = row.iter().copied().fold(f32::MIN, f32::max);
        let weights: Vec<f64> = row.iter().map(|logit| f64::from(logit - top).exp()).collect();
        let total: f64 = weights.iter().sum();
        weights[1..].iter().map(|weight| (weight / (total - weight).max(1e-12)).ln() as f32).collect()
    };
    values(logits).chunks(logits.dims()[1]).map(of_row).collect()
}

/// The patches whose boxes are worth a second look, and those boxes.
fn candidates(image: &RgbImage, proposals: &Proposals, odds: Vec<Vec<f32>>) -> (Vec<usize>, Vec<Detection>) {
    let bounds: Vec<Bounds> = proposals.bounds();
    let chosen = shortlist(&bounds, &odds, LEAST_ODDS, MAX_DETECTIONS);
    let detection = |&patch: &usize| Detection {
        bounds: bounds[patch],
        odds: odds[patch].clone(),
        spot: None,
        tint: Tint::of(image, bounds[patch]),
    };
    let detections = chosen.iter().map(detection).collect();
    (chosen, detections)
}
