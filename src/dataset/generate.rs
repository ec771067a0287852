//! Writing the shards of a data set, and carrying on after an interruption.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::manifest::{Kind, Manifest};
use super::plan::Plan;
use super::shard::{self, Sample};
use super::{DataConfig, Split};
use crate::error::Result;
use crate::evidence::Task;
use crate::language::Noun;
use crate::progress::{Event, Progress};
use crate::random::Seed;
use crate::scene::Catalogue;

/// Generates whatever `out` still lacks of `splits`. The bytes depend on `config` and `seed` alone.
pub(crate) fn generate(config: &DataConfig, seed: u64, out: &Path, splits: &[Split], progress: Progress) -> Result<()> {
    config.validate()?;
    let catalogue = Catalogue::builtin();
    let kinds = catalogue.categories().iter();
    let nouns: Vec<_> = kinds.map(|kind| Noun { singular: kind.name.clone(), plural: kind.plural.clone() }).collect();
    let mut manifest = Manifest::resume(out, config, seed, nouns.clone())?;
    for &split in splits {
        manifest.splits.entry(split).or_default();
    }
    let mut writer = Writer { out, manifest, progress };
    for &split in splits {
        writer.write_split(&Plan { config, catalogue, nouns: &nouns, seed: Seed::new(seed), split })?;
    }
    Ok(())
}

struct Writer<'a> {
    out: &'a Path,
    manifest: Manifest,
    progress: Progress<'a>,
}

/// One shard of one kind.
#[derive(Clone, Copy)]
struct Shard {
    split: Split,
    kind: Kind,
    number: usize,
}

impl Shard {
    fn file_name(self) -> String {
        format!("{}-{}-{:06}.tar", self.split, self.kind, self.number)
    }
}

impl Writer<'_> {
    fn write_split(&mut self, plan: &Plan) -> Result<()> {
        let (split, size) = (plan.split, plan.config.size(plan.split));
        for (number, batch) in batches(size.scenes, plan.config.shard_size).enumerate() {
            let [scenes, questions] = [Kind::Scenes, Kind::Questions].map(|kind| Shard { split, kind, number });
            if self.has(scenes) && self.has(questions) {
                continue;
            }
            let (samples, groups): (Vec<_>, Vec<_>) =
                self.render(scenes, batch, size.scenes, |index| plan.scene(index))?.into_iter().unzip();
            self.write(scenes, &samples, BTreeMap::new())?;

            let mut tasks = BTreeMap::new();
            for question in groups.iter().flatten().flat_map(|group| &group.questions) {
                *tasks.entry(question.task).or_default() += 1;
            }
            let samples = groups.iter().flatten().map(|group| Sample::new(&group.id, group));
            self.write(questions, &samples.collect::<Result<Vec<_>>>()?, tasks)?;
        }
        for (number, batch) in batches(size.counterworlds, plan.config.shard_size).enumerate() {
            let shard = Shard { split, kind: Kind::Counterworlds, number };
            if !self.has(shard) {
                let samples = self.render(shard, batch, size.counterworlds, |index| plan.counterworlds(index))?;
                self.write(shard, &samples, BTreeMap::new())?;
            }
        }
        let was_complete = std::mem::replace(&mut self.manifest.splits.entry(split).or_default().complete, true);
        if was_complete { Ok(()) } else { self.manifest.write(self.out) }
    }

    /// Whether the shard is listed and of the listed size. Checksums are left to the reader, so that this is quick.
    fn has(&self, shard: Shard) -> bool {
        let name = shard.file_name();
        let entry = self.manifest.splits.get(&shard.split).and_then(|split| split.shards.get(&name));
        entry.is_some_and(|entry| fs::metadata(self.out.join(&name)).is_ok_and(|file| file.len() == entry.bytes))
    }

    /// Makes the samples `batch`, out of `total` of their kind, in parallel.
    fn render<T: Send>(
        &self,
        shard: Shard,
        batch: Range<usize>,
        total: usize,
        make: impl Fn(usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let job = format!("rendering {} {}", shard.split, shard.kind);
        (self.progress)(Event::advanced(&job, batch.start, total));
        // A lock, where an atomic counter would let the events arrive out of order.
        let done = Mutex::new(batch.start);
        let make_and_report = |index| {
            let sample = make(index)?;
            let mut done = done.lock().unwrap_or_else(PoisonError::into_inner);
            *done += 1;
            (self.progress)(Event::advanced(&job, *done, total));
            Ok(sample)
        };
        batch.into_par_iter().map(make_and_report).collect()
    }

    fn write(&mut self, shard: Shard, samples: &[Sample], tasks: BTreeMap<Task, usize>) -> Result<()> {
        let name = shard.file_name();
        let entry = shard::write(&self.out.join(&name), shard.kind, samples, tasks)?;
        self.manifest.splits.entry(shard.split).or_default().shards.insert(name, entry);
        self.manifest.write(self.out)
    }
}

/// `0..total` in pieces of `size`.
fn batches(total: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..total).step_by(size).map(move |start| start..total.min(start + size))
}
