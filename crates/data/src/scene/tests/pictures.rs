//! Layouts, cameras and pictures agree with the record.

use glam::Vec3A;

use super::*;
use crate::scene::camera::{Camera, CameraOptics};
use crate::scene::render::Ray;

#[test]
fn things_rest_on_the_table_and_none_is_above_another() {
    for case in CASES.iter() {
        let (scene, layout) = (&case.rendered.scene, case.layout());
        assert_eq!(scene.objects.len(), case.spec.density.objects());
        assert!((1..=3).contains(&scene.occluders.len()));
        for (index, prop) in layout.props().enumerate() {
            assert!(prop.body.mesh.bounds().0.z.abs() < 1e-5);
            for corner in prop.body.mesh.corners().step_by(7) {
                assert!(corner.truncate().abs().cmple(scene.table.half() + 0.005).all());
                let plumb_line = Ray::new(corner.with_z(1.0).into(), Vec3A::NEG_Z);
                assert!(
                    layout.props().enumerate().all(|(other, prop)| other == index || !prop.body.blocks(&plumb_line))
                );
            }
        }
    }
}

#[test]
fn depth_and_mask_put_each_object_where_the_record_says() {
    for RenderedScene { scene, frames } in CASES.iter().map(|case| &case.rendered) {
        for (view, frame) in scene.views.iter().zip(frames) {
            let camera = view.camera;
            let mut pixels = vec![0; scene.objects.len()];
            for (x, y, instance) in frame.mask.enumerate_pixels().filter(|(_, _, instance)| instance[0] > 0) {
                let index = usize::from(instance[0]) - 1;
                let offset = Vec2::new(x as f32, y as f32) + 0.5 - HALF_FRAME;
                let local = (offset / camera.focal_length).extend(1.0) * f32::from(frame.depth[(x, y)][0]) / 1000.0;
                let object = &scene.objects[index];
                let point =
                    object.pose.transform().inverse().transform_point3(camera.position + camera.rotation * local);
                let half = glam::Vec3::from(object.size) / 2.0;
                assert!((point - half.with_x(0.0).with_y(0.0)).abs().cmple(half + 0.001).all());
                pixels[index] += 1;
            }
            assert!(view.visibilities.iter().zip(pixels).all(|(seen, n)| seen.visible == n && n <= seen.outline));
        }
    }
}

#[test]
fn benchmark_cameras_show_the_whole_table_from_in_front_of_the_wall() {
    for scene in scenes_of(Style::Benchmark) {
        assert!(!scene.freestanding && scene.distractors.is_empty() && scene.bystanders.is_empty());
        for view in &scene.views {
            let projector = view.camera.projector();
            let outwards =
                |corner: Vec2| projector.pixel(projector.local(corner.extend(0.0).into())) / HALF_FRAME - 1.0;
            let reach = scene.table.corners().map(|corner| outwards(corner).abs().max_element());
            assert!((0.8..1.0).contains(&reach.into_iter().fold(0.0, f32::max)), "{reach:?}");
            assert!(view.camera.position.y < 0.0 && view.shows_front);
        }
    }
}

#[test]
fn randomised_cameras_come_close_crop_the_table_and_go_behind_it() {
    let views = || scenes_of(Style::Wild).flat_map(|scene| scene.views.iter().map(move |view| (scene, view)));
    assert!(views().any(|(_, view)| view.camera.position.length() < 0.7));
    assert!(views().any(|(scene, view)| view.camera.position.y > scene.table.depth / 2.0
        && view.visibilities.iter().any(|seen| seen.confirmed)));
    assert!(views().any(|(_, view)| 2 * view.framed.count_ones() < view.framed.len()));
    for (scene, view) in views().filter(|(_, view)| view.shows_front) {
        assert!(!scene.freestanding && 5 * view.framed.count_ones() > 4 * view.framed.len());
    }
}

#[test]
fn things_beside_the_table_and_of_no_category_show_but_do_not_count() {
    let (mut distractor_shows, mut bystander_shows) = (false, false);
    for case in CASES.iter().filter(|case| case.spec.style == Style::Wild) {
        let (RenderedScene { scene, frames }, layout) = (&case.rendered, case.layout());
        assert!(scene.bystanders.iter().all(|thing| thing.pose.position.abs().cmpgt(scene.table.half()).any()));
        let renderer = Renderer { catalogue: Catalogue::builtin(), config: &CONFIG, setup: &case.setup() };
        let shows_without = |fewer: TableLayout| {
            scene
                .views
                .iter()
                .zip(frames)
                .any(|(view, frame)| renderer.frame(&fewer, &view.camera).depth != frame.depth)
        };
        distractor_shows = distractor_shows || shows_without(TableLayout { distractors: Vec::new(), ..layout.clone() });
        bystander_shows = bystander_shows || shows_without(TableLayout { bystanders: Vec::new(), ..layout });
        assert!(frames.iter().all(|frame| frame.mask.iter().all(|&id| usize::from(id) <= case.spec.density.objects())));
    }
    assert!(distractor_shows && bystander_shows);
}

