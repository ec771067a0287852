//! The right side of a product: a matrix of weights, in the order in which a tile reads it.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;

use crate::blocks::{OutputBlock, by_unset_blocks};
use crate::lanes::vectorised;
use crate::rounded::{LENGTH, Rounded, round};
use crate::tile::{COLUMNS, Integer, PANELS, PanelLine, ROWS};

/// The rows and columns of the result that one task computes.
const TASK: [usize; 2] = [11 * ROWS, 4 * PANELS * COLUMNS];

/// A matrix `W` of `[outputs, inputs]`.
pub struct Packed<W> {
    pub shape: [usize; 2],
    /// A panel for each 16 outputs, with a line for each two inputs.
    lines: Vec<PanelLine<W>>,
    /// What one unit is worth in each row.
    pub(crate) steps: Vec<f32>,
    /// For the backward pass, once there is one.
    pub(crate) column_lengths: OnceLock<Vec<f32>>,
}

impl<W: Integer> Packed<W> {
    /// `read` fills in the row of each output, in turn.
    pub fn new(shape @ [outputs, inputs]: [usize; 2], read: &mut dyn FnMut(usize, &mut [f32])) -> Self {
        let (pairs, padded) = (inputs.div_ceil(2), outputs.next_multiple_of(COLUMNS));
        let (mut lines, mut steps) = (Vec::with_capacity(padded / COLUMNS * pairs), vec![0.0; padded]);
        let (mut row, mut rounded) = (vec![0.0; inputs], vec![[0; 2]; pairs]);
        vectorised(
            #[inline(always)]
            || {
                for (output, step) in steps[..outputs].iter_mut().enumerate() {
                    lines.resize((output / COLUMNS + 1) * pairs, PanelLine([[W::zeroed(); 2]; COLUMNS]));
                    read(output, &mut row);
                    *step = round(&row, W::MAX, LENGTH, &mut rounded);
                    for (line, pair) in lines[output / COLUMNS * pairs..].iter_mut().zip(&rounded) {
                        line.0[output % COLUMNS] = [W::truncate(pair[0]), W::truncate(pair[1])];
                    }
                }
            },
        );
        Self { shape, lines, steps, column_lengths: OnceLock::new() }
    }

    /// `xWᵀ + bias`, row by row.
    pub fn forward(&self, x: &[f32], bias: &[f32]) -> Vec<f32> {
        let [outputs, inputs] = self.shape;
        let bands: Vec<_> = x.par_chunks(TASK[0] * inputs).map(|band| Rounded::of(band, inputs, inputs)).collect();
        let fill = |OutputBlock { rows, columns, mut values }: OutputBlock<MaybeUninit<f32>>| {
            let bias = &bias[columns.clone()];
            bands[rows.start / TASK[0]].multiply(
                0..rows.len(),
                &self.panels(columns.clone()),
                &self.steps[columns.start..],
                #[inline(always)]
                |row, column, terms| match (
                    values[row][column..].first_chunk_mut::<COLUMNS>(),
                    bias[column..].first_chunk::<COLUMNS>(),
                ) {
                    (Some(to), Some(&bias)) => {
                        (0..COLUMNS).for_each(|lane| _ = to[lane].write(terms[lane] + bias[lane]))
                    }
                    _ => (column..bias.len()).for_each(|at| _ = values[row][at].write(terms[at - column] + bias[at])),
                },
            );
        };
        // One row is too little work to share out coarsely.
        let task = [TASK[0], if x.len() == inputs { PANELS * COLUMNS } else { TASK[1] }];
        // SAFETY: the panels cover a block's columns, and `multiply` gives each of them with each row.
        unsafe { by_unset_blocks([x.len() / inputs, outputs], task, fill) }
    }

    /// The length of a row of [`Self::product`], which is of whole panels.
    pub(crate) fn stride(&self) -> usize {
        self.steps.len()
    }

    /// Puts `xWᵀ` at the start of `product`, which grows to hold it. It keeps to one thread.
    pub(crate) fn product<'a>(&self, x: &Rounded, product: &'a mut Vec<f32>) -> &'a mut [f32] {
        let stride = self.stride();
        product.resize(product.len().max(x.len() * stride), 0.0);
        let product = &mut product[..x.len() * stride];
        let lines = product.as_chunks_mut().0;
        x.multiply(
            0..x.len(),
            &self.panels(0..self.shape[0]),
            &self.steps,
            #[inline(always)]
            move |row, column, terms| lines[(row * stride + column) / COLUMNS] = terms,
        );
        product
    }

    fn panels(&self, outputs: Range<usize>) -> Vec<&[PanelLine<W>]> {
        outputs.step_by(COLUMNS).map(|output| self.panel(output)).collect()
    }

    /// The panel that starts at `output`.
    pub(crate) fn panel(&self, output: usize) -> &[PanelLine<W>] {
        let pairs = self.shape[1].div_ceil(2);
        &self.lines[output / COLUMNS * pairs..][..pairs]
    }
}
