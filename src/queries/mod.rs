//! Query tokens: a few tokens after the question, with what the subset tokens say about it.
//!
//! The paper's subset tokens come before the question and know nothing of it. Here a small reader, which stage 1 trains
//! without the language model, attends from the question to those tokens and along the lattice's edges. It has no other
//! evidence. See docs/design/learning.md.

mod judge;
mod lattice;
mod reader;
mod tokens;
mod words;

pub(crate) use judge::{ITEMS, Judge, Judgments, POINTERS};
pub(crate) use lattice::{ABSENT, RANKS};
pub(crate) use reader::{HEADS, QueryReader, Reading, rotary};
use serde::{Deserialize, Serialize};
pub(crate) use tokens::QueryTokens;
use worldflow_core::{Result, require};

/// The `[queries]` table of a config.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct QueryConfig {
    /// Whether the generator gets query tokens. They need anchored modules. The paper has none.
    pub enabled: bool,
    /// The reader's width, a multiple of 8, and its attention blocks.
    pub width: usize,
    pub layers: usize,
    /// The blocks of the drafter of a checkpoint up to version 3. A new run has none, whatever this says.
    pub draft_layers: usize,
    /// The reader's updates in stage 1, the groups of questions in each, and the peak rate.
    pub steps: usize,
    pub batch: usize,
    pub learning_rate: f64,
}

impl Default for QueryConfig {
    fn default() -> Self {
        Self { enabled: false, width: 96, layers: 3, draft_layers: 0, steps: 1200, batch: 8, learning_rate: 4e-3 }
    }
}

impl QueryConfig {
    pub fn validate(&self) -> Result<()> {
        let fits = (1..=2048).contains(&self.width) && self.width.is_multiple_of(8);
        require("queries.width", fits, "a multiple of 8, up to 2048")?;
        require("queries.draft_layers", self.draft_layers <= 32, "at most 32")?;
        require("queries.layers", (1..=32).contains(&self.layers), "from 1 to 32")
    }
}
