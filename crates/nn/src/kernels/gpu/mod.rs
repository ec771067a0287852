//! The same operations as GPU kernels, written in CubeCL and tested against the CPU's. A GPU spends longer on starting
//! a small kernel than on running it, so each does in one launch what would take Burn many. Sums have a fixed order.
//!
//! In CubeCL's words a thread is a *unit*, a warp or subgroup a *plane*, and a block or workgroup a *cube*.

mod adam;
mod adapter;
mod assignment;
mod attention;
mod buffer;
mod convolution;
mod copy;
mod delta;
mod frozen;
mod grid;
mod launch;
mod linear;
mod matmul;
mod matvec;
mod norm;
mod pointwise;
mod rotary;
mod softmax;
mod sums;
mod tensor_cores;
#[cfg(test)]
mod tests;
mod view;

pub(super) use adam::{adam, squared_lengths};
pub(super) use adapter::open;
pub(super) use assignment::assign;
pub(super) use attention::attend;
pub(super) use buffer::DeviceTable;
pub(super) use convolution::convolve;
pub(super) use copy::{columns, copy_rows, stack};
pub(super) use delta::delta_rule;
pub(super) use frozen::Uploaded;
pub(super) use grid::convolve_grid;
pub(super) use linear::linear;
pub(super) use norm::{layer_norm, rms_norm};
pub(super) use pointwise::{dropout, gelu, sigmoid, softplus, swiglu};
pub(super) use rotary::rotate;
pub(super) use softmax::{log_softmax, softmax};
