//! What passes between the layers of a convolutional network. In 16 bits, it costs half the trips to memory.

use rayon::prelude::*;

use crate::lanes::vectorised;
use crate::rounded::Rounded;

pub struct FeatureMap {
    /// Rows, columns and channels.
    pub shape: [usize; 3],
    pub(crate) cells: Cells,
}

pub(crate) enum Cells {
    Floats(Vec<f32>),
    /// One for each row of the map.
    Rounded(Vec<Rounded>),
}

impl FeatureMap {
    pub fn new(values: Vec<f32>, shape: [usize; 3]) -> Self {
        Self { shape, cells: Cells::Floats(values) }
    }

    pub fn values(&self) -> Vec<f32> {
        let [rows, columns, channels] = self.shape;
        let mut values = vec![0.0; rows * columns * channels];
        values.par_chunks_mut(columns * channels).enumerate().for_each(|(row, line)| self.read(row, line));
        values
    }

    /// The greatest of each channel in windows of an odd `side`. No value may be negative.
    pub fn max_pool(&self, side: usize, stride: usize) -> Self {
        let ([rows, columns, channels], mut shape) = (self.shape, self.shape);
        (shape[0], shape[1]) = (rows.div_ceil(stride), columns.div_ceil(stride));
        let pool = |lines: &mut Vec<f32>, row: usize| {
            let length = self.padded_lines((row * stride, side), (side / 2, columns + side + stride), lines);
            let (most, others) = lines.split_at_mut(length);
            let mut across = most.to_vec();
            vectorised(
                #[inline(always)]
                || {
                    for line in others.chunks_exact(length) {
                        raise(&mut across, line);
                    }
                    most.copy_from_slice(&across);
                    for tap in 1..side {
                        raise(most, &across[tap * channels..]);
                    }
                },
            );
            Rounded::of(&most[..shape[1] * stride * channels], channels, stride * channels)
        };
        Self { shape, cells: Cells::Rounded((0..shape[0]).into_par_iter().map_init(Vec::new, pool).collect()) }
    }

    /// Fills `lines` with `count` rows from `top` on, each of `columns` cells, of the map with a `margin` of zeros above
    /// and to its left. Gives the length of a line.
    pub(crate) fn padded_lines(
        &self,
        (top, count): (usize, usize),
        (margin, columns): (usize, usize),
        lines: &mut Vec<f32>,
    ) -> usize {
        let [rows, own_columns, channels] = self.shape;
        lines.resize(count * columns * channels, 0.0);
        for (row, line) in (top..).zip(lines.chunks_exact_mut(columns * channels)) {
            let (before, rest) = line.split_at_mut(margin * channels);
            let (own, after) = rest.split_at_mut(own_columns * channels);
            before.fill(0.0);
            after.fill(0.0);
            match row.checked_sub(margin).filter(|&row| row < rows) {
                Some(row) => self.read(row, own),
                None => own.fill(0.0),
            }
        }
        columns * channels
    }

    fn read(&self, row: usize, line: &mut [f32]) {
        match &self.cells {
            Cells::Floats(values) => line.copy_from_slice(&values[row * line.len()..][..line.len()]),
            Cells::Rounded(rows) => vectorised(
                #[inline(always)]
                || {
                    for (column, cell) in line.chunks_exact_mut(self.shape[2]).enumerate() {
                        let (integers, step) = rows[row].row(column);
                        for (value, &integer) in cell.iter_mut().zip(integers) {
                            *value = f32::from(integer) * step;
                        }
                    }
                },
            ),
        }
    }
}

#[inline(always)]
fn raise(most: &mut [f32], values: &[f32]) {
    for (most, &value) in most.iter_mut().zip(values) {
        *most = if value > *most { value } else { *most };
    }
}
