//! WorldScope and OneScene on disk: generating their splits as WebDataset shards, and reading them (sections 3.4 to 3.6).
//! The user's own pictures are imported into shards too.
//!
//! `docs/data.md` describes the stored format.

mod config;
pub(crate) mod export;
mod generate;
mod import;
mod imported;
mod manifest;
mod onescene;
mod plan;
mod reader;
mod records;
mod sampling;
mod shard;
mod split;
#[cfg(test)]
pub(crate) mod tests;

pub(crate) use config::{DataConfig, Extent};
pub(crate) use generate::{Job, Part};
pub use import::import;
pub(crate) use imported::{Annotations, Capture, Dialogue, Exchange, PhotoRecord};
pub(crate) use manifest::was_begun_with;
pub(crate) use reader::Dataset;
pub(crate) use records::{
    AssetRecord, CounterworldRecord, ImageKey, Question, QuestionGroup, SceneRecord, SubsetTargets,
};
pub use split::Split;
