//! What the evidence modules give others: their measures, their tokens, and a start for another backbone.

use safetensors::SafeTensors;
use serde_json::Value;

use crate::{Desk, json_lines, kept};

fn about(file: &[u8]) -> Value {
    serde_json::from_str(&SafeTensors::read_metadata(file).unwrap().1.metadata().as_ref().unwrap()["worldflow"])
        .unwrap()
}

#[test]
fn measure_gives_the_figures_that_end_a_stage_and_a_cache_changes_none() {
    let desk = Desk::new();
    let trained = desk.json("train --stage all --config tiny --out run --max-steps 2 --set model.half_precision=false");
    for cache in ["", "--cache kept", "--cache kept"] {
        let measured = desk.json(&format!("measure --checkpoint run --data run/data {cache}"));
        assert_eq!(measured["measures"], trained["stages"][2]["dev"], "{cache}");
    }
    assert!(trained["stages"][2]["dev"].as_array().unwrap().iter().any(|measure| measure["name"] == "ranking"));
    desk.fail("measure --checkpoint run --data run/data --split test", 1, "no generated questions in its test split");
}

#[test]
fn the_tokens_of_a_split_are_those_of_each_group_and_say_what_they_are() {
    let desk = Desk::with_run();
    desk.succeed("export tokens --checkpoint run --data run/data --split dev --out all.safetensors");
    desk.succeed("export questions --data run/data --split dev --out rows");
    let (file, row) = (desk.read("all.safetensors"), json_lines(&desk.read("rows/questions.jsonl")).remove(0));
    let listed = |key: &str, start: &str| {
        String::from_iter(row[key].as_array().unwrap().iter().map(|one| format!(" '{start}{}'", one.as_str().unwrap())))
    };
    let views = format!("--view {} --label {}", listed("images", "rows/"), listed("labels", ""));
    desk.succeed(&format!("export tokens --checkpoint run {views} --out one.safetensors"));
    let one = desk.read("one.safetensors");

    let ([whole, part], sample) =
        ([&file, &one].map(|bytes| SafeTensors::deserialize(bytes).unwrap()), kept("samples/tokens-v1.safetensors"));
    assert!(whole.tensor("subset_tokens").unwrap().data().starts_with(part.tensor("subset_tokens").unwrap().data()));
    assert_eq!(whole.tensor("confirmed").unwrap().shape(), [whole.tensor("members").unwrap().shape()[0], 38]);
    for key in ["labels", "subsets"] {
        assert_eq!(about(&file)["groups"][0][key], about(&one)["groups"][0][key]);
    }
    let hash = &desk.json("eval --checkpoint run --data run/data --limit 1")["provenance"]["checkpoint_hash"];
    assert_eq!(&about(&one)["checkpoint"]["hash"], hash);
    let keys = |about: Value| Vec::from_iter(about.as_object().unwrap().keys().cloned());
    assert_eq!(keys(about(&one)), keys(about(&std::fs::read(sample).unwrap())));
}

#[test]
fn the_small_backbone_starts_from_the_modules_of_another_and_is_trained_whole() {
    let desk = Desk::with_run();
    let train =
        "train --stage 3 --config tiny --init run --data run/data --backbone small --set lora.rank=0 --max-steps 2";
    desk.fail(&format!("{train} --out refused"), 1, "holds other weights");
    desk.succeed(&format!("{train} --keep modules --set train.stage3.learning_rate=0 --out small"));
    ["run", "small"]
        .into_iter()
        .for_each(|run| drop(desk.succeed(&format!("export checkpoint --checkpoint {run} --out of-{run}"))));
    let files = ["run", "small"].map(|run| desk.read(&format!("of-{run}/worldflow.safetensors")));
    let [theirs, own] = files.each_ref().map(|file| SafeTensors::deserialize(file).unwrap());
    for name in ["entities.pair.weight", "queries.embeddings"] {
        assert_eq!(own.tensor(name).unwrap(), theirs.tensor(name).unwrap());
    }
    assert_eq!(own.tensor("projector.weight").unwrap().shape(), [192, 32]);
    assert_eq!(desk.read_json("of-small/adapter_config.json")["modules_to_save"].as_array().unwrap().len(), 5 * 7);
    let ask = |question| {
        let infer = "infer --checkpoint of-small --view 1.png --answerer generator --max-new-tokens 1 --question";
        desk.json(&format!("{infer} '{question}'"))["prompt_tokens"].as_u64().unwrap()
    };
    assert_eq!(ask("How many mugs are on the table?") - ask("How many mugs?"), 4, "a word is one token");
}

#[test]
fn only_a_generator_can_be_given_the_tokens_of_another_scene() {
    let desk = Desk::with_run();
    let eval = "eval --checkpoint run --data run/data --limit 4 --max-new-tokens 2 --control other-tokens";
    assert_eq!(desk.json(&format!("{eval} --answerer generator"))["n"], 4);
    assert!(desk.run(eval).stderr.contains("needs --answerer generator"));
}
