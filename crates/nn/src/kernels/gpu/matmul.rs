//! Products in f32, of matrices that are read where they lie: transposed, cut, or split into heads.

use cubecl::ir::ElemType;
use cubecl::prelude::*;

use super::buffer::Buffer;
use super::launch::cubes;
use super::sums::sum_groups;
use super::view::{Addend, AddendArgument, BufferView, Four};

/// How much of each sum a cube takes at a time.
const DEPTH: usize = 16;

/// A large GPU has work for all its processors from about this many cubes. With fewer, long sums are split.
pub(super) const ENOUGH_CUBES: usize = 256;

/// `scale * left rightᵀ + addend`, with the heads side by side. Consecutive heads of `left` share one of `right`.
pub(super) fn product(left: BufferView, right: BufferView, scale: f32, addend: Addend) -> Buffer {
    let ([rows, depth], [columns, _], heads) = (left.shape, right.shape, left.heads);
    assert_eq!(depth, right.shape[1]);
    if heads == 1 && super::matvec::suits(left, right) {
        return super::matvec::product(left, right, scale, addend);
    }
    let tile = Tile::choose([rows, columns], heads);
    let tiles = heads * tile.count([rows, columns]);
    let span = depth.div_ceil((2 * ENOUGH_CUBES / tiles).max(1)).max(8 * DEPTH).next_multiple_of(DEPTH);
    let (splits, shape) = (depth.div_ceil(span), [rows, heads * columns]);
    let parts = left.buffer.empty([splits * shape[0], shape[1]]);
    multiply::launch(
        parts.client(),
        cubes(tiles * splits),
        CubeDim::new_1d(tile.units() as u32),
        left.buffer.arg(),
        right.buffer.arg(),
        layout(left, heads),
        layout(right, heads),
        addend.arg(),
        parts.arg(),
        SplitSumsLaunch::new(heads, depth, span, scale),
        tile,
        right.element(),
    );
    sum_groups(parts, splits, shape[0] * shape[1], shape)
}

/// `view`, as an operand of a product with so many `heads`.
fn layout(view: BufferView, heads: usize) -> OperandLayoutLaunch {
    let ([rows, _], [across, along]) = (view.shape, view.strides);
    OperandLayoutLaunch::new(rows, view.start, across, along, view.head_stride, heads / view.heads)
}

/// The part of a result that one cube computes. Each unit has `fours` times four of its rows, and as many columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Tile {
    rows: usize,
    columns: usize,
    fours: usize,
}

impl Tile {
    fn choose(shape: [usize; 2], heads: usize) -> Self {
        let large = Self { rows: 128, columns: 128, fours: 2 };
        match shape {
            [_, ..=16] => Self { rows: 64, columns: 16, fours: 1 },
            [..=16, _] => Self { rows: 16, columns: 64, fours: 1 },
            [(65..), (65..)] if heads * large.count(shape) >= ENOUGH_CUBES / 2 => large,
            _ => Self { rows: 64, columns: 64, fours: 1 },
        }
    }

    fn count(self, [rows, columns]: [usize; 2]) -> usize {
        rows.div_ceil(self.rows) * columns.div_ceil(self.columns)
    }

    fn units(self) -> usize {
        self.rows * self.columns / (4 * self.fours).pow(2)
    }
}

/// A [`BufferView`] within a kernel. A step `across` goes to the next row, and one `along` to the next term of a sum.
#[derive(CubeType, CubeLaunch)]
struct OperandLayout {
    rows: usize,
    start: usize,
    across: usize,
    along: usize,
    head_stride: usize,
    group: usize,
}

#[derive(CubeType, CubeLaunch)]
struct SplitSums {
    heads: usize,
    depth: usize,
    /// The terms of each that one cube adds up.
    span: usize,
    scale: f32,
}

#[cube]
impl OperandLayout {
    /// The term and the four rows that are piece number `piece` of a tile. Neighbours read neighbouring memory.
    fn piece(&self, piece: usize, #[comptime] rows: usize) -> (usize, usize) {
        let fours = comptime![rows / 4];
        (select(self.along == 1, piece % DEPTH, piece / fours), select(self.along == 1, piece / DEPTH, piece % fours))
    }
}

/// Reads this unit's pieces of the tile at `row` and `term`, with zeros beyond the matrix and from term `end` on.
#[cube]
fn fetch<E: Float>(
    values: &[E],
    layout: &OperandLayout,
    pieces: &mut Array<Four>,
    corner: (usize, usize, usize),
    end: usize,
    #[comptime] rows: usize,
    #[comptime] units: usize,
) {
    let (head, row, term) = corner;
    #[unroll]
    for number in 0..comptime![rows * DEPTH / 4 / units] {
        let (own_term, four) = layout.piece(number * units + UNIT_POS as usize, rows);
        let start = layout.start + head / layout.group * layout.head_stride + (term + own_term) * layout.along;
        let mut piece = Four::new(0.0);
        #[unroll]
        for step in 0..4usize {
            let own_row = row + 4 * four + step;
            let is_inside = own_row < layout.rows && term + own_term < end;
            let value = values[select(is_inside, start + own_row * layout.across, 0)];
            piece.insert(step, select(is_inside, f32::cast_from(value), 0.0));
        }
        pieces[number] = piece;
    }
}

