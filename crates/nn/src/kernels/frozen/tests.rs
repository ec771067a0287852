use super::*;
use crate::kernels::Mapping;
use crate::kernels::autodiff::assert_matches_reference;
use crate::tensors::testing::noise;
use crate::tensors::values;

pub fn stored(matrix: &Tensor<2>) -> StoredTensor {
    let bytes = Vec::from_iter(values(matrix).into_iter().flat_map(f32::to_le_bytes));
    StoredTensor::new(matrix.dims().into(), safetensors::Dtype::F32, Mapping::Embedded(bytes.leak()).into(), 0)
}

fn frozen(matrix: &Tensor<2>, dtype: Dtype) -> Frozen {
    Frozen::new(stored(matrix), &Device::flex(), dtype)
}

/// The largest error of any row, as a share of that row's length.
fn error(actual: Tensor<2>, expected: Tensor<2>) -> f32 {
    let peaks = expected.clone().max_abs_dim(1);
    let length = |rows: Tensor<2>| (rows / peaks.clone()).square().sum_dim(1).sqrt();
    let errors = values(&(length(actual - expected.clone()) / length(expected)));
    errors.into_iter().max_by(|one, other| one.abs().total_cmp(&other.abs())).unwrap()
}

#[test]
fn each_type_matches_a_plain_product_at_sizes_that_fill_no_tile() {
    for (tokens, outputs, inputs) in [(1, 1, 1), (5, 17, 3), (8, 16, 32), (100, 1030, 37), (3, 50, 1101), (778, 3, 40)]
    {
        let (matrix, bias) = (noise(0, [outputs, inputs]), noise(1, [1, outputs]));
        let reference = |[x]: [Tensor<2>; 1]| x.matmul(matrix.clone().transpose()) + bias.clone();
        for (dtype, tolerance) in [(Dtype::F32, 1e-4), (Dtype::I16, 0.04), (Dtype::I8, 0.3)] {
            let frozen = frozen(&matrix, dtype);
            assert_matches_reference(
                [noise(2, [tokens, inputs])],
                |[x]| frozen.forward(x, Some(&bias)),
                reference,
                tolerance,
            );
        }
    }
}

/// `hold` is given a matrix `[600, 1024]`.
#[track_caller]
pub(in crate::kernels) fn assert_precise_at_any_scale<H: LoadedMatrix>(
    hold: impl FnOnce(&StoredTensor) -> H,
    device: &Device,
    tolerance: f32,
) {
    let matrix = noise(0, [600, 1024]) * 0.05;
    let rows = |width| {
        let outlier = noise(1, [1, width]).slice_fill([0..1, 7..8], 3000.0);
        Tensor::cat(vec![noise(2, [1, width]) * 1e-20, noise(3, [1, width]) * 1e20, outlier], 0)
    };
    let held = hold(&stored(&matrix));
    let forward = held.forward(rows(1024).to_device(device), None).to_device(&Device::flex());
    let backward = held.backward(rows(600).to_device(device)).to_device(&Device::flex());
    assert!(error(forward, rows(1024).matmul(matrix.clone().transpose())) < tolerance);
    assert!(error(backward, rows(600).matmul(matrix)) < tolerance);
}

#[test]
fn sixteen_bits_keep_their_precision_at_any_scale_and_beside_an_outlier() {
    assert_precise_at_any_scale(pack::<i16>, &Device::flex(), 5e-4);
}

#[test]
fn rows_that_point_the_same_way_do_not_overflow() {
    let ones = |shape| Tensor::<2>::ones(shape, &Device::flex());
    for inputs in [2, 3, 100, 12_288] {
        let held: &dyn LoadedMatrix = &pack::<i16>(&stored(&ones([600, inputs])));
        assert!(error(held.forward(ones([1, inputs]), None), ones([1, 600]) * inputs as f32) < 5e-3);
        assert!(error(held.backward(ones([1, 600])), ones([1, inputs]) * 600.0) < 5e-3);
    }
}

#[test]
fn an_input_that_is_not_finite_spoils_its_own_row_alone() {
    for bad in [f32::NAN, f32::INFINITY] {
        let x = noise(1, [3, 8]).slice_fill([0..1, 2..3], bad).slice_fill([2..3, 0..8], 0.0);
        let output = values(&frozen(&noise(0, [1, 8]), Dtype::I16).forward(x, None));
        assert_eq!((output[0].is_finite(), output[1].is_finite(), output[2]), (false, true, 0.0));
    }
}
