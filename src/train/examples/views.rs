//! One view: the example of perception.

use burn::tensor::Tensor;
use glam::{Mat3, Vec2};
use image::RgbImage;
use rand::RngExt;
use rand::seq::IndexedRandom;
use worldflow_core::{Bounds, Rng, Seed};
use worldflow_geometry::Homography;
use worldflow_geometry::plane::TABLE;
use worldflow_nn::detector::Proposals;
use worldflow_nn::tensors::{flags, floats};
use worldflow_reason::evidence::Category;

use super::truth::{Truth, VisibleObject};
use crate::config::Term;
use crate::perception::{Crop, Maps, PerceptionHeads, Rays, cell_middles, log_odds, picture, top_k_nms};
use crate::train::losses::Losses;
use crate::train::losses::basic::{binary_cross_entropy, cross_entropy, mean_where};

/// A box that overlaps an object's by this much is that object's. Between the two, it is neither right nor wrong.
const RIGHT: f32 = 0.5;
const WRONG: f32 = 0.4;
/// An object that no box fits takes its best, down to this overlap.
const BEST: f32 = 0.25;

/// The likeliest boxes on no object, which the RoI head is shown beside those on one.
const DECOYS: usize = 3;

/// How far beyond the table a ray is still asked where it lands, in halves of the table.
const NEAR: f32 = 1.15;

/// Terms are divided by the usual number of objects and not by a view's own, so that every object counts alike.
const USUAL_OBJECTS: f32 = 5.0;

/// Taken off a logit, this rules its class out.
const BARRED: f32 = 1e4;

pub struct ViewExample {
    picture: RgbImage,
    proposals: Proposals,
    truth: Truth,
}

impl ViewExample {
    pub fn new(image: &RgbImage, proposals: Proposals, truth: Truth) -> Self {
        Self { picture: picture(image, &proposals), proposals, truth }
    }

    /// A term whose target is not known is left out.
    pub fn losses(mut self, heads: &PerceptionHeads, seed: Seed) -> Losses {
        self.proposals = heads.statistics.standardise(self.proposals);
        recolour(&mut self.picture, &mut seed.child("colours").rng());
        let objects = self.truth.objects.as_ref();
        let mut losses = objects.map_or_else(Losses::new, |objects| self.object_losses(heads, objects, seed));
        losses.extend(self.registration_losses(heads, seed.child("wall")));
        if let Some(to_image) = self.truth.to_image {
            let maps = heads.plane_head.maps(&self.picture, &self.proposals, Some(seed.child("terrain")));
            losses.extend(ray_losses(heads.plane_head.rays(&maps), &Homography::new(to_image)));
            let hidden = self.truth.hidden.as_ref();
            losses.extend(hidden.map(|hidden| (Term::Hidden, hidden_loss(heads, &maps, to_image, hidden))));
        }
        losses
    }

    fn registration_losses(&self, heads: &PerceptionHeads, seed: Seed) -> Losses {
        let Some(frames_table) = self.truth.frames_table else { return Losses::new() };
        let (device, wall) =
            (self.proposals.tokens.device(), heads.registration_head.wall(&self.proposals, Some(seed)));
        let is_enough = frames_table && (wall.is_some() || !self.truth.is_freestanding);
        let table = binary_cross_entropy(heads.registration_head.table(&self.proposals), flags([is_enough], &device));
        let wall = wall.zip(self.truth.walls.clone());
        let wall = wall.map(|(logits, walls)| (Term::Wall, binary_cross_entropy(logits, flags(walls, &device)).mean()));
        [(Term::Placeable, table)].into_iter().chain(wall).collect()
    }

