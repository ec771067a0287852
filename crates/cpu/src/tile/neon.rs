//! The tile in Arm's NEON. Its 32 registers hold the sums of six rows and one line.

use std::arch::aarch64::*;
use std::arch::is_aarch64_feature_detected;

use bytemuck::cast;

use super::{InputRows, Integer, PanelLine, Panels, TileSums};

/// Gives whether the processor has the instructions, and only then fills `sums`.
#[inline(always)]
pub fn with_neon<W: Integer, const R: usize, const P: usize>(
    rows: &InputRows<R>,
    panels: Panels<W, P>,
    sums: &mut [TileSums<R>; P],
) -> bool {
    // SAFETY: the processor has the instructions.
    is_aarch64_feature_detected!("neon").then(|| *sums = panels.map(|panel| unsafe { neon(*rows, panel) })).is_some()
}

#[inline]
#[target_feature(enable = "neon")]
fn neon<W: Integer, const R: usize>(mut rows: InputRows<R>, panel: &[PanelLine<W>]) -> TileSums<R> {
    // Equal lengths spare the loop its bounds checks.
    for row in &mut rows {
        *row = &row[..panel.len()];
    }
    let mut sums = [[vdupq_n_s32(0); 4]; R];
    for step in 0..panel.len() {
        let [a, b, c, d]: [int16x8_t; 4] = cast(panel[step].widened());
        // The first and the second terms of eight columns, for each half of the line.
        let halves = [[vuzp1q_s16(a, b), vuzp2q_s16(a, b)], [vuzp1q_s16(c, d), vuzp2q_s16(c, d)]];
        for row in 0..R {
            let pair = vreinterpret_s16_s32(vdup_n_s32(cast(rows[row][step])));
            for ([low, high], [first, second]) in sums[row].as_chunks_mut().0.iter_mut().zip(halves) {
                *low = vmlal_lane_s16::<0>(*low, vget_low_s16(first), pair);
                *low = vmlal_lane_s16::<1>(*low, vget_low_s16(second), pair);
                *high = vmlal_high_lane_s16::<0>(*high, first, pair);
                *high = vmlal_high_lane_s16::<1>(*high, second, pair);
            }
        }
    }
    sums.map(cast)
}
