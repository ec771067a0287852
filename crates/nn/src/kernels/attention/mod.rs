//! Scaled dot-product attention with grouped keys, over a whole image or over a trunk and its branches.

mod blocked;
#[cfg(test)]
mod portable;
mod single;

use std::ops::Range;
use std::sync::Arc;

use burn::tensor::Tensor;

use super::Runs;
use super::host::Host;

/// The keys that one query sees: those of a shared prefix, and the later ones of its own branch.
#[derive(Clone, Debug)]
pub(super) struct VisibleKeys {
    pub shared: usize,
    pub own: Range<usize>,
}

impl VisibleKeys {
    pub fn end(&self) -> usize {
        self.own.end
    }
}

/// The keys that each query sees.
#[derive(Clone, Debug)]
pub struct Mask {
    pub(super) sights: Arc<[VisibleKeys]>,
    #[cfg(feature = "wgpu")]
    pub(super) table: super::gpu::DeviceTable,
}

impl Mask {
    fn new(sights: impl Iterator<Item = VisibleKeys>) -> Self {
        Self {
            sights: sights.collect(),
            #[cfg(feature = "wgpu")]
            table: Default::default(),
        }
    }

    /// Each of `tokens` sees them all.
    pub fn open(tokens: usize) -> Self {
        Self::across(tokens, tokens)
    }

    /// Each of `queries` sees all of `keys`, which are other tokens.
    pub fn across(queries: usize, keys: usize) -> Self {
        Self::new(std::iter::repeat_n(VisibleKeys { shared: keys, own: keys..keys }, queries))
    }

    /// Runs of tokens of these `lengths`, each of which sees all of itself and no other.
    pub fn apart(lengths: &[usize]) -> Self {
        Self::prompted(&Vec::from_iter(lengths.iter().map(|&length| [length, 0])))
    }

    /// Runs that do not see one another, each of a prompt that sees all of itself, and then a reply that sees back.
    pub fn prompted(lengths: &[[usize; 2]]) -> Self {
        let runs = Runs::new(0, &Vec::from_iter(lengths.iter().map(|[prompt, reply]| prompt + reply))).branches;
        let sights = runs.into_iter().zip(lengths).flat_map(|(run, [prompt, _])| {
            run.clone().map(move |token| VisibleKeys { shared: 0, own: run.start..(run.start + prompt).max(token + 1) })
        });
        Self::new(sights)
    }

    /// Each token sees the `past` tokens before these, and then itself and what precedes it on its way up the trunk.
    pub fn causal(past: usize, runs: &Runs) -> Self {
        let shared = past + runs.trunk;
        let trunk = (past + 1..=shared).map(|end| VisibleKeys { shared: end, own: end..end });
        let branches = runs.branches.iter().flat_map(|branch| {
            branch.clone().map(move |token| VisibleKeys { shared, own: past + branch.start..past + token + 1 })
        });
        Self::new(trunk.chain(branches))
    }
}

/// Attends from queries `[tokens, heads * width]` to keys and values `[keys, key heads * width]`, where consecutive
/// heads share a key head. Gives the shape of the queries.
pub fn attend(inputs: [Tensor<2>; 3], width: usize, mask: &Mask) -> Tensor<2> {
    on_gpu!(inputs[0], attend(inputs, width, mask));
    match &*mask.sights {
        [only] if only.shared == inputs[1].dims()[0] && !inputs.iter().any(Tensor::is_tracked) => {
            single::attend(&inputs, width)
        }
        _ => blocked::attend(inputs, width, mask.clone()),
    }
}

/// The same where each query sees every key. If it `rounds` and no gradient is needed, the CPU multiplies in
/// integers, and no heads may share a key head.
pub fn attend_all(inputs: [Tensor<2>; 3], width: usize, rounds: bool) -> Tensor<2> {
    let (shape, [keys, _]) = (inputs[0].dims(), inputs[1].dims());
    if !rounds || inputs.iter().any(Tensor::is_tracked) {
        return attend(inputs, width, &Mask::across(shape[0], keys));
    }
    let inputs = inputs.each_ref().map(Host::of);
    Host::new(worldflow_cpu::attend(inputs.each_ref().map(Host::values), shape[1], width), shape).tensor()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::autodiff::assert_matches_reference;
    use crate::tensors::testing::noise;

    #[test]
    fn the_kernels_without_gradients_match_the_reference() {
        use crate::tensors::testing::assert_close;
        use crate::tensors::values;
        for (queries, keys, key_width) in [(1, 1, 32), (1, 70, 16), (1, 64, 8), (50, 33, 32)] {
            let inputs = [noise(0, [queries, 32]) * 3.0, noise(1, [keys, key_width]), noise(2, [keys, key_width])];
            let expected = values(&portable::attend(inputs.clone(), 8, &Mask::across(queries, keys)));
            let (rounds, tolerance) = if queries > 1 { (true, 2e-3) } else { (false, 1e-5) };
            assert_close(&values(&attend_all(inputs, 8, rounds)), &expected, tolerance);
        }
    }

    #[test]
    fn attention_matches_its_reference() {
        let causal = |past, trunk, branches: &[usize]| Mask::causal(past, &Runs::new(trunk, branches));
        for mask in [
            Mask::open(150),
            Mask::across(100, 30),
            Mask::across(20, 130),
            causal(2, 70, &[40, 1, 60]),
            causal(9, 1, &[]),
            causal(0, 0, &[50, 60]),
            Mask::apart(&[30, 70, 9]),
            Mask::prompted(&[[30, 4], [60, 20], [9, 1]]),
        ] {
            let (tokens, keys) = (mask.sights.len(), mask.sights.last().unwrap().end());
            let inputs = [noise(0, [tokens, 32]) * 3.0, noise(1, [keys, 16]), noise(2, [keys, 16])];
            assert_matches_reference(
                inputs,
                |inputs| attend(inputs, 8, &mask),
                |inputs| portable::attend(inputs, 8, &mask),
                1e-4,
            );
        }
    }
}
