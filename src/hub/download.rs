//! Fetches a model into the cache that Python also uses, under the same environment variables.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::mpsc;

use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use hf_hub::{HFClientSync, HFError, HFRepositorySync, HFResult, RepoTypeModel};

use super::{ModelFiles, Role};
use crate::error::{Error, Result};
use crate::progress::{Event, Progress};

/// How often a download that breaks off is begun. The files that were finished are kept.
const ATTEMPTS: usize = 3;

struct Download<'a> {
    role: Role,
    name: &'a str,
    repository: HFRepositorySync<RepoTypeModel>,
}

/// `name` is of the form `owner/model`.
pub(super) fn fetch(role: Role, name: &str, revision: Option<&str>, progress: Progress) -> Result<ModelFiles> {
    let failed = |cause: String| Error::Model(format!("the {} {name} is no folder, and {cause}", role.name));
    let (owner, model) = hf_hub::split_id(name);
    let repository = HFClientSync::new().map_err(|error| failed(explain(&error)))?.model(owner, model);
    let download = Download { role, name, repository };
    match (download.cached(revision), offline_switch()) {
        (Some(files), _) => Ok(files),
        (None, Some(switch)) => Err(failed(format!(
            "the cache at {} lacks it while {switch} is set; unset that, or point HF_HOME at a cache that has it",
            hf_hub::resolve_cache_dir().display()
        ))),
        (None, None) => download.all(revision, progress).map_err(|error| failed(explain(&error))),
    }
}

fn offline_switch() -> Option<&'static str> {
    let is_on = |value: String| ["1", "ON", "YES", "TRUE"].contains(&value.to_uppercase().as_str());
    ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"].into_iter().find(|name| std::env::var(name).is_ok_and(is_on))
}

fn explain(error: &HFError) -> String {
    match error {
        HFError::Http { context } | HFError::AuthRequired { context } | HFError::Forbidden { context }
            if matches!(context.status.as_u16(), 401 | 403) =>
        {
            let advice = "accept its terms on its page, and set HF_TOKEN to a token of that account";
            format!("the hub refuses it ({}). Check its name; if it is gated or private, {advice}", context.status)
        }
        HFError::Request { .. } => format!("the hub cannot be reached, or broke off ({error}); run again to go on"),
        _ => format!("the hub does not give it: {error}"),
    }
}

impl Download<'_> {
    fn cached(&self, revision: Option<&str>) -> Option<ModelFiles> {
        let snapshot = self.repository.snapshot_download().maybe_revision(revision.map(str::to_owned));
        snapshot.local_files_only(true).send().ok().map(ModelFiles::snapshot).filter(|files| files.is_whole(self.role))
    }

    /// The weights come last, so that a model that has them has all else too.
    fn all(&self, revision: Option<&str>, progress: Progress) -> HFResult<ModelFiles> {
        let _turn = self.wait_for_turn()?;
        if let Some(files) = self.cached(revision) {
            return Ok(files);
        }
        let settings = self.some(&[&["*.json", "*.jinja"], self.role.files].concat(), revision, &|_| ())?;
        self.some(&["*.safetensors"], settings.revision.as_deref(), progress)
    }

    /// The client's own locks give up after seconds, which would fail all but one of several ranks.
    fn wait_for_turn(&self) -> std::io::Result<File> {
        let folder =
            hf_hub::resolve_cache_dir().join(".locks").join(format!("models--{}", self.name.replace('/', "--")));
        let turn = fs::create_dir_all(&folder).and_then(|()| File::create(folder.join("worldflow.lock")))?;
        turn.lock().map(|()| turn)
    }

    fn some(&self, patterns: &[&str], revision: Option<&str>, progress: Progress) -> HFResult<ModelFiles> {
        let attempt = || {
            let (sender, events) = mpsc::channel();
            let (folder, sizes) = std::thread::scope(|threads| {
                let sizes = threads.spawn(|| report_download(self.name, events, progress));
                let snapshot = self.repository.snapshot_download().maybe_revision(revision.map(str::to_owned));
                let patterns = patterns.iter().map(|&pattern| pattern.to_owned()).collect::<Vec<_>>();
                (snapshot.allow_patterns(patterns).progress(Forward(sender)).send(), sizes.join().unwrap_or_default())
            });
            checked(folder?, &sizes).map(ModelFiles::snapshot)
        };
        let broke_off = |error: &HFError| matches!(error, HFError::Request { source, .. } if !source.is_connect());
        (1..ATTEMPTS).fold(attempt(), |last, _| if last.as_ref().is_err_and(broke_off) { attempt() } else { last })
    }
}

/// The client stores a server's page of error as if it were the file, so whatever is not of its stated size is removed.
fn checked(folder: PathBuf, sizes: &HashMap<String, u64>) -> HFResult<PathBuf> {
    let mut outcome = Ok(folder.clone());
    for (name, &size) in sizes.iter().filter(|(_, size)| **size > 0) {
        let link = folder.join(name);
        if fs::metadata(&link)?.len() != size {
            fs::remove_file(link.canonicalize()?)?;
            fs::remove_file(&link).ok();
            outcome = Err(HFError::Other(format!("it sent something else in place of {name}; try again later")));
        }
    }
    outcome
}

/// The hub's client wants a handler that borrows nothing, so its events cross a channel.
struct Forward(mpsc::Sender<DownloadEvent>);

impl ProgressHandler for Forward {
    fn on_progress(&self, event: &ProgressEvent) {
        if let ProgressEvent::Download(event) = event {
            self.0.send(event.clone()).ok();
        }
    }
}

/// A server need not give sizes beforehand, so the total may grow, and is reached only when the download is complete.
/// Gives the size that it stated of each file, or zero.
fn report_download(
    name: &str,
    events: impl IntoIterator<Item = DownloadEvent>,
    progress: Progress,
) -> HashMap<String, u64> {
    let job = format!("downloading {name} (MB)");
    let megabytes = |bytes: u64| (bytes / 1_000_000) as usize;
    let (mut announced, mut by_file, mut in_bulk, mut is_complete) = (0, HashMap::new(), 0, false);
    for event in events {
        match event {
            DownloadEvent::Start { total_bytes, .. } => announced = total_bytes,
            DownloadEvent::Progress { files } => {
                by_file.extend(files.into_iter().map(|file| (file.filename, [file.bytes_completed, file.total_bytes])))
            }
            DownloadEvent::AggregateProgress { bytes_completed, .. } => in_bulk = bytes_completed,
            DownloadEvent::Complete => is_complete = true,
        }
        let [fetched, begun] = [0, 1].map(|part| by_file.values().map(|bytes| bytes[part]).sum::<u64>());
        let (done, total) = (megabytes(fetched.max(in_bulk)), megabytes(announced.max(begun)));
        let [done, total] = if is_complete { [done.max(total); 2] } else { [done, total.max(done + 1)] };
        progress(Event::advanced(&job, done, total));
    }
    by_file.into_iter().map(|(file, [_, size])| (file, size)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_download_of_unknown_size_is_not_done_before_it_is_complete() {
        let start = DownloadEvent::Start { total_files: 2, total_bytes: 0 };
        let (sender, reported) = mpsc::channel();
        report_download("a/b", [start, DownloadEvent::Complete], &|event| sender.send(event).unwrap());
        let is_done = |event| matches!(event, Event::Advanced { done, total, .. } if done == total);
        assert_eq!(reported.try_iter().map(is_done).collect::<Vec<_>>(), [false, true]);
    }
}
