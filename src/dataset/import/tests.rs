use glam::{Affine3A, Mat4, Quat, Vec2, Vec3};
use image::{GrayImage, Luma, RgbImage};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;
use crate::dataset::Dataset;
use crate::dataset::tests::small_data;
use crate::evidence::{Category, ViewSet};
use crate::scene::{Depth, SiteState};
use crate::surface::plane::{self, SITES, TABLE};

/// It holds `a.png` and `b.png`, and `mask.png`, which has the values 0 and 700.
fn desk() -> TempDir {
    let desk = tempfile::tempdir().unwrap();
    for name in ["a.png", "b.png"] {
        RgbImage::new(8, 4).save(desk.path().join(name)).unwrap();
    }
    Depth::from_fn(8, 4, |x, _| Luma([if x < 2 { 700 } else { 0 }])).save(desk.path().join("mask.png")).unwrap();
    desk
}

fn imported(desk: &TempDir, rows: &[Value]) -> Result<Dataset> {
    let text = String::from_iter(rows.iter().map(|row| format!("{row}\r\n\r\n")));
    std::fs::write(desk.path().join(QUESTIONS_FILE), format!("\u{feff}{text}")).unwrap();
    import(desk, desk.path().join("out"), &|_| ()).and_then(|()| Dataset::open(desk.path().join("out")))
}

#[test]
fn rows_on_the_same_pictures_share_them_wherever_they_stand() {
    let row = |number: usize| json!({"images": [(["a.png", "b.png"][number % 2])], "question": "How many?", "answer": number});
    let held_out = json!({"images": ["a.png"], "question": "Any?", "answer": true, "split": "dev"});
    let desk = desk();
    let dataset = imported(&desk, &Vec::from_iter((0..18).map(row).chain([held_out]))).unwrap();
    let answers = |split, index| {
        Vec::from_iter(dataset.dialogue(split, index).unwrap().exchanges.into_iter().map(|one| one.answer)).join(" ")
    };
    assert_eq!(
        [0, 1, 2, 3].map(|index| answers(Split::Train, index)),
        ["0 2 4 6 8 10 12 14", "1 3 5 7 9 11 13 15", "16", "17"]
    );
    assert_eq!((answers(Split::Dev, 0), dataset.picture_count(Split::Train)), ("true".into(), 2));
}

#[test]
fn a_mask_of_any_ids_is_stored_by_the_places_of_its_objects() {
    let objects = json!([{"id": 3, "category": "knife"}, {"id": 700, "category": "peach"}]);
    let desk = desk();
    let dataset =
        imported(&desk, &[json!({"images": ["a.png", "b.png"], "masks": [null, "mask.png"], "objects": objects})]);
    let dataset = dataset.unwrap();
    let photo = dataset.marked(Split::Train, 0).unwrap();
    assert_eq!(dataset.mask(&photo.image).unwrap(), GrayImage::from_fn(8, 4, |x, _| Luma([if x < 2 { 2 } else { 0 }])));
    assert_eq!(dataset.capture(Split::Train, 0).unwrap().images, [photo.image]);
    assert_eq!(Vec::from_iter(dataset.nouns().iter().map(|noun| &*noun.plural)), ["knives", "peaches"]);
}

#[test]
fn every_bad_row_is_named_with_its_fault_and_nothing_is_written() {
    let camera = |pose: Mat4| json!([{"intrinsics": [[9, 0, 4], [0, 9, 2], [0, 0, 1]], "pose": pose.transpose().to_cols_array_2d()}]);
    let (above, table) = (Mat4::from_translation(Vec3::Z), json!([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]));
    let pear = |id: u16| json!([{"id": id, "category": "pear"}]);
    let cases = [
        (json!({"images": null}), "no `images`"),
        (json!({"images": "a.png"}), "`images`: invalid type"),
        (json!({"images": []}), "0 views"),
        (json!({"images": ["gone.png"]}), "gone.png"),
        (json!({"images": [QUESTIONS_FILE]}), "is no JPEG"),
        (json!({"answer": " "}), "has no `answer`"),
        (json!({"answer": {}}), "`answer`: it must be text"),
        (json!({"question": null, "answer": null}), "it needs a `question`"),
        (json!({"id": "line-1"}), "line 1 has the id"),
        (json!({"labels": ["A", "B"]}), "different `labels`"),
        (json!({"split": "val"}), "`split`: unknown variant"),
        (json!({"masks": ["mask.png"]}), "need `objects`"),
        (json!({"masks": [], "objects": pear(700)}), "1 images and 0 `masks`"),
        (json!({"masks": ["mask.png"], "objects": pear(1)}), "the value 700"),
        (json!({"masks": ["mask.png"], "objects": pear(0)}), "above 0"),
        (json!({"masks": ["b.png"], "objects": pear(1)}), "no instance mask"),
        (json!({"masks": ["small.png"], "objects": pear(1)}), "2 by 2 pixels"),
        (json!({"masks": ["mask.png"], "objects": [{"id": 700, "category": "Pear"}]}), "letters a to z"),
        (json!({"cameras": camera(above * 2.0), "table": table}), "`pose` is not"),
        (json!({"cameras": camera(above.inverse()), "table": table}), "under the table"),
        (json!({"cameras": camera(above), "table": table, "depths": ["b.png"]}), "no depth map"),
    ];
    let row = |change: &Value| {
        let mut row = json!({"images": ["a.png"], "question": "Any?", "answer": "no"});
        row.as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
        row
    };
    let desk = desk();
    GrayImage::new(2, 2).save(desk.path().join("small.png")).unwrap();
    let rows = Vec::from_iter([row(&json!({}))].into_iter().chain(cases.iter().map(|case| row(&case.0))));
    let error = imported(&desk, &rows).unwrap_err().to_string();
    assert_eq!(error.lines().count(), 1 + cases.len(), "{error}");
    for ((line, (_, fault)), number) in error.lines().skip(1).zip(cases).zip((3..).step_by(2)) {
        assert!(line.starts_with(&format!("  line {number}: ")) && line.contains(fault), "{line}");
    }
    assert!(!desk.path().join("out").exists());
}

