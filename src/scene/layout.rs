//! Chooses what stands on a table, and where.

use std::f32::consts::{PI, TAU};
use std::sync::Arc;

use glam::{Vec2, Vec3};
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

use super::assets::{Asset, Catalogue, Kind};
use super::footprint::Footprint;
use super::record::{Object, Occluder, Pose, Scene, Table};
use super::render::Body;
use crate::error::{Error, Result};
use crate::evidence::Category;
use crate::random::{Rng, Seed};

const OBJECT_COUNTS: [usize; 3] = [3, 6, 9];
const MAX_OCCLUDERS: usize = 3;
/// The chance that an object repeats the category of an earlier one.
const REPEAT_CHANCE: f64 = 0.4;
const MAX_OF_A_CATEGORY: usize = 4;
/// The chance that an object is put close behind an occluder, so that views often differ in what they confirm.
const TUCK_CHANCE: f64 = 0.3;
/// The least room between two things.
pub(super) const GAP: f32 = 0.012;
/// No object stands this close to a line between regions, so that its region can be told by eye.
const REGION_MARGIN: f32 = 0.03;
const POSE_TRIES: usize = 200;
const LAYOUT_TRIES: usize = 200;

/// An asset in its place on the table.
#[derive(Clone)]
pub(super) struct Prop<'a> {
    kind: &'a Kind,
    variant: u32,
    size: Vec3,
    pose: Pose,
    pub footprint: Footprint,
    pub body: Arc<Body>,
}

/// Everything that stands on one table.
#[derive(Clone)]
pub(super) struct Layout<'a> {
    pub table: Table,
    pub objects: Vec<(Category, Prop<'a>)>,
    pub occluders: Vec<Prop<'a>>,
}

impl<'a> Prop<'a> {
    pub fn new(kind: &'a Kind, variant: u32, pose: Pose) -> Self {
        Self::of_asset(kind, variant, kind.asset(variant), pose)
    }

    pub fn of_asset(kind: &'a Kind, variant: u32, asset: Asset, pose: Pose) -> Self {
        let (size, footprint) = (asset.size, Footprint::new(&asset, pose));
        Self {
            kind,
            variant,
            size,
            pose,
            footprint,
            body: Arc::new(Body::new(asset.mesh.transformed(pose.transform()))),
        }
    }
}

impl<'a> Layout<'a> {
    pub fn draw(catalogue: &'a Catalogue, table: Table, seed: Seed) -> Result<Self> {
        // The numbers are drawn once, or retries would favour sparse tables.
        let mut rng = seed.rng();
        let objects = OBJECT_COUNTS[rng.random_range(0..OBJECT_COUNTS.len())];
        let occluders = rng.random_range(1..=MAX_OCCLUDERS);
        (0..LAYOUT_TRIES).find_map(|_| Self::try_draw(catalogue, table, objects, occluders, &mut rng)).ok_or_else(|| {
            let Table { width, depth } = table;
            Error::Data(format!(
                "{objects} objects and {occluders} occluders do not fit on a table of {width:.2} by {depth:.2} m; try another seed"
            ))
        })
    }

    /// The layout that a record describes, if the catalogue has everything in it.
    pub fn of_scene(catalogue: &'a Catalogue, scene: &Scene) -> Option<Self> {
        let object = |object: &Object| {
            Some((
                object.category,
                Prop::new(catalogue.categories().get(object.category.0)?, object.variant, object.pose),
            ))
        };
        let occluder = |occluder: &Occluder| {
            let kind = catalogue.occluders().iter().find(|kind| kind.name == occluder.kind)?;
            Some(Prop::new(kind, occluder.variant, occluder.pose))
        };
        Some(Self {
            table: scene.table,
            objects: scene.objects.iter().map(object).collect::<Option<_>>()?,
            occluders: scene.occluders.iter().map(occluder).collect::<Option<_>>()?,
        })
    }

