//! Chooses what stands on a table, and where.

use std::f32::consts::{PI, TAU};
use std::sync::Arc;

use glam::{Affine3A, Vec2, Vec3};
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use worldflow_core::{Error, Result, Rng, Seed};
use worldflow_reason::evidence::Category;

use super::assets::{Asset, AssetKind, Catalogue, Shapes};
use super::footprint::Footprint;
use super::record::{Pose, PropRecord, SceneObject, TableTop};
use super::render::Body;
use super::spec::{SceneSpec, Style};
use super::structure::{SideTable, Structure};

const MAX_OCCLUDERS: usize = 3;
const MAX_DISTRACTORS: usize = 3;
const MAX_BYSTANDERS: usize = 3;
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

/// An asset in its place.
#[derive(Clone)]
pub(super) struct Prop<'a> {
    kind: &'a AssetKind,
    variant: u32,
    size: Vec3,
    pose: Pose,
    level: f32,
    pub footprint: Footprint,
    pub body: Arc<Body>,
}

/// Everything that stands on one table, and beside it.
#[derive(Clone)]
pub(super) struct TableLayout<'a> {
    pub table: TableTop,
    pub objects: Vec<(Category, Prop<'a>)>,
    pub occluders: Vec<Prop<'a>>,
    pub distractors: Vec<Prop<'a>>,
    pub bystanders: Vec<Prop<'a>>,
}

impl<'a> Prop<'a> {
    /// On the table.
    pub fn new(kind: &'a AssetKind, variant: u32, asset: &Asset, pose: Pose) -> Self {
        Self::at_level(kind, variant, asset, pose, 0.0)
    }

    fn at_level(kind: &'a AssetKind, variant: u32, asset: &Asset, pose: Pose, level: f32) -> Self {
        let body = Arc::new(asset.body(Affine3A::from_translation(Vec3::Z * level) * pose.transform()));
        Self { kind, variant, size: asset.size, pose, level, footprint: Footprint::new(asset, pose), body }
    }

    pub fn record(&self) -> PropRecord {
        let Self { kind, variant, size, pose, level, .. } = *self;
        PropRecord { kind: kind.name.clone(), variant, size: size.into(), pose, level }
    }
}

impl<'a> TableLayout<'a> {
    pub fn draw(catalogue: &'a Catalogue, structure: &Structure, spec: SceneSpec, seed: Seed) -> Result<Self> {
        let (table, objects, rng) = (structure.table, spec.density.objects(), &mut seed.rng());
        // The number is drawn once, or retries would favour few occluders. It falls only if there is no room.
        let occluders = rng.random_range(1..=MAX_OCCLUDERS);
        let mut tries = (1..=occluders).rev().flat_map(|occluders| std::iter::repeat_n(occluders, LAYOUT_TRIES));
        let categories = |rng: &mut Rng| draw_categories(catalogue, spec, rng);
        let drawn =
            tries.find_map(|occluders| Self::try_draw(catalogue, table, (categories, spec.shapes), occluders, rng));
        let mut layout = drawn.ok_or_else(|| {
            let TableTop { width, depth } = table;
            Error::Data(format!(
                "{objects} objects and an occluder do not fit on a table of {width:.2} by {depth:.2} m; \
                 give your own assets smaller sizes"
            ))
        })?;
        if spec.style == Style::Wild {
            layout.add_distractors(catalogue, rng);
            layout.add_bystanders(catalogue, structure.side_table, rng);
        }
        Ok(layout)
    }

    /// One try at a table with an object of each of `categories`.
    pub fn of(catalogue: &'a Catalogue, table: TableTop, categories: &[Category], rng: &mut Rng) -> Option<Self> {
        let objects = (|_: &mut Rng| categories.to_vec(), Shapes::Plain);
        Self::try_draw(catalogue, table, objects, rng.random_range(1..=MAX_OCCLUDERS), rng)
    }

