//! The same cameras, written by each format's own rules, must put the same points on the same pixels.

use glam::{Mat3, Vec2};
use image::ImageEncoder;
use image::codecs::jpeg::JpegEncoder;
use worldflow_geometry::DepthMap;

use super::*;

const SIZE: Vec2 = Vec2::new(64.0, 48.0);
const POINTS: [Vec3; 3] = [Vec3::ZERO, Vec3::new(0.4, -0.3, 0.1), Vec3::new(-0.3, 0.35, -0.2)];
/// fx, fy, cx and cy, from the picture's corner.
const LENS: [f32; 4] = [50.0, 54.0, 33.0, 22.5];
/// k1, k2, p1, p2 and k3.
const RADIAL: [f32; 5] = [0.2, -0.1, 0.01, -0.02, 0.0];

/// From world to camera, with x right, y down and z ahead.
fn extrinsics() -> [(Quat, Vec3); 2] {
    [(Vec3::new(0.3, -0.5, 0.2), Vec3::new(0.1, 0.0, 2.0)), (Vec3::new(-2.0, 0.4, 1.0), Vec3::new(-0.1, 0.1, 1.8))]
        .map(|(axis, translation)| (Quat::from_scaled_axis(axis), translation))
}

fn poses() -> [Affine3A; 2] {
    extrinsics().map(|(rotation, translation)| Affine3A::from_rotation_translation(rotation, translation).inverse())
}

fn radial([fx, fy, cx, cy]: [f32; 4], [k1, k2, p1, p2, k3]: [f32; 5]) -> impl Fn(f32, f32) -> Vec2 {
    move |x, y| {
        let r2 = x * x + y * y;
        let factor = 1.0 + k1 * r2 + k2 * r2 * r2 + k3 * r2 * r2 * r2;
        let across = x * factor + 2.0 * p1 * x * y + p2 * (r2 + 2.0 * x * x);
        let down = y * factor + 2.0 * p2 * x * y + p1 * (r2 + 2.0 * y * y);
        Vec2::new(fx * across + cx, fy * down + cy)
    }
}

/// With a k1 of 0.1.
fn fisheye(x: f32, y: f32) -> Vec2 {
    let angle = x.hypot(y).atan();
    let factor = (angle + 0.1 * angle.powi(3)) / x.hypot(y);
    radial(LENS, [0.0; 5])(x * factor, y * factor)
}

#[track_caller]
fn assert_projects(views: &[ViewFiles], size: Vec2, is_metric: bool, pixel: impl Fn(f32, f32) -> Vec2) {
    assert_eq!(Vec::from_iter(views.iter().map(|view| &*view.label)), ["View 1", "View 2"]);
    for (view, (rotation, translation)) in views.iter().zip(extrinsics()) {
        let projection = view.camera.as_ref().unwrap().projection(size.x as u32, size.y as u32).unwrap();
        assert_eq!(projection.is_metric, is_metric);
        for point in POINTS {
            let local = rotation * point + translation;
            let expected = pixel(local.x / local.z, local.y / local.z);
            let found = projection.framed(projection.local(point.into())).unwrap() * size;
            assert!(found.distance(expected) < 1e-4 * size.x, "{found} is not {expected}");
        }
    }
}

fn metres(view: &ViewFiles) -> f32 {
    let (file, scale) = view.depth.as_ref().unwrap();
    (DepthMap::open(file, *scale).unwrap().at(Vec2::ZERO).unwrap() * 1000.0).round() / 1000.0
}

fn merged(mut fields: Value, more: &Value) -> Value {
    fields.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    fields
}

#[test]
fn a_capture_json_has_the_conventions_of_opencv() {
    let (folder, intrinsics) = (Folder::new(), json!([[50, 0, 32.5], [0, 54, 22], [0, 0, 1]]));
    let cameras = poses().map(|pose| json!({"intrinsics": intrinsics, "pose": pose_rows(pose), "distortion": RADIAL}));
    folder.text("desk.json", json!({"images": ["0.png", "1.png"], "cameras": cameras}));
    assert_projects(&folder.views("desk.json"), SIZE, true, radial(LENS, RADIAL));
}

