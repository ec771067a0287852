//! Each kernel against its definition, in plain loops.

use super::*;

/// From -1 to 1.
pub fn noise(seed: u32, length: usize) -> Vec<f32> {
    let next = |state: &u32| Some(state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223));
    let states = std::iter::successors(Some(seed.wrapping_mul(0x9e37_79b9)), next).skip(1).take(length);
    states.map(|state| state.cast_signed() as f32 / i32::MAX as f32).collect()
}

/// The error is at most `share` of the expected length.
#[track_caller]
fn assert_near(actual: &[f32], expected: impl Iterator<Item = f32>, share: f32) {
    let expected = Vec::from_iter(expected);
    let error = actual.iter().zip(&expected).map(|(one, other)| (one - other).powi(2)).sum::<f32>().sqrt();
    let error = error / expected.iter().map(|value| value * value).sum::<f32>().sqrt();
    assert!(actual.len() == expected.len() && error <= share, "{error}");
}

fn cells(rows: usize, columns: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..rows * columns).map(move |cell| (cell / columns, cell % columns))
}

#[test]
fn products_from_both_sides_are_the_plain_ones() {
    fn check<W: Integer>([rows, outputs, inputs]: [usize; 3], share: f32) {
        let [x, weights, bias, upstream] =
            [(0, rows * inputs), (1, outputs * inputs), (2, outputs), (3, rows * outputs)]
                .map(|(seed, length)| noise(seed, length));
        let packed = Packed::<W>::new([outputs, inputs], &mut |output, row| {
            row.copy_from_slice(&weights[output * inputs..][..inputs])
        });
        let forward = |(row, output): (usize, usize)| {
            (0..inputs).map(|at| x[row * inputs + at] * weights[output * inputs + at]).sum::<f32>() + bias[output]
        };
        assert_near(&packed.forward(&x, &bias), cells(rows, outputs).map(forward), share);
        let backward = |(row, input): (usize, usize)| {
            (0..outputs).map(|at| upstream[row * outputs + at] * weights[at * inputs + input]).sum()
        };
        assert_near(&packed.backward(&upstream), cells(rows, inputs).map(backward), share);
    }
    for sizes in [[1, 1, 1], [1, 100, 33], [71, 530, 37], [8, 16, 501]] {
        check::<i16>(sizes, 1e-3);
        check::<i8>(sizes, 1e-2);
    }
}

#[test]
fn attention_is_the_mean_of_the_values_under_the_softmax() {
    for (tokens, count, heads, head) in [(1, 1, 1, 2), (53, 70, 3, 10), (7, 321, 2, 64)] {
        let (width, sharp) = (heads * head, |value: f32| 8.0 * value);
        let queries = Vec::from_iter(noise(0, tokens * width).into_iter().map(sharp));
        let [keys, values] = [1, 2].map(|seed| noise(seed, count * width));
        let expected = cells(tokens, width).map(|(token, channel)| {
            let own = channel / head * head..(channel / head + 1) * head;
            let score =
                |key: usize| own.clone().map(|at| queries[token * width + at] * keys[key * width + at]).sum::<f32>();
            let weights = Vec::from_iter((0..count).map(|key| (score(key) / (head as f32).sqrt()).exp()));
            (0..count).map(|key| weights[key] * values[key * width + channel]).sum::<f32>()
                / weights.iter().sum::<f32>()
        });
        assert_near(&attend([&queries, &keys, &values], width, head), expected, 5e-4);
    }
}

/// For each cell of the result, the tap and the channels of each cell of the map that its window covers.
fn windows(
    values: &[f32],
    [rows, columns, channels]: [usize; 3],
    side: usize,
    stride: usize,
) -> Vec<Vec<(usize, &[f32])>> {
    let window = |(row, column): (usize, usize)| {
        let cell = |(down, across): (usize, usize)| {
            let [y, x] = [row * stride + down, column * stride + across].map(|padded| padded.wrapping_sub(side / 2));
            (y < rows && x < columns)
                .then(|| (down * side + across, &values[(y * columns + x) * channels..][..channels]))
        };
        cells(side, side).filter_map(cell).collect()
    };
    cells(rows.div_ceil(stride), columns.div_ceil(stride)).map(window).collect()
}

#[test]
fn convolutions_and_pools_are_those_of_their_windows() {
    for (side, stride, inputs, outputs) in
        [(7, 2, 3, 20), (1, 1, 5, 33), (1, 2, 16, 16), (3, 2, 16, 7), (3, 1, 5, 16), (3, 1, 32, 48)]
    {
        for [rows, columns] in [[1, 1], [9, 14], [8, 3]] {
            let (shape, taps) = ([rows, columns, inputs], side * side);
            let floats = FeatureMap::new(noise(0, rows * columns * inputs).into_iter().map(f32::abs).collect(), shape);
            let (weights, bias, x) = (noise(1, outputs * inputs * taps), noise(2, outputs), floats.values());
            let (convolution, windows) =
                (Convolution::new(&weights, bias.clone(), side, stride), windows(&x, shape, side, stride));
            let expected = cells(windows.len(), outputs).map(|(cell, output)| {
                let term = |&(tap, cell): &(usize, &[f32])| {
                    (0..inputs).map(|at| cell[at] * weights[(output * inputs + at) * taps + tap]).sum::<f32>()
                };
                windows[cell].iter().map(term).sum::<f32>() + bias[output]
            });
            let (expected, plain) = (Vec::from_iter(expected), convolution.forward(&floats, None, false));
            assert_near(&plain.values(), expected.iter().copied(), 1e-3);
            let doubled = convolution.forward(&floats.max_pool(1, 1), Some(&plain), true);
            assert_near(&doubled.values(), expected.iter().map(|value| (2.0 * value).max(0.0)), 1e-3);

            let greatest =
                |(cell, channel): (usize, usize)| windows[cell].iter().map(|own| own.1[channel]).fold(0.0, f32::max);
            assert_near(&floats.max_pool(side, stride).values(), cells(windows.len(), inputs).map(greatest), 1e-4);
        }
    }
}
