//! What earlier releases stored must open for ever. The samples are never made again; a new version adds its own.

use serde_json::Value;

use crate::{Desk, assert_same_generation, json_lines, kept, kept_json};

fn copy_sample(desk: &Desk, name: &str) {
    std::fs::create_dir(desk.path(name)).unwrap();
    for entry in kept("samples").join(name).read_dir().unwrap().map(Result::unwrap) {
        std::fs::copy(entry.path(), desk.path(name).join(entry.file_name())).unwrap();
    }
}

#[test]
fn a_run_and_an_export_of_version_1_answer_as_they_did() {
    let desk = Desk::new();
    let expected = kept_json("samples/answer-v1.json");
    for sample in ["run-v1", "export-v1"] {
        copy_sample(&desk, sample);
        let ask =
            format!("infer --checkpoint {sample} --view 1.png 2.png --question 'How many mugs?' --max-new-tokens 6");
        assert_same_generation(&desk.json(&ask), &expected, 1e-2);
    }
}

#[test]
fn a_run_of_version_1_resumes_with_its_config_and_its_data() {
    let desk = Desk::new();
    copy_sample(&desk, "run-v1");
    let [config, data] = ["samples/config-v1.toml", "samples/data-v1"].map(|name| kept(name).display().to_string());
    let finished = desk.succeed(&format!("train --stage all --config '{config}' --data '{data}' --out run-v1"));
    assert!(finished.stderr.contains("resumed at stage 3 step 2"));
    assert_eq!(json_lines(&desk.read("run-v1/metrics.jsonl")).last().unwrap()["step"], 8);
}

#[test]
fn an_export_of_version_2_answers_as_it_did_and_a_run_goes_on() {
    let desk = Desk::new();
    ["run-v2", "export-v2"].into_iter().for_each(|sample| copy_sample(&desk, sample));
    let expected = kept_json("samples/answer-v2.json");
    let ask = "infer --checkpoint export-v2 --view 1.png 2.png --question 'How many mugs?' --max-new-tokens 6";
    assert_same_generation(&desk.json(&format!("{ask} --answerer generator")), &expected, 1e-2);
    assert_eq!(desk.json(ask)["answerer"], "evidence");
    assert!(desk.json("info --checkpoint export-v2")["limits"]["least_risk"].is_f64());

    let [config, data] = ["samples/config-v2.toml", "samples/data-v1"].map(|name| kept(name).display().to_string());
    goes_on_from_its_perception(&desk, "run-v2", &format!("train --stage all --config '{config}' --data '{data}'"));
}

#[test]
fn a_run_of_version_2_answers_the_same_once_its_perception_is_taken_out_of_stage_1() {
    let desk = Desk::new();
    copy_sample(&desk, "run-v2");
    let state = || {
        desk.succeed("export checkpoint --checkpoint run-v2 --out export");
        let tensors =
            ["perception", "worldflow", "adapter_model"].map(|name| desk.read(&format!("export/{name}.safetensors")));
        (tensors, desk.read_json("export/calibration.json")["ladder"].take())
    };
    let (before, rows) = (state(), desk.logged("run-v2"));
    let [config, data] = ["samples/config-v2.toml", "samples/data-v1"].map(|name| kept(name).display().to_string());
    desk.succeed(&format!("train --stage perception --config '{config}' --data '{data}' --out run-v2"));
    assert!(state() == before && desk.logged("run-v2") == rows);
    let steps = |log: &str| Vec::from_iter(json_lines(&desk.read(log)).iter().map(|row| row["step"].clone()));
    assert_eq!(steps("run-v2/perception-metrics.jsonl"), [1, 2]);
    assert_eq!(steps("run-v2/metrics.jsonl"), [1, 2, 3, 4]);
}

#[test]
fn an_export_of_version_3_answers_as_it_did_and_a_run_goes_on() {
    let desk = Desk::new();
    ["run-v3", "export-v3"].into_iter().for_each(|sample| copy_sample(&desk, sample));
    let ask = "infer --checkpoint export-v3 --view 1.png 2.png --question 'How many mugs?' --max-new-tokens 6";
    assert_same_generation(
        &desk.json(&format!("{ask} --answerer generator")),
        &kept_json("samples/answer-v3.json"),
        1e-2,
    );
    assert_eq!(desk.json(ask)["answerer"], "evidence");

    let [config, data] = ["samples/config-v2.toml", "samples/data-v1"].map(|name| kept(name).display().to_string());
    goes_on_from_its_perception(&desk, "run-v3", &format!("train --stage all --config '{config}' --data '{data}'"));
}

/// Its generator read the evidence answerer's lattice, and nothing trains such a one any more.
fn goes_on_from_its_perception(desk: &Desk, run: &str, train: &str) {
    let ask = "--view 1.png 2.png --question 'How many mugs?' --max-new-tokens 3 --answerer generator";
    let before = desk.json(&format!("infer --checkpoint {run} {ask}"));
    desk.fail(&format!("{train} --out {run}"), 1, "give this folder as the --init of a new run");
    assert_eq!(desk.json(&format!("infer --checkpoint {run} {ask}")), before);

    let finished = desk.succeed(&format!("{train} --init {run} --set surface.steps=0 --out new"));
    assert!(finished.stderr.contains("only its perception is kept"), "{}", finished.stderr);
    [run, "new"]
        .into_iter()
        .for_each(|one| drop(desk.succeed(&format!("export checkpoint --checkpoint {one} --out of-{one}"))));
    assert!(desk.read("of-new/perception.safetensors") == desk.read(&format!("of-{run}/perception.safetensors")));
    assert_eq!(desk.read_json("new/run.json")["config"]["model"]["anchored"], true);
}

