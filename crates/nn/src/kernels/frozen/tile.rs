//! The innermost loop of an integer product: a few rows against panels of 16 columns, two terms of each sum at a time.
//! Integer sums are exact, so every version gives the same result.

use bytemuck::Pod;

pub(super) const COLUMNS: usize = 16;

/// The most rows whose sums fit in the registers.
pub(super) const ROWS: usize = 6;

/// The most panels whose sums fit in the registers of AVX-512. Those of AVX2 hold one.
pub(super) const PANELS: usize = 3;

/// Whether it is faster to take [`PANELS`] at a time than one.
pub(super) fn is_wide() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx512bw");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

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
pub(super) struct PanelLine<W>(pub [[W; 2]; COLUMNS]);

impl<W: Integer> PanelLine<W> {
    #[inline(always)]
    pub fn widened(&self) -> [i16; 2 * COLUMNS] {
        let mut wide = [0; 2 * COLUMNS];
        for (wide, &narrow) in wide.iter_mut().zip(self.0.as_flattened()) {
            *wide = narrow.into();
        }
        wide
    }
}

type InputRows<'a, const R: usize> = [&'a [[i16; 2]]; R];
pub(super) type Panels<'a, W, const P: usize> = [&'a [PanelLine<W>]; P];
type TileSums<const R: usize> = [[i32; COLUMNS]; R];

/// The sum of products of each row with each column of each panel, which must fit in 32 bits.
#[inline(always)]
pub(super) fn tile<W: Integer, const R: usize, const P: usize>(
    rows: InputRows<R>,
    panels: Panels<W, P>,
) -> [TileSums<R>; P] {
    #[cfg(target_arch = "x86_64")]
    if let Some(sums) =
        x86::with_vnni(rows, panels).or_else(|| x86::with_avx512(rows, panels)).or_else(|| x86::with_avx2(rows, panels))
    {
        return sums;
    }
    panels.map(|panel| portable(rows, panel))
}

fn portable<W: Integer, const R: usize>(rows: InputRows<R>, panel: &[PanelLine<W>]) -> TileSums<R> {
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

    use super::{InputRows, Integer, PanelLine, Panels, TileSums};

    #[inline(always)]
    pub fn with_avx2<W: Integer, const R: usize, const P: usize>(
        rows: InputRows<R>,
        panels: Panels<W, P>,
    ) -> Option<[TileSums<R>; P]> {
        // SAFETY: the processor has the instructions.
        is_x86_feature_detected!("avx2").then(|| panels.map(|panel| unsafe { avx2(rows, panel) }))
    }

    #[inline(always)]
    pub fn with_avx512<W: Integer, const R: usize, const P: usize>(
        rows: InputRows<R>,
        panels: Panels<W, P>,
    ) -> Option<[TileSums<R>; P]> {
        // SAFETY: the processor has the instructions.
        is_x86_feature_detected!("avx512bw").then(|| unsafe { avx512(rows, panels) })
    }

    #[inline(always)]
    pub fn with_vnni<W: Integer, const R: usize, const P: usize>(
        rows: InputRows<R>,
        panels: Panels<W, P>,
    ) -> Option<[TileSums<R>; P]> {
        // SAFETY: the processor has the instructions.
        (is_x86_feature_detected!("avx512vnni") && is_x86_feature_detected!("avx512bw"))
            .then(|| unsafe { vnni(rows, panels) })
    }

    #[target_feature(enable = "avx2")]
    fn avx2<W: Integer, const R: usize>(mut rows: InputRows<R>, panel: &[PanelLine<W>]) -> TileSums<R> {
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
    fn avx512<W: Integer, const R: usize, const P: usize>(
        rows: InputRows<R>,
        panels: Panels<W, P>,
    ) -> [TileSums<R>; P] {
        wide(rows, panels, |sums, line, pair| _mm512_add_epi32(sums, _mm512_madd_epi16(line, pair)))
    }

    #[target_feature(enable = "avx512vnni,avx512bw")]
    fn vnni<W: Integer, const R: usize, const P: usize>(rows: InputRows<R>, panels: Panels<W, P>) -> [TileSums<R>; P] {
        wide(rows, panels, |sums, line, pair| _mm512_dpwssd_epi32(sums, line, pair))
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

    #[test]
    fn each_version_that_this_processor_has_matches_the_reference() {
        use rand::RngExt;

        let mut rng = worldflow_core::Seed::new(0).rng();
        let mut pair = || [(); 2].map(|()| rng.random_range(-4000..4000_i16));
        let rows: [Vec<_>; 3] = std::array::from_fn(|_| (0..37).map(|_| pair()).collect());
        let panels: [Vec<_>; 2] =
            std::array::from_fn(|_| (0..37).map(|_| PanelLine(std::array::from_fn(|_| pair()))).collect());
        let (rows, panels) = (rows.each_ref().map(Vec::as_slice), panels.each_ref().map(Vec::as_slice));
        for sums in [with_avx2(rows, panels), with_avx512(rows, panels), with_vnni(rows, panels)].into_iter().flatten()
        {
            assert_eq!(sums, panels.map(|panel| super::portable(rows, panel)));
        }
    }
}
