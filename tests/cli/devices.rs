//! `--device`, `--dtype`, and the memory that training may take.

use serde_json::Value;

use crate::{Desk, assert_same_generation, toy};

const ASK: &str = "--view 3.png --question 'How many mugs?' --max-new-tokens 3";

/// The loss terms and the gradient's norm of one update of each kind, and then an answer of the trained model.
fn trained(desk: &Desk, run: &str, modules: &str, compute: &str) -> (Vec<Value>, Value) {
    // A step that is too small to matter, since Adam's first follows the sign of a gradient that may be all rounding.
    let tables = ["surface", "queries", "train.stage1", "train.stage2", "train.stage3"];
    let slow = tables.map(|table| format!("--set {table}.steps=1 --set {table}.learning_rate=1e-7 ")).concat();
    // Contrasting worlds that all but coincide would magnify rounding too, and so would untrained perception.
    let steady = format!("{slow} --set train.contrast_worlds=false --set train.gold_detections=true");
    let brief = format!("--set train.dev_examples=0 --set train.answer_groups=1 {steady}");
    desk.succeed(&format!(
        "train --stage all --config tiny --backbone {} --out {run} {brief} {modules} {compute}",
        toy("qwen3_5")
    ));
    (desk.metrics(run), desk.json(&format!("infer --checkpoint {run} {ASK} --answerer generator {compute}")))
}

fn assert_agrees_with_the_cpu(compute: &str, tolerance: f64) {
    let desk = Desk::new();
    // Anchored modules use no frozen matrix, so they are compared where the device differs and the arithmetic does not.
    let is_anchored = compute.contains("f32");
    let run = |name, compute| trained(&desk, name, &format!("--set model.anchored={is_anchored}"), compute);
    let ((rows, answer), expected) = (run("other", compute), run("exact", "--dtype f32"));
    assert_eq!(rows.len(), 4 + usize::from(is_anchored));
    for (row, expected) in rows.iter().zip(&expected.0) {
        for (key, expected) in
            expected.as_object().unwrap().iter().filter_map(|(key, value)| Some((key, value.as_f64()?)))
        {
            let actual = row[key].as_f64().unwrap();
            assert!(
                (actual - expected).abs() <= tolerance * (expected.abs() + 0.1),
                "{key} is {actual}, not {expected}"
            );
        }
    }
    assert_same_generation(&answer, &expected.1, 5.0 * tolerance);
}

#[test]
fn the_default_dtype_trains_and_answers_as_f32_does() {
    assert_agrees_with_the_cpu("", 1e-2);
}

#[test]
#[cfg(feature = "wgpu")]
#[ignore = "needs an adapter, such as Mesa's software Vulkan"]
fn wgpu_trains_each_stage_and_answers_as_the_cpu_does() {
    assert_agrees_with_the_cpu("--device wgpu --dtype f32", 2e-3);
}

#[test]
#[cfg(feature = "wgpu")]
#[ignore = "needs an adapter, such as Mesa's software Vulkan"]
fn wgpu_names_its_adapter_answers_in_its_default_dtype_and_refuses_what_it_lacks() {
    let (desk, ask) = (Desk::new(), format!("infer --native --backbone {} {ASK}", toy("qwen3_vl")));
    let finished = desk.succeed(&format!("{ask} --device wgpu:0 --json"));
    assert!(finished.stderr.contains("computing on "));
    assert_eq!(finished.stderr.contains("software adapter"), finished.stderr.contains("llvmpipe"));
    let expected = desk.json(&format!("{ask} --dtype f32"));
    assert_same_generation(&serde_json::from_str(&finished.stdout).unwrap(), &expected, 0.03);
    desk.fail(&format!("{ask} --device wgpu --dtype i8"), 1, "cannot compute in i8; use --dtype");
    desk.fail(&format!("{ask} --device wgpu:99"), 1, "there is no adapter wgpu:99");
}

#[test]
fn a_device_or_dtype_that_cannot_be_had_is_named() {
    let (desk, ask) = (Desk::new(), format!("infer --native --backbone tiny {ASK}"));
    desk.fail(&format!("{ask} --device cuda"), 2, "cuda is no device; use cpu, wgpu or wgpu:N");
    desk.fail(&format!("{ask} --device wgpu:-1"), 2, "is no device");
    desk.fail(&format!("{ask} --dtype f64"), 2, "f64 is no dtype; use one of auto, f32");
    desk.fail(&format!("{ask} --device wgpu:99"), 1, if cfg!(feature = "wgpu") { "no adapter" } else { "--features" });
    assert!(desk.succeed(&format!("{ask} --dtype bf16")).stderr.contains("i16, which is used in place of bf16"));
}

#[test]
fn a_run_that_cannot_fit_is_refused_before_its_data_is_made_and_its_advice_holds() {
    let desk = Desk::new();
    let train =
        "train --stage all --config tiny --out run --max-steps 1 --set train.recompute=false --set lora.rank=1024";
    let refusal = desk.run(&format!("{train} --set train.memory_gb=0.01"));
    assert_eq!((refusal.status, desk.path("run/data").exists()), (Some(1), false));
    assert!(refusal.stderr.contains("train.memory_gb allows 0.01 GB"), "{}", refusal.stderr);

    let needed = refusal.stderr.lines().find_map(|line| line.trim().strip_prefix("--set lora.rank=256 needs "));
    let needed: f64 = needed.unwrap().strip_suffix(" GB").unwrap().parse().unwrap();
    let limited = format!("{train} --set train.memory_gb={}", needed + 0.01);
    desk.fail(&limited, 1, "training needs about");
    let finished = desk.succeed(&format!("{limited} --set lora.rank=256"));
    assert!(finished.stderr.contains(&format!("training needs about {needed:.2} GB")));
}

#[test]
fn the_memory_estimate_counts_query_tokens() {
    let desk = Desk::new();
    let train = "train --stage all --config tiny --out run --set train.memory_gb=0.01 --set lora.rank=1024";
    let needed = ["enabled=false", "enabled=true"].map(|queries| {
        let refusal = desk.run(&format!("{train} --set data.questions_per_group=32 --set queries.{queries}")).stderr;
        refusal.split("needs about ").nth(1).unwrap().split(' ').next().unwrap().parse::<f64>().unwrap()
    });
    assert!(needed.is_sorted_by(|less, more| less < more), "{needed:?}");
}

#[test]
fn bench_times_each_kind_of_work_on_the_prompt_of_infer() {
    let desk = Desk::new();
    let timings = desk.json("bench --backbone tiny --view 1.png 2.png --runs 2 --dtype i8");
    let question = "--question 'Describe the objects and their colours in a few sentences.'";
    let answer = desk.json(&format!("infer --native --backbone tiny --view 1.png 2.png {question} --max-new-tokens 1"));
    assert_eq!((&timings["prompt_tokens"], timings["dtype"].as_str()), (&answer["prompt_tokens"], Some("i8")));
    assert!(["vision", "prefill", "decode", "lora_step"].iter().all(|key| timings[key].as_array().unwrap().len() == 2));
}
