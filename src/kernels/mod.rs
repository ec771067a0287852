//! Fused CPU operations. Each has a portable twin in plain tensor operations, which other devices run and which the
//! tests compare it with, values and gradients alike.

mod activation;
mod dropout;
mod fused;
mod norm;
mod rotary;
mod softmax;

pub(crate) use activation::{gelu, swiglu};
pub(crate) use dropout::dropout;
pub(crate) use norm::rms_normalise;
pub(crate) use rotary::Rotary;
pub(crate) use softmax::{Sight, masked_softmax};

/// `e^x` to about two units in the last place, without branches or calls, so that loops over it vectorise.
#[inline(always)]
fn exp(x: f32) -> f32 {
    // Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = -2.121_944_4e-4;
    let x = x.clamp(-87.0, 88.0);
    let shifted = x * std::f32::consts::LOG2_E + ROUNDER;
    let power = shifted - ROUNDER;
    let rest = x - power * LN_2_HIGH - power * LN_2_LOW;
    let taylor = [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    let series = taylor.iter().fold(1.0 / 5040.0, |sum, coefficient| sum * rest + coefficient);
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

/// The sum of `term` over pairs of elements, kept in several lanes so that it vectorises. The order is fixed.
#[inline(always)]
fn sum_pairs(left: &[f32], right: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<16>(), right.as_chunks::<16>());
    let mut lanes = [0.0; 16];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..16 {
            lanes[lane] += term(left[lane], right[lane]);
        }
    }
    let rest = left_rest.iter().zip(right_rest).map(|(&left, &right)| term(left, right));
    lanes.into_iter().chain(rest).sum()
}

#[inline(always)]
fn dot(left: &[f32], right: &[f32]) -> f32 {
    sum_pairs(left, right, |left, right| left * right)
}

#[cfg(test)]
mod tests {
    #[test]
    fn exp_matches_the_standard_library() {
        for x in (-8000..8000).map(|step| step as f32 / 100.0) {
            assert!((super::exp(x) / x.exp() - 1.0).abs() < 1e-6, "at {x}");
        }
    }
}
