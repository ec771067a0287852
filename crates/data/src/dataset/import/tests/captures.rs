//! Captures of other formats, lens distortion and poses without scale.

use glam::Vec2;
use image::Rgb;

use super::*;

/// Looks straight down from a height of 1.
const ABOVE: [[i32; 4]; 4] = [[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 1], [0, 0, 0, 1]];

#[test]
fn a_capture_alone_is_refused_with_rows_that_import_it() {
    let (desk, other) = (desk(), desk());
    let frame =
        json!({"file_path": "a.png", "transform_matrix": [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 40], [0, 0, 0, 1]]});
    std::fs::write(other.path().join("transforms.json"), json!({"fl_x": 9, "frames": [frame]}).to_string()).unwrap();
    let error = import(&other, desk.path().join("out"), &|_| ()).unwrap_err().to_string();
    let rows = Vec::from_iter(error.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()));
    let dataset = imported(&desk, &rows).unwrap();
    assert_eq!(dataset.dialogue(Split::Train, 0).unwrap().labels, ["View 1"]);
    assert!(dataset.marked(Split::Train, 0).unwrap().table_camera.unwrap().frames_table());
}

#[test]
fn a_distorted_picture_is_stored_as_its_table_camera_sees_it() {
    let (desk, middle) = (desk(), Vec2::new(32.0, 24.0));
    // In an ideal fisheye, the distance from the middle is the angle from the axis.
    let on_table = |x: u32, y: u32| {
        let offset = (Vec2::new(x as f32, y as f32) + 0.5 - middle) / 32.0;
        offset.normalize() * offset.length().tan()
    };
    let is_marked = |x, y| on_table(x, y).x > 0.75;
    let path = |name| desk.path().join(name);
    RgbImage::from_fn(64, 48, |x, y| Rgb([255 * u8::from(is_marked(x, y)); 3])).save(path("a.png")).unwrap();
    GrayImage::from_fn(64, 48, |x, y| Luma([is_marked(x, y).into()])).save(path("mask.png")).unwrap();
    Depth::from_fn(64, 48, |x, y| Luma([if is_marked(x, y) { 990 } else { 1000 }])).save(path("depth.png")).unwrap();
    let camera =
        json!({"intrinsics": [[32, 0, 31.5], [0, 32, 23.5], [0, 0, 1]], "pose": ABOVE, "fisheye": [0, 0, 0, 0]});
    let row = json!({
        "images": "a.png", "masks": "mask.png", "depths": "depth.png", "objects": [{"id": 1, "category": "mat"}],
        "cameras": [camera], "table": [[-1, -0.5, 0], [1, -0.5, 0], [1, 0.5, 0], [-1, 0.5, 0]],
    });
    let dataset = imported(&desk, &[row]).unwrap();
    let key = dataset.marked(Split::Train, 0).unwrap().image;
    let (colour, mask, depth) =
        (dataset.image(&key).unwrap(), dataset.mask(&key).unwrap(), dataset.depth(&key).unwrap());
    // A pinhole has the mark's straight edge at 32 + 0.75 * 32.
    for y in [2, 24, 45] {
        let at = |x: u32| (colour[(x, y)][0] > 127, mask[(x, y)][0], depth[(x, y)][0]);
        assert_eq!([at(54), at(57)], [(false, 0, 1000), (true, 1, 990)]);
    }
}

#[test]
fn geometry_that_says_nothing_is_passed_over() {
    let table = json!([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]);
    let rows = [
        json!({"images": "a.png", "question": "Any?", "answer": "no", "cameras": 7, "depths": "gone.png"}),
        json!({"images": "b.png", "question": "Any?", "answer": "no", "cameras": [null], "depths": "gone.png", "table": table}),
    ];
    let desk = desk();
    assert_eq!(imported(&desk, &rows).unwrap().picture_count(Split::Train), 2);
}
