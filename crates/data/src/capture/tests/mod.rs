mod conventions;
mod faults;

use std::sync::Mutex;

use glam::{Affine3A, Quat, Vec3};
use image::{Luma, Rgb, RgbImage};
use serde_json::{Value, json};
use tempfile::TempDir;
use worldflow_core::Event;
use worldflow_geometry::pose_rows;

use super::*;
use crate::scene::Depth;

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn bytes(&self, name: &str, content: &[u8]) -> &Self {
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    /// Saved as Windows would.
    fn text(&self, name: &str, content: impl ToString) -> &Self {
        self.bytes(name, format!("\u{feff}{}", content.to_string().replace('\n', "\r\n")).as_bytes())
    }

    fn picture(&self, name: &str) -> &Self {
        RgbImage::new(64, 48).save(self.path(name)).unwrap();
        self
    }

    fn depth(&self, name: &str, units: u16) -> &Self {
        Depth::from_pixel(8, 6, Luma([units])).save(self.path(name)).unwrap();
        self
    }

    /// Also gives the notices, and checks that the same files in memory give the same views.
    fn open(&self, name: &str, max_views: Option<usize>) -> Result<(CaptureFiles, String)> {
        let notices = Mutex::new(String::new());
        let note = |event| {
            if let Event::Notice(text) = event {
                notices.lock().unwrap().push_str(&text);
            }
        };
        let capture = CaptureFiles::open(&Files::Disk, &self.path(name), max_views, &note)?;
        let (files, _) = Files::in_memory(contents(self.0.path()));
        let uploaded = CaptureFiles::open(&files, &self.path(name), max_views, &|_| ()).unwrap();
        assert_eq!(format!("{:?}", uploaded.views), format!("{:?}", capture.views));
        Ok((capture, notices.into_inner().unwrap()))
    }

    fn views(&self, name: &str) -> Vec<ViewFiles> {
        self.open(name, None).unwrap().0.views
    }
}

fn contents(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(
            |path| if path.is_dir() { contents(&path) } else { vec![(path.clone(), std::fs::read(path).unwrap())] },
        )
        .collect()
}

fn names(views: &[ViewFiles]) -> Vec<&str> {
    views.iter().map(|view| view.image.file_stem().unwrap().to_str().unwrap()).collect()
}

fn camera(pose: Affine3A) -> Value {
    json!({"intrinsics": [[50, 0, 31.5], [0, 50, 23.5], [0, 0, 1]], "pose": pose_rows(pose)})
}

#[test]
fn a_row_loses_the_fields_of_its_capture_and_keeps_the_rest() {
    let row = json!({"images": "a.png", "cameras": [camera(Affine3A::IDENTITY)], "depths": "d.png",
        "depth_scale": "5000", "metric": false, "table": null, "question": "Mugs?", "id": 7});
    let mut fields = row.as_object().unwrap().clone();
    let capture = CaptureFiles::from_row(&mut fields, "desk".as_ref(), &|_| ()).unwrap();
    assert_eq!(Value::from(fields), json!({"question": "Mugs?", "id": 7}));
    let [view] = &capture.views[..] else { panic!("{capture:?}") };
    assert_eq!((&*view.label, view.depth.clone()), ("View 1", Some(("desk/d.png".into(), Some(5000.0)))));
    assert!(!view.camera.as_ref().unwrap().projection(64, 48).unwrap().is_metric);
}

#[test]
fn a_capture_json_may_add_to_the_capture_of_another_format_beside_it() {
    let folder = Folder::new();
    let frames = json!([{"file_path": "a", "transform_matrix": pose_rows(Affine3A::IDENTITY)}, {"file_path": "gone"}]);
    folder.picture("a.png").text("transforms.json", json!({"fl_x": 50, "frames": frames}));
    let table = [Vec3::ZERO, Vec3::X, Vec3::ONE, Vec3::Y];
    folder.text(
        "capture.json",
        json!({"capture": ".", "metric": true, "table": table, "question": "Mugs?", "answer": 2}),
    );
    let (capture, notices) = folder.open("", None).unwrap();
    assert_eq!((capture.table, capture.question.as_deref()), (Some(table), Some("Mugs?")));
    assert!(capture.views[0].camera.as_ref().unwrap().projection(64, 48).unwrap().is_metric);
    assert!(notices.contains("only 1 of its 2 pictures"), "{notices}");
}

#[test]
fn the_sharpest_frame_of_each_place_is_chosen_however_long_the_camera_stays_there() {
    let (folder, places) = (Folder::new(), [[0.0; 4], [0.001; 4], [0.002; 4], [1.0; 4], [2.0; 4]].concat());
    let images = Vec::from_iter((0..places.len()).map(|at| format!("{at}.png")));
    for (at, name) in images.iter().enumerate() {
        let contrast = if [2, 13, 17].contains(&at) { 200 } else { 20 };
        RgbImage::from_fn(8, 6, |x, _| Rgb([contrast * (x % 2) as u8; 3])).save(folder.path(name)).unwrap();
    }
    let pose = |&x: &f32| Affine3A::from_rotation_translation(Quat::from_rotation_y(-x / 2.0), Vec3::X * x);
    folder.text(
        "capture.json",
        json!({"images": images, "cameras": Vec::from_iter(places.iter().map(pose).map(camera))}),
    );
    let views = folder.open("", Some(3)).unwrap().0.views;
    assert_eq!((names(&views), &*views[2].label), (vec!["2", "13", "17"], "View 3"));
    assert_eq!(folder.views("").len(), 20);

    folder.text("capture.json", json!({"images": images, "labels": images}));
    let views = folder.open("", Some(2)).unwrap().0.views;
    assert_eq!((names(&views), &*views[1].label), (vec!["2", "17"], "17.png"));
}
