//! SmolVLM-256M-Instruct against transformers. The first run downloads it, 513 MB.

use serde_json::{Value, json};

use crate::{Desk, assert_same_generation, json_lines, kept};

const SMOLVLM: &str = "HuggingFaceTB/SmolVLM-256M-Instruct";

/// `scripts/native_reference.py` writes the reference and its pictures.
#[test]
fn native_answers_match_transformers_on_one_two_and_three_pictures() {
    let reference: Value = serde_json::from_slice(&std::fs::read(kept("reference/smolvlm.json")).unwrap()).unwrap();
    let cases = reference["cases"].as_array().unwrap();
    let row = |case: &Value| {
        let names = case["images"].as_array().unwrap().iter();
        let images: Vec<_> = names.map(|name| kept("reference").join(name.as_str().unwrap())).collect();
        json!({"images": images, "question": reference["question"]}).to_string() + "\n"
    };
    let desk = Desk::new();
    desk.write("cases.jsonl", cases.iter().map(row).collect::<String>());
    let finished = desk
        .succeed(&format!("infer --native --backbone {SMOLVLM} --dtype f32 --max-new-tokens 12 --batch cases.jsonl"));
    let answers = json_lines(finished.stdout.as_bytes());
    assert_eq!(answers.len(), 3);
    for (answer, case) in answers.iter().zip(cases) {
        assert_eq!(answer["answerer"], "native");
        assert_same_generation(answer, case, 0.03);
    }
}

#[test]
fn the_tiny_preset_trains_on_smolvlm_and_its_run_refuses_another_backbone() {
    let desk = Desk::new();
    let brief = "--max-steps 1 --set train.dev_examples=0 --set train.answer_groups=1 --set train.stage2.batch=1";
    desk.succeed(&format!("train --stage all --config tiny --backbone {SMOLVLM} --out run {brief}"));
    let record: Value = serde_json::from_slice(&desk.read("run/run.json")).unwrap();
    assert_eq!(record["backbone"]["revision"].as_str().unwrap().len(), 40);

    let ask = "infer --checkpoint run --view 1.png --question 'How many mugs?' --max-new-tokens 2";
    assert_eq!(desk.json(ask)["answerer"], "generator");
    desk.fail(&format!("{ask} --backbone tiny"), 1, &format!("trained on the backbone {SMOLVLM}"));
}
