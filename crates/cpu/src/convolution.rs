//! A convolution with its bias, any residual and any ReLU. One task takes a row of the map from start to finish.

use rayon::prelude::*;

use crate::blocks::pieces;
use crate::feature_map::Cells;
use crate::lanes::{LANES, vectorised};
use crate::rounded::Rounded;
use crate::winograd::{self, Winograd};
use crate::{FeatureMap, Packed};

/// The windows that are gathered at a time.
const WINDOWS: usize = 16;

/// Its window has an odd side, and is padded with zeros.
pub struct Convolution {
    side: usize,
    stride: usize,
    filters: Filters,
    bias: Vec<f32>,
}

enum Filters {
    /// A row for each output, in the order of a window's cells and then of their channels.
    Direct(Packed<i16>),
    Winograd(Winograd),
}

impl Convolution {
    /// `weights` are in PyTorch's order: output, input, row, column.
    pub fn new(weights: &[f32], bias: Vec<f32>, side: usize, stride: usize) -> Self {
        let (outputs, taps) = (bias.len(), side * side);
        let inputs = weights.len() / outputs / taps;
        let mut reorder = |output: usize, row: &mut [f32]| {
            let filter = &weights[output * row.len()..][..row.len()];
            for (tap, cell) in row.chunks_exact_mut(inputs).enumerate() {
                cell.iter_mut().zip(filter.chunks_exact(taps)).for_each(|(to, taps)| *to = taps[tap]);
            }
        };
        let filters = match (side, stride) {
            (3, 1) if Winograd::suits([outputs, inputs]) => {
                Filters::Winograd(Winograd::new(weights, [outputs, inputs]))
            }
            _ => Filters::Direct(Packed::new([outputs, taps * inputs], &mut reorder)),
        };
        Self { side, stride, filters, bias }
    }

    /// A `residual` is the result of another convolution.
    pub fn forward(&self, x: &FeatureMap, residual: Option<&FeatureMap>, rectifies: bool) -> FeatureMap {
        let shape = [x.shape[0].div_ceil(self.stride), x.shape[1].div_ceil(self.stride), self.bias.len()];
        let residual = residual.map(|map| match &map.cells {
            Cells::Rounded(rows) if map.shape == shape => rows,
            _ => panic!("a residual must be a convolution's, of the shape {shape:?}"),
        });
        let finish = |row: usize, sums: &mut [f32], stride: usize| {
            self.finish(&mut sums[..shape[1] * stride], stride, residual.map(|rows| &rows[row]), rectifies)
        };
        let rows = match &self.filters {
            Filters::Direct(filters) => {
                let of_row = |(lines, sums): &mut (Vec<f32>, Vec<f32>), row: usize| {
                    let sums = match &x.cells {
                        Cells::Rounded(rows) if (self.side, self.stride) == (1, 1) => filters.product(&rows[row], sums),
                        _ => filters.product(&self.windows(x, row, lines), sums),
                    };
                    finish(row, sums, filters.stride())
                };
                (0..shape[0]).into_par_iter().map_init(Default::default, of_row).collect()
            }
            Filters::Winograd(filters) => {
                let of_band = |scratch: &mut winograd::Scratch, top: usize| {
                    let lines = (top..shape[0]).zip(filters.band(x, top, scratch));
                    Vec::from_iter(lines.map(|(row, sums)| finish(row, sums, shape[2])))
                };
                let bands = (0..shape[0]).into_par_iter().step_by(winograd::TILE);
                bands.map_init(Default::default, of_band).flatten_iter().collect()
            }
        };
        FeatureMap { shape, cells: Cells::Rounded(rows) }
    }

    /// The window of each cell in a `row` of the result.
    fn windows(&self, x: &FeatureMap, row: usize, lines: &mut Vec<f32>) -> Rounded {
        let (side, stride, [_, columns, channels]) = (self.side, self.stride, x.shape);
        let length = x.padded_lines((row * stride, side), (side / 2, columns + side), lines);
        // The zeros after a window make it quicker to round.
        let (width, count) = ((side * side * channels).next_multiple_of(LANES), columns.div_ceil(stride));
        let (mut rounded, mut windows) = (Rounded::new(width, count), vec![0.0; WINDOWS * width]);
        for places in pieces(count, WINDOWS) {
            for (place, window) in places.clone().zip(windows.chunks_exact_mut(width)) {
                for (part, line) in window.chunks_exact_mut(side * channels).zip(lines.chunks_exact(length)) {
                    part.copy_from_slice(&line[place * stride * channels..][..side * channels]);
                }
            }
            rounded.extend(&windows[..places.len() * width], width, width);
        }
        rounded
    }

    /// The cells of `sums` are `stride` apart.
    fn finish(&self, sums: &mut [f32], stride: usize, residual: Option<&Rounded>, rectifies: bool) -> Rounded {
        let floor = if rectifies { 0.0 } else { f32::MIN };
        vectorised(
            #[inline(always)]
            || {
                for (column, cell) in sums.chunks_exact_mut(stride).enumerate() {
                    if let Some((integers, step)) = residual.map(|cells| cells.row(column)) {
                        for (sum, &integer) in cell.iter_mut().zip(integers) {
                            *sum = f32::from(integer).mul_add(step, *sum);
                        }
                    }
                    for (sum, bias) in cell.iter_mut().zip(&self.bias) {
                        *sum = if *sum + bias < floor { floor } else { *sum + bias };
                    }
                }
            },
        );
        Rounded::of(sums, self.bias.len(), stride)
    }
}
