//! `train`: its stages, its log, what it shows, and what it refuses.

use crate::{Desk, json_lines};

const TRAIN: &str = "train --config tiny";

pub fn assert_same_run(desk: &Desk, [left, right]: [&str; 2]) {
    for run in [left, right] {
        desk.succeed(&format!("export checkpoint --checkpoint {run} --out {run}/export"));
    }
    let weights = ["perception.safetensors", "worldflow.safetensors", "adapter_model.safetensors", "calibration.json"];
    let weights = ["export", "best"].into_iter().flat_map(|folder| weights.map(|file| format!("{folder}/{file}")));
    let both = |file: &str| [left, right].map(|run| desk.read(&format!("{run}/{file}")));
    for file in weights.chain(
        ["perception-metrics.jsonl", "perception-dev.jsonl", "metrics.jsonl", "dev.jsonl", "best/dev.json"]
            .map(String::from),
    ) {
        assert!(matches!(both(&file), [left, right] if left == right), "{file} differs");
    }
    // Events hold the time, so only their lengths can agree.
    for curve in ["perception", "perception-dev", "stage-1", "stage-1-dev", "stage-2", "stage-3", "stage-3-dev"] {
        let [left, right] = both(&format!("tensorboard/{curve}/events.out.tfevents.0.worldflow"));
        assert_eq!(left.len(), right.len(), "{curve}");
    }
}

#[test]
fn stages_one_at_a_time_on_generated_data_equal_all_at_once() {
    let desk = Desk::new();
    let report = desk.json(&format!("{TRAIN} --stage all --out whole"));
    assert_eq!(report["stages"].as_array().unwrap().len(), 3);
    desk.succeed("generate --config tiny --out data");
    for stage in ["perception", "1", "2", "3"] {
        desk.succeed(&format!("{TRAIN} --stage {stage} --out parts --data data"));
    }
    assert_same_run(&desk, ["whole", "parts"]);

    let log = desk.metrics("whole");
    let steps: Vec<_> = log.iter().map(|row| (row["stage"].as_u64().unwrap(), row["step"].as_u64().unwrap())).collect();
    let expected = [(0, 16), (1, 8 + 16), (2, 8), (3, 16)]
        .into_iter()
        .flat_map(|(stage, steps)| (1..=steps).map(move |step| (stage, step)));
    assert_eq!(steps, expected.collect::<Vec<_>>());
    let first_answers = |key: &str| log[48][key].as_f64().unwrap();
    assert!((first_answers("loss") - first_answers("answer") - 0.5 * first_answers("answer_status")).abs() < 1e-9);
}

#[test]
fn a_run_is_watched_in_plain_lines_and_on_a_page_that_does_without_its_data() {
    let desk = Desk::new();
    let lines = desk.succeed(&format!("{TRAIN} --stage all --out run --max-steps 5")).stderr;
    let last = json_lines(&desk.read("run/metrics.jsonl")).pop().unwrap()["loss"].as_f64().unwrap();
    assert!(lines.contains(&format!(", loss {last:.4}\nstage 3 step 5: dev loss ")), "{lines}");
    assert!(!lines.contains(['\r', '\x1b']));

    let page = |rest: &str| {
        desk.succeed(&format!("inspect run --out page.html {rest}"));
        desk.read_text("page.html")
    };
    let (whole, curves) = (page(""), page("--no-predictions"));
    assert!(
        whole.matches("generator: ").count() >= 4 && whole.contains("evidence: ") && !curves.contains("Predictions")
    );
    assert!(curves.matches("aria-label=\"loss\"").count() == 5 && curves.contains(" of stage 3, with a dev loss"));
    std::fs::remove_dir_all(desk.path("run/data")).unwrap();
    assert!(page("").contains("has no manifest.json"));
}

