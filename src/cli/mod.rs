//! The command line: a file for each command, and all printing. Results go to standard output, the rest to standard
//! error.

mod batch;
mod bench;
mod demo;
mod eval;
mod export;
mod generate;
mod grounds;
mod import;
mod infer;
mod info;
mod inspect;
mod measure;
mod options;
mod progress;
mod scores;
mod serve;
mod train;

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
pub use demo::VIEWS as DEMO_VIEWS;
use serde::Serialize;
use worldflow::{Progress, Ranks};

/// Answers questions about a table from a few photos, and says only what the photos prove.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print results as JSON
    #[arg(long, global = true)]
    json: bool,
}

const EXAMPLES: &str = "Examples:
  worldflow demo
  worldflow infer --view a.jpg --view b.jpg --question 'How many mugs are on the table?' --report answer.html
  worldflow train --stage all --config quick --out runs/quick
  worldflow export checkpoint --checkpoint runs/quick --out my-model";

#[derive(Subcommand)]
enum Command {
    /// Render scenes, and write them with their questions as WebDataset shards
    #[command(after_help = "Examples:
  worldflow generate --config quick --out data
  worldflow generate --config onescene --splits test --out onescene")]
    Generate(generate::Arguments),
    /// Turn your own pictures, questions and masks into shards
    #[command(after_help = "Example:
  worldflow import --from my-photos --out my-data")]
    Import(import::Arguments),
    /// Train one stage or all three; run it again to resume
    #[command(after_help = "Examples:
  worldflow train --stage all --config quick --out runs/quick
  worldflow train --stage 1 --config quick --set surface.steps=600 --data data --out runs/longer
  worldflow train --stage 3 --config cpu --init builtin --data my-data --data data --out runs/mine")]
    Train(train::Arguments),
    /// Answer a question about photographs of a table
    #[command(after_help = "Examples:
  worldflow infer --view a.jpg b.jpg --question 'How many mugs are on the table?'
  worldflow infer --view a.jpg b.jpg --report answer.html
  worldflow infer --batch questions.jsonl")]
    Infer(infer::Arguments),
    /// Answer in a browser, and for any client of OpenAI's chat API
    #[command(after_help = "Examples:
  worldflow serve
  worldflow serve --host 0.0.0.0")]
    Serve(serve::Arguments),
    /// Score a model, a server or a file of answers, on generated questions or a file of them
    #[command(after_help = "Examples:
  worldflow eval --data data --limit 200 --out replies.jsonl --report scores.html
  worldflow eval --data data --predictions replies.jsonl")]
    Eval(eval::Arguments),
    /// Measure a checkpoint's slots, coverage and other training heads in a split's unseen rooms
    #[command(after_help = "Example:
  worldflow measure --data data --split test")]
    Measure(measure::Arguments),
    /// Write a checkpoint, subset tokens or questions for other programs
    #[command(subcommand)]
    Export(export::Command),
    /// Write a page of HTML that shows what a data set holds, or how a run has gone
    #[command(after_help = "Examples:
  worldflow inspect data --out data.html
  worldflow inspect runs/quick --out run.html")]
    Inspect(inspect::Arguments),
    /// List a model's categories, question forms, limits and devices
    Info(info::Arguments),
    /// Time a backbone's vision tower, prefill, decoding and LoRA step, or a detector
    Bench(bench::Arguments),
    /// Answer a few questions about two views that are built in
    Demo(demo::Arguments),
    /// Print a script that completes this command in a shell
    #[command(after_help = "Example:
  worldflow completions bash > ~/.local/share/bash-completion/completions/worldflow")]
    Completions {
        /// Whose syntax to use
        shell: clap_complete::Shell,
    },
}

/// Why a command failed, which decides its exit status.
enum Failure {
    Usage(String),
    Other(String),
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Other(error.to_string())
    }
}

type Outcome<T = ()> = Result<T, Failure>;

pub fn main() -> ExitCode {
    let Cli { command, json } = Cli::parse();
    let display = progress::Display::default();
    let progress = &|event| display.show(event);
    let outcome = match command {
        Command::Generate(flags) => divided(progress, |ranks, progress| generate::run(flags, json, ranks, progress)),
        Command::Import(flags) => import::run(flags, json, progress),
        Command::Train(flags) => divided(progress, |ranks, progress| train::run(flags, json, ranks, progress)),
        Command::Infer(flags) => infer::run(flags, json, progress),
        Command::Serve(flags) => serve::run(flags, json, progress),
        Command::Info(flags) => info::run(flags, json, progress),
        Command::Eval(flags) => divided(progress, |ranks, progress| eval::run(flags, json, ranks, progress)),
        Command::Measure(flags) => measure::run(flags, json, progress),
        Command::Export(command) => export::run(command, json, progress),
        Command::Bench(flags) => bench::run(flags, json, progress),
        Command::Inspect(flags) => inspect::run(flags, json, progress),
        Command::Demo(flags) => demo::run(flags, json, progress),
        Command::Completions { shell } => completions(shell),
    };
    drop(display);
    let (message, status) = match outcome {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Failure::Usage(message)) => (message, 2),
        Err(Failure::Other(message)) => (message, 1),
    };
    eprintln!("error: {message}");
    ExitCode::from(status)
}

fn completions(shell: clap_complete::Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "worldflow", &mut script);
    print(String::from_utf8(script)?)
}

/// Runs a command as one of the launcher's ranks, of which only the first shows its progress.
fn divided(progress: Progress, command: impl FnOnce(Ranks, Progress) -> Outcome) -> Outcome {
    Ranks::join(progress, |ranks| command(ranks, if ranks.is_first() { progress } else { &|_| () }))
}

/// Prints a line of results. Unlike `println!`, it does not panic when the reader has gone.
fn print(line: impl Display) -> Outcome {
    writeln!(std::io::stdout(), "{line}").map_err(|error| Failure::Other(format!("standard output: {error}")))
}

fn print_json(value: &impl Serialize) -> Outcome {
    print(serde_json::to_string(value)?)
}

/// The result of a command whose work is the file or folder `out`.
fn print_written(out: &std::path::Path, json: bool) -> Outcome {
    let out = out.display().to_string();
    if json { print_json(&serde_json::json!({ "out": out })) } else { print(format_args!("wrote {out}")) }
}
