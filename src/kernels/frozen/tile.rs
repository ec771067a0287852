//! The innermost loop of an integer product: a few rows against 16 columns, two terms of each sum at a time.
//! Integer sums are exact, so every version gives the same result.

use bytemuck::Pod;

pub(super) const COLUMNS: usize = 16;

/// The most rows whose sums fit in the registers.
pub(super) const ROWS: usize = 6;

pub(super) trait Integer: Pod + Into<i16> + Send + Sync {
    const MAX: f32;

    fn truncate(value: i16) -> Self;
}

impl Integer for i16 {
    const MAX: f32 = 32_767.0;

    fn truncate(value: i16) -> Self {
        value
    }
}

impl Integer for i8 {
    const MAX: f32 = 127.0;

    fn truncate(value: i16) -> Self {
        value as Self
    }
}

/// Two consecutive terms for each column.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub(super) struct Line<W>(pub [[W; 2]; COLUMNS]);

impl<W: Integer> Line<W> {
    #[inline(always)]
    pub fn widened(&self) -> [i16; 2 * COLUMNS] {
        let mut wide = [0; 2 * COLUMNS];
        for (wide, &narrow) in wide.iter_mut().zip(self.0.as_flattened()) {
            *wide = narrow.into();
        }
        wide
    }
}

type Rows<'a, const R: usize> = [&'a [[i16; 2]]; R];

/// The sum of products of each row with each column of `panel`, which must fit in 32 bits.
#[inline(always)]
pub(super) fn tile<W: Integer, const R: usize>(rows: Rows<R>, panel: &[Line<W>]) -> [[i32; COLUMNS]; R] {
    #[cfg(target_arch = "x86_64")]
    if let Some(sums) =
        x86::with_vnni(rows, panel).or_else(|| x86::with_avx512(rows, panel)).or_else(|| x86::with_avx2(rows, panel))
    {
        return sums;
    }
    portable(rows, panel)
}

fn portable<W: Integer, const R: usize>(rows: Rows<R>, panel: &[Line<W>]) -> [[i32; COLUMNS]; R] {
    let mut sums = [[0; COLUMNS]; R];
    for (sums, row) in sums.iter_mut().zip(rows) {
        let mut lanes = [0_i32; 2 * COLUMNS];
        for (line, pair) in panel.iter().zip(row) {
            for (lane, (sum, weight)) in lanes.iter_mut().zip(line.widened()).enumerate() {
                *sum += i32::from(weight) * i32::from(pair[lane % 2]);
            }
        }
        *sums = std::array::from_fn(|column| lanes[2 * column] + lanes[2 * column + 1]);
    }
    sums
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{COLUMNS, Integer, Line, Rows};

    #[inline(always)]
    pub fn with_avx2<W: Integer, const R: usize>(rows: Rows<R>, panel: &[Line<W>]) -> Option<[[i32; COLUMNS]; R]> {
        // SAFETY: the processor has the instructions.
        is_x86_feature_detected!("avx2").then(|| unsafe { avx2(rows, panel) })
    }

    #[inline(always)]
    pub fn with_avx512<W: Integer, const R: usize>(rows: Rows<R>, panel: &[Line<W>]) -> Option<[[i32; COLUMNS]; R]> {
        // SAFETY: the processor has the instructions.
        is_x86_feature_detected!("avx512bw").then(|| unsafe { avx512(rows, panel) })
    }

    #[inline(always)]
    pub fn with_vnni<W: Integer, const R: usize>(rows: Rows<R>, panel: &[Line<W>]) -> Option<[[i32; COLUMNS]; R]> {
        // SAFETY: the processor has the instructions.
        (is_x86_feature_detected!("avx512vnni") && is_x86_feature_detected!("avx512bw"))
            .then(|| unsafe { vnni(rows, panel) })
    }

    #[target_feature(enable = "avx2")]
    fn avx2<W: Integer, const R: usize>(mut rows: Rows<R>, panel: &[Line<W>]) -> [[i32; COLUMNS]; R] {
        // Equal lengths spare the loop its bounds checks.
        for row in &mut rows {
            *row = &row[..panel.len()];
        }
        let mut sums = [[_mm256_setzero_si256(); 2]; R];
        for step in 0..panel.len() {
            let [left, right]: [__m256i; 2] = cast(panel[step].widened());
            for row in 0..R {
                let pair = _mm256_set1_epi32(cast(rows[row][step]));
                sums[row][0] = _mm256_add_epi32(sums[row][0], _mm256_madd_epi16(left, pair));
                sums[row][1] = _mm256_add_epi32(sums[row][1], _mm256_madd_epi16(right, pair));
            }
        }
        sums.map(cast)
    }

    #[target_feature(enable = "avx512bw")]
    fn avx512<W: Integer, const R: usize>(mut rows: Rows<R>, panel: &[Line<W>]) -> [[i32; COLUMNS]; R] {
        for row in &mut rows {
            *row = &row[..panel.len()];
        }
        let mut sums = [_mm512_setzero_si512(); R];
        for step in 0..panel.len() {
            let line: __m512i = cast(panel[step].widened());
            for row in 0..R {
                let products = _mm512_madd_epi16(line, _mm512_set1_epi32(cast(rows[row][step])));
                sums[row] = _mm512_add_epi32(sums[row], products);
            }
        }
        sums.map(cast)
    }

    #[target_feature(enable = "avx512vnni,avx512bw")]
    fn vnni<W: Integer, const R: usize>(mut rows: Rows<R>, panel: &[Line<W>]) -> [[i32; COLUMNS]; R] {
        for row in &mut rows {
            *row = &row[..panel.len()];
        }
        let mut sums = [_mm512_setzero_si512(); R];
        for step in 0..panel.len() {
            let line: __m512i = cast(panel[step].widened());
            for row in 0..R {
                sums[row] = _mm512_dpwssd_epi32(sums[row], line, _mm512_set1_epi32(cast(rows[row][step])));
            }
        }
        sums.map(cast)
    }

    #[test]
    fn each_version_that_this_processor_has_matches_the_twin() {
        use rand::RngExt;

        let mut rng = crate::random::Seed::new(0).rng();
        let mut pair = || [(); 2].map(|()| rng.random_range(-4000..4000_i16));
        let rows: [Vec<_>; 3] = std::array::from_fn(|_| (0..37).map(|_| pair()).collect());
        let panel: Vec<_> = (0..37).map(|_| Line(std::array::from_fn(|_| pair()))).collect();
        let rows = rows.each_ref().map(Vec::as_slice);
        for sums in [with_avx2(rows, &panel), with_avx512(rows, &panel), with_vnni(rows, &panel)].into_iter().flatten()
        {
            assert_eq!(sums, super::portable(rows, &panel));
        }
    }
}
