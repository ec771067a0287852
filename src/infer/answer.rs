//! What a question gets back. These types serialise to the JSON of `infer --json`.

use serde::Serialize;

pub use crate::backbone::Generation;

/// The answer to one question.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Answer {
    /// The text, such as "at least 2".
    pub answer: String,
    /// Which part of the model spoke.
    pub answerer: Answerer,
    /// Reasons to doubt the answer.
    pub warnings: Vec<Warning>,
    /// The tokens behind the text, if a language model wrote it.
    #[serde(flatten)]
    pub generation: Option<Generation>,
}

/// What produced an [`Answer`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Answerer {
    /// The language model, with its LoRA and the subset tokens.
    Generator,
    /// The backbone alone.
    Native,
}

/// A reason to doubt an [`Answer`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Warning {
    /// For programs: it stays the same in later releases.
    pub code: &'static str,
    /// For people.
    pub message: String,
}

impl Warning {
    pub(super) fn untrained_generator() -> Self {
        let message = "this checkpoint has not been through stage 3, so its answers mean little; run `train --stage 3`";
        Self { code: "untrained_generator", message: message.into() }
    }

    pub(super) fn answer_cut_short() -> Self {
        let message = "the answer reached the limit on its length; raise --max-new-tokens to see the rest";
        Self { code: "answer_cut_short", message: message.into() }
    }
}
