//! The loss terms of section 4.7. Each is a mean over one example, returned by name and without its weight.

pub(super) mod anchored;
pub(crate) mod basic;
pub(super) mod compatibility;
pub(super) mod entities;
pub(super) mod evidence;
#[cfg(test)]
mod tests;

use burn::tensor::Tensor;

use crate::config::Term;

/// The terms of one example, each a single number. A term with no target in the example is zero.
pub(super) type Losses = Vec<(Term, Tensor<1>)>;
