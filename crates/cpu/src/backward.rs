//! The product with a packed matrix from its other side, for gradients. The panels are transposed as they are needed.

use std::ops::Range;

use bytemuck::cast;
use rayon::prelude::*;

use crate::Packed;
use crate::blocks::{by_blocks, pieces};
use crate::lanes::{largest, vectorised};
use crate::rounded::{LENGTH, Rounded};
use crate::tile::{COLUMNS, Integer, PANELS, PanelLine, ROWS};

/// The outputs that are summed over at a time, with a factor of their own.
const SLAB: usize = 512;

/// The rows and columns of the result that one task computes. The weights are rearranged for each task.
const TASK: [usize; 2] = [128 * ROWS, 2 * PANELS * COLUMNS];

impl<W: Integer> Packed<W> {
    /// `upstream W`.
    pub fn backward(&self, upstream: &[f32]) -> Vec<f32> {
        let ([outputs, inputs], slabs) = (self.shape, Vec::from_iter(pieces(self.shape[0], SLAB)));
        let longest = self.column_lengths.get_or_init(|| slabs.iter().map(|slab| self.longest_column(slab)).collect());
        let round = |(slab, longest): (&Range<usize>, &f32)| {
            let (mut rounded, mut scaled) =
                (Rounded::new(slab.len().next_multiple_of(COLUMNS), upstream.len() / outputs), vec![0.0; slab.len()]);
            vectorised(
                #[inline(always)]
                || {
                    for row in upstream.chunks_exact(outputs) {
                        for ((scaled, value), step) in
                            scaled.iter_mut().zip(&row[slab.clone()]).zip(&self.steps[slab.clone()])
                        {
                            *scaled = value * step;
                        }
                        rounded.push_within(&scaled, LENGTH * LENGTH / longest.max(1.0));
                    }
                },
            );
            rounded
        };
        let rounded: Vec<_> = slabs.par_iter().zip(longest).map(round).collect();
        by_blocks([upstream.len() / outputs, inputs], TASK, |mut block| {
            let mut panels = Vec::from_iter(pieces(block.columns.len(), COLUMNS).map(|_| Vec::with_capacity(SLAB / 2)));
            for (slab, rounded) in slabs.iter().zip(&rounded) {
                vectorised(
                    #[inline(always)]
                    || self.transpose(block.columns.start, slab.clone(), &mut panels),
                );
                rounded.multiply(
                    block.rows.clone(),
                    &Vec::from_iter(panels.iter().map(Vec::as_slice)),
                    &[1.0; TASK[1]],
                    #[inline(always)]
                    |row, column, terms| match block.values[row][column..].first_chunk_mut::<COLUMNS>() {
                        Some(sums) => (0..COLUMNS).for_each(|lane| sums[lane] += terms[lane]),
                        None => block.values[row][column..].iter_mut().zip(terms).for_each(|(sum, term)| *sum += term),
                    },
                );
            }
        })
    }

    fn longest_column(&self, slab: &Range<usize>) -> f32 {
        let mut squares = vec![[0.0_f32; 2 * COLUMNS]; self.shape[1].div_ceil(2)];
        vectorised(
            #[inline(always)]
            || {
                for first in slab.clone().step_by(COLUMNS) {
                    for (squares, line) in squares.iter_mut().zip(self.panel(first)) {
                        for (square, whole) in squares.iter_mut().zip(line.widened()) {
                            *square += f32::from(whole) * f32::from(whole);
                        }
                    }
                }
            },
        );
        let sums = squares.iter().flat_map(|line| [0, 1].map(|input| line[input..].iter().step_by(2).sum()));
        largest(&Vec::from_iter(sums)).sqrt()
    }

    /// The panels of the transposed matrix from `input` on, with a line for each two of `outputs`.
    #[inline(always)]
    fn transpose(&self, input: usize, outputs: Range<usize>, panels: &mut [Vec<PanelLine<i16>>]) {
        panels.iter_mut().for_each(Vec::clear);
        for first in outputs.step_by(COLUMNS) {
            for (panel, lines) in panels.iter_mut().zip(self.panel(first)[input / 2..].chunks(SIDE)) {
                append_transposed(lines, panel);
            }
        }
    }
}

/// The lines that make a square.
const SIDE: usize = COLUMNS / 2;

/// A word holds two outputs by two inputs. The words are transposed, and then each in itself.
#[inline(always)]
fn append_transposed<W: Integer>(lines: &[PanelLine<W>], panel: &mut Vec<PanelLine<i16>>) {
    let mut words = [[0_u64; SIDE]; SIDE];
    for (words, line) in words.iter_mut().zip(lines) {
        *words = cast(line.widened());
    }
    let mut square = [0_u64; SIDE * SIDE];
    for (place, word) in square.iter_mut().enumerate() {
        *word = words[place % SIDE][place / SIDE];
    }
    // Seeing through both steps, the compiler would move one number at a time.
    for word in std::hint::black_box(&mut square) {
        let middle = (*word ^ (*word >> 16)) & 0xffff_0000;
        *word ^= middle | (middle << 16);
    }
    panel.extend(square.as_chunks::<SIDE>().0.iter().map(|&line| PanelLine(cast(line))));
}
