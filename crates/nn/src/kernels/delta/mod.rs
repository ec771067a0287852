//! The gated delta rule (arXiv 2412.06464). Each head has a state `S`, `[key width, value width]`, and each token does
//!
//! ```text
//! S ← decay · S;   S ← S + k (strength · (v − Sᵀk))ᵀ;   output Sᵀq
//! ```

#[cfg(test)]
mod chunked;
mod recurrent;

use burn::tensor::Tensor;

use super::Runs;

/// The inputs of the rule, with a row for each token.
#[derive(Clone)]
pub struct DeltaRule {
    /// `[tokens, key heads * key width]` each. Consecutive heads share a key head.
    pub queries: Tensor<2>,
    pub keys: Tensor<2>,
    /// `[tokens, heads * value width]`.
    pub values: Tensor<2>,
    /// `[tokens, heads]` each.
    pub log_decay: Tensor<2>,
    pub strength: Tensor<2>,
}

impl DeltaRule {
    /// The output of each token, and the state at the end of the trunk. A state is `[heads * key width, value width]`,
    /// and no gradient passes through it to another call.
    pub fn run(self, state: Tensor<2>, runs: &Runs) -> (Tensor<2>, Tensor<2>) {
        let inputs = [self.queries, self.keys, self.values, self.log_decay, self.strength];
        on_gpu!(state, delta_rule(inputs, state, runs));
        recurrent::run(inputs, state, runs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::autodiff::assert_matches_reference;
    use crate::kernels::unit_length;
    use crate::tensors::testing::{assert_close, noise};
    use crate::tensors::values;

    #[test]
    fn the_rule_token_by_token_matches_its_reference_even_with_alike_keys_and_steep_decay() {
        let cases: [(usize, &[usize], f32, f32); 5] = [
            (1, &[], 0.0, 0.1),
            (7, &[1, 20], 0.0, 1.0),
            (2, &[1], 0.0, 1.0),
            (64, &[], 30.0, 0.0),
            (150, &[3], 1.0, 20.0),
        ];
        for (trunk, branches, likeness, steepness) in cases {
            let (runs, tokens) = (Runs::new(trunk, branches), trunk + branches.iter().sum::<usize>());
            let inputs = [
                noise(0, [tokens, 2 * 5]),
                unit_length(noise(1, [tokens, 2, 5]) + likeness).flatten(1, 2),
                noise(2, [tokens, 4 * 35]),
                noise(3, [tokens, 4]).abs() * -steepness,
                noise(4, [tokens, 4]) * 0.1 + 0.9,
            ];
            let [ours, reference] = [recurrent::run, chunked::run]
                .map(|run| (run, &runs))
                .map(|(run, runs)| move |inputs| run(inputs, noise(5, [4 * 5, 35]), runs));
            assert_close(&values(&ours(inputs.clone()).1), &values(&reference(inputs.clone()).1), 1e-4);
            assert_matches_reference(inputs, |inputs| ours(inputs).0, |inputs| reference(inputs).0, 5e-3);
        }
    }
}
