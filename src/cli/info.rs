//! `worldflow info`.

use clap::Args;
use worldflow::{Info, Limits, Progress};

use super::options::{ModelFlags, as_usage};
use super::{Outcome, print, print_json};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    model: ModelFlags,
}

pub fn run(arguments: Arguments, json: bool, progress: Progress) -> Outcome {
    let info = arguments.model.options().info(progress).map_err(as_usage)?;
    if json { print_json(&info) } else { print(text(&info)) }
}

fn text(info: &Info) -> String {
    let Limits { evidence_views, posed_views, generator_views, objects_per_view, least_risk, .. } = info.limits;
    let categories: Vec<String> = info.categories.chunks(6).map(|some| some.join(", ")).collect();
    let (has_checkpoint, has_detector) = (info.checkpoint.is_some(), info.detector.is_some());
    let rows = [
        ("worldflow", Some(info.version.to_owned())),
        ("checkpoint", info.checkpoint.clone()),
        ("updates", info.updates.map(|[one, two, three]| format!("{one}, {two} and {three} in stages 1 to 3"))),
        ("backbone", Some(info.backbone.clone())),
        ("detectors", has_detector.then(|| info.detectors.join(", "))),
        ("devices", Some(format!("{}; using {} in {}", info.devices.join(", "), info.device, info.dtype))),
        ("generator", has_checkpoint.then(|| format!("up to {generator_views} views"))),
        (
            "evidence",
            has_detector.then(|| {
                format!(
                    "up to {evidence_views} views, or {posed_views} with cameras, {objects_per_view} objects in each"
                )
            }),
        ),
        ("--risk", least_risk.map(|least| format!("calibrated down to {:.3}", (least * 1e3).ceil() / 1e3))),
        ("categories", has_checkpoint.then(|| categories.join(",\n"))),
        ("questions", has_detector.then(|| info.question_forms.join("\n"))),
    ];
    let indent = format!("\n{:12}", "");
    let row = |(name, text): (&str, Option<String>)| Some(format!("{name:<12}{}", text?.replace('\n', &indent)));
    rows.into_iter().filter_map(row).collect::<Vec<_>>().join("\n")
}
