//! The innermost loop of an integer product: a few rows against panels of 16 columns, two terms of each sum at a time.
//! Integer sums are exact, so every version gives the same result.

#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(target_arch = "x86_64")]
mod x86;

use bytemuck::Pod;

pub const COLUMNS: usize = 16;

/// The most rows whose sums fit in the registers.
pub const ROWS: usize = 6;

/// The most panels whose sums fit in the registers of AVX-512. Those of AVX2 hold one.
pub const PANELS: usize = 3;

/// Whether it is faster to take [`PANELS`] at a time than one.
pub fn is_wide() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx512bw");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// The type of a weight.
pub trait Integer: Pod + Into<i16> + Send + Sync {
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
pub struct PanelLine<W>(pub [[W; 2]; COLUMNS]);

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
pub type Panels<'a, W, const P: usize> = [&'a [PanelLine<W>]; P];
pub type TileSums<const R: usize> = [[i32; COLUMNS]; R];

/// Fills `sums` with the products of each row with each column of each panel, which must fit in 32 bits.
#[inline(always)]
pub fn tile<W: Integer, const R: usize, const P: usize>(
    rows: &InputRows<R>,
    panels: Panels<W, P>,
    sums: &mut [TileSums<R>; P],
) {
    #[cfg(target_arch = "x86_64")]
    if x86::with_vnni(rows, panels, sums) || x86::with_avx512(rows, panels, sums) || x86::with_avx2(rows, panels, sums)
    {
        return;
    }
    #[cfg(target_arch = "aarch64")]
    if neon::with_neon(rows, panels, sums) {
        return;
    }
    *sums = panels.map(|panel| portable(*rows, panel));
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

#[test]
fn each_version_that_this_processor_has_matches_the_reference() {
    let mut numbers = crate::tests::noise(0, 4000).into_iter().map(|number| (4000.0 * number) as i16);
    let mut pair = || [(); 2].map(|()| numbers.next().unwrap());
    let rows: [Vec<_>; ROWS] = std::array::from_fn(|_| (0..37).map(|_| pair()).collect());
    let panels: [Vec<_>; 2] =
        std::array::from_fn(|_| (0..37).map(|_| PanelLine(std::array::from_fn(|_| pair()))).collect());
    let (rows, panels) = (rows.each_ref().map(Vec::as_slice), panels.each_ref().map(Vec::as_slice));
    type Version = fn(&InputRows<ROWS>, Panels<i16, 2>, &mut [TileSums<ROWS>; 2]) -> bool;
    let versions: &[Version] = &[
        #[cfg(target_arch = "x86_64")]
        x86::with_avx2,
        #[cfg(target_arch = "x86_64")]
        x86::with_avx512,
        #[cfg(target_arch = "aarch64")]
        neon::with_neon,
        |rows, panels, sums| {
            tile(rows, panels, sums);
            true
        },
    ];
    for version in versions {
        let mut sums = [[[0; COLUMNS]; ROWS]; 2];
        assert!(!version(&rows, panels, &mut sums) || sums == panels.map(|panel| portable(rows, panel)));
    }
}
