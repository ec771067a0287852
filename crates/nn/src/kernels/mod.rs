//! Fused operations. Each has a portable reference implementation in plain tensor operations, which the tests compare
//! it with, values and gradients alike. No result depends on the number of threads. The GPU versions are in `gpu`.
//!
//! Only this module and `worldflow_cpu` may use `unsafe`, which is why mapping a file and setting the allocator are here too.

/// Returns what the call to a function of `gpu` gives, if `tensor` is on a GPU.
macro_rules! on_gpu {
    ($tensor:expr, $function:ident $arguments:tt) => {
        #[cfg(feature = "wgpu")]
        if !$crate::kernels::host::is_on_cpu(&$tensor) {
            return $crate::kernels::gpu::$function $arguments;
        }
    };
}

mod activation;
mod adam;
mod allocator;
mod assignment;
mod attention;
mod autodiff;
mod compute;
mod convolution;
mod copy;
mod delta;
mod dropout;
mod frozen;
#[cfg(feature = "wgpu")]
mod gpu;
mod grid;
mod host;
mod linear;
mod mapping;
mod matmul;
mod norm;
mod rotary;
mod rowwise;
mod runs;
mod softmax;
mod stored;
mod window;

pub use activation::{gelu, quick_gelu, sigmoid, softplus, swiglu};
pub use adam::{Adam, joint_length};
pub use allocator::keep_freed_memory;
pub use assignment::assign;
pub use attention::{Mask, attend, attend_all};
pub use autodiff::with_gradient;
pub use compute::{Compute, gigabytes, run_briskly_on, run_on};
pub use convolution::convolve;
pub use copy::{append, columns, copy_rows, cut_patches, stack};
pub use delta::DeltaRule;
pub use dropout::dropout;
pub use frozen::{Frozen, FrozenConvolution, Map};
pub use grid::Grid;
pub use linear::{add, linear};
pub use mapping::Mapping;
pub use norm::{Gain, layer_norm, rms_normalise, unit_length};
pub use rotary::Rotary;
pub use runs::Runs;
pub use softmax::{log_softmax, softmax};
pub use stored::StoredTensor;
pub use window::SlidingWindow;
use worldflow_cpu::lanes::{self, vectorised};
