//! The gated delta rule, token by token, with each state in registers.
//!
//! A state is cut into *lines*, its columns or its rows, which do not mix. Cut into columns, it gives the outputs, and
//! its gradient `G` gives those of the values. The gradients of the queries and keys are sums along rows, so both are
//! run once more, cut into rows. No state is ever stored. With `e = v − decay · Sᵀk` the surprise, and `u = Gᵀk`:
//!
//! ```text
//! dv = strength · u       dq = S do       dk = strength · (G e − decay · S_before u)       dstrength = u · e
//! ```
//!
//! The gradient of a token's log decay is the sum of `do · o − dv · v` over itself and the tokens that follow from it.

mod scans;
mod staging;

use burn::tensor::Tensor;
use cubecl::features::Plane;
use cubecl::prelude::*;
use scans::{advance_lines, retreat_lines};
use staging::{Cut, HeadsLaunch, ScanPlan, StepsLaunch, UNITS};

use super::buffer::Buffer;
use super::launch::{cube, cubes, share, team_sum, teams};
use super::sums::sum_groups;
use crate::kernels::Runs;
use crate::kernels::autodiff::with_backward;

pub(in crate::kernels) fn delta_rule(inputs: [Tensor<2>; 5], state: Tensor<2>, runs: &Runs) -> (Tensor<2>, Tensor<2>) {
    let ([queries, keys, values, log_decay, strength], state) = (inputs.each_ref().map(Buffer::of), Buffer::of(&state));
    let (heads, starts) = (log_decay.shape()[1], runs.table.get(&keys, || runs.starts()));
    let [depth, width] = [state.shape()[0] / heads, state.shape()[1]];
    let rule = GpuDeltaRule { log_decay, strength, starts, trunk: runs.trunk, depth, width };
    let [surprise, output, last] = rule.advance(Cut::Columns, [&keys, &keys, &queries], &values, &state);
    let output = with_backward(inputs, output.clone().tensor(), move |upstream| {
        let upstream = Buffer::of(&upstream);
        let [of_written, _] = rule.retreat(Cut::Columns, [&queries, &keys, &keys], [&upstream; 3]);
        let [of_values, of_strength, terms] = rule.by_token([&of_written, &surprise, &values, &upstream, &output]);
        let [recalling, of_queries, _] = rule.advance(Cut::Rows, [&of_written, &surprise, &upstream], &keys, &state);
        let [writing, of_log_decay] =
            rule.retreat(Cut::Rows, [&upstream, &surprise, &of_written], [&queries, &keys, &terms]);
        let [of_queries, of_keys] = [of_queries, Buffer::of(&(writing.tensor() - recalling.tensor()))]
            .map(|of_heads| sum_groups(of_heads, heads * depth / keys.shape()[1], depth, keys.shape()));
        [of_queries, of_keys, of_values, of_log_decay, of_strength].map(Buffer::tensor)
    });
    (output, last.tensor())
}

struct GpuDeltaRule {
    log_decay: Buffer,
    strength: Buffer,
    starts: Buffer,
    trunk: usize,
    /// The rows and the columns of a head's state.
    depth: usize,
    width: usize,
}

impl GpuDeltaRule {
    /// See [`advance_lines`].
    fn advance(&self, cut: Cut, vectors: [&Buffer; 3], amounts: &Buffer, state: &Buffer) -> [Buffer; 3] {
        let (plan, [tokens, heads]) = (self.plan(cut), self.strength.shape());
        let last = if cut == Cut::Columns { state.shape() } else { [1, 1] };
        let results =
            [[tokens, heads * plan.lines], [tokens, heads * plan.lines], last].map(|shape| state.empty(shape));
        let [probes, directions, queries] = vectors.map(|all| self.heads(all, plan.length));
        let ([recalled, read, last], amounts) = (results.each_ref().map(Buffer::arg), self.heads(amounts, plan.lines));
        let (count, size) = (cubes(heads * plan.cubes()), CubeDim::new_1d(UNITS as u32));
        let (client, steps) = (state.client(), self.steps(plan));
        advance_lines::launch(
            client,
            count,
            size,
            steps,
            probes,
            directions,
            queries,
            amounts,
            state.arg(),
            recalled,
            read,
            last,
        );
        results
    }

