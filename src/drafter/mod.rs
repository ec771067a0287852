//! The query tokens of checkpoints up to version 3, whose reader is handed the evidence answerer's lattice and may
//! draft the answer. This forward pass keeps them answering. Nothing trains it.

mod draft;
mod mentions;
mod reader;
mod signals;
mod tokens;

pub(crate) use tokens::{DraftContext, DraftTokens};
