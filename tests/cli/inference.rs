//! `infer`, `export` and `completions`.

use safetensors::SafeTensors;
use serde_json::json;

use crate::{Desk, json_lines, toy};

const ASK: &str = "--view 1.png --view 2.png --question 'How many mugs?' --answerer generator --max-new-tokens 6";

#[test]
fn a_run_and_its_export_give_the_same_tokens_and_log_probabilities() {
    let desk = Desk::with_run();
    desk.succeed("export checkpoint --checkpoint run --out export");
    let answer = desk.json(&format!("infer --checkpoint run {ASK}"));
    assert_eq!(answer["token_ids"].as_array().unwrap().len(), answer["logprobs"].as_array().unwrap().len());
    let evidence = desk.json("infer --checkpoint run --view 1.png 2.png");
    std::fs::remove_dir_all(desk.path("run")).unwrap();
    assert_eq!(desk.json("infer --checkpoint export --view 1.png 2.png"), evidence);
    assert_eq!(desk.json(&format!("infer --checkpoint export {ASK}")), answer);

    let core = desk.read("export/worldflow.safetensors");
    let core = SafeTensors::deserialize(&core).unwrap();
    assert!(
        core.names().iter().all(|name| !["teacher", "compatibility", "adam"].iter().any(|part| name.contains(part)))
    );
    assert!(core.iter().all(|(_, tensor)| tensor.dtype() == safetensors::Dtype::F16));
    let adapter = desk.read("export/adapter_model.safetensors");
    let key = "base_model.model.model.text_model.layers.1.mlp.down_proj.lora_A.weight";
    assert_eq!(SafeTensors::deserialize(&adapter).unwrap().tensor(key).unwrap().shape(), [4, 128]);

    desk.write("export/adapter_model.safetensors", &adapter[..adapter.len() / 2]);
    desk.fail(&format!("infer --checkpoint export {ASK}"), 1, "adapter_model.safetensors: is cut short");
}

#[test]
fn exported_tokens_cover_the_lattice_and_leave_the_reference_out() {
    let desk = Desk::with_run();
    desk.succeed("export tokens --checkpoint run --view 1.png 2.png --label A B --out two.safetensors");
    desk.succeed(
        "export tokens --checkpoint run --view 3.png 1.png 2.png --label Reference A B --out marked.safetensors",
    );
    let bytes = desk.read("two.safetensors");
    assert!(bytes == desk.read("marked.safetensors"));
    let tensors = SafeTensors::deserialize(&bytes).unwrap();
    assert_eq!(tensors.tensor("subset_tokens").unwrap().shape(), [3, 4, 32]);
    assert_eq!(tensors.tensor("projected_tokens").unwrap().shape(), [3, 4, 64]);
    assert_eq!(tensors.tensor("members").unwrap().data(), [1_f32, 0., 0., 1., 1., 1.].map(f32::to_le_bytes).concat());
}

#[test]
fn a_batch_answers_as_single_questions_do_and_goes_on_past_a_bad_row() {
    let desk = Desk::with_run();
    let row = |id, image| json!({"id": id, "images": ["../1.png", image], "question": "How many mugs?"});
    std::fs::create_dir(desk.path("rows")).unwrap();
    desk.write(
        "rows/q.jsonl",
        format!("{}\n{}\nnonsense\n\n{}", row(1, "../2.png"), row(2, "gone.png"), row(3, "../2.png")),
    );
    let finished = desk.run("infer --checkpoint run --answerer generator --max-new-tokens 6 --batch rows/q.jsonl");
    let rows = json_lines(finished.stdout.as_bytes());
    assert_eq!((finished.status, rows.len()), (Some(1), 4));
    assert!(rows[1]["error"].as_str().unwrap().contains("gone.png") && rows[1]["id"] == 2);
    assert!(rows[2]["error"].as_str().unwrap().starts_with("line 3"));
    let mut single = desk.json(&format!("infer --checkpoint run {ASK}"));
    for (id, row) in [(1, &rows[0]), (3, &rows[3])] {
        single["id"] = id.into();
        assert_eq!(*row, single);
    }
}

#[test]
fn a_batch_of_mixed_views_on_any_number_of_threads_gives_the_very_answers_of_single_questions() {
    let desk = Desk::new();
    let infer = format!("infer --native --backbone {} --max-new-tokens 4", toy("qwen3_5"));
    let rows =
        [("1.png 2.png", "Mugs?"), ("1.png 2.png", "Any bowls?"), ("2.png", "Mugs?"), ("3.png 1.png 2.png", "Cups?")];
    let line =
        |(views, question): (&str, _)| json!({"images": views.split(' ').collect::<Vec<_>>(), "question": question});
    desk.write("q.jsonl", rows.map(|row| line(row).to_string()).join("\n"));
    let batch = desk.command(&format!("{infer} --batch q.jsonl")).env("RAYON_NUM_THREADS", "5").output().unwrap();
    let singles = rows.map(|(views, question)| {
        let mut answer = desk.json(&format!("{infer} --view {views} --question '{question}'"));
        answer["id"] = json!(null);
        answer
    });
    assert_eq!(json_lines(&batch.stdout), singles);
}

#[test]
fn past_five_views_the_generator_reads_each_view_and_the_full_set() {
    let desk = Desk::with_run();
    desk.succeed(&format!("export tokens --checkpoint run --out tokens.safetensors --view {}", "1.png ".repeat(6)));
    let file = desk.read("tokens.safetensors");
    assert_eq!(safetensors::SafeTensors::deserialize(&file).unwrap().tensor("members").unwrap().shape(), [7, 6]);
    let answer = desk.json(&format!(
        "infer --checkpoint run --answerer generator --question Tidy? --max-new-tokens 1 --view {}",
        "1.png ".repeat(16)
    ));
    assert_eq!(answer["answerer"], "generator");
}

#[test]
fn bad_requests_name_their_cause() {
    let desk = Desk::with_run();
    desk.write("text.png", "no picture");
    let infer = |rest: &str| format!("infer --checkpoint run --question Mugs? {rest}");
    desk.fail(&infer(&format!("--answerer generator --view {}", "1.png ".repeat(17))), 1, "17 views were given");
    desk.fail(&infer("--view 1.png --label Reference"), 1, "at least one other view");
    desk.fail(&infer("--view 1.png 2.png --label A"), 2, "2 views and 1 labels");
    desk.fail(&infer("--view 1.png 2.png --label A A"), 2, "labels must differ");
    desk.fail(&infer("--view gone.png"), 1, "gone.png");
    desk.fail(&infer("--view text.png"), 1, "text.png");
    desk.fail(&infer(""), 2, "--view");
    desk.fail("infer --view 1.png --checkpoint run --question ' '", 1, "the question is empty");
    desk.fail("infer --view 1.png --checkpoint run/data", 1, "has no run.json or worldflow.json");
    desk.fail("export checkpoint --checkpoint run --out run", 1, "holds a training run");

    desk.write("config.json", r#"{"model_type": "gpt2"}"#);
    desk.fail(
        "infer --view 1.png --native --backbone .",
        1,
        "model_type gpt2 is not supported; use one of idefics3, qwen3_5, qwen3_vl",
    );
}

#[test]
fn a_shell_gets_a_script_that_completes_commands_and_flags() {
    let script = Desk::new().succeed("completions bash").stdout;
    assert!(script.contains("complete -F _worldflow") && script.contains("--images-root"));
}
