//! Products of f16 matrices on tensor cores, with sums in f32.

use burn::tensor::{DType, Device};
use cubecl::cmma::{Matrix, MatrixIdent, MatrixLayout};
use cubecl::features::MmaConfig;
use cubecl::ir::{ElemType, FloatKind};
use cubecl::prelude::*;
use half::f16;

use super::buffer::{Buffer, cube_device};
use super::launch::{cube, cubes, share, team_max, teams};
use super::matmul::ENOUGH_CUBES;
use super::view::{Addend, AddendArgument, BufferView};

/// Both sides of a matrix are padded with zeros to a multiple of this, so that no sum has a ragged end.
pub(super) const PADDING: usize = 64;

/// Eight f16 values, which move as one.
type Eight = Vector<u32, Const<4>>;

pub fn has_tensor_cores(device: &Device) -> bool {
    TensorCores::of(device).is_some()
}

/// A plane of so many units multiplies square fragments with this side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct TensorCores {
    side: usize,
    plane: usize,
}

/// A matrix in f16, whose narrow range would overflow a large activation and lose a small gradient. So each row is
/// divided by its peak.
pub(super) struct Narrowed {
    values: Buffer,
    peaks: Buffer,
}

pub(super) fn narrow(x: BufferView) -> Narrowed {
    let ([rows, columns], client) = (x.shape, x.buffer.client());
    let values = x.buffer.empty_of([rows, columns.next_multiple_of(PADDING)], DType::F16);
    let (peaks, (count, team)) = (x.buffer.empty([rows, 1]), teams(x.shape));
    let [all, output] = [x.buffer.arg(), values.arg()];
    scale_rows::launch(client, count, cube(), all, x.start, x.strides[0], columns, output, peaks.arg(), team);
    Narrowed { values, peaks }
}

#[cube(launch)]
fn scale_rows(
    x: &[f32],
    start: usize,
    stride: usize,
    columns: usize,
    output: &mut [f16],
    peaks: &mut [f32],
    #[comptime] team: usize,
) {
    let own = share(peaks.len(), output.len() / peaks.len(), team);
    let source = start + own.row * stride;
    let mut peak = 1e-30f32;
    for at in range_stepped(own.first, own.end, team) {
        peak = peak.max(x[source + (at - own.start).min(columns - 1)].abs());
    }
    peak = team_max(peak, team);
    for at in range_stepped(own.first, own.end, team) {
        let value = x[source + (at - own.start).min(columns - 1)] / peak;
        output[at] = f16::cast_from(select(at - own.start < columns, value, 0.0));
    }
    if own.first == own.start && own.row < peaks.len() {
        peaks[own.row] = peak;
    }
}

impl TensorCores {
    pub fn of(device: &Device) -> Option<Self> {
        let client = cube_device(device).client();
        let (hardware, [half, full]) =
            (&client.properties().hardware, [FloatKind::F16, FloatKind::F32].map(ElemType::Float));
        let is_offered = |&side: &u32| {
            let config = MmaConfig { a_type: half, b_type: half, cd_type: full, m: side, n: side, k: side };
            client.features().matmul.cmma.contains(&config)
        };
        let (side, plane) = ([16, 8].into_iter().find(is_offered)? as usize, hardware.plane_size_max as usize);
        // Wider planes would have more units than a tile has pieces to read.
        (2 * plane <= side * side).then_some(Self { side, plane })
    }

    /// `left rightᵀ + addend`. `right` is a padded matrix or its transpose, less the padding.
    pub fn product(self, left: &Narrowed, right: BufferView, addend: Addend) -> Buffer {
        let shape = [left.values.shape()[0], right.shape[0]];
        let [large, small] = [[8, 8, 2], [4, 4, 4]].map(|fragments| {
            let [rows, columns, depth] = fragments.map(|count| count * self.side);
            TensorCoreTile { cores: self, rows, columns, depth, planes: [2, 2] }
        });
        (if large.count(shape) >= ENOUGH_CUBES / 2 { large } else { small }).product(left, right, addend)
    }
}

