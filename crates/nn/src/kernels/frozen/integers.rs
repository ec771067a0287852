//! 16-bit integer products, which x86 processors have done at twice the rate of f32 since AVX2.
//!
//! Each row of the weights and of the input is scaled by its own factor and rounded. The factors keep the product of
//! any two rows' lengths under 2^31, so by the Cauchy-Schwarz inequality no sum overflows. Rounding then moves a row of
//! `n` values by about `√n / 160,000` of its length, where bf16 moves any row by about 1/600.

use std::ops::Range;

use burn::tensor::Tensor;
use bytemuck::cast;
use rayon::prelude::*;

use super::tile::{COLUMNS, Integer, PANELS, PanelLine, Panels, ROWS, is_wide, tile};
use super::{LoadedMatrix, bias_values};
use crate::kernels::StoredTensor;
use crate::kernels::host::{Host, OutputBlock, pieces};
use crate::kernels::lanes::{ROUNDER, largest, sum_pairs, vectorised};
use crate::kernels::matmul::MatrixView;

/// The most length that a row of weights is given. Its square is a little under 2^31.
const LENGTH: f32 = 46_000.0;

/// The outputs that the backward pass sums over at a time, with a factor of their own.
const SLAB: usize = 512;

/// The rows and columns of the result that one task computes. The backward pass rearranges the weights for each task.
const FORWARD_TASK: [usize; 2] = [42 * ROWS, PANELS * COLUMNS];
const BACKWARD_TASK: [usize; 2] = [128 * ROWS, 2 * PANELS * COLUMNS];

pub(super) struct Integers<W> {
    shape: [usize; 2],
    /// A panel for each 16 outputs, with a line for each two inputs.
    lines: Vec<PanelLine<W>>,
    /// What one unit is worth in each row.
    steps: Vec<f32>,
    /// For each slab, the length of its longest column.
    column_lengths: Vec<f32>,
}

impl<W: Integer> Integers<W> {
    pub fn new(stored: &StoredTensor) -> Self {
        let [outputs, inputs] = [stored.shape[0], stored.shape[1]];
        let (pairs, padded) = (inputs.div_ceil(2), outputs.next_multiple_of(COLUMNS));
        let (mut lines, mut steps) = (Vec::with_capacity(padded / COLUMNS * pairs), vec![0.0; padded]);
        let (mut row, mut rounded) = (vec![0.0; inputs], vec![[0; 2]; COLUMNS * pairs]);
        let mut pack = |slab: Range<usize>| {
            let mut squares = vec![0.0_f32; inputs];
            vectorised(
                #[inline(always)]
                || {
                    for first in slab.clone().step_by(COLUMNS) {
                        rounded.fill([0; 2]);
                        for (output, rounded) in (first..outputs).zip(rounded.chunks_exact_mut(pairs)) {
                            stored.widen(output * inputs, &mut row);
                            steps[output] = round(&row, W::MAX, LENGTH, rounded);
                            for (square, &whole) in squares.iter_mut().zip(rounded.as_flattened()) {
                                *square += f32::from(whole) * f32::from(whole);
                            }
                        }
                        let pair = |column: usize, pair: usize| rounded[column * pairs + pair].map(W::truncate);
                        lines.extend((0..pairs).map(|at| PanelLine(std::array::from_fn(|column| pair(column, at)))));
                    }
                },
            );
            stored.release(slab.start * inputs..slab.end * inputs);
            largest(&squares).sqrt()
        };
        let column_lengths = pieces(outputs, SLAB).map(&mut pack).collect();
        Self { shape: [outputs, inputs], lines, steps, column_lengths }
    }

