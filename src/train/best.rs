//! `RUN/best`: an export of the state that did best on dev, in the latest stage that has been checked.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use worldflow_core::files::{read_versioned, write_json};
use worldflow_core::output::entries;
use worldflow_core::{InFile, Result};

use crate::checkpoint::CALIBRATION_FILE;
use crate::checkpoint::export::{CARD_FILE, export_checkpoint, has_edited_card};

const VERSION: u32 = 1;
const FOLDER: &str = "best";
/// It is written last, so it also says that a draft is whole.
const RECORD_FILE: &str = "dev.json";
const DRAFT: &str = ".best-draft";

/// `best/dev.json`.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct BestRecord {
    version: u32,
    #[serde(flatten)]
    metric: BestMetric,
    step: usize,
    loss: f64,
}

/// Losses are compared only where all of this is the same.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct BestMetric {
    pub stage: usize,
    /// Updates planned.
    pub steps: usize,
    pub examples: usize,
    pub dev_digest: String,
}

impl BestRecord {
    pub fn read(run: &Path) -> Result<Option<Self>> {
        let path = run.join(FOLDER).join(RECORD_FILE);
        path.exists().then(|| read_versioned(&path, VERSION)).transpose()
    }
}

/// Whether the folder's name is taken by something that training did not write.
pub(super) fn is_users(run: &Path) -> bool {
    run.join(FOLDER).exists() && !run.join(FOLDER).join(RECORD_FILE).exists()
}

/// Keeps the state that `run` has saved last, unless an earlier one did better. Says whether it is the best.
pub(super) fn offer(run: &Path, metric: BestMetric, step: usize, loss: f64) -> Result<bool> {
    let wins = |holder: BestRecord| holder.metric == metric && holder.step < step && holder.loss <= loss;
    if is_users(run) || BestRecord::read(run)?.is_some_and(wins) {
        return Ok(false);
    }
    let draft = run.join(DRAFT);
    export_checkpoint(run, &draft)?;
    write_json(&draft.join(RECORD_FILE), &BestRecord { version: VERSION, metric, step, loss })?;
    settle(run).map(|()| true)
}

/// Puts a whole draft in place, with whatever the user has added to the last best, and discards any other.
pub(super) fn settle(run: &Path) -> Result<()> {
    let (draft, best) = (run.join(DRAFT), run.join(FOLDER));
    let remove = |folder: &Path| if folder.exists() { fs::remove_dir_all(folder).in_file(folder) } else { Ok(()) };
    if draft.join(RECORD_FILE).exists() {
        let old = if best.exists() { entries(&best)? } else { Vec::new() };
        let is_users = |name: &PathBuf| match name.to_str() {
            Some(CARD_FILE) => has_edited_card(&best),
            name_in_text => name_in_text != Some(CALIBRATION_FILE) && !draft.join(name).exists(),
        };
        for name in old.into_iter().filter(is_users) {
            fs::rename(best.join(&name), draft.join(&name)).in_file(best.join(name))?;
        }
        return remove(&best).and_then(|()| fs::rename(&draft, &best).in_file(&best));
    }
    remove(&draft)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::train::LogFile;

    #[test]
    fn a_best_record_and_checks_of_version_1_are_read() {
        let run = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples/best-v1"));
        let (record, (last, _)) =
            (BestRecord::read(run).unwrap().unwrap(), LogFile::Checks.read(run).unwrap().last().unwrap().unwrap());
        assert_eq!((record.metric.stage, record.step, Some(record.loss)), (3, 16, last.scalars["loss"]));
    }

    #[test]
    fn a_whole_draft_replaces_the_best_and_a_torn_one_does_not_and_the_users_own_files_stay() {
        let folder = tempfile::tempdir().unwrap();
        let run = folder.path();
        let put = |name: &str| worldflow_core::files::write_atomically(&run.join(name), name.as_bytes()).unwrap();
        put("best/mine");
        let metric = BestMetric { stage: 1, steps: 1, examples: 1, dev_digest: String::new() };
        assert!(!offer(run, metric, 1, 0.0).unwrap() && settle(run).is_ok() && run.join("best/mine").exists());

        ["best/dev.json", ".best-draft/weights"].into_iter().for_each(put);
        settle(run).unwrap();
        assert!(run.join("best/mine").exists() && !run.join(DRAFT).exists());

        put(".best-draft/dev.json");
        settle(run).unwrap();
        assert!(run.join("best/mine").exists() && !run.join(DRAFT).exists());
        assert_eq!(fs::read(run.join("best/dev.json")).unwrap(), b".best-draft/dev.json");
    }
}
