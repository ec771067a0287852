//! The left side of a product: rows of integers, each with its own unit.

use std::ops::Range;

use crate::lanes::{LANES, ROUNDER, total, vectorised};
use crate::tile::{COLUMNS, Integer, PANELS, PanelLine, Panels, ROWS, is_wide, tile};

/// The most length that a row is given. Its square is a little under 2^31.
pub const LENGTH: f32 = 46_000.0;

pub struct Rounded {
    pairs: usize,
    values: Vec<[i16; 2]>,
    /// What one unit is worth in each row.
    steps: Vec<f32>,
}

impl Rounded {
    /// With room for so many `rows`, and none yet.
    pub fn new(width: usize, rows: usize) -> Self {
        let pairs = width.div_ceil(2);
        Self { pairs, values: vec![[0; 2]; rows * pairs], steps: Vec::with_capacity(rows) }
    }

    /// Rounds the first `width` of each `stride` values.
    pub fn of(values: &[f32], width: usize, stride: usize) -> Self {
        let mut rounded = Self::new(width, values.len().div_ceil(stride));
        rounded.extend(values, width, stride);
        rounded
    }

    /// Adds such rows. Several are measured before any is rounded, so that their roots and quotients overlap.
    pub fn extend(&mut self, values: &[f32], width: usize, stride: usize) {
        let (room, together) = (room(LENGTH, width), (4096 / width).clamp(1, 32));
        vectorised(
            #[inline(always)]
            || {
                for rows in values.chunks(together * stride) {
                    let first = self.steps.len();
                    for row in rows.chunks(stride) {
                        self.steps.push(step(&row[..width], i16::MAX.into(), room));
                    }
                    let targets = self.values[first * self.pairs..].chunks_exact_mut(self.pairs);
                    for ((row, &step), rounded) in rows.chunks(stride).zip(&self.steps[first..]).zip(targets) {
                        divide(&row[..width], step, rounded);
                    }
                }
            },
        );
    }

    pub fn len(&self) -> usize {
        self.steps.len()
    }

    #[inline(always)]
    pub fn push_within(&mut self, row: &[f32], length: f32) {
        let rounded = &mut self.values[self.steps.len() * self.pairs..][..self.pairs];
        self.steps.push(round(row, i16::MAX.into(), length, rounded));
    }

    /// For a row of shares from 0 to 1, whose `length` is known.
    #[inline(always)]
    pub fn push_shares(&mut self, row: &[f32], length: f32) {
        let step = (length / room(LENGTH, row.len())).max(1.0 / f32::from(i16::MAX));
        divide(row, step, &mut self.values[self.steps.len() * self.pairs..][..self.pairs]);
        self.steps.push(step);
    }

    /// A row's integers, and their unit.
    #[inline(always)]
    pub fn row(&self, row: usize) -> (&[i16], f32) {
        (self.values[row * self.pairs..][..self.pairs].as_flattened(), self.steps[row])
    }

    /// Multiplies `rows` by `panels`, whose columns have the units `steps`. `finish` gets every result once: its row
    /// and first column, counted from these, and the values of a panel's width. It must be `#[inline(always)]`.
    pub fn multiply<W: Integer>(
        &self,
        rows: Range<usize>,
        panels: &[&[PanelLine<W>]],
        steps: &[f32],
        mut finish: impl FnMut(usize, usize, [f32; COLUMNS]),
    ) {
        let (groups, rest) = if is_wide() { panels.as_chunks::<PANELS>() } else { (&[][..], panels) };
        for (column, &group) in (0..).step_by(PANELS * COLUMNS).zip(groups) {
            self.multiply_columns(rows.clone(), (group, column), steps, &mut finish);
        }
        for (column, &panel) in (groups.len() * PANELS * COLUMNS..).step_by(COLUMNS).zip(rest) {
            self.multiply_columns(rows.clone(), ([panel], column), steps, &mut finish);
        }
    }

