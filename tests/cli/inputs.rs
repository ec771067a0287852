//! Files as people save them, and files that go past a limit or try to lead out of their folder.

use image::imageops::{FilterType, resize};
use serde_json::{Value, json};

use crate::{Desk, json_lines, kept};

const ASK: &str = "infer --native --backbone tiny --max-new-tokens 2";

#[test]
fn names_extensions_and_the_habits_of_editors_change_no_answer() {
    let desk = Desk::new();
    let saved = [("lossless.webp", "Küche links.JPG"), ("turned-6.tiff", "sans suffixe é"), ("palette.bmp", "a.b.PNG")];
    for (file, name) in saved.into_iter().chain([("clean.png", "clean.png")]) {
        std::fs::copy(kept(&format!("reference/photographs/{file}")), desk.path(name)).unwrap();
    }
    let rows =
        (1..).zip(saved).map(|(id, (_, name))| json!({"id": id, "images": [name, "1.png"], "question": "Mugs?"}));
    desk.write("q.jsonl", format!("\u{feff}{}", rows.map(|row| row.to_string()).collect::<Vec<_>>().join("\r\n\r\n")));
    let clean = desk.json(&format!("{ASK} --view clean.png 1.png --question Mugs?"));
    let expected = (1..=3).map(|id| {
        let mut answer = clean.clone();
        answer["id"] = id.into();
        answer
    });
    assert_eq!(json_lines(desk.succeed(&format!("{ASK} --batch q.jsonl")).stdout.as_bytes()), Vec::from_iter(expected));
}

#[test]
fn a_photograph_of_48_megapixels_is_read_beside_a_small_one() {
    let desk = Desk::with_run();
    let small = image::open(kept("reference/photographs/clean.png")).unwrap().into_rgb8();
    image::RgbImage::from_fn(8064, 6048, |x, y| small[(x / 336, y / 378)]).save(desk.path("large.jpg")).unwrap();
    resize(&small, 1008, 756, FilterType::Nearest).save(desk.path("usual.png")).unwrap();
    let ask = "infer --checkpoint run --question Tidy? --max-new-tokens 2 --view 1.png";
    let [large, usual] = ["large.jpg", "usual.png"].map(|name| desk.json(&format!("{ask} {name}")));
    crate::assert_same_generation(&large, &usual, 0.05);
}

#[test]
fn what_is_past_a_limit_is_refused_by_that_limit() {
    let desk = Desk::new();
    let ask = |rest: String| format!("{ASK} --view {rest}");
    desk.fail(&ask(format!("1.png --question {}", "?".repeat(20_001))), 1, "limit of 20000 characters");
    desk.fail(&ask(format!("1.png --label {}", "a".repeat(1001))), 2, "limit of 1000 characters");
    // Before any file is opened.
    desk.fail(&ask("gone.png ".repeat(257)), 2, "at most 256");
    desk.fail(&format!("infer --view {}", "gone.png ".repeat(17)), 1, "at most 16");
    for name in ["huge.jpg", "huge.toml"] {
        std::fs::File::create(desk.path(name)).unwrap().set_len(2 << 30).unwrap();
    }
    desk.fail(&ask("huge.jpg".into()), 1, "huge.jpg: is larger than the limit of 1024 MB");
    desk.fail("generate --config huge.toml --out data", 1, "huge.toml: is larger than the limit of 64 MB");

    let row = |question: &str| json!({"images": ["1.png"], "question": question});
    desk.write("q.jsonl", format!("{}\n{}", row(&"a".repeat(17 << 20)), row("Mugs?")));
    let rows = json_lines(desk.run(&format!("{ASK} --batch q.jsonl")).stdout.as_bytes());
    assert_eq!([&rows[0]["error"], &rows[1]["answerer"]], ["line 1: it is longer than the limit of 16 MB", "native"]);
}

#[test]
fn no_manifest_index_or_checkpoint_leads_out_of_its_folder() {
    let desk = Desk::with_run();
    let forge = |file: &str, pointer: &str, value: Value| {
        let mut content = desk.read_json(file);
        *content.pointer_mut(pointer).unwrap() = value;
        desk.write(file, content.to_string());
    };
    for name in ["../stage-1.json".to_owned(), desk.path("1.png").display().to_string()] {
        forge("run/data/manifest.json", "/splits/dev/scenes/0", name.into());
        desk.fail("export questions --data run/data --split dev --out out", 1, "which is outside its folder");
    }

    std::fs::create_dir(desk.path("model")).unwrap();
    std::fs::copy(kept("reference/qwen3_5/config.json"), desk.path("model/config.json")).unwrap();
    desk.write("model/model.safetensors.index.json", r#"{"weight_map": {"a": "../run/stage-1.safetensors"}}"#);
    desk.fail("infer --native --backbone model --view 1.png", 1, "which is outside its folder");

    forge("run/run.json", "/surface/detector/name", "lab/toy".into());
    forge("run/run.json", "/surface/detector/revision", "../../../elsewhere".into());
    desk.fail("infer --checkpoint run --view 1.png", 1, "for its revision, which is no commit");
}
