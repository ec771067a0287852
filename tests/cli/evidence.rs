//! The evidence answerer, `--risk`, `--report`, `info`, and the checkpoint that is built in.

use image::imageops::{self, FilterType};
use image::{DynamicImage, Rgb, RgbImage};
use serde_json::{Value, json};

use crate::{Desk, json_lines, kept};

fn codes(answer: &Value) -> Vec<&str> {
    answer["warnings"].as_array().unwrap().iter().map(|warning| warning["code"].as_str().unwrap()).collect()
}

#[test]
fn auto_looks_for_an_unknown_noun_and_gives_the_backbone_alone_what_it_cannot_parse() {
    let desk = Desk::with_run();
    let infer = |question, flags| {
        format!("infer --checkpoint run --view 1.png 2.png --max-new-tokens 2 --question '{question}' {flags}")
    };
    assert_eq!(desk.json(&infer("any mugs", ""))["answerer"], "evidence");
    let named = desk.json(&infer("How many shoes?", "--report page.html"));
    assert!(codes(&named).contains(&"untrained_category") && named["categories"] == json!(["shoe"]));
    assert_eq!(named, desk.json(&infer("How many shoes?", "--category shoe")));

    let narrower = "How many red mugs?";
    let answer = desk.json(&infer(narrower, ""));
    assert_eq!((&answer["answerer"], codes(&answer)[0]), (&json!("native"), "unparsed_question"));
    let alone = desk.json(&infer(narrower, "").replace("--checkpoint run", "--native --backbone tiny"));
    assert_eq!(answer["logprobs"], alone["logprobs"]);
    assert!(desk.succeed(&infer(narrower, "")).stderr.contains("no grounds"));
    desk.fail(&infer(narrower, "--answerer evidence"), 1, "about these categories: alarm clock, apple");
    desk.fail(&infer(narrower, "--risk 0.1"), 1, "a language model cannot keep to a --risk");
    desk.fail(&infer("any mugs", "--answerer generator --risk 0.1"), 2, "the generator cannot keep to a --risk");
    for risk in ["--risk 0", "--risk 1", "--risk nan", "--risk -0.1"] {
        desk.fail(&infer("any mugs", risk), 2, "must be above 0 and below 1");
    }
    let vacuous = desk.json(&infer("how many mugs", "--risk 0.001"));
    assert_eq!((&vacuous["answer"], codes(&vacuous)[0]), (&json!("cannot be determined"), "risk_too_low"));
    desk.fail(&infer("any mugs", "--detector ./gone"), 1, "the detector ./gone is neither a folder nor a hub id");
}

#[test]
fn the_evidence_answerer_takes_sixteen_views_and_no_language_model() {
    let desk = Desk::with_run();
    let mut record = desk.read_json("run/run.json");
    record["backbone"]["name"] = "./gone".into();
    desk.write("run/run.json", record.to_string());
    let infer = |views: usize, rest| format!("infer --checkpoint run --view {} {rest}", "1.png ".repeat(views));
    let answer = desk.json(&infer(16, "--report page.html"));
    assert_eq!(
        [&answer["lattice"], &answer["lattice"][16]["views"]].map(|list| list.as_array().unwrap().len()),
        [17, 16]
    );
    assert_eq!(desk.read_text("page.html").matches("<img").count(), 16);
    desk.fail(&infer(17, ""), 1, "a checkpoint takes at most 16");
    desk.fail(&infer(1, "--question Tidy?"), 1, "./gone");
}

#[test]
fn without_perception_auto_is_the_generator() {
    let desk = Desk::new();
    desk.succeed("train --stage all --config tiny --out run --max-steps 1 --set surface.enabled=false");
    let infer = "infer --checkpoint run --view 1.png --question 'How many mugs?' --max-new-tokens 1";
    let answer = desk.json(&format!("{infer} --report page.html"));
    assert_eq!((&answer["answerer"], answer.get("counts")), (&json!("generator"), None));
    assert!(desk.read_text("page.html").contains("no evidence to show"));
    desk.fail(&format!("{infer} --answerer evidence"), 2, "has no perception");
    assert_eq!(desk.json("info --checkpoint run")["answerers"], json!(["generator"]));
}

#[test]
fn info_describes_the_builtin_checkpoint_with_nothing_downloaded() {
    let desk = Desk::new();
    let output = desk.command("info --json").env("HF_HOME", "empty").env("HF_HUB_CACHE", "empty").output().unwrap();
    let info: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((&info["checkpoint"], &info["detector"]), (&json!("builtin"), &json!("google/owlvit-base-patch32")));
    assert_eq!(info["detectors"], json!(["google/owlvit-base-patch32", "facebook/detr-resnet-50"]));
    assert_eq!(desk.json("info --native")["backbone"], info["backbone"]);
    assert!(info["categories"].as_array().unwrap().contains(&json!("mug")) && !desk.path("empty").exists());
    assert!(desk.succeed("info").stdout.contains("How many mugs are on the table?"));
}

