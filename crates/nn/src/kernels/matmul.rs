//! Products of small f32 matrices on one thread, for the kernels that divide their own work.

use std::ops::Range;

/// A matrix within a slice.
#[derive(Clone, Copy, Debug)]
pub(super) struct MatrixView<'a> {
    values: &'a [f32],
    pub shape: [usize; 2],
    strides: [usize; 2],
}

impl<'a> MatrixView<'a> {
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        Self { values, shape: [values.len() / columns, columns], strides: [columns, 1] }
    }

    pub fn transpose(self) -> Self {
        Self { shape: [self.shape[1], self.shape[0]], strides: [self.strides[1], self.strides[0]], ..self }
    }

    pub fn rows(self, rows: Range<usize>) -> Self {
        Self { values: &self.values[rows.start * self.strides[0]..], shape: [rows.len(), self.shape[1]], ..self }
    }

    pub fn columns(self, columns: Range<usize>) -> Self {
        self.transpose().rows(columns).transpose()
    }

    /// One row of a view that is not transposed.
    #[inline(always)]
    pub fn row(self, row: usize) -> &'a [f32] {
        debug_assert_eq!(self.strides[1], 1);
        &self.values[row * self.strides[0]..][..self.shape[1]]
    }

    /// `self * other`, row by row, where `other` is some `parts` of the columns of `all`, side by side.
    pub fn times_columns(self, all: MatrixView, parts: &[Range<usize>]) -> Vec<f32> {
        let columns = parts.iter().map(Range::len).sum();
        let (mut product, mut start) = (vec![0.0; self.shape[0] * columns], 0);
        for part in parts {
            multiply(&mut product[start..], columns, self, all.columns(part.clone()), false);
            start += part.len();
        }
        product
    }

    fn is_in_bounds(self) -> bool {
        (self.shape[0] - 1) * self.strides[0] + (self.shape[1] - 1) * self.strides[1] < self.values.len()
    }
}

/// `sum += left * right`, where `sum` runs row by row.
pub(super) fn add_product(sum: &mut [f32], left: MatrixView, right: MatrixView) {
    multiply(sum, right.shape[1], left, right, true);
}

/// The rows of `out` are `stride` apart.
fn multiply(out: &mut [f32], stride: usize, left: MatrixView, right: MatrixView, add: bool) {
    let ([rows, depth], [right_rows, columns]) = (left.shape, right.shape);
    assert!(rows * depth * columns > 0 && depth == right_rows);
    assert!(columns <= stride && (rows - 1) * stride + columns <= out.len());
    assert!(left.is_in_bounds() && right.is_in_bounds());
    let ([left_down, left_across], [right_down, right_across]) =
        (left.strides.map(usize::cast_signed), right.strides.map(usize::cast_signed));
    // SAFETY: `gemm` takes pointers. The assertions keep each element that it reads or writes within its slice, and
    // `out` is borrowed exclusively. Tests compare it with Burn's `matmul`.
    unsafe {
        gemm::gemm(
            rows,
            columns,
            depth,
            out.as_mut_ptr(),
            1,
            stride.cast_signed(),
            add,
            left.values.as_ptr(),
            left_across,
            left_down,
            right.values.as_ptr(),
            right_across,
            right_down,
            1.0,
            1.0,
            false,
            false,
            false,
            gemm::Parallelism::None,
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tensors::testing::{assert_close, noise};
    use crate::tensors::values;

    #[test]
    fn a_product_of_parts_matches_its_reference() {
        let (left, right) = (noise(0, [9, 20]), noise(1, [30, 11]));
        let expected = left.clone().slice([2..9, 3..14]).matmul(right.clone().narrow(0, 5, 19).transpose()) * 2.0;
        let (left, right) = (values(&left), values(&right));
        let (left, right) =
            (MatrixView::new(&left, 20).rows(2..9).columns(3..14), MatrixView::new(&right, 11).rows(5..24));
        let mut sum = left.times_columns(right.transpose(), &[0..4, 4..19]);
        add_product(&mut sum, left, right.transpose());
        assert_close(&sum, &values(&expected), 1e-5);
    }
}
