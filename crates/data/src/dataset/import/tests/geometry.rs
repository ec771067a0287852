//! Cameras and depth, against what the renderer knows.

use glam::{Affine3A, Mat3, Quat, Vec2};
use worldflow_geometry::plane;
use worldflow_geometry::plane::{GRID_CELLS, TABLE};
use worldflow_reason::evidence::{Category, ViewSet};

use super::*;
use crate::dataset::SceneRecord;
use crate::dataset::testing::small_data;
use crate::scene::CellState;

/// One view, as a user would describe it.
#[derive(Clone)]
struct Described {
    /// From the corner of the picture, as the renderer has them.
    intrinsics: Mat3,
    pose: Mat4,
    depth: Option<Depth>,
    depth_scale: Option<f32>,
    size: Option<[u32; 2]>,
}

/// A row for each view of `records`, in a `world` of other axes, after a `change`.
fn rows(
    desk: &TempDir,
    data: &Dataset,
    records: &[SceneRecord],
    world: Affine3A,
    change: fn(&mut Described),
) -> Vec<Value> {
    let row = |(record, view): (&SceneRecord, usize)| {
        let (key, camera, table) = (&record.images[view], record.scene.views[view].camera, record.scene.table);
        let (focal, [x, y]) = (camera.focal_length, [camera.width, camera.height].map(|side| side as f32 / 2.0));
        let mut own = Described {
            intrinsics: Mat3::from_cols_array(&[focal, 0.0, 0.0, 0.0, focal, 0.0, x, y, 1.0]),
            pose: Mat4::from(world * Affine3A::from_rotation_translation(camera.rotation, camera.position)),
            depth: Some(data.depth(key).unwrap()),
            depth_scale: None,
            size: None,
        };
        change(&mut own);
        data.image(key).unwrap().save(desk.path().join(key.colour_file())).unwrap();
        own.depth.iter().for_each(|depth| depth.save(desk.path().join(key.depth_file())).unwrap());
        let corner = |(x, y): (f32, f32)| world.transform_point3(Vec3::new(x * table.width, y * table.depth, 0.0));
        json!({
            "images": [key.colour_file()],
            "depths": [own.depth.map(|_| key.depth_file())],
            "depth_scale": own.depth_scale,
            "cameras": [{
                "intrinsics": (Mat3::from_translation(Vec2::splat(-0.5)) * own.intrinsics).transpose().to_cols_array_2d(),
                "pose": own.pose.transpose().to_cols_array_2d(),
                "width": own.size.map(|size| size[0]),
                "height": own.size.map(|size| size[1]),
            }],
            "table": ([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)].map(corner)),
        })
    };
    views(records).map(row).collect()
}

fn views(records: &[SceneRecord]) -> impl Iterator<Item = (&SceneRecord, usize)> {
    records.iter().flat_map(|record| (0..record.images.len()).map(move |view| (record, view)))
}

fn scenes(data: &Dataset, split: Split) -> Vec<SceneRecord> {
    (0..data.scene_count(split)).map(|at| data.scene(split, at).unwrap()).collect()
}

fn tilted() -> Affine3A {
    Affine3A::from_rotation_translation(Quat::from_scaled_axis(Vec3::new(0.3, -1.0, 2.0)), Vec3::splat(4.0))
}

fn scale_depth(own: &mut Described, factor: f32) {
    own.depth
        .iter_mut()
        .flat_map(|depth| depth.iter_mut())
        .for_each(|one| *one = (f32::from(*one) * factor).round() as u16);
}

fn scale_intrinsics(own: &mut Described, factor: f32) {
    own.intrinsics = Mat3::from_scale(Vec2::splat(factor)) * own.intrinsics;
}

