//! Training: perception, and then the three stages of the paper (sections 4.7 and 5.1).

mod best;
mod calibration;
mod curriculum;
mod detector;
mod dev;
mod draw;
mod events;
mod examples;
mod inherit;
mod log;
pub(crate) mod losses;
mod matching;
mod measure;
mod memory;
mod migration;
mod networks;
mod objective;
pub(crate) mod optimiser;
mod perceiver;
mod perception;
mod run;
mod signals;
mod sources;
mod stages;
mod start;
mod state;
mod sums;
#[cfg(test)]
mod tests;
mod trainer;
mod training_loop;
mod workers;

use std::path::PathBuf;

pub(crate) use best::BestRecord;
pub use curriculum::Stage;
use detector::CachedDetector;
pub use dev::Measure;
pub(crate) use dev::spaced;
use examples::TrainingSet;
pub use inherit::Keep;
pub(crate) use log::{LogFile, LogRow};
pub use measure::measure;
use perception::PerceptionObjective;
pub(crate) use run::Record;
use signals::Signals;
pub use stages::StageReport;
use start::Start;
use trainer::Trainer;
use workers::Workers;
use worldflow_core::files::write_json;
use worldflow_core::{Device, Dtype, Error, Event, Progress, Result, require};
use worldflow_data::dataset::{Dataset, Split};
use worldflow_nn::kernels::Compute;
use worldflow_ranks::Ranks;

use crate::checkpoint::{PerceptionOrigin, Place, RUN_FILE};
use crate::config::Config;
use crate::generate::Generating;

/// Where a run keeps the data that it generates.
pub(crate) const OWN_DATA: &str = "data";

/// Where it caches the features of the frozen models.
const FEATURES: &str = "features";

/// Where it keeps the scenes that remind a checkpoint of its categories, and the most of them.
const REPLAY_DATA: &str = "replay";
const REPLAY_SCENES: usize = 128;

/// A training run. It saves as it goes, and carries on from its last save when it is run again.
///
/// ```no_run
/// use worldflow::{Config, Training};
///
/// let reports = Training::new(Config::load("quick")?, "runs/quick").run(&|event| eprintln!("{event:?}"))?;
/// # Ok::<(), worldflow::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Training {
    config: Config,
    out: PathBuf,
    only: Option<Stage>,
    data: Vec<PathBuf>,
    init: Option<Place>,
    keep: Option<Keep>,
    backbone: Option<String>,
    max_steps: usize,
    device: Device,
    dtype: Dtype,
    ranks: Ranks,
    saves_on_signals: bool,
}

impl Training {
    /// Trains all stages in the folder `out`, on data that is first generated there.
    pub fn new(config: Config, out: impl Into<PathBuf>) -> Self {
        Self {
            config,
            out: out.into(),
            only: None,
            data: Vec::new(),
            init: None,
            keep: None,
            backbone: None,
            max_steps: usize::MAX,
            device: Device::Cpu,
            dtype: Dtype::Auto,
            ranks: Ranks::default(),
            saves_on_signals: false,
        }
    }

    /// Trains one stage. Stage 1 trains perception first where that is needed. Before a later one, the stage before it
    /// must have finished in the same folder, unless the run has an [`init`](Self::init).
    pub fn stage(self, stage: Stage) -> Self {
        Self { only: Some(stage), ..self }
    }

    /// Trains on the output of [`Generating`](crate::Generating) or of [`import`](crate::import), and on no other.
    pub fn data(self, folder: impl Into<PathBuf>) -> Self {
        Self { data: vec![folder.into()], ..self }
    }

    /// Trains on this data as well. Data sets take turns at giving an example, whatever their sizes.
    pub fn add_data(mut self, folder: impl Into<PathBuf>) -> Self {
        self.data.push(folder.into());
        self
    }

    /// Starts from a run or an export, at any stage. The model keeps that checkpoint's shape and categories, whatever
    /// the config says, and gains the data's new categories.
    pub fn init(self, folder: impl Into<PathBuf>) -> Self {
        Self { init: Some(Place::Folder(folder.into())), ..self }
    }

    /// The same, from the checkpoint that is built in.
    pub fn init_builtin(self) -> Self {
        Self { init: Some(Place::Builtin), ..self }
    }

    /// Takes only this much of the [`init`](Self::init). The config decides the backbone and the shape of the rest.
    pub fn keep(self, keep: Keep) -> Self {
        Self { keep: Some(keep), ..self }
    }

    /// A hub id or a folder, in place of the config's backbone. With an [`init`](Self::init) it must hold the weights
    /// that were trained on.
    pub fn backbone(self, backbone: impl Into<String>) -> Self {
        Self { backbone: Some(backbone.into()), ..self }
    }

    /// Shortens each stage, and its schedule, to at most `steps` updates.
    pub fn max_steps(self, steps: usize) -> Self {
        Self { max_steps: steps, ..self }
    }

