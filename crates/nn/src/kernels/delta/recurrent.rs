//! The rule as it is written, on the CPU. The columns of a state do not mix, so a strip of them stays in the first
//! cache for all the tokens. That takes fewer operations than chunks do.

use std::ops::Range;

use burn::tensor::Tensor;
use rayon::prelude::*;

use crate::kernels::Runs;
use crate::kernels::autodiff::with_backward;
use crate::kernels::host::{Host, pieces, side_by_side};
use crate::kernels::lanes::{dot, to_eight, total, total_of_eight, vectorised};
use crate::kernels::matmul::MatrixView;

const STRIP: usize = 32;

/// The backward pass keeps a state for every so many tokens, and works out those between again.
const REPLAY: usize = 16;

type Lanes = [f32; STRIP];

pub(super) fn run(inputs: [Tensor<2>; 5], state: Tensor<2>, runs: &Runs) -> (Tensor<2>, Tensor<2>) {
    let rule = RecurrentRule { inputs: inputs.each_ref().map(Host::of), start: Host::of(&state), runs: runs.clone() };
    let [output, state] = rule.forward();
    (with_backward(inputs, output, move |upstream| rule.backward(&Host::of(&upstream))), state)
}

struct RecurrentRule {
    inputs: [Host; 5],
    start: Host,
    runs: Runs,
}

impl RecurrentRule {
    fn forward(&self) -> [Tensor<2>; 2] {
        let ([tokens, heads], [state_rows, width]) = (self.inputs[3].shape(), self.start.shape());
        let of_head = |head| {
            let (mut output, mut last) = (vec![0.0; tokens * width], vec![0.0; state_rows / heads * width]);
            for strip in self.strips(head) {
                let mut state = strip.start();
                strip.advance(&mut state, 0..self.runs.trunk, &mut output);
                for branch in &self.runs.branches {
                    strip.advance(&mut state.clone(), branch.clone(), &mut output);
                }
                state.iter().enumerate().for_each(|(row, lanes)| strip.store(lanes, &mut last, row));
            }
            (output, last)
        };
        let (outputs, states): (Vec<_>, Vec<_>) = (0..heads).into_par_iter().map(of_head).unzip();
        [side_by_side(outputs.iter().collect(), tokens, 1), Host::new(states.concat(), [state_rows, width]).tensor()]
    }

    fn backward(&self, upstream: &Host) -> [Tensor<2>; 5] {
        let ([tokens, heads], [state_rows, width]) = (self.inputs[3].shape(), self.start.shape());
        let of_head = |head| {
            let mut found = [state_rows / heads, state_rows / heads, width, 1, 1].map(|size| vec![0.0; tokens * size]);
            let mut unused = vec![0.0; tokens * width];
            for strip in self.strips(head) {
                let upstream = upstream.view().columns(head * width..(head + 1) * width).columns(strip.columns.clone());
                let mut state = strip.start();
                let trunk = strip.checkpoints(&mut state, 0..self.runs.trunk, &mut unused);
                let mut of_trunk = vec![[0.0; STRIP]; state.len()];
                for branch in &self.runs.branches {
                    let mut of_state = vec![[0.0; STRIP]; state.len()];
                    let checkpoints = strip.checkpoints(&mut state.clone(), branch.clone(), &mut unused);
                    strip.retreat(checkpoints, &mut of_state, upstream, &mut found);
                    let parts = of_trunk.as_flattened_mut().iter_mut().zip(of_state.as_flattened());
                    parts.for_each(|(sum, part)| *sum += part);
                }
                strip.retreat(trunk, &mut of_trunk, upstream, &mut found);
            }
            found
        };
        let found: Vec<_> = (0..heads).into_par_iter().map(of_head).collect();
        let group = |input| if input < 2 { state_rows / self.inputs[1].shape()[1] } else { 1 };
        std::array::from_fn(|input| side_by_side(found.iter().map(|all| &all[input]).collect(), tokens, group(input)))
    }