/// The part of a result that a cube computes, how much of each sum it takes at once, and its planes down and across.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct TensorCoreTile {
    pub cores: TensorCores,
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
    pub planes: [usize; 2],
}

impl TensorCoreTile {
    fn count(self, [rows, columns]: [usize; 2]) -> usize {
        rows.div_ceil(self.rows) * columns.div_ceil(self.columns)
    }

    fn units(self) -> usize {
        self.planes[0] * self.planes[1] * self.cores.plane
    }

    pub fn product(self, left: &Narrowed, right: BufferView, addend: Addend) -> Buffer {
        let ([rows, depth], [matrix_rows, matrix_columns]) = (left.values.shape(), right.buffer.shape());
        let (output, is_transposed) = (left.values.empty([rows, right.shape[0]]), right.strides[1] != 1);
        assert_eq!(depth, if is_transposed { matrix_rows } else { matrix_columns });
        multiply_fragments::launch(
            output.client(),
            cubes(self.count(output.shape())),
            CubeDim::new_1d(self.units() as u32),
            HalvesLaunch::new(left.values.arg(), rows, depth / 8),
            HalvesLaunch::new(right.buffer.arg(), matrix_rows, matrix_columns / 8),
            left.peaks.arg(),
            addend.arg(),
            output.arg(),
            right.shape[0],
            self,
            is_transposed,
        );
        output
    }
}

/// An f16 matrix, with its width in eights.
#[derive(CubeType, CubeLaunch)]
struct Halves {
    values: Box<[Eight]>,
    rows: usize,
    width: usize,
}

#[cube]
impl Halves {
    /// Reads this unit's pieces of a block. Beyond the matrix it repeats the edge, which reaches no kept result.
    fn fetch(&self, pieces: &mut Array<Eight>, row: usize, column: usize, #[comptime] block: SharedBlock) {
        #[unroll]
        for number in 0..comptime![block.pieces()] {
            let piece = number * block.units + UNIT_POS as usize;
            let own_row = (row + piece / block.width).min(self.rows - 1);
            pieces[number] = self.values[own_row * self.width + (column / 8 + piece % block.width).min(self.width - 1)];
        }
    }
}

/// Part of a matrix in shared memory, with its width in eights. A row has one to spare, so that rows start in
/// different banks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct SharedBlock {
    rows: usize,
    width: usize,
    units: usize,
}

impl SharedBlock {
    fn new([rows, columns]: [usize; 2], tile: TensorCoreTile) -> Self {
        Self { rows, width: columns / 8, units: tile.units() }
    }

    fn pieces(self) -> usize {
        self.rows * self.width / self.units
    }

    fn length(self) -> usize {
        self.rows * (self.width + 1)
    }
}

#[cube]
fn lay_out(shared: &mut [Eight], pieces: &Array<Eight>, #[comptime] block: SharedBlock) {
    #[unroll]
    for number in 0..comptime![block.pieces()] {
        let piece = number * block.units + UNIT_POS as usize;
        shared[piece + piece / block.width] = pieces[number];
    }
}

#[cube]
fn fragment(
    shared: &[Eight],
    row: usize,
    column: usize,
    #[comptime] block: SharedBlock,
    #[comptime] role: (MatrixIdent, MatrixLayout),
    #[comptime] side: usize,
) -> Matrix<f16> {
    let (ident, layout) = role;
    // SAFETY: it is loaded at once.
    let mut fragment = unsafe { Matrix::<f16>::uninitialized(ident, side, side, side, layout) };
    let start = row * (block.width + 1) + column / 8;
    cmma::load(&mut fragment, &shared[start..comptime![block.length()]], comptime![4 * (block.width as u32 + 1)]);
    fragment
}

