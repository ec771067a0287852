//! The `[data]` table of a config.

use serde::{Deserialize, Serialize};

use super::Split;
use crate::error::{Error, Result};
use crate::scene::SceneConfig;

/// What to generate. With the seed, it decides every byte of a data set.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct DataConfig {
    /// Rooms that the training scenes, and the seen scenes of dev and test, stand in.
    pub train_structures: usize,
    /// Rooms that only dev has.
    pub dev_structures: usize,
    /// Rooms that only test has.
    pub test_structures: usize,
    /// Layouts for training.
    pub train_scenes: usize,
    /// Dev layouts in the training rooms.
    pub dev_seen_scenes: usize,
    /// Dev layouts in its own rooms.
    pub dev_unseen_scenes: usize,
    /// Test layouts in the training rooms.
    pub test_seen_scenes: usize,
    /// Test layouts in its own rooms.
    pub test_unseen_scenes: usize,
    /// Counterworld groups for training.
    pub train_counterworlds: usize,
    /// Counterworld groups in dev's own rooms, to measure compatibility on.
    pub dev_counterworlds: usize,
    /// Question groups to a training scene.
    pub train_groups_per_scene: usize,
    /// Question groups to a dev or test scene.
    pub eval_groups_per_scene: usize,
    /// Questions that share their images, labels and order.
    pub questions_per_group: usize,
    /// Scenes, or counterworld groups, to a shard. An interruption loses at most one shard.
    pub shard_size: usize,
    /// How scenes are rendered and measured.
    pub scene: SceneConfig,
}

impl Default for DataConfig {
    fn default() -> Self {
        Self {
            train_structures: 20,
            dev_structures: 2,
            test_structures: 3,
            train_scenes: 48,
            dev_seen_scenes: 4,
            dev_unseen_scenes: 4,
            test_seen_scenes: 2,
            test_unseen_scenes: 3,
            train_counterworlds: 16,
            dev_counterworlds: 4,
            train_groups_per_scene: 8,
            eval_groups_per_scene: 4,
            questions_per_group: 8,
            shard_size: 16,
            scene: SceneConfig::default(),
        }
    }
}

/// The part of a [`DataConfig`] that is about one split.
#[derive(Clone, Copy, Debug)]
pub(super) struct SplitSize {
    pub scenes: usize,
    /// How many of the scenes stand in the split's own rooms.
    pub unseen_scenes: usize,
    pub counterworlds: usize,
    pub groups_per_scene: usize,
}

impl DataConfig {
    /// Names the first setting that is out of range.
    pub fn validate(&self) -> Result<()> {
        const MANY: usize = 1_000_000;
        let rules = [
            ("train_structures", self.train_structures, 1..=MANY),
            ("dev_structures", self.dev_structures, 1..=MANY),
            ("test_structures", self.test_structures, 1..=MANY),
            ("train_scenes", self.train_scenes, 0..=MANY),
            ("dev_seen_scenes", self.dev_seen_scenes, 0..=MANY),
            ("dev_unseen_scenes", self.dev_unseen_scenes, 0..=MANY),
            ("test_seen_scenes", self.test_seen_scenes, 0..=MANY),
            ("test_unseen_scenes", self.test_unseen_scenes, 0..=MANY),
            ("train_counterworlds", self.train_counterworlds, 0..=MANY),
            ("dev_counterworlds", self.dev_counterworlds, 0..=MANY),
            ("train_groups_per_scene", self.train_groups_per_scene, 1..=10_000),
            ("eval_groups_per_scene", self.eval_groups_per_scene, 1..=10_000),
            ("questions_per_group", self.questions_per_group, 1..=32),
            ("shard_size", self.shard_size, 1..=4096),
        ];
        if let Some((key, value, range)) = rules.into_iter().find(|(_, value, range)| !range.contains(value)) {
            let (least, most) = range.into_inner();
            return Err(Error::Config(format!("`data.{key}` is {value}, and must be from {least} to {most}")));
        }
        self.scene.validate()
    }

    pub(super) fn size(&self, split: Split) -> SplitSize {
        let (seen, unseen, counterworlds, groups_per_scene) = match split {
            Split::Train => (self.train_scenes, 0, self.train_counterworlds, self.train_groups_per_scene),
            Split::Dev => {
                (self.dev_seen_scenes, self.dev_unseen_scenes, self.dev_counterworlds, self.eval_groups_per_scene)
            }
            Split::Test => (self.test_seen_scenes, self.test_unseen_scenes, 0, self.eval_groups_per_scene),
        };
        SplitSize { scenes: seen + unseen, unseen_scenes: unseen, counterworlds, groups_per_scene }
    }
}
