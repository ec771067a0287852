//! Where a run starts from: its own record if it is resumed, and otherwise any checkpoint that it inherits.

use std::path::PathBuf;

use worldflow_core::{Error, Event, InFile, Progress, Result, require};
use worldflow_data::dataset::{Dataset, Split};
use worldflow_geometry::Calibration;
use worldflow_nn::backbone::LoadedBackbone;
use worldflow_nn::detector::OwlVit;
use worldflow_nn::hub::Identity;
use worldflow_nn::kernels::Compute;

use super::curriculum::Stage;
use super::detector::CachedDetector;
use super::inherit::Keep;
use super::networks::restart_teacher;
use super::run::{Record, Run};
use super::state::State;
use super::trainer::Trainer;
use super::{Training, inherit, sources};
use crate::checkpoint::{Ancestor, Checkpoint, Origin, PERCEPTION, PerceptionOrigin, VERSION};
use crate::config::Config;
use crate::perception::SETTINGS;

pub(super) struct Start {
    pub run: Run,
    pub init: Option<Checkpoint>,
    ancestor: Option<Ancestor>,
}

impl Start {
    pub fn open(training: &Training, compute: &Compute, progress: Progress) -> Result<Self> {
        let mut init = training.init.as_ref().map(|place| Checkpoint::open(place, &compute.device)).transpose()?;
        match (&mut init, training.keep) {
            (Some(init), Some(keep)) => {
                let backbone = training.backbone.clone().unwrap_or(training.config.backbone.clone());
                inherit::keep(init, keep, &Config { backbone, ..training.config.clone() })?;
            }
            (Some(init), None) if init.has_former_modules() => {
                progress(Event::Notice(
                    "--init has the generator of an earlier release, so only its perception is kept".into(),
                ));
                let mut config = init.description.origin.config.clone();
                (config.model.anchored, config.model.subset_labels) = (true, true);
                inherit::keep(init, Keep::Perception, &config)?;
            }
            (None, Some(_)) => return Err(Error::Config("--keep needs an --init to keep a part of".into())),
            _ => {}
        }
        let advice = "a model to train: this config is for `generate` alone, so give its data to another with --data";
        let has_backbone = training.config.backbone != "none" || init.is_some() || training.backbone.is_some();
        require("backbone", has_backbone, advice)?;
        let ancestor = |init: &Checkpoint| {
            init.place.hash().map(|hash| Ancestor { hash, updates: init.description.all_updates() })
        };
        let (given, run) = (init.as_ref().map(ancestor).transpose()?, Run::open(&training.out, training.ranks)?);
        let ancestor = run.record.as_ref().map_or(given.clone(), |record| record.origin.init.clone());
        if given.is_some() && given != ancestor {
            let reason = "was not started from this --init; drop the flag to resume it, or use another --out";
            return Err(Error::file(&run.folder, reason));
        }
        let has_perception = run.record.as_ref().is_some_and(|record| record.origin.perception.is_some());
        if has_perception && run.note(Stage::Perception).is_none() {
            if Stage::ALL.into_iter().any(|stage| run.made(stage) > 0) {
                let reason = "has lost the file of its perception (stage 1's, up to version 2); put it back";
                return Err(Error::file(&run.folder, reason));
            } else if ancestor.is_some() && init.is_none() {
                let reason = "was stopped before it had saved all that it inherits; give its --init";
                return Err(Error::file(&run.folder, reason));
            }
        }
        Ok(Self { run, init, ancestor })
    }

    pub fn is_inherited(&self) -> bool {
        self.ancestor.is_some()
    }

    /// A checkpoint of perception alone stands in for no stage of the paper's model.
    pub fn inherits_generator(&self) -> bool {
        self.is_inherited()
            && (self.run.latest().is_some() || self.init.as_ref().is_some_and(Checkpoint::has_generator))
    }

    /// The settings to train with. A run keeps those that its saved stages rest on, and says where that matters.
    pub fn config(&self, training: &Training, progress: Progress) -> Result<Config> {
        let mut given = training.config.clone();
        if let Some(origin) = self.origin().filter(|_| self.is_inherited()) {
            inherit::take_shape(&mut given, &origin.config);
        }
        given.settle(progress);
        given.backbone = training.backbone.clone().unwrap_or(given.backbone);
        let Some(record) = &self.run.record else { return given.validate().map(|()| given) };

        let differences = record.origin.config.differences(&given).into_iter();
        let (taken, ignored): (Vec<_>, _) = differences.partition(|(key, _)| self.run.is_free(key));
        for (what, changes) in [("keeps its stored settings, and ignores", &ignored), ("goes on with", &taken)] {
            let listed =
                changes.iter().map(|(key, value)| format!("{key} = {value}")).reduce(|all, one| all + ", " + &one);
            listed.inspect(|listed| progress(Event::Notice(format!("the run {what} these of --config: {listed}"))));
        }
        record.origin.config.with(taken).map_err(Error::Config)
    }

    /// Those that are `given`, or else those that the run was begun on. With none, it generates its own.
    pub fn folders(&self, given: &[PathBuf]) -> Result<Vec<PathBuf>> {
        match &self.run.record {
            Some(record) if given.is_empty() => Ok(record.folders()),
            _ => given.iter().map(|folder| std::path::absolute(folder).in_file(folder)).collect(),
        }
    }

