//! The loop of one stage, with all that it keeps as it goes: the logs, the saved state and the best checkpoint.

use std::time::Instant;

use worldflow_core::{Error, Event, Progress, Result};
use worldflow_data::dataset::Split;

use super::best::{self, BestMetric};
use super::curriculum::{Stage, Update};
use super::log::{Log, LogFile};
use super::run::Run;
use super::signals::Signals;
use super::sources;
use super::state::State;
use super::trainer::{Objective, Trainer};

pub(super) struct TrainingLoop<'a> {
    trainer: &'a Trainer<'a>,
    objective: &'a dyn Objective,
    run: &'a Run,
    /// Of updates and of checks. Only the first rank has them, and only that one writes.
    logs: Option<[Log; 2]>,
    progress: Progress<'a>,
}

impl<'a> TrainingLoop<'a> {
    /// `first` is the stage that it begins at, and `saved` the state that the logs are cut back to.
    pub fn new(
        (trainer, objective): (&'a Trainer, &'a dyn Objective),
        run: &'a Run,
        (first, saved): (Stage, Option<&State>),
        progress: Progress<'a>,
    ) -> Result<Self> {
        if let Some(state) = saved.filter(|state| state.stage == first && state.steps > 0) {
            progress(Event::resumed(first as u8, state.step));
        }
        let log = |file| Log::resume(&run.folder, file, saved.map(|state| (state.stage.number(), state.step)));
        let [updates, checks] = LogFile::of(first);
        let logs = if trainer.ranks.is_first() { Some([log(updates)?, log(checks)?]) } else { None };
        if first != Stage::Perception && best::is_users(&run.folder) {
            progress(Event::Notice("the run has a `best` of your own, so no best checkpoint is kept".into()));
        }
        Ok(Self { trainer, objective, run, logs, progress })
    }

    /// Makes the updates that are left. The state is saved before each check, so an interrupted check is made again.
    pub fn finish(&mut self, state: &mut State) -> Result<()> {
        self.check(state)?;
        loop {
            self.advance(state)?;
            self.check(state)?;
            if state.step == state.steps {
                return Ok(());
            }
        }
    }

    /// Goes on to the next check, or to the end, and saves.
    fn advance(&mut self, state: &mut State) -> Result<()> {
        let Trainer { ranks, signals, .. } = *self.trainer;
        let held = signals.map(Signals::hold);
        let outcome = self.update_until_due(state);
        match outcome {
            // The weights that gave a loss that is not finite must not replace the last save.
            Err(Error::Training(_)) => return outcome,
            Ok(()) | Err(Error::Stopped { .. }) => self.save(state)?,
            // The first error is the one to report, and the other ranks know nothing of it.
            Err(_) => return outcome.and(self.save(state)),
        }
        // A rank that ended now would have the launcher kill the one that is saving.
        ranks.wait();
        drop(held);
        if signals.is_some_and(Signals::is_raised) { Err(state.stopped()) } else { outcome }
    }

    fn update_until_due(&mut self, state: &mut State) -> Result<()> {
        let (job, progress, mut last_save) = (format!("training {}", state.stage), self.progress, Instant::now());
        progress(Event::advanced(&job, state.step, state.steps));
        while state.step < state.steps {
            let metrics = self.trainer.update(self.objective, state)?;
            // Saved without its row, this update would leave a gap in the log.
            let logged = self.logs.iter_mut().try_for_each(|[updates, _]| updates.append(&metrics));
            logged.inspect_err(|_| self.logs = None)?;
            progress(Event::updated(state.stage as u8, state.step, metrics.loss));
            progress(Event::advanced(&job, state.step, state.steps));
            if self.trainer.due(state).is_some() {
                break;
            }
            if last_save.elapsed().as_secs_f64() >= self.trainer.config.train.save_seconds {
                self.save(state)?;
                last_save = Instant::now();
            }
        }
        Ok(())
    }

    /// The rows up to this state go to disk first.
    fn save(&self, state: &State) -> Result<()> {
        let Some(logs) = &self.logs else { return Ok(()) };
        logs.iter().try_for_each(Log::sync).and_then(|()| state.save(&self.run.folder))
    }

    fn check(&mut self, state: &State) -> Result<()> {
        let Some((update, examples)) = self.trainer.due(state) else { return Ok(()) };
        let (stage, step) = (state.stage.number(), state.step);
        let is_made = self.logs.as_ref().is_some_and(|[_, checks]| checks.last == Some((stage, step)));
        if self.trainer.ranks.gather(is_made)[0] {
            return Ok(());
        }
        let check = self.trainer.check(self.objective, state, update, examples)?;
        let Some([_, checks]) = &mut self.logs else { return Ok(()) };
        // The losses of perception and of the reader cannot be set against the modules'.
        let competes = !matches!(update, Update::Views | Update::Queries) && check.loss.is_finite();
        let dev_digest = sources::digest(self.trainer.sets.iter().map(|set| set.dataset), Split::Dev);
        let metric = BestMetric { stage, steps: state.steps, examples, dev_digest };
        let is_best = competes && best::offer(&self.run.folder, metric, step, check.loss)?;
        checks.append(&check)?;
        (self.progress)(Event::checked(stage as u8, step, check.loss, is_best));
        Ok(())
    }
}
