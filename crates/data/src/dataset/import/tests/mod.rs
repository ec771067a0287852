mod captures;
mod geometry;

use glam::{Mat4, Vec3};
use image::{GrayImage, Luma, RgbImage};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;
use crate::dataset::Dataset;
use crate::scene::Depth;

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
fn names_splits_and_tags_as_people_type_them_give_the_clean_rows() {
    let desk = desk();
    let names = ["Mug", "mugs", "wine_glass", "Wine Glasses", "tea-pot", "knives", "scissors", "cherries", "cactus"];
    let objects = Vec::from_iter((700..).zip(names).map(|(id, name)| json!({"id": id, "category": name})));
    let list = format!(
        "images;masks;objects;question;answer;split;seen\na.png;mask.png;\"{}\";<image>Mugs?;2;Val;TRUE",
        json!(objects).to_string().replace('"', "\"\"")
    );
    std::fs::write(desk.path().join("questions.csv"), list).unwrap();
    import(&desk, desk.path().join("out"), &|_| ()).unwrap();
    let dataset = Dataset::open(desk.path().join("out")).unwrap();
    assert_eq!(dataset.category_names(), ["mug", "wine glass", "tea pot", "knife", "scissors", "cherry", "cactus"]);
    assert_eq!(Vec::from_iter(dataset.nouns().iter().take(2).map(|noun| &*noun.plural)), ["mugs", "wine glasses"]);
    let dialogue = dataset.dialogue(Split::Dev, 0).unwrap();
    assert_eq!((&*dialogue.exchanges[0].text, dialogue.seen), ("Mugs?", Some(true)));
}

#[test]
fn a_palette_of_greys_stands_for_its_greys_and_any_other_for_its_places() {
    for (palette, ids) in [([0, 0, 0, 2, 2, 2, 1, 1, 1], [2, 1]), ([0, 0, 0, 128, 0, 0, 0, 128, 0], [1, 2])] {
        let desk = desk();
        let mut file = png::Encoder::new(std::fs::File::create(desk.path().join("mask.png")).unwrap(), 8, 4);
        file.set_color(png::ColorType::Indexed);
        file.set_palette(&palette[..]);
        file.write_header().unwrap().write_image_data(&[1, 2].repeat(16)).unwrap();
        let objects = json!([{"id": 1, "category": "mug"}, {"id": 2, "category": "can"}]);
        let dataset =
            imported(&desk, &[json!({"images": ["a.png"], "masks": ["mask.png"], "objects": objects})]).unwrap();
        assert_eq!(dataset.mask(&dataset.marked(Split::Train, 0).unwrap().image).unwrap().into_raw(), ids.repeat(16));
    }
}

#[test]
fn every_bad_row_is_named_with_its_fault_and_nothing_is_written() {
    let camera = |pose: Mat4| json!([{"intrinsics": [[9, 0, 4], [0, 9, 2], [0, 0, 1]], "pose": pose.transpose().to_cols_array_2d()}]);
    let (above, table) = (Mat4::from_translation(Vec3::Z), json!([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]));
    let pear = |id: u16| json!([{"id": id, "category": "pear"}]);
    let cases = [
        (json!({"images": null}), "no `images`"),
        (json!({"images": {}}), "`images`"),
        (json!({"images": []}), "0 views"),
        (json!({"images": ["gone.png"]}), "gone.png"),
        (json!({"images": [QUESTIONS_FILE]}), "is no JPEG"),
        (json!({"answer": " "}), "has no `answer`"),
        (json!({"answer": {}}), "`answer`: it must be text"),
        (json!({"question": null, "answer": null}), "it needs a `question`"),
        (json!({"id": "line-1"}), "line 1 has the id"),
        (json!({"labels": ["A", "B"]}), "different `labels`"),
        (json!({"split": "extra"}), "no split `extra`"),
        (json!({"Masks": ["mask.png"]}), "write `masks`"),
        (json!({"Split": "test"}), "write `split`"),
        (json!({"split": "Test", "images": ["b.png"]}), "line 1 is the same row in train"),
        (json!({"question": "Is <image> tidy?"}), "backbones reserve"),
        (json!({"images": ["photos\\a.png"]}), "Windows path"),
        (json!({"masks": ["mask.jpg"], "objects": pear(1)}), "is a JPEG"),
        (json!({"masks": ["b.png"], "objects": pear(1)}), "`masks` are empty"),
        (json!({"masks": ["mask.png"]}), "need `objects`"),
        (json!({"masks": [], "objects": pear(700)}), "1 images and 0 `masks`"),
        (json!({"masks": ["mask.png"], "objects": pear(1)}), "the value 700"),
        (json!({"masks": ["mask.png"], "objects": pear(0)}), "above 0"),
        (json!({"masks": ["red.png"], "objects": pear(1)}), "has colours"),
        (json!({"masks": ["small.png"], "objects": pear(1)}), "2 by 2 pixels"),
        (json!({"masks": ["mask.png"], "objects": [{"id": 700, "category": "pear2"}]}), "letters a to z"),
        (json!({"cameras": camera(above * 2.0), "table": table}), "`pose` is not"),
        (json!({"cameras": camera(above), "table": table}), "OpenGL's axes"),
        (json!({"cameras": camera(above), "table": table, "depths": ["b.png"]}), "no depth map"),
    ];
    let row = |change: &Value| {
        let mut row = json!({"images": ["a.png"], "question": "Any?", "answer": "no"});
        row.as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
        row
    };
    let desk = desk();
    GrayImage::new(2, 2).save(desk.path().join("small.png")).unwrap();
    GrayImage::new(8, 4).save(desk.path().join("mask.jpg")).unwrap();
    RgbImage::from_pixel(8, 4, image::Rgb([1, 0, 0])).save(desk.path().join("red.png")).unwrap();
    let rows = Vec::from_iter([row(&json!({}))].into_iter().chain(cases.iter().map(|case| row(&case.0))));
    let error = imported(&desk, &rows).unwrap_err().to_string();
    assert_eq!(error.lines().count(), 1 + cases.len(), "{error}");
    for ((line, (_, fault)), number) in error.lines().skip(1).zip(cases).zip((3..).step_by(2)) {
        assert!(line.starts_with(&format!("  line {number}: ")) && line.contains(fault), "{line}");
    }
    assert!(!desk.path().join("out").exists());
}
