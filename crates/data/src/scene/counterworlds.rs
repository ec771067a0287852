//! Counterworld groups (section 3.5): three worlds that one view cannot tell apart, though their counts differ.
//!
//! A few rays propose hiding places and cameras. Only the rendered pixels certify a group.

use glam::{Vec3, Vec3A};
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use rayon::prelude::*;
use worldflow_core::{Rng, Seed};
use worldflow_reason::evidence::{Category, ViewSet};

use super::RenderedScene;
use super::assets::{Asset, Catalogue};
use super::camera::Camera;
use super::config::SceneConfig;
use super::layout::{GAP, Prop, TableLayout};
use super::measure::Renderer;
use super::record::Pose;
use super::render::{Frame, RayScene};
use super::rig::{Viewpoint, frontal};
use super::room_setup::RoomSetup;
use super::spec::{Density, SceneSpec, Style};
use super::structure::Structure;

const WORLDS: usize = 3;
const REVEALS: usize = 5;
const VIEWS: usize = 1 + REVEALS;
/// The most reveal views that are placed close to the base, where they tell little or nothing.
const MAX_IDLE_REVEALS: usize = 2;
/// Base cameras tried for each category. They are low, in degrees, because low cameras leave the most hidden.
const BASE_TRIES: usize = 8;
const BASE_ELEVATIONS: std::ops::Range<f32> = 18.0..38.0;
const POSE_TRIES: usize = 1500;
/// Hiding places to collect before choosing two.
const ENOUGH_POSES: usize = 12;
/// Proposals to render before giving a scene up.
const MAX_PROPOSALS: usize = 8;
/// Points of an object at which rays test what shows of it.
const TEST_POINTS: usize = 150;

/// Three worlds, each seen from the same base view and five reveal views.
#[derive(Clone, Debug, PartialEq)]
pub struct Counterworlds {
    /// The category whose count the worlds disagree on.
    pub category: Category,
    /// View 0 is the base, which is the same in all three in colour, depth, mask and evidence.
    pub worlds: [RenderedScene; WORLDS],
    /// The true count of the category in each world. At least two differ.
    pub answers: [usize; WORLDS],
    /// `[observed][view][hypothesis]`: whether the two worlds give exactly the same pictures in that view.
    pub compatible: [[[bool; WORLDS]; VIEWS]; WORLDS],
}

/// Two objects that rays suggest a base view cannot see, nor their shadows.
struct Proposal<'a> {
    category: Category,
    base: Viewpoint,
    extras: [Prop<'a>; 2],
}

/// The scene that the worlds share.
struct CounterworldSearch<'a> {
    renderer: Renderer<'a>,
    layout: &'a TableLayout<'a>,
    world: RayScene<'a>,
}

impl Counterworlds {
    /// Draws a benchmark layout in `structure` and hides more objects in it. Gives nothing if that layout has no hiding
    /// place, and another seed should then be tried. The result depends on the arguments alone.
    pub fn generate(
        catalogue: &Catalogue,
        config: &SceneConfig,
        structure: &Structure,
        density: Density,
        seed: Seed,
    ) -> Option<Self> {
        let spec = SceneSpec { shapes: Default::default(), style: Style::Benchmark, density, has_new: false };
        let layout = TableLayout::draw(catalogue, structure, spec, seed.child("layout")).ok()?;
        let setup = RoomSetup::draw(structure, spec.style, seed.child("stage"));
        let renderer = Renderer { catalogue, config, setup: &setup };
        let search = CounterworldSearch { renderer, layout: &layout, world: renderer.world(&layout) };
        let rng = &mut seed.rng();
        let mut categories: Vec<Category> = (0..catalogue.categories.len()).map(Category).collect();
        categories.shuffle(rng);
        let tries = categories.into_iter().flat_map(|category| [category; BASE_TRIES]);
        let proposals = tries.filter_map(|category| search.propose(category, rng)).take(MAX_PROPOSALS);
        proposals.enumerate().find_map(|(index, proposal)| search.certify(&proposal, &mut seed.at(index).rng()))
    }
}

