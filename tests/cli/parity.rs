//! The backbones against transformers. The first run downloads SmolVLM-256M-Instruct, 513 MB.

use safetensors::SafeTensors;
use serde_json::{Value, json};

use crate::{Desk, assert_same_generation, json_lines, kept, kept_json, toy};

const SMOLVLM: &str = "HuggingFaceTB/SmolVLM-256M-Instruct";
const QWENS: [&str; 2] = ["qwen3_5", "qwen3_vl"];

/// `scripts/native_reference.py` and `scripts/qwen_reference.py` write the references and their pictures.
fn assert_native_matches(backbone: &str, reference: &str, tolerances: &[f64]) {
    let reference = kept_json(&format!("reference/{reference}.json"));
    let cases = reference["cases"].as_array().unwrap();
    let row = |case: &Value| {
        let names = case["images"].as_array().unwrap().iter();
        let images: Vec<_> = names.map(|name| kept("reference").join(name.as_str().unwrap())).collect();
        json!({"images": images, "question": reference["question"]}).to_string() + "\n"
    };
    let desk = Desk::new();
    desk.write("cases.jsonl", cases.iter().map(row).collect::<String>());
    let finished = desk
        .succeed(&format!("infer --native --backbone {backbone} --dtype f32 --max-new-tokens 12 --batch cases.jsonl"));
    let answers = json_lines(finished.stdout.as_bytes());
    assert_eq!([answers.len(), cases.len()], [tolerances.len(); 2]);
    for ((answer, case), &tolerance) in answers.iter().zip(cases).zip(tolerances) {
        assert_eq!(answer["answerer"], "native");
        assert_same_generation(answer, case, tolerance);
    }
}

#[test]
fn smolvlm_matches_transformers_on_one_two_and_three_pictures() {
    assert_native_matches(SMOLVLM, "smolvlm", &[0.03; 3]);
}

#[test]
fn both_qwens_match_transformers_and_closely_where_no_picture_is_resized() {
    for family in QWENS {
        assert_native_matches(&toy(family), family, [[2e-4; 3], [0.03; 3]].as_flattened());
    }
}

#[test]
fn the_tiny_preset_trains_on_both_qwens_and_its_export_answers_as_its_run() {
    for family in QWENS {
        let desk = Desk::new();
        desk.succeed(&format!("train --stage all --config tiny --backbone {} --out run --max-steps 8", toy(family)));
        desk.succeed("export checkpoint --checkpoint run --out export");
        let ask = |model| {
            desk.json(&format!("infer --checkpoint {model} --view 1.png 2.png --answerer generator --max-new-tokens 4"))
        };
        assert_eq!(ask("run"), ask("export"));
    }
}

#[test]
fn stage_3_may_unfreeze_the_last_vision_blocks_which_export_as_peft_modules() {
    let (desk, backbone) = (Desk::new(), toy("qwen3_vl"));
    let train = |rest| format!("train --config tiny --backbone {backbone} --out run --max-steps 8 {rest}");
    desk.fail(&train("--stage 1 --set train.unfrozen_vision_layers=4"), 1, "at most this backbone's 3");
    desk.succeed(&train("--stage 1"));
    desk.succeed(&train("--stage all --set train.unfrozen_vision_layers=2"));
    desk.succeed("export checkpoint --checkpoint run --out export");
    let peft = desk.read_json("export/adapter_config.json");
    assert_eq!(peft["modules_to_save"], json!(["model.visual.blocks.1", "model.visual.blocks.2"]));

    let ask =
        |model| desk.json(&format!("infer --checkpoint {model} --view 1.png --answerer generator --max-new-tokens 4"));
    assert_eq!(ask("run"), ask("export"));
    let adapter = desk.read("export/adapter_model.safetensors");
    let lora =
        SafeTensors::deserialize(&adapter).unwrap().tensors().into_iter().filter(|(name, _)| name.contains("lora"));
    desk.write("export/adapter_model.safetensors", safetensors::serialize(lora, None).unwrap());
    desk.fail(
        "infer --checkpoint export --view 1.png --answerer generator",
        1,
        "has 0 vision blocks, where 2 were trained",
    );
}

#[test]
fn the_tiny_preset_trains_on_smolvlm_and_its_run_refuses_another_backbone() {
    let desk = Desk::new();
    let brief = "--max-steps 1 --set train.dev_examples=0 --set train.answer_groups=1 --set train.stage2.batch=1";
    desk.succeed(&format!("train --stage all --config tiny --backbone {SMOLVLM} --out run {brief}"));
    let record = desk.read_json("run/run.json");
    assert_eq!(record["backbone"]["revision"].as_str().unwrap().len(), 40);

    let ask = "infer --checkpoint run --view 1.png --question 'Is it tidy?' --max-new-tokens 2";
    assert_eq!(desk.json(ask)["answerer"], "native");
    desk.fail(&format!("{ask} --backbone tiny"), 1, &format!("trained on the backbone {SMOLVLM}"));
}
