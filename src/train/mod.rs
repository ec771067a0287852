//! The three-stage curriculum (sections 4.7 and 5.1).

mod best;
mod config;
mod curriculum;
mod dev;
mod events;
mod examples;
mod keeper;
mod log;
pub(crate) mod losses;
mod matching;
mod memory;
mod networks;
pub(crate) mod optimiser;
mod run;
mod signals;
mod stages;
mod sums;
mod surveying;
#[cfg(test)]
mod tests;
mod trainer;
mod workers;

use std::path::PathBuf;

pub(crate) use best::Mark;
pub(crate) use config::{StageConfig, TrainConfig};
pub use curriculum::Stage;
pub use dev::Measure;
pub(crate) use dev::spaced;
use examples::{Corpus, Witness};
pub(crate) use log::{Book, Entry};
pub(crate) use run::Record;
use run::Run;
use signals::Signals;
pub use stages::StageReport;
use surveying::Lookout;
use trainer::Trainer;
use workers::Workers;

use crate::backbone::{FeatureCache, Loaded};
use crate::compute::{Compute, Device, Dtype};
use crate::config::{Config, require};
use crate::dataset::{Dataset, Generating, Split};
use crate::detector::Detector;
use crate::error::{Error, InFile, Result};
use crate::model::checkpoint::{Origin, SurfaceOrigin, VERSION};
use crate::model::surface::other_names;
use crate::progress::Progress;
use crate::ranks::Ranks;

/// Where a run keeps the data that it generates.
pub(crate) const OWN_DATA: &str = "data";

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
    data: Option<PathBuf>,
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
            data: None,
            max_steps: usize::MAX,
            device: Device::Cpu,
            dtype: Dtype::Auto,
            ranks: Ranks::default(),
            saves_on_signals: false,
        }
    }

    /// Trains one stage. The stage before it must have finished in the same folder.
    pub fn stage(self, stage: Stage) -> Self {
        Self { only: Some(stage), ..self }
    }

    /// Trains on the output of [`Generating`](crate::Generating).
    pub fn data(self, folder: impl Into<PathBuf>) -> Self {
        Self { data: Some(folder.into()), ..self }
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
        let advice = "a model to train: this config is for `generate` alone, so give its data to another with --data";
        require("backbone", self.config.backbone != "none", advice)?;
        let (ranks, signals) = (self.ranks, self.saves_on_signals.then(Signals::watch));
        let (compute, run) =
            (Compute::open(ranks.device(self.device), self.dtype, progress)?, Run::open(&self.out, ranks)?);
        let config = self.config.edition(|config| run.check_config(config).is_ok());
        run.check_config(config)?;
        let plan = stages::plan(&run, self.only, |stage| stage.steps(config).min(self.max_steps))?;

        let backbone = match &run.record {
            Some(record) => {
                let elsewhere = Some(config.backbone.as_str()).filter(|name| *name != record.origin.config.backbone);
                Loaded::reopen(&record.origin.backbone, elsewhere, &compute, progress)?
            }
            None => Loaded::open(&config.backbone, None, &compute, progress)?,
        };
        let layers = backbone.model.dimensions().vision_layers;
        let rule = format!("at most this backbone's {layers}");
        require("model.feature_layer", config.model.feature_layer <= layers, &rule)?;
        require("train.unfrozen_vision_layers", config.train.unfrozen_vision_layers <= layers, &rule)?;
        let detector = config.surface.enabled.then(|| open_detector(config, &run, &compute, progress)).transpose()?;

        let given = self.data.as_ref().map(|folder| std::path::absolute(folder).in_file(folder)).transpose()?;
        let data = given.or_else(|| run.record.as_ref()?.data.clone());
        let given = data.as_ref().map(Dataset::open).transpose()?;
        memory::check(
            config,
            given.as_ref().map(Dataset::extent),
            (&backbone, detector.as_ref()),
            &run,
            &plan,
            progress,
        )?;
        let dataset = given.map_or_else(|| self.generate(config, progress), Ok)?;
        let data_digest = dataset.digest(Split::Train);
        if run.record.as_ref().is_some_and(|record| record.data_digest != data_digest) {
            return Err(Error::file(
                &self.out,
                "was started on other training data; give that --data, or another --out",
            ));
        }
        let (categories, identity) = (dataset.category_names(), backbone.identity.clone());
        let earlier = run.record.as_ref().and_then(|record| record.origin.surface.as_ref());
        let others = earlier.map_or_else(|| other_names(&categories), |surface| surface.others.clone());
        let (gaze, folder) = (config.surface.gaze(), self.out.join("features"));
        let lookout = detector.as_ref().map(|detector| Lookout { detector, gaze, folder: folder.clone(), others });
        let surface = lookout.as_ref().map(|lookout| SurfaceOrigin {
            detector: lookout.detector.identity.clone(),
            plurals: dataset.nouns().iter().map(|noun| noun.plural.clone()).collect(),
            others: lookout.others.clone(),
        });
        let origin = Origin { version: VERSION, config: config.clone(), categories, backbone: identity, surface };
        if ranks.is_first() {
            run.write_record(&Record { origin, data, data_digest })?;
        }

        let cache = FeatureCache::new(&backbone, config.model.optics(), folder);
        let corpus = Corpus::new(&dataset, &*backbone.model, cache, lookout.is_some().then_some(Witness::Gold))?;
        let workers = Workers::new(config.train.workers)?;
        stages::train(&Trainer { config, corpus, workers, lookout, ranks, signals }, &backbone, &run, &plan, progress)
    }

    fn generate(&self, config: &Config, progress: Progress) -> Result<Dataset> {
        let folder = self.out.join(OWN_DATA);
        Generating::new(config.clone(), &folder).splits([Split::Train, Split::Dev]).ranks(self.ranks).run(progress)?;
        Dataset::open(folder)
    }
}

/// The detector that `run` was begun with, or else the one that `config` names.
fn open_detector(config: &Config, run: &Run, compute: &Compute, progress: Progress) -> Result<Detector> {
    let name = config.surface.detector.as_str();
    let detector =
        match run.record.as_ref().and_then(|record| Some((&record.origin.config, record.origin.surface.as_ref()?))) {
            Some((begun, surface)) => Detector::reopen(
                &surface.detector,
                Some(name).filter(|name| *name != begun.surface.detector),
                compute,
                progress,
            )?,
            None => Detector::open(name, None, compute, progress)?,
        };
    config.surface.check_fit(detector.dimensions()).map(|()| detector)
}
