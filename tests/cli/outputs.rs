//! No command replaces an input or a file that it did not write, and no two mix their work.

use serde_json::json;

use crate::{Desk, Finished, json_lines, kept};

const SCORE: &str = "eval --native --backbone tiny --max-new-tokens 1";

impl Desk {
    /// Puts a file of the user's at `name`, which `line` must refuse to replace.
    #[track_caller]
    fn assert_spares(&self, name: &str, line: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        if !self.path(name).exists() {
            self.write(name, "{\"mine\": true}\n");
        }
        let (before, Finished { status, stderr, .. }) = (self.read(name), self.run(line));
        assert!(status == Some(1) && stderr.contains(name.rsplit('/').next().unwrap()), "{line}: {stderr}");
        assert!(self.read(name) == before, "{line}");
    }

    fn write_question(&self, answer: u8) {
        self.write(
            "q.jsonl",
            json!({"id": "a", "images": ["1.png"], "question": "How many mugs?", "answer": answer}).to_string(),
        );
    }
}

#[test]
fn a_page_or_a_file_of_tokens_replaces_only_an_earlier_one() {
    let desk = Desk::with_run();
    desk.write_question(2);
    let lines = [
        "infer --checkpoint run --view 1.png --report",
        &format!("{SCORE} --data q.jsonl --report"),
        "inspect run/data --out",
        "inspect run --no-predictions --out",
        "export tokens --checkpoint run --view 1.png --out",
    ];
    desk.write("mine.html", "<!doctype html><footer>mine</footer>");
    for (number, line) in lines.into_iter().enumerate() {
        for name in ["1.png", "q.jsonl", "mine.html", "run/run.json", "run/stage-1.safetensors"] {
            desk.assert_spares(name, &format!("{line} {name}"));
        }
        assert!(desk.run(&format!("{line} run")).stderr.contains("not a plain file"));
        (0..2).for_each(|_| drop(desk.succeed(&format!("{line} own-{number}"))));
    }
    desk.fail(&format!("{SCORE} --data q.jsonl --out both --report ./both"), 1, "its own name");
    desk.assert_spares("q.jsonl", &format!("{SCORE} --data q.jsonl --out q.jsonl"));
}

#[test]
fn a_folder_keeps_the_users_files_of_the_names_that_a_command_writes() {
    let desk = Desk::with_run();
    desk.write_question(2);
    let cases: [(&str, &[&str]); 6] = [
        ("export questions --data run/data --split dev", &["questions.jsonl", "scenes.jsonl"]),
        (
            "export checkpoint --checkpoint run",
            &["README.md", "adapter_config.json", "calibration.json", "worldflow.json"],
        ),
        (
            "train --stage all --config tiny",
            &["metrics.jsonl", "dev.jsonl", "run.json", "stage-2.json", "calibration.json"],
        ),
        ("generate --config tiny", &["manifest.json", "dev-scenes-000000.tar"]),
        ("import --from q.jsonl", &["train-photos-000000.tar"]),
        ("demo --checkpoint run", &["view-1.png", "answer.html"]),
    ];
    for (number, (line, names)) in cases.into_iter().enumerate() {
        for name in names {
            let folder = format!("{number}-{}", name.replace('.', "-"));
            desk.assert_spares(&format!("{folder}/{name}"), &format!("{line} --out {folder}"));
        }
    }
}

#[test]
fn exporting_again_keeps_an_edited_card_and_renews_any_other() {
    let desk = Desk::with_run();
    let export = |out: &str| desk.succeed(&format!("export checkpoint --checkpoint run --out {out}"));
    ["plain", "edited"].into_iter().for_each(|out| drop(export(out)));
    let card = desk.read_text("plain/README.md");
    desk.write("edited/README.md", format!("{card}\nTrained in our lab.\n"));
    desk.succeed("train --stage 3 --config tiny --out run --max-steps 3");
    ["plain", "edited"].into_iter().for_each(|out| drop(export(out)));
    assert!(desk.read_text("edited/README.md").ends_with("our lab.\n") && desk.read_text("plain/README.md") != card);
    assert_eq!(desk.read_json("edited/worldflow.json")["updates"], json!([2, 2, 3]));
}