    fn multiply_columns<W: Integer, const P: usize>(
        &self,
        rows: Range<usize>,
        (panels, column): (Panels<W, P>, usize),
        steps: &[f32],
        finish: &mut impl FnMut(usize, usize, [f32; COLUMNS]),
    ) {
        let steps: [[f32; COLUMNS]; P] = *steps[column..].as_chunks().0.first_chunk().expect("steps fill whole panels");
        vectorised(
            #[inline(always)]
            || {
                let (all, whole) = (rows.start, rows.end - rows.len() % ROWS);
                self.tiles::<W, ROWS, P>(all..whole, panels, &steps, [0, column], finish);
                let (rest, place) = (whole..rows.end, [whole - all, column]);
                match rest.len() {
                    1 => self.tiles::<W, 1, P>(rest, panels, &steps, place, finish),
                    2 => self.tiles::<W, 2, P>(rest, panels, &steps, place, finish),
                    3 => self.tiles::<W, 3, P>(rest, panels, &steps, place, finish),
                    4 => self.tiles::<W, 4, P>(rest, panels, &steps, place, finish),
                    5 => self.tiles::<W, 5, P>(rest, panels, &steps, place, finish),
                    _ => (),
                }
            },
        );
    }

    #[inline(always)]
    fn tiles<W: Integer, const R: usize, const P: usize>(
        &self,
        rows: Range<usize>,
        panels: Panels<W, P>,
        steps: &[[f32; COLUMNS]; P],
        [top, left]: [usize; 2],
        finish: &mut impl FnMut(usize, usize, [f32; COLUMNS]),
    ) {
        let (mut sums, mut values) = ([[[0; COLUMNS]; R]; P], &self.values[rows.start * self.pairs..]);
        for (number, row_steps) in self.steps[rows].as_chunks::<R>().0.iter().enumerate() {
            let mut rows = [values; R];
            for row in &mut rows {
                (*row, values) = values.split_at(self.pairs);
            }
            tile::<W, R, P>(&rows, panels, &mut sums);
            for panel in 0..P {
                for (row, row_step) in row_steps.iter().enumerate() {
                    let mut terms = [0.0; COLUMNS];
                    for lane in 0..COLUMNS {
                        terms[lane] = sums[panel][row][lane] as f32 * steps[panel][lane] * row_step;
                    }
                    finish(top + number * R + row, left + panel * COLUMNS, terms);
                }
            }
        }
    }
}

/// Rounds `row` to integers up to `most` in size, whose length as a vector is at most `length`, and gives what one
/// unit is worth. That is not finite if an element is not.
#[inline(always)]
pub fn round(row: &[f32], most: f32, length: f32, rounded: &mut [[i16; 2]]) -> f32 {
    let step = step(row, most, room(length, row.len()));
    divide(row, step, rounded);
    step
}

/// The length that a row of `width` may have, so that it has at most `length` once it is rounded.
#[inline(always)]
fn room(length: f32, width: usize) -> f32 {
    length - (width as f32).sqrt() / 2.0
}

/// The least unit in which `row` is up to `most` in size, and up to `room` in length.
#[inline(always)]
fn step(row: &[f32], most: f32, room: f32) -> f32 {
    let (peak, squares) = peak_and_squares(row, 1.0);
    let length = match peak {
        1e-12..1e12 => squares.sqrt(),
        ..1e-32 => return 0.0,
        // Relative to the peak, no square overflows and none that matters vanishes.
        ..f32::INFINITY => peak * peak_and_squares(row, peak.recip()).1.sqrt(),
        _ => return f32::NAN,
    };
    (peak * most.recip()).max(length * room.recip())
}

#[inline(always)]
fn divide(row: &[f32], step: f32, rounded: &mut [[i16; 2]]) {
    let gain = if step > 0.0 { step.recip() } else { 0.0 };
    for (rounded, value) in rounded.as_flattened_mut().iter_mut().zip(row) {
        let whole = value.mul_add(gain, ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()).cast_signed();
        *rounded = whole.clamp(i16::MIN.into(), i16::MAX.into()) as i16;
    }
}

/// The greatest size in `row`, and the sum of its squares after it is scaled by `factor`.
#[inline(always)]
fn peak_and_squares(row: &[f32], factor: f32) -> (f32, f32) {
    let (mut peak, mut squares, (chunks, rest)) = (0, [0.0; LANES], row.as_chunks::<LANES>());
    for value in row {
        peak = peak.max(value.abs().to_bits());
    }
    for chunk in chunks {
        for lane in 0..LANES {
            squares[lane] = (chunk[lane] * factor).mul_add(chunk[lane] * factor, squares[lane]);
        }
    }
    (f32::from_bits(peak), rest.iter().fold(total(squares), |sum, value| sum + (value * factor).powi(2)))
}
