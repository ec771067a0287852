//! `import`, repeated `--data`, `--init` and `--category`.

use image::{GrayImage, Luma, Rgb, RgbImage};
use serde_json::{Value, json};

use crate::{Desk, json_lines};

impl Desk {
    /// Imports pictures of a green square, marked as a `category`, to the folder of that name.
    fn import_squares(&self, category: &str) {
        let row = |number: u32| {
            let is_inside = |x: u32, y: u32| (x / 32, y / 32) == (number % 4, number / 4);
            let colour = |x, y| Rgb(if is_inside(x, y) { [40, 200, 60] } else { [120, 90, 70] });
            let (image, mask) = (format!("square-{number}.png"), format!("mask-{number}.png"));
            RgbImage::from_fn(128, 64, colour).save(self.path(&image)).unwrap();
            GrayImage::from_fn(128, 64, |x, y| Luma([9 * u8::from(is_inside(x, y))])).save(self.path(&mask)).unwrap();
            format!("{}\n", json!({"images": [image], "masks": [mask], "objects": [{"id": 9, "category": category}]}))
        };
        self.write("questions.jsonl", String::from_iter((0..8).map(row)));
        self.succeed(&format!("import --from . --out {category}"));
    }

    fn categories(&self, model: &str) -> Vec<Value> {
        self.json(&format!("info {model}"))["categories"].as_array().unwrap().clone()
    }
}

#[test]
fn exported_questions_imported_again_score_the_same_and_train_stage_3_alone() {
    let desk = Desk::with_run();
    desk.succeed("export questions --data run/data --split train --out folder");
    assert!(!desk.succeed("import --from folder --out again").stderr.contains("note:"));
    desk.fail("import --from folder --out again", 1, "already holds a data set");
    desk.fail("generate --config tiny --out again", 1, "made with `import`");
    desk.fail("export questions --data again --split train --out other", 1, "was imported");
    desk.fail("eval --data again --checkpoint run", 1, "--split train");

    let marks = |data: &str| {
        let scores = desk.json(&format!("eval --data {data} --split train --checkpoint run --out {data}.jsonl"));
        let mut rows = json_lines(&desk.read(&format!("{data}.jsonl")));
        rows.iter_mut().for_each(|row| row["data_hash"] = Value::Null);
        rows.sort_by_key(|row| row["id"].to_string());
        (rows, scores["tasks"].clone())
    };
    let expected = marks("run/data");
    assert!(expected.0.len() == 50 && expected.1.is_object());
    assert_eq!(marks("again"), expected);

    let train = "train --config tiny --data again --max-steps 8 --stage 3";
    for (run, flags) in [("fresh", ""), ("tuned", "--init run")] {
        assert!(desk.succeed(&format!("{train} --out {run} {flags}")).stderr.contains("skipped on it: mask_bce"));
        let log = desk.metrics(run);
        assert!(log.len() == 8 && log.iter().all(|row| row["answer"].is_f64() && row.get("answer_status").is_none()));
    }
    assert_eq!(desk.json("info --checkpoint tuned")["updates"], json!([2, 2, 10]));
    assert_eq!(desk.read_json("tuned/calibration.json")["ladder"], desk.read_json("run/calibration.json")["ladder"]);
    desk.succeed("inspect again --out page.html");
    assert!(desk.read_text("page.html").contains(expected.0[0]["id"].as_str().unwrap()));
}

#[test]
fn masks_are_mixed_with_generated_views_and_add_a_category_whose_count_stays_open() {
    let desk = Desk::with_run();
    desk.import_squares("Pears");
    std::fs::rename(desk.path("Pears"), desk.path("pear")).unwrap();
    let train = "train --stage all --config tiny --init run --data pear --set surface.steps=60 --set surface.batch=8";
    let stderr = desk.succeed(&format!("{train} --out tuned")).stderr;
    assert!(stderr.contains("skipped on it: placeable") && stderr.contains("support no --risk"), "{stderr}");
    let log = desk.metrics("tuned");
    // Only generated views have a target for the first, and only generated scenes for the second.
    assert!(log.iter().any(|row| row["hidden"].is_f64()) && log.iter().all(|row| row.get("coverage").is_none()));
    assert!(
        log.iter().all(|row| row["stage"].as_u64() <= Some(1))
            && stderr.contains("mixed in to keep the old categories")
    );
    // Masks train the slots too, unless those are anchored.
    desk.succeed("train --stage 1 --config tiny --data pear --set model.anchored=false --max-steps 1 --out patches");
    assert!(desk.metrics("patches").last().unwrap()["mask_dice"].is_f64() && log.last().unwrap()["stage"] == 0);

    desk.succeed(
        "train --stage perception --config tiny --data pear --set surface.steps=60 --set surface.batch=8 --out fresh",
    );
    let detection = Vec::from_iter(desk.metrics("fresh").iter().filter_map(|row| row["detection"].as_f64()));
    assert!(detection[59] < 0.7 * detection[0], "{detection:?}");

    desk.succeed("export checkpoint --checkpoint tuned --out export");
    let infer = "infer --checkpoint export --view square-0.png --question 'How many pears?' --max-new-tokens 1";
    let answer = desk.json(infer);
    assert_eq!((&answer["categories"], &answer["value"]["upper"]), (&json!(["pear"]), &Value::Null));
    assert_eq!(desk.json(&format!("{infer} --answerer generator"))["answerer"], "generator");
    assert_eq!(desk.json("info --checkpoint export")["limits"]["least_risk"], Value::Null);
    desk.succeed("inspect pear --out page.html");
    assert_eq!(desk.read_text("page.html").matches("</i>pear").count(), 8);
    desk.fail(&format!("{train} --out idle --set train.stage1.steps=0"), 1, "nothing is left to train");
}