/// A row of `tile` is a term. It has one piece to spare, so that units write to different banks.
#[cube]
fn lay_out(
    tile: &mut [Four],
    layout: &OperandLayout,
    pieces: &Array<Four>,
    #[comptime] rows: usize,
    #[comptime] units: usize,
) {
    #[unroll]
    for number in 0..comptime![rows * DEPTH / 4 / units] {
        let (term, four) = layout.piece(number * units + UNIT_POS as usize, rows);
        tile[term * (rows / 4 + 1) + four] = pieces[number];
    }
}

/// `output` has a whole result for each span of the sums. The next tiles are read while these are multiplied.
#[cube(launch)]
fn multiply<E: Float>(
    left: &[f32],
    right: &[E],
    of_left: &OperandLayout,
    of_right: &OperandLayout,
    addend: &AddendArgument,
    output: &mut [f32],
    sums: &SplitSums,
    #[comptime] tile: Tile,
    #[define(E)] _element: ElemType,
) {
    let (down, across) = (of_left.rows.div_ceil(tile.rows), of_right.rows.div_ceil(tile.columns));
    let (row, column) = (CUBE_POS / across % down * tile.rows, CUBE_POS % across * tile.columns);
    let (head, split) = (CUBE_POS / (across * down) % sums.heads, CUBE_POS / (across * down * sums.heads));
    let first = split * sums.span;
    let end = sums.depth.min(first + sums.span);

    let units = comptime![tile.units()];
    let (high, wide) = comptime![(tile.rows / 4 / tile.fours, tile.columns / 4 / tile.fours)];
    let (y, x) = (UNIT_POS as usize / wide, UNIT_POS as usize % wide);
    let mut lefts = Shared::<[Four]>::new_slice(comptime![DEPTH * (tile.rows / 4 + 1)]);
    let mut rights = Shared::<[Four]>::new_slice(comptime![DEPTH * (tile.columns / 4 + 1)]);
    let mut next_left = Array::<Four>::new(comptime![tile.rows * DEPTH / 4 / units]);
    let mut next_right = Array::<Four>::new(comptime![tile.columns * DEPTH / 4 / units]);
    let mut totals = Array::<Four>::new(comptime![4 * tile.fours * tile.fours]);
    #[unroll]
    for at in 0..comptime![4 * tile.fours * tile.fours] {
        totals[at] = Four::new(0.0);
    }

    fetch::<f32>(left, of_left, &mut next_left, (head, row, first), end, tile.rows, units);
    fetch::<E>(right, of_right, &mut next_right, (head, column, first), end, tile.columns, units);
    for term in range_stepped(first, end, DEPTH) {
        lay_out(&mut lefts, of_left, &next_left, tile.rows, units);
        lay_out(&mut rights, of_right, &next_right, tile.columns, units);
        sync_cube();
        fetch::<f32>(left, of_left, &mut next_left, (head, row, term + DEPTH), end, tile.rows, units);
        fetch::<E>(right, of_right, &mut next_right, (head, column, term + DEPTH), end, tile.columns, units);
        for step in 0..DEPTH {
            #[unroll]
            for block in 0..comptime![tile.fours * tile.fours] {
                let factors = lefts[step * (tile.rows / 4 + 1) + block / tile.fours * high + y];
                let others = rights[step * (tile.columns / 4 + 1) + block % tile.fours * wide + x];
                #[unroll]
                for own in 0..4usize {
                    totals[4 * block + own] = fma(Four::new(factors.extract(own)), others, totals[4 * block + own]);
                }
            }
        }
        sync_cube();
    }

    // A copy that a loop can index, since a branch for each element takes some drivers a minute to compile.
    let mut results = Array::<f32>::new(comptime![16 * tile.fours * tile.fours]);
    #[unroll]
    for at in 0..comptime![16 * tile.fours * tile.fours] {
        results[at] = totals[at / 4].extract(comptime![at % 4]);
    }
    for at in 0..select(first < end, comptime![16 * tile.fours * tile.fours], 0) {
        let own_row = row + 4 * (at / 16 / tile.fours * high + y) + at / 4 % 4;
        let own_column = column + 4 * (at / 16 % tile.fours * wide + x) + at % 4;
        if own_row < of_left.rows && own_column < of_right.rows {
            let joined = head * of_right.rows + own_column;
            let value = results[at] * sums.scale + select(split == 0, addend.at(own_row, joined), 0.0);
            output[(split * of_left.rows + own_row) * sums.heads * of_right.rows + joined] = value;
        }
    }
}