    /// Where to compute. The default is the CPU. A run may be resumed on another device.
    pub fn device(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// The type of the backbone's arithmetic. The default is [`Dtype::Auto`].
    pub fn dtype(self, dtype: Dtype) -> Self {
        Self { dtype, ..self }
    }

    /// Divides each update among the ranks, each on its own [device](Ranks::device). The batch stays the same, so a run
    /// may be resumed on any number of them. Only the first rank writes, and only its reports have dev measures.
    pub fn ranks(self, ranks: Ranks) -> Self {
        Self { ranks, ..self }
    }

    /// Has Ctrl-C and SIGTERM save the run and end it with [`Error::Stopped`], as they will every later run that asks
    /// for this. While there is nothing to save they end the process as usual, and so does a second Ctrl-C.
    pub fn save_on_signals(self) -> Self {
        Self { saves_on_signals: true, ..self }
    }

    /// Trains, and reports on each stage that it ends.
    pub fn run(&self, progress: Progress) -> Result<Vec<StageReport>> {
        let (ranks, signals) = (self.ranks, self.saves_on_signals.then(Signals::watch));
        ranks.require_joined()?;
        let compute = Compute::open(ranks.device(self.device), self.dtype, progress)?;
        let start = Start::open(self, &compute, progress)?;
        let (run, mut config) = (&start.run, start.config(self, progress)?);
        let folders = start.folders(&self.data)?;
        let mut datasets = folders.iter().map(Dataset::open).collect::<Result<Vec<_>>>()?;
        let (perception_steps, plan) = self.plan(&start, &mut config, &datasets, progress)?;

        if !plan.is_empty() {
            run.require_trainable()?;
        }

        let config = &config;
        let backbone = (!plan.is_empty()).then(|| start.open_backbone(config, &compute, progress)).transpose()?;
        let detector =
            config.perception.enabled.then(|| start.open_detector(config, &compute, progress)).transpose()?;
        if let Some(backbone) = &backbone {
            let plan = [&[(Stage::Perception, perception_steps)], &plan[..]].concat();
            memory::check(config, &datasets, (backbone, detector.as_ref()), run, &plan, progress)?;
        }
        if datasets.is_empty() {
            datasets.push(self.generate(config, progress)?);
        }
        let record = start.record(config, (folders, &datasets), (backbone.as_ref(), detector.as_ref()))?;
        if ranks.is_first() {
            write_json(&self.out.join(RUN_FILE), &record)?;
        }
        let learns_views = perception_steps > run.made(Stage::Perception);
        let needs_replay = start.is_inherited() && learns_views && sources::would_forget(&datasets, &record.origin);
        let replay = needs_replay.then(|| self.replay(config, progress)).transpose()?;

        let Record { origin, inherited, .. } = record;
        let sets = datasets.iter().map(|own| (own, false)).chain(replay.iter().map(|replay| (replay, true)));
        let sets = sets.map(|(dataset, is_replay)| TrainingSet::new(dataset, &origin.categories, is_replay)).collect();
        let trainer = Trainer { config, sets, workers: Workers::new(config.train.workers)?, ranks, signals };
        let perception = detector.as_ref().zip(origin.perception).map(|(detector, PerceptionOrigin { others, .. })| {
            let (input, folder, categories) = (config.perception.input(), self.out.join(FEATURES), origin.categories);
            PerceptionObjective { config, detector: CachedDetector { detector, input, folder, categories, others } }
        });
        start.inherit(&trainer, perception.as_ref().map(|own| &own.detector), perception_steps)?;
        ranks.wait();

        let mut reports = Vec::new();
        if let Some(perception) = &perception {
            reports.extend(perception.train(&trainer, run, perception_steps, inherited, progress)?);
        }
        if let Some(backbone) = &backbone {
            reports.extend(stages::train_model(&trainer, backbone, perception.as_ref(), run, &plan, progress)?);
        }
        Ok(reports)
    }

    /// The updates that perception should end at, and the stages after it. This leaves out of `config` the updates for
    /// which the data has no example, and names what is skipped.
    fn plan(
        &self,
        start: &Start,
        config: &mut Config,
        datasets: &[Dataset],
        progress: Progress,
    ) -> Result<(usize, Vec<(Stage, usize)>)> {
        let (run, is_asked) = (&start.run, |stage| self.only.is_none_or(|only| only == stage));
        let is_alone = self.only == Some(Stage::Perception);
        require("surface.enabled", !is_alone || config.perception.enabled, "true to train perception")?;
        let is_first = is_asked(Stage::Grounding) && run.latest() <= Some(Stage::Grounding);
        let perception = (is_alone || is_first && config.train.stage1.steps > 0).then_some(Stage::Perception);

        let asked = Stage::ALL.into_iter().filter(|&stage| is_asked(stage)).chain(perception);
        let wanted = Vec::from_iter(asked.flat_map(|stage| stage.updates(config)));
        datasets.iter().filter_map(|dataset| sources::notice(dataset, &wanted)).map(Event::Notice).for_each(progress);
        config.train.idle = sources::idle(datasets, config);
        let has_nothing = Stage::ALL.into_iter().chain(perception).all(|stage| stage.steps(config) == 0);
        if !config.train.idle.is_empty() && has_nothing {
            let reason = "nothing is left to train: the data's train split has no target for what the config asks";
            return Err(Error::Data(reason.into()));
        }
        let steps = |stage: Stage| stage.steps(config).min(self.max_steps);
        let planned = run.note(Stage::Perception).map_or(0, |note| note.steps);
        Ok((perception.map_or(planned, steps), stages::plan(run, self.only, start.inherits_generator(), steps)?))
    }

    /// Generated scenes, whose views take turns with the imported ones.
    fn replay(&self, config: &Config, progress: Progress) -> Result<Dataset> {
        let notice = "the data has only imported pictures, so generated ones are mixed in to keep the old categories";
        progress(Event::Notice(notice.into()));
        let (folder, mut config) = (self.out.join(REPLAY_DATA), config.clone());
        let data = &mut config.data;
        data.train_scenes = data.train_scenes.clamp(1, REPLAY_SCENES);
        (data.train_questions, data.train_counterworlds) = (0, 0);
        Generating::new(config, &folder).splits([Split::Train]).ranks(self.ranks).run(progress)?;
        Dataset::open(folder)
    }

    fn generate(&self, config: &Config, progress: Progress) -> Result<Dataset> {
        let folder = self.out.join(OWN_DATA);
        Generating::new(config.clone(), &folder).splits([Split::Train, Split::Dev]).ranks(self.ranks).run(progress)?;
        Dataset::open(folder)
    }
}