#[test]
fn transforms_have_the_axes_of_opengl_and_a_scale_only_with_depth() {
    let folder = Folder::new();
    folder.picture("train/0.png").picture("train/1.png").depth("depth.png", 1500);
    let read = |shared: Value, own: Value| {
        let frames = [0, 1].map(|at| {
            let matrix = pose_rows(poses()[at]).map(|[x, y, z, position]| [x, -y, -z, position]);
            merged(json!({"file_path": format!(".\\train\\{at}"), "transform_matrix": matrix}), &own)
        });
        folder.text("transforms.json", merged(json!({"frames": frames}), &shared)).views("")
    };
    let plain = json!({"fl_x": 100, "fl_y": 108, "cx": 66, "cy": 45, "w": 128.0, "h": 96});
    let distorted = merged(json!({"k1": 0.2, "k2": -0.1, "p1": 0.01, "p2": -0.02, "is_fisheye": false}), &plain);
    assert_projects(&read(distorted.clone(), json!({})), SIZE, false, radial(LENS, RADIAL));
    assert_projects(&read(json!({"fl_x": 7}), distorted), SIZE, false, radial(LENS, RADIAL));
    let listed = json!({"distortion_params": [0.2, -0.1, 0, 0, 0.01, -0.02]});
    assert_projects(&read(listed, plain.clone()), SIZE, false, radial(LENS, RADIAL));
    for model in [json!({"camera_model": "OPENCV_FISHEYE", "k1": 0.1}), json!({"is_fisheye": true, "k1": 0.1})] {
        assert_projects(&read(model, plain.clone()), SIZE, false, fisheye);
    }
    let views = read(json!({"camera_angle_x": 2.0 * 0.64f32.atan()}), json!({"depth_file_path": "depth.png"}));
    assert_projects(&views, SIZE, true, radial([50.0, 50.0, 32.0, 24.0], [0.0; 5]));
    let scaled = read(merged(json!({"integer_depth_scale": 0.002}), &plain), json!({"depth_path": "depth.png"}));
    assert_eq!([metres(&views[0]), metres(&scaled[1])], [1.5, 3.0]);
}

/// Writes it as binary in `sparse/0` and as text in `text`, with the second image first.
fn colmap_model(folder: &Folder, (id, model): (u32, &str), parameters: &[f32]) {
    let doubles = |numbers: &[f32]| Vec::from_iter(numbers.iter().flat_map(|&one| f64::from(one).to_le_bytes()));
    let words = |numbers: &[f32]| Vec::from_iter(numbers.iter().map(f32::to_string)).join(" ");
    let (short, long) = (|one: u32| one.to_le_bytes().to_vec(), |one: u64| one.to_le_bytes().to_vec());
    folder.bytes(
        "sparse/0/cameras.bin",
        &[long(1), short(7), short(id), long(64), long(48), doubles(parameters)].concat(),
    );
    folder.text("text/cameras.txt", format!("# Cameras\n7 {model} 64 48 {}\n", words(parameters)));
    let (mut binary, mut text) = (long(2), "# Images\n".to_owned());
    for at in [1, 0] {
        let ((q, t), name) = (extrinsics()[at], format!("my desk {at}.jpg"));
        let (pose, points) = ([q.w, q.x, q.y, q.z, t.x, t.y, t.z], 4 * at);
        let head = [short(at as u32), doubles(&pose), short(7), format!("{name}\0").into_bytes(), long(points as u64)];
        binary.extend(head.concat().into_iter().chain(vec![0; 24 * points]));
        text += &format!("{at} {} 7 {name}\n{}\n", words(&pose), "1.5 2.5 -1 ".repeat(points));
    }
    folder.bytes("sparse/0/images.bin", &binary).text("text/images.txt", text);
}

#[test]
fn a_colmap_model_is_read_alike_from_either_kind_of_file_and_any_of_its_folders() {
    let folder = Folder::new();
    folder.picture("images/my desk 0.jpg").picture("images/my desk 1.jpg").bytes("sparse/0/rigs.bin", &[0; 8]);
    let check = |model, parameters: &[f32], pixel: &dyn Fn(f32, f32) -> Vec2| {
        colmap_model(&folder, model, parameters);
        for path in ["", "sparse", "sparse/0", "sparse/0/rigs.bin", "text", "text/cameras.txt"] {
            assert_projects(&folder.views(path), SIZE, false, pixel);
        }
    };
    let square = [50.0, 50.0, 33.0, 22.5];
    check((0, "SIMPLE_PINHOLE"), &square[1..], &radial(square, [0.0; 5]));
    check((1, "PINHOLE"), &LENS, &radial(LENS, [0.0; 5]));
    check((2, "SIMPLE_RADIAL"), &[50.0, 33.0, 22.5, 0.2], &radial(square, [0.2, 0.0, 0.0, 0.0, 0.0]));
    check((4, "OPENCV"), &[&LENS, &RADIAL[..4]].concat(), &radial(LENS, RADIAL));
    check((5, "OPENCV_FISHEYE"), &[LENS, [0.1, 0.0, 0.0, 0.0]].concat(), &fisheye);
}

