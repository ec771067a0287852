//! Winograd's F(4×4, 3×3) (arXiv 1509.09308), which takes a quarter of the products of a 3 by 3 convolution, for four
//! times the weights.
//!
//! A tile of 6 by 6 cells and each filter are evaluated as polynomials at 0, ±A, ±B and infinity. With these points,
//! rounding errors grow less than with the usual ±1 and ±2.

use crate::lanes::vectorised;
use crate::rounded::Rounded;
use crate::tile::COLUMNS;
use crate::{FeatureMap, Packed};

/// The side of a tile of the result, and of the input.
pub const TILE: usize = 4;
const POINTS: usize = 6;

const A: f32 = 2.0 / 3.0;
const B: f32 = 3.0 / 2.0;

/// A matrix for each pair of points.
pub struct Winograd(Vec<Packed<i16>>);

#[derive(Default)]
pub struct Scratch {
    lines: Vec<f32>,
    products: [Vec<f32>; POINTS],
    /// A line for each point, in which the tiles are already whole across.
    sums: Vec<f32>,
}

impl Winograd {
    pub fn suits(shape: [usize; 2]) -> bool {
        shape.iter().all(|channels| channels.is_multiple_of(COLUMNS))
    }

    pub fn new(weights: &[f32], shape @ [_, inputs]: [usize; 2]) -> Self {
        let filters = weights.as_chunks::<3>().0.as_chunks::<3>().0;
        let mut matrices = Vec::new();
        for down in 0..POINTS {
            let of_filter = |rows: &[[f32; 3]; 3]| {
                of_weights([0, 1, 2].map(|column| of_weights(rows.map(|row| row[column]))[down]))
            };
            let evaluated = Vec::from_iter(filters.iter().map(of_filter));
            matrices.extend((0..POINTS).map(|across| {
                Packed::new(shape, &mut |output, row| {
                    row.iter_mut().zip(&evaluated[output * inputs..]).for_each(|(to, points)| *to = points[across]);
                })
            }));
        }
        Self(matrices)
    }

    /// The [`TILE`] rows of the result from `top` on. They may go past the map's edges.
    pub fn band<'a>(
        &self,
        x: &FeatureMap,
        top: usize,
        scratch: &'a mut Scratch,
    ) -> impl Iterator<Item = &'a mut [f32]> {
        let (Scratch { lines, products, sums }, [outputs, inputs]) = (scratch, self.0[0].shape);
        let tiles = x.shape[1].div_ceil(TILE);
        let (length, sums_length) =
            (x.padded_lines((top, POINTS), (1, TILE * tiles + 2), lines), TILE * tiles * outputs);
        sums.resize(POINTS * sums_length, 0.0);
        let mut cells = vec![0.0; tiles * POINTS * inputs];
        vectorised(
            #[inline(always)]
            || {
                transform(lines, length, of_inputs);
                let each_point = lines.chunks_exact(length).zip(sums.chunks_exact_mut(sums_length));
                for ((line, sums), matrices) in each_point.zip(self.0.chunks_exact(POINTS)) {
                    for (tile, cells) in cells.chunks_exact_mut(POINTS * inputs).enumerate() {
                        cells.copy_from_slice(&line[tile * TILE * inputs..][..POINTS * inputs]);
                        transform(cells, inputs, of_inputs);
                    }
                    for (point, (matrix, products)) in matrices.iter().zip(&mut *products).enumerate() {
                        matrix.product(&Rounded::of(&cells[point * inputs..], inputs, POINTS * inputs), products);
                    }
                    for (tile, sums) in sums.chunks_exact_mut(TILE * outputs).enumerate() {
                        for at in (0..outputs).step_by(LANES) {
                            let mut from = [[0.0; LANES]; POINTS];
                            for point in 0..POINTS {
                                from[point].copy_from_slice(&products[point][tile * outputs + at..][..LANES]);
                            }
                            store(from, &mut sums[at..], outputs, of_products);
                        }
                    }
                }
                transform(sums, sums_length, of_products);
            },
        );
        sums.chunks_exact_mut(sums_length).take(TILE)
    }
}

const LANES: usize = 8;

/// Replaces the first of six lines of `length` by what `change` makes of each of their columns.
#[inline(always)]
fn transform<const N: usize>(lines: &mut [f32], length: usize, change: impl Fn([f32; POINTS]) -> [f32; N] + Copy) {
    for at in (0..length).step_by(LANES) {
        let mut from = [[0.0; LANES]; POINTS];
        for (line, from) in from.iter_mut().enumerate() {
            from.copy_from_slice(&lines[line * length + at..][..LANES]);
        }
        store(from, &mut lines[at..], length, change);
    }
}

#[inline(always)]
fn store<const N: usize>(
    from: [[f32; LANES]; POINTS],
    lines: &mut [f32],
    length: usize,
    change: impl Fn([f32; POINTS]) -> [f32; N],
) {
    let ([a, b, c, d, e, f], mut to) = (from, [[0.0; LANES]; N]);
    for lane in 0..LANES {
        let changed = change([a[lane], b[lane], c[lane], d[lane], e[lane], f[lane]]);
        for line in 0..N {
            to[line][lane] = changed[line];
        }
    }
    for (line, to) in to.iter().enumerate() {
        lines[line * length..][..LANES].copy_from_slice(to);
    }
}

fn of_weights([g0, g1, g2]: [f32; 3]) -> [f32; POINTS] {
    let at = |point: f32, other: f32| {
        (g0 + point * (g1 + point * g2)) / (2.0 * point * point * (point * point - other * other))
    };
    [g0, at(A, B), at(-A, B), at(B, A), at(-B, A), g2]
}

#[inline(always)]
fn of_inputs([d0, d1, d2, d3, d4, d5]: [f32; POINTS]) -> [f32; POINTS] {
    const BOTH: f32 = A * A + B * B;
    let (even_a, odd_a) = (d4 - B * B * d2, A * (d3 - B * B * d1));
    let (even_b, odd_b) = (d4 - A * A * d2, B * (d3 - A * A * d1));
    [d0 - BOTH * d2 + d4, even_a + odd_a, even_a - odd_a, even_b + odd_b, even_b - odd_b, d1 - BOTH * d3 + d5]
}

#[inline(always)]
fn of_products([m0, m1, m2, m3, m4, m5]: [f32; POINTS]) -> [f32; TILE] {
    let (even_a, odd_a, even_b, odd_b) = (m1 + m2, A * (m1 - m2), m3 + m4, B * (m3 - m4));
    [m0 + even_a + even_b, odd_a + odd_b, A * A * even_a + B * B * even_b, A * A * odd_a + B * B * odd_b + m5]
}
