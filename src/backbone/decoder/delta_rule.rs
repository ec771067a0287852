//! The gated delta rule (arXiv 2412.06464). Each head has a state `S`, `[key width, value width]`, and each token does
//!
//! ```text
//! S ← decay · S;   S ← S + k (strength · (v − Sᵀk))ᵀ;   output Sᵀq
//! ```

use burn::tensor::{Device, Tensor};

use crate::tensors::{floats, pad};

/// Tokens that are solved together. A power of two.
const CHUNK: usize = 64;

/// A run of tokens. Each field is `[heads, tokens, its width]`, and the last two are one wide.
pub(super) struct Steps {
    pub queries: Tensor<3>,
    pub keys: Tensor<3>,
    pub values: Tensor<3>,
    pub log_decay: Tensor<3>,
    pub strength: Tensor<3>,
}

impl Steps {
    /// The output of each token, and the state after the last.
    pub fn run(self, state: Tensor<3>) -> (Tensor<3>, Tensor<3>) {
        if self.keys.dims()[1] == 1 { self.recurrent(state) } else { self.chunked(state) }
    }

    /// The rule as it is written, for one token.
    fn recurrent(self, state: Tensor<3>) -> (Tensor<3>, Tensor<3>) {
        let state = state * self.log_decay.exp();
        let written = (self.values - self.keys.clone().matmul(state.clone())) * self.strength;
        let state = state + self.keys.transpose() * written;
        (self.queries.matmul(state.clone()), state)
    }

    /// What the tokens of a chunk write depends on their predecessors' writes through a triangular system. That is
    /// solved for all chunks at once, and only the state passes from chunk to chunk.
    fn chunked(self, mut state: Tensor<3>) -> (Tensor<3>, Tensor<3>) {
        let ([heads, tokens, _], device) = (self.keys.dims(), self.keys.device().inner());
        let size = tokens.next_power_of_two().min(CHUNK);
        let chunks = tokens.div_ceil(size);
        // `[chunks * heads, size, width]`. A token of zeros neither decays the state nor writes to it.
        let cut = |all: Tensor<3>| {
            let width = all.dims()[2];
            pad(all, 1, chunks * size).reshape([heads, chunks, size, width]).swap_dims(0, 1).flatten::<3>(0, 1)
        };
        let [queries, keys, values, log_decay, strength] =
            [self.queries, self.keys, self.values, self.log_decay, self.strength].map(cut);

        let causal = pattern(size, &device, |row, column| column <= row);
        let elapsed = log_decay.cumsum(1);
        // Masked before the exponential too, where a later token would overflow it.
        let decay = ((elapsed.clone() - elapsed.clone().transpose()) * causal.clone()).exp() * causal;
        let total = elapsed.clone().narrow(1, size - 1, 1);
        let (from_start, to_end) = (elapsed.clone().exp(), (total.clone() - elapsed).exp());

        let strong_keys = keys.clone() * strength.clone();
        let inverse = invert_unit_lower(strong_keys.clone().matmul(keys.clone().transpose()) * decay.clone());
        let parts = [
            inverse.clone().matmul(values * strength),
            inverse.matmul(strong_keys * from_start.clone()),
            queries.clone().matmul(keys.clone().transpose()) * decay,
            queries * from_start,
            keys * to_end,
            total.exp(),
        ];
        let mut outputs = Vec::new();
        for chunk in 0..chunks {
            let [fresh, recalling, attention, queries, keys, kept] =
                parts.clone().map(|part| part.narrow(0, chunk * heads, heads));
            let written = fresh - recalling.matmul(state.clone());
            outputs.push(queries.matmul(state.clone()) + attention.matmul(written.clone()));
            state = state * kept + keys.transpose().matmul(written);
        }
        (Tensor::cat(outputs, 1).narrow(1, 0, tokens), state)
    }
}

/// The inverse of the identity plus what lies below the diagonal of each matrix, whose side is a power of two.
///
/// Each round joins pairs of inverted diagonal blocks. A power series would take as few products, but its terms grow
/// and cancel when keys are alike.
fn invert_unit_lower(matrices: Tensor<3>) -> Tensor<3> {
    let (size, device) = (matrices.dims()[1], matrices.device().inner());
    let joining = |block: usize| {
        matrices.clone() * pattern(size, &device, |row, column| row > column && row / block == (column / block) ^ 1)
    };
    let pairs = pattern(size, &device, |row, column| row == column) - joining(1);
    (1..size.ilog2())
        .fold(pairs, |inverse, round| inverse.clone() - inverse.clone().matmul(joining(1 << round)).matmul(inverse))
}

/// `[1, size, size]`, with ones where `holds`.
fn pattern(size: usize, device: &Device, holds: impl Fn(usize, usize) -> bool) -> Tensor<3> {
    floats((0..size * size).map(|cell| holds(cell / size, cell % size).into()).collect(), [1, size, size], device)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backbone::layers::unit_length;
    use crate::tensors::testing::{assert_close, noise};
    use crate::tensors::values;

    #[test]
    fn chunks_equal_the_rule_token_by_token_even_with_alike_keys_and_steep_decay() {
        for (tokens, likeness, steepness) in [(2, 0.0, 0.1), (7, 0.0, 1.0), (64, 30.0, 0.0), (150, 1.0, 20.0)] {
            let fields = [
                noise(0, [2, tokens, 4]),
                unit_length(noise(1, [2, tokens, 4]) + likeness),
                noise(2, [2, tokens, 3]),
                noise(3, [2, tokens, 1]).abs() * -steepness,
                noise(4, [2, tokens, 1]) * 0.1 + 0.9,
            ];
            let steps = |start, length| {
                let [queries, keys, values, log_decay, strength] = fields.clone().map(|f| f.narrow(1, start, length));
                Steps { queries, keys, values, log_decay, strength }
            };
            let (output, last) = steps(0, tokens).chunked(noise(5, [2, 4, 3]));
            let mut state = noise(5, [2, 4, 3]);
            for token in 0..tokens {
                let expected;
                (expected, state) = steps(token, 1).recurrent(state);
                assert_close(&values(&output.clone().narrow(1, token, 1)), &values(&expected), 1e-4);
            }
            assert_close(&values(&last), &values(&state), 1e-4);
        }
    }
}
