//! Burn's tensors as the arguments and results of kernels.

use std::sync::{Arc, OnceLock};

use burn::backend::{DispatchDevice, Wgpu};
use burn::tensor::{DType, Device, Tensor};
use burn_cubecl::CubeDevice;
use burn_cubecl::kernel::into_contiguous;
use burn_cubecl::tensor::CubeTensor;
use cubecl::bytes::Bytes;
use cubecl::prelude::{BufferArg, Client};
use cubecl::server::Handle;

/// A matrix in a GPU's memory, row by row. A clone shares it.
#[derive(Clone, Debug)]
pub(super) struct Buffer(CubeTensor);

impl Buffer {
    pub fn of(tensor: &Tensor<2>) -> Self {
        Self(into_contiguous(tensor.clone().inner().try_into_primitive::<Wgpu>().expect("it is on a GPU")))
    }

    /// A vector, as one row.
    pub fn of_vector(tensor: &Tensor<1>) -> Self {
        Self::of(&tensor.clone().inner().unsqueeze())
    }

    /// For values that stay for good, which then take their exact size and no part of a pool.
    pub fn upload_for_good(device: &Device, values: Bytes, shape: [usize; 2], dtype: DType) -> Self {
        let (device, client) = (cube_device(device), cube_device(device).client());
        let handle = client.memory_persistent_allocation(values, |values| client.create(values));
        Self(CubeTensor::new_contiguous(client, device.clone(), shape.into(), handle, dtype))
    }

    /// Room for floats on the same GPU, which a kernel must fill.
    pub fn empty(&self, shape: [usize; 2]) -> Self {
        self.empty_of(shape, DType::F32)
    }

    pub fn empty_of(&self, shape: [usize; 2], dtype: DType) -> Self {
        self.beside(self.client().empty(shape[0] * shape[1] * dtype.size()), shape, dtype)
    }

    /// One row, which shares its memory. Rows must be a multiple of 256 bytes long, as bindings are aligned.
    pub fn row(&self, row: usize) -> Self {
        let ([rows, columns], dtype) = (self.shape(), self.dtype());
        let [before, after] = [row, rows - row - 1].map(|rows| (rows * columns * dtype.size()) as u64);
        self.beside(self.0.handle.clone().offset_start(before).offset_end(after), [1, columns], dtype)
    }

    pub fn reshape(self, shape: [usize; 2]) -> Self {
        assert_eq!(shape[0] * shape[1], self.elements());
        self.beside(self.0.handle.clone(), shape, self.dtype())
    }

    pub fn shape(&self) -> [usize; 2] {
        self.0.meta.shape().dims()
    }

    pub fn elements(&self) -> usize {
        self.0.meta.num_elements()
    }

    pub fn dtype(&self) -> DType {
        self.0.dtype
    }

    pub fn client(&self) -> &Client {
        &self.0.client
    }

    pub fn arg(&self) -> BufferArg {
        // SAFETY: the handle holds this many elements, as every constructor sees to.
        unsafe { BufferArg::from_raw_parts(self.0.handle.clone(), self.elements()) }
    }

    pub fn tensor(self) -> Tensor<2> {
        Tensor::from_primitive::<Wgpu>(self.0)
    }

    fn beside(&self, handle: Handle, shape: [usize; 2], dtype: DType) -> Self {
        Self(CubeTensor::new_contiguous(self.client().clone(), self.0.device.clone(), shape.into(), handle, dtype))
    }
}

pub(super) fn cube_device(device: &Device) -> &CubeDevice {
    match device.as_dispatch() {
        DispatchDevice::Cube(device) => device,
        other => unreachable!("{other:?} is no GPU"),
    }
}

/// Numbers that every layer of a pass reads. Sending interrupts the queue, so they go once. A clone shares them.
#[derive(Clone, Debug, Default)]
pub(in crate::kernels) struct DeviceTable(Arc<OnceLock<Buffer>>);

impl DeviceTable {
    /// `values` are 32 bits each.
    pub(super) fn get<T: bytemuck::Pod>(&self, beside: &Buffer, values: impl FnOnce() -> Vec<T>) -> Buffer {
        let upload = || {
            let values = values();
            let handle = beside.client().create_from_slice(bytemuck::cast_slice(&values));
            beside.beside(handle, [1, size_of_val(&values[..]) / 4], DType::U32)
        };
        self.0.get_or_init(upload).clone()
    }
}
