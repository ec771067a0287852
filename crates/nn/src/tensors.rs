//! Moving numbers into and out of tensors.

use burn::tensor::{Device, Int, Tensor, TensorData, Transaction};

pub fn floats<const D: usize>(values: Vec<f32>, shape: [usize; D], device: &Device) -> Tensor<D> {
    Tensor::from_data(TensorData::new(values, shape), device)
}

/// A vector of ones and zeros.
pub fn flags(values: impl IntoIterator<Item = bool>, device: &Device) -> Tensor<1> {
    vector(values.into_iter().map(f32::from), device)
}

pub fn vector(values: impl IntoIterator<Item = f32>, device: &Device) -> Tensor<1> {
    let values: Vec<f32> = values.into_iter().collect();
    let length = values.len();
    floats(values, [length], device)
}

pub fn indices(values: impl IntoIterator<Item = usize>, device: &Device) -> Tensor<1, Int> {
    let values: Vec<i32> = values.into_iter().map(|index| index as i32).collect();
    let length = values.len();
    Tensor::from_data(TensorData::new(values, [length]), device)
}

/// The given rows of `tensor`, in the given order.
pub fn rows<const D: usize>(tensor: Tensor<D>, chosen: impl IntoIterator<Item = usize>) -> Tensor<D> {
    let chosen = indices(chosen, &tensor.device());
    rows_at(tensor, chosen)
}

pub fn rows_at<const D: usize>(tensor: Tensor<D>, chosen: Tensor<1, Int>) -> Tensor<D> {
    if D == 1 {
        // The gradient of selecting from a vector crashes Mesa's software Vulkan, and that of a column does not.
        let shape = [chosen.dims()[0]; D];
        return tensor.reshape([-1, 1]).select(0, chosen).reshape(shape);
    }
    tensor.select(0, chosen)
}

/// `Tensor::cat`, which does not copy a single part.
pub fn cat<const D: usize>(mut parts: Vec<Tensor<D>>, dim: usize) -> Tensor<D> {
    if parts.len() == 1 { parts.remove(0) } else { Tensor::cat(parts, dim) }
}

/// `[tokens, heads * width]` to `[heads, tokens, width]`.
#[cfg(test)]
pub fn split_heads(x: Tensor<2>, width: usize) -> Tensor<3> {
    let [tokens, all] = x.dims();
    x.reshape([tokens, all / width, width]).swap_dims(0, 1)
}

/// The inverse of [`split_heads`].
#[cfg(test)]
pub fn join_heads(x: Tensor<3>) -> Tensor<2> {
    x.swap_dims(0, 1).flatten(1, 2)
}

/// Lengthens dimension `dim` to `length`, with zeros at its end.
pub fn pad<const D: usize>(tensor: Tensor<D>, dim: usize, length: usize) -> Tensor<D> {
    let mut missing = tensor.dims();
    missing[dim] = length - missing[dim];
    if missing[dim] == 0 {
        return tensor;
    }
    let zeros = Tensor::zeros(missing, &tensor.device());
    Tensor::cat(vec![tensor, zeros], dim)
}

/// The same values, cut off from how they were made, and recording their own gradient.
pub fn leaf<const D: usize>(tensor: &Tensor<D>) -> Tensor<D> {
    tensor.clone().inner().autodiff().require_grad()
}

/// The elements in row-major order.
pub fn values<const D: usize>(tensor: &Tensor<D>) -> Vec<f32> {
    tensor.try_to_vec_as().expect("a float tensor reads as f32")
}

/// The elements of each, for which a GPU is waited on only once.
pub fn values_of_all(vectors: impl IntoIterator<Item = Tensor<1>>) -> Vec<Vec<f32>> {
    let mut vectors = vectors.into_iter().map(Tensor::inner).peekable();
    if vectors.peek().is_none() {
        return Vec::new();
    }
    let all = vectors.fold(Transaction::default(), Transaction::register).execute();
    all.into_iter().map(|data| data.try_into_vec().expect("a float tensor reads as f32")).collect()
}

/// The position of the first largest value.
pub fn argmax(values: &[f32]) -> usize {
    (0..values.len()).fold(0, |best, index| if values[index] > values[best] { index } else { best })
}

/// For the tests of this crate and of others.
pub mod testing {
    use rand::RngExt;
    use worldflow_core::Seed;

    use super::*;

    /// Uniform values in -1..1.
    pub fn noise<const D: usize>(seed: u64, shape: [usize; D]) -> Tensor<D> {
        let mut rng = Seed::new(seed).rng();
        let values = (0..shape.iter().product()).map(|_| rng.random_range(-1.0..1.0)).collect();
        floats(values, shape, &Device::flex())
    }

    #[track_caller]
    pub fn assert_close(actual: &[f32], expected: &[f32], tolerance: f32) {
        assert_eq!(actual.len(), expected.len());
        for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
            assert!((actual - expected).abs() <= tolerance, "element {index} is {actual}, not {expected}");
        }
    }
}
