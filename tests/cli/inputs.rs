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

#[test]
fn a_batch_refuses_a_field_that_it_would_ignore_and_reads_csv_and_arrays_alike() {
    let desk = Desk::new();
    let batch = |name: &str, content: String| {
        desk.write(name, content);
        json_lines(desk.run(&format!("{ASK} --batch {name}")).stdout.as_bytes())
    };
    let cases = [
        (json!({"Question": "Mugs?"}), "did you mean `question`"),
        (json!({"label": ["A"]}), "did you mean `labels`"),
        (json!({"depths": ["2.png"]}), "has depth but no camera"),
        (json!({"messages": []}), "give its `question`"),
        (json!({"images": ["photos\\1.png"]}), "Windows path"),
    ];
    for (mut row, fault) in cases {
        row.as_object_mut().unwrap().entry("images").or_insert(json!(["1.png"]));
        let error = batch("q.jsonl", row.to_string())[0]["error"].to_string();
        assert!(error.contains(fault), "{error}");
    }
    let row = json!({"id": "a", "images": ["1.png"], "question": "Mugs?", "answer": "2", "scene": "s"});
    let clean = batch("q.jsonl", row.to_string());
    assert_eq!(clean[0]["answerer"], "native");
    assert_eq!(batch("q.json", format!("{:#}", json!([row]))), clean);
    assert_eq!(batch("q.csv", "id,images,question\na,1.png,\"<image>\nMugs?\"\n".into()), clean);
}

#[test]
fn a_backbone_as_transformers_5_saves_it_answers_the_same_whatever_its_tokenizer_was_last_used_for() {
    let desk = Desk::new();
    desk.copy_toy("qwen3_5", ".");
    let ask =
        "infer --native --backbone . --view 1.png --max-new-tokens 3 --question 'How many mugs are on the table?'";
    let clean = desk.json(ask);

    let images = desk.read_json("preprocessor_config.json");
    std::fs::remove_file(desk.path("preprocessor_config.json")).unwrap();
    desk.write("processor_config.json", json!({"image_processor": images}).to_string());
    let (mut tokenizer, mut settings) = (desk.read_json("tokenizer.json"), desk.read_json("tokenizer_config.json"));
    tokenizer["truncation"] = json!({"direction": "Right", "max_length": 4, "strategy": "LongestFirst", "stride": 0});
    tokenizer["padding"] = json!({
        "strategy": {"Fixed": 40}, "direction": "Right", "pad_id": 0, "pad_type_id": 0, "pad_token": "!",
    });
    let added = tokenizer["added_tokens"].as_array_mut().unwrap();
    let moved = added.split_off(added.iter().position(|token| token["content"] == "<think>").unwrap());
    settings["added_tokens_decoder"] = moved.into_iter().map(|token| (token["id"].to_string(), token)).collect();
    desk.write("tokenizer.json", tokenizer.to_string());
    desk.write("tokenizer_config.json", settings.to_string());
    assert_eq!(desk.json(ask), clean);
}

#[test]
fn a_tied_backbone_may_store_its_head_too() {
    let desk = Desk::new();
    desk.copy_toy("qwen3_vl", "toy");
    let ask = "infer --native --backbone toy --view 1.png --max-new-tokens 3 --question Mugs? --dtype f32";
    let (clean, stored) = (desk.json(ask), desk.read("toy/model.safetensors"));
    let tensors = safetensors::SafeTensors::deserialize(&stored).unwrap();
    let head = ("lm_head.weight".to_owned(), tensors.tensor("model.language_model.embed_tokens.weight").unwrap());
    desk.write(
        "toy/model.safetensors",
        safetensors::serialize(tensors.tensors().into_iter().chain([head]), None).unwrap(),
    );
    assert_eq!(desk.json(ask), clean);
}