    fn strips(&self, head: usize) -> impl Iterator<Item = Strip<'_>> {
        let (heads, [state_rows, width]) = (self.inputs[3].shape()[1], self.start.shape());
        let (depth, key_head) = (state_rows / heads, head * self.inputs[1].shape()[1] / state_rows);
        let part = |input: usize, at: usize, size: usize| self.inputs[input].view().columns(at * size..(at + 1) * size);
        let [queries, keys, values] = [part(0, key_head, depth), part(1, key_head, depth), part(2, head, width)];
        let [log_decay, strength] = [part(3, head, 1), part(4, head, 1)];
        let start = self.start.view().rows(head * depth..(head + 1) * depth);
        pieces(width, STRIP).map(move |columns| {
            let [values, start] = [values, start].map(|all| all.columns(columns.clone()));
            Strip { queries, keys, values, log_decay, strength, start, columns, width }
        })
    }
}

/// Some `columns` of one head, whose values are `width` wide.
struct Strip<'a> {
    queries: MatrixView<'a>,
    keys: MatrixView<'a>,
    values: MatrixView<'a>,
    log_decay: MatrixView<'a>,
    strength: MatrixView<'a>,
    start: MatrixView<'a>,
    columns: Range<usize>,
    width: usize,
}

/// Runs of tokens, each with the state before it.
type Checkpoints = Vec<(Range<usize>, Vec<Lanes>)>;