/// The renderer knows each answer from the meshes. The import gets only pictures, and cameras in another frame.
#[test]
fn cameras_and_depth_give_the_table_the_feet_and_the_hidden_space_that_the_renderer_knows() {
    let (data, desk) = (small_data(), desk());
    let generated = Dataset::open(&data).unwrap();
    let world =
        Affine3A::from_rotation_translation(Quat::from_scaled_axis(Vec3::new(0.3, -1.0, 2.0)), Vec3::splat(4.0));
    let records =
        Vec::from_iter((0..generated.scene_count(Split::Test)).map(|at| generated.scene(Split::Test, at).unwrap()));
    let views =
        Vec::from_iter(records.iter().flat_map(|record| (0..record.images.len()).map(move |view| (record, view))));
    let rows = views.iter().map(|&(record, view)| {
        let (key, camera, table) = (&record.images[view], record.scene.views[view].camera, record.scene.table);
        generated.image(key).unwrap().save(desk.path().join(key.colour_file())).unwrap();
        generated.depth(key).unwrap().save(desk.path().join(key.depth_file())).unwrap();
        let pose = Mat4::from(world * Affine3A::from_rotation_translation(camera.rotation, camera.position));
        let (focal, [x, y]) = (camera.focal_length, [camera.width, camera.height].map(|side| side as f32 / 2.0));
        let corner = |(x, y): (f32, f32)| world.transform_point3(Vec3::new(x * table.width, y * table.depth, 0.0));
        json!({
            "images": [key.colour_file()],
            "depths": [key.depth_file()],
            "cameras": [{"intrinsics": [[focal, 0, x], [0, focal, y], [0, 0, 1]], "pose": pose.transpose().to_cols_array_2d()}],
            "table": ([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)].map(corner)),
        })
    });
    let dataset = imported(&desk, &Vec::from_iter(rows)).unwrap();

    let (mut misses, mut agreements) = (Vec::new(), [Vec::new(), Vec::new()]);
    for (index, &(record, view)) in views.iter().enumerate() {
        let (photo, scene) = (dataset.marked(Split::Train, index).unwrap(), &record.scene);
        let (vantage, depth) = (photo.vantage.unwrap(), dataset.depth(&photo.image).unwrap());
        assert!(vantage.projection().abs_diff_eq(scene.vantage(view).projection(), 1e-3));
        assert_eq!(vantage.frames_table(), scene.frames_table(view));

        let mask = generated.mask(&record.images[view]).unwrap();
        let size = Vec2::new(mask.width() as f32, mask.height() as f32);
        for object in (0..scene.objects.len()).filter(|&object| scene.confirms(view, object)) {
            let pixels = mask.enumerate_pixels().filter(|(.., id)| usize::from(id[0]) == object + 1);
            let foot = vantage.foot(pixels.map(|(x, y, _)| (Vec2::new(x as f32, y as f32) + 0.5) / size), &depth);
            misses.push(foot.unwrap().distance(scene.foot(view, object)));
        }
        let states = scene.hidden_map(ViewSet::single(view), Category(0));
        for point in (0..SITES).map(|site| plane::position(site) * 2.0 / TABLE) {
            let state = states[scene.site_at(point)];
            if let Some(hides) = vantage.hides(point, &depth).filter(|_| state != SiteState::Blocked) {
                agreements[usize::from(state != SiteState::RuledOut)].push(hides == (state != SiteState::RuledOut));
            }
        }
    }
    let miss = misses.iter().sum::<f32>() / misses.len() as f32;
    let shares = agreements.map(|all| all.iter().filter(|&&agrees| agrees).count() as f32 / all.len() as f32);
    assert!(miss < 0.02 && shares.iter().all(|&share| share > 0.7), "{miss} {shares:?}");
}
