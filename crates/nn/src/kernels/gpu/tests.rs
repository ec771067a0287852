//! Each kernel against the CPU's, values and gradients alike. They need an adapter, such as Mesa's software Vulkan.

use burn::tensor::{Device, Tensor};
use worldflow_core::Dtype;

use super::Uploaded;
use super::attention::attend_in_blocks;
use super::tensor_cores::TensorCores;
use crate::kernels::autodiff::with_backward;
use crate::kernels::frozen::LoadedMatrix;
use crate::kernels::frozen::tests::{assert_precise_at_any_scale, stored};
use crate::kernels::host::is_on_cpu;
use crate::kernels::{self, Adam, Compute, DeltaRule, Gain, Grid, Mask, Rotary, Runs, unit_length};
use crate::tensors::testing::noise;
use crate::tensors::{floats, leaf, values};

fn gpu() -> Compute {
    Compute::open(worldflow_core::Device::Wgpu(0), Dtype::Auto, &|_| ()).unwrap()
}

fn beside(x: &Tensor<2>, other: Tensor<2>) -> Tensor<2> {
    floats(values(&other), other.dims(), &x.device().inner())
}

/// Each element must be within `tolerance` times the largest of its tensor.
#[track_caller]
fn assert_agrees<const N: usize>(
    inputs: [Tensor<2>; N],
    operation: impl Fn([Tensor<2>; N]) -> Tensor<2>,
    tolerance: f32,
) {
    let [actual, expected] = [gpu().device, Device::flex()].map(|device| {
        let inputs = inputs.each_ref().map(|input| leaf(&floats(values(input), input.dims(), &device)));
        let output = operation(inputs.clone());
        let mut all = vec![values(&output)];
        if output.is_tracked() {
            let gradients = (output.clone() * beside(&output, noise(9, output.dims()))).sum().backward();
            all.extend(inputs.iter().map(|input| values(&input.grad(&gradients).unwrap())));
        }
        all
    });
    let shapes = inputs.each_ref().map(Tensor::dims);
    assert_eq!(actual.len(), expected.len());
    for (part, (actual, expected)) in actual.iter().zip(&expected).enumerate() {
        let most = tolerance * expected.iter().fold(1e-3, |peak: f32, value| peak.max(value.abs()));
        let agreeing = actual.iter().zip(expected).take_while(|(ours, theirs)| (*ours - *theirs).abs() <= most).count();
        let found = [actual, expected].map(|all| all.get(agreeing));
        assert!(found == [None; 2], "with inputs {shapes:?}, element {agreeing} of part {part} is {found:?}");
    }
}

#[test]
#[ignore = "needs an adapter"]
fn wgpu_activations_and_dropout_agree() {
    let x = || noise(0, [9, 37]) * 4.0;
    assert_agrees([x()], |[x]| kernels::gelu(x), 1e-5);
    for scale in [1.0, 100.0] {
        assert_agrees([x() * scale], |[x]| kernels::sigmoid(x), 1e-5);
        assert_agrees([x() * scale], |[x]| kernels::softplus(x), 1e-5);
    }
    assert_agrees([x() * 100.0], |[x]| kernels::quick_gelu(x), 1e-5);
    assert_agrees([x(), noise(1, [9, 37])], |[gate, value]| kernels::swiglu(gate, value), 1e-5);
    assert_agrees([x()], |[x]| kernels::dropout(x, 0.3, 0xdead_beef), 1e-6);
}

#[test]
#[ignore = "needs an adapter"]
fn wgpu_reaches_every_element_of_more_cubes_than_fit_along_a_side() {
    assert_agrees([noise(0, [4100, 4100])], |[x]| kernels::dropout(x.inner(), 0.3, 1), 1e-6);
}

#[test]
#[ignore = "needs an adapter"]
fn wgpu_norms_and_the_softmax_agree_on_short_and_long_rows() {
    for [rows, columns] in [[1, 3], [70, 37], [3, 1500]] {
        let (x, row) = (|| noise(0, [rows, columns]) * 4.0 + 1.0, |seed| noise(seed, [1, columns]));
        assert_agrees([x()], |[x]| Gain::All(0.7).normalise(x, 0.1), 1e-5);
        assert_agrees([x()], |[x]| Gain::Each(beside(&x, row(1)).into()).normalise(x, 0.1), 1e-5);
        let norm =
            |[x, weight, bias]: [Tensor<2>; 3]| kernels::layer_norm(x, weight.reshape([-1]), bias.reshape([-1]), 0.1);
        assert_agrees([x(), row(1), row(2)], norm, 1e-5);
        assert_agrees([x() * 30.0], |[x]| kernels::log_softmax(x), 1e-5);
        assert_agrees([x()], |[x]| kernels::softmax(x), 1e-5);
    }
}

