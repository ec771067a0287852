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

pub use answer::{Answer, Options, Presence};
pub use claim::{Claim, Relation, Status};
pub use count::{Category, Census, CountInterval, Evidence, Quantity, Region};
pub use grade::{Component, Grade};
pub use joint::{Arrangement, Joint};
pub use lattice::Lattice;
pub use program::{Program, Query};
pub use task::{Family, Task};
pub use view_set::{BASE_LABEL, REFERENCE_LABEL, ViewSet, numbered_labels};
