//! Estimates the peak memory of training before anything large is loaded or generated, and refuses a run that cannot
//! fit. `docs/devices.md` compares the estimate with measured peaks.

use super::curriculum::{Stage, Update};
use super::networks::Networks;
use crate::backbone::Loaded;
use crate::compute::gigabytes;
use crate::config::Config;
use crate::dataset::DataConfig;
use crate::error::{Error, Result};
use crate::model::MAX_VIEWS;
use crate::progress::{Event, Progress};

/// The mean characters in a question and in its answer, in the longest hundredth of groups.
const QUESTION: usize = 220;
const ANSWER: usize = 35;

/// Text like that of the questions, from which to learn a tokenizer's rate.
const SAMPLE: &str = "Using View 1 and View 3, is the claim \"there are at least 2 mugs on the table\" supported?";

/// The views of a counterworld group.
const WORLD_VIEWS: usize = 18;

/// How many floats are held for each of several things, found by measuring peaks.
struct Rates {
    /// In bytes: the program, its buffers and the allocator's slack.
    base: f64,
    /// For each input and output of a projection, for each token.
    edge: f64,
    /// For each attention score.
    score: f64,
    /// For each of a patch's features, in each vision block that is trained.
    patch: f64,
}

const CPU: Rates = Rates { base: 0.25e9, edge: 1.5, score: 0.0, patch: 40.0 };
const GPU: Rates = Rates { base: 1e9, edge: 4.0, score: 3.0, patch: 60.0 };

/// In bytes.
struct Estimate {
    frozen: f64,
    /// The trained weights, Adam's moments and an update's gradients.
    trained: f64,
    /// The activations and gradients of the examples that are being worked on.
    working: f64,
}

impl Estimate {
    fn total(&self) -> u64 {
        (self.frozen + self.trained + self.working) as u64
    }
}

pub(super) fn check(
    config: &Config,
    data: &DataConfig,
    backbone: &Loaded,
    plan: &[(Stage, usize)],
    progress: Progress,
) -> Result<()> {
    let stages = plan.iter().filter(|(_, steps)| *steps > 0);
    let updates: Vec<Update> = stages.flat_map(|(stage, _)| stage.cycle(config.train.cycle)).collect();
    let needed = estimate(config, data, backbone, &updates)?;
    let [frozen, trained, working] = [needed.frozen, needed.trained, needed.working].map(|part| gigabytes(part as u64));
    let summary = format!(
        "training needs about {} of memory: {frozen} for the backbone, {trained} for what is trained and {working} to work in",
        gigabytes(needed.total())
    );
    let (limit, source) = match config.train.memory_gb {
        0.0 => (backbone.compute.memory(), format!("the {} has", backbone.compute.name())),
        limit => (Some((limit * 1e9) as u64), "train.memory_gb allows".to_owned()),
    };
    let Some(limit) = limit.filter(|&limit| limit < needed.total()) else {
        progress(Event::Notice(summary));
        return Ok(());
    };

    let mut advice = String::new();
    for (key, value) in savings(config, data) {
        let smaller = config.clone().set(key, &value)?;
        let data = if key.starts_with("data.") { &smaller.data } else { data };
        let total = estimate(&smaller, data, backbone, &updates)?.total();
        if total < needed.total() - needed.total() / 50 {
            advice += &format!("\n  --set {key}={value} needs {}", gigabytes(total));
        }
    }
    Err(Error::Device(format!(
        "{summary}, and {source} {}. Use a smaller backbone or another device, or raise train.memory_gb to try anyway.{advice}",
        gigabytes(limit)
    )))
}

/// Settings that may take less memory, first those that change no result.
fn savings(config: &Config, data: &DataConfig) -> [(&'static str, String); 6] {
    let pixels = config.model.optics().pixels.unwrap_or(u32::MAX).min((data.scene.width * data.scene.height) as u32);
    [
        ("train.recompute", true.to_string()),
        ("train.workers", 1.to_string()),
        ("model.view_pixels", pixels.div_ceil(4).to_string()),
        ("train.unfrozen_vision_layers", 0.to_string()),
        ("lora.rank", config.lora.rank.div_ceil(4).to_string()),
        ("data.questions_per_group", data.questions_per_group.div_ceil(4).to_string()),
    ]
}

fn estimate(config: &Config, data: &DataConfig, loaded: &Loaded, updates: &[Update]) -> Result<Estimate> {
    let (backbone, train) = (&*loaded.model, &config.train);
    let (sizes, decoder) = (backbone.dimensions(), backbone.decoder().sizes());
    let rates = if loaded.compute.gpu.is_some() { GPU } else { CPU };
    let answers = updates.contains(&Update::Answers);

    let size = [data.scene.width, data.scene.height].map(|side| side as u32);
    let area: usize = backbone.fit(size, config.model.optics()).iter().map(|&side| side as usize).product();
    let (patches, view_tokens) = (area / sizes.patch_side.pow(2), area / sizes.token_side.pow(2));
    let for_characters =
        backbone.chat().encode(SAMPLE)?.len() as f64 / SAMPLE.len() as f64 * data.questions_per_group as f64;
    // The reference picture follows the views.
    let (views, subsets) = (MAX_VIEWS + 1, (1 << MAX_VIEWS) - 1);
    let tokens = (views * view_tokens + subsets * config.model.subset_tokens) as f64
        + (QUESTION + ANSWER) as f64 * for_characters;

    let (core, lora) = (Networks::core_parameters(config, backbone) as f64, (config.lora.rank * decoder.edges) as f64);
    let unfrozen = if answers { train.unfrozen_vision_layers } else { 0 };
    let learning = core + if answers { lora + (unfrozen * 12 * sizes.patch_width.pow(2)) as f64 } else { 0.0 };

    let evidence = |views: usize| (views * patches * (3 * sizes.patch_width + 8 * config.model.width)) as f64;
    let vision_block = rates.patch * (patches * sizes.patch_width) as f64
        + rates.score * (sizes.vision_heads * patches * patches) as f64;
    let blocks =
        rates.edge * tokens * decoder.edges as f64 + rates.score * tokens * tokens * decoder.attention_heads as f64;
    let language = match train.recompute {
        true => blocks / decoder.layers as f64 + tokens * (decoder.layers * sizes.language_width) as f64,
        false => blocks,
    };
    let example = |update: &Update| match update {
        Update::Scenes => (core + evidence(MAX_VIEWS), train.stage1.batch.max(train.stage3.batch)),
        Update::Worlds => (core + evidence(WORLD_VIEWS) / 4.0, train.stage2.batch.max(train.stage3.batch)),
        Update::Answers => {
            let logits = 3.0 * ANSWER as f64 * for_characters * decoder.vocabulary as f64;
            let vision = (views * unfrozen) as f64 * vision_block;
            (learning + evidence(MAX_VIEWS) + language + logits + vision, train.answer_groups)
        }
    };
    let workers = train.workers.min(rayon::current_num_threads());
    let working = updates.iter().map(example).map(|(floats, batch)| floats * workers.min(batch) as f64);

    let unused = if answers { 0.0 } else { loaded.language_bytes() as f64 };
    Ok(Estimate {
        frozen: loaded.bytes() as f64 - unused,
        trained: 4.0 * (core + lora.max(learning - core) + core + 3.0 * learning),
        working: rates.base + 4.0 * working.fold(0.0, f64::max),
    })
}
