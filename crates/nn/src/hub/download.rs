//! Finds a model in the cache, or fetches what the cache lacks of it.

use worldflow_core::http::{Fault, Kind};
use worldflow_core::{Error, Event, Progress, Result};

use super::cache::{Cache, is_hash};
use super::remote::{Remote, RemoteFile};
use super::transfer::Transfer;
use super::{CONFIG, ModelFiles, Role, environment};

const MAIN: &str = "main";

struct Download<'a> {
    role: Role,
    name: &'a str,
    cache: &'a Cache,
    remote: Remote<'a>,
    progress: Progress<'a>,
}

/// `name` is of the form `owner/model`.
pub(super) fn fetch(role: Role, name: &str, revision: Option<&str>, progress: Progress) -> Result<ModelFiles> {
    let root = environment::cache().ok_or_else(|| failure(role, name, "there is no home for a cache; set HF_HOME"))?;
    let (cache, wanted) = (&Cache::new(&root, name), revision.unwrap_or(MAIN));
    if let Some(files) = cache.commit(wanted).map(|commit| cache.snapshot(&commit)).filter(|files| files.is_whole(role))
    {
        return Ok(files);
    }
    // Whoever names no revision is served by any, when the hub cannot say which is the newest.
    let without_hub = |cause: &str| {
        let files = cache.latest(role).filter(|_| revision.is_none()).ok_or_else(|| failure(role, name, cause))?;
        progress(Event::Notice(format!("without the hub, {name} is taken from {}", files.folder.display())));
        Ok(files)
    };
    if let Some(switch) = environment::offline_switch() {
        let advice = "unset that, or point HF_HOME at a cache that has it";
        return without_hub(&format!("the cache at {} lacks it while {switch} is set; {advice}", root.display()));
    }
    let remote = Remote::new(name).map_err(|cause| failure(role, name, cause))?;
    let commit = match if is_hash(wanted) { Ok(wanted.to_owned()) } else { remote.commit(wanted) } {
        Ok(commit) => commit,
        Err(fault) if fault.is_passing() => return without_hub(&explain(&fault)),
        Err(fault) => return Err(failure(role, name, &explain(&fault))),
    };
    let download = Download { role, name, cache, remote, progress };
    let files = download.snapshot(&commit)?;
    download.note_branch(wanted, &commit);
    Ok(files)
}

fn failure(role: Role, name: &str, cause: &str) -> Error {
    Error::Model(format!("the {} {name} is no folder, and {cause}", role.name))
}

fn explain(fault @ Fault { kind, reason }: &Fault) -> String {
    match kind {
        _ if fault.has_status(&[401, 403]) => {
            let advice = "accept its terms on its page, and set HF_TOKEN to a token of that account";
            format!("the hub refuses it ({reason}). Check its name; if it is gated or private, {advice}")
        }
        Kind::Unreachable => format!("the hub cannot be reached ({reason}); run again to go on"),
        Kind::Broken => format!(
            "the hub broke off ({reason}); run again to go on, on a slow line with a higher HF_HUB_DOWNLOAD_TIMEOUT"
        ),
        Kind::Status(..) if fault.is_passing() => format!("the hub is busy ({reason}); run again later to go on"),
        Kind::Status(..) | Kind::Invalid => format!("the hub does not give it: {reason}"),
        Kind::Unusable | Kind::Disk => reason.clone(),
    }
}

impl Download<'_> {
    /// The weights come last, so that none are fetched in vain, and a model that has them has all else too.
    fn snapshot(&self, commit: &str) -> Result<ModelFiles> {
        let files = self.cache.snapshot(commit);
        if files.is_whole(self.role) {
            return Ok(files);
        }
        let entries = self.remote.entries(commit).map_err(|fault| self.failed(&fault))?;
        let listed = |name: &str| {
            let absent = || failure(self.role, self.name, &format!("the hub has no {name} for it; choose another"));
            entries.iter().find(|entry| entry.name == name).ok_or_else(absent)
        };
        let _lock = self.cache.lock()?;
        self.add(commit, vec![listed(CONFIG)?], &|_| ())?;
        (self.role.check)(&files)?;

        let mut settings = self.role.files.iter().map(|name| listed(name)).collect::<Result<Vec<_>>>()?;
        settings.extend(entries.iter().filter(|entry| {
            [".json", ".jinja", "merges.txt"].iter().any(|end| entry.name.ends_with(end))
                && !self.role.files.contains(&&*entry.name)
        }));
        self.add(commit, settings, &|_| ())?;

        let weights = files.weight_files()?.iter().map(|name| listed(name)).collect::<Result<_>>()?;
        self.add(commit, weights, self.progress).map(|()| files)
    }

    /// None is linked until all are there, so that a break leaves no snapshot that only seems whole.
    fn add(&self, commit: &str, mut entries: Vec<&RemoteFile>, progress: Progress) -> Result<()> {
        let files = self.cache.snapshot(commit);
        entries.retain(|entry| !files.has(&entry.name));
        let hashes = self.blobs(commit, &entries, progress).map_err(|fault| self.failed(&fault))?;
        entries.iter().zip(hashes).try_for_each(|(entry, hash)| self.cache.link(&files, &entry.name, hash))
    }

    /// Gives their hashes. Another commit may have brought some of them already.
    fn blobs<'a>(&self, commit: &str, entries: &[&'a RemoteFile], progress: Progress) -> Result<Vec<&'a str>, Fault> {
        let job = format!("downloading {} (MB)", self.name);
        let megabytes = |bytes: u64| (bytes / 1_000_000) as usize;
        let total = megabytes(entries.iter().fold(0, |sum: u64, entry| sum.saturating_add(entry.size))).max(1);
        let (mut before, mut hashes) = (0, Vec::new());
        for &entry in entries {
            let hash = entry.hash()?;
            let (blob, unfinished) = (self.cache.blob(hash), &self.cache.unfinished_blob(hash));
            // The total is reached only once all has been checked.
            let report = &|bytes| progress(Event::advanced(&job, megabytes(before + bytes).min(total - 1), total));
            if !blob.metadata().is_ok_and(|about| about.len() == entry.size) {
                Transfer { remote: &self.remote, commit, entry, unfinished, report }.finish(&blob)?;
            }
            before += entry.size;
            hashes.push(hash);
        }
        if !entries.is_empty() {
            progress(Event::advanced(&job, total, total));
        }
        Ok(hashes)
    }

    /// Lets the model be found by its name alone. It is whole by now, so a read-only cache or a hub that has gone is no
    /// reason to fail.
    fn note_branch(&self, wanted: &str, commit: &str) {
        if !is_hash(wanted) {
            self.cache.note_branch(wanted, commit).ok();
        } else if self.cache.commit(MAIN).is_none() && self.remote.commit(MAIN).is_ok_and(|main| main == commit) {
            self.cache.note_branch(MAIN, commit).ok();
        }
    }

    fn failed(&self, fault: &Fault) -> Error {
        failure(self.role, self.name, &explain(fault))
    }
}