#[test]
fn an_export_of_version_4_answers_as_it_did_and_a_run_goes_on() {
    let desk = Desk::new();
    ["run-v4", "export-v4"].into_iter().for_each(|sample| copy_sample(&desk, sample));
    let ask = "--view 1.png 2.png --question 'How many mugs?' --max-new-tokens 6 --answerer generator";
    let answer = desk.json(&format!("infer --checkpoint export-v4 {ask}"));
    assert_same_generation(&answer, &kept_json("samples/answer-v4.json"), 1e-2);

    let [config, data] = ["samples/config-v6.toml", "samples/data-v1"].map(|name| kept(name).display().to_string());
    let finished = desk.succeed(&format!("train --stage all --config '{config}' --data '{data}' --out run-v4"));
    assert!(finished.stderr.contains("resumed at stage 1 step 4"), "{}", finished.stderr);
}

#[test]
fn a_run_begun_on_a_preset_of_version_1_resumes_on_that_preset() {
    let desk = Desk::new();
    desk.write("old.toml", "version = 1\nbase = 'tiny'");
    desk.succeed("train --stage 1 --config old.toml --out run --max-steps 1");
    assert!(
        desk.succeed("train --stage all --config tiny --out run --max-steps 1").stderr.contains("resumed at stage 1")
    );
    assert_eq!(desk.json("info --checkpoint run")["detector"], Value::Null);
}

#[test]
fn an_export_of_version_1_keeps_the_hash_by_which_its_kept_replies_know_it() {
    let desk = Desk::new();
    copy_sample(&desk, "export-v1");
    desk.succeed("generate --config tiny --splits dev --out data");
    let scores = desk.json("eval --data data --checkpoint export-v1 --limit 1");
    assert_eq!(scores["provenance"]["model_hash"], "5f9939439cd3ab5e");
}

#[test]
fn a_config_of_version_3_pans_its_training_views_alone() {
    let desk = Desk::new();
    let generate = format!("generate --config '{}' --splits train,dev", kept("samples/config-v3.toml").display());
    desk.succeed(&format!("{generate} --out panned"));
    desk.succeed(&format!("{generate} --out plain --set data.scene.panned_share=0"));
    let are_equal = |shard| desk.read(&format!("panned/{shard}")) == desk.read(&format!("plain/{shard}"));
    assert_eq!(["train-scenes-000000.tar", "dev-scenes-000000.tar"].map(are_equal), [false, true]);
}

#[test]
fn a_config_of_version_4_trains_without_its_drafter_and_its_export_answers_as_it_did() {
    let desk = Desk::new();
    let [config, data] = ["samples/config-v4.toml", "samples/data-v1"].map(|name| kept(name).display().to_string());
    let finished = desk.succeed(&format!("train --stage all --config '{config}' --data '{data}' --out run"));
    assert!(finished.stderr.contains("queries.draft_layers is ignored"), "{}", finished.stderr);
    assert!(json_lines(&desk.read("run/metrics.jsonl")).iter().any(|row| row["selection"].is_f64()));

    copy_sample(&desk, "export-v2-drafter");
    let ask = "--view 1.png 2.png --question 'Is View 1 enough?' --max-new-tokens 6 --answerer generator";
    let answer = desk.json(&format!("infer --checkpoint export-v2-drafter {ask}"));
    assert_same_generation(&answer, &kept_json("samples/answer-v2-drafter.json"), 1e-2);
}

#[test]
fn a_config_of_version_5_has_no_stage_2_and_one_of_version_4_has() {
    let (desk, data) = (Desk::new(), kept("samples/data-v1").display().to_string());
    copy_sample(&desk, "export-v4");
    let sample = std::fs::read_to_string(kept("samples/config-v5.toml")).unwrap();
    for (version, updates) in [("4", 1), ("5", 0)] {
        desk.write("own.toml", sample.replace('5', version));
        let train = format!("train --init export-v4 --data '{data}' --out run-{version} --max-steps 1");
        let trained = desk.json(&format!("{train} --stage 2 --config own.toml"));
        assert_eq!(trained["stages"][1]["steps"], updates, "version {version}");
    }
}

#[test]
fn imported_data_of_version_3_trains_and_an_export_that_was_tuned_on_it_answers_as_it_did() {
    let (desk, data) = (Desk::new(), kept("samples/data-v3").display().to_string());
    copy_sample(&desk, "export-v2-tuned");
    let ask = "--view 1.png 2.png --question 'How many pears?' --max-new-tokens 6 --answerer generator";
    let answer = desk.json(&format!("infer --checkpoint export-v2-tuned {ask}"));
    assert_same_generation(&answer, &kept_json("samples/answer-v2-tuned.json"), 1e-2);
    let unparsed = |checkpoint| {
        desk.json(&format!("infer --checkpoint {checkpoint} --view 1.png --question Tidy? --max-new-tokens 1"))
    };
    assert_eq!(unparsed("export-v2-tuned")["answerer"], "generator");

    desk.succeed(&format!(
        "train --stage all --config tiny --init export-v2-tuned --data '{data}' --out run --max-steps 2"
    ));
    let log = desk.metrics("run");
    for term in ["detection", "foot", "ray_distance", "hidden", "wall", "answer"] {
        assert!(log.iter().any(|row| row[term].is_f64()), "{term}");
    }
}

#[test]
fn a_later_version_is_refused() {
    let desk = Desk::new();
    copy_sample(&desk, "export-v1");
    let description = desk.read_text("export-v1/worldflow.json");
    desk.write("export-v1/worldflow.json", description.replacen("\"version\": 1", "\"version\": 99", 1));
    desk.fail("infer --checkpoint export-v1 --view 1.png", 1, "has format version 99");
}