#[test]
#[ignore = "needs an adapter"]
fn wgpu_rotating_cutting_and_joining_agree() {
    let angles: Vec<f32> = (0..5 * 4).map(|step| step as f32 * 0.7).collect();
    for head_width in [8, 12] {
        assert_agrees([noise(0, [5, 24])], |[x]| Rotary::new(&angles, 4, head_width).rotate(x), 1e-6);
    }
    assert_agrees([noise(0, [5, 9])], |[x]| kernels::columns(x.transpose(), 1..4), 0.0);
    assert_agrees([noise(0, [5, 9])], |[x]| kernels::copy_rows(&x, 1..4), 0.0);
    assert_agrees([noise(0, [2, 9]), noise(1, [5, 9])], kernels::stack, 0.0);
}

#[test]
#[ignore = "needs an adapter"]
fn wgpu_trained_products_agree_for_every_tile_and_with_split_sums() {
    let sizes = [[1, 1, 1], [1, 70, 2052], [1, 70, 8], [70, 5, 700], [5, 70, 37], [67, 130, 300], [1400, 1500, 3]];
    for [tokens, outputs, inputs] in sizes {
        let (x, weight) = (|| noise(0, [tokens, inputs]), || noise(1, [outputs, inputs]));
        assert_agrees([x(), weight()], |[x, weight]| kernels::linear(x, weight, 0.5, None), 2e-5);
        for rows in [1, tokens] {
            let added = |[x, weight, addend]: [Tensor<2>; 3]| kernels::linear(x, weight, 1.0, Some(addend));
            assert_agrees([x(), weight(), noise(2, [rows, outputs])], added, 2e-5);
        }
    }
}

/// The types that the adapter has, with and without its tensor cores, and the error of each.
fn frozen_forms() -> Vec<(Dtype, Option<TensorCores>, f32)> {
    let Compute { device, dtype, .. } = gpu();
    let with_cores = TensorCores::of(&device).map(|cores| (Dtype::F16, Some(cores), 1e-3));
    [(Dtype::F32, None, 1e-5), (dtype, None, 1e-3)].into_iter().chain(with_cores).collect()
}

#[test]
#[ignore = "needs an adapter"]
fn wgpu_frozen_products_agree_in_one_slab_and_in_several() {
    let sizes = [[1, 17, 3, 64], [1, 150, 200, 64], [5, 17, 3, 64], [70, 150, 200, 64], [1400, 1500, 5, 2048]];
    for [tokens, outputs, inputs, slab_rows] in sizes {
        let (matrix, bias) = (noise(0, [outputs, inputs]), noise(1, [1, outputs]));
        for (dtype, cores, tolerance) in frozen_forms() {
            let product = |[x]: [Tensor<2>; 1]| {
                if is_on_cpu(&x) {
                    return x.matmul(matrix.clone().transpose()) + bias.clone();
                }
                let held = Uploaded::in_slabs(&stored(&matrix), &x.device().inner(), dtype, cores, slab_rows);
                let output = held.forward(x.clone(), Some(&beside(&x, bias.clone())));
                with_backward([x], output, move |upstream| [held.backward(upstream)])
            };
            assert_agrees([noise(2, [tokens, inputs])], product, tolerance);
        }
    }
}

#[test]
#[ignore = "needs an adapter"]
fn wgpu_frozen_products_keep_their_precision_at_any_scale_and_beside_an_outlier() {
    let device = gpu().device;
    for (dtype, cores, tolerance) in frozen_forms() {
        assert_precise_at_any_scale(
            |stored| Uploaded::in_slabs(stored, &device, dtype, cores, 256),
            &device,
            tolerance,
        );
    }
}

#[test]
#[ignore = "needs an adapter"]
fn wgpu_attention_agrees_however_many_scores_it_forms_at_once() {
    let causal = |past, trunk, branches: &[usize]| Mask::causal(past, &Runs::new(trunk, branches));
    let prompted = Mask::prompted(&[[30, 4], [60, 20], [9, 1]]);
    let causal = [causal(2, 70, &[40, 1, 60]), causal(600, 1, &[]), causal(0, 0, &[50, 60])];
    for mask in [Mask::open(150), Mask::across(100, 30), prompted].into_iter().chain(causal) {
        let (tokens, keys) = (mask.sights.len(), mask.sights.last().unwrap().end());
        for (scores, key_width) in [(30_000, 16), (usize::MAX, 32)] {
            let attend = |inputs: [Tensor<2>; 3]| match is_on_cpu(&inputs[0]) {
                true => kernels::attend(inputs, 8, &mask),
                false => attend_in_blocks(inputs, 8, &mask, scores),
            };
            let inputs = [noise(0, [tokens, 32]) * 3.0, noise(1, [keys, key_width]), noise(2, [keys, key_width])];
            assert_agrees(inputs, attend, 2e-5);
        }
    }
}

