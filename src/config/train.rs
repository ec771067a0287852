//! The `[train]` table of a config.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use worldflow_core::{Result, require};

use super::Term;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TrainConfig {
    /// Evidence grounding.
    pub stage1: StageConfig,
    /// World compatibility.
    pub stage2: StageConfig,
    /// Joint training with the language model.
    pub stage3: StageConfig,
    /// How many updates of each kind stage 3 makes in turn.
    pub cycle: Cycle,
    /// Question groups in an answer update. The questions of a group share their images.
    pub answer_groups: usize,
    /// The LoRA's peak rate.
    pub lora_learning_rate: f64,
    /// Questions drawn for each scene of a scene update.
    pub scene_questions: usize,
    /// Subsets that a scene is trained on besides its single views and its full set.
    pub rotated_subsets: usize,
    /// The share of a stage over which the rate rises to its peak, before its cosine decay.
    pub warmup: f64,
    /// AdamW's decay, on tensors of two or more dimensions.
    pub weight_decay: f64,
    /// The largest norm of all of an update's gradients together.
    pub clip_norm: f64,
    /// The share of itself that the teacher keeps at each update.
    pub teacher_momentum: f64,
    /// Describe each counterworld by how it differs from the others of its group. The paper does not.
    pub contrast_worlds: bool,
    /// Move the matrices of the modules and the LoRA by Muon, as those of perception and the reader always are.
    #[serde(default)]
    pub muon: bool,
    /// Give anchored modules the simulator's detections, with noise, in place of perception's. It tests them alone.
    #[serde(default)]
    pub gold_detections: bool,
    /// The factor on the completeness loss where space is still hidden.
    pub incomplete_factor: f64,
    /// The weight of each term. One that is zero is logged and trains nothing. Our additions' have defaults.
    pub loss: BTreeMap<Term, f64>,
    /// The most question groups, and the most counterworld groups, in the dev measures that end a stage, and the
    /// most examples in a check.
    pub dev_examples: usize,
    /// How often each part of a stage measures its loss on dev.
    #[serde(default = "usual_checks")]
    pub dev_checks: usize,
    /// Examples worked on at once, which share the cores. Each holds its own activations. The result is the same.
    pub workers: usize,
    /// Compute each language block again in the backward pass, and so hold the activations of one at a time.
    #[serde(default)]
    pub recompute: bool,
    /// How many of the vision tower's last blocks the answer updates of stage 3 train, at the LoRA's rate.
    #[serde(default)]
    pub unfrozen_vision_layers: usize,
    /// The memory that training may take, in GB. Zero is all that the device has.
    #[serde(default)]
    pub memory_gb: f64,
    /// The time between saves.
    pub save_seconds: f64,
    /// No setting: the kinds of update for which the run's data has no example.
    #[serde(skip)]
    pub idle: Vec<Update>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StageConfig {
    /// Updates. Zero skips the stage.
    pub steps: usize,
    /// Scenes, or counterworld groups, whose gradients are accumulated into one update.
    pub batch: usize,
    /// The peak rate of the evidence modules.
    pub learning_rate: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Cycle {
    pub answers: u16,
    pub scenes: u16,
    pub worlds: u16,
}

/// A kind of update, named for its examples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Update {
    Scenes,
    Worlds,
    Answers,
    Views,
    Queries,
}

fn usual_checks() -> usize {
    5
}

impl StageConfig {
    pub fn validate(self, table: &str) -> Result<()> {
        require(&format!("{table}.steps"), self.steps <= 1 << 31, "at most 2147483648")?;
        require(&format!("{table}.batch"), (1..=65_536).contains(&self.batch), "from 1 to 65536")?;
        let is_rate = self.learning_rate.is_finite() && self.learning_rate >= 0.0;
        require(&format!("{table}.learning_rate"), is_rate, "0 or more")
    }
}

impl TrainConfig {
    pub fn stages(&self) -> [StageConfig; 3] {
        [self.stage1, self.stage2, self.stage3]
    }

    pub fn validate(&self) -> Result<()> {
        let check = |key: &str, holds, rule: &str| require(&format!("train.{key}"), holds, rule);
        let count = |key, value: usize| check(key, (1..=65_536).contains(&value), "from 1 to 65536");
        let size = |key: &str, value: f64| check(key, value.is_finite() && value >= 0.0, "0 or more");
        let share = |key, value: f64| check(key, (0.0..=1.0).contains(&value), "from 0 to 1");
        for (stage, number) in self.stages().into_iter().zip(1..) {
            stage.validate(&format!("train.stage{number}"))?;
        }
        for (term, &weight) in &self.loss {
            size(&format!("loss.{term}"), weight)?;
        }
        let Cycle { answers, scenes, worlds } = self.cycle;
        require("train.cycle", [answers, scenes, worlds] != [0; 3], "at least one update long")?;
        require("train.clip_norm", self.clip_norm.is_finite() && self.clip_norm > 0.0, "above 0")?;
        count("answer_groups", self.answer_groups)?;
        count("scene_questions", self.scene_questions)?;
        count("workers", self.workers)?;
        size("lora_learning_rate", self.lora_learning_rate)?;
        size("weight_decay", self.weight_decay)?;
        size("incomplete_factor", self.incomplete_factor)?;
        size("memory_gb", self.memory_gb)?;
        size("save_seconds", self.save_seconds)?;
        share("warmup", self.warmup)?;
        share("teacher_momentum", self.teacher_momentum)
    }
}
