//! Estimates the peak memory of training before anything large is loaded or generated, and refuses a run that cannot
//! fit. `docs/results.md` compares the estimate with measured peaks.

use std::fmt;

use worldflow_core::{Error, Event, Progress, Result};
use worldflow_data::dataset::{Dataset, Extent};
use worldflow_nn::backbone::LoadedBackbone;
use worldflow_nn::detector::OwlVit;
use worldflow_nn::kernels::gigabytes;

use super::curriculum::{Stage, Update};
use super::networks::Architecture;
use super::run::Run;
use crate::config::Config;
use crate::model::MAX_VIEWS;
use crate::queries::ITEMS;

/// The mean characters in a question and in its answer, in the longest hundredth of groups.
const QUESTION: usize = 220;
const ANSWER: usize = 35;

/// Text like that of the questions, from which to learn a tokenizer's rate.
const SAMPLE: &str = "Using View 1 and View 3, is the claim \"there are at least 2 mugs on the table\" supported?";

/// The views of a counterworld group.
const WORLD_VIEWS: usize = 18;

/// The floats that a view holds in perception, for each of the detector's pixels and of the heads' channels.
const PERCEPTION_FLOATS: f64 = 2.5;

/// How many floats are held for each of several things.
struct Rates {
    /// In bytes: the program, its buffers and the allocator's slack.
    base: f64,
    /// For each token and each input and output of a projection: those kept for the backward pass, and those that come
    /// and go within one block.
    kept: f64,
    passing: f64,
    /// For each of a patch's features, in each vision block that is trained.
    patch: f64,
}

/// Fitted to measured peaks, apart from the last.
const CPU: Rates = Rates { base: 0.25e9, kept: 0.7, passing: 0.55, patch: 40.0 };
/// A forward pass keeps 1.3 and 18 on the software adapter. The rest is a margin, since no peak has been measured.
const GPU: Rates = Rates { base: 2e9, kept: 2.0, passing: 1.5, patch: 30.0 };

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

impl fmt::Display for Estimate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [frozen, trained, working] = [self.frozen, self.trained, self.working].map(|part| gigabytes(part as u64));
        write!(formatter, "training needs about {} of memory: ", gigabytes(self.total()))?;
        write!(formatter, "{frozen} for what is frozen, {trained} for what is trained and {working} to work in")
    }
}

/// With no `datasets`, the data is to be generated from `config`.
pub(super) fn check(
    config: &Config,
    datasets: &[Dataset],
    (backbone, detector): (&LoadedBackbone, Option<&OwlVit>),
    run: &Run,
    plan: &[(Stage, usize)],
    progress: Progress,
) -> Result<()> {
    let unfinished = plan.iter().filter(|&&(stage, steps)| steps > run.made(stage));
    let updates: Vec<Update> = unfinished.flat_map(|(stage, _)| stage.updates(config)).collect();
    let largest = datasets.iter().map(Dataset::extent).max_by_key(|one| one.scene.area() * one.train_views as u64);
    let extent = |config: &Config| largest.unwrap_or(config.data.extent());
    let needed = estimate(config, extent(config), backbone, detector, &updates)?;
    let (summary, name) = (needed.to_string(), backbone.compute.name());
    let (limit, source) = match (config.train.memory_gb, backbone.compute.memory()) {
        (0.0, Some(memory)) => (memory, format!("the {name} has")),
        (0.0, None) => (u64::MAX, String::new()),
        (limit, _) => ((limit * 1e9) as u64, "train.memory_gb allows".to_owned()),
    };
    if needed.total() <= limit {
        let unknown = if limit == u64::MAX { format!("; {name} does not say how much it has") } else { String::new() };
        progress(Event::Notice(summary + &unknown));
        return Ok(());
    }

    let mut refusal = format!("{summary}, and {source} {}. ", gigabytes(limit));
    refusal += "Use a smaller backbone or another device, or raise train.memory_gb to try anyway.";
    for (key, value) in savings(config, extent(config)) {
        let smaller = config.clone().set(key, &value)?;
        let total = estimate(&smaller, extent(&smaller), backbone, detector, &updates)?.total();
        if total < needed.total() - needed.total() / 50 {
            let fresh = if run.is_free(key) { "" } else { ", in a new run" };
            refusal += &format!("\n  --set {key}={value} needs {}{fresh}", gigabytes(total));
        }
    }
    Err(Error::Device(refusal))
}