    fn object_losses(&self, heads: &PerceptionHeads, objects: &[VisibleObject], seed: Seed) -> Losses {
        let (bounds, rng) = (self.proposals.bounds(), &mut seed.child("crops").rng());
        let (owners, logits) = (owners(objects, &bounds), heads.class_adapter.forward(&self.proposals, Some(seed)));
        let owner = |patch: usize| owners[patch].flatten().map(|object| &objects[object]);
        let class = |patch: usize| owner(patch).and_then(|object| object.category).map_or(0, |category| 1 + category.0);

        let one_of = |object: usize| {
            let own: Vec<usize> = (0..bounds.len()).filter(|&patch| owners[patch] == Some(Some(object))).collect();
            own.choose(rng).copied()
        };
        let mut chosen: Vec<usize> = (0..objects.len()).filter_map(one_of).collect();
        let likeliest = top_k_nms(&bounds, &log_odds(&logits), f32::MIN, objects.len() + 4 * DECOYS);
        chosen.extend(likeliest.into_iter().filter(|&patch| owners[patch] == Some(None)).take(DECOYS));

        let (device, unmarked) = (logits.device(), &self.truth.unmarked);
        let (weights, classes) = (flags(owners.iter().map(Option::is_some), &device), (0..bounds.len()).map(class));
        let detection = (class_losses(logits, classes.collect(), unmarked) * weights).sum() / USUAL_OBJECTS;
        let mut losses = vec![(Term::Detection, detection)];
        if chosen.is_empty() {
            return losses;
        }
        let crops: Vec<Crop> =
            chosen.iter().map(|&patch| jitter(Crop::around(bounds[patch], &self.picture), rng)).collect();
        let outputs =
            heads.roi_head.forward(&self.picture, &self.proposals, &chosen, &crops, Some(seed.child("inspector")));
        for (term, logits) in [(Term::CropClass, outputs.of_pixels), (Term::FeatureClass, outputs.of_features)] {
            let classes = chosen.iter().map(|&patch| class(patch)).collect();
            losses.push((term, class_losses(logits, classes, unmarked).sum() / USUAL_OBJECTS));
        }
        if objects.iter().any(|object| object.ground_point.is_some()) {
            let ground_point = |(&patch, crop): (&usize, &Crop)| {
                Some(crop.offset(owner(patch).filter(|object| object.category.is_some())?.ground_point?))
            };
            let targets = Vec::from_iter(chosen.iter().zip(&crops).map(ground_point));
            losses.push((Term::Foot, ground_point_loss(outputs.ground_points, &targets)));
        }
        losses
    }
}

/// For each box, its object or none, unless that is too close to call.
fn owners(objects: &[VisibleObject], bounds: &[Bounds]) -> Vec<Option<Option<usize>>> {
    let owner = |own: &Bounds| {
        let overlaps = objects.iter().map(|object| own.overlap(object.bounds)).zip(0..);
        match overlaps.max_by(|one, other| one.0.total_cmp(&other.0)) {
            Some((RIGHT.., object)) => Some(Some(object)),
            Some((WRONG.., _)) => None,
            _ => Some(None),
        }
    };
    let mut owners: Vec<_> = bounds.iter().map(owner).collect();
    for (object, VisibleObject { bounds: own, .. }) in objects.iter().enumerate() {
        let free = (0..bounds.len()).filter(|&patch| owners[patch].flatten().is_none_or(|owner| owner == object));
        let best = free.map(|patch| (own.overlap(bounds[patch]), patch)).max_by(|one, other| one.0.total_cmp(&other.0));
        if let Some((BEST.., patch)) = best {
            owners[patch] = Some(Some(object));
        }
    }
    owners
}

/// The cross-entropy of each box. One of class 0, "nothing", is as well served by any `unmarked` category, or masks of
/// one category would teach that all the others are nothing.
fn class_losses(logits: Tensor<2>, classes: Vec<usize>, unmarked: &[Category]) -> Tensor<1> {
    let exact = cross_entropy(logits.clone(), classes.clone());
    if unmarked.is_empty() {
        return exact;
    }
    let is_barred = |own: usize, class: usize| class != own && (own > 0 || !unmarked.contains(&Category(class - 1)));
    let [rows, columns] = logits.dims();
    let barred = classes.iter().flat_map(|&own| (0..columns).map(move |class| is_barred(own, class)));
    let barred = flags(barred, &logits.device()).reshape([rows, columns]);
    // Less the choice among the classes that would do, the loss is that of their sum.
    exact - cross_entropy(logits - barred * BARRED, classes)
}

