//! Part of `worldflow`, which is the crate to use: the simulator, question sampling, shards and importing.

pub mod dataset;
pub mod scene;
