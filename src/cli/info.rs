//! `worldflow info`.

use clap::Args;
use worldflow::{Info, Progress};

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
    let Info { limits, .. } = info;
    let (has_checkpoint, has_surface) = (info.checkpoint.is_some(), info.detector.is_some());
    let rows = [
        ("worldflow", Some(info.version.to_owned())),
        ("checkpoint", info.checkpoint.clone()),
        (
            "updates",
            info.updates.map(|[first, second, third]| format!("{first}, {second} and {third} in stages 1 to 3")),
        ),
        ("backbone", Some(info.backbone.clone())),
        ("detectors", has_surface.then(|| info.detectors.join(", "))),
        ("devices", Some(format!("{}; using {} in {}", info.devices.join(", "), info.device, info.dtype))),
        ("generator", has_checkpoint.then(|| format!("up to {} views", limits.generator_views))),
        (
            "evidence",
            has_surface
                .then(|| format!("up to {} views, {} objects in each", limits.evidence_views, limits.objects_per_view)),
        ),
        ("--risk", limits.least_risk.map(|least| format!("calibrated down to {:.3}", (least * 1e3).ceil() / 1e3))),
        (
            "categories",
            has_checkpoint
                .then(|| info.categories.chunks(6).map(|some| some.join(", ")).collect::<Vec<_>>().join(",\n")),
        ),
        ("questions", has_surface.then(|| info.question_forms.join("\n"))),
    ];
    let row = |(name, text): (&str, Option<String>)| {
        Some(format!("{name:<12}{}", text?.replace('\n', &format!("\n{:12}", ""))))
    };
    rows.into_iter().filter_map(row).collect::<Vec<_>>().join("\n")
}
