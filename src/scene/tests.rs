//! Seeded properties of whole scenes, checked against the pictures and against brute force.

use std::sync::LazyLock;

use glam::{Vec2, Vec3A};
use obvhs::ray::Ray;
use rand::seq::IteratorRandom;

use super::footprint::Footprint;
use super::layout::Prop;
use super::record::Pose;
use super::*;
use crate::evidence::{Category, Region, ViewSet};

static CONFIG: LazyLock<SceneConfig> = LazyLock::new(|| SceneConfig {
    width: 128,
    height: 96,
    supersampling: 1,
    sites: [32, 20],
    orientations: 2,
    ..SceneConfig::default()
});

static SCENES: LazyLock<Vec<(Structure, RenderedScene)>> = LazyLock::new(|| (0..12).map(generate).collect());

fn generate(index: usize) -> (Structure, RenderedScene) {
    let structure = Structure::new([Pool::Training, Pool::HeldOut][index % 2], index / 2, Seed::new(1));
    let rendered = RenderedScene::generate(Catalogue::builtin(), &CONFIG, &structure, Seed::new(2).at(index)).unwrap();
    (structure, rendered)
}

fn scenes() -> impl Iterator<Item = &'static Scene> {
    SCENES.iter().map(|(_, rendered)| &rendered.scene)
}

fn categories() -> impl Iterator<Item = Category> {
    (0..Catalogue::builtin().categories().len()).map(Category)
}

/// The pose that a placement's bit stands for.
fn pose_of(scene: &Scene, category: Category, placement: usize) -> Pose {
    let yaws = Catalogue::builtin().categories()[category.0].probe().yaws(&CONFIG);
    let sites = scene.grid.sites();
    Pose { position: scene.grid.position(placement % sites, scene.table), yaw: yaws[placement / sites] }
}

#[test]
fn the_true_count_lies_in_every_interval() {
    for scene in scenes() {
        for (views, category) in ViewSet::lattice(5).into_iter().flat_map(|views| categories().map(move |c| (views, c)))
        {
            for (region, tally) in Region::ALL.into_iter().zip(scene.tallies(views, category)) {
                let truth = scene.objects.iter().filter(|o| o.category == category && o.region == region).count();
                assert!(tally.confirmed == truth || (tally.confirmed < truth && tally.hiding != Hiding::Nowhere));
            }
        }
    }
}

#[test]
fn a_real_object_that_the_grid_misses_keeps_its_count_open() {
    let (coarse, mut missed) = (SceneConfig { sites: [4, 4], ..CONFIG.clone() }, 0);
    for (index, (structure, _)) in SCENES.iter().enumerate().take(4) {
        let scene =
            RenderedScene::generate(Catalogue::builtin(), &coarse, structure, Seed::new(index as u64)).unwrap().scene;
        for (index, object) in scene.objects.iter().enumerate() {
            for views in (0..5).filter(|&view| !scene.confirms(view, index)).map(ViewSet::single) {
                let hiding = scene.tallies(views, object.category)[object.region as usize].hiding;
                assert!(hiding != Hiding::Nowhere && !scene.coverage(views).complete);
                missed += usize::from(hiding == Hiding::RealPoseOnly);
            }
        }
    }
    assert!(missed > 0);
}

#[test]
fn another_view_never_weakens_the_evidence() {
    for scene in scenes() {
        for views in ViewSet::lattice(5) {
            for more in (0..5).map(|view| views.with(view)) {
                for category in categories() {
                    let mut pairs = scene.tallies(views, category).into_iter().zip(scene.tallies(more, category));
                    assert!(pairs.all(|(old, new)| new.confirmed >= old.confirmed && new.hiding <= old.hiding));
                }
                let (old, new) = (scene.coverage(views), scene.coverage(more));
                assert!((0..16).all(|cell| new.cells[cell] >= old.cells[cell]) && new.complete >= old.complete);
            }
        }
    }
}

#[test]
fn between_a_third_and_two_thirds_of_counts_are_closed() {
    let closed_share = |size: usize| {
        let sets: Vec<ViewSet> = ViewSet::lattice(5).into_iter().filter(|views| views.len() == size).collect();
        let counts = scenes().flat_map(|scene| {
            sets.iter().flat_map(move |&views| categories().map(move |category| scene.tallies(views, category)))
        });
        let closed: Vec<bool> = counts.map(|count| count.iter().all(|tally| tally.hiding == Hiding::Nowhere)).collect();
        closed.iter().filter(|&&closed| closed).count() as f32 / closed.len() as f32
    };
    let share = (1..=5).map(closed_share).sum::<f32>() / 5.0;
    assert!((1.0 / 3.0..2.0 / 3.0).contains(&share), "{share}");
}

