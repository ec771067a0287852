//! Two processes under Open MPI's `mpirun`, beside one alone.
#![cfg(all(feature = "mpi", target_os = "linux"))]

use std::process::Command;

use serde_json::Value;

use crate::survival::signal;
use crate::{Desk, Finished, json_lines};

const MPIRUN: [&str; 7] = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "2"];

/// Twenty updates in each stage, on batches of three and of one. Contrasting worlds that all but coincide would magnify
/// rounding.
const TRAIN: &str = "train --config tiny --stage all --set train.contrast_worlds=false \
    --set surface.steps=6 --set surface.batch=3 --set queries.steps=4 --set queries.batch=1 \
    --set train.stage1.steps=10 --set train.stage1.batch=3 --set train.stage2.steps=20 --set train.stage2.batch=3 \
    --set train.stage3.steps=20 --set train.stage3.batch=3 --set train.answer_groups=3 --dtype f32 --out";

fn on_two(desk: &Desk, line: &str) -> Command {
    desk.launched(&MPIRUN, line)
}

#[track_caller]
fn succeed_on_two(desk: &Desk, line: &str) -> String {
    let finished = Finished::of(&mut on_two(desk, line));
    assert_eq!(finished.status, Some(0), "{line}: {}", finished.stderr);
    finished.stdout
}

fn assert_same_losses(desk: &Desk, runs: [&str; 2]) {
    for (log, rows) in [("metrics.jsonl", 60), ("dev.jsonl", 16)] {
        let read = |run| ["perception-", ""].map(|part| desk.read(&format!("{run}/{part}{log}"))).concat();
        let [one, other] = runs.map(|run| json_lines(&read(run)));
        assert_eq!([one.len(), other.len()], [rows; 2]);
        for (one, other) in one.iter().zip(&other) {
            let gap = one["loss"].as_f64().unwrap() - other["loss"].as_f64().unwrap();
            assert!(gap.abs() < 1e-4 && one["step"] == other["step"], "{one}\n{other}");
        }
    }
}

/// The processes that `mpirun` has started.
fn ranks_of(mpirun: u32) -> Vec<String> {
    let parent = |stat: String| Some(stat.rsplit_once(") ")?.1.split(' ').nth(1)? == mpirun.to_string());
    let all = std::fs::read_dir("/proc").unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    all.filter(|id| std::fs::read_to_string(format!("/proc/{id}/stat")).ok().and_then(parent) == Some(true)).collect()
}

#[test]
fn two_ranks_give_the_losses_of_one_and_a_run_that_loses_a_rank_or_is_stopped_resumes_on_one() {
    let desk = Desk::new();
    desk.succeed(&format!("{TRAIN} one"));
    let report: Value = serde_json::from_str(&succeed_on_two(&desk, &format!("{TRAIN} two --json"))).unwrap();
    assert!(!report["stages"][2]["dev"].as_array().unwrap().is_empty());
    assert_same_losses(&desk, ["one", "two"]);

    for (name, rank, rows) in [("KILL", 1, 8), ("KILL", 0, 23), ("TERM", 1, 42)] {
        let job = desk.start_until(&mut on_two(&desk, &format!("{TRAIN} broken")), "broken", rows);
        signal(name, &ranks_of(job.id())[rank]);
        let finished = Finished::from(job.wait_with_output().unwrap());
        assert!(finished.status != Some(0) && desk.logged("broken") < 60, "{}", finished.stderr);
    }
    assert!(desk.succeed(&format!("{TRAIN} broken")).stderr.contains("resumed at stage "));
    assert_same_losses(&desk, ["one", "broken"]);
}

#[test]
fn two_ranks_generate_the_same_shards_and_give_the_same_scores_and_an_error_ends_both() {
    let desk = Desk::new();
    let generate = "generate --config tiny --set data.shard_size=1 --out";
    desk.succeed(&format!("{generate} one"));
    assert_eq!(succeed_on_two(&desk, &format!("{generate} two")), "wrote two\n");
    for file in desk.path("one").read_dir().unwrap().map(|file| file.unwrap().file_name().into_string().unwrap()) {
        assert!(desk.read(&format!("one/{file}")) == desk.read(&format!("two/{file}")), "{file}");
    }

    let eval = "eval --data two --native --backbone tiny --max-new-tokens 2 --json --out";
    desk.succeed(&format!("{eval} two.jsonl --limit 3"));
    assert_eq!(succeed_on_two(&desk, &format!("{eval} two.jsonl")), desk.succeed(&format!("{eval} one.jsonl")).stdout);
    let [one, two] = ["one.jsonl", "two.jsonl"].map(|file| {
        let mut rows = json_lines(&desk.read(file));
        rows.sort_by_key(|row| row["id"].to_string());
        rows
    });
    assert!(one == two && one.len() == 20);

    // Only the first rank meets this fault.
    let finished = Finished::of(&mut on_two(&desk, &format!("{eval} one")));
    assert!(finished.status != Some(0) && finished.stderr.contains("error: one: "), "{}", finished.stderr);
}

#[test]
fn a_process_that_cannot_reach_the_launchers_others_refuses_the_whole_job_and_does_its_own_shard() {
    let desk = Desk::new();
    let stranded = |line: &str| Finished::of(desk.command(line).env("SLURM_STEP_NUM_TASKS", "2"));
    for line in ["generate --config tiny --out data", "train --config tiny --stage all --out data"] {
        let Finished { status, stderr, .. } = stranded(line);
        assert!(status == Some(1) && stderr.contains("--mpi=pmix") && !desk.path("data").exists(), "{stderr}");
    }
    assert_eq!(stranded("generate --config tiny --splits dev --shard 0/2 --out data").status, Some(0));
}
