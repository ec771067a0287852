//! A model's files: in a folder, or fetched from the Hugging Face hub into the cache that Python also uses.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use hf_hub::HFClientSync;
use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, InFile, Result};
use crate::files::read_json;
use crate::progress::{Event, Progress};
use crate::weights::Archive;

/// The name of the small random backbone, and of the small random detector, that are built in.
pub(crate) const TINY: &str = "tiny";

const WEIGHT_INDEX: &str = "model.safetensors.index.json";

/// What a model is used as.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Role {
    /// Also the name of its flag.
    pub name: &'static str,
    /// What it needs besides its weights.
    pub files: &'static [&'static str],
}

/// Which weights a run or checkpoint was trained on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Identity {
    /// A hub id, an absolute folder, or [`TINY`].
    pub name: String,
    /// The commit on the hub.
    pub revision: Option<String>,
    /// Equal for equal weights, whether they come from the hub or from a folder.
    pub fingerprint: String,
}

impl Identity {
    pub fn new(name: &str, files: Option<&ModelFiles>, archive: &Archive) -> Self {
        let (revision, fingerprint) = (files.and_then(|files| files.revision.clone()), archive.fingerprint());
        let folder = files.filter(|_| revision.is_none()).map(|files| files.folder.display().to_string());
        Self { name: folder.unwrap_or_else(|| name.to_owned()), revision, fingerprint }
    }

    /// The name and revision by which to open it again, unless it is now `elsewhere`.
    pub fn whereabouts<'a>(&'a self, elsewhere: Option<&'a str>) -> (&'a str, Option<&'a str>) {
        let name = elsewhere.unwrap_or(&self.name);
        (name, self.revision.as_deref().filter(|_| name == self.name))
    }

    /// Refuses what was `found` under `name`, if it holds other weights.
    pub fn require_same(&self, Role { name: role, .. }: Role, name: &str, found: &Self) -> Result<()> {
        if found.fingerprint == self.fingerprint {
            return Ok(());
        }
        Err(Error::Model(format!(
            "the checkpoint was trained on the {role} {}, and {name} holds other weights; \
             give --{role} a copy of the original, or train a new run on {name}",
            self.name
        )))
    }
}

/// A model in the layout that transformers saves.
pub(crate) struct ModelFiles {
    pub folder: PathBuf,
    /// The commit on the hub, if the files came from there.
    pub revision: Option<String>,
}

impl ModelFiles {
    /// Finds `name`, a folder or a hub id. A model that is whole in the cache needs no network.
    pub fn find(role: Role, name: &str, revision: Option<&str>, progress: Progress) -> Result<Self> {
        if Path::new(name).is_dir() {
            return Ok(Self { folder: std::path::absolute(name).in_file(name)?, revision: None });
        }
        let is_word = |part: &str| part.starts_with(|first: char| first.is_ascii_alphanumeric()) && !part.contains('/');
        let Some((owner, model)) = name.split_once('/').filter(|(owner, model)| is_word(owner) && is_word(model))
        else {
            return Err(Error::Model(format!(
                "the {} {name} is neither a folder nor a hub id such as owner/model",
                role.name
            )));
        };
        let unavailable = |error| {
            Error::Model(format!("the {} {name} is no folder, and the hub does not give it: {error}", role.name))
        };
        let repository = HFClientSync::new().map_err(unavailable)?.model(owner, model);
        let snapshot = || repository.snapshot_download().maybe_revision(revision.map(str::to_owned));
        if let Some(cached) =
            snapshot().local_files_only(true).send().ok().map(Self::snapshot).filter(|files| files.is_whole(role))
        {
            return Ok(cached);
        }
        let patterns = ["*.json", "*.jinja", "*.safetensors"]
            .iter()
            .chain(role.files)
            .map(|&name| name.to_owned())
            .collect::<Vec<_>>();
        let (sender, events) = mpsc::channel();
        std::thread::scope(|threads| {
            threads.spawn(|| report_download(name, events, progress));
            snapshot()
                .allow_patterns(patterns)
                .progress(Forward(sender))
                .send()
                .map(Self::snapshot)
                .map_err(unavailable)
        })
    }

    fn snapshot(folder: PathBuf) -> Self {
        Self { revision: folder.file_name().map(|commit| commit.to_string_lossy().into_owned()), folder }
    }

    fn is_whole(&self, role: Role) -> bool {
        role.files.iter().all(|name| self.has(name))
            && self.weight_files().is_ok_and(|files| files.iter().all(|name| self.has(name)))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    pub fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        read_json(&self.path(name))
    }

    pub fn archive(&self) -> Result<Archive> {
        let shards = self.weight_files()?.into_iter().map(|name| Archive::open(&self.path(&name)));
        Ok(Archive(shards.collect::<Result<Vec<_>>>()?.into_iter().flat_map(|shard| shard.0).collect()))
    }

    fn weight_files(&self) -> Result<BTreeSet<String>> {
        #[derive(Deserialize)]
        struct Index {
            weight_map: BTreeMap<String, String>,
        }
        if self.has(WEIGHT_INDEX) {
            return Ok(self.json::<Index>(WEIGHT_INDEX)?.weight_map.into_values().collect());
        }
        Ok(["model.safetensors".to_owned()].into())
    }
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
fn report_download(name: &str, events: impl IntoIterator<Item = DownloadEvent>, progress: Progress) {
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
