//! Part of `worldflow`, which is the crate to use: errors, files, pictures, progress and seeded draws.

mod bits;
mod bounds;
mod device;
mod error;
pub mod files;
pub mod fuzz;
pub mod http;
pub mod lines;
pub mod output;
pub mod page;
pub mod picture;
mod progress;
mod random;
pub mod rows;
mod spelling;

pub use bits::Bits;
pub use bounds::Bounds;
pub use device::{Device, Dtype};
pub use error::{Error, InFile, Result, require};
pub use progress::{Event, Progress, stage_name};
pub use random::{Rng, Seed};
pub use spelling::with_nearest;
