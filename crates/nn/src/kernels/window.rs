//! What a frozen convolutional network needs besides its products. Nothing here has a gradient. GPUs run the
//! reference implementations.

use burn::tensor::Tensor;

use super::Grid;
use super::host::Host;

/// The sliding window of a convolution or a max pool, with an odd `side` and zero padding.
#[derive(Clone, Copy, Debug)]
pub struct SlidingWindow {
    pub side: usize,
    pub stride: usize,
}

impl SlidingWindow {
    /// The output's grid.
    pub fn over(self, grid: Grid) -> Grid {
        Grid { rows: grid.rows.div_ceil(self.stride), columns: grid.columns.div_ceil(self.stride) }
    }

    /// `[cells, channels]` to `[places, channels * taps]`, in the order of PyTorch's weights: channel, row, column.
    pub fn unfold(self, x: Tensor<2>, grid: Grid) -> Tensor<2> {
        if self.side == 1 && self.stride == 1 {
            return x;
        }
        #[cfg(feature = "wgpu")]
        if !super::host::is_on_cpu(&x) {
            return self.portable(x, grid).swap_dims(1, 2).flatten(1, 2);
        }
        let (x, taps) = (Host::of(&x), self.side.pow(2));
        let (x, shape) = (x.view(), [self.over(grid).cells(), x.shape()[1] * taps]);
        let fill = |place, row: &mut [f32]| {
            for (tap, cell) in self.cells(grid, place).enumerate() {
                let Some(cell) = cell else { continue };
                row.chunks_exact_mut(taps).zip(x.row(cell)).for_each(|(to, from)| to[tap] = *from);
            }
        };
        Host::by_rows(shape, fill).tensor()
    }

    /// `[cells, channels]`, none of them negative, to the greatest of each channel at each place.
    pub fn max(self, x: Tensor<2>, grid: Grid) -> Tensor<2> {
        #[cfg(feature = "wgpu")]
        if !super::host::is_on_cpu(&x) {
            return self.portable(x, grid).max_dim(1).flatten(1, 2);
        }
        let x = Host::of(&x);
        let (x, shape) = (x.view(), [self.over(grid).cells(), x.shape()[1]]);
        let fill = |place, row: &mut [f32]| {
            for cell in self.cells(grid, place).flatten() {
                row.iter_mut().zip(x.row(cell)).for_each(|(most, value)| *most = most.max(*value));
            }
        };
        Host::by_rows(shape, fill).tensor()
    }

    /// The cell under each tap, row by row.
    fn cells(self, grid: Grid, place: usize) -> impl Iterator<Item = Option<usize>> {
        let columns = self.over(grid).columns;
        let along = move |place: usize, tap: usize, length: usize| {
            (place * self.stride + tap).checked_sub(self.side / 2).filter(|&cell| cell < length)
        };
        (0..self.side).flat_map(move |down| {
            let row = along(place / columns, down, grid.rows);
            (0..self.side).map(move |across| Some(row? * grid.columns + along(place % columns, across, grid.columns)?))
        })
    }

    /// `[places, taps, channels]`.
    #[cfg(any(test, feature = "wgpu"))]
    fn portable(self, x: Tensor<2>, grid: Grid) -> Tensor<3> {
        let ([cells, channels], places) = (x.dims(), self.over(grid).cells());
        let sources = (0..places).flat_map(|place| self.cells(grid, place)).map(|cell| cell.unwrap_or(cells));
        let padded = crate::tensors::pad(x, 0, cells + 1);
        crate::tensors::rows(padded, sources).reshape([places, self.side.pow(2), channels])
    }
}

/// `relu(x * scale + shift + residual)`, where the scale and the shift are one row each.
pub(super) fn scale_and_rectify(x: Tensor<2>, affine: [&Tensor<2>; 2], residual: Option<Tensor<2>>) -> Tensor<2> {
    #[cfg(feature = "wgpu")]
    if !super::host::is_on_cpu(&x) {
        return portable_rectify(x, affine, residual);
    }
    let (x, affine, residual) = (Host::of(&x), affine.map(Host::of), residual.as_ref().map(Host::of));
    let (x, [scale, shift], residual) =
        (x.view(), affine.each_ref().map(Host::values), residual.as_ref().map(Host::view));
    Host::by_rows(
        x.shape,
        #[inline(always)]
        |row, output| {
            if let Some(residual) = residual {
                output.copy_from_slice(residual.row(row));
            }
            for (((output, x), scale), shift) in output.iter_mut().zip(x.row(row)).zip(scale).zip(shift) {
                *output = (x * scale + shift + *output).max(0.0);
            }
        },
    )
    .tensor()
}

#[cfg(any(test, feature = "wgpu"))]
fn portable_rectify(x: Tensor<2>, [scale, shift]: [&Tensor<2>; 2], residual: Option<Tensor<2>>) -> Tensor<2> {
    burn::tensor::activation::relu(residual.into_iter().fold(x * scale.clone() + shift.clone(), Tensor::add))
}

#[cfg(test)]
mod tests {
    use burn::tensor::module::conv2d;
    use burn::tensor::ops::ConvOptions;

    use super::*;
    use crate::tensors::testing::{assert_close, noise};
    use crate::tensors::values;

    #[test]
    fn windows_match_their_references_and_give_burns_convolution() {
        let (grid, x) = (Grid { rows: 7, columns: 10 }, noise(0, [70, 5]).abs());
        for (side, stride) in [(1, 1), (1, 2), (3, 1), (3, 2), (7, 2)] {
            let (window, weights) = (SlidingWindow { side, stride }, noise(1, [4, 5 * side * side]));
            let (unfolded, reference) = (window.unfold(x.clone(), grid), window.portable(x.clone(), grid));
            assert_eq!(values(&unfolded), values(&reference.clone().swap_dims(1, 2)));
            assert_eq!(values(&window.max(x.clone(), grid)), values(&reference.max_dim(1)));

            let options = ConvOptions::new([stride; 2], [side / 2; 2], [1; 2], 1);
            let image = x.clone().reshape([1, 7, 10, 5]).permute([0, 3, 1, 2]);
            let burns = conv2d(image, weights.clone().reshape([4, 5, side, side]), None, options).permute([0, 2, 3, 1]);
            assert_close(&values(&unfolded.matmul(weights.transpose())), &values(&burns), 1e-4);
        }
    }

    #[test]
    fn rectifying_matches_its_reference() {
        let (x, affine) = (noise(0, [9, 21]), [noise(1, [1, 21]), noise(2, [1, 21])]);
        for residual in [None, Some(noise(3, [9, 21]))] {
            let ours = scale_and_rectify(x.clone(), affine.each_ref(), residual.clone());
            assert_close(&values(&ours), &values(&portable_rectify(x.clone(), affine.each_ref(), residual)), 1e-6);
        }
    }
}
