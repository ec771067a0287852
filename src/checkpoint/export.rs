//! Writes a checkpoint for others to use: no teacher, compatibility head or optimiser.

use std::path::Path;

use burn::tensor::Device;
use serde_json::json;
use worldflow_core::files::{read_json, write_atomically, write_json};
use worldflow_core::output::Staging;
use worldflow_core::{Error, InFile, Result};
use worldflow_nn::weights::Weights;

use super::{
    ADAPTER_FILE, CALIBRATION_FILE, CORE_FILE, Checkpoint, DESCRIPTION_FILE, Description, PEFT_PREFIX, PERCEPTION,
    PERCEPTION_FILE, Place, QUERIES, RUN_FILE, StoredCalibration, VERSION,
};

pub(crate) const CARD_FILE: &str = "README.md";
const PEFT_FILE: &str = "adapter_config.json";

/// Writes the latest state of `run` to the folder `out`: the evidence modules, the LoRA in PEFT's format, and a model
/// card. The same weights give the same bytes. It replaces an earlier export, apart from a card that has been edited.
pub fn export_checkpoint(run: impl AsRef<Path>, out: impl AsRef<Path>) -> Result<()> {
    let out = out.as_ref();
    let mut checkpoint = Checkpoint::open(&Place::Folder(run.as_ref().to_owned()), &Device::flex())?;
    if out.join(RUN_FILE).exists() {
        return Err(Error::file(out, "holds a training run; export to a folder of its own"));
    }
    checkpoint.description.origin.hide_paths();
    checkpoint.description.origin.version = VERSION;
    let staging = Staging::new(out)?;
    write(checkpoint, staging.path())?;
    if read_json::<Description>(&out.join(DESCRIPTION_FILE)).is_err() {
        return staging.finish(&[], DESCRIPTION_FILE);
    }
    let remove = |path: &Path| if path.exists() { std::fs::remove_file(path).in_file(path) } else { Ok(()) };
    if has_edited_card(out) {
        remove(&staging.path().join(CARD_FILE))?;
    }
    let files = [CORE_FILE, PERCEPTION_FILE, CALIBRATION_FILE, PEFT_FILE, ADAPTER_FILE, CARD_FILE, DESCRIPTION_FILE];
    for stale in [PERCEPTION_FILE, CALIBRATION_FILE].into_iter().filter(|name| !staging.path().join(name).exists()) {
        remove(&out.join(stale))?;
    }
    staging.finish(&files, DESCRIPTION_FILE)
}

/// Whether `export` has another model card than it was written with.
pub(crate) fn has_edited_card(export: &Path) -> bool {
    let written = read_json(&export.join(DESCRIPTION_FILE)).ok().map(|description| card(&description).into_bytes());
    export.join(CARD_FILE).exists() && std::fs::read(export.join(CARD_FILE)).ok() != written
}

fn write(checkpoint: Checkpoint, out: &Path) -> Result<()> {
    let Checkpoint { description, weights, calibration, .. } = checkpoint;
    let (mut core, adapter) = (weights.under("core"), weights.under("adapter"));
    let (lora, backbone) = (description.origin.config.lora, &description.origin.backbone);
    // Whole paths, because the vision tower has projections of the same names.
    let targets: Vec<&str> = adapter.0.keys().filter_map(|name| name.strip_suffix(".lora_A.weight")).collect();
    let mut blocks: Vec<&str> = adapter.0.keys().filter_map(|name| whole_module(name, lora.rank)).collect();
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
    core.0.extend(weights.partition(&QUERIES).0.0);
    core.write_as(&out.join(CORE_FILE), precision)?;
    if description.origin.perception.is_some() {
        weights.partition(&[PERCEPTION]).0.write_as(&out.join(PERCEPTION_FILE), precision)?;
    }
    if let Some(StoredCalibration { step, calibration, .. }) = calibration {
        StoredCalibration::write(out, step, calibration)?;
    }
    write_json(&out.join(PEFT_FILE), &peft)?;
    Weights::default().with(PEFT_PREFIX, adapter).write_as(&out.join(ADAPTER_FILE), precision)?;
    write_atomically(&out.join(CARD_FILE), card(&description).as_bytes())?;
    write_json(&out.join(DESCRIPTION_FILE), &description)
}

/// The module that an adapter's tensor `name` replaces, unless it is the LoRA's: a projection, or a vision block.
fn whole_module(name: &str, rank: usize) -> Option<&str> {
    if rank == 0 && !name.contains("vis") {
        return name.strip_suffix(".weight");
    }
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