#[test]
fn stages_out_of_order_are_refused_with_advice_and_a_run_keeps_its_settings() {
    let desk = Desk::new();
    let train = |rest| format!("{TRAIN} --out run --max-steps 1 {rest}");
    desk.fail(&train("--stage 2"), 1, "run --stage 1 first");
    desk.succeed(&train("--stage 1"));
    desk.fail(&train("--stage 3"), 1, "run --stage 2 first");
    let record = desk.read("run/run.json");
    let stderr = desk.succeed(&train("--stage 1 --set model.slots=9 --seed 5")).stderr;
    assert!(stderr.contains("ignores these of --config: model.slots = 9, seed = 5"), "{stderr}");
    assert!(desk.read("run/run.json") == record);
    desk.succeed("generate --config tiny --seed 5 --splits train --out other");
    desk.fail(&train("--stage 2 --data other"), 1, "other training data");
    desk.succeed(&train("--stage 2 --set train.stage2.batch=1"));
    desk.fail(&train("--stage 1 --set train.stage2.batch=1"), 1, "has gone on to stage 2");

    let answer =
        desk.json("infer --checkpoint run --view 1.png --question Mugs? --answerer generator --max-new-tokens 1");
    assert_eq!(answer["warnings"][0]["code"], "untrained_generator");
}

#[test]
fn perception_is_trained_exported_and_tuned_without_a_backbone() {
    let desk = Desk::new();
    let alone = format!("{TRAIN} --stage perception --set backbone=./nowhere");
    assert_eq!(desk.json(&format!("{alone} --out run"))["perception"]["steps"], 16);
    desk.succeed("export checkpoint --checkpoint run --out export");
    let ask = |checkpoint| format!("infer --checkpoint {checkpoint} --view 1.png 2.png --question 'How many mugs?'");
    assert!(desk.json(&ask("run")) == desk.json(&ask("export")) && !desk.path("run/metrics.jsonl").exists());
    desk.fail(&format!("{} --answerer generator --backbone tiny", ask("export")), 1, "has only perception");

    desk.fail(&format!("{TRAIN} --stage 3 --init export --out early"), 1, "run --stage 1 first");
    let stderr = desk.succeed(&format!("{TRAIN} --stage all --out run --max-steps 2 --set train.warmup=0.5")).stderr;
    assert!(stderr.contains("ignores these of --config: train.warmup = 0.5"), "{stderr}");
    desk.succeed(&format!("{alone} --init run --data run/data --out tuned --max-steps 2"));
    let [before, after] = ["run", "tuned"].map(|run| {
        desk.succeed(&format!("export checkpoint --checkpoint {run} --out export"));
        ["worldflow", "adapter_model", "perception"].map(|name| desk.read(&format!("export/{name}.safetensors")))
    });
    assert!(before[..2] == after[..2] && before[2] != after[2]);
    std::fs::remove_file(desk.path("run/perception.safetensors")).unwrap();
    desk.fail(&format!("{TRAIN} --stage 3 --out run"), 1, "has lost the file of its perception");
    desk.fail(&format!("{alone} --out other --set surface.enabled=false"), 1, "`surface.enabled` must be true");
}

#[test]
fn bad_settings_are_named() {
    let desk = Desk::new();
    let train = |rest| format!("train --stage all --out run {rest}");
    desk.fail(&train("--config tinny"), 1, "tinny: is neither a file nor a preset (tiny, quick");
    desk.fail(&train("--config tiny --set model.slotz=3"), 2, "did you mean `slots`?");
    desk.fail(&train("--config tiny --set model.slots"), 2, "key=value");
    desk.fail(&train("--config tiny --set model.feature_layer=3"), 1, "model.feature_layer");
    desk.fail(&train("--config tiny --set surface.detector_layer=3"), 1, "surface.detector_layer");
    desk.fail(&train("--config tiny --backbone ./nowhere"), 1, "./nowhere is neither a folder nor a hub id");
    desk.fail(&train("--config tiny --data nowhere"), 1, "nowhere: has no manifest.json");
}
