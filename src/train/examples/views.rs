//! One view of a scene: the example of the surface branch.

use burn::tensor::Tensor;
use glam::{Mat3, Vec2};
use image::RgbImage;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::Appearance;
use crate::dataset::{Dataset, SceneRecord};
use crate::detector::Proposals;
use crate::error::Result;
use crate::evidence::{Category, ViewSet};
use crate::kernels::Grid;
use crate::model::surface::{Crop, Maps, Rays, SurfaceBranch, cell_middles, log_odds, picture, shortlist};
use crate::random::{Rng, Seed};
use crate::scene::{Depth, Scene, SiteState};
use crate::surface::plane::{self, SITES, TABLE};
use crate::surface::{Bounds, Homography};
use crate::tensors::{flags, floats};
use crate::train::losses::basic::{binary_cross_entropy, cross_entropy, mean_where};
use crate::train::losses::{Losses, Term};

/// A box that overlaps an object's by this much is that object's. Between the two, it is neither right nor wrong.
const RIGHT: f32 = 0.5;
const WRONG: f32 = 0.4;
/// An object that no box fits takes its best, down to this overlap.
const BEST: f32 = 0.25;

/// The likeliest boxes on no object, which the inspector is shown beside those on one.
const DECOYS: usize = 3;

/// How far beyond the table a ray is still asked where it lands, in halves of the table.
const NEAR: f32 = 1.15;

/// Terms are divided by the usual number of objects and not by a view's own, so that every object counts alike.
const USUAL_OBJECTS: f32 = 5.0;

pub struct ViewExample<'a> {
    scene: &'a Scene,
    view: usize,
    picture: RgbImage,
    depth: Depth,
    proposals: Proposals,
    /// The box of each object that shows.
    objects: Vec<(usize, Bounds)>,
}

impl<'a> ViewExample<'a> {
    pub fn new(
        dataset: &Dataset,
        record: &'a SceneRecord,
        view: usize,
        image: &RgbImage,
        proposals: Proposals,
    ) -> Result<Self> {
        let mask = dataset.mask(&record.images[view])?;
        let bounds = |object| Appearance::measure(&mask, object, Grid { rows: 1, columns: 1 }, false).bounds;
        let objects =
            (0..record.scene.objects.len()).filter_map(|object| Some((object, Bounds::around(bounds(object)?))));
        let (picture, depth) = (picture(image, &proposals), dataset.depth(&record.images[view])?);
        Ok(Self { scene: &record.scene, view, picture, depth, proposals, objects: objects.collect() })
    }

    pub fn losses(mut self, branch: &SurfaceBranch, seed: Seed) -> Losses {
        self.proposals = branch.usual.standardise(self.proposals);
        recolour(&mut self.picture, &mut seed.child("colours").rng());
        let mut losses = self.object_losses(branch, seed);
        losses.extend(self.framing_losses(branch, seed.child("wall")));
        if let Some(to_image) = self.scene.placement(self.view) {
            let maps = branch.terrain.maps(&self.picture, &self.proposals, Some(seed.child("terrain")));
            losses.extend(ray_losses(branch.terrain.rays(&maps), &Homography::new(to_image)));
            losses.push((Term::Hidden, self.hidden_loss(branch, &maps, to_image)));
        }
        losses
    }

    fn framing_losses(&self, branch: &SurfaceBranch, seed: Seed) -> Losses {
        let (device, wall) = (self.proposals.tokens.device(), branch.framing.wall(&self.proposals, Some(seed)));
        let is_enough = self.scene.frames_table(self.view) && (wall.is_some() || !self.scene.freestanding);
        let table = binary_cross_entropy(branch.framing.table(&self.proposals), flags([is_enough], &device));
        let size = Vec2::new(self.depth.width() as f32, self.depth.height() as f32);
        let is_wall = |point: Vec2| {
            let [x, y] = (point * size).as_uvec2().to_array();
            self.scene.shows_wall(self.view, point, self.depth[(x, y)][0])
        };
        let walls = flags(cell_middles(self.proposals.grid()).map(is_wall), &device);
        let wall = wall.map(|logits| (Term::Wall, binary_cross_entropy(logits, walls).mean()));
        [(Term::Placeable, table)].into_iter().chain(wall).collect()
    }

