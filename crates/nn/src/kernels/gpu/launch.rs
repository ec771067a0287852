//! How work is shared among units: an element to each, or a row to a team of them.

use cubecl::prelude::*;

/// The units of a cube, unless a kernel has its own number.
pub(super) const UNITS: usize = 256;

pub(super) fn cube() -> CubeDim {
    CubeDim::new_1d(UNITS as u32)
}

/// At least `count` cubes, within the 65,535 that a grid may have along a side.
pub(super) fn cubes(count: usize) -> CubeCount {
    let rows = count.div_ceil(65_535).max(1);
    CubeCount::Static(count.div_ceil(rows) as u32, rows as u32, 1)
}

/// A unit for each of so many elements.
pub(super) fn each(elements: usize) -> CubeCount {
    cubes(elements.div_ceil(UNITS))
}

/// The number of this unit among those of all cubes.
#[cube]
pub(super) fn place() -> usize {
    CUBE_POS * UNITS + UNIT_POS as usize
}

/// The cubes for a matrix of `shape`, and the units that share each row. Few sizes of team keep the shaders few.
pub(super) fn teams([rows, columns]: [usize; 2]) -> (CubeCount, usize) {
    let team = if columns > 512 { UNITS } else { 32 };
    (each(rows * team), team)
}

/// This unit's part of a row: every so many elements from `first` up to `end`. It is empty past the last row.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub(super) struct Share {
    pub row: usize,
    /// Where the row starts.
    pub start: usize,
    pub first: usize,
    pub end: usize,
}

#[cube]
pub(super) fn share(rows: usize, columns: usize, #[comptime] team: usize) -> Share {
    let row = place() / team;
    let start = row * columns;
    Share { row, start, first: start + place() % team, end: select(row < rows, start + columns, start) }
}

/// The sum of `value` over this unit's team. Every unit of the cube must call it.
#[cube]
pub(super) fn team_sum(value: f32, #[comptime] team: usize) -> f32 {
    reduce(value, team, false)
}

/// As [`team_sum`].
#[cube]
pub(super) fn team_max(value: f32, #[comptime] team: usize) -> f32 {
    reduce(value, team, true)
}

#[cube]
fn reduce(value: f32, #[comptime] team: usize, #[comptime] takes_largest: bool) -> f32 {
    let mut parts = Shared::<[f32]>::new_slice(UNITS);
    let unit = UNIT_POS as usize;
    parts[unit] = value;
    sync_cube();
    #[unroll]
    for round in 0..comptime![team.ilog2() as usize] {
        let half = comptime![team >> (round + 1)];
        if unit % team < half {
            let (own, other) = (parts[unit], parts[unit + half]);
            parts[unit] = if takes_largest { own.max(other) } else { own + other };
        }
        sync_cube();
    }
    parts[unit - unit % team]
}