    /// What stands on the table, starting with the objects in their order.
    pub fn props(&self) -> impl Iterator<Item = &Prop<'a>> {
        self.objects.iter().map(|(_, prop)| prop).chain(&self.occluders).chain(&self.distractors)
    }

    /// What stands on the table, and then what stands beside it.
    pub fn everything(&self) -> impl Iterator<Item = &Prop<'a>> {
        self.props().chain(&self.bystanders)
    }

    /// Those of `tries` random poses at which an object would be on the table, clear of everything, and plainly in
    /// one region.
    pub fn free_poses(&self, asset: &Asset, tries: usize, rng: &mut Rng) -> impl Iterator<Item = Pose> {
        (0..tries)
            .map(|_| Pose { position: spot(self.table.half(), rng), yaw: rng.random_range(0.0..TAU) })
            .filter(|&pose| pose.position.abs().min_element() > REGION_MARGIN && self.has_room(asset, pose))
    }

    pub fn object_records(&self) -> Vec<SceneObject> {
        let record = |&(category, Prop { variant, size, pose, .. }): &(Category, Prop)| SceneObject {
            category,
            variant,
            size: size.into(),
            pose,
            region: pose.region(),
        };
        self.objects.iter().map(record).collect()
    }

    fn empty(table: TableTop) -> Self {
        Self { table, objects: Vec::new(), occluders: Vec::new(), distractors: Vec::new(), bystanders: Vec::new() }
    }

    fn try_draw(
        catalogue: &'a Catalogue,
        table: TableTop,
        (categories, shapes): (impl Fn(&mut Rng) -> Vec<Category>, Shapes),
        occluders: usize,
        rng: &mut Rng,
    ) -> Option<Self> {
        let mut layout = Self::empty(table);
        for kind in catalogue.occluders.sample(rng, occluders) {
            let variant = rng.random();
            let asset = kind.asset(variant);
            let pose =
                (0..POSE_TRIES).map(|_| occluder_pose(table, rng)).find(|&pose| layout.has_room(&asset, pose))?;
            layout.occluders.push(Prop::new(kind, variant, &asset, pose));
        }
        let mut categories = categories(rng);
        // Large things go first, while there is still room for them.
        let area =
            |category: &Category| catalogue.categories[category.0].probe().asset.size.truncate().element_product();
        categories.sort_by(|one, other| area(other).total_cmp(&area(one)));
        for category in categories {
            let (kind, variant) = (&catalogue.categories[category.0], rng.random());
            let asset = kind.shaped(variant, shapes);
            let pose = layout.object_pose(&asset, rng)?;
            layout.objects.push((category, Prop::new(kind, variant, &asset, pose)));
        }
        // An object's number should not tell its size.
        layout.objects.shuffle(rng);
        Some(layout)
    }

    /// Adds as many as there is room for.
    fn add_distractors(&mut self, catalogue: &'a Catalogue, rng: &mut Rng) {
        let count = rng.random_range(1..=MAX_DISTRACTORS);
        for kind in catalogue.distractors.sample(rng, count) {
            let variant = rng.random();
            let asset = kind.asset(variant);
            let pose = self.free_poses(&asset, POSE_TRIES, rng).next();
            self.distractors.extend(pose.map(|pose| Prop::new(kind, variant, &asset, pose)));
        }
    }

    /// Adds as many as there is room for. Half are of a category that is also on the table, where they could mislead.
    fn add_bystanders(&mut self, catalogue: &'a Catalogue, side_table: SideTable, rng: &mut Rng) {
        let (middle, level) = (side_table.middle.truncate(), side_table.middle.z);
        for _ in 0..rng.random_range(1..=MAX_BYSTANDERS) {
            let kind = match self.objects.choose(rng) {
                Some((_, counted)) if rng.random() => counted.kind,
                _ => &catalogue.categories[rng.random_range(0..catalogue.categories.len())],
            };
            let variant = rng.random();
            let asset = kind.asset(variant);
            let fits = |pose: &Pose| {
                let footprint = Footprint::new(&asset, *pose);
                footprint.at(pose.position - middle).is_on(side_table.top)
                    && self.bystanders.iter().all(|other| !footprint.touches(&other.footprint, GAP))
            };
            let draw =
                |_| Pose { position: middle + spot(side_table.top.half(), rng), yaw: rng.random_range(0.0..TAU) };
            let pose = (0..POSE_TRIES).map(draw).find(fits);
            self.bystanders.extend(pose.map(|pose| Prop::at_level(kind, variant, &asset, pose, level)));
        }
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

    pub fn has_room(&self, asset: &Asset, pose: Pose) -> bool {
        let footprint = Footprint::new(asset, pose);
        footprint.is_on(self.table) && self.props().all(|prop| !footprint.touches(&prop.footprint, GAP))
    }
}

fn draw_categories(catalogue: &Catalogue, spec: SceneSpec, rng: &mut Rng) -> Vec<Category> {
    let new = Catalogue::builtin().categories.len()..catalogue.categories.len();
    let mut drawn = Vec::from_iter((spec.has_new && !new.is_empty()).then(|| Category(rng.random_range(new))));
    while drawn.len() < spec.density.objects() {
        let category = match drawn.choose(rng) {
            Some(&earlier) if rng.random_bool(REPEAT_CHANCE) => earlier,
            _ => Category(rng.random_range(0..catalogue.categories.len())),
        };
        if drawn.iter().filter(|&&other| other == category).count() < MAX_OF_A_CATEGORY {
            drawn.push(category);
        }
    }
    drawn
}

/// Roughly facing the front, and far enough from the back edge for something to stand behind it.
fn occluder_pose(table: TableTop, rng: &mut Rng) -> Pose {
    let position = spot(table.half() * Vec2::new(1.0, 0.5), rng) - Vec2::Y * table.depth * 0.08;
    Pose { position, yaw: rng.random_range(-0.25..0.25) * PI }
}

fn spot(half: Vec2, rng: &mut Rng) -> Vec2 {
    Vec2::new(rng.random_range(-1.0..1.0), rng.random_range(-1.0..1.0)) * half
}