    fn object_losses(&self, branch: &SurfaceBranch, seed: Seed) -> Losses {
        let (bounds, rng) = (self.proposals.bounds(), &mut seed.child("crops").rng());
        let (owners, logits) = (self.owners(&bounds), branch.correction.forward(&self.proposals, Some(seed)));
        let counted = |patch: usize| owners[patch].flatten().filter(|&object| self.scene.confirms(self.view, object));
        let class = |patch: usize| counted(patch).map_or(0, |object| 1 + self.scene.objects[object].category.0);

        let one_of = |&(object, _): &(usize, Bounds)| {
            let own: Vec<usize> = (0..bounds.len()).filter(|&patch| owners[patch] == Some(Some(object))).collect();
            own.choose(rng).copied()
        };
        let mut chosen: Vec<usize> = self.objects.iter().filter_map(one_of).collect();
        let likeliest = shortlist(&bounds, &log_odds(&logits), f32::MIN, self.objects.len() + 4 * DECOYS);
        chosen.extend(likeliest.into_iter().filter(|&patch| owners[patch] == Some(None)).take(DECOYS));

        let device = logits.device();
        let weights = flags(owners.iter().map(Option::is_some), &device);
        let detection = (cross_entropy(logits, (0..bounds.len()).map(class)) * weights).sum() / USUAL_OBJECTS;
        if chosen.is_empty() {
            return vec![(Term::Detection, detection)];
        }
        let crops: Vec<Crop> =
            chosen.iter().map(|&patch| jitter(Crop::around(bounds[patch], &self.picture), rng)).collect();
        let opinions =
            branch.inspector.forward(&self.picture, &self.proposals, &chosen, &crops, Some(seed.child("inspector")));
        let of_class = |logits| cross_entropy(logits, chosen.iter().map(|&patch| class(patch))).sum() / USUAL_OBJECTS;

        let foot = |(&patch, crop): (&usize, &Crop)| {
            counted(patch).map_or(Vec2::ZERO, |object| crop.offset(self.scene.foot(self.view, object))).to_array()
        };
        let feet = floats(chosen.iter().zip(&crops).flat_map(foot).collect(), [chosen.len(), 2], &device);
        let log_spreads = opinions.feet.clone().narrow(1, 2, 2);
        let foot = laplace(opinions.feet.narrow(1, 0, 2) - feet, log_spreads);
        vec![
            (Term::Detection, detection),
            (Term::CropClass, of_class(opinions.of_pixels)),
            (Term::FeatureClass, of_class(opinions.of_features)),
            (Term::Foot, mean_where(foot, chosen.iter().map(|&patch| counted(patch).is_some()))),
        ]
    }

    /// For each box, its object or none, unless that is too close to call.
    fn owners(&self, bounds: &[Bounds]) -> Vec<Option<Option<usize>>> {
        let owner = |own: &Bounds| {
            let overlaps = self.objects.iter().map(|&(object, bounds)| (own.overlap(bounds), object));
            match overlaps.max_by(|one, other| one.0.total_cmp(&other.0)) {
                Some((RIGHT.., object)) => Some(Some(object)),
                Some((WRONG.., _)) => None,
                _ => Some(None),
            }
        };
        let mut owners: Vec<_> = bounds.iter().map(owner).collect();
        for &(object, own) in &self.objects {
            let free = (0..bounds.len()).filter(|&patch| owners[patch].flatten().is_none_or(|owner| owner == object));
            let best =
                free.map(|patch| (own.overlap(bounds[patch]), patch)).max_by(|one, other| one.0.total_cmp(&other.0));
            if let Some((BEST.., patch)) = best {
                owners[patch] = Some(Some(object));
            }
        }
        owners
    }

    /// The sites are read through the true homography, so this loss does not wait for the rays to be learned.
    fn hidden_loss(&self, branch: &SurfaceBranch, maps: &Maps, to_image: Mat3) -> Tensor<1> {
        let logits = branch.terrain.hidden(maps, &Homography::new(to_image * Mat3::from_scale(2.0 / TABLE)));
        let states: Vec<Vec<SiteState>> = (0..logits.dims()[1] - 1)
            .map(|category| self.scene.hidden_map(ViewSet::single(self.view), Category(category)))
            .collect();
        let targets = (0..SITES).map(|site| plane::position(site) * 2.0 / TABLE).flat_map(|point| {
            let site = self.scene.site_at(point);
            let hidden = states.iter().map(move |map| matches!(map[site], SiteState::Occluded | SiteState::OutOfFrame));
            hidden.chain([self.scene.is_under_occluder(point)])
        });
        binary_cross_entropy(logits.clone().reshape([-1]), flags(targets, &logits.device())).mean()
    }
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
    picture
        .pixels_mut()
        .for_each(|pixel| pixel.0 = [0, 1, 2].map(|channel| curves[channel][usize::from(pixel[channel])]));
}
