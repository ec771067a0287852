//! Perception: what one view confirms, where on the table each object stands, and where another could hide.
//!
//! On a table, identity is position. So each view is read alone, and [`worldflow_geometry`] merges any set of them.

mod class_adapter;
mod config;
mod ensemble;
mod layers;
mod nms;
mod plane_head;
mod registration_head;
mod render_test;
mod roi_head;
mod statistics;

use std::sync::Arc;

use burn::tensor::Tensor;
pub(crate) use class_adapter::ClassAdapter;
pub(crate) use config::PerceptionConfig;
pub(crate) use ensemble::{Ensemble, OpenScores, SETTINGS};
use image::RgbImage;
use nms::nms;
pub(crate) use nms::top_k_nms;
pub(crate) use plane_head::{Maps, PlaneHead, Rays, cell_middles};
use registration_head::RegistrationHead;
pub(crate) use render_test::RenderTest;
use render_test::Trust;
use roi_head::RoiOutputs;
pub(crate) use roi_head::{Crop, RoiHead};
pub(crate) use statistics::FeatureStatistics;
use worldflow_core::Bounds;
use worldflow_core::files::checksum;
use worldflow_core::picture::{FilterType, resize};
use worldflow_geometry::{ColourDescriptor, Detection, Homography, Location, Registration, ViewPrediction};
use worldflow_nn::detector::{DetectorDimensions, Proposals};
use worldflow_nn::tensors::{rows, values};
use worldflow_nn::weights::Scope;

/// The pixels along a patch's side in the picture that the convolutional heads read.
const PATCH: usize = 16;

/// The most objects that one view can confirm.
pub(crate) const MAX_DETECTIONS: usize = 32;

/// Boxes with lower log-odds than these are not looked at again.
const LEAST_ODDS: f32 = -4.5;

/// The sizes that the heads take from the detector and the data.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub detector: DetectorDimensions,
    pub categories: usize,
    /// Names of things that are not counted.
    pub others: usize,
}

pub(crate) struct PerceptionHeads {
    /// The other parts take proposals that it has standardised.
    pub statistics: FeatureStatistics,
    pub class_adapter: ClassAdapter,
    pub roi_head: RoiHead,
    pub plane_head: PlaneHead,
    pub registration_head: RegistrationHead,
}

/// `image` at the size at which the convolutional heads read it.
pub(crate) fn picture(image: &RgbImage, proposals: &Proposals) -> RgbImage {
    let grid = proposals.grid();
    resize(image, [grid.columns, grid.rows].map(|patches| (patches * PATCH) as u32), FilterType::CatmullRom)
}

impl PerceptionHeads {
    pub fn new(scope: &Scope, config: &PerceptionConfig, shape: Shape) -> Self {
        Self {
            statistics: FeatureStatistics::new(&scope.at("usual"), shape.detector.width),
            class_adapter: ClassAdapter::new(&scope.at("correction"), config.width, shape),
            roi_head: RoiHead::new(&scope.at("inspector"), config.width, shape),
            plane_head: PlaneHead::new(&scope.at("terrain"), config.width, shape),
            registration_head: RegistrationHead::new(scope, shape.detector.width, config.width),
        }
    }

    /// The trained layers know only views like their training views. Of any other, the prediction is empty.
    pub fn read(&self, image: &RgbImage, proposals: Proposals, test: Option<&RenderTest>) -> ViewPrediction {
        let trust =
            test.map_or(Trust::Registering, |test| test.trust(&proposals.mean_patch(), &self.statistics.mean_patch()));
        let proposals = &self.statistics.standardise(proposals);
        let mut prediction = ViewPrediction {
            fingerprint: format!("{} {}", checksum(image), image.width()),
            categories: self.class_adapter.categories,
            in_distribution: trust != Trust::Nothing && self.statistics.in_distribution(proposals),
            ..ViewPrediction::default()
        };
        if !prediction.in_distribution {
            return prediction;
        }
        prediction.is_render = test.is_some() && trust == Trust::Registering;
        let (picture, logits) = (picture(image, proposals), self.class_adapter.forward(proposals, None));
        let (homography, registration) =
            (trust == Trust::Registering).then(|| self.register(&picture, proposals)).flatten().unzip();
        let (chosen, mut detections) = candidates(image, proposals, log_odds(&logits));
        if !chosen.is_empty() {
            let outputs = self.inspect(&picture, proposals, &chosen, &mut detections, homography);
            let log_odds = log_odds(&((rows(logits, chosen) + outputs.of_pixels + outputs.of_features) / 3.0));
            detections.iter_mut().zip(log_odds).for_each(|(detection, log_odds)| detection.log_odds = log_odds);
        }
        prediction.detections = nms(detections);
        let is_allowed = self.registration_head.allows_registration(proposals);
        (prediction.registration, prediction.guess) =
            if is_allowed { (registration, None) } else { (None, registration) };
        prediction
    }

    /// What the detector alone makes of a view that is out of distribution.
    pub fn open_scores(&self, proposals: Proposals) -> OpenScores {
        let proposals = self.statistics.standardise(proposals);
        OpenScores { bounds: proposals.bounds(), logits: self.class_adapter.cautious_logits(&proposals) }
    }

    /// Takes a second look at the `detections` of the `chosen` patches, and locates each on the table.
    fn inspect(
        &self,
        picture: &RgbImage,
        proposals: &Proposals,
        chosen: &[usize],
        detections: &mut [Detection],
        homography: Option<Homography>,
    ) -> RoiOutputs {
        let crops: Vec<Crop> = detections.iter().map(|one| Crop::around(one.bounds, picture)).collect();
        let outputs = self.roi_head.forward(picture, proposals, chosen, &crops, None);
        let ground_points = values(&outputs.ground_points);
        for ((detection, crop), &ground_point) in detections.iter_mut().zip(crops).zip(ground_points.as_chunks().0) {
            let (ground_point, spread) = crop.ground_point(ground_point);
            detection.location = homography.and_then(|map| Location::under(ground_point, spread, &map));
        }
        outputs
    }

    fn register(&self, picture: &RgbImage, proposals: &Proposals) -> Option<(Homography, Arc<Registration>)> {
        let maps = self.plane_head.maps(picture, proposals, None);
        let (homography, misfit) = Homography::fit(&self.plane_head.matches(&maps))?;
        let hidden = values(&self.plane_head.hidden(&maps, &homography).transpose());
        Some((homography, Registration::new(misfit, &hidden).into()))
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
fn candidates(image: &RgbImage, proposals: &Proposals, log_odds: Vec<Vec<f32>>) -> (Vec<usize>, Vec<Detection>) {
    let bounds: Vec<Bounds> = proposals.bounds();
    let chosen = top_k_nms(&bounds, &log_odds, LEAST_ODDS, MAX_DETECTIONS);
    let detection = |&patch: &usize| Detection {
        bounds: bounds[patch],
        log_odds: log_odds[patch].clone(),
        location: None,
        colour: ColourDescriptor::of(image, bounds[patch]),
    };
    let detections = chosen.iter().map(detection).collect();
    (chosen, detections)
}
