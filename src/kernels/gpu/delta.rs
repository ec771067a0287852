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

use burn::tensor::Tensor;
use cubecl::features::Plane;
use cubecl::prelude::*;

use super::buffer::Buffer;
use super::copy::sum_groups;
use super::launch::{cube, cubes, share, team_sum, teams};
use super::matmul::Four;
use crate::kernels::Runs;
use crate::kernels::autodiff::with_backward;

const UNITS: usize = 128;

/// The floats that a cube reads ahead, which leave a margin in the 32 KiB of shared memory that any GPU has.
const STAGED: usize = 7000;

pub(in crate::kernels) fn delta_rule(inputs: [Tensor<2>; 5], state: Tensor<2>, runs: &Runs) -> (Tensor<2>, Tensor<2>) {
    let ([queries, keys, values, log_decay, strength], state) = (inputs.each_ref().map(Buffer::of), Buffer::of(&state));
    let (heads, starts) = (log_decay.shape()[1], runs.table.get(&keys, || runs.starts()));
    let [depth, width] = [state.shape()[0] / heads, state.shape()[1]];
    let rule = Rule { log_decay, strength, starts, trunk: runs.trunk, depth, width };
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Cut {
    Columns,
    Rows,
}

struct Rule {
    log_decay: Buffer,
    strength: Buffer,
    starts: Buffer,
    trunk: usize,
    /// The rows and the columns of a head's state.
    depth: usize,
    width: usize,
}

impl Rule {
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
        let tokens = TokensLaunch::new(of_written, surprise, values, upstream, output, strength.arg());
        let [of_values, of_strength, terms] = results.each_ref().map(Buffer::arg);
        token_gradients::launch(strength.client(), count, cube(), tokens, of_values, of_strength, terms, team);
        results
    }

    fn plan(&self, cut: Cut) -> Plan {
        let [lines, length] = if cut == Cut::Columns { [self.width, self.depth] } else { [self.depth, self.width] };
        let properties = self.strength.client().properties();
        let can_shuffle = properties.features.plane.contains(Plane::Ops);
        let most = if can_shuffle { properties.hardware.plane_size_min.min(8) as usize } else { 1 };
        Plan { cut, lines, length, team: length.div_ceil(4).next_power_of_two().min(most) }
    }

    fn steps(&self, plan: Plan) -> StepsLaunch {
        let [log_decay, strength, starts] = [&self.log_decay, &self.strength, &self.starts].map(Buffer::arg);
        StepsLaunch::new(log_decay, strength, starts, self.strength.shape()[1], self.trunk, plan)
    }

    fn heads(&self, all: &Buffer, width: usize) -> HeadsLaunch {
        HeadsLaunch::new(all.arg(), all.shape()[1], self.strength.shape()[1] * width / all.shape()[1])
    }
}

/// A head has so many `lines` of this `length`, and a `team` of neighbouring units holds each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Plan {
    cut: Cut,
    lines: usize,
    length: usize,
    team: usize,
}

impl Plan {
    /// The lines of a cube.
    fn teams(self) -> usize {
        UNITS / self.team
    }

    /// The cubes of a head.
    fn cubes(self) -> usize {
        self.lines.div_ceil(self.teams())
    }

    /// What each unit holds of its line.
    fn fours(self) -> usize {
        self.length.div_ceil(4 * self.team)
    }

    /// The tokens that are read at a time.
    fn chunk(self) -> usize {
        (STAGED / (3 * 4 * self.fours() * self.team + 2 * self.teams())).clamp(1, 16)
    }
}

/// A row for each token, in which each `group` of consecutive heads shares a vector.
#[derive(CubeType, CubeLaunch)]
struct Heads {
    values: Box<[f32]>,
    stride: usize,
    group: usize,
}

#[derive(CubeType, CubeLaunch)]
struct Steps {
    log_decay: Box<[f32]>,
    strength: Box<[f32]>,
    /// The first token of each token's run.
    starts: Box<[u32]>,
    heads: usize,
    trunk: usize,
    #[cube(comptime)]
    plan: Plan,
}

#[cube]
impl Steps {
    /// Cubes beyond the last head repeat its work.
    fn head(&self) -> usize {
        (CUBE_POS / comptime![self.plan.cubes()]).min(self.heads - 1)
    }

    /// The line of team number `team` of this cube.
    fn line(&self, team: usize) -> usize {
        CUBE_POS % comptime![self.plan.cubes()] * comptime![self.plan.teams()] + team
    }

    /// Element `at` of this head's vector for `token`, or zero beyond either.
    fn element(&self, all: &Heads, token: usize, at: usize, #[comptime] width: usize) -> f32 {
        let is_inside = token < self.starts.len() && at < width;
        let place = token * all.stride + self.head() / all.group * width + at;
        select(is_inside, all.values[select(is_inside, place, 0)], 0.0)
    }

