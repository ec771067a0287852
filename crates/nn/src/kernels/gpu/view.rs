//! The operands of products.

use std::ops::Range;

use burn::tensor::DType;
use cubecl::ir::{ElemType, FloatKind};
use cubecl::prelude::*;

use super::buffer::Buffer;

pub(super) type Four = Vector<f32, Const<4>>;

/// A matrix for each head, within a buffer.
#[derive(Clone, Copy)]
pub(super) struct BufferView<'a> {
    pub buffer: &'a Buffer,
    pub shape: [usize; 2],
    pub start: usize,
    pub strides: [usize; 2],
    pub heads: usize,
    pub head_stride: usize,
}

impl<'a> BufferView<'a> {
    pub fn of(buffer: &'a Buffer) -> Self {
        let shape = buffer.shape();
        Self { buffer, shape, start: 0, strides: [shape[1], 1], heads: 1, head_stride: 0 }
    }

    /// Each `width` of the columns is a head.
    pub fn heads(self, width: usize) -> Self {
        Self { shape: [self.shape[0], width], heads: self.shape[1] / width, head_stride: width, ..self }
    }

    pub fn rows(self, chosen: Range<usize>) -> Self {
        Self { shape: [chosen.len(), self.shape[1]], start: self.start + chosen.start * self.strides[0], ..self }
    }

    pub fn columns(self, chosen: Range<usize>) -> Self {
        self.transpose().rows(chosen).transpose()
    }

    pub fn transpose(self) -> Self {
        Self { shape: [self.shape[1], self.shape[0]], strides: [self.strides[1], self.strides[0]], ..self }
    }

    pub fn element(self) -> ElemType {
        ElemType::Float(if self.buffer.dtype() == DType::F16 { FloatKind::F16 } else { FloatKind::F32 })
    }
}

/// What a product is added to: a matrix of its shape, or one row for all.
#[derive(Clone, Copy)]
pub(super) struct Addend<'a>(pub Option<&'a Buffer>);

impl Addend<'_> {
    pub const NONE: Self = Self(None);

    pub fn arg(self) -> AddendArgumentLaunch {
        let stride = self.0.map(Buffer::shape).filter(|&[rows, _]| rows > 1).map_or(0, |[_, columns]| columns);
        AddendArgumentLaunch::new(self.0.map(Buffer::arg).into(), stride)
    }
}

/// An [`Addend`] within a kernel.
#[derive(CubeType, CubeLaunch)]
pub(super) struct AddendArgument {
    values: ComptimeOption<Box<[f32]>>,
    stride: usize,
}

#[cube]
impl AddendArgument {
    pub fn at(&self, row: usize, column: usize) -> f32 {
        #[comptime]
        match &self.values {
            ComptimeOption::Some(values) => values[row * self.stride + column],
            ComptimeOption::None => 0.0f32.runtime(),
        }
    }
}
