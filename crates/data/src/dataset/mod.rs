//! WorldScope and OneScene on disk: generating their splits as WebDataset shards, and reading them (sections 3.4 to
//! 3.6). The user's own pictures are imported into shards too.
//!
//! `docs/reference/formats.md` describes the stored format.

mod config;
pub mod export;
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
pub mod testing;
#[cfg(test)]
mod tests;

pub use config::{DataConfig, Extent};
pub use generate::{Job, Part};
pub use import::import;
pub use imported::{Annotations, Capture, Dialogue, Exchange, PhotoRecord};
pub use reader::Dataset;
pub use records::{AssetRecord, CounterworldRecord, ImageKey, Question, QuestionGroup, SceneRecord, SubsetTargets};
pub use split::Split;