#[test]
fn the_builtin_checkpoint_closes_no_count_on_a_picture_of_no_table() {
    let desk = Desk::new();
    let noise = |x: u32, y: u32| {
        Rgb([1, 2, 3].map(|channel: u32| ((x * 977 + y).pow(2).wrapping_mul(0x9e37_79b1 + channel) >> 24) as u8))
    };
    RgbImage::from_fn(64, 48, noise).save(desk.path("noise.png")).unwrap();
    RgbImage::from_pixel(320, 256, Rgb([200; 3])).save(desk.path("blank.png")).unwrap();
    let answer = desk.json("infer --view noise.png blank.png 1.png");
    assert!(answer["counts"].as_object().unwrap().values().all(|count| count["upper"].is_null()));
    assert_eq!(codes(&answer), ["unfamiliar_view"]);
}

#[test]
fn the_builtin_checkpoint_counts_what_is_on_tables_in_rooms_that_it_never_saw() {
    let desk = Desk::new();
    let few = "--set data.test_seen_scenes=0 --set data.test_seen_questions=0 --set data.test_unseen_scenes=3 --set data.test_unseen_questions=1";
    desk.succeed(&format!("generate --config cpu --seed 9 --splits test --out data {few}"));
    desk.succeed("export questions --data data --split test --out plain");
    let (mut right, mut gold_counts) = (0, Vec::new());
    for scene in json_lines(&desk.read("plain/scenes.jsonl")) {
        let views: Vec<String> = scene["images"]
            .as_array()
            .unwrap()
            .iter()
            .map(|name| format!("plain/{}", name.as_str().unwrap()))
            .collect();
        let answer = desk.json(&format!("infer --view {}", views.join(" ")));
        for (ours, gold) in answer["lattice"].as_array().unwrap().iter().zip(scene["lattice"].as_array().unwrap()) {
            assert_eq!(ours["views"], gold["views"]);
            for (category, _) in scene["truth"].as_object().unwrap().iter().filter(|(_, count)| **count != 0) {
                gold_counts.push(gold["counts"][category]["lower"].clone());
                right += usize::from(ours["counts"][category]["lower"] == gold["counts"][category]["lower"]);
            }
        }
    }
    let constant = (0..4).map(|guess| gold_counts.iter().filter(|&count| *count == guess).count()).max().unwrap();
    let [wrong, constant_wrong] = [right, constant].map(|right| gold_counts.len() - right);
    assert!(
        2 * wrong < constant_wrong,
        "{wrong} of {} are wrong, and a constant gets {constant_wrong} wrong",
        gold_counts.len()
    );
}

#[test]
fn the_builtin_generator_says_what_the_demos_views_prove() {
    let (desk, views) = (Desk::new(), [1, 2].map(|number| kept(&format!("../data/demo/view-{number}.png"))));
    let row = |views: &[_], question| format!("{}\n", json!({"images": views, "question": question}));
    let claim = "Claim: there are exactly 2 mugs. Reply with true, false or cannot be determined.";
    desk.write("rows.jsonl", row(&views[..1], claim) + &row(&views, "How many mugs are on the table?"));
    let answers = json_lines(desk.succeed("infer --batch rows.jsonl --answerer generator").stdout.as_bytes());
    assert!(answers.iter().all(|answer| answer["answerer"] == "generator"));
    assert_eq!([0, 1].map(|row| &answers[row]["answer"]), ["cannot be determined", "exactly 2"]);
}

#[test]
fn the_demo_opens_a_count_and_closes_it_and_its_views_give_the_same_through_infer() {
    let desk = Desk::new();
    let demo = desk.json("demo --out shown");
    let answers = Vec::from_iter(demo["answers"].as_array().unwrap().iter().map(|row| row["answer"].as_str().unwrap()));
    assert_eq!(answers, ["at least 1", "cannot be determined", "true", "exactly 2"]);
    let again = desk.json("infer --view shown/view-1.png shown/view-2.png --question 'How many mugs?'");
    let boxes = desk.json("infer --view shown/view-1.png shown/view-2.png --question 'How many boxes are there?'");
    assert_eq!(boxes["answer"], "at least 1");
    assert!(again["lattice"] == demo["answers"][3]["lattice"] && desk.path("shown/answer.html").exists());
}

#[test]
fn spoilt_views_close_no_count_and_a_view_beside_its_mirror_image_is_not_added_to_it() {
    let desk = Desk::new();
    let open = |number| image::open(kept(&format!("../data/demo/view-{number}.png"))).unwrap().into_rgb8();
    let views = [open(1), open(2)];
    let ask = |views: [RgbImage; 2], flags: &str| {
        ["a.png", "b.png"].iter().zip(views).for_each(|(name, view)| view.save(desk.path(name)).unwrap());
        desk.json(&format!("infer --view a.png b.png --question 'How many mugs?' {flags}"))
    };
    let spoilers: [fn(&RgbImage) -> RgbImage; 3] = [
        |view| imageops::blur(view, 2.0),
        |view| imageops::resize(view, 100, 80, FilterType::Triangle),
        |view| DynamicImage::from(imageops::grayscale(view)).into_rgb8(),
    ];
    for spoil in spoilers {
        let answer = ask(views.each_ref().map(spoil), "--risk 0.1");
        assert!(answer["counts"].as_object().unwrap().values().all(|count| count["upper"].is_null()));
        assert!(answer["value"]["lower"].as_u64().unwrap() <= 2);
        assert_eq!(codes(&answer), ["risk_not_covered", "unfamiliar_view"]);
    }
    let mirrored = ask([views[1].clone(), imageops::flip_horizontal(&views[1])], "");
    assert_eq!((&mirrored["answer"], codes(&mirrored)), (&json!("at least 2"), vec!["views_contradict"]));
}
