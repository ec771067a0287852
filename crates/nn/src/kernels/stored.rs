//! A tensor that is left in its file.

use std::ops::Range;
use std::sync::Arc;

use safetensors::Dtype;

use super::{Mapping, vectorised};

/// A tensor of F32, BF16 or F16 in a file.
#[derive(Clone, Debug)]
pub struct StoredTensor {
    pub shape: Vec<usize>,
    dtype: Dtype,
    file: Arc<Mapping>,
    start: usize,
}

impl StoredTensor {
    /// Its bytes begin at `start` in `file`.
    pub fn new(shape: Vec<usize>, dtype: Dtype, file: Arc<Mapping>, start: usize) -> Self {
        Self { shape, dtype, file, start }
    }

    /// As a matrix that keeps its first dimension.
    pub fn flattened(&self) -> Self {
        Self { shape: vec![self.shape[0], self.shape[1..].iter().product()], ..self.clone() }
    }

    /// Frees the memory of its whole file.
    pub fn release_file(&self) {
        self.file.release(0..self.file.len());
    }

    pub fn elements(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn bytes(&self) -> usize {
        self.place(0..self.elements()).len()
    }

    pub fn raw(&self) -> &[u8] {
        &self.file[self.place(0..self.elements())]
    }

    /// Fills `values` with the elements from `start` on.
    pub fn widen(&self, start: usize, values: &mut [f32]) {
        #[inline(always)]
        fn decode<const N: usize>(bytes: &[u8], values: &mut [f32], decode: impl Fn([u8; N]) -> f32) {
            for (value, &bytes) in values.iter_mut().zip(bytes.as_chunks().0) {
                *value = decode(bytes);
            }
        }
        let bytes = &self.file[self.place(start..start + values.len())];
        vectorised(
            #[inline(always)]
            || match self.dtype {
                Dtype::BF16 => {
                    decode(bytes, values, |bytes| f32::from_bits(u32::from(u16::from_le_bytes(bytes)) << 16))
                }
                Dtype::F16 => decode(bytes, values, |bytes| widen_f16(u16::from_le_bytes(bytes))),
                _ => decode(bytes, values, f32::from_le_bytes),
            },
        );
    }

    pub fn values(&self, elements: Range<usize>) -> Vec<f32> {
        let mut values = vec![0.0; elements.len()];
        self.widen(elements.start, &mut values);
        values
    }

    /// Frees the memory of `elements` that have been copied, so that a model is never held twice.
    pub fn release(&self, elements: Range<usize>) {
        self.file.release(self.place(elements));
    }

    fn place(&self, elements: Range<usize>) -> Range<usize> {
        assert!(elements.end <= self.elements(), "the next tensor's bytes follow");
        let size = self.dtype.bitsize() / 8;
        self.start + elements.start * size..self.start + elements.end * size
    }
}

/// Without branches, so that it is vectorised: the bits move into place, and a power of two mends the exponent.
#[inline(always)]
fn widen_f16(bits: u16) -> f32 {
    let (sign, rest) = (u32::from(bits & 0x8000) << 16, u32::from(bits & 0x7fff) << 13);
    let not_finite = u32::from(bits & 0x7c00 == 0x7c00) * 0x7f80_0000;
    f32::from_bits((f32::from_bits(rest) * f32::from_bits((127 + 112) << 23)).to_bits() | not_finite | sign)
}

#[test]
fn every_f16_widens_as_in_the_half_crate() {
    for (ours, theirs) in (0..=u16::MAX).map(|bits| (widen_f16(bits), half::f16::from_bits(bits).to_f32())) {
        assert!(ours.to_bits() == theirs.to_bits() || ours.is_nan() && theirs.is_nan());
    }
}