    /// The vectors of a chunk of tokens from `first` on, in shared memory.
    fn vectors(&self, all: &Heads, first: usize) -> Shared<[Four]> {
        let plan = comptime![self.plan];
        let (fours, count) = comptime![(plan.fours() * plan.team, plan.fours() * plan.team * plan.chunk())];
        let mut staged = Shared::<[Four]>::new_slice(comptime![count.next_multiple_of(UNITS)]);
        #[unroll]
        for round in 0..comptime![count.div_ceil(UNITS)] {
            let at = round * UNITS + UNIT_POS as usize;
            let mut four = Four::new(0.0);
            #[unroll]
            for step in 0..4usize {
                four.insert(step, self.element(all, first + at / fours, 4 * (at % fours) + step, plan.length));
            }
            staged[at] = four;
        }
        staged
    }

    /// Likewise, the number that each token has for each of this cube's lines.
    fn numbers(&self, all: &Heads, first: usize) -> Shared<[f32]> {
        let plan = comptime![self.plan];
        let (teams, count) = comptime![(plan.teams(), plan.teams() * plan.chunk())];
        let mut staged = Shared::<[f32]>::new_slice(comptime![count.next_multiple_of(UNITS)]);
        #[unroll]
        for round in 0..comptime![count.div_ceil(UNITS)] {
            let at = round * UNITS + UNIT_POS as usize;
            staged[at] = self.element(all, first + at / teams, self.line(at % teams), plan.lines);
        }
        staged
    }

    /// Likewise, each token's decay, its strength, whether it starts a branch, and its number in `others`.
    fn gates(&self, others: &[f32], first: usize) -> Shared<[Four]> {
        let mut staged = Shared::<[Four]>::new_slice(comptime![self.plan.chunk()]);
        let token = first + UNIT_POS as usize;
        if (UNIT_POS as usize) < comptime![self.plan.chunk()] && token < self.starts.len() {
            let at = token * self.heads + self.head();
            let mut gates = Four::new(self.log_decay[at].exp());
            gates.insert(1usize, self.strength[at]);
            gates.insert(2usize, f32::cast_from(token >= self.trunk && self.starts[token] as usize == token));
            gates.insert(3usize, others[at]);
            staged[UNIT_POS as usize] = gates;
        }
        staged
    }

    /// Where element `at` of this unit's line is in the states of all heads.
    fn cell(&self, at: usize) -> usize {
        let plan = comptime![self.plan];
        let line = self.line(UNIT_POS as usize / plan.team);
        let within = if comptime![plan.cut == Cut::Columns] { at * plan.lines + line } else { line * plan.length + at };
        self.head() * plan.lines * plan.length + within
    }
}

/// Where this unit's four number `four` is among the staged vectors, for token number `step` of the chunk.
#[cube]
fn own(step: usize, four: usize, #[comptime] plan: Plan) -> usize {
    (step * comptime![plan.fours()] + four) * plan.team + UNIT_POS as usize % plan.team
}

/// The product of a line with a token's vector, for every unit of its team.
#[cube]
fn along(line: &Array<Four>, vectors: &[Four], step: usize, #[comptime] plan: Plan) -> f32 {
    let mut sums = Four::new(0.0);
    #[unroll]
    for four in 0..comptime![plan.fours()] {
        sums = fma(line[four], vectors[own(step, four, plan)], sums);
    }
    let mut sum = sums.vector_sum();
    #[unroll]
    for round in 0..comptime![plan.team.ilog2()] {
        sum += plane_shuffle_xor(sum, 1u32 << round);
    }
    sum
}

/// `line ← kept · line + amount · vector`.
#[cube]
fn blend(line: &mut Array<Four>, kept: f32, amount: f32, vectors: &[Four], step: usize, #[comptime] plan: Plan) {
    #[unroll]
    for four in 0..comptime![plan.fours()] {
        line[four] = fma(Four::new(amount), vectors[own(step, four, plan)], line[four] * Four::new(kept));
    }
}