    /// See [`retreat_lines`]. Cut into columns, it reads only the first of `numbers`, and gives only the first result.
    fn retreat(&self, cut: Cut, vectors: [&Buffer; 3], numbers: [&Buffer; 3]) -> [Buffer; 2] {
        let (plan, [tokens, heads]) = (self.plan(cut), self.strength.shape());
        let results = [[tokens, heads * plan.lines], [tokens, heads]].map(|shape| self.strength.empty(shape));
        let [queries, probes, directions] = vectors.map(|all| self.heads(all, plan.length));
        let [upstream, amounts] = [numbers[0], numbers[1]].map(|all| self.heads(all, plan.lines));
        let (count, size) = (cubes(heads * plan.cubes()), CubeDim::new_1d(UNITS as u32));
        let (client, steps, terms) = (self.strength.client(), self.steps(plan), numbers[2].arg());
        let [recalled, sums] = results.each_ref().map(Buffer::arg);
        retreat_lines::launch(
            client, count, size, steps, queries, probes, directions, upstream, amounts, terms, recalled, sums,
        );
        results
    }

    /// The gradients of the values and the strengths, and each token's term in those of the log decays.
    fn by_token(&self, inputs: [&Buffer; 5]) -> [Buffer; 3] {
        let (strength, (count, team)) = (&self.strength, teams([self.strength.elements(), self.width]));
        let results = [inputs[0].shape(), strength.shape(), strength.shape()].map(|shape| strength.empty(shape));
        let [of_written, surprise, values, upstream, output] = inputs.map(Buffer::arg);
        let tokens = TokenTermsLaunch::new(of_written, surprise, values, upstream, output, strength.arg());
        let [of_values, of_strength, terms] = results.each_ref().map(Buffer::arg);
        token_gradients::launch(strength.client(), count, cube(), tokens, of_values, of_strength, terms, team);
        results
    }

    fn plan(&self, cut: Cut) -> ScanPlan {
        let [lines, length] = if cut == Cut::Columns { [self.width, self.depth] } else { [self.depth, self.width] };
        let properties = self.strength.client().properties();
        let can_shuffle = properties.features.plane.contains(Plane::Ops);
        let most = if can_shuffle { properties.hardware.plane_size_min.min(8) as usize } else { 1 };
        ScanPlan { cut, lines, length, team: length.div_ceil(4).next_power_of_two().min(most) }
    }

    fn steps(&self, plan: ScanPlan) -> StepsLaunch {
        let [log_decay, strength, starts] = [&self.log_decay, &self.strength, &self.starts].map(Buffer::arg);
        StepsLaunch::new(log_decay, strength, starts, self.strength.shape()[1], self.trunk, plan)
    }

    fn heads(&self, all: &Buffer, width: usize) -> HeadsLaunch {
        HeadsLaunch::new(all.arg(), all.shape()[1], self.strength.shape()[1] * width / all.shape()[1])
    }
}

/// All but the last have a row for each head of each token.
#[derive(CubeType, CubeLaunch)]
struct TokenTerms {
    of_written: Box<[f32]>,
    surprise: Box<[f32]>,
    values: Box<[f32]>,
    upstream: Box<[f32]>,
    output: Box<[f32]>,
    strength: Box<[f32]>,
}

#[cube(launch)]
fn token_gradients(
    tokens: &TokenTerms,
    of_values: &mut [f32],
    of_strength: &mut [f32],
    terms: &mut [f32],
    #[comptime] team: usize,
) {
    let own = share(terms.len(), of_values.len() / terms.len(), team);
    let mut written = 0.0f32;
    let mut term = 0.0f32;
    for at in range_stepped(own.first, own.end, team) {
        let of_value = tokens.strength[own.row] * tokens.of_written[at];
        of_values[at] = of_value;
        written += tokens.of_written[at] * tokens.surprise[at];
        term += tokens.upstream[at] * tokens.output[at] - of_value * tokens.values[at];
    }
    let (written, term) = (team_sum(written, team), team_sum(term, team));
    if own.first == own.start && own.row < terms.len() {
        of_strength[own.row] = written;
        terms[own.row] = term;
    }
}