    /// The panel that starts at `output`.
    fn panel(&self, output: usize) -> &[PanelLine<W>] {
        let pairs = self.shape[1].div_ceil(2);
        &self.lines[output / COLUMNS * pairs..][..pairs]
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

impl<W: Integer> LoadedMatrix for Integers<W> {
    fn forward(&self, x: Tensor<2>, bias: Option<&Tensor<2>>) -> Tensor<2> {
        let (x, bias) = (Host::of(&x), bias_values(bias, self.shape[0]));
        let (shape, bias) = ([x.shape()[0], self.shape[0]], bias.values());
        let x = Rounded::new(x.view(), None, self.shape[1].div_ceil(2), LENGTH);
        let product = Host::by_blocks(shape, FORWARD_TASK, |mut block| {
            block.values.iter_mut().for_each(|row| row.copy_from_slice(&bias[block.columns.clone()]));
            let panels: Vec<_> = block.columns.clone().step_by(COLUMNS).map(|output| self.panel(output)).collect();
            x.add_product(&panels, &self.steps[block.columns.start..], &mut block);
        });
        product.tensor()
    }

    fn backward(&self, upstream: Tensor<2>) -> Tensor<2> {
        let upstream = Host::of(&upstream);
        let slabs: Vec<_> = pieces(self.shape[0], SLAB).collect();
        let round = |(slab, longest): (&Range<usize>, &f32)| {
            let (pairs, length) = (slab.len().next_multiple_of(COLUMNS) / 2, LENGTH * LENGTH / longest.max(1.0));
            Rounded::new(upstream.view().columns(slab.clone()), Some(&self.steps[slab.clone()]), pairs, length)
        };
        let rounded: Vec<_> = slabs.par_iter().zip(&self.column_lengths).map(round).collect();
        let product = Host::by_blocks([upstream.shape()[0], self.shape[1]], BACKWARD_TASK, |mut block| {
            let mut panels: Vec<_> =
                pieces(block.columns.len(), COLUMNS).map(|_| Vec::with_capacity(SLAB / 2)).collect();
            for (slab, rounded) in slabs.iter().zip(&rounded) {
                vectorised(
                    #[inline(always)]
                    || self.transpose(block.columns.start, slab.clone(), &mut panels),
                );
                let panels: Vec<_> = panels.iter().map(Vec::as_slice).collect();
                rounded.add_product(&panels, &[1.0; BACKWARD_TASK[1]], &mut block);
            }
        });
        product.tensor()
    }
}

/// The left side of a product.
struct Rounded {
    pairs: usize,
    values: Vec<[i16; 2]>,
    steps: Vec<f32>,
}

impl Rounded {
    /// Rounds the rows of `x`, whose columns are first multiplied by any `factors`, to `pairs` pairs and `length`.
    fn new(x: MatrixView, factors: Option<&[f32]>, pairs: usize, length: f32) -> Self {
        const TASK: usize = 16;
        let (mut values, mut steps) = (vec![[0; 2]; x.shape[0] * pairs], vec![0.0; x.shape[0]]);
        let tasks = values.par_chunks_mut(TASK * pairs).zip(steps.par_chunks_mut(TASK)).enumerate();
        tasks.for_each(|(task, (values, steps))| {
            let mut scaled = Vec::new();
            vectorised(
                #[inline(always)]
                || {
                    for (row, (values, step)) in values.chunks_exact_mut(pairs).zip(steps).enumerate() {
                        let mut row = x.row(task * TASK + row);
                        if let Some(factors) = factors {
                            scaled.resize(row.len(), 0.0);
                            for ((scaled, value), factor) in scaled.iter_mut().zip(row).zip(factors) {
                                *scaled = value * factor;
                            }
                            row = &scaled;
                        }
                        *step = round(row, i16::MAX.into(), length, values);
                    }
                },
            );
        });
        Self { pairs, values, steps }
    }

    /// Adds to `block` the product of its rows with `panels`, whose columns have the units `steps`.
    fn add_product<W: Integer>(&self, panels: &[&[PanelLine<W>]], steps: &[f32], block: &mut OutputBlock) {
        let (groups, rest) = if is_wide() { panels.as_chunks::<PANELS>() } else { (&[][..], panels) };
        for (column, &group) in (0..).step_by(PANELS * COLUMNS).zip(groups) {
            self.add_columns(group, steps, block, column);
        }
        for (column, &panel) in (groups.len() * PANELS * COLUMNS..).step_by(COLUMNS).zip(rest) {
            self.add_columns([panel], steps, block, column);
        }
    }

    fn add_columns<W: Integer, const P: usize>(
        &self,
        panels: Panels<W, P>,
        steps: &[f32],
        block: &mut OutputBlock,
        column: usize,
    ) {
        vectorised(
            #[inline(always)]
            || {
                for (first, sums) in block.rows.clone().step_by(ROWS).zip(block.values.chunks_mut(ROWS)) {
                    match sums.len() {
                        1 => self.add_tile::<W, 1, P>(first, panels, steps, sums, column),
                        2 => self.add_tile::<W, 2, P>(first, panels, steps, sums, column),
                        3 => self.add_tile::<W, 3, P>(first, panels, steps, sums, column),
                        4 => self.add_tile::<W, 4, P>(first, panels, steps, sums, column),
                        5 => self.add_tile::<W, 5, P>(first, panels, steps, sums, column),
                        _ => self.add_tile::<W, ROWS, P>(first, panels, steps, sums, column),
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn add_tile<W: Integer, const R: usize, const P: usize>(
        &self,
        first: usize,
        panels: Panels<W, P>,
        steps: &[f32],
        sums: &mut [&mut [f32]],
        column: usize,
    ) {
        let products = tile::<W, R, P>(std::array::from_fn(|row| &self.values[(first + row) * self.pairs..]), panels);
        for (column, products) in (column..).step_by(COLUMNS).zip(&products) {
            let steps: &[f32; COLUMNS] = steps[column..].first_chunk().expect("the steps fill whole panels");
            for ((sums, products), row_step) in sums.iter_mut().zip(products).zip(&self.steps[first..]) {
                let mut terms = [0.0; COLUMNS];
                for lane in 0..COLUMNS {
                    terms[lane] = products[lane] as f32 * steps[lane] * row_step;
                }
                match sums[column..].first_chunk_mut::<COLUMNS>() {
                    Some(sums) => (0..COLUMNS).for_each(|lane| sums[lane] += terms[lane]),
                    None => sums[column..].iter_mut().zip(terms).for_each(|(sum, term)| *sum += term),
                }
            }
        }
    }
}

/// Rounds `row` to integers up to `most` in size, whose length as a vector is at most `length`, and gives what one
/// unit is worth. That is not finite if an element is not.
#[inline(always)]
fn round(row: &[f32], most: f32, length: f32, rounded: &mut [[i16; 2]]) -> f32 {
    let mut peak = 0;
    for value in row {
        peak = peak.max(value.abs().to_bits());
    }
    let peak = f32::from_bits(peak);
    if peak < 1e-32 {
        return 0.0;
    }
    // Relative to the peak, no square overflows and none that matters vanishes.
    let relative = peak.recip();
    let own_length = sum_pairs(row, row, |value, _| (value * relative) * (value * relative)).sqrt();
    let room = length - (row.len() as f32).sqrt() / 2.0;
    let gain = relative * most.min(room / own_length);
    for (rounded, value) in rounded.as_flattened_mut().iter_mut().zip(row) {
        *rounded = (value * gain + ROUNDER).to_bits() as i16;
    }
    if peak.is_finite() { gain.recip() } else { f32::NAN }
}
