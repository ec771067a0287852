//! A small data set, for the tests of this crate and of others.

use std::path::Path;
use std::sync::LazyLock;

use worldflow_core::{Progress, Result};

use super::{DataConfig, Job, Part, Split};
use crate::scene::{Catalogue, SceneConfig};

pub fn generate(config: &DataConfig, seed: u64, out: &Path, splits: &[Split], progress: Progress) -> Result<()> {
    Job { config, seed, catalogue: Catalogue::builtin(), out, splits, part: Part::WHOLE, progress }.run()
}

pub fn small_config() -> DataConfig {
    DataConfig {
        train_scenes: 3,
        dev_seen_scenes: 1,
        dev_unseen_scenes: 1,
        test_seen_scenes: 0,
        test_unseen_scenes: 1,
        train_counterworlds: 1,
        dev_counterworlds: 0,
        train_questions: 9,
        dev_seen_questions: 2,
        dev_unseen_questions: 3,
        test_unseen_questions: 2,
        train_views: 5,
        wild_share: 0.3,
        shard_size: 2,
        scene: SceneConfig {
            width: 64,
            height: 64,
            supersampling: 1,
            grid_cells: [12, 8],
            orientations: 2,
            ..SceneConfig::default()
        },
        ..DataConfig::default()
    }
}

/// The name and content of each file of a folder.
pub type Files = std::collections::BTreeMap<String, Vec<u8>>;

pub fn files_of(folder: &Path) -> Files {
    let files = std::fs::read_dir(folder).unwrap().map(Result::unwrap);
    files.map(|file| (file.file_name().into_string().unwrap(), std::fs::read(file.path()).unwrap())).collect()
}

/// Every split of [`small_config`] with seed 7, generated once for all the tests.
pub static FILES: LazyLock<Files> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    generate(&small_config(), 7, folder.path(), &Split::ALL, &|_| ()).unwrap();
    files_of(folder.path())
});

/// A folder of [`FILES`] that a test may spoil.
pub fn small_data() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in &*FILES {
        std::fs::write(folder.path().join(name), content).unwrap();
    }
    folder
}
