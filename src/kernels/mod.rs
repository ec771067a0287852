//! Fused CPU operations. Each has a portable twin in plain tensor operations, which other devices run and which the
//! tests compare it with, values and gradients alike. No result depends on the number of threads.
//!
//! Only this module may use `unsafe`, which is why mapping a file and setting the allocator are here too.

mod activation;
mod allocator;
mod attention;
mod autodiff;
mod convolution;
mod copy;
mod delta;
mod dropout;
mod frozen;
mod grid;
mod host;
mod lanes;
mod mapping;
mod matmul;
mod norm;
mod rotary;
mod rowwise;
mod runs;
mod softmax;

pub(crate) use activation::{gelu, quick_gelu, swiglu};
pub use allocator::keep_freed_memory;
pub(crate) use attention::{Mask, attend};
pub(crate) use convolution::convolve;
pub(crate) use copy::{columns, stack};
pub(crate) use delta::DeltaRule;
pub(crate) use dropout::dropout;
pub(crate) use frozen::Frozen;
pub(crate) use grid::Grid;
pub(crate) use lanes::vectorised;
pub(crate) use mapping::Mapping;
pub(crate) use norm::{Gain, rms_normalise};
pub(crate) use rotary::Rotary;
pub(crate) use runs::Runs;
pub(crate) use softmax::log_softmax;