#[test]
fn a_camera_is_turned_with_a_picture_that_exif_turns() {
    let (folder, turned) = (Folder::new(), Vec2::new(SIZE.y, SIZE.x));
    colmap_model(&folder, (4, "OPENCV"), &[&LENS, &RADIAL[..4]].concat());
    let check = |orientation: u8, size, upright: fn(Vec2) -> Vec2| {
        let mut jpeg = Vec::new();
        let mut encoder = JpegEncoder::new(&mut jpeg);
        let exif = [&b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0"[..], &[orientation], &[0; 7]].concat();
        encoder.set_exif_metadata(exif).unwrap();
        encoder.write_image(&[0; 64 * 48 * 3], 64, 48, image::ExtendedColorType::Rgb8).unwrap();
        folder.bytes("images/my desk 0.jpg", &jpeg).bytes("images/my desk 1.jpg", &jpeg);
        assert_projects(&folder.views(""), size, false, |x, y| upright(radial(LENS, RADIAL)(x, y)));
    };
    check(6, turned, |pixel| Vec2::new(SIZE.y - pixel.y, pixel.x));
    check(3, SIZE, |pixel| SIZE - pixel);
    check(8, turned, |pixel| Vec2::new(pixel.y, SIZE.x - pixel.x));
}

#[test]
fn a_bop_scene_is_in_millimetres_and_gives_one_frame_without_poses() {
    let folder = Folder::new();
    folder.picture("rgb/000002.png").picture("gray/000010.tif").depth("depth/000002.png", 15000);
    let plain = json!({"cam_K": [50, 0, 32.5, 0, 54, 22, 0, 0, 1], "depth_scale": 0.1});
    let [first, second] = extrinsics().map(|(rotation, translation)| {
        let rows = Mat3::from_quat(rotation).transpose().to_cols_array();
        merged(json!({"cam_R_w2c": rows, "cam_t_w2c": translation * 1000.0}), &plain)
    });
    let views = folder.text("scene_camera.json", json!({"10": second, "2": first, "3": first})).views("");
    assert_projects(&views, SIZE, true, radial(LENS, [0.0; 5]));
    assert_eq!(metres(&views[0]), 1.5);

    let (capture, notices) = folder.text("scene_camera.json", json!({"10": plain, "2": plain})).open("", None).unwrap();
    assert_eq!(names(&capture.views), ["000002"]);
    assert_eq!(capture.views[0].camera.as_ref().unwrap().pose(), Ok(Affine3A::IDENTITY));
    assert!(notices.contains("only one frame"), "{notices}");
}

#[test]
fn a_tum_sequence_has_interpolated_poses_the_nearest_depth_and_the_intrinsics_of_its_sensor() {
    const START: f64 = 1305031450.0;
    let (folder, size) = (Folder::new(), Vec2::new(640.0, 480.0));
    folder.picture("rgb/0.png").picture("rgb/1.png").depth("near.png", 7500).depth("far.png", 1);
    let list = |files: &[(f64, &str)]| {
        String::from_iter(files.iter().map(|(time, name)| format!("{} {name}\n", START + time)))
    };
    let images = list(&[(0.0, "rgb/0.png"), (1.0, "rgb/1.png"), (0.5, "rgb/1.png")]);
    folder.text("depth.txt", list(&[(-0.015, "far.png"), (0.01, "near.png"), (0.5, "far.png"), (0.99, "near.png")]));
    let (capture, notices) = folder.text("rgb.txt", &images).open("", None).unwrap();
    assert!(capture.views.len() == 1 && notices.contains("no groundtruth.txt"), "{notices}");

    let lines = poses().into_iter().zip([0.0, 1.0]).flat_map(|(pose, time)| {
        [-0.01, 0.03].map(|offset: f32| {
            let q = Quat::from_mat3a(&pose.matrix3) * Quat::from_rotation_x(offset);
            let [x, y, z] = (pose.translation + offset).to_array();
            format!("{} {x} {y} {z} {} {} {} {}\n", START + time + f64::from(offset), q.x, q.y, q.z, q.w)
        })
    });
    let views = folder.text("groundtruth.txt", String::from_iter(lines)).views("groundtruth.txt");
    assert_projects(&views, size, true, radial([525.0, 525.0, 320.0, 240.0], [0.0; 5]));
    assert_eq!(metres(&views[0]), 1.5);
    let views = folder.text("rgb.txt", format!("# file: 'rgbd_dataset_freiburg1_desk.bag'\n{images}")).views("");
    assert_projects(
        &views,
        size,
        true,
        radial([517.3, 516.5, 319.1, 255.8], [0.2624, -0.9531, -0.0054, 0.0026, 1.1633]),
    );
}