#[test]
fn data_sets_with_different_categories_mix_in_every_stage_and_the_run_resumes_without_its_flags() {
    let desk = Desk::new();
    desk.import_squares("quince");
    desk.succeed("generate --config tiny --splits train,dev --out data");
    let train = "train --config tiny --max-steps 8 --out run";
    desk.succeed(&format!("{train} --stage 1 --data quince --data data"));
    desk.fail(&format!("{train} --stage 2 --data data"), 1, "other training data");
    desk.succeed(&format!("{train} --stage all"));
    let categories = desk.categories("--checkpoint run");
    assert_eq!(categories[..2], [json!("quince"), json!("alarm clock")]);
    for term in ["hidden", "query_category", "ranking", "answer_status"] {
        assert!(desk.metrics("run").iter().any(|row| row[term].is_f64()), "{term}");
    }
    assert!(!desk.succeed("inspect run --out page.html").stderr.contains("no predictions"));
}

#[test]
fn init_takes_its_shape_from_the_checkpoint_and_new_categories_change_no_old_weight() {
    let desk = Desk::with_run();
    desk.import_squares("shoe");
    desk.succeed("export checkpoint --checkpoint run --out export");
    // This preset has another backbone, another detector and other widths.
    let train = "train --stage 1 --config cpu --data shoe --max-steps 0 --out grown";
    desk.succeed(&format!("{train} --init export"));
    desk.succeed(train);
    desk.fail(&format!("{train} --init run"), 1, "was not started from this --init");
    desk.fail(&format!("{train} --init gone"), 1, "gone");
    assert_eq!(
        desk.categories("--checkpoint grown"),
        [desk.categories("--checkpoint run"), vec![json!("shoe")]].concat()
    );

    let tensor = |folder: &str, name: &str| {
        let part = if name.starts_with("surface.") { "perception" } else { "worldflow" };
        let file = desk.read(&format!("{folder}/{part}.safetensors"));
        let tensor = safetensors::SafeTensors::deserialize(&file).unwrap().tensor(name).unwrap();
        Vec::from_iter(tensor.data().chunks(tensor.data().len() / tensor.shape()[0]).map(<[u8]>::to_vec))
    };
    desk.succeed("export checkpoint --checkpoint grown --out after");
    let old = desk.categories("--checkpoint run").len();
    let added: [(&str, &[usize]); 4] = [
        ("surface.inspector.class.weight", &[1 + old]),
        ("surface.terrain.hidden.fc2.weight", &[old]),
        ("queries.category.weight", &[3 * old + 4, 2 * old + 2, old]),
        ("projector.weight", &[]),
    ];
    for (name, rows) in added {
        let mut after = tensor("after", name);
        rows.iter().for_each(|&row| drop(after.remove(row)));
        assert!(after == tensor("export", name), "{name}");
    }
    // The shoe was among the other names, and keeps its embedding.
    let [mut before, mut after] = ["export", "after"].map(|folder| tensor(folder, "surface.correction.names"));
    assert!(before[..old] == after[..old] && before[old..].contains(&after[old]));
    [&mut before, &mut after].into_iter().for_each(|rows| rows.sort());
    assert!(before == after);
}

#[test]
fn a_category_by_name_is_only_ever_at_least_and_changes_no_other_count() {
    let desk = Desk::with_run();
    let infer = "infer --checkpoint run --view 1.png 2.png";
    let mut named =
        desk.json(&format!("{infer} --category 'Lunch  Box' --category mugs --question 'How many lunch boxes?'"));
    assert_eq!(named["value"]["open_because"], "unsure");
    assert!(named["warnings"].as_array().unwrap().iter().any(|warning| warning["code"] == "untrained_category"));
    for node in named["lattice"].as_array_mut().unwrap() {
        assert_eq!(node["counts"].as_object_mut().unwrap().remove("lunch box").unwrap()["upper"], Value::Null);
    }
    assert_eq!(named["lattice"], desk.json(infer)["lattice"]);
    assert_eq!(desk.json(&format!("{infer} --category mug")), desk.json(infer));
    assert_eq!(desk.categories("--checkpoint run --category shoe").last().unwrap(), "shoe");
    assert_eq!(
        desk.json(&format!("{infer} --category shoe --question Tidy? --max-new-tokens 1"))["answerer"],
        "native"
    );
    desk.fail(&format!("{infer} --category r2d2"), 2, "letters a to z");
    desk.fail(&format!("{infer} --category shoe --answerer generator"), 2, "cannot take a --category");
}
