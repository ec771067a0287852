//! A run's curves: rows of JSON, and the same for TensorBoard.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use worldflow_core::files::replace;
use worldflow_core::lines::{LINE_MEGABYTES, lines};
use worldflow_core::{InFile, Result};

use super::curriculum::Stage;
use super::events::{self, Events};
use crate::checkpoint::stage_name;

/// Which of a run's logs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LogFile {
    /// A row for each update.
    Updates,
    /// A row for each check on dev.
    Checks,
    /// The same two, of perception.
    PerceptionUpdates,
    PerceptionChecks,
}

/// A row of any.
#[derive(Debug, Deserialize)]
pub(crate) struct LogRow {
    pub stage: usize,
    pub step: usize,
    /// The kind of example.
    pub update: String,
    /// `None` is not finite.
    #[serde(flatten)]
    pub scalars: BTreeMap<String, Option<f64>>,
}

pub(super) struct Log {
    log_file: LogFile,
    run: PathBuf,
    file: File,
    /// Of the stage of the last row.
    events: Option<(usize, Events)>,
    /// The stage and step of the last row.
    pub last: Option<(usize, usize)>,
}

impl LogFile {
    pub const ALL: [Self; 4] = [Self::Updates, Self::Checks, Self::PerceptionUpdates, Self::PerceptionChecks];

    pub(super) fn of(stage: Stage) -> [Self; 2] {
        Self::ALL.as_chunks().0[usize::from(stage == Stage::Perception)]
    }

    pub fn file(self) -> &'static str {
        ["metrics.jsonl", "dev.jsonl", "perception-metrics.jsonl", "perception-dev.jsonl"][self as usize]
    }

    pub fn is_of_checks(self) -> bool {
        matches!(self, Self::Checks | Self::PerceptionChecks)
    }

    /// They are made again from the rows.
    pub(super) fn forget_events(self, run: &Path, stage: usize) {
        _ = std::fs::remove_file(self.events_folder(run, stage).join(events::FILE));
    }

    fn events_folder(self, run: &Path, stage: usize) -> PathBuf {
        run.join("tensorboard").join(stage_name(stage) + if self.is_of_checks() { "-dev" } else { "" })
    }

    fn path(self, run: &Path) -> PathBuf {
        run.join(self.file())
    }

    /// Each row with its text, one at a time. One that an interruption has torn is left out.
    pub fn read(self, run: &Path) -> Result<impl Iterator<Item = std::io::Result<(LogRow, Vec<u8>)>> + use<>> {
        let path = self.path(run);
        let file = path.exists().then(|| File::open(&path).in_file(&path)).transpose()?;
        let lines = file.into_iter().flat_map(|file| lines(BufReader::new(file), LINE_MEGABYTES));
        let row = |text: Vec<u8>| Some((serde_json::from_slice(&text).ok()?, text));
        Ok(lines.filter_map(move |line| line.map(|line| line.content.ok().and_then(row)).transpose()))
    }
}

impl Log {
    /// Opens it less the rows after the `saved` stage and step, which will be made again.
    pub fn resume(run: &Path, log_file: LogFile, saved: Option<(usize, usize)>) -> Result<Self> {
        let (path, rows, mut counts) = (log_file.path(run), log_file.read(run)?, [0; 4]);
        replace(&path, |file| {
            let mut file = BufWriter::new(file);
            for row in rows {
                let (LogRow { stage, step, .. }, text) = row?;
                if let Some(count) = counts.get_mut(stage).filter(|_| Some((stage, step)) <= saved) {
                    *count += 1;
                    file.write_all(&[&text[..], b"\n"].concat())?;
                }
            }
            file.flush()
        })?;
        let file = File::options().append(true).open(&path).in_file(&path)?;
        let mut log = Self { log_file, run: run.to_owned(), file, events: None, last: None };

        // The events follow the rows, so any that are lost or damaged are made again.
        let mut present = 0;
        for row in log_file.read(run)? {
            let (entry, _) = row.in_file(&path)?;
            if log.last.is_none_or(|(stage, _)| stage != entry.stage) {
                present = log.turn_to(entry.stage, counts[entry.stage])?;
            }
            match present.checked_sub(1) {
                Some(rest) => (present, log.last) = (rest, Some((entry.stage, entry.step))),
                None => log.add_event(entry)?,
            }
        }
        Ok(log)
    }

    pub fn append(&mut self, row: &impl Serialize) -> Result<()> {
        let path = self.log_file.path(&self.run);
        let text = serde_json::to_string(row).in_file(&path)? + "\n";
        self.file.write_all(text.as_bytes()).in_file(&path)?;
        self.add_event(serde_json::from_str(&text).in_file(&path)?)
    }

    pub fn sync(&self) -> Result<()> {
        self.file.sync_all().in_file(self.log_file.path(&self.run))
    }

    fn add_event(&mut self, LogRow { stage, step, update, scalars }: LogRow) -> Result<()> {
        if self.events.as_ref().is_none_or(|(own, _)| *own != stage) {
            self.turn_to(stage, 0)?;
        }
        // Kinds of update take turns within a stage, and their losses are not alike.
        let own_loss = scalars.get("loss").map(|&loss| (format!("loss/{update}"), loss));
        let scalars: Vec<_> =
            scalars.into_iter().chain(own_loss).map(|(tag, it)| (tag, it.unwrap_or(f64::NAN))).collect();
        self.last = Some((stage, step));
        let folder = self.log_file.events_folder(&self.run, stage);
        self.events.iter_mut().try_for_each(|(_, events)| events.add(step, &scalars)).in_file(folder)
    }

    /// Says how many of the stage's first `rows` have their events already.
    fn turn_to(&mut self, stage: usize, rows: usize) -> Result<usize> {
        let folder = self.log_file.events_folder(&self.run, stage);
        let (events, present) = Events::resume(&folder, rows).in_file(&folder)?;
        self.events = Some((stage, events));
        Ok(present)
    }
}
