//! Cutting and joining matrices on all threads. Burn's own, which the tests compare them with, copy on one.

use std::ops::Range;

use burn::tensor::Tensor;

use super::autodiff::with_backward;
use super::host::Host;

/// The given columns of `x`.
pub fn columns(x: Tensor<2>, chosen: Range<usize>) -> Tensor<2> {
    on_gpu!(x, columns(x, chosen));
    let (shape, all) = (x.dims(), Host::of(&x));
    let part = all.view().columns(chosen.clone());
    let part = Host::by_rows(part.shape, |row, to| to.copy_from_slice(part.row(row)));
    with_backward([x], part.tensor(), move |upstream| {
        let upstream = Host::of(&upstream);
        let upstream = upstream.view();
        [Host::by_rows(shape, |row, to| to[chosen.clone()].copy_from_slice(upstream.row(row))).tensor()]
    })
}

/// The given rows of `x`, with no gradient. A slice would keep all of `x` alive.
pub fn copy_rows(x: &Tensor<2>, chosen: Range<usize>) -> Tensor<2> {
    on_gpu!(*x, copy_rows(x, chosen));
    crate::tensors::rows(x.clone().inner(), chosen)
}

/// The rows of the first matrix, and then those of the second.
pub fn stack(parts: [Tensor<2>; 2]) -> Tensor<2> {
    on_gpu!(parts[0], stack(parts));
    let held = parts.each_ref().map(Host::of);
    let [top, bottom] = held.each_ref().map(Host::view);
    let ([first, width], [second, _]) = (top.shape, bottom.shape);
    let source = |row: usize| if row < first { top.row(row) } else { bottom.row(row - first) };
    let joined = Host::by_rows([first + second, width], |row, to| to.copy_from_slice(source(row)));
    with_backward(parts, joined.tensor(), move |upstream| {
        [upstream.clone().narrow(0, 0, first), upstream.narrow(0, first, second)]
    })
}

/// The same for a matrix that grows by a few rows at a time, as a decoder's keys do. It is seldom copied.
pub fn append(grown: Tensor<2>, rows: Tensor<2>) -> Tensor<2> {
    const SPARE_ROWS: usize = 64;
    on_gpu!(grown, stack([grown, rows]));
    if grown.is_tracked() || rows.is_tracked() {
        return stack([grown, rows]);
    }
    Host::take(grown).extended(Host::of(&rows).values(), SPARE_ROWS).tensor()
}

/// Cuts `[height, width, 3]` into squares, row by row, with no gradient. A square's values run channel, row, column.
pub fn cut_patches(pixels: Tensor<3>, side: usize) -> Tensor<2> {
    #[cfg(feature = "wgpu")]
    if !super::host::is_on_cpu(&pixels) {
        return portable_patches(pixels, side);
    }
    let ([height, width, _], lines) = (pixels.dims(), Host::of(&pixels.flatten(1, 2)));
    let (across, lines) = (width / side, lines.view());
    let fill = |patch: usize, values: &mut [f32]| {
        for (number, values) in values.chunks_exact_mut(side).enumerate() {
            let line = lines.row(patch / across * side + number % side)[patch % across * side * 3..].as_chunks::<3>().0;
            values.iter_mut().zip(line).for_each(|(value, pixel)| *value = pixel[number / side]);
        }
    };
    Host::by_rows([height / side * across, 3 * side * side], fill).tensor()
}

#[cfg(any(test, feature = "wgpu"))]
fn portable_patches(pixels: Tensor<3>, side: usize) -> Tensor<2> {
    let [down, across] = [0, 1].map(|axis| pixels.dims()[axis] / side);
    pixels.reshape([down, side, across, side, 3]).permute([0, 2, 4, 1, 3]).reshape([down * across, 3 * side * side])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::autodiff::assert_matches_reference;
    use crate::tensors::testing::noise;

    #[test]
    fn appending_changes_no_matrix_that_shares_the_memory() {
        let (all, values) = (noise(0, [80, 3]), crate::tensors::values);
        let rows = |start, length| all.clone().narrow(0, start, length);
        let grown = (1..79).fold(rows(0, 1), |grown, row| append(grown, rows(row, 1)));
        let [whole, other] = [79, 0].map(|row| append(grown.clone(), rows(row, 1)));
        assert_eq!([values(&whole), values(&grown)], [values(&all), values(&rows(0, 79))]);
        assert_eq!(values(&(other * 1.0)), [values(&grown), values(&rows(0, 1))].concat());
    }

    #[test]
    fn cutting_and_joining_match_their_references() {
        let patches = [cut_patches, portable_patches].map(|cut| crate::tensors::values(&cut(noise(0, [8, 12, 3]), 4)));
        assert_eq!(patches[0], patches[1]);
        assert_matches_reference([noise(0, [5, 9])], |[x]| columns(x, 2..6), |[x]| x.narrow(1, 2, 4), 0.0);
        assert_matches_reference(
            [noise(0, [2, 9]), noise(1, [5, 9])],
            stack,
            |parts| Tensor::cat(parts.into(), 0),
            0.0,
        );
    }
}