#[test]
fn optics_change_colours_and_leave_depth_and_mask_alone() {
    let case = &CASES[0];
    let (layout, renderer) =
        (case.layout(), Renderer { catalogue: Catalogue::builtin(), config: &CONFIG, setup: &case.setup() });
    let frame = |optics| renderer.frame(&layout, &Camera { optics, ..case.rendered.scene.views[0].camera });
    let plain = frame(CameraOptics::default());
    let dim = frame(CameraOptics { gain: glam::Vec3::splat(0.5), ..CameraOptics::default() });
    let soft = frame(CameraOptics { blur: 1.0, ..CameraOptics::default() });
    let brightness = |frame: &Frame| frame.colour.iter().map(|&level| u32::from(level)).sum::<u32>() as f32;
    let detail =
        |frame: &Frame| frame.colour.windows(4).map(|run| u32::from(run[0].abs_diff(run[3])).pow(2)).sum::<u32>();
    assert!((brightness(&dim) / brightness(&plain) - 0.5_f32.powf(1.0 / 2.2)).abs() < 0.02);
    assert!(2 * detail(&soft) < detail(&plain));
    assert!([dim, soft].iter().all(|other| other.depth == plain.depth && other.mask == plain.mask));

    let blurs: Vec<f32> = scenes().flat_map(|scene| &scene.views).map(|view| view.camera.optics.blur).collect();
    assert!(blurs.contains(&0.0) && blurs.iter().any(|&blur| blur > 0.5));
}

#[test]
fn only_domain_randomised_scenes_are_enlarged() {
    let config = SceneConfig { large_share: 1.0, views: 1, ..CONFIG.clone() };
    let sizes = [0, 1].map(|index| Case::new(index, &config).rendered.frames[0].colour.dimensions());
    assert_eq!(sizes, [(128, 96), (256, 192)]);
}

#[test]
fn the_reference_tints_each_region_of_an_empty_table() {
    let config = SceneConfig { width: 320, height: 256, ..CONFIG.clone() };
    let Case { structure, rendered: RenderedScene { scene, .. }, .. } = Case::new(0, &config);
    let reference = scene.reference(&config, &structure).unwrap();
    let projector = scene.views[reference.view].camera.projector();
    let [front_left, front_right, back_left, back_right] = scene.table.corners().map(|corner| {
        let pixel = projector.pixel(projector.local((corner * 0.92).extend(0.0).into())).as_uvec2();
        reference.frame.colour[(pixel.x, pixel.y)].0
    });
    // Red, yellow, blue and green.
    assert!(front_left[0] > back_left[0].max(back_right[0]) && front_right[1] > front_left[1]);
    assert!(back_left[2] > back_right[2] && back_right[1] > back_left[1]);
    assert!(reference.frame.mask.iter().all(|&id| id == 0));

    let freestanding = CASES.iter().find(|case| case.rendered.scene.freestanding).unwrap();
    assert!(freestanding.rendered.scene.reference(&CONFIG, &freestanding.structure).is_none());
}

#[test]
fn a_views_placement_and_feet_agree_with_its_camera() {
    let placed = scenes()
        .flat_map(|scene| (0..VIEWS).filter_map(move |view| Some((scene, view, scene.table_homography(view)?))));
    let mut checked = 0;
    for (scene, view, to_image) in placed {
        let camera = scene.views[view].camera;
        for (number, object) in scene.objects.iter().enumerate() {
            let pixel = camera.projector().pixel(camera.projector().local(object.pose.position.extend(0.0).into()));
            let point = to_image * (object.pose.position / scene.table.half()).extend(1.0);
            assert!(
                [scene.ground_point(view, number), point.truncate() / point.z].iter().all(|share| (share
                    * 2.0
                    * HALF_FRAME)
                    .distance(pixel)
                    < 0.1)
            );
            checked += 1;
        }
        assert!(
            (0..scene.grid.cell_count())
                .all(|grid_cell| scene.cell_at(scene.grid.position(grid_cell, scene.table) / scene.table.half())
                    == grid_cell)
        );
    }
    assert!(checked > 100);
}