/// The next blocks are read while these are multiplied. Neighbouring cubes share their block of `right`.
#[cube(launch)]
fn multiply_fragments(
    left: &Halves,
    right: &Halves,
    peaks: &[f32],
    addend: &AddendArgument,
    output: &mut [f32],
    columns: usize,
    #[comptime] tile: TensorCoreTile,
    #[comptime] is_transposed: bool,
) {
    let side = comptime![tile.cores.side];
    let (high, wide) = comptime![(tile.rows / tile.planes[0] / side, tile.columns / tile.planes[1] / side)];
    let of_left = comptime![SharedBlock::new([tile.rows, tile.depth], tile)];
    let of_right = comptime![SharedBlock::new(
        if is_transposed { [tile.depth, tile.columns] } else { [tile.columns, tile.depth] },
        tile
    )];
    let down = left.rows.div_ceil(tile.rows);
    let (row, column) = (CUBE_POS % down * tile.rows, CUBE_POS / down * tile.columns);
    let (plane, lane) = (UNIT_POS as usize / tile.cores.plane, UNIT_POS as usize % tile.cores.plane);
    let across = comptime![tile.planes[1]];
    let (own_row, own_column) = (plane / across * high * side, plane % across * wide * side);

    let mut lefts = Shared::<[Eight]>::new_slice(comptime![of_left.length()]);
    let mut rights = Shared::<[Eight]>::new_slice(comptime![of_right.length()]);
    let mut next_left = Array::<Eight>::new(comptime![of_left.pieces()]);
    let mut next_right = Array::<Eight>::new(comptime![of_right.pieces()]);
    let mut totals = Sequence::<Matrix<f32>>::new();
    #[unroll]
    for _ in 0..high * wide {
        totals.push(Matrix::<f32>::from_value(
            MatrixIdent::Accumulator,
            side,
            side,
            side,
            MatrixLayout::Undefined,
            0.0,
        ));
    }

    left.fetch(&mut next_left, row, 0, of_left);
    if is_transposed {
        right.fetch(&mut next_right, 0, column, of_right);
    } else {
        right.fetch(&mut next_right, column, 0, of_right);
    }
    for next in range_stepped(tile.depth, 8 * left.width + 1, tile.depth) {
        lay_out(&mut lefts, &next_left, of_left);
        lay_out(&mut rights, &next_right, of_right);
        sync_cube();
        left.fetch(&mut next_left, row, next, of_left);
        if is_transposed {
            right.fetch(&mut next_right, next, column, of_right);
        } else {
            right.fetch(&mut next_right, column, next, of_right);
        }
        #[unroll]
        for step in 0..comptime![tile.depth / side] {
            let mut factors = Sequence::<Matrix<f16>>::new();
            #[unroll]
            for y in 0..high {
                let role = comptime![(MatrixIdent::A, MatrixLayout::RowMajor)];
                factors.push(fragment(&lefts, own_row + y * side, step * side, of_left, role, side));
            }
            #[unroll]
            for x in 0..wide {
                let other = if is_transposed {
                    let role = comptime![(MatrixIdent::B, MatrixLayout::RowMajor)];
                    fragment(&rights, step * side, own_column + x * side, of_right, role, side)
                } else {
                    let role = comptime![(MatrixIdent::B, MatrixLayout::ColMajor)];
                    fragment(&rights, own_column + x * side, step * side, of_right, role, side)
                };
                #[unroll]
                for y in 0..high {
                    let total = &totals[comptime![y * wide + x]];
                    cmma::execute(&factors[y], &other, total, total);
                }
            }
        }
        sync_cube();
    }

    // Which unit holds which element is the driver's secret, so each fragment passes through shared memory.
    let mut passing = Shared::<[f32]>::new_aligned_slice(comptime![tile.planes[0] * across * side * side], 16usize);
    let start = plane * side * side;
    #[unroll]
    for number in 0..high * wide {
        cmma::store(&mut passing[start..start + side * side], &totals[number], side as u32, MatrixLayout::RowMajor);
        sync_cube();
        let (top, first) = (row + own_row + number / wide * side, column + own_column + number % wide * side);
        for cell in range_stepped(lane, side * side, tile.cores.plane) {
            let (y, x) = (top + cell / side, first + cell % side);
            if y < left.rows && x < columns {
                output[y * columns + x] = passing[start + cell] * peaks[y] + addend.at(y, x);
            }
        }
        sync_cube();
    }
}
