//! The reference implementation, in plain tensor operations: in chunks, or as it is written for a single token.

use burn::tensor::{Device, Tensor};

use crate::kernels::Runs;
use crate::tensors::{cat, floats, join_heads, pad, rows, split_heads};

/// Tokens that are solved together. A power of two.
const CHUNK: usize = 64;

pub(super) fn run(inputs: [Tensor<2>; 5], state: Tensor<2>, runs: &Runs) -> (Tensor<2>, Tensor<2>) {
    let (heads, [state_rows, width]) = (inputs[3].dims()[1], state.dims());
    let (depth, mut widths) = (state_rows / heads, [state_rows / heads, state_rows / heads, width, 1, 1].into_iter());
    let inputs = inputs.map(|all| {
        let own = split_heads(all, widths.next().expect("each input has a width"));
        let count = own.dims()[0];
        if count == heads { own } else { rows(own, (0..heads).map(|head| head * count / heads)) }
    });
    let trunk = TokenRun::new(inputs.clone().map(|all| all.narrow(1, 0, runs.trunk)));
    let (trunk, state) = trunk.run(state.reshape([heads, depth, width]));
    let mut outputs = vec![trunk];

    // The branches run side by side, as further heads.
    if let Some(longest) = runs.branches.iter().map(ExactSizeIterator::len).max() {
        let stack = |all: Tensor<3>| {
            let padded = runs.branches.iter().map(|run| pad(all.clone().narrow(1, run.start, run.len()), 1, longest));
            cat(padded.collect(), 0)
        };
        let (all, _) = TokenRun::new(inputs.map(stack)).run(cat(vec![state.clone(); runs.branches.len()], 0));
        outputs
            .extend(all.split(heads, 0).into_iter().zip(&runs.branches).map(|(own, run)| own.narrow(1, 0, run.len())));
    }
    (join_heads(cat(outputs, 1)), state.inner().flatten(0, 1))
}

/// A run of tokens. Each field is `[heads, tokens, its width]`, and the last two are one wide.
struct TokenRun {
    queries: Tensor<3>,
    keys: Tensor<3>,
    values: Tensor<3>,
    log_decay: Tensor<3>,
    strength: Tensor<3>,
}

impl TokenRun {
    fn new([queries, keys, values, log_decay, strength]: [Tensor<3>; 5]) -> Self {
        Self { queries, keys, values, log_decay, strength }
    }

    /// The output of each token, and the state after the last.
    fn run(self, state: Tensor<3>) -> (Tensor<3>, Tensor<3>) {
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
        let (mut outputs, mut parts) = (Vec::new(), parts.map(|part| halved(part, heads).into_iter()));
        for _ in 0..chunks {
            let [fresh, recalling, attention, queries, keys, kept] =
                parts.each_mut().map(|part| part.next().expect("each chunk has a piece"));
            let written = fresh - recalling.matmul(state.clone());
            outputs.push(queries.matmul(state.clone()) + attention.matmul(written.clone()));
            state = state * kept + keys.transpose().matmul(written);
        }
        (Tensor::cat(outputs, 1).narrow(1, 0, tokens), state)
    }
}

/// Cuts `all` into pieces of `size` by halves. The gradient of each cut is as large as what was cut, so cutting each
/// piece from the whole would take time in the square of their number.
fn halved(all: Tensor<3>, size: usize) -> Vec<Tensor<3>> {
    let (length, half) = (all.dims()[0], all.dims()[0] / size / 2 * size);
    if half == 0 {
        return vec![all];
    }
    [halved(all.clone().narrow(0, 0, half), size), halved(all.narrow(0, half, length - half), size)].concat()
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
