//! `worldflow eval`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use worldflow::{Endpoint, Evaluation, Progress, QuestionFile, Ranks, Split};

use super::options::{ModelFlags, as_usage};
use super::{Failure, Outcome, print, print_json, scores};

const MODEL_FLAGS: [&str; 6] = ["checkpoint", "native", "backbone", "detector", "risk", "answerer"];

#[derive(Args)]
pub struct Arguments {
    /// A folder from `generate`, or a Parquet, JSONL, JSON or CSV file of questions
    #[arg(long, value_name = "DATA|FILE")]
    data: PathBuf,
    /// train, dev or test; choose on dev, and report on test; a file is scored whole
    #[arg(long, default_value = "dev")]
    split: Split,
    /// The folder at which a file's paths of images start [default: the file's own]
    #[arg(long, value_name = "DIR")]
    images_root: Option<PathBuf>,
    /// Read one of our columns from a file's, such as answer=count; repeat for each
    #[arg(long, value_name = "OURS=THEIRS")]
    column: Vec<String>,
    /// Score the `id` and `answer` of each row of this file, in place of a model
    #[arg(long, value_name = "FILE.jsonl", conflicts_with_all = MODEL_FLAGS, conflicts_with_all = ["max_new_tokens", "endpoint"])]
    predictions: Option<PathBuf>,
    /// Ask an OpenAI-compatible chat server, with the key in WORLDFLOW_API_KEY if it needs one
    #[arg(long, value_name = "URL", requires = "endpoint_model", conflicts_with_all = MODEL_FLAGS)]
    endpoint: Option<String>,
    /// What that server calls the model
    #[arg(long, value_name = "NAME", requires = "endpoint")]
    endpoint_model: Option<String>,
    /// Tell that model to think before it answers
    #[arg(long, requires = "endpoint")]
    endpoint_thinking: bool,
    /// Have such a server mark the replies, with the key in WORLDFLOW_JUDGE_KEY if it needs one
    #[arg(long, value_name = "URL", requires = "judge_model")]
    judge: Option<String>,
    /// What that server calls the judge
    #[arg(long, value_name = "NAME", requires = "judge")]
    judge_model: Option<String>,
    /// How many requests a server gets at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    parallel: u8,
    /// Put the questions in a changed form, to show what the answers rest on
    #[arg(long, value_enum)]
    control: Option<Control>,
    /// Also give the model each view's camera and depth
    #[arg(long, conflicts_with_all = ["endpoint", "native", "predictions"])]
    geometry: bool,
    /// Score only this many questions, balanced over tasks and over seen and unseen rooms
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// Keep the raw replies in this file, and resume from those that it holds
    #[arg(long, value_name = "FILE.jsonl")]
    out: Option<PathBuf>,
    /// Write a page with the scores and some of the wrong replies
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Decides which questions --limit keeps, and how scenes are resampled
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    model: ModelFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Control {
    /// Withhold the pictures
    NoImage,
    /// Show the views in the opposite order
    Reversed,
    /// Also ask each count of each view alone, and compare
    PerView,
    /// Give the generator the subset tokens of another scene
    OtherTokens,
}

pub fn run(mut arguments: Arguments, json: bool, ranks: Ranks, progress: Progress) -> Outcome {
    let endpoint = arguments.server(&arguments.endpoint, &arguments.endpoint_model, "WORLDFLOW_API_KEY")?;
    let judge = arguments.server(&arguments.judge, &arguments.judge_model, "WORLDFLOW_JUDGE_KEY")?;
    let control = arguments.control.map(|control| match control {
        Control::NoImage => worldflow::Control::NoImage,
        Control::Reversed => worldflow::Control::Reversed,
        Control::PerView => worldflow::Control::PerView,
        Control::OtherTokens => worldflow::Control::OtherTokens,
    });
    let mut evaluation = arguments.open()?.seed(arguments.seed).ranks(ranks);
    if arguments.geometry {
        evaluation = evaluation.geometry()?;
    }
    arguments.model.compute.device = ranks.device(arguments.model.compute.device);
    evaluation = arguments.limit.map(NonZeroUsize::get).into_iter().fold(evaluation, Evaluation::limit);
    evaluation = arguments.out.iter().fold(evaluation, Evaluation::out);
    evaluation = arguments.report.iter().fold(evaluation, Evaluation::report);
    evaluation = control.into_iter().fold(evaluation, Evaluation::control);
    evaluation = judge.into_iter().fold(evaluation, Evaluation::judge);
    let scores = match (&arguments.predictions, endpoint) {
        (Some(file), _) => evaluation.score_predictions(file, progress).map_err(as_usage)?,
        (_, Some(endpoint)) => {
            let tokens = arguments.model.max_new_tokens.map(|tokens| tokens as usize);
            let endpoint = endpoint.thinking(arguments.endpoint_thinking);
            evaluation.score_endpoint(&tokens.into_iter().fold(endpoint, Endpoint::max_new_tokens), progress)?
        }
        _ => evaluation.score_model(&arguments.model.load(progress)?, progress)?,
    };
    if !ranks.is_first() {
        return Ok(());
    }
    let source = if arguments.data.is_file() { "questions".into() } else { format!("{} questions", arguments.split) };
    if json { print_json(&scores) } else { print(scores::table(&scores, &source)) }
}

impl Arguments {
    fn open(&self) -> Outcome<Evaluation> {
        let describes_file = self.images_root.is_some() || !self.column.is_empty();
        if self.data.is_dir() && describes_file {
            return Err(Failure::Usage("--images-root and --column are for a file, and --data is a folder".into()));
        }
        if self.data.is_dir() || !self.data.exists() && self.data.extension().is_none() {
            return Ok(Evaluation::open(&self.data, self.split)?);
        }
        let mut file = self.images_root.iter().fold(QuestionFile::new(&self.data), QuestionFile::images_root);
        for pair in &self.column {
            let malformed = || Failure::Usage(format!("--column {pair} is not of the form OURS=THEIRS"));
            let (ours, theirs) = pair.split_once('=').ok_or_else(malformed)?;
            file = file.column(ours, theirs);
        }
        file.open().map_err(as_usage)
    }

    fn server(&self, url: &Option<String>, model: &Option<String>, key: &str) -> Outcome<Option<Endpoint>> {
        let Some((url, model)) = url.as_ref().zip(model.as_ref()) else { return Ok(None) };
        let server = Endpoint::new(url, model).map_err(as_usage)?.parallel(self.parallel.into());
        Ok(Some(std::env::var(key).into_iter().fold(server, Endpoint::key)))
    }
}
