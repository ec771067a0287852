//! Writing the shards of a data set: all of them or one machine's part, afresh or after an interruption.

use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use worldflow_core::output::FolderLock;
use worldflow_core::{Error, Event, Progress, Result, Seed};

use super::manifest::{ASSETS_SHARD, Manifest, ShardKind};
use super::plan::{SplitPlan, asset_samples};
use super::{DataConfig, Split, shard};
use crate::scene::Catalogue;

/// One run of `generate`. The bytes of a file depend on `config`, `seed` and `catalogue` alone.
pub struct Job<'a> {
    pub config: &'a DataConfig,
    pub seed: u64,
    pub catalogue: &'a Catalogue,
    pub out: &'a Path,
    pub splits: &'a [Split],
    pub part: Part,
    pub progress: Progress<'a>,
}

/// One machine's share of the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    /// From 0.
    pub index: usize,
    pub of: usize,
}

impl Part {
    pub const WHOLE: Self = Self { index: 0, of: 1 };
}

impl Job<'_> {
    pub fn run(&self) -> Result<()> {
        let Self { config, catalogue, part: Part { index, of }, .. } = *self;
        config.validate()?;
        if index >= of {
            return Err(Error::Config(format!("there is no shard {index}/{of}; I/N counts I from 0 to below N")));
        }
        let manifest = Manifest::new(config, self.seed, catalogue)?;
        let _lock = FolderLock::shared(self.out)?;
        let stamp = manifest.claim(self.out)?;
        for &split in self.splits {
            let plan = SplitPlan { config, catalogue, nouns: &manifest.categories, seed: Seed::new(self.seed), split };
            self.write_split(&plan, &stamp)?;
        }
        let assets = self.out.join(ASSETS_SHARD);
        if index == 0 && !shard::is_sound(&assets) {
            shard::write(&assets, &asset_samples(catalogue, config)?, Some(&stamp))?;
        }
        Ok(())
    }

    fn write_split(&self, plan: &SplitPlan, stamp: &str) -> Result<()> {
        let size = self.config.size(plan.split);
        let kinds = [ShardKind::Scenes, ShardKind::References, ShardKind::Questions];
        self.write_shards((plan.split, stamp), kinds, size.scenes(), |batch, tick| plan.scenes(batch, tick))?;
        self.write_shards((plan.split, stamp), [ShardKind::Counterworlds], size.counterworlds, |batch, tick| {
            Ok([plan.counterworlds(batch, tick)?])
        })
    }

    /// Cuts `total` samples into batches, and has `make` fill a shard of each of `kinds` from each batch that is this
    /// part's and is not yet on disk. `make` reports each finished sample.
    fn write_shards<const N: usize>(
        &self,
        (split, stamp): (Split, &str),
        kinds: [ShardKind; N],
        total: usize,
        make: impl Fn(Range<usize>, &(dyn Fn() + Sync)) -> Result<[Vec<shard::Sample>; N]>,
    ) -> Result<()> {
        let size = self.config.shard_size;
        let batches = (0..total).step_by(size).map(|start| start..total.min(start + size));
        let own: Vec<_> = batches.enumerate().skip(self.part.index).step_by(self.part.of).collect();
        let (job, own_total) = (format!("rendering {split} {}", kinds[0]), own.iter().map(|own| own.1.len()).sum());
        let mut finished = 0;
        for (number, batch) in own {
            let paths = kinds.map(|kind| self.out.join(kind.file_name(split, number)));
            // A lock, where an atomic counter would let the events arrive out of order.
            let done = Mutex::new(finished);
            finished += batch.len();
            paths.iter().try_for_each(|path| shard::require_stamp(path, stamp))?;
            if paths.iter().all(|path| shard::is_sound(path)) {
                continue;
            }
            let report = |step: usize| {
                let mut done = done.lock().unwrap_or_else(PoisonError::into_inner);
                *done += step;
                (self.progress)(Event::advanced(&job, *done, own_total));
            };
            report(0);
            for (path, samples) in paths.iter().zip(make(batch, &|| report(1))?) {
                shard::write(path, &samples, Some(stamp))?;
            }
        }
        Ok(())
    }
}
