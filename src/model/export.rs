//! Writes a checkpoint for others to use: no teacher, compatibility head or optimiser.

use std::path::Path;

use burn::tensor::Device;
use serde_json::json;

use super::checkpoint::{
    ADAPTER_FILE, CALIBRATION_FILE, CORE_FILE, Checkpoint, DESCRIPTION_FILE, Description, PEFT_PREFIX, Place, RUN_FILE,
    StoredCalibration,
};
use crate::error::{Error, InFile, Result};
use crate::files::{write_atomically, write_json};
use crate::weights::Weights;

/// Writes the latest state of `run` to the folder `out`: the evidence modules, the LoRA in PEFT's format, and a model
/// card. The same weights give the same bytes.
pub fn export_checkpoint(run: impl AsRef<Path>, out: impl AsRef<Path>) -> Result<()> {
    let out = out.as_ref();
    let Checkpoint { description, mut core, adapter, additions, calibration, .. } =
        Checkpoint::open(&Place::Folder(run.as_ref().to_owned()), &Device::flex())?;
    if out.join(RUN_FILE).exists() {
        return Err(Error::file(out, "holds a training run; export to a folder of its own"));
    }
    if out.join("README.md").exists() && !out.join(CORE_FILE).exists() {
        return Err(Error::file(out, "has a README.md that the model card would replace; export to a new folder"));
    }
    let (lora, backbone) = (description.origin.config.lora, &description.origin.backbone);
    // Whole paths, because the vision tower has projections of the same names.
    let targets: Vec<&str> = adapter.0.keys().filter_map(|name| name.strip_suffix(".lora_A.weight")).collect();
    let mut blocks: Vec<&str> = adapter.0.keys().filter_map(|name| vision_block(name)).collect();
    blocks.dedup();
    let mut peft = json!({
        "peft_type": "LORA",
        "base_model_name_or_path": backbone.name,
        "revision": backbone.revision,
        "r": lora.rank,
        "lora_alpha": lora.alpha,
        "lora_dropout": lora.dropout,
        "bias": "none",
        "inference_mode": true,
        "target_modules": targets,
    });
    if !blocks.is_empty() {
        peft["modules_to_save"] = blocks.into();
    }
    let precision = description.origin.config.model.precision();
    core.0.extend(additions.0);
    core.write_as(&out.join(CORE_FILE), precision)?;
    match (calibration, out.join(CALIBRATION_FILE)) {
        (Some(calibration), _) => StoredCalibration::write(out, description.updates[0], calibration)?,
        (None, stale) if stale.exists() => std::fs::remove_file(&stale).in_file(&stale)?,
        (None, _) => {}
    }
    write_json(&out.join("adapter_config.json"), &peft)?;
    Weights::default().with(PEFT_PREFIX, adapter).write_as(&out.join(ADAPTER_FILE), precision)?;
    write_atomically(&out.join("README.md"), card(&description).as_bytes())?;
    write_json(&out.join(DESCRIPTION_FILE), &description)
}

/// The vision block that an adapter's tensor `name` belongs to, unless it is the LoRA's: its path up to its number.
fn vision_block(name: &str) -> Option<&str> {
    let ends = name.match_indices('.').map(|(end, _)| &name[..end]);
    ends.filter(|_| !name.contains(".lora_"))
        .find(|path| path.rsplit('.').next().is_some_and(|last| last.parse::<usize>().is_ok()))
}

fn card(description: &Description) -> String {
    let (origin, [first, second, third]) = (&description.origin, description.all_updates());
    format!(
        include_str!("../../data/model-card.md"),
        backbone = origin.backbone.name,
        revision = origin.backbone.revision.as_deref().unwrap_or("none recorded"),
        seed = origin.config.seed,
        updates = format_args!("{first}, {second} and {third}"),
        categories = origin.categories.join(", "),
    )
}
