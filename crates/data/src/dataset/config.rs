//! The `[data]` table of a config.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use worldflow_core::{Error, Result, require};
use worldflow_reason::evidence::ViewSet;

use super::Split;
use super::sampling::MIN_ACTIVE_VIEWS;
use crate::scene::{ONESCENE_VIEWS, SceneConfig, Shapes};

/// What to generate. With the seed, it decides every byte of a data set.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DataConfig {
    pub benchmark: Benchmark,
    /// Rooms that the training scenes, and the seen scenes of dev and test, stand in.
    pub train_structures: usize,
    /// The held-out rooms that only dev has, by number.
    pub dev_structures: Vec<usize>,
    /// The held-out rooms that only test has, by number.
    pub test_structures: Vec<usize>,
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
    /// Training questions of each task.
    pub train_questions: usize,
    /// Questions of each task on dev's seen scenes.
    pub dev_seen_questions: usize,
    /// Questions of each task on dev's unseen scenes.
    pub dev_unseen_questions: usize,
    /// Questions of each task on test's seen scenes.
    pub test_seen_questions: usize,
    /// Questions of each task on test's unseen scenes.
    pub test_unseen_questions: usize,
    /// Counterworld groups for training.
    pub train_counterworlds: usize,
    /// Counterworld groups in dev's own rooms, to measure compatibility on.
    pub dev_counterworlds: usize,
    /// Cameras per training scene. Those of dev and test have `scene.views`.
    pub train_views: usize,
    /// The share of training scenes that are domain-randomised: close-ups, cameras on every side, uncounted things.
    pub wild_share: f64,
    /// The share of scenes that are sure to hold a category that `--assets` adds.
    pub new_share: f64,
    /// The families of shape in training scenes. Plain data is stored without this key and the next.
    #[serde(skip_serializing_if = "Shapes::is_plain")]
    pub train_shapes: Shapes,
    /// Those in the scenes of dev and test.
    #[serde(skip_serializing_if = "Shapes::is_plain")]
    pub test_shapes: Shapes,
    /// The most questions that share their images, labels and order.
    pub questions_per_group: usize,
    /// Scenes, or counterworld groups, per shard. An interruption loses at most one shard's work.
    pub shard_size: usize,
    /// How scenes are rendered and measured.
    pub scene: SceneConfig,
}

/// Whose tasks the questions are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Benchmark {
    #[default]
    WorldScope,
    /// Every scene gives the same number of questions, so the quotas of questions do not apply.
    OneScene,
}

/// The splits of section 3.6, on as many training scenes as the paper has.
impl Default for DataConfig {
    fn default() -> Self {
        Self {
            benchmark: Benchmark::WorldScope,
            train_structures: 20,
            // The choice that `tests::partition` makes.
            dev_structures: vec![0, 1],
            test_structures: vec![2, 3, 4],
            train_scenes: 240,
            dev_seen_scenes: 20,
            dev_unseen_scenes: 12,
            test_seen_scenes: 20,
            test_unseen_scenes: 18,
            train_questions: 120_000,
            dev_seen_questions: 200,
            dev_unseen_questions: 200,
            test_seen_questions: 200,
            test_unseen_questions: 300,
            train_counterworlds: 4800,
            dev_counterworlds: 48,
            train_views: 9,
            wild_share: 0.0,
            new_share: 0.0,
            train_shapes: Shapes::Plain,
            test_shapes: Shapes::Plain,
            questions_per_group: 8,
            shard_size: 16,
            scene: SceneConfig::default(),
        }
    }
}

/// The settings of a [`DataConfig`] that decide how large a training example can be.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Extent {
    pub train_views: usize,
    pub questions_per_group: usize,
    pub scene: ViewSize,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ViewSize {
    pub width: u32,
    pub height: u32,
}

impl ViewSize {
    pub fn area(self) -> u64 {
        u64::from(self.width) * u64::from(self.height)
    }
}

/// The seen scenes of a split or its unseen ones, and their quota.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Quota {
    pub scenes: usize,
    pub each_task: usize,
}

/// The part of a [`DataConfig`] that is about one split.
#[derive(Clone, Copy, Debug)]
pub(super) struct SplitSize {
    pub seen: Quota,
    pub unseen: Quota,
    pub counterworlds: usize,
}