/// `predicted` has an offset and the logarithms of its spreads for each of `ground_points`.
fn ground_point_loss(predicted: Tensor<2>, ground_points: &[Option<Vec2>]) -> Tensor<1> {
    let targets = ground_points.iter().flat_map(|ground_point| ground_point.unwrap_or_default().to_array()).collect();
    let errors = predicted.clone().narrow(1, 0, 2) - floats(targets, [ground_points.len(), 2], &predicted.device());
    mean_where(laplace(errors, predicted.narrow(1, 2, 2)), ground_points.iter().map(Option::is_some))
}

/// The grid cells are read through the true homography, so this loss does not wait for the rays to be learned.
fn hidden_loss(heads: &PerceptionHeads, maps: &Maps, to_image: Mat3, hidden: &[Option<bool>]) -> Tensor<1> {
    let logits = heads.plane_head.hidden(maps, &Homography::new(to_image * Mat3::from_scale(2.0 / TABLE)));
    let targets = flags(hidden.iter().map(|&hidden| hidden == Some(true)), &logits.device());
    mean_where(binary_cross_entropy(logits.reshape([-1]), targets), hidden.iter().map(Option::is_some))
}

/// `truth` maps to the table's halves.
fn ray_losses(rays: Rays, truth: &Homography) -> Losses {
    let lands = |point| truth.on_table(point).filter(|point| point.abs().max_element() <= NEAR);
    let (points, device): (Vec<Option<Vec2>>, _) = (cell_middles(rays.grid).map(lands).collect(), rays.near.device());
    let targets = points.iter().flat_map(|point| point.unwrap_or_default().to_array()).collect();
    let (errors, near) =
        (rays.points - floats(targets, [points.len(), 2], &device), points.iter().map(Option::is_some));
    vec![
        (Term::RayDistance, mean_where(errors.clone().abs().mean_dim(1).squeeze_dim(1), near.clone())),
        (Term::RaySpread, mean_where(laplace(errors, rays.log_spreads), near.clone())),
        (Term::TableMask, binary_cross_entropy(rays.near.reshape([-1]), flags(near, &device)).mean()),
    ]
}

/// `[rows, 2]` to `[rows]`: the negative log-likelihood of the errors, up to a constant.
fn laplace(errors: Tensor<2>, log_spreads: Tensor<2>) -> Tensor<1> {
    (errors.abs() * (-log_spreads.clone()).exp() + log_spreads).mean_dim(1).squeeze_dim(1)
}

/// Moves and scales a crop a little, and mirrors every other one.
fn jitter(Crop { middle, size }: Crop, rng: &mut Rng) -> Crop {
    let shift = Vec2::new(rng.random_range(-0.06..0.06), rng.random_range(-0.06..0.06));
    let mirror = Vec2::new(if rng.random() { -1.0 } else { 1.0 }, 1.0);
    Crop { middle: middle + shift * size, size: size * mirror * rng.random_range(0.88..1.14) }
}

/// Changes a picture's contrast, exposure and tint.
fn recolour(picture: &mut RgbImage, rng: &mut Rng) {
    let (power, exposure): (f32, f32) = (rng.random_range(0.75..1.3), rng.random_range(0.8..1.2));
    let curves = [(); 3].map(|()| {
        let gain = 255.0 * exposure * rng.random_range(0.9..1.1);
        std::array::from_fn::<u8, 256, _>(|level| (gain * (level as f32 / 255.0).powf(power)).round() as u8)
    });
    let apply = |levels: [u8; 3]| [0, 1, 2].map(|channel| curves[channel][usize::from(levels[channel])]);
    picture.pixels_mut().for_each(|pixel| pixel.0 = apply(pixel.0));
}

#[cfg(test)]
mod tests {
    use burn::tensor::Device;
    use worldflow_nn::tensors::testing::assert_close;
    use worldflow_nn::tensors::values;

    use super::*;

    #[test]
    fn an_unmarked_box_may_be_of_an_unmarked_category_and_a_marked_one_may_not() {
        let logits = floats([0.1, 0.2, 0.7].map(f32::ln).repeat(2), [2, 3], &Device::flex());
        let losses = |unmarked| values(&class_losses(logits.clone(), vec![0, 1], unmarked));
        assert_close(&losses(&[]), &[-0.1_f32.ln(), -0.2_f32.ln()], 1e-5);
        assert_close(&losses(&[Category(1)]), &[-0.8_f32.ln(), -0.2_f32.ln()], 1e-5);
    }
}
