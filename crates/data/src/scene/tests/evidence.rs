//! The laws of measured evidence, in scenes of both styles.

use rand::seq::{IteratorRandom, SliceRandom};
use worldflow_reason::evidence::Region;

use super::*;
use crate::scene::footprint::Footprint;
use crate::scene::record::PlacementGrid;

#[test]
fn the_true_count_lies_in_every_interval() {
    for scene in scenes() {
        for (views, category) in
            ViewSet::lattice(VIEWS).into_iter().flat_map(|views| categories().map(move |c| (views, c)))
        {
            for (region, tally) in Region::ALL.into_iter().zip(scene.tallies(views, category)) {
                let truth = scene.objects.iter().filter(|o| o.category == category && o.region == region).count();
                assert!(
                    tally.confirmed == truth || (tally.confirmed < truth && tally.hidden_space != HiddenSpace::Nowhere)
                );
            }
        }
    }
}

#[test]
fn a_real_object_that_the_grid_misses_keeps_its_count_open() {
    let (coarse, mut missed) = (SceneConfig { grid_cells: [4, 4], ..CONFIG.clone() }, 0);
    for scene in (0..4).map(|index| Case::new(index, &coarse).rendered.scene) {
        for (index, object) in scene.objects.iter().enumerate() {
            for views in (0..VIEWS).filter(|&view| !scene.confirms(view, index)).map(ViewSet::single) {
                let hidden_space = scene.tallies(views, object.category)[object.region as usize].hidden_space;
                assert!(hidden_space != HiddenSpace::Nowhere && !scene.coverage(views).complete);
                missed += usize::from(hidden_space == HiddenSpace::RealPoseOnly);
            }
        }
    }
    assert!(missed > 0);
}

#[test]
fn one_or_two_hidden_cells_of_the_default_grid_are_a_sliver_and_keep_the_count_open() {
    let mut scene =
        Scene { objects: vec![], grid: PlacementGrid { columns: 48, rows: 32 }, ..CASES[0].rendered.scene.clone() };
    let hidden_space = [0, 1, 2, 3].map(|grid_cells| {
        scene.views[0].hidden[0] = (0..48 * 32).map(|grid_cell| grid_cell < grid_cells).collect();
        scene.tallies(ViewSet::single(0), Category(0))[0].hidden_space
    });
    assert_eq!(hidden_space, [HiddenSpace::Nowhere, HiddenSpace::Sliver, HiddenSpace::Sliver, HiddenSpace::Placement]);
}

#[test]
fn another_view_never_weakens_the_evidence() {
    for scene in scenes() {
        for views in ViewSet::lattice(VIEWS) {
            for more in (0..VIEWS).map(|view| views.with(view)) {
                for category in categories() {
                    let mut pairs = scene.tallies(views, category).into_iter().zip(scene.tallies(more, category));
                    assert!(
                        pairs.all(|(old, new)| new.confirmed >= old.confirmed && new.hidden_space <= old.hidden_space)
                    );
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
        let sets: Vec<ViewSet> = ViewSet::lattice(VIEWS).into_iter().filter(|views| views.len() == size).collect();
        let counts = scenes_of(Style::Benchmark).flat_map(|scene| {
            sets.iter().flat_map(move |&views| categories().map(move |category| scene.tallies(views, category)))
        });
        let closed: Vec<bool> =
            counts.map(|count| count.iter().all(|tally| tally.hidden_space == HiddenSpace::Nowhere)).collect();
        closed.iter().filter(|&&closed| closed).count() as f32 / closed.len() as f32
    };
    let share = (1..=5).map(closed_share).sum::<f32>() / 5.0;
    assert!((1.0 / 3.0..2.0 / 3.0).contains(&share), "{share}");
}

#[test]
fn a_region_and_a_cell_are_open_where_a_placement_is_hidden_from_every_view() {
    for case in &CASES[..4] {
        let (scene, layout) = (&case.rendered.scene, case.layout());
        for views in ViewSet::lattice(3) {
            let confirmed = |object: &usize| views.iter().any(|view| scene.confirms(view, *object));
            let mut open_cells = [false; 16];
            for category in categories() {
                let probe = Catalogue::builtin().categories[category.0].probe();
                let poses: Vec<Pose> = (0..scene.views[0].hidden[category.0].len())
                    .filter(|&placement| views.iter().all(|view| scene.views[view].hidden[category.0].get(placement)))
                    .map(|placement| pose_of(scene, category, placement))
                    .collect();
                for (region, tally) in Region::ALL.into_iter().zip(scene.tallies(views, category)) {
                    assert_eq!(
                        tally.hidden_space >= HiddenSpace::Sliver,
                        poses.iter().any(|pose| pose.region() == region)
                    );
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
    for (index, case) in CASES.iter().enumerate().take(6) {
        let (scene, renderer) = (&case.rendered.scene, Renderer { catalogue, config: &CONFIG, setup: &case.setup() });
        let (layout, view) = (case.layout(), &scene.views[index % VIEWS]);
        for (category, hidden) in
            categories().skip(index % 2).step_by(2).flat_map(|category| [(category, false), (category, true)])
        {
            let (kind, bits) = (&catalogue.categories[category.0], &view.hidden[category.0]);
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
            probed.objects.push((category, Prop::new(kind, 0, asset, pose)));
            let seen =
                renderer.visibilities(&probed, &view.camera, &renderer.frame(&probed, &view.camera)).pop().unwrap();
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
fn the_order_of_cameras_and_their_repeats_change_nothing() {
    let mut rng = Seed::new(5).rng();
    for case in &CASES[..4] {
        let scene = &case.rendered.scene;
        let mut order = [0, 1, 2, 0, 2];
        order.shuffle(&mut rng);
        let renderer = Renderer { catalogue: Catalogue::builtin(), config: &CONFIG, setup: &case.setup() };
        let again = renderer.render_and_measure(&case.layout(), &order.map(|view| scene.views[view].camera)).scene;
        for views in ViewSet::lattice(order.len()) {
            let distinct: ViewSet = views.iter().map(|view| order[view]).collect();
            assert!(categories().all(|category| again.tallies(views, category) == scene.tallies(distinct, category)));
            assert_eq!(again.coverage(views), scene.coverage(distinct));
        }
    }
}

#[test]
fn blind_spots_outside_the_frame_are_told_from_occluded_ones() {
    let (mut outside, mut occluded) = (0, 0);
    for (scene, index) in scenes().flat_map(|scene| (0..VIEWS).map(move |view| (scene, view))) {
        let (camera, views) = (scene.views[index].camera, ViewSet::single(index));
        let map = scene.hidden_map(views, Category(0));
        for (grid_cell, &state) in map.iter().enumerate() {
            let point = scene.grid.position(grid_cell, scene.table).extend(0.0);
            let local = camera.rotation.inverse() * (point - camera.position);
            let beyond = (local.truncate().abs() / local.z * camera.focal_length - HALF_FRAME).max_element();
            let headroom = 0.08 * camera.focal_length / local.z;
            assert!(state != CellState::Occluded || (local.z > 0.0 && beyond < 0.01));
            assert!(state != CellState::OutOfFrame || local.z < 0.1 || beyond > -headroom);
        }
        let grid_cells = |wanted| map.iter().filter(|&&state| state == wanted).count();
        let (out, within) = (grid_cells(CellState::OutOfFrame), grid_cells(CellState::Occluded));
        assert_eq!(scene.out_of_frame_share(views, Category(0)), out as f32 / (out + within).max(1) as f32);
        (outside, occluded) = (outside + out, occluded + within);
    }
    assert!(outside > 100 && occluded > 100, "{outside} {occluded}");
}
