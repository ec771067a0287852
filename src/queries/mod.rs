//! Query tokens: one for each subset, after the question, with what that subset proves about it.
//!
//! The paper's subset tokens come before the question and know nothing of it. Here a small reader, which stage 1 trains
//! without the language model, finds the question's claims and judges them on each subset's evidence. No parser takes
//! part, so any wording gets some reading.

mod drafter;
mod mentions;
mod reader;
mod signals;
mod tokens;

pub(crate) use drafter::Drafter;
pub(crate) use reader::{ITEMS, Judgments, POINTERS, QueryReader};
use serde::{Deserialize, Serialize};
pub(crate) use signals::compared;
pub(crate) use tokens::{QueryContext, QueryTokens};
use worldflow_core::{Result, require};

/// The `[queries]` table of a config.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct QueryConfig {
    /// Whether the generator gets query tokens. They need perception. The paper has none.
    pub enabled: bool,
    /// The reader's width, a multiple of 8, and its attention blocks.
    pub width: usize,
    pub layers: usize,
    /// The blocks of the drafter, which learns with the reader. With none, the generator gets no draft.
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
