//! The RoI head: two more classifiers of each likely box, and the ground point on which its object stands.
//!
//! A small object fills one patch of the detector, so its own pixels tell more. The classifiers are trained apart and
//! err apart, which is what makes their mean precise.

use burn::tensor::Tensor;
use glam::Vec2;
use image::RgbImage;
use worldflow_core::{Bounds, Seed};
use worldflow_nn::backbone::layers::{Linear, Mlp};
use worldflow_nn::detector::Proposals;
use worldflow_nn::kernels::{Grid, gelu};
use worldflow_nn::tensors::{floats, rows};
use worldflow_nn::weights::Scope;

use super::Shape;
use super::layers::{Convolutions, bounded, coarsen, level, maybe_dropout, normalise};

/// The pixels along a crop's side, and that side in lengths of its box.
const SIDE: usize = 32;
const MARGIN: f32 = 1.35;

/// The spread of a ground point whose head says zero, in sides of its crop.
const USUAL_SPREAD: f32 = 0.1;

/// A square of a picture, in shares of that picture. One of negative width is mirrored.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Crop {
    pub middle: Vec2,
    pub size: Vec2,
}

pub(crate) struct RoiHead {
    stages: Vec<(Linear, Convolutions)>,
    summary: Linear,
    scale: Linear,
    class: Linear,
    ground_point: Mlp,
    features: Mlp,
}

/// A row for each box.
pub(crate) struct RoiOutputs {
    /// `[boxes, 1 + categories]` each, where the first class is "nothing".
    pub of_pixels: Tensor<2>,
    pub of_features: Tensor<2>,
    /// `[boxes, 4]`: the ground point's offset from the middle in [`Crop::offset`]'s units, and the logarithms of its spreads.
    pub ground_points: Tensor<2>,
}

impl Crop {
    pub fn around(bounds: Bounds, picture: &RgbImage) -> Self {
        let pixels = Vec2::new(picture.width() as f32, picture.height() as f32);
        Self { middle: bounds.middle(), size: (bounds.size() * pixels).max_element().max(8.0) * MARGIN / pixels }
    }

    pub fn offset(self, point: Vec2) -> Vec2 {
        (point - self.middle) / self.size / USUAL_SPREAD
    }

    /// From a row of [`RoiOutputs::ground_points`] to a point of the picture and its spreads.
    pub(super) fn ground_point(self, [x, y, across, down]: [f32; 4]) -> (Vec2, Vec2) {
        let unit = self.size * USUAL_SPREAD;
        (self.middle + Vec2::new(x, y) * unit, Vec2::new(across, down).exp() * unit.abs())
    }

    /// Appends its pixels, row by row. What lies outside the picture is grey.
    fn sample(self, picture: &RgbImage, levels: &mut Vec<f32>) {
        let rays = (self.size.y * picture.height() as f32 / SIDE as f32).round().clamp(1.0, 4.0) as usize;
        let corner = |cell: usize, side: usize| Vec2::new((cell % side) as f32, (cell / side) as f32);
        for pixel in 0..SIDE * SIDE {
            let colours = (0..rays * rays).filter_map(|ray| {
                let share = (corner(pixel, SIDE) + (corner(ray, rays) + 0.5) / rays as f32) / SIDE as f32 - 0.5;
                bilinear(picture, self.middle + share * self.size)
            });
            levels.extend((colours.sum::<glam::Vec3A>() / (rays * rays) as f32).to_array());
        }
    }
}

fn bilinear(picture: &RgbImage, point: Vec2) -> Option<glam::Vec3A> {
    let grid = Grid { rows: picture.height() as usize, columns: picture.width() as usize };
    let colour =
        |pixel: usize| glam::Vec3A::from([0, 1, 2].map(|channel| level(picture.as_raw()[3 * pixel + channel].into())));
    Some(grid.around(point)?.into_iter().map(|(pixel, weight)| colour(pixel) * weight).sum())
}

impl RoiHead {
    pub(super) fn new(scope: &Scope, width: usize, shape: Shape) -> Self {
        let stage = |(stage, (inputs, outputs, layers))| {
            let scope = scope.at("stages").at(stage);
            (Linear::new(&scope.at("join"), 4 * inputs, outputs), Convolutions::new(&scope, outputs, layers))
        };
        let (hidden, classes) = (8 * width, 1 + shape.categories);
        Self {
            stages: (0..).zip([(3, width, 1), (width, 2 * width, 2), (2 * width, 3 * width, 2)]).map(stage).collect(),
            summary: Linear::new(&scope.at("summary"), 3 * width * (SIDE / 8).pow(2), hidden),
            scale: Linear::new(&scope.at("scale"), 1, hidden),
            class: Linear::new(&scope.at("class"), hidden, classes),
            ground_point: Mlp::new(&scope.at("foot"), hidden, 2 * width, 4),
            features: Mlp::new(&scope.at("features"), 2 * shape.detector.width, hidden, classes),
        }
    }

    /// Looks at the boxes of the `chosen` patches, through one crop each.
    pub fn forward(
        &self,
        picture: &RgbImage,
        proposals: &Proposals,
        chosen: &[usize],
        crops: &[Crop],
        noise: Option<Seed>,
    ) -> RoiOutputs {
        let (device, mut levels) = (proposals.tokens.device(), Vec::new());
        crops.iter().for_each(|crop| crop.sample(picture, &mut levels));
        let start = (floats(levels, [crops.len() * SIDE * SIDE, 3], &device), Grid { rows: SIDE, columns: SIDE });
        let (x, _) = self.stages.iter().fold(start, |(x, grid), (join, convolutions)| {
            let (x, grid) = coarsen(join, x, grid, 2);
            (convolutions.forward(x, grid), grid)
        });
        let scales = crops.iter().map(|crop| 2.0 * (8.0 * crop.size.element_product().abs().sqrt()).ln()).collect();
        let summary = self.summary.forward(gelu(normalise(x)).reshape([crops.len() as i32, -1]));
        let summary = gelu(summary + self.scale.forward(floats(scales, [crops.len(), 1], &device)));

        let middles: Vec<Vec2> = crops.iter().map(|crop| crop.middle.clamp(Vec2::ZERO, Vec2::ONE)).collect();
        let middle = proposals.grid().sample(proposals.middle.clone().flatten(0, 1), &middles);
        let features = Tensor::cat(vec![middle, rows(proposals.tokens.clone(), chosen.iter().copied())], 1);
        let ground_points = self.ground_point.forward(summary.clone());
        let log_spreads = bounded(ground_points.clone().narrow(1, 2, 2));
        RoiOutputs {
            of_pixels: self.class.forward(summary),
            of_features: self.features.forward(maybe_dropout(features, 0.35, noise)),
            ground_points: Tensor::cat(vec![ground_points.narrow(1, 0, 2), log_spreads], 1),
        }
    }
}
