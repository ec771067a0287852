//! How the lines of the states are shared among units, and how a cube reads the tokens ahead for them.

use cubecl::prelude::*;

use crate::kernels::gpu::view::Four;

pub(super) const UNITS: usize = 128;

/// The floats that a cube reads ahead, which leave a margin in the 32 KiB of shared memory that any GPU has.
const STAGED: usize = 7000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Cut {
    Columns,
    Rows,
}

/// A head has so many `lines` of this `length`, and a `team` of neighbouring units holds each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct ScanPlan {
    pub cut: Cut,
    pub lines: usize,
    pub length: usize,
    pub team: usize,
}

impl ScanPlan {
    /// The lines of a cube.
    pub fn teams(self) -> usize {
        UNITS / self.team
    }

    /// The cubes of a head.
    pub fn cubes(self) -> usize {
        self.lines.div_ceil(self.teams())
    }

    /// What each unit holds of its line.
    pub fn fours(self) -> usize {
        self.length.div_ceil(4 * self.team)
    }

    /// The tokens that are read at a time.
    pub fn chunk(self) -> usize {
        (STAGED / (3 * 4 * self.fours() * self.team + 2 * self.teams())).clamp(1, 16)
    }
}

/// A row for each token, in which each `group` of consecutive heads shares a vector.
#[derive(CubeType, CubeLaunch)]
pub(super) struct Heads {
    values: Box<[f32]>,
    stride: usize,
    group: usize,
}

#[derive(CubeType, CubeLaunch)]
pub(super) struct Steps {
    log_decay: Box<[f32]>,
    pub strength: Box<[f32]>,
    /// The first token of each token's run.
    pub starts: Box<[u32]>,
    pub heads: usize,
    pub trunk: usize,
    #[cube(comptime)]
    pub plan: ScanPlan,
}

#[cube]
impl Steps {
    /// Cubes beyond the last head repeat its work.
    pub fn head(&self) -> usize {
        (CUBE_POS / comptime![self.plan.cubes()]).min(self.heads - 1)
    }

    /// The line of team number `team` of this cube.
    pub fn line(&self, team: usize) -> usize {
        CUBE_POS % comptime![self.plan.cubes()] * comptime![self.plan.teams()] + team
    }

    /// Element `at` of this head's vector for `token`, or zero beyond either.
    fn element(&self, all: &Heads, token: usize, at: usize, #[comptime] width: usize) -> f32 {
        let is_inside = token < self.starts.len() && at < width;
        let place = token * all.stride + self.head() / all.group * width + at;
        select(is_inside, all.values[select(is_inside, place, 0)], 0.0)
    }

    /// The vectors of a chunk of tokens from `first` on, in shared memory.
    pub fn vectors(&self, all: &Heads, first: usize) -> Shared<[Four]> {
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
    pub fn numbers(&self, all: &Heads, first: usize) -> Shared<[f32]> {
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
    pub fn gates(&self, others: &[f32], first: usize) -> Shared<[Four]> {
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
    pub fn cell(&self, at: usize) -> usize {
        let plan = comptime![self.plan];
        let line = self.line(UNIT_POS as usize / plan.team);
        let within = if comptime![plan.cut == Cut::Columns] { at * plan.lines + line } else { line * plan.length + at };
        self.head() * plan.lines * plan.length + within
    }
}
