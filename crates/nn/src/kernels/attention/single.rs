//! Attention on the CPU for one query that sees every key, as in decoding. It has no gradient.
//!
//! Its time goes on reading the keys and values, so each task reads a run of them once, for all the heads.

use burn::tensor::Tensor;
use rayon::prelude::*;

use crate::kernels::host::Host;
use crate::kernels::lanes::{dot, exp, largest, vectorised};

const KEYS: usize = 32;

/// One head's part in a run of keys. The weights are relative to that of the `top` score.
struct Part {
    top: f32,
    total: f32,
    sums: Vec<f32>,
}

pub(super) fn attend(inputs: &[Tensor<2>; 3], width: usize) -> Tensor<2> {
    let [query, keys, values] = inputs.each_ref().map(Host::of);
    let (heads, line, scale) = (query.shape()[1] / width, keys.shape()[1], (width as f32).sqrt().recip());
    let of_run = |(keys, values): (&[f32], &[f32])| {
        let (mut parts, mut scores) = (Vec::with_capacity(heads), vec![0.0; keys.len() / line]);
        vectorised(
            #[inline(always)]
            || {
                for (head, query) in query.values().chunks_exact(width).enumerate() {
                    let first = head / (heads * width / line) * width;
                    for (score, key) in scores.iter_mut().zip(keys.chunks_exact(line)) {
                        *score = dot(query, &key[first..][..width]) * scale;
                    }
                    let (top, mut sums) = (largest(&scores), vec![0.0; width]);
                    for score in &mut scores {
                        *score = exp(*score - top);
                    }
                    for (weight, value) in scores.iter().zip(values.chunks_exact(line)) {
                        for (sum, value) in sums.iter_mut().zip(&value[first..]) {
                            *sum = weight.mul_add(*value, *sum);
                        }
                    }
                    parts.push(Part { top, total: scores.iter().sum(), sums });
                }
            },
        );
        parts
    };
    let runs: Vec<_> =
        keys.values().par_chunks(KEYS * line).zip(values.values().par_chunks(KEYS * line)).map(of_run).collect();
    let mut output = vec![0.0; heads * width];
    for (head, output) in output.chunks_exact_mut(width).enumerate() {
        let parts = || runs.iter().map(|parts| &parts[head]);
        let top = parts().fold(f32::MIN, |top, part| top.max(part.top));
        let total: f32 = parts().map(|part| part.total * (part.top - top).exp()).sum();
        for part in parts() {
            let share = (part.top - top).exp() / total;
            output.iter_mut().zip(&part.sums).for_each(|(output, sum)| *output += share * sum);
        }
    }
    Host::new(output, query.shape()).tensor()
}
