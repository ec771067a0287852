//! Filling a new matrix in parallel.

use std::mem::MaybeUninit;
use std::ops::Range;

use rayon::prelude::*;

/// Part of a matrix that one task fills.
pub struct OutputBlock<'a, T = f32> {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    /// The part of each row.
    pub values: Vec<&'a mut [T]>,
}

impl OutputBlock<'_> {
    pub fn cells(&self) -> usize {
        self.rows.len() * self.columns.len()
    }

    pub fn copy_from(mut self, values: &[f32]) {
        self.values.iter_mut().zip(values.chunks(self.columns.len())).for_each(|(to, from)| to.copy_from_slice(from));
    }
}

/// `fill` is given each block of at most `size`. Each task zeroes its own block, which is then in its cache.
pub fn by_blocks(shape: [usize; 2], size: [usize; 2], fill: impl Fn(OutputBlock) + Sync) -> Vec<f32> {
    let zero_and_fill = |OutputBlock { rows, columns, values }: OutputBlock<_>| {
        fill(OutputBlock { rows, columns, values: values.into_iter().map(zeroed).collect() });
    };
    // SAFETY: every element is zeroed. Before `fill`, the result equals `vec![0.0; length]`.
    unsafe { by_unset_blocks(shape, size, zero_and_fill) }
}

/// The same without the zeros, so that waiting for memory overlaps with arithmetic.
///
/// # Safety
/// `fill` must write every element of its block.
pub(crate) unsafe fn by_unset_blocks(
    shape: [usize; 2],
    size: [usize; 2],
    fill: impl Fn(OutputBlock<MaybeUninit<f32>>) + Sync,
) -> Vec<f32> {
    let length = shape[0] * shape[1];
    let mut values = Vec::with_capacity(length);
    let bands = values.spare_capacity_mut()[..length].par_chunks_mut(size[0] * shape[1]).enumerate();
    bands.with_max_len(1).for_each(|(number, band)| {
        let rows = number * size[0]..shape[0].min((number + 1) * size[0]);
        let block = |columns| OutputBlock { rows: rows.clone(), columns, values: Vec::with_capacity(rows.len()) };
        let mut blocks = Vec::from_iter(pieces(shape[1], size[1]).map(block));
        for row in band.chunks_mut(shape[1]) {
            blocks.iter_mut().zip(row.chunks_mut(size[1])).for_each(|(block, part)| block.values.push(part));
        }
        blocks.into_par_iter().for_each(&fill);
    });
    // SAFETY: the blocks cover all `length` elements, and the caller has written each.
    unsafe { values.set_len(length) };
    values
}

fn zeroed(part: &mut [MaybeUninit<f32>]) -> &mut [f32] {
    part.fill(MaybeUninit::new(0.0));
    // SAFETY: every element has just been written.
    unsafe { part.assume_init_mut() }
}

/// `0..length` in ranges of at most `size`.
pub fn pieces(length: usize, size: usize) -> impl ExactSizeIterator<Item = Range<usize>> + DoubleEndedIterator {
    (0..length).step_by(size).map(move |start| start..length.min(start + size))
}

#[test]
fn blocks_that_are_left_alone_are_zeros_even_in_reused_memory() {
    for size in [[1, 1], [3, 4], [7, 9], [20, 20]] {
        drop(std::hint::black_box(vec![1.0_f32; 7 * 9]));
        assert_eq!(by_blocks([7, 9], size, |_| {}), vec![0.0; 7 * 9]);
    }
}
