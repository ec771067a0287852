//! Part of `worldflow`, which is the crate to use: errors, files, pictures, progress, seeded draws and MPI ranks.

pub mod bits;
pub mod bounds;
pub mod device;
pub mod error;
pub mod files;
pub mod fuzz;
pub mod http;
pub mod lines;
pub mod output;
pub mod page;
pub mod picture;
pub mod progress;
pub mod random;
pub mod ranks;
pub mod rows;
pub mod spelling;
