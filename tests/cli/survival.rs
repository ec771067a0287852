//! `train`, when it is killed, signalled or starved of disk, or its files are damaged.
#![cfg(unix)]

use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use serde_json::Value;

use crate::training::assert_same_run;
use crate::{Desk, Finished, json_lines};

const TRAIN: &str = "train --config tiny --stage all --out";

impl Desk {
    /// Starts `command`, and comes back once `run` has that many rows in its log.
    pub fn start_until(&self, command: &mut Command, run: &str, rows: usize) -> Child {
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        while self.logged(run) < rows && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(1));
        }
        child
    }
}

pub fn signal(name: &str, process: impl ToString) {
    assert!(
        Command::new("sh").arg("-c").arg(format!("kill -s {name} {}", process.to_string())).status().unwrap().success()
    );
}

/// The 64 updates of `tiny` end perception at 16 and its stages at 40, 48 and 64, and are checked at each fourth.
#[test]
fn a_run_that_is_killed_at_random_moments_in_every_stage_ends_with_the_same_bytes() {
    let (desk, mut rng) = (Desk::new(), rand::rngs::ChaCha8Rng::seed_from_u64(0));
    desk.succeed(&format!("{TRAIN} unbroken"));
    for rows in [0, 2, 8, 15, 21, 30, 40, 42, 44, 48, 51, 56, 61, 64] {
        let mut child = desk.start_until(&mut desk.command(&format!("{TRAIN} broken")), "broken", rows);
        std::thread::sleep(Duration::from_millis(rng.random_range(0..if rows == 0 { 900 } else { 60 })));
        child.kill().and_then(|()| child.wait()).unwrap();
    }
    desk.write("broken/.worldflow-draft-abc", "half a save");
    assert!(desk.succeed(&format!("{TRAIN} broken")).stderr.contains("resumed at stage 3 step "));
    assert_same_run(&desk, ["unbroken", "broken"]);
    assert!(!desk.path("broken/.worldflow-draft-abc").exists());
}

#[test]
fn ctrl_c_and_sigterm_save_every_update_and_a_second_process_is_refused() {
    let desk = Desk::new();
    let rest = "--set train.save_seconds=9999 --set train.dev_checks=0 --set surface.steps=100000";
    let mut saved = 0;
    for name in ["INT", "TERM"] {
        let child = desk.start_until(&mut desk.command(&format!("{TRAIN} run {rest}")), "run", saved + 3);
        desk.fail(&format!("{TRAIN} run {rest}"), 1, "another process is training this run");
        signal(name, child.id());
        let Finished { status, stderr, .. } = child.wait_with_output().unwrap().into();
        assert!(saved == 0 || stderr.contains(&format!("resumed at perception step {saved}\n")), "{stderr}");
        saved = desk.logged("run");
        assert!(status == Some(1) && stderr.contains(&format!("saved at perception step {saved};")), "{stderr}");
        assert_eq!(desk.json("info --checkpoint run")["answerers"], serde_json::json!(["evidence"]));
    }
}

#[test]
fn a_full_disk_leaves_the_last_save_and_damaged_features_and_events_are_made_again() {
    let (desk, wide) = (Desk::new(), "--set model.width=96");
    desk.succeed(&format!("{TRAIN} unbroken {wide}"));
    let mut child = desk.start_until(&mut desk.command(&format!("{TRAIN} run {wide}")), "run", 26);
    child.kill().and_then(|()| child.wait()).unwrap();

    let saved = desk.read("run/stage-1.safetensors");
    // 800 kB: less than a saved state, and more than any other file.
    let limit = "trap '' XFSZ; ulimit -f 1600; exec \"$@\"";
    let Finished { status, stderr, .. } =
        Finished::of(&mut desk.launched(&["sh", "-c", limit, "sh"], &format!("{TRAIN} run {wide}")));
    assert!(status == Some(1) && stderr.contains("stage-1.safetensors: File too large"), "{stderr}");
    assert!(desk.read("run/stage-1.safetensors") == saved);

    let listed = |folder: std::path::PathBuf| folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files = ["run/features", "run/tensorboard"].into_iter().flat_map(|folder| listed(desk.path(folder)));
    for (number, file) in files.flat_map(listed).enumerate() {
        let mut bytes = std::fs::read(&file).unwrap();
        let middle = bytes.len() / 2;
        match number % 2 {
            0 => bytes.truncate(middle),
            _ => bytes[middle..].iter_mut().take(64).for_each(|byte| *byte ^= 0x11),
        }
        std::fs::write(file, bytes).unwrap();
    }
    desk.succeed(&format!("{TRAIN} run {wide}"));
    assert_same_run(&desk, ["unbroken", "run"]);
}

#[test]
fn a_loss_that_is_not_finite_names_its_batch_and_is_not_saved() {
    let desk = Desk::new();
    desk.succeed("train --config tiny --stage 1 --out run --max-steps 2");
    let finished = desk
        .run(&format!("{TRAIN} run --max-steps 2 --set train.stage2.learning_rate=1e30 --set train.save_seconds=9999"));
    assert!(finished.stderr.contains("not finite at stage 2 step 2, on the batch train-"), "{}", finished.stderr);
    assert!(finished.status == Some(1) && !desk.path("run/stage-2.safetensors").exists());
}

#[test]
fn the_best_checkpoint_is_the_state_of_the_lowest_dev_loss_and_not_the_last() {
    let desk = Desk::new();
    // Two scenes are soon learnt by heart.
    let overfit =
        "--set data.train_scenes=2 --set surface.steps=1 --set model.anchored=false --set train.stage1.steps=100";
    desk.succeed(&format!("train --config tiny --stage 1 --out run {overfit} --set train.stage1.learning_rate=1e-2"));
    let checks = json_lines(&desk.read("run/dev.jsonl"));
    assert_eq!(Vec::from_iter(checks.iter().map(|row| row["step"].clone())), [20, 40, 60, 80, 100]);
    let loss = |row: &&Value| row["loss"].as_f64().unwrap();
    let lowest = &checks.iter().min_by(|one, other| loss(one).total_cmp(&loss(other))).unwrap()["step"];
    let best = desk.json("info --checkpoint run/best");
    assert!(best["updates"][0] == *lowest && *lowest != 100, "{checks:?}");
    assert!(best["limits"]["least_risk"].is_f64());
}
