//! From the device and dtype that were asked for to those that are used.

use sysinfo::{MemoryRefreshKind, RefreshKind, System};
use worldflow_core::{Device, Dtype, Event, Progress, Result};
use worldflow_cpu::with_threads_awake;

/// A device that is open, and a type that it supports.
#[derive(Clone, Debug)]
pub struct Compute {
    pub device: burn::tensor::Device,
    /// Never [`Dtype::Auto`].
    pub dtype: Dtype,
    /// The GPU's name, and its memory in bytes if it tells.
    pub gpu: Option<(String, Option<u64>)>,
}

impl Compute {
    pub fn open(device: Device, dtype: Dtype, progress: Progress) -> Result<Self> {
        match device {
            Device::Cpu => {
                if matches!(dtype, Dtype::Bf16 | Dtype::F16) {
                    progress(Event::Notice(format!("the CPU's 16-bit type is i16, which is used in place of {dtype}")));
                }
                Ok(Self::cpu(if matches!(dtype, Dtype::F32 | Dtype::I8) { dtype } else { Dtype::I16 }))
            }
            #[cfg(feature = "wgpu")]
            Device::Wgpu(index) => super::gpu::open(index, dtype, progress),
            _ => Err(worldflow_core::Error::Device(format!(
                "{device} needs GPU support, which this build lacks; build it with `--features vulkan` or `wgpu`"
            ))),
        }
    }

    pub fn cpu(dtype: Dtype) -> Self {
        Self { device: burn::tensor::Device::flex(), dtype, gpu: None }
    }

    pub fn run<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        run_on(&self.device, work)
    }

    pub fn name(&self) -> &str {
        self.gpu.as_ref().map_or("cpu", |(name, _)| name)
    }

    /// The device's memory in bytes, within a container's limit, if that is known.
    pub fn memory(&self) -> Option<u64> {
        if let Some((_, memory)) = self.gpu {
            return memory;
        }
        let system = System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::everything()));
        Some(system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory)).filter(|&all| all > 0)
    }
}

/// On the CPU, runs `work` on a thread of the pool. From outside it, each of a pass's many small operations would have
/// to wake the pool and sleep until it answers.
pub fn run_on<R: Send>(device: &burn::tensor::Device, work: impl FnOnce() -> R + Send) -> R {
    if *device == burn::tensor::Device::flex() { rayon::scope(|_| work()) } else { work() }
}

/// The same for work that is one quick run of small operations, as reading a token is.
pub fn run_briskly_on<R: Send>(device: &burn::tensor::Device, work: impl FnOnce() -> R + Send) -> R {
    if *device == burn::tensor::Device::flex() { rayon::scope(|_| with_threads_awake(work)) } else { work() }
}

pub fn gigabytes(bytes: u64) -> String {
    format!("{:.2} GB", bytes as f64 / 1e9)
}
