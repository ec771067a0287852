use super::*;

#[test]
fn a_bad_file_is_refused_with_its_cause() {
    let (cameras, images) = (("cameras.txt", "1 PINHOLE 64 48 50 50 32 24"), ("images.txt", "1 1 0 0 0 0 0 0 1 a.png"));
    let cases: [(&[(&str, &str)], &str); 20] = [
        (&[], "is no capture"),
        (&[("capture.json", r#"{"images": "a.png", "depth": "d.png"}"#)], "did you mean `depths`"),
        (&[("capture.json", r#"{"images": "a.png", "depths": "d.png"}"#)], "depth but no camera"),
        (&[("capture.json", r#"{"images": []}"#)], "is empty"),
        (&[("capture.json", r#"{"images": "a.png", "max_views": 0}"#)], "1 or more"),
        (&[("capture.json", r#"{"images": "a.png", "table": [[0, 0, 0]]}"#)], "four corners"),
        (&[("capture.json", r#"{"images": "a.png", "capture": "."}"#)], "both `capture` and `images`"),
        (&[("capture.json", r#"{"capture": "capture.json"}"#)], "of another format"),
        (&[("transforms.json", r#"{"frames": []}"#)], "lists no pictures"),
        (&[("transforms.json", r#"{"frames": [{"file_path": "gone.png"}]}"#)], "none of its 1 pictures"),
        (&[("transforms.json", r#"{"frames": [{"file_path": "a.png"}]}"#)], "frame 1: it has neither `fl_x`"),
        (&[("transforms.json", r#"{"fl_x": 50, "frames": [{"file_path": "a.png"}]}"#)], "`transform_matrix`"),
        (&[("transforms.json", r#"{"fl_x": 5, "latlong": true, "frames": [{"file_path": "a"}]}"#)], "`latlong`"),
        (&[("scene_camera.json", r#"{"0": {}}"#)], "`cam_K`"),
        (&[("cameras.txt", "1 FOV 64 48 50 50 32 24 1"), images], "image_undistorter"),
        (&[("cameras.txt", "1 PINHOLE 64 48 50"), images], "4 parameters, not 1"),
        (&[cameras, ("images.txt", "1 1 0 0 0 0 0 0 2 a.png")], "has camera 2"),
        (&[cameras, ("images.txt", "# Images\n1 0 0 0 0 0 0 0 1 a.png")], "line 2: its quaternion"),
        (&[("rgb.txt", "a.png")], "line 1: it must be a time"),
        (&[("rgb.txt", "1 a.png"), ("groundtruth.txt", "9 0 0 0 0 0 0 1")], "no pose at the time"),
    ];
    for (files, cause) in cases {
        let folder = Folder::new();
        let folder = files.iter().fold(folder.picture("a.png"), |folder, (name, text)| folder.text(name, text));
        let error = folder.open("", None).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn the_counts_of_a_binary_model_are_not_trusted() {
    let image = [&1u64.to_le_bytes()[..], &[1; 64], b"a.png\0", &[255; 8]].concat();
    for (cameras, images) in [(&[255; 8][..], &[0; 8][..]), (&[0; 8], &[255; 8]), (&[0; 8], &image), (&[], &[])] {
        let error = Folder::new().bytes("cameras.bin", cameras).bytes("images.bin", images).open("", None).unwrap_err();
        assert!(error.to_string().contains("cut short"), "{error}");
    }
}

#[test]
fn the_case_of_an_extension_is_no_fault() {
    let folder = Folder::new();
    folder.picture("a.png").text("Desk.JSON", r#"{"images": ["a.png"]}"#);
    assert_eq!(folder.open("Desk.JSON", None).unwrap().0.views.len(), 1);
}
