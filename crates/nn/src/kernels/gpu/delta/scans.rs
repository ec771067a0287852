//! The two passes over the tokens: forward for the states, and backward for their gradients.

use cubecl::prelude::*;

use super::staging::{Cut, Heads, ScanPlan, Steps};
use crate::kernels::gpu::view::Four;

/// Where this unit's four number `four` is among the staged vectors, for token number `step` of the chunk.
#[cube]
fn own(step: usize, four: usize, #[comptime] plan: ScanPlan) -> usize {
    (step * comptime![plan.fours()] + four) * plan.team + UNIT_POS as usize % plan.team
}

/// The product of a line with a token's vector, for every unit of its team.
#[cube]
fn along(line: &Array<Four>, vectors: &[Four], step: usize, #[comptime] plan: ScanPlan) -> f32 {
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
fn blend(line: &mut Array<Four>, kept: f32, amount: f32, vectors: &[Four], step: usize, #[comptime] plan: ScanPlan) {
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
pub(super) fn advance_lines(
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
pub(super) fn retreat_lines(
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
