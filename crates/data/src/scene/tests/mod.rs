//! Seeded properties of whole scenes, checked against the pictures and against brute force.

mod counterworlds;
mod evidence;
mod pictures;

use std::sync::LazyLock;

use glam::Vec2;
use worldflow_reason::evidence::{Category, ViewSet};

use super::layout::Prop;
use super::record::Pose;
use super::*;

const VIEWS: usize = 5;
const HALF_FRAME: Vec2 = Vec2::new(64.0, 48.0);

static CONFIG: LazyLock<SceneConfig> = LazyLock::new(|| SceneConfig {
    width: 128,
    height: 96,
    supersampling: 1,
    views: VIEWS,
    grid_cells: [32, 20],
    orientations: 2,
    ..SceneConfig::default()
});

/// Six scenes of each style.
static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| (0..12).map(|index| Case::new(index, &CONFIG)).collect());

/// A rendered scene, with what it was made from.
struct Case {
    structure: Structure,
    spec: SceneSpec,
    seed: Seed,
    rendered: RenderedScene,
}

impl Case {
    fn new(index: usize, config: &SceneConfig) -> Self {
        let structure = Structure::new([RoomPool::Training, RoomPool::HeldOut][index / 2 % 2], index / 2, Seed::new(1));
        let spec = SceneSpec {
            shapes: Default::default(),
            style: [Style::Benchmark, Style::Wild][index % 2],
            density: Density::ALL[index % 3],
            has_new: false,
        };
        let seed = Seed::new(2).at(index);
        let rendered = RenderedScene::generate(Catalogue::builtin(), config, &structure, spec, seed).unwrap();
        Self { structure, spec, seed, rendered }
    }

    fn layout(&self) -> TableLayout<'static> {
        TableLayout::draw(Catalogue::builtin(), &self.structure, self.spec, self.seed.child("layout")).unwrap()
    }

    fn setup(&self) -> RoomSetup<'_> {
        RoomSetup::draw(&self.structure, self.spec.style, self.seed.child("stage"))
    }
}

fn scenes() -> impl Iterator<Item = &'static Scene> {
    CASES.iter().map(|case| &case.rendered.scene)
}

fn scenes_of(style: Style) -> impl Iterator<Item = &'static Scene> {
    scenes().filter(move |scene| scene.style == style)
}

fn categories() -> impl Iterator<Item = Category> {
    (0..Catalogue::builtin().categories.len()).map(Category)
}

/// The pose that a placement's bit stands for.
fn pose_of(scene: &Scene, category: Category, placement: usize) -> Pose {
    let yaws = Catalogue::builtin().categories[category.0].probe().yaws(&CONFIG);
    let grid_cells = scene.grid.cell_count();
    Pose { position: scene.grid.position(placement % grid_cells, scene.table), yaw: yaws[placement / grid_cells] }
}

#[test]
fn a_scene_is_the_same_on_any_number_of_threads() {
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        assert!(pool.install(|| Case::new(1, &CONFIG).rendered) == CASES[1].rendered);
    }
}

#[test]
fn a_record_comes_back_from_json_and_a_damaged_one_is_noticed() {
    let (scene, categories) = (&CASES[1].rendered.scene, categories().count());
    let mut read: Scene = serde_json::from_str(&serde_json::to_string(scene).unwrap()).unwrap();
    assert!(read == *scene && read.is_consistent(categories) && !read.is_consistent(categories + 1));
    read.grid.columns = 0;
    assert!(!read.is_consistent(categories));
}

#[test]
fn a_setting_out_of_range_is_named() {
    let (config, Case { structure, spec, seed, .. }) =
        (SceneConfig { grid_cells: [30, 20], ..CONFIG.clone() }, &CASES[0]);
    let error = RenderedScene::generate(Catalogue::builtin(), &config, structure, *spec, *seed).unwrap_err();
    assert!(error.to_string().contains("`sites`"), "{error}");
}
