//! Part of `worldflow`, which is the crate to use: the CPU's kernels for frozen networks, in 16-bit integers.
//!
//! x86 processors have multiplied those at nearly twice the rate of f32 since AVX2. Each row of the weights and of the
//! input is scaled by its own factor and rounded. The factors keep the product of any two rows' lengths under 2^31, so
//! by the Cauchy-Schwarz inequality no sum overflows. Rounding then moves a row of `n` values by about `√n / 160,000`
//! of its length, where bf16 moves any row by about 1/600.
//!
//! No result depends on the number of threads or on the processor. This crate knows only slices, so that its tests
//! build quickly for other processors: see `.ci/arm`.

#![allow(unsafe_code)]

mod attention;
mod backward;
pub mod blocks;
mod convolution;
mod feature_map;
pub mod lanes;
mod packed;
mod rounded;
#[cfg(test)]
mod tests;
mod threads;
mod tile;
mod winograd;

pub use attention::attend;
pub use convolution::Convolution;
pub use feature_map::FeatureMap;
pub use packed::Packed;
pub use threads::with_threads_awake;
pub use tile::Integer;
