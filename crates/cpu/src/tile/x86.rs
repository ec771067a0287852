//! The tile in AVX2 and AVX-512.

use std::arch::asm;
use std::arch::x86_64::*;

use bytemuck::cast;

use super::{InputRows, Integer, PanelLine, Panels, TileSums};

/// Each of these gives whether the processor has its instructions, and only then fills `sums`.
#[inline(always)]
pub fn with_avx2<W: Integer, const R: usize, const P: usize>(
    rows: &InputRows<R>,
    panels: Panels<W, P>,
    sums: &mut [TileSums<R>; P],
) -> bool {
    let is_there = is_x86_feature_detected!("avx2");
    if is_there {
        for (panel, sums) in panels.into_iter().zip(sums) {
            // SAFETY: the processor has the instructions.
            unsafe { avx2(rows, panel, sums) };
        }
    }
    is_there
}

#[inline(always)]
pub fn with_avx512<W: Integer, const R: usize, const P: usize>(
    rows: &InputRows<R>,
    panels: Panels<W, P>,
    sums: &mut [TileSums<R>; P],
) -> bool {
    // SAFETY: the processor has the instructions.
    is_x86_feature_detected!("avx512bw").then(|| unsafe { avx512(rows, panels, sums) }).is_some()
}

#[inline(always)]
pub fn with_vnni<W: Integer, const R: usize, const P: usize>(
    rows: &InputRows<R>,
    panels: Panels<W, P>,
    sums: &mut [TileSums<R>; P],
) -> bool {
    let is_there = is_x86_feature_detected!("avx512vnni") && is_x86_feature_detected!("avx512bw");
    // SAFETY: the processor has the instructions.
    is_there.then(|| unsafe { vnni(rows, panels, sums) }).is_some()
}

/// Apart from its caller, it has a register for each row's address.
#[inline(never)]
#[target_feature(enable = "avx2")]
fn avx2<W: Integer, const R: usize>(rows: &InputRows<R>, panel: &[PanelLine<W>], whole: &mut TileSums<R>) {
    /// The steps in a turn of the loop.
    const UNROLLED: usize = 4;
    let mut sums = [[_mm256_setzero_si256(); 2]; R];
    let mut add = |line: &PanelLine<W>, pairs: &dyn Fn(usize) -> [i16; 2]| {
        let [left, right]: [__m256i; 2] = cast(line.widened());
        for (row, [first, second]) in sums.iter_mut().enumerate() {
            let pair = _mm256_set1_epi32(cast(pairs(row)));
            *first = _mm256_add_epi32(*first, _mm256_madd_epi16(left, pair));
            *second = _mm256_add_epi32(*second, _mm256_madd_epi16(right, pair));
            // SAFETY: it is empty. It keeps the compiler from regrouping the sums, for which registers are too few.
            unsafe { asm!("/* {0} {1} */", inout(ymm_reg) * first, inout(ymm_reg) * second, options(nomem, nostack)) };
        }
    };
    let (turns, rest) = panel.as_chunks::<UNROLLED>();
    let mut parts: [&[[[i16; 2]; UNROLLED]]; R] = [&[]; R];
    // Equal lengths spare the loop its bounds checks.
    for row in 0..R {
        parts[row] = &rows[row].as_chunks().0[..turns.len()];
    }
    for turn in 0..turns.len() {
        for (step, line) in turns[turn].iter().enumerate() {
            add(line, &|row| parts[row][turn][step]);
        }
    }
    for (step, line) in (turns.len() * UNROLLED..).zip(rest) {
        add(line, &|row| rows[row][step]);
    }
    for row in 0..R {
        whole[row] = cast(sums[row]);
    }
}

#[target_feature(enable = "avx512bw")]
fn avx512<W: Integer, const R: usize, const P: usize>(
    rows: &InputRows<R>,
    panels: Panels<W, P>,
    sums: &mut [TileSums<R>; P],
) {
    *sums = wide(*rows, panels, |sums, line, pair| _mm512_add_epi32(sums, _mm512_madd_epi16(line, pair)));
}

#[target_feature(enable = "avx512vnni,avx512bw")]
fn vnni<W: Integer, const R: usize, const P: usize>(
    rows: &InputRows<R>,
    panels: Panels<W, P>,
    sums: &mut [TileSums<R>; P],
) {
    *sums = wide(*rows, panels, |sums, line, pair| _mm512_dpwssd_epi32(sums, line, pair));
}

/// It is compiled into each caller, with that one's instructions.
#[inline(always)]
fn wide<W: Integer, const R: usize, const P: usize>(
    mut rows: InputRows<R>,
    mut panels: Panels<W, P>,
    add_products: impl Fn(__m512i, __m512i, __m512i) -> __m512i,
) -> [TileSums<R>; P] {
    let steps = panels[0].len();
    for row in &mut rows {
        *row = &row[..steps];
    }
    for panel in &mut panels {
        *panel = &panel[..steps];
    }
    let mut sums = [[cast([0_i32; 16]); R]; P];
    for step in 0..steps {
        for panel in 0..P {
            let line = cast(panels[panel][step].widened());
            for row in 0..R {
                let pair: i32 = cast(rows[row][step]);
                sums[panel][row] = add_products(sums[panel][row], line, cast([pair; 16]));
            }
        }
    }
    sums.map(|sums| sums.map(cast))
}
