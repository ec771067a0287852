//! `worldflow demo`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use worldflow::{Progress, View};
use worldflow_core::output::Staging;

use super::options::ModelFlags;
use super::{Outcome, infer, print, print_json};

/// Two views of dev scene 38 of the `cpu` preset. In the first, a rucksack hides one of the two mugs.
pub const VIEWS: [(&str, &[u8]); 2] = [
    ("view-1.png", include_bytes!("../../data/demo/view-1.png")),
    ("view-2.png", include_bytes!("../../data/demo/view-2.png")),
];

/// What is asked after each view is added.
const QUESTIONS: [&[&str]; 2] = [
    &["How many mugs are on the table?", "Are there any apples?"],
    &["Is there a banana?", "How many mugs are on the table?"],
];

#[derive(Args)]
pub struct Arguments {
    /// Also write the views, and a page with the last answer's grounds, to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    model: ModelFlags,
}

pub fn run(arguments: Arguments, json: bool, progress: Progress) -> Outcome {
    let model = arguments.model.load(progress)?;
    let (mut table, mut labels, mut answers) = (model.begin(), Vec::new(), Vec::new());
    for ((_, file), questions) in VIEWS.into_iter().zip(QUESTIONS) {
        let (picture, label) = (image::load_from_memory(file)?.into_rgb8(), format!("View {}", labels.len() + 1));
        table.add(View::from_rgb(picture.width(), picture.height(), picture.into_raw(), &label)?)?;
        labels.push(label);
        for question in questions {
            let answer = table.ask_with(question, progress)?;
            if !json {
                let gap = if answers.is_empty() { "" } else { "\n" };
                print(format_args!("{gap}{}: {question}", labels.join(" + ")))?;
                infer::show(&answer)?;
            }
            answers.push((labels.clone(), question, answer));
        }
    }
    if let Some((folder, (_, question, answer))) = arguments.out.zip(answers.last()) {
        let staging = Staging::new(&folder)?;
        VIEWS.iter().try_for_each(|(name, file)| std::fs::write(staging.path().join(name), file))?;
        table.write_report(Some(question), answer, folder.join("answer.html"))?;
        staging.finish(&[], VIEWS[1].0)?;
        eprintln!("wrote the views and answer.html to {}", folder.display());
    }
    let rows = answers.iter().map(|(labels, question, answer)| {
        let mut row = json!(answer);
        (row["labels"], row["question"]) = (json!(labels), json!(question));
        row
    });
    if json { print_json(&json!({"answers": Vec::from_iter(rows)})) } else { Ok(()) }
}
