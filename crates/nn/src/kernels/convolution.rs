//! The short causal convolution of a gated delta layer, with its SiLU. Each channel has its own taps.

use burn::tensor::Tensor;

use super::Runs;
use super::autodiff::with_backward;
use super::host::Host;
use super::lanes::{sigmoid, silu_slope};
use super::matmul::MatrixView;

/// `inputs` is the `taps - 1` rows before the trunk and then the tokens. `weights` is `[taps, channels]`, with the
/// last tap on the current token, and gets no gradient. Gives a row for each token.
pub fn convolve(inputs: Tensor<2>, weights: &Tensor<2>, runs: &Runs) -> Tensor<2> {
    on_gpu!(inputs, convolve(inputs, weights, runs));
    fused(inputs, Host::of(weights), sources(runs, weights.dims()[0]))
}

/// For each tap and token, the row of the inputs that it reads. A branch reaches back into the trunk.
fn sources(runs: &Runs, taps: usize) -> Vec<Vec<usize>> {
    let of_tap = |tap: usize| {
        let branches = runs.branches.iter().flat_map(move |branch| {
            let source = move |step| step + tap + if step + tap < taps - 1 { runs.trunk } else { branch.start };
            (0..branch.len()).map(source)
        });
        (tap..runs.trunk + tap).chain(branches).collect()
    };
    (0..taps).map(of_tap).collect()
}

fn fused(tracked: Tensor<2>, weights: Host, sources: Vec<Vec<usize>>) -> Tensor<2> {
    let (inputs, shape) = (Host::of(&tracked), [sources[0].len(), weights.shape()[1]]);
    let views = [inputs.view(), weights.view()];
    let output = Host::by_rows(
        shape,
        #[inline(always)]
        |token, output| {
            add_taps(output, views[0], views[1], sources.iter().map(|rows| rows[token]).enumerate());
            for output in output {
                *output *= sigmoid(*output);
            }
        },
    );
    with_backward([tracked], output.tensor(), move |upstream| {
        let upstream = Host::of(&upstream);
        let views = [inputs.view(), weights.view(), upstream.view()];
        let before_silu = Host::by_rows(
            shape,
            #[inline(always)]
            |token, gradient| {
                add_taps(gradient, views[0], views[1], sources.iter().map(|rows| rows[token]).enumerate());
                for (gradient, upstream) in gradient.iter_mut().zip(views[2].row(token)) {
                    *gradient = silu_slope(*gradient) * upstream;
                }
            },
        );
        let mut readers = vec![Vec::new(); inputs.shape()[0]];
        for (tap, rows) in sources.iter().enumerate() {
            rows.iter().enumerate().for_each(|(token, &row)| readers[row].push((tap, token)));
        }
        let before_silu = before_silu.view();
        let gradient = Host::by_rows(
            inputs.shape(),
            #[inline(always)]
            |row, gradient| add_taps(gradient, before_silu, views[1], readers[row].iter().copied()),
        );
        [gradient.tensor()]
    })
}

/// Adds each listed tap's weights times the listed row of `values`.
#[inline(always)]
fn add_taps(sum: &mut [f32], values: MatrixView, weights: MatrixView, taps: impl Iterator<Item = (usize, usize)>) {
    for (tap, row) in taps {
        for ((sum, value), weight) in sum.iter_mut().zip(values.row(row)).zip(weights.row(tap)) {
            *sum += value * weight;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::autodiff::assert_matches_reference;
    use crate::tensors::rows;
    use crate::tensors::testing::noise;

    fn portable(inputs: Tensor<2>, weights: &Tensor<2>, sources: &[Vec<usize>]) -> Tensor<2> {
        let tap = |tap: usize| rows(inputs.clone(), sources[tap].iter().copied()) * weights.clone().narrow(0, tap, 1);
        burn::tensor::activation::silu((1..sources.len()).map(tap).fold(tap(0), Tensor::add))
    }

    #[test]
    fn the_convolution_matches_its_reference() {
        let (runs, weights) = (Runs::new(2, &[5, 1]), noise(1, [4, 37]));
        let reference = |[x]: [Tensor<2>; 1]| portable(x, &weights, &sources(&runs, 4));
        assert_matches_reference([noise(0, [11, 37])], |[x]| convolve(x, &weights, &runs), reference, 1e-5);
    }
}