#[test]
#[ignore = "needs an adapter"]
fn wgpu_convolution_agrees_where_branches_reach_into_the_trunk() {
    for (trunk, branches) in [(1, &[][..]), (2, &[5, 1, 2, 6]), (9, &[1, 1])] {
        let (runs, rows) = (Runs::new(trunk, branches), 3 + trunk + branches.iter().sum::<usize>());
        let convolve = |[x]: [Tensor<2>; 1]| kernels::convolve(x.clone(), &beside(&x, noise(1, [4, 37])), &runs);
        assert_agrees([noise(0, [rows, 37])], convolve, 1e-5);
    }
}

#[test]
#[ignore = "needs an adapter"]
fn wgpu_convolutions_of_several_grids_agree() {
    let convolve = |[x, weights]: [Tensor<2>; 2]| Grid { rows: 4, columns: 7 }.convolve(x, weights);
    assert_agrees([noise(0, [2 * 4 * 7, 5]), noise(1, [9 * 5, 5])], convolve, 1e-5);
}

#[test]
#[ignore = "needs an adapter"]
fn wgpu_delta_rule_agrees_even_with_alike_keys_and_steep_decay() {
    let cases: [(_, &[usize], _, f32, f32); 5] = [
        (1, &[], [5, 35], 0.0, 0.1),
        (7, &[1, 20, 2], [5, 35], 0.0, 1.0),
        (64, &[], [5, 35], 30.0, 0.0),
        (150, &[3], [5, 35], 1.0, 20.0),
        (20, &[5, 9], [128, 128], 0.0, 0.1),
    ];
    for (trunk, branches, [depth, width], likeness, steepness) in cases {
        let (runs, tokens) = (Runs::new(trunk, branches), trunk + branches.iter().sum::<usize>());
        let inputs = [
            noise(0, [tokens, 2 * depth]),
            unit_length(noise(1, [tokens, 2, depth]) + likeness).flatten(1, 2),
            noise(2, [tokens, 4 * width]),
            noise(3, [tokens, 4]).abs() * -steepness,
            noise(4, [tokens, 4]) * 0.1 + 0.9,
        ];
        let run = |[queries, keys, values, log_decay, strength]: [Tensor<2>; 5]| {
            let state = beside(&keys, noise(5, [4 * depth, width]));
            DeltaRule { queries, keys, values, log_decay, strength }.run(state, &runs)
        };
        assert_agrees(inputs.clone(), |inputs| run(inputs).0, 1e-4);
        assert_agrees(inputs, |inputs| run(inputs).1, 1e-4);
    }
}

#[test]
#[ignore = "needs an adapter"]
fn wgpu_adam_and_the_length_of_gradients_agree() {
    let inputs = || [noise(0, [1, 20_000]), noise(1, [1, 20_000]), noise(2, [1, 20_000]).abs(), noise(3, [1, 20_000])];
    let step = |inputs: [Tensor<2>; 4]| {
        let [mut weight, mut mean, mut square, gradient] = inputs.map(|input| input.inner().reshape([-1]));
        Adam { updates: 300, rate: 0.1, decay: 0.2 }.step(&mut weight, [&mut mean, &mut square], gradient);
        Tensor::stack(vec![weight, mean, square], 0)
    };
    assert_agrees(inputs(), step, 1e-5);
    let length = |inputs: [Tensor<2>; 2]| {
        let [long, short] = inputs.map(|input| input.inner().reshape([-1]));
        floats(vec![kernels::joint_length(&[&long, &short]) as f32], [1, 1], &long.device())
    };
    assert_agrees([noise(0, [1, 20_000]), noise(1, [1, 3]) * 50.0], length, 1e-5);
}

#[test]
#[ignore = "needs an adapter"]
fn wgpu_assignments_agree_and_end_even_if_no_cost_is_a_number() {
    let lengths = Vec::from_iter((0..300).map(|table| 1 + table % 16));
    let assign = |[costs]: [Tensor<2>; 1]| kernels::assign(costs.inner(), &lengths).float().unsqueeze();
    assert_agrees([noise(0, [lengths.iter().sum(), 16])], assign, 0.0);
    let mut chosen = values(&kernels::assign(floats(vec![f32::NAN; 9], [3, 3], &gpu().device), &[3]).float());
    chosen.sort_by(f32::total_cmp);
    assert_eq!(chosen, [0.0, 1.0, 2.0]);
}
