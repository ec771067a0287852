//! The tile in Arm's NEON. It takes half of a panel at a time, since the sums of all would fill the registers.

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
    let mut sums = [[[vdupq_n_s32(0); 2]; 2]; R];
    for half in 0..2 {
        let mut own = [[vdupq_n_s32(0); 2]; R];
        for step in 0..panel.len() {
            let [left, right] = cast::<_, [[int16x8_t; 2]; 2]>(panel[step].widened())[half];
            // The first and the second terms of eight columns.
            let (first, second) = (vuzp1q_s16(left, right), vuzp2q_s16(left, right));
            for (row, [low, high]) in own.iter_mut().enumerate() {
                let pair = vreinterpret_s16_s32(vdup_n_s32(cast(rows[row][step])));
                *low = vmlal_lane_s16::<0>(*low, vget_low_s16(first), pair);
                *low = vmlal_lane_s16::<1>(*low, vget_low_s16(second), pair);
                *high = vmlal_high_lane_s16::<0>(*high, first, pair);
                *high = vmlal_high_lane_s16::<1>(*high, second, pair);
            }
        }
        sums.iter_mut().zip(own).for_each(|(sums, own)| sums[half] = own);
    }
    sums.map(cast)
}
