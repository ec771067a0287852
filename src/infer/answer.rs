//! What a question gets back. These types serialise to the JSON of `infer --json`.

use serde::Serialize;
pub use worldflow_nn::backbone::Generation;

use super::{Grounds, Warning};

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
    /// The answer as data and the evidence for it, if the evidence answerer gave it.
    #[serde(flatten)]
    pub grounds: Option<Grounds>,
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
    /// The executor, on perception's evidence.
    Evidence,
}
