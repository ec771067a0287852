//! Arithmetic that the compiler turns into vector instructions. The order of each sum is fixed, so the width of the
//! instructions changes no result.

pub const LANES: usize = 32;

/// Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits.
pub const ROUNDER: f32 = 12_582_912.0;

/// Runs `work` with the widest instructions that the processor has. They reach only the code that is inlined here,
/// so the closure and all that it calls must be `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,fma")]
        fn avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        #[target_feature(enable = "avx512f,avx512bw")]
        fn avx512<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the processor has the instructions. The result is that of `work` itself.
        if is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bw") {
            return unsafe { avx512(work) };
        } else if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            return unsafe { avx2(work) };
        }
    }
    work()
}

/// `e^x` to about two units in the last place, without branches or calls.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = -2.121_944_4e-4;
    let x = x.clamp(-87.0, 88.0);
    let shifted = x.mul_add(std::f32::consts::LOG2_E, ROUNDER);
    let power = shifted - ROUNDER;
    let rest = power.mul_add(-LN_2_LOW, power.mul_add(-LN_2_HIGH, x));
    let mut series: f32 = 1.0 / 5040.0;
    for coefficient in [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series.mul_add(rest, coefficient);
    }
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

#[inline(always)]
pub fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp(-x))
}

/// The derivative of `x * sigmoid(x)`.
#[inline(always)]
pub fn silu_slope(x: f32) -> f32 {
    let open = sigmoid(x);
    open * (1.0 + x * (1.0 - open))
}

/// The sum of `term` over pairs of elements.
#[inline(always)]
pub fn sum_pairs(left: &[f32], right: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
    let mut lanes = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..LANES {
            lanes[lane] += term(left[lane], right[lane]);
        }
    }
    let mut sum = total(lanes);
    for (&left, &right) in left_rest.iter().zip(right_rest) {
        sum += term(left, right);
    }
    sum
}

#[inline(always)]
pub fn total(lanes: [f32; LANES]) -> f32 {
    // Seeing through to the last additions, the compiler would work on two lanes at a time throughout.
    total_of_eight(std::hint::black_box(to_eight(lanes)))
}

#[inline(always)]
pub fn to_eight(lanes: [f32; LANES]) -> [f32; 8] {
    let mut eight = [0.0; 8];
    for lane in 0..8 {
        eight[lane] = (lanes[lane] + lanes[lane + 8]) + (lanes[lane + 16] + lanes[lane + 24]);
    }
    eight
}

#[inline(always)]
pub fn total_of_eight([a, b, c, d, e, f, g, h]: [f32; 8]) -> f32 {
    ((a + b) + (c + d)) + ((e + f) + (g + h))
}

#[inline(always)]
pub fn dot(left: &[f32], right: &[f32]) -> f32 {
    sum_pairs(left, right, |left, right| left * right)
}

/// The largest of `values`. Floats are compared as the integers of the same order, which vectorises.
#[inline(always)]
pub fn largest(values: &[f32]) -> f32 {
    let ordered = |bits: i32| bits ^ ((bits >> 31) & i32::MAX);
    let mut best = ordered(f32::MIN.to_bits().cast_signed());
    for value in values {
        best = best.max(ordered(value.to_bits().cast_signed()));
    }
    f32::from_bits(ordered(best).cast_unsigned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn exp_matches_the_standard_library() {
        for x in (-8000..8000).map(|step| step as f32 / 100.0) {
            assert!((super::exp(x) / x.exp() - 1.0).abs() < 1e-6, "at {x}");
        }
    }

    #[test]
    fn vector_instructions_change_no_bit() {
        #[inline(always)]
        fn sum(values: &[f32]) -> f32 {
            super::sum_pairs(
                values,
                values,
                #[inline(always)]
                |x, _| super::exp(x),
            )
        }
        let values: Vec<f32> = (0..1000).map(|step| (step as f32).sin() * 9.0).collect();
        let wide = super::vectorised(
            #[inline(always)]
            || sum(&values),
        );
        assert_eq!(wide, sum(std::hint::black_box(&values)));
    }

    #[test]
    fn the_largest_value_may_be_negative() {
        assert_eq!([super::largest(&[-3.0, -0.5, -2.0]), super::largest(&[-3.0, 7.0, 0.5])], [-0.5, 7.0]);
    }
}
