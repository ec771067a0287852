//! OneScene's tasks, from generated data and from files.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::{Desk, json_lines, kept};

#[test]
fn onescene_data_of_version_2_is_scored_by_each_answerer_and_trained_on() {
    let (desk, data) = (Desk::with_run(), format!("--data '{}'", kept("samples/data-v2").display()));
    for (answerer, control) in [("evidence", "per-view"), ("generator", "no-image"), ("generator", "reversed")] {
        let flags = format!("--checkpoint run --answerer {answerer} --control {control} --max-new-tokens 1");
        let scores = desk.json(&format!("eval {data} {flags}"));
        assert_eq!((&scores["answerers"], &scores["failed"]), (&json!({answerer: 23}), &json!(0)));
        assert_eq!(scores["tasks_views"]["count_scaling"].as_object().unwrap().len(), 5);
    }
    desk.succeed(&format!("inspect '{}' --out page.html", kept("samples/data-v2").display()));
    let answers_alone = "--set train.stage2.steps=0 --set train.cycle.worlds=0 --set train.answer_groups=18";
    desk.succeed(&format!("train --stage all --config tiny {data} --out joint --max-steps 1 {answers_alone}"));
    desk.fail("train --stage all --config onescene --out none", 1, "for `generate` alone");
}

#[test]
fn exported_questions_score_as_their_split_does() {
    let desk = Desk::with_run();
    for data in ["run/data".to_owned(), kept("samples/data-v2").display().to_string()] {
        _ = std::fs::remove_dir_all(desk.path("plain"));
        desk.succeed(&format!("export questions --data '{data}' --split dev --out plain"));
        // The last of any tie, and a wrong reply to every third question.
        let reply = |(number, row): (usize, Value)| {
            let answer = if number % 3 == 0 { &json!("1") } else { row["answers"].as_array().unwrap().last().unwrap() };
            format!("{}\n", json!({"id": row["id"], "answer": answer}))
        };
        desk.write(
            "p.jsonl",
            json_lines(&desk.read("plain/questions.jsonl")).into_iter().enumerate().map(reply).collect::<String>(),
        );
        let [mut split, mut file] = [&data, "plain/questions.jsonl"]
            .map(|data| desk.json(&format!("eval --data '{data}' --predictions p.jsonl")));
        (split["provenance"], file["provenance"]) = (Value::Null, Value::Null);
        assert_eq!(split, file);
        assert!((0.6..0.9).contains(&file["overall"].as_f64().unwrap()));
    }
}

#[test]
fn parquet_from_datasets_is_read_and_what_it_lacks_is_named_before_any_model_loads() {
    let desk = Desk::with_run();
    let eval = |rest| format!("eval --data '{}' {rest}", kept("reference/questions.parquet").display());
    desk.write("p.jsonl", "{\"id\": 0, \"answer\": \"No mugs.\"}\n{\"id\": 1, \"answer\": \"There are four chairs\"}");
    let scores = desk.json(&eval("--images-root . --column answer=count --predictions p.jsonl"));
    assert_eq!(
        [&scores["tasks"], &scores["unparsed"], &scores["seen"]],
        [&json!({"count": 0.5}), &json!(0.0), &Value::Null]
    );
    let scores = desk.json(&eval("--images-root . --column answer=count --checkpoint run --max-new-tokens 1"));
    assert_eq!(scores["answerers"], json!({"evidence": 2}));

    let faults = [
        ("--images-root . --checkpoint gone", 1, "row 1: it has no `answer`; its columns are count, image1, image2"),
        ("--images-root . --column answer=total --checkpoint gone", 1, "has no column `total`"),
        ("--column answer=count --checkpoint gone", 1, "2 of its images cannot be read, first for question 0"),
        ("--column reply=count", 2, "we have no column `reply`"),
        ("--column answer", 2, "OURS=THEIRS"),
    ];
    faults.into_iter().for_each(|(rest, status, message)| desk.fail(&eval(rest), status, message));
}

#[test]
#[cfg(unix)]
fn piped_questions_are_known_by_their_content() {
    let desk = Desk::new();
    desk.write("p.jsonl", "{\"id\": 0, \"answer\": 2}");
    let hash = |answer: u8| {
        desk.write("q.jsonl", json!({"images": ["1.png"], "question": "How many mugs?", "answer": answer}).to_string());
        let eval = "eval --data /dev/stdin --images-root . --predictions p.jsonl --json";
        let output = desk.launched(&["sh", "-c", "cat q.jsonl | \"$@\"", "sh"], eval).output().unwrap();
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["provenance"]["data_hash"].clone()
    };
    assert_ne!(hash(1), hash(2));
}

#[test]
fn jsonl_has_images_as_paths_or_bytes_under_any_names() {
    let desk = Desk::with_run();
    let bytes = BASE64_STANDARD.encode(desk.read("2.png"));
    let rights = [
        json!("2.png"),
        json!({"bytes": null, "path": "2.png"}),
        json!({"bytes": bytes}),
        json!(format!("data:image/png;base64,{bytes}")),
    ];
    let rows = rights.map(|right| json!({"left": "1.png", "right": right, "answer": "YES"}).to_string());
    desk.write("q.jsonl", format!("\u{feff}{}", rows.join("\r\n\r\n")));
    let eval = "eval --data q.jsonl --column image1=left --column image2=right --checkpoint run --answerer generator";
    let scores = desk.json(&format!("{eval} --max-new-tokens 4 --out r.jsonl"));
    let replies = json_lines(&desk.read("r.jsonl"));
    assert!(replies.len() == 4 && replies.iter().all(|row| row["answer"] == replies[0]["answer"]));
    assert!(scores["tasks"]["consistency"].is_f64());

    for (row, message) in [
        (json!({"left": "1.png", "answer": "no"}), "line 2: it has no `image2`"),
        (json!({"left": "1.png", "right": "q.jsonl", "answer": "no"}), "1 of its images cannot be read"),
        (json!({"left": "1.png", "right": "2.png", "answer": "sofa"}), "line 2: it has no `question`"),
        (json!({"left": "1.png", "right": "2.png", "answer": "no", "id": 0}), "an earlier row has the id"),
        (json!([]), "line 2: it is no JSON object"),
    ] {
        desk.write("q.jsonl", format!("{}\n{row}", rows[0]));
        desk.fail(eval, 1, message);
    }
}

#[test]
fn the_builtin_checkpoint_joins_views_of_rooms_that_it_never_saw() {
    let desk = Desk::new();
    desk.succeed("generate --config onescene --seed 9 --splits test --out data --set data.test_seen_scenes=0 --set data.test_unseen_scenes=2");
    let scores = desk.json("eval --data data --split test --answerer evidence");
    assert!(scores["overall"].as_f64().unwrap() > 0.7, "{}", scores["tasks"]);
}
