//! What a set of views establishes about a table, and the answers that follow from it (sections 3.1 and 3.3).
//!
//! Nothing here knows of pixels or tensors, so the same code serves measured evidence and predicted evidence.

mod answer;
mod claim;
mod count;
mod executor;
mod grade;
mod joint;
mod lattice;
mod program;
mod task;
#[cfg(test)]
mod tests;
mod view_set;
mod worlds;

pub(crate) use answer::{Answer, Options, Presence};
pub(crate) use claim::{Claim, Relation, Status};
pub(crate) use count::{Category, Census, CountInterval, Evidence, Quantity, Region};
#[cfg(test)]
pub(crate) use grade::Component;
pub(crate) use grade::Grade;
pub(crate) use joint::{Arrangement, Joint};
pub(crate) use lattice::Lattice;
pub(crate) use program::{Program, Query};
pub(crate) use task::{Family, Task};
pub(crate) use view_set::{BASE_LABEL, REFERENCE_LABEL, ViewSet, numbered_labels};
