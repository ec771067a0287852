//! The public way to generate a data set.

use std::path::PathBuf;

use worldflow_core::{Progress, Result};
use worldflow_data::dataset::{Job, Part, Split};
use worldflow_data::scene::Catalogue;
use worldflow_ranks::Ranks;

use crate::config::Config;

/// Generates WorldScope as WebDataset shards. It carries on where an earlier run stopped, and one config always gives
/// the same bytes.
///
/// ```no_run
/// use worldflow::{Config, Generating, Split};
///
/// Generating::new(Config::load("cpu")?, "data").splits([Split::Test]).run(&|_| ())?;
/// # Ok::<(), worldflow::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Generating {
    config: Config,
    out: PathBuf,
    splits: Vec<Split>,
    assets: Option<PathBuf>,
    part: Part,
    ranks: Ranks,
}

impl Generating {
    /// Writes every split to the folder `out`.
    pub fn new(config: Config, out: impl Into<PathBuf>) -> Self {
        let (out, splits) = (out.into(), Split::ALL.into());
        Self { config, out, splits, assets: None, part: Part::WHOLE, ranks: Ranks::default() }
    }

    /// Makes only these splits. Others can be added to the folder later.
    pub fn splits(self, splits: impl IntoIterator<Item = Split>) -> Self {
        Self { splits: splits.into_iter().collect(), ..self }
    }

    /// Adds the glTF, GLB and OBJ meshes that `assets.toml` in `folder` lists.
    pub fn assets(self, folder: impl Into<PathBuf>) -> Self {
        Self { assets: Some(folder.into()), ..self }
    }

    /// Makes part `index`, counted from 0, of `parts`. The parts may be written to one folder or copied into one.
    pub fn shard(self, index: usize, parts: usize) -> Self {
        Self { part: Part { index, of: parts }, ..self }
    }

    /// Divides the shards among the ranks, unless [`Self::shard`] has given this process its part.
    pub fn ranks(self, ranks: Ranks) -> Self {
        Self { ranks, ..self }
    }

    /// Writes whatever the folder lacks, and writes again any shard that is damaged.
    pub fn run(&self, progress: Progress) -> Result<()> {
        let Self { config, out, splits, assets, part, ranks } = self;
        let own = assets.as_deref().map(Catalogue::with_assets).transpose()?;
        let catalogue = own.as_ref().unwrap_or(Catalogue::builtin());
        if *part == Part::WHOLE {
            ranks.require_joined()?;
        }
        let part = if *part == Part::WHOLE { Part { index: ranks.index, of: ranks.count } } else { *part };
        let job = Job { config: &config.data, seed: config.seed, catalogue, out, splits, part, progress };
        job.run().map(|()| ranks.wait())
    }
}