#[test]
fn an_export_names_no_path_of_this_machine_and_still_finds_a_backbone_beside_it() {
    let (desk, elsewhere) = (Desk::new(), Desk::new());
    desk.copy_toy("qwen3_vl", "toy");
    let (toy, home) = (desk.path("toy"), desk.0.path().file_name().unwrap().to_str().unwrap());
    desk.succeed(&format!("train --stage all --config tiny --max-steps 4 --out run --backbone '{}'", toy.display()));
    for out in [desk.path("out"), elsewhere.path("out")] {
        desk.succeed(&format!("export checkpoint --checkpoint run --out '{}'", out.display()));
    }
    for file in ["out", "run/best"].iter().flat_map(|folder| desk.path(folder).read_dir().unwrap()).map(Result::unwrap)
    {
        assert!(!String::from_utf8_lossy(&std::fs::read(file.path()).unwrap()).contains(home), "{file:?}");
    }
    let ask = "infer --view 1.png --answerer generator --question Mugs? --max-new-tokens 2 --checkpoint";
    let expected = desk.json(&format!("{ask} run"));
    assert_eq!(elsewhere.json(&format!("{ask} '{}'", desk.path("out").display())), expected);
    elsewhere.fail(&format!("{ask} out"), 1, "say where it is with --backbone");
    assert_eq!(desk.json(&format!("{ask} '{}'", elsewhere.path("out").display())), expected);
    assert_eq!(elsewhere.json(&format!("{ask} out --backbone '{}'", toy.display())), expected);
    std::fs::rename(desk.path("run"), elsewhere.path("run")).unwrap();
    elsewhere.succeed(&format!("{ask} run/best"));
}

#[test]
fn of_two_imports_into_one_folder_one_is_refused_and_the_other_is_whole() {
    let desk = Desk::new();
    for number in [1, 2] {
        let row = |id| {
            format!(
                "{}\n",
                json!({"id": id, "images": [format!("{number}.png")], "question": "Any?", "answer": number})
            )
        };
        desk.write(&format!("{number}.jsonl"), String::from_iter((0..5000).map(row)));
        desk.succeed(&format!("import --from {number}.jsonl --out alone-{number}"));
    }
    for out in ["a", "b", "c", "d"] {
        let begin = |number| {
            desk.command(&format!("import --from {number}.jsonl --out {out}"))
                .stderr(std::process::Stdio::null())
                .stdout(std::process::Stdio::null())
                .spawn()
                .unwrap()
        };
        let [first, second] = [1, 2].map(begin).map(|mut import| import.wait().unwrap().success());
        assert_ne!(first, second);
        for shard in ["train-photos-000000.tar", "train-dialogues-000000.tar"] {
            assert!(
                desk.read(&format!("{out}/{shard}")) == desk.read(&format!("alone-{}/{shard}", 1 + u8::from(second)))
            );
        }
    }
}

#[test]
fn kept_replies_are_not_used_once_a_picture_has_changed() {
    let desk = Desk::new();
    desk.write_question(2);
    let score = format!("{SCORE} --data q.jsonl --out replies.jsonl");
    let hash = desk.json(&score)["data_hash"].clone();
    for (folder, picture) in [("same", "1.png"), ("other", "2.png")] {
        std::fs::create_dir(desk.path(folder)).unwrap();
        desk.write(&format!("{folder}/1.png"), desk.read(picture));
    }
    assert_eq!(desk.json(&format!("{score} --images-root same"))["data_hash"], hash);
    desk.fail(&format!("{score} --images-root other"), 1, "their pictures differ");
    desk.write("1.png", desk.read("3.png"));
    desk.fail(&score, 1, "their pictures differ");
    assert_eq!(json_lines(&desk.read("replies.jsonl")).len(), 1);
}

#[test]
fn replies_whose_hash_covers_no_picture_are_scored_and_not_added_to() {
    let desk = Desk::new();
    for name in ["questions.jsonl", "replies.jsonl"] {
        std::fs::copy(kept("samples/replies-v1").join(name), desk.path(name)).unwrap();
    }
    assert_eq!(desk.json("eval --data questions.jsonl --predictions replies.jsonl")["n"], 1);
    desk.fail(
        &format!("{SCORE} --data questions.jsonl --dtype f32 --out replies.jsonl"),
        1,
        "does not record which pictures",
    );
}