    /// Once there is an origin, a name in `config` only says where to find its weights.
    pub fn open_backbone(&self, config: &Config, compute: &Compute, progress: Progress) -> Result<LoadedBackbone> {
        let name = config.backbone.as_str();
        let backbone = match self.origin() {
            Some(origin) => {
                let elsewhere = Some(name).filter(|name| *name != origin.config.backbone);
                LoadedBackbone::reopen(&origin.backbone, elsewhere, compute, progress)?
            }
            None => LoadedBackbone::open(name, None, compute, progress)?,
        };
        let layers = backbone.model.dimensions().vision_layers;
        let rule = format!("at most this backbone's {layers}");
        require("model.feature_layer", config.model.feature_layer <= layers, &rule)?;
        require("train.unfrozen_vision_layers", config.train.unfrozen_vision_layers <= layers, &rule)?;
        Ok(backbone)
    }

    /// Refuses other data than the run was begun on.
    pub fn record(
        &self,
        config: &Config,
        (folders, datasets): (Vec<PathBuf>, &[Dataset]),
        (backbone, detector): (Option<&LoadedBackbone>, Option<&OwlVit>),
    ) -> Result<Record> {
        let data_digest = sources::digest(datasets.iter(), Split::Train);
        if self.run.record.as_ref().is_some_and(|record| record.data_digest != data_digest) {
            let reason = "was started on other training data; give that --data, or another --out";
            return Err(Error::file(&self.run.folder, reason));
        }
        let nouns = sources::categories(self.origin().map(Origin::nouns).unwrap_or_default(), datasets);
        let (categories, plurals): (Vec<_>, _) = nouns.into_iter().map(|noun| (noun.singular, noun.plural)).unzip();
        let earlier = self.origin().and_then(|origin| origin.perception.as_ref());
        let mut others = earlier.map_or(&SETTINGS.others, |perception| &perception.others).clone();
        others.retain(|other| !categories.contains(other));

        let inherited = self.inherited(categories.len());
        let perception =
            detector.map(|detector| PerceptionOrigin { detector: detector.identity.clone(), plurals, others });
        let backbone = backbone.map(|own| &own.identity).or(self.origin().map(|origin| &origin.backbone)).cloned();
        let backbone = backbone.filter(|known| !known.fingerprint.is_empty());
        let backbone = backbone.unwrap_or_else(|| Identity::unopened(&config.backbone));
        let (config, init) = (config.clone(), self.ancestor.clone());
        let imported_questions = Some(
            datasets.iter().any(|dataset| dataset.dialogue_count(Split::Train) > 0 && dataset.annotations().is_some())
                || self.origin().is_some_and(|origin| origin.imported_questions == Some(true))
                || self.init.as_ref().is_some_and(|init| init.description.has_own_questions()),
        );
        let uses_slots = self.origin().is_some_and(|origin| origin.uses_slots);
        let origin =
            Origin { version: VERSION, config, categories, backbone, perception, init, imported_questions, uses_slots };
        let mut folders = folders.into_iter();
        Ok(Record { origin, data: folders.next(), more_data: folders.collect(), data_digest, inherited })
    }

    /// Saves what the run inherits as its first states, so that it needs the checkpoint no more. `steps` is how many
    /// updates its perception will get.
    pub fn inherit(&self, trainer: &Trainer, detector: Option<&CachedDetector>, steps: usize) -> Result<()> {
        let (Some(checkpoint), true) = (&self.init, trainer.ranks.is_first()) else { return Ok(()) };
        let teaches = |name: &str| trainer.sets.iter().any(|set| sources::teaches_hiding(set.dataset, name));
        let (perception, rest) =
            inherit::weights(checkpoint, detector, |name| steps > 0 && teaches(name))?.partition(&[PERCEPTION]);
        if checkpoint.has_generator() && self.run.latest().is_none() {
            State::new(Stage::Grounding, 0, restart_teacher(rest)).save(&self.run.folder)?;
        }
        if detector.is_some() && self.run.note(Stage::Perception).is_none() {
            State::new(Stage::Perception, 0, perception).save(&self.run.folder)?;
        }
        Ok(())
    }

    fn origin(&self) -> Option<&Origin> {
        let recorded = self.run.record.as_ref().map(|record| &record.origin);
        recorded.or(self.init.as_ref().map(|init| &init.description.origin))
    }

    /// The checkpoint's calibration. Its risks do not hold for more `categories` than it was made with.
    fn inherited(&self, categories: usize) -> Option<Calibration> {
        if let Some(record) = &self.run.record {
            return record.inherited.clone();
        }
        let checkpoint = self.init.as_ref()?;
        let has_grown = categories > checkpoint.description.origin.categories.len();
        let calibration = checkpoint.calibration()?.clone();
        Some(if has_grown { calibration.without_risks() } else { calibration })
    }

    pub fn open_detector(&self, config: &Config, compute: &Compute, progress: Progress) -> Result<OwlVit> {
        let name = config.perception.detector.as_str();
        let detector = match self.origin().and_then(|origin| Some((&origin.config, origin.perception.as_ref()?))) {
            Some((begun, perception)) => {
                let elsewhere = Some(name).filter(|name| *name != begun.perception.detector);
                OwlVit::reopen(&perception.detector, elsewhere, compute, progress)?
            }
            None => OwlVit::open(name, None, compute, progress)?,
        };
        config.perception.check_fit(detector.dimensions()).map(|()| detector)
    }
}
