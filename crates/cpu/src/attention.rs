//! Attention in which each query sees every key, with both its products in integers.

use std::cell::RefCell;

use rayon::prelude::*;

use crate::Packed;
use crate::blocks::by_blocks;
use crate::lanes::{LANES, ROUNDER, largest, total, vectorised};
use crate::rounded::Rounded;
use crate::tile::ROWS;

/// Their scores stay in the processor's cache.
const QUERIES: usize = 8 * ROWS;

thread_local! {
    static PRODUCT: RefCell<Vec<f32>> = const { RefCell::new(Vec::new()) };
}

/// The queries, keys and values have rows of `width`, in which the heads stand side by side. So has the result.
pub fn attend([queries, keys, values]: [&[f32]; 3], width: usize, head_width: usize) -> Vec<f32> {
    let (count, scale) = (keys.len() / width, (head_width as f32).sqrt().recip());
    let pack = |first: usize| {
        // A stride that is a power of two would crowd the rows into a few sets of the cache.
        let stride = count.next_multiple_of(32) + 16;
        let mut turned = vec![0.0; head_width * stride];
        for (key, values) in values.chunks_exact(width).enumerate() {
            turned.chunks_exact_mut(stride).zip(&values[first..]).for_each(|(to, value)| to[key] = *value);
        }
        [
            Packed::<i16>::new([count, head_width], &mut |key, row| {
                row.copy_from_slice(&keys[key * width + first..][..head_width])
            }),
            Packed::new([head_width, count], &mut |channel, row| {
                row.copy_from_slice(&turned[channel * stride..][..count])
            }),
        ]
    };
    let heads: Vec<_> = (0..width).into_par_iter().step_by(head_width).map(pack).collect();
    by_blocks([queries.len() / width, width], [QUERIES, head_width], |block| {
        let [keys, values] = &heads[block.columns.start / head_width];
        let own = &queries[block.rows.start * width + block.columns.start..block.rows.end * width];
        let (mut weights, mut shares) = (Rounded::new(count, block.rows.len()), Vec::with_capacity(QUERIES));
        PRODUCT.with_borrow_mut(|product| {
            let scores = keys.product(&Rounded::of(own, head_width, width), product);
            vectorised(
                #[inline(always)]
                || {
                    for scores in scores.chunks_exact_mut(keys.stride()) {
                        let [sum, squares] = exponentiate(&mut scores[..count], scale);
                        weights.push_shares(&scores[..count], squares.sqrt());
                        shares.push(sum.recip());
                    }
                },
            );
            let sums = values.product(&weights, product).chunks_exact(values.stride());
            for ((row, sums), share) in block.values.into_iter().zip(sums).zip(shares) {
                row.iter_mut().zip(sums).for_each(|(to, sum)| *to = sum * share);
            }
        });
    })
}

/// Turns each score into its weight beside the greatest. Gives the sum of those, and of their squares.
#[inline(always)]
fn exponentiate(scores: &mut [f32], scale: f32) -> [f32; 2] {
    let (top, scale) = (largest(scores), scale * std::f32::consts::LOG2_E);
    let ((chunks, rest), mut sums, mut squares) = (scores.as_chunks_mut::<LANES>(), [0.0; LANES], [0.0; LANES]);
    for chunk in chunks.iter_mut() {
        for score in chunk {
            *score = exp2((*score - top) * scale);
        }
    }
    for chunk in chunks {
        for lane in 0..LANES {
            sums[lane] += chunk[lane];
            squares[lane] = chunk[lane].mul_add(chunk[lane], squares[lane]);
        }
    }
    let mut totals = [total(sums), total(squares)];
    for score in rest {
        *score = exp2((*score - top) * scale);
        totals = [totals[0] + *score, totals[1] + *score * *score];
    }
    totals
}

/// `2^x` for no `x` above 0, to 4 parts in a million, which is finer than it is then rounded.
#[inline(always)]
fn exp2(x: f32) -> f32 {
    let x = if x < -40.0 { -40.0 } else { x };
    let shifted = x + (ROUNDER + 127.0);
    let rest = x - (shifted - (ROUNDER + 127.0));
    let mut series: f32 = 0.009_570_1;
    for coefficient in [0.055_917_86, 0.240_247_45, 0.693_121_8, 0.999_999_3] {
        series = series.mul_add(rest, coefficient);
    }
    series * f32::from_bits(shifted.to_bits() << 23)
}

#[test]
fn exp2_matches_the_standard_library() {
    assert!((0..4000).map(|step| step as f32 / -100.0).all(|x| (exp2(x) / x.exp2() - 1.0).abs() < 4e-6));
}