/// Settings that may take less memory, first those that change no result.
fn savings(config: &Config, data: Extent) -> [(&'static str, String); 6] {
    let pixels =
        config.model.optics().pixels.unwrap_or(u32::MAX).min(data.scene.width.saturating_mul(data.scene.height));
    [
        ("train.recompute", true.to_string()),
        ("train.workers", 1.to_string()),
        ("model.view_pixels", pixels.div_ceil(4).to_string()),
        ("train.unfrozen_vision_layers", 0.to_string()),
        ("lora.rank", config.lora.rank.div_ceil(4).to_string()),
        ("data.questions_per_group", data.questions_per_group.div_ceil(4).to_string()),
    ]
}

fn estimate(
    config: &Config,
    data: Extent,
    loaded: &LoadedBackbone,
    detector: Option<&OwlVit>,
    updates: &[Update],
) -> Result<Estimate> {
    let (backbone, train) = (&*loaded.model, &config.train);
    let (sizes, decoder) = (backbone.dimensions(), backbone.decoder().sizes());
    let rates = if loaded.compute.gpu.is_some() { GPU } else { CPU };
    let answers = updates.contains(&Update::Answers);

    let size = [data.scene.width, data.scene.height];
    let area: usize = backbone.fit(size, config.model.optics()).iter().map(|&side| side as usize).product();
    let (patches, view_tokens) = (area / sizes.patch_side.pow(2), area / sizes.token_side.pow(2));
    let for_characters =
        backbone.chat().encode(SAMPLE)?.len() as f64 / SAMPLE.len() as f64 * data.questions_per_group as f64;
    // The reference picture follows the views.
    let seen = data.train_views.min(MAX_VIEWS);
    let (views, subsets) = (seen + 1, (1 << seen) - 1);
    let query_tokens = config.queries().map_or(0, |_| (ITEMS + seen + 1) * data.questions_per_group);
    let tokens = (views * view_tokens + subsets * config.model.subset_tokens + query_tokens) as f64
        + (QUESTION + ANSWER) as f64 * for_characters;

    let lora = if config.lora.rank == 0 { decoder.parameters } else { config.lora.rank * decoder.edges } as f64;
    let core = Architecture::core_parameters(config, backbone) as f64;
    let unfrozen = if answers { train.unfrozen_vision_layers } else { 0 };
    let learning = core + if answers { lora + (unfrozen * 12 * sizes.patch_width.pow(2)) as f64 } else { 0.0 };

    let evidence = |views: usize| (views * patches * (3 * sizes.patch_width + 8 * config.model.width)) as f64;
    let vision_block = rates.patch * (patches * sizes.patch_width) as f64;
    let (edges, layers) = (tokens * decoder.edges as f64, decoder.layers as f64);
    let kept = rates.kept * edges;
    let kept = if train.recompute { kept / layers + tokens * layers * sizes.language_width as f64 } else { kept };
    let language = kept + rates.passing * edges / layers;
    let view_floats = PERCEPTION_FLOATS * f64::from(config.perception.detector_pixels) * config.perception.width as f64;
    let example = |update: &Update| match update {
        Update::Scenes => (core + evidence(seen), train.stage1.batch.max(train.stage3.batch)),
        Update::Worlds => (core + evidence(WORLD_VIEWS) / 4.0, train.stage2.batch.max(train.stage3.batch)),
        Update::Views => (view_floats, config.perception.batch),
        Update::Queries => (core, config.queries.batch),
        Update::Answers => {
            let logits = 3.0 * ANSWER as f64 * for_characters * decoder.vocabulary as f64;
            let vision = (views * unfrozen) as f64 * vision_block;
            (learning + evidence(seen) + language + logits + vision, train.answer_groups)
        }
    };
    let workers = train.workers.min(rayon::current_num_threads());
    let working = updates.iter().map(example).map(|(floats, batch)| floats * workers.min(batch) as f64);

    let unused = if answers { 0.0 } else { loaded.language_bytes() as f64 };
    Ok(Estimate {
        frozen: (loaded.bytes() + detector.map_or(0, OwlVit::bytes)) as f64 - unused,
        trained: 4.0 * (core + lora.max(learning - core) + core + 3.0 * learning),
        working: rates.base + 4.0 * working.fold(0.0, f64::max),
    })
}
