//! Part of `worldflow`, which is the crate to use: the simulator, question sampling, shards, captures and importing.

pub mod capture;
pub mod dataset;
pub mod scene;
