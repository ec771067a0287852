//! The `worldflow` command, as its users run it.

mod ablations;
mod captures;
mod devices;
mod evidence;
mod formats;
mod http;
mod hub;
mod inference;
mod inputs;
mod modules;
mod onescene;
mod outputs;
mod own_data;
mod parity;
mod ranks;
mod servers;
mod serving;
mod survival;
mod training;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// A temporary working folder that holds the pictures `1.png` to `3.png`.
struct Desk(TempDir);

struct Finished {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Finished {
    fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }
}

impl From<Output> for Finished {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Desk {
    fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        for number in 1..=3 {
            std::fs::copy(kept(&format!("reference/shapes-{number}.png")), desk.path(&format!("{number}.png")))
                .unwrap();
        }
        desk
    }

    /// A desk with a short run of the `tiny` preset in `run`.
    fn with_run() -> Self {
        let desk = Self::new();
        desk.succeed("train --stage all --config tiny --out run --max-steps 2");
        desk
    }

    fn copy_toy(&self, family: &str, folder: &str) {
        std::fs::create_dir_all(self.0.path().join(folder).components().collect::<PathBuf>()).unwrap();
        for file in kept("reference").join(family).read_dir().unwrap().map(Result::unwrap) {
            std::fs::copy(file.path(), self.path(folder).join(file.file_name())).unwrap();
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    fn read_text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    fn read_json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    /// The rows of a run's updates, from perception on.
    fn metrics(&self, run: &str) -> Vec<Value> {
        json_lines(&self.logs(run))
    }

    /// How many of them are whole.
    fn logged(&self, run: &str) -> usize {
        self.logs(run).iter().filter(|&&byte| byte == b'\n').count()
    }

    fn logs(&self, run: &str) -> Vec<u8> {
        let read = |name| std::fs::read(self.path(run).join(name)).unwrap_or_default();
        ["perception-metrics.jsonl", "metrics.jsonl"].map(read).concat()
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    fn command(&self, line: &str) -> Command {
        self.launched(&[], line)
    }

    /// Arguments are separated by spaces, except within single quotes.
    fn launched(&self, launcher: &[&str], line: &str) -> Command {
        let pieces = line.split('\'').enumerate();
        let arguments = pieces
            .flat_map(|(place, piece)| if place % 2 == 1 { vec![piece] } else { piece.split_whitespace().collect() });
        let mut words = launcher.iter().copied().chain([env!("CARGO_BIN_EXE_worldflow")]).chain(arguments);
        let mut command = Command::new(words.next().unwrap());
        // Without a runtime folder, two of Mesa's drivers race to make one.
        command.args(words).current_dir(&self.0).env("XDG_RUNTIME_DIR", self.0.path());
        // Each desk is a machine of its own, apart from the models that it downloads.
        command.env("HF_ASSETS_CACHE", self.path(".assets"));
        command
    }

    fn run(&self, line: &str) -> Finished {
        Finished::of(&mut self.command(line))
    }

    #[track_caller]
    fn succeed(&self, line: &str) -> Finished {
        let finished = self.run(line);
        assert_eq!(finished.status, Some(0), "{line}: {}", finished.stderr);
        finished
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.succeed(&format!("{line} --json")).stdout).unwrap()
    }

    #[track_caller]
    fn fail(&self, line: &str, status: i32, message: &str) {
        let finished = self.run(line);
        assert!(finished.stderr.contains(message), "{line}: {}", finished.stderr);
        assert_eq!((finished.status, finished.stdout.as_str()), (Some(status), ""), "{line}");
    }
}

/// A file that is kept under `tests/`.
fn kept(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(name)
}

fn kept_json(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(kept(name)).unwrap()).unwrap()
}

/// The folder of a toy Qwen, quoted for a command line.
fn toy(family: &str) -> String {
    format!("'{}'", kept("reference").join(family).display())
}

fn json_lines(bytes: &[u8]) -> Vec<Value> {
    serde_json::Deserializer::from_slice(bytes).into_iter().map(Result::unwrap).collect()
}

/// The same prompt length and tokens, and log-probabilities within `tolerance`.
#[track_caller]
fn assert_same_generation(actual: &Value, expected: &Value, tolerance: f64) {
    for key in ["prompt_tokens", "token_ids", "answer"] {
        assert_eq!(actual[key], expected[key], "{key}");
    }
    let logprobs = |answer: &Value| serde_json::from_value::<Vec<f64>>(answer["logprobs"].clone()).unwrap();
    assert_eq!(logprobs(actual).len(), logprobs(expected).len());
    for (actual, expected) in logprobs(actual).into_iter().zip(logprobs(expected)) {
        assert!((actual - expected).abs() <= tolerance, "a log-probability is {actual}, not {expected}");
    }
}