#[test]
fn each_usual_mistake_is_refused_by_its_name_and_no_sound_view_is() {
    const OPENGL: Mat4 = Mat4::from_diagonal(glam::Vec4::new(1.0, -1.0, -1.0, 1.0));
    type Case = (fn(&mut Described), Option<&'static str>);
    let cases: [Case; 15] = [
        (|_| (), None),
        (|own| own.depth = None, None),
        (|own| own.depth = own.depth.take().map(|depth| Depth::from_fn(32, 32, |x, y| depth[(2 * x, 2 * y)])), None),
        (|own| (_, own.depth_scale) = (scale_depth(own, 5.0), Some(5000.0)), None),
        (|own| (_, own.size) = (scale_intrinsics(own, 2.0), Some([128, 128])), None),
        (|own| own.pose *= OPENGL, Some("has OpenGL's axes")),
        (|own| (own.pose, own.depth) = (own.pose * OPENGL, None), Some("has OpenGL's axes")),
        (|own| own.pose = own.pose.inverse(), Some("is world to camera;")),
        (|own| (own.pose, own.depth) = (own.pose.inverse(), None), Some("is world to camera;")),
        (|own| own.pose.w_axis = (own.pose.w_axis.truncate() * 1000.0).extend(1.0), Some("not millimetres")),
        (|own| scale_depth(own, 10.0), Some("set `depth_scale`")),
        (|own| scale_depth(own, 0.001), Some("in metres")),
        (|own| scale_intrinsics(own, 2.0), Some("another size")),
        (|own| scale_intrinsics(own, 0.75), Some("another size")),
        (|own| scale_intrinsics(own, 1.0 / 64.0), Some("normalised")),
    ];
    let data = small_data();
    let data = Dataset::open(&data).unwrap();
    let records = Split::ALL.map(|split| scenes(&data, split)).concat();
    for world in [Affine3A::IDENTITY, tilted()] {
        for (number, (change, cause)) in cases.into_iter().enumerate() {
            let desk = desk();
            let rows = rows(&desk, &data, &records, world, change);
            let refusal = imported(&desk, &rows).err().map(|error| error.to_string()).unwrap_or_default();
            match cause {
                None => assert_eq!(refusal, "", "case {number}"),
                Some(cause) => {
                    let named = refusal.lines().skip(1).filter(|line| line.contains(cause)).count();
                    // A wrong pose may show the table with either mistake undone, or with neither.
                    let ambiguous =
                        if cause.contains("world to camera") || cause.contains("OpenGL") { rows.len() / 10 } else { 0 };
                    assert!(named + ambiguous >= rows.len().min(NAMED), "case {number}: {refusal}");
                }
            }
        }
    }
}

/// The renderer knows each answer from the meshes. The import gets only pictures, and cameras in another frame.
#[test]
fn cameras_and_depth_give_the_table_the_feet_and_the_hidden_space_that_the_renderer_knows() {
    let (data, desk) = (small_data(), desk());
    let generated = Dataset::open(&data).unwrap();
    let records = scenes(&generated, Split::Test);
    let dataset = imported(&desk, &rows(&desk, &generated, &records, tilted(), |_| ())).unwrap();

    let (mut misses, mut agreements) = (Vec::new(), [Vec::new(), Vec::new()]);
    for (index, (record, view)) in views(&records).enumerate() {
        let (photo, scene) = (dataset.marked(Split::Train, index).unwrap(), &record.scene);
        let (table_camera, depth) = (photo.table_camera.unwrap(), dataset.depth(&photo.image).unwrap());
        assert!(table_camera.projection().abs_diff_eq(scene.table_camera(view).projection(), 1e-3));
        assert_eq!(table_camera.frames_table(), scene.frames_table(view));

        let mask = generated.mask(&record.images[view]).unwrap();
        let size = Vec2::new(mask.width() as f32, mask.height() as f32);
        for object in (0..scene.objects.len()).filter(|&object| scene.confirms(view, object)) {
            let pixels = mask.enumerate_pixels().filter(|(.., id)| usize::from(id[0]) == object + 1);
            let ground_point =
                table_camera.ground_point(pixels.map(|(x, y, _)| (Vec2::new(x as f32, y as f32) + 0.5) / size), &depth);
            misses.push(ground_point.unwrap().distance(scene.ground_point(view, object)));
        }
        let states = scene.hidden_map(ViewSet::single(view), Category(0));
        for point in (0..GRID_CELLS).map(|grid_cell| plane::position(grid_cell) * 2.0 / TABLE) {
            let state = states[scene.cell_at(point)];
            if let Some(hides) = table_camera.hides(point, &depth).filter(|_| state != CellState::Blocked) {
                agreements[usize::from(state != CellState::RuledOut)].push(hides == (state != CellState::RuledOut));
            }
        }
    }
    let miss = misses.iter().sum::<f32>() / misses.len() as f32;
    let shares = agreements.map(|all| all.iter().filter(|&&agrees| agrees).count() as f32 / all.len() as f32);
    assert!(miss < 0.02 && shares.iter().all(|&share| share > 0.7), "{miss} {shares:?}");
}