impl SplitSize {
    pub fn scenes(self) -> usize {
        self.seen.scenes + self.unseen.scenes
    }
}

impl DataConfig {
    pub fn extent(&self) -> Extent {
        let scene = ViewSize { width: self.scene.width, height: self.scene.height };
        Extent { train_views: self.train_views, questions_per_group: self.questions_per_group, scene }
    }

    /// Names the first setting that is out of range.
    pub fn validate(&self) -> Result<()> {
        const MANY: usize = 1_000_000;
        let views = MIN_ACTIVE_VIEWS..=ViewSet::CAPACITY;
        let rules = [
            ("train_structures", self.train_structures, 1..=MANY),
            ("train_scenes", self.train_scenes, 0..=MANY),
            ("dev_seen_scenes", self.dev_seen_scenes, 0..=MANY),
            ("dev_unseen_scenes", self.dev_unseen_scenes, 0..=MANY),
            ("test_seen_scenes", self.test_seen_scenes, 0..=MANY),
            ("test_unseen_scenes", self.test_unseen_scenes, 0..=MANY),
            ("train_questions", self.train_questions, 0..=MANY),
            ("dev_seen_questions", self.dev_seen_questions, 0..=MANY),
            ("dev_unseen_questions", self.dev_unseen_questions, 0..=MANY),
            ("test_seen_questions", self.test_seen_questions, 0..=MANY),
            ("test_unseen_questions", self.test_unseen_questions, 0..=MANY),
            ("train_counterworlds", self.train_counterworlds, 0..=MANY),
            ("dev_counterworlds", self.dev_counterworlds, 0..=MANY),
            ("train_views", self.train_views, views.clone()),
            ("scene.views", self.scene.views, views),
            ("questions_per_group", self.questions_per_group, 1..=32),
            ("shard_size", self.shard_size, 1..=4096),
        ];
        if let Some((key, value, range)) = rules.into_iter().find(|(_, value, range)| !range.contains(value)) {
            let (least, most) = range.into_inner();
            return Err(Error::Config(format!("`data.{key}` is {value}, and must be from {least} to {most}")));
        }
        require("data.wild_share", (0.0..=1.0).contains(&self.wild_share), "from 0 to 1")?;
        require("data.new_share", (0.0..=1.0).contains(&self.new_share), "from 0 to 1")?;
        let [dev, test] = [&self.dev_structures, &self.test_structures].map(BTreeSet::from_iter);
        if dev.is_empty() || test.is_empty() || !dev.is_disjoint(&test) {
            let rule = "`data.dev_structures` and `data.test_structures` must each list a room, and share none";
            return Err(Error::Config(rule.into()));
        }
        for (key, views) in [("data.train_views", self.train_views), ("data.scene.views", self.scene.views)] {
            let fits = self.benchmark != Benchmark::OneScene || views == ONESCENE_VIEWS;
            require(key, fits, &format!("{ONESCENE_VIEWS} for OneScene"))?;
        }
        self.scene.validate()
    }

    pub(super) fn size(&self, split: Split) -> SplitSize {
        let quota = |scenes, each_task| Quota { scenes, each_task };
        let seen = match split {
            Split::Train => quota(self.train_scenes, self.train_questions),
            Split::Dev => quota(self.dev_seen_scenes, self.dev_seen_questions),
            Split::Test => quota(self.test_seen_scenes, self.test_seen_questions),
        };
        let (unseen, counterworlds) = match split {
            Split::Train => (Quota::default(), self.train_counterworlds),
            Split::Dev => (quota(self.dev_unseen_scenes, self.dev_unseen_questions), self.dev_counterworlds),
            Split::Test => (quota(self.test_unseen_scenes, self.test_unseen_questions), 0),
        };
        SplitSize { seen, unseen, counterworlds }
    }
}

/// The share of `parts` when `total` is spread evenly over `whole` parts. The portions add up exactly.
pub(super) fn portion(total: usize, parts: Range<usize>, whole: usize) -> usize {
    let before = |part: usize| total * part / whole.max(1);
    before(parts.end) - before(parts.start)
}