#[test]
fn a_region_and_a_cell_are_open_where_a_placement_is_hidden_from_every_view() {
    for scene in scenes().take(4) {
        let layout = Layout::of_scene(Catalogue::builtin(), scene).unwrap();
        for views in ViewSet::lattice(3) {
            let confirmed = |object: &usize| views.iter().any(|view| scene.confirms(view, *object));
            let mut open_cells = [false; 16];
            for category in categories() {
                let probe = Catalogue::builtin().categories()[category.0].probe();
                let poses: Vec<Pose> = (0..scene.views[0].hidden[category.0].len())
                    .filter(|&placement| views.iter().all(|view| scene.views[view].hidden[category.0].get(placement)))
                    .map(|placement| pose_of(scene, category, placement))
                    .collect();
                for (region, tally) in Region::ALL.into_iter().zip(scene.tallies(views, category)) {
                    assert_eq!(tally.hiding == Hiding::Placement, poses.iter().any(|pose| pose.region() == region));
                }
                for pose in poses {
                    let footprint = Footprint::new(&probe.asset, pose);
                    let known = (0..scene.objects.len()).filter(confirmed).map(|object| &layout.objects[object].1);
                    assert!(footprint.is_on(scene.table));
                    assert!(known.chain(&layout.occluders).all(|prop| !footprint.touches(&prop.footprint, 0.0)));
                    let cell = (pose.position / scene.table.half() * 2.0 + 2.0).as_uvec2();
                    open_cells[(cell.y * 4 + cell.x) as usize] = true;
                }
            }
            let coverage = scene.coverage(views);
            assert_eq!(std::array::from_fn(|cell| coverage.valid[cell] && coverage.cells[cell] < 1.0), open_cells);
            assert!(!(coverage.complete && open_cells.contains(&true)));
        }
    }
}

#[test]
fn a_placement_is_hidden_when_the_probe_rendered_there_goes_unconfirmed() {
    let (catalogue, mut rng) = (Catalogue::builtin(), Seed::new(3).rng());
    // How often the bit was clear and set, and how often the picture agreed with each.
    let (mut cases, mut agreed) = ([0; 2], [0; 2]);
    for (index, (structure, RenderedScene { scene, .. })) in SCENES.iter().enumerate() {
        let studio = Studio { catalogue, config: &CONFIG, structure };
        let (layout, view) = (Layout::of_scene(catalogue, scene).unwrap(), &scene.views[index % 5]);
        for (category, hidden) in categories().flat_map(|category| [(category, false), (category, true)]) {
            let (kind, bits) = (&catalogue.categories()[category.0], &view.hidden[category.0]);
            let asset = &kind.probe().asset;
            let fits = |pose: &Pose| {
                let footprint = Footprint::new(asset, *pose);
                footprint.is_on(scene.table) && layout.props().all(|prop| !footprint.touches(&prop.footprint, 0.0))
            };
            let placements = (0..bits.len()).filter(|&placement| bits.get(placement) == hidden);
            let Some(pose) = placements.map(|bit| pose_of(scene, category, bit)).filter(fits).choose(&mut rng) else {
                continue;
            };
            let mut probed = layout.clone();
            probed.objects.push((category, Prop::of_asset(kind, 0, asset.clone(), pose)));
            let seen = studio.sightings(&probed, &view.camera, &studio.frame(&probed, &view.camera)).pop().unwrap();
            cases[usize::from(hidden)] += 1;
            agreed[usize::from(hidden)] += u32::from(seen.confirmed != hidden);
            // The two may differ only close to the threshold.
            let excess = (seen.visible as f32 - CONFIG.pixels_to_confirm(seen.outline as f32)).abs();
            assert!(seen.confirmed != hidden || excess <= 3.0 + 0.1 * seen.outline as f32, "{} {seen:?}", kind.name);
        }
    }
    assert!((0..2).all(|bit| cases[bit] >= 50 && agreed[bit] * 10 >= cases[bit] * 9), "{agreed:?} of {cases:?}");
}

#[test]
fn things_rest_on_the_table_and_none_is_above_another() {
    for scene in scenes() {
        assert!([3, 6, 9].contains(&scene.objects.len()) && (1..=3).contains(&scene.occluders.len()));
        let layout = Layout::of_scene(Catalogue::builtin(), scene).unwrap();
        for (index, prop) in layout.props().enumerate() {
            assert!(prop.body.mesh.bounds().0.z.abs() < 1e-5);
            for corner in prop.body.mesh.corners().step_by(7) {
                assert!(corner.truncate().abs().cmple(scene.table.half() + 0.005).all());
                let plumb_line = Ray::new_inf(corner.with_z(1.0).into(), Vec3A::NEG_Z);
                assert!(
                    layout.props().enumerate().all(|(other, prop)| other == index || !prop.body.blocks(&plumb_line))
                );
            }
        }
    }
}