impl<'a> CounterworldSearch<'a> {
    fn propose(&self, category: Category, rng: &mut Rng) -> Option<Proposal<'a>> {
        let base = Viewpoint::new(rng.random_range(-60.0..60.0), rng.random_range(BASE_ELEVATIONS), rng);
        let eye = self.camera(base).position.into();
        let kind = &self.renderer.catalogue.categories[category.0];
        let side = if rng.random() { 1.0 } else { -1.0 };
        let mut hide = |among: &TableLayout, side: f32| {
            let variant = rng.random();
            let asset = kind.asset(variant);
            let points = test_points(&asset);
            let is_concealed = |pose: &Pose| self.conceals(placed(&points, *pose), eye);
            let poses: Vec<Pose> =
                among.free_poses(&asset, POSE_TRIES, rng).filter(is_concealed).take(ENOUGH_POSES).collect();
            // Opposite ends of the hidden space leave room for both objects, or at least tell their worlds apart.
            let pose =
                poses.into_iter().max_by(|one, other| (side * one.position.x).total_cmp(&(side * other.position.x)))?;
            Some(Prop::new(kind, variant, &asset, pose))
        };
        let first = hide(self.layout, side)?;
        let second = hide(&self.with(category, &[&first]), -side).or_else(|| hide(self.layout, -side))?;
        Some(Proposal { category, base, extras: [first, second] })
    }

    fn certify(&self, proposal: &Proposal<'a>, rng: &mut Rng) -> Option<Counterworlds> {
        let Proposal { category, base, extras: [first, second] } = proposal;
        let both_fit = !first.footprint.touches(&second.footprint, GAP);
        let mut additions = [vec![], vec![first], if both_fit { vec![first, second] } else { vec![second] }];
        additions.shuffle(rng);
        let layouts = additions.map(|extras| self.with(*category, &extras));

        let cameras = [vec![self.camera(*base)], self.reveals(proposal, rng)?].concat();
        let bases: Vec<Frame> = layouts.par_iter().map(|layout| self.renderer.frame(layout, &cameras[0])).collect();
        if bases.iter().any(|frame| *frame != bases[0]) {
            return None;
        }
        let worlds = layouts.each_ref().map(|layout| {
            let mut frames = vec![bases[0].clone()];
            frames.par_extend(cameras[1..].par_iter().map(|camera| self.renderer.frame(layout, camera)));
            self.renderer.measure(layout, &cameras, frames)
        });

        // An extra object off the grid's placements would open a count in its own world alone.
        let gold = |world: &RenderedScene| world.scene.tallies(ViewSet::single(0), *category);
        let reveals_extras = |RenderedScene { scene, .. }: &RenderedScene| {
            (self.layout.objects.len()..scene.objects.len())
                .all(|extra| (1..VIEWS).any(|view| scene.confirms(view, extra)))
        };
        if !worlds.iter().all(|world| gold(world) == gold(&worlds[0]) && reveals_extras(world)) {
            return None;
        }
        let compatible = worlds.each_ref().map(|observed| {
            std::array::from_fn(|view| worlds.each_ref().map(|world| world.frames[view] == observed.frames[view]))
        });
        let answers = layouts.map(|layout| layout.objects.iter().filter(|(other, _)| other == category).count());
        Some(Counterworlds { category: *category, worlds, answers, compatible })
    }

    /// Cameras in random order that show each extra object either plainly or not at all. A view that differed by a
    /// few pixels would be judged incompatible on grounds that no model could see.
    fn reveals(&self, proposal: &Proposal, rng: &mut Rng) -> Option<Vec<Camera>> {
        let points = proposal.extras.each_ref().map(|extra| spread(extra.body.mesh.corners().collect()));
        let is_clear_cut = |camera: &Camera| {
            let eye = camera.position.into();
            points.iter().all(|points| {
                let shown = points.iter().filter(|&&point| !self.world.hides(point.into(), eye)).count();
                2 * shown > points.len() || self.conceals(points.iter().map(|&point| point.into()), eye)
            })
        };
        let idle = rng.random_range(0..=MAX_IDLE_REVEALS);
        let Viewpoint { azimuth, elevation, .. } = proposal.base;
        let near_base = (0..40).map(|_| {
            let (aside, upward) = (rng.random_range(-15.0..15.0), rng.random_range(-6.0..4.0));
            self.camera(Viewpoint::new(azimuth + aside, elevation + upward, rng))
        });
        let mut cameras: Vec<Camera> = near_base.filter(is_clear_cut).take(idle).collect();
        let anywhere = frontal(4 * REVEALS, rng).into_iter().map(|viewpoint| self.camera(viewpoint));
        cameras.extend(anywhere.filter(is_clear_cut).take(REVEALS - cameras.len()));
        cameras.shuffle(rng);
        (cameras.len() == REVEALS).then_some(cameras)
    }

    /// Whether all the points are hidden from `eye`, and their shadows are too or fall where there is shadow already.
    fn conceals(&self, mut points: impl Iterator<Item = Vec3A>, eye: Vec3A) -> bool {
        let towards_lamp = self.world.light.towards;
        points.all(|point| {
            let shadow = point - towards_lamp * (point.z / towards_lamp.z);
            self.world.hides(point, eye)
                && (self.world.hides(shadow, eye) || self.world.is_shadowed(shadow.with_z(0.0)))
        })
    }

    fn camera(&self, viewpoint: Viewpoint) -> Camera {
        viewpoint.camera(self.renderer.config, self.layout.table)
    }

    /// The extras go last, so that every other object keeps its instance id.
    fn with(&self, category: Category, extras: &[&Prop<'a>]) -> TableLayout<'a> {
        let mut layout = self.layout.clone();
        layout.objects.extend(extras.iter().map(|&extra| (category, extra.clone())));
        layout
    }
}

/// Points a little outside an asset, so that what hides them hides the asset with a margin.
fn test_points(asset: &Asset) -> Vec<Vec3> {
    spread(asset.mesh.corners().map(|corner| corner * 1.06).collect())
}

/// A fixed sample of a mesh's corners, from all over it.
fn spread(corners: Vec<Vec3>) -> Vec<Vec3> {
    corners.sample(&mut Seed::new(0).rng(), TEST_POINTS).copied().collect()
}

fn placed(points: &[Vec3], pose: Pose) -> impl Iterator<Item = Vec3A> {
    let transform = pose.transform();
    points.iter().map(move |&point| transform.transform_point3a(point.into()))
}
