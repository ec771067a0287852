//! Finds and opens a GPU through wgpu.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::{Mutex, PoisonError};

use burn::backend::wgpu::graphics::AutoGraphicsApi;
use burn::backend::wgpu::wgpu::{AdapterInfo, Backend, DeviceType as AdapterType};
use burn::backend::wgpu::{RuntimeOptions, WgpuDevice, try_init_setup};
use burn::backend::{CubeDevice, DispatchDevice, WgpuDeviceKind};
use burn::tensor::{DType, Device, DeviceType};
use cubecl_environment::stream::{StreamPolicy, set_policy};
use worldflow_core::{Dtype, Error, Event, Progress, Result};

use super::tensor_cores::has_tensor_cores;
use crate::kernels::Compute;

/// An adapter can be set up only once in a process.
static OPENED: Mutex<BTreeMap<usize, (WgpuDevice, AdapterInfo)>> = Mutex::new(BTreeMap::new());

pub fn open(index: usize, dtype: Dtype, progress: Progress) -> Result<Compute> {
    let (adapter, info) = match OPENED.lock().unwrap_or_else(PoisonError::into_inner).entry(index) {
        Entry::Occupied(opened) => opened.get().clone(),
        Entry::Vacant(place) => place.insert(set_up(index)?).clone(),
    };
    if cfg!(feature = "vulkan") && crashes_on_spirv(&info) {
        let advice = "upgrade Mesa, or build with `--features wgpu` in place of `vulkan`";
        return Err(Error::Device(format!(
            "{} of {} cannot run this build's shaders; {advice}",
            info.name, info.driver_info
        )));
    }
    let (device, name) = (Device::from(adapter.clone()), info.name);
    // Burn computes in a type that the adapter lacks without any error, and gives wrong numbers.
    let types = [(Dtype::F16, DType::F16), (Dtype::F32, DType::F32)];
    let supported: Vec<Dtype> =
        types.iter().filter(|(_, own)| device.supports_dtype(*own)).map(|pair| pair.0).collect();
    let Some(&dtype) = supported.iter().find(|&&supported| dtype == Dtype::Auto || dtype == supported) else {
        let supported = supported.iter().map(Dtype::to_string).collect::<Vec<_>>().join(" or ");
        return Err(Error::Device(format!("{name} cannot compute in {dtype}; use --dtype {supported}")));
    };

    let cores = if dtype == Dtype::F16 && has_tensor_cores(&device) { "with" } else { "without" };
    progress(Event::Notice(format!("computing on {name} through {}, in {dtype}, {cores} tensor cores", info.backend)));
    if info.device_type == AdapterType::Cpu {
        let advice = "install your GPU's Vulkan driver, or use --device cpu";
        progress(Event::Notice(format!("{name} is a software adapter, far slower than the CPU itself; {advice}")));
    }
    let memory = CubeDevice::Wgpu(adapter).client().properties().memory.max_memory();
    Ok(Compute { device, dtype, gpu: Some((name, memory)) })
}

/// Mesa 22's software Vulkan, which Debian 12 has, dies while it compiles them.
fn crashes_on_spirv(info: &AdapterInfo) -> bool {
    let release =
        info.driver_info.strip_prefix("Mesa ").and_then(|version| version.split('.').next()?.parse::<u32>().ok());
    info.backend == Backend::Vulkan
        && info.device_type == AdapterType::Cpu
        && release.is_some_and(|release| release <= 22)
}

fn set_up(index: usize) -> Result<(WgpuDevice, AdapterInfo)> {
    // Otherwise each thread has a queue and a pool of memory to itself.
    set_policy(StreamPolicy::Single);
    let adapter = |device: Device| match device.as_dispatch() {
        DispatchDevice::Cube(CubeDevice::Wgpu(adapter)) => Some(adapter.clone()),
        _ => None,
    };
    let mut adapters: Vec<_> = Device::enumerate(DeviceType::Wgpu).into_iter().filter_map(adapter).collect();
    adapters.sort_by_key(|adapter| match adapter.kind {
        WgpuDeviceKind::DiscreteGpu(_) => 0,
        WgpuDeviceKind::Cpu => 2,
        _ => 1,
    });
    let adapter = adapters.get(index).ok_or_else(|| {
        Error::Device(match adapters.len() {
            0 => "wgpu finds no adapter; install your GPU's Vulkan driver, or use --device cpu".to_owned(),
            count => format!("there is no adapter wgpu:{index}; wgpu finds {count}, counted from 0"),
        })
    })?;
    let setup = RuntimeOptions::try_default().and_then(|options| try_init_setup::<AutoGraphicsApi>(adapter, options));
    let setup = setup.map_err(|error| Error::Device(format!("wgpu:{index} cannot be opened: {error}")))?;
    Ok((adapter.clone(), setup.adapter.get_info()))
}