#[test]
fn depth_and_mask_put_each_object_where_the_record_says() {
    for (_, RenderedScene { scene, frames }) in SCENES.iter() {
        for (view, frame) in scene.views.iter().zip(frames) {
            let camera = view.camera;
            let mut pixels = vec![0; scene.objects.len()];
            for (x, y, instance) in frame.mask.enumerate_pixels().filter(|(_, _, instance)| instance[0] > 0) {
                let index = usize::from(instance[0]) - 1;
                let offset = Vec2::new(x as f32, y as f32) + 0.5 - Vec2::new(64.0, 48.0);
                let local = (offset / camera.focal_length).extend(1.0) * f32::from(frame.depth[(x, y)][0]) / 1000.0;
                let object = &scene.objects[index];
                let point =
                    object.pose.transform().inverse().transform_point3(camera.position + camera.rotation * local);
                let half = glam::Vec3::from(object.size) / 2.0;
                assert!((point - half.with_x(0.0).with_y(0.0)).abs().cmple(half + 0.001).all());
                pixels[index] += 1;
            }
            assert!(view.sightings.iter().zip(pixels).all(|(seen, n)| seen.visible == n && n <= seen.outline));
        }
    }
}

#[test]
fn every_camera_fills_its_frame_with_the_whole_table() {
    for (scene, view) in scenes().flat_map(|scene| scene.views.iter().map(move |view| (scene, view))) {
        let lens = view.camera.lens();
        let corners = [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)].map(|sign| {
            let corner = (Vec2::from(sign) * scene.table.half()).extend(0.0);
            (lens.pixel(lens.local(corner.into())) / Vec2::new(64.0, 48.0) - 1.0).abs().max_element()
        });
        assert!((0.9..1.0).contains(&corners.into_iter().fold(0.0, f32::max)), "{corners:?}");
        assert!(view.camera.position.y < 0.0);
    }
}

#[test]
fn a_scene_is_the_same_on_any_number_of_threads() {
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        assert!(pool.install(|| generate(1).1) == SCENES[1].1);
    }
}

#[test]
fn a_record_comes_back_from_json_and_a_damaged_one_is_noticed() {
    let (scene, categories) = (&SCENES[0].1.scene, categories().count());
    let mut read: Scene = serde_json::from_str(&serde_json::to_string(scene).unwrap()).unwrap();
    assert!(read == *scene && read.is_consistent(categories) && !read.is_consistent(categories + 1));
    read.grid.columns = 0;
    assert!(!read.is_consistent(categories));
}

#[test]
fn counterworlds_agree_in_the_base_view_and_differ_in_their_counts() {
    let config = SceneConfig { supersampling: 2, ..CONFIG.clone() };
    let group = |(structure, rendered): &(Structure, RenderedScene)| {
        Counterworlds::generate(Catalogue::builtin(), &config, structure, &rendered.scene, Seed::new(4))
    };
    let groups: Vec<Counterworlds> = SCENES[..4].iter().filter_map(group).collect();
    assert!(groups.len() >= 3);
    assert!(group(&SCENES[0]).is_none_or(|again| again == groups[0]));
    for Counterworlds { category, worlds, answers, compatible } in groups {
        assert!(answers.iter().any(|&answer| answer != answers[0]));
        let (first, base) = (&worlds[0], ViewSet::single(0));
        for (index, RenderedScene { scene, frames }) in worlds.iter().enumerate() {
            assert_eq!(scene.objects.iter().filter(|object| object.category == category).count(), answers[index]);
            assert!(frames.len() == 6 && frames[0] == first.frames[0]);
            assert!(categories().all(|any| scene.tallies(base, any) == first.scene.tallies(base, any)));
            assert_eq!(scene.coverage(base), first.scene.coverage(base));
            for (other, world) in worlds.iter().enumerate() {
                // A view that confirms an object rules out every world without it.
                let rules_out = |view: usize| {
                    let mut objects = scene.objects.iter().enumerate();
                    objects
                        .any(|(object, record)| scene.confirms(view, object) && !world.scene.objects.contains(record))
                };
                assert!((0..6).all(|view| !(rules_out(view) && compatible[index][view][other])));
                assert_eq!((0..6).all(|view| compatible[index][view][other]), index == other);
                assert!(compatible[index][0][other]);
            }
        }
    }
}

#[test]
fn no_family_is_both_trained_on_and_held_out() {
    let names = |pool| (0..8).map(|index| Structure::new(pool, index, Seed::new(1)).name).collect::<Vec<_>>();
    let held_out = names(Pool::HeldOut);
    assert!(names(Pool::Training).iter().all(|name| !held_out.contains(name)));
}

#[test]
fn a_setting_out_of_range_is_named() {
    let config = SceneConfig { sites: [30, 20], ..SceneConfig::default() };
    let error = RenderedScene::generate(Catalogue::builtin(), &config, &SCENES[0].0, Seed::new(0)).unwrap_err();
    assert!(error.to_string().contains("`sites`"), "{error}");
}