    /// The objects in their order, then the occluders.
    pub fn props(&self) -> impl Iterator<Item = &Prop<'a>> {
        self.objects.iter().map(|(_, prop)| prop).chain(&self.occluders)
    }

    /// Those of `tries` random poses at which an object would be on the table, clear of everything, and plainly in
    /// one region.
    pub fn free_poses(&self, asset: &Asset, tries: usize, rng: &mut Rng) -> impl Iterator<Item = Pose> {
        (0..tries)
            .map(|_| Pose { position: spot(self.table.half(), rng), yaw: rng.random_range(0.0..TAU) })
            .filter(|&pose| pose.position.abs().min_element() > REGION_MARGIN && self.has_room(asset, pose))
    }

    pub fn object_records(&self) -> Vec<Object> {
        let record = |&(category, Prop { variant, size, pose, .. }): &(Category, Prop)| Object {
            category,
            variant,
            size: size.into(),
            pose,
            region: pose.region(),
        };
        self.objects.iter().map(record).collect()
    }

    pub fn occluder_records(&self) -> Vec<Occluder> {
        let record = |&Prop { kind, variant, size, pose, .. }: &Prop| Occluder {
            kind: kind.name.clone(),
            variant,
            size: size.into(),
            pose,
        };
        self.occluders.iter().map(record).collect()
    }

    fn try_draw(
        catalogue: &'a Catalogue,
        table: Table,
        objects: usize,
        occluders: usize,
        rng: &mut Rng,
    ) -> Option<Self> {
        let mut layout = Self { table, objects: Vec::new(), occluders: Vec::new() };
        for kind in catalogue.occluders().sample(rng, occluders) {
            let variant = rng.random();
            let asset = kind.asset(variant);
            let pose =
                (0..POSE_TRIES).map(|_| occluder_pose(table, rng)).find(|&pose| layout.has_room(&asset, pose))?;
            layout.occluders.push(Prop::of_asset(kind, variant, asset, pose));
        }
        let mut categories = draw_categories(catalogue, objects, rng);
        // Large things go first, while there is still room for them.
        let area =
            |category: &Category| catalogue.categories()[category.0].probe().asset.size.truncate().element_product();
        categories.sort_by(|one, other| area(other).total_cmp(&area(one)));
        for category in categories {
            let (kind, variant) = (&catalogue.categories()[category.0], rng.random());
            let asset = kind.asset(variant);
            let pose = layout.object_pose(&asset, rng)?;
            layout.objects.push((category, Prop::of_asset(kind, variant, asset, pose)));
        }
        // An object's number should not tell its size.
        layout.objects.shuffle(rng);
        Some(layout)
    }

    fn object_pose(&self, asset: &Asset, rng: &mut Rng) -> Option<Pose> {
        if !rng.random_bool(TUCK_CHANCE) {
            return self.free_poses(asset, POSE_TRIES, rng).next();
        }
        let occluder = self.occluders.choose(rng)?;
        let behind = occluder.pose.transform().transform_point3(Vec3::Y * occluder.size.y / 2.0).truncate();
        let distance = |pose: &Pose| pose.position.distance(behind);
        self.free_poses(asset, POSE_TRIES, rng).min_by(|one, other| distance(one).total_cmp(&distance(other)))
    }

    fn has_room(&self, asset: &Asset, pose: Pose) -> bool {
        let footprint = Footprint::new(asset, pose);
        footprint.is_on(self.table) && self.props().all(|prop| !footprint.touches(&prop.footprint, GAP))
    }
}

fn draw_categories(catalogue: &Catalogue, count: usize, rng: &mut Rng) -> Vec<Category> {
    let mut drawn: Vec<Category> = Vec::new();
    while drawn.len() < count {
        let category = match drawn.choose(rng) {
            Some(&earlier) if rng.random_bool(REPEAT_CHANCE) => earlier,
            _ => Category(rng.random_range(0..catalogue.categories().len())),
        };
        if drawn.iter().filter(|&&other| other == category).count() < MAX_OF_A_CATEGORY {
            drawn.push(category);
        }
    }
    drawn
}

/// Roughly facing the front, and far enough from the back edge for something to stand behind it.
fn occluder_pose(table: Table, rng: &mut Rng) -> Pose {
    let position = spot(table.half() * Vec2::new(1.0, 0.5), rng) - Vec2::Y * table.depth * 0.08;
    Pose { position, yaw: rng.random_range(-0.25..0.25) * PI }
}

fn spot(half: Vec2, rng: &mut Rng) -> Vec2 {
    Vec2::new(rng.random_range(-1.0..1.0), rng.random_range(-1.0..1.0)) * half
}