impl Strip<'_> {
    fn start(&self) -> Vec<Lanes> {
        (0..self.start.shape[0]).map(|row| padded(self.start.row(row))).collect()
    }

    #[inline(always)]
    fn store(&self, lanes: &Lanes, matrix: &mut [f32], row: usize) {
        matrix[row * self.width..][self.columns.clone()].copy_from_slice(&lanes[..self.columns.len()]);
    }

    fn advance(&self, state: &mut [Lanes], tokens: Range<usize>, output: &mut [f32]) {
        vectorised(
            #[inline(always)]
            || {
                for token in tokens {
                    self.store(&self.step(state, token).1, output, token);
                }
            },
        );
    }

    fn checkpoints(&self, state: &mut [Lanes], tokens: Range<usize>, output: &mut [f32]) -> Checkpoints {
        let checkpoint = |some: Range<usize>| {
            let (some, before) = (tokens.start + some.start..tokens.start + some.end, state.to_vec());
            self.advance(state, some.clone(), output);
            (some, before)
        };
        pieces(tokens.len(), REPLAY).map(checkpoint).collect()
    }

    /// Gives what the state held for the token's key before it decayed, and the output.
    #[inline(always)]
    fn step(&self, state: &mut [Lanes], token: usize) -> (Lanes, Lanes) {
        let (keys, decay) = (self.keys.row(token), self.log_decay.row(token)[0].exp());
        let mut recalled = [0.0; STRIP];
        for (row, &key) in state.iter().zip(keys) {
            recalled = scaled_sum(key, *row, recalled);
        }
        let written = scaled(self.strength.row(token)[0], scaled_sum(-decay, recalled, padded(self.values.row(token))));
        let mut output = [0.0; STRIP];
        for ((row, &key), &query) in state.iter_mut().zip(keys).zip(self.queries.row(token)) {
            *row = scaled_sum(key, written, scaled(decay, *row));
            output = scaled_sum(query, *row, output);
        }
        (recalled, output)
    }

    /// Takes `of_state` from the gradient of the state after the tokens to that of the state before them, and adds the
    /// gradients of the five inputs to `found`.
    fn retreat(
        &self,
        checkpoints: Checkpoints,
        of_state: &mut [Lanes],
        upstream: MatrixView,
        found: &mut [Vec<f32>; 5],
    ) {
        let depth = of_state.len();
        let (mut states, mut recalled) = (vec![[0.0; STRIP]; (REPLAY + 1) * depth], [[0.0; STRIP]; REPLAY]);
        let mut partial = vec![[0.0; 8]; 2 * depth];
        vectorised(
            #[inline(always)]
            || {
                for (tokens, before) in checkpoints.into_iter().rev() {
                    states[..depth].copy_from_slice(&before);
                    for (step, token) in tokens.clone().enumerate() {
                        states.copy_within(step * depth..(step + 1) * depth, (step + 1) * depth);
                        recalled[step] = self.step(&mut states[(step + 1) * depth..][..depth], token).0;
                    }
                    for (step, token) in tokens.enumerate().rev() {
                        let around = states[step * depth..][..2 * depth].split_at(depth);
                        let upstream = padded(upstream.row(token));
                        let rest = self.step_back(token, around, recalled[step], of_state, upstream, &mut partial);
                        for (found, partial) in found.iter_mut().zip(partial.chunks_exact(depth)) {
                            for (sum, &eight) in found[token * depth..].iter_mut().zip(partial) {
                                *sum += total_of_eight(eight);
                            }
                        }
                        self.store(&rest.0, &mut found[2], token);
                        found[3][token] += rest.1;
                        found[4][token] += rest.2;
                    }
                }
            },
        );
    }

    /// Leaves the gradients of the token's query and key in `partial`, as eight parts of each sum, and gives those of
    /// its value, its log decay and its strength.
    #[inline(always)]
    fn step_back(
        &self,
        token: usize,
        (before, after): (&[Lanes], &[Lanes]),
        recalled: Lanes,
        of_state: &mut [Lanes],
        upstream: Lanes,
        partial: &mut [[f32; 8]],
    ) -> (Lanes, f32, f32) {
        let (depth, decay, strength) =
            (of_state.len(), self.log_decay.row(token)[0].exp(), self.strength.row(token)[0]);
        let (queries, keys) = (self.queries.row(token), self.keys.row(token));
        let (of_query, of_key) = partial.split_at_mut(depth);
        let mut of_written = [0.0; STRIP];
        for row in 0..depth {
            let gradient = scaled_sum(queries[row], upstream, of_state[row]);
            of_written = scaled_sum(keys[row], gradient, of_written);
            (of_state[row], of_query[row]) = (gradient, to_eight(product_sum(after[row], upstream, [0.0; STRIP])));
        }
        let surprise = scaled_sum(-decay, recalled, padded(self.values.row(token)));
        let (written, of_recalled) = (scaled(strength, surprise), scaled(-decay * strength, of_written));
        let mut of_decay = [0.0; STRIP];
        for row in 0..depth {
            let (gradient, held) = (of_state[row], before[row]);
            of_key[row] = to_eight(product_sum(held, of_recalled, product_sum(gradient, written, [0.0; STRIP])));
            of_decay = product_sum(gradient, held, of_decay);
            of_state[row] = scaled_sum(keys[row], of_recalled, scaled(decay, gradient));
        }
        let of_log_decay = decay * total(of_decay) + dot(&of_recalled, &recalled);
        (scaled(strength, of_written), of_log_decay, dot(&of_written, &surprise))
    }
}

#[inline(always)]
fn padded(values: &[f32]) -> Lanes {
    let mut lanes = [0.0; STRIP];
    lanes[..values.len()].copy_from_slice(values);
    lanes
}

#[inline(always)]
fn scaled(factor: f32, mut lanes: Lanes) -> Lanes {
    for lane in &mut lanes {
        *lane *= factor;
    }
    lanes
}

/// `factor * lanes + sum`.
#[inline(always)]
fn scaled_sum(factor: f32, lanes: Lanes, sum: Lanes) -> Lanes {
    product_sum([factor; STRIP], lanes, sum)
}

#[inline(always)]
fn product_sum(left: Lanes, right: Lanes, mut sum: Lanes) -> Lanes {
    for lane in 0..STRIP {
        sum[lane] = left[lane].mul_add(right[lane], sum[lane]);
    }
    sum
}