/// Runs the states forward. Each token decays a line, probes it, writes along a direction, and reads it with a query.
///
/// `recalled` gets the surprise for columns, and strength times the probe's result for rows. Columns also give the
/// `last` state of the trunk.
#[cube(launch)]
fn advance_lines(
    steps: &Steps,
    probes: &Heads,
    directions: &Heads,
    queries: &Heads,
    amounts: &Heads,
    start: &[f32],
    recalled: &mut [f32],
    read: &mut [f32],
    last: &mut [f32],
) {
    let plan = comptime![steps.plan];
    let (fours, chunk, by_columns) = comptime![(plan.fours(), plan.chunk(), plan.cut == Cut::Columns)];
    let (team, tokens) = (UNIT_POS as usize / plan.team, steps.starts.len());
    let is_real = steps.line(team) < plan.lines;
    let mut line = Array::<Four>::new(fours);
    let mut of_trunk = Array::<Four>::new(fours);
    #[unroll]
    for four in 0..fours {
        let mut values = Four::new(0.0);
        #[unroll]
        for step in 0..4usize {
            let at = 4 * own(0, four, plan) + step;
            let is_inside = is_real && at < plan.length;
            values.insert(step, select(is_inside, start[select(is_inside, steps.cell(at), 0)], 0.0));
        }
        line[four] = values;
        of_trunk[four] = values;
    }

    for first in range_stepped(0, tokens, chunk) {
        let (probes, directions) = (steps.vectors(probes, first), steps.vectors(directions, first));
        let (queries, amounts) = (steps.vectors(queries, first), steps.numbers(amounts, first));
        let gates = steps.gates(&steps.strength, first);
        sync_cube();
        for step in 0..(tokens - first).min(chunk) {
            let (decay, strength) = (gates[step].extract(0usize), gates[step].extract(1usize));
            if gates[step].extract(2usize) != 0.0 {
                #[unroll]
                for four in 0..fours {
                    line[four] = of_trunk[four];
                }
            }
            let probed = decay * along(&line, &probes, step, plan);
            let mut amount = amounts[step * comptime![plan.teams()] + team];
            if by_columns {
                amount -= probed;
            }
            blend(&mut line, decay, strength * amount, &directions, step, plan);
            let result = along(&line, &queries, step, plan);
            if is_real && (UNIT_POS as usize).is_multiple_of(plan.team) {
                let at = ((first + step) * steps.heads + steps.head()) * plan.lines + steps.line(team);
                recalled[at] = if by_columns { amount } else { strength * probed };
                read[at] = result;
            }
            if first + step + 1 == steps.trunk {
                #[unroll]
                for four in 0..fours {
                    of_trunk[four] = line[four];
                }
            }
        }
        sync_cube();
    }

    if by_columns {
        #[unroll]
        for number in 0..4 * fours {
            let at = 4 * own(0, number / 4, plan) + number % 4;
            if is_real && at < plan.length {
                last[steps.cell(at)] = of_trunk[number / 4].extract(comptime![number % 4]);
            }
        }
    }
}

/// Runs the gradients of the states backward. Each token adds `upstream` times its query to a line, probes it, takes
/// back what it wrote, and decays it. A branch hands its gradient to the end of the trunk.
///
/// `recalled` gets the probe's result, times the strength for rows. Rows also add up `terms` in the same order.
#[cube(launch)]
fn retreat_lines(
    steps: &Steps,
    queries: &Heads,
    probes: &Heads,
    directions: &Heads,
    upstream: &Heads,
    amounts: &Heads,
    terms: &[f32],
    recalled: &mut [f32],
    sums: &mut [f32],
) {
    let plan = comptime![steps.plan];
    let (fours, chunk, by_columns) = comptime![(plan.fours(), plan.chunk(), plan.cut == Cut::Columns)];
    let (team, tokens) = (UNIT_POS as usize / plan.team, steps.starts.len());
    let mut line = Array::<Four>::new(fours);
    let mut of_trunk = Array::<Four>::new(fours);
    #[unroll]
    for four in 0..fours {
        line[four] = Four::new(0.0);
        of_trunk[four] = Four::new(0.0);
    }
    let mut sum = 0.0f32;
    let mut sum_of_trunk = 0.0f32;

    for done in range_stepped(0, tokens, chunk) {
        let count = (tokens - done).min(chunk);
        let first = tokens - done - count;
        let (queries, probes) = (steps.vectors(queries, first), steps.vectors(probes, first));
        let (directions, gates) = (steps.vectors(directions, first), steps.gates(terms, first));
        let (upstream, amounts) = (steps.numbers(upstream, first), steps.numbers(amounts, first));
        sync_cube();
        for back in 0..count {
            let step = count - 1 - back;
            let (decay, strength) = (gates[step].extract(0usize), gates[step].extract(1usize));
            let number = step * comptime![plan.teams()] + team;
            blend(&mut line, 1.0, upstream[number], &queries, step, plan);
            let probed = along(&line, &probes, step, plan);
            let amount = if by_columns { probed } else { amounts[number] };
            blend(&mut line, decay, -decay * strength * amount, &directions, step, plan);
            sum += gates[step].extract(3usize);
            if steps.line(team) < plan.lines && (UNIT_POS as usize).is_multiple_of(plan.team) {
                let at = (first + step) * steps.heads + steps.head();
                recalled[at * plan.lines + steps.line(team)] = if by_columns { probed } else { strength * probed };
                if !by_columns && steps.line(team) == 0 {
                    sums[at] = sum;
                }
            }
            if gates[step].extract(2usize) != 0.0 {
                let meets_trunk = first + step == steps.trunk;
                #[unroll]
                for four in 0..fours {
                    of_trunk[four] += line[four];
                    line[four] = select(meets_trunk, of_trunk[four], Four::new(0.0));
                }
                sum_of_trunk += sum;
                sum = select(meets_trunk, sum_of_trunk, 0.0);
            }
        }
        sync_cube();
    }
}

/// All but the last have a row for each head of each token.
#[derive(CubeType, CubeLaunch)]
struct Tokens {
    of_written: Box<[f32]>,
    surprise: Box<[f32]>,
    values: Box<[f32]>,
    upstream: Box<[f32]>,
    output: Box<[f32]>,
    strength: Box<[f32]>,
}

#[cube(launch)]
fn token_gradients(
    tokens: &Tokens,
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
