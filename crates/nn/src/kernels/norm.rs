//! Root-mean-square and layer normalisation.

use burn::tensor::{Tensor, module};

use super::host::Host;
use super::lanes::{dot, sum_pairs};
use super::rowwise::Kernel;

/// What the columns are multiplied by once they are normalised.
#[derive(Clone, Debug)]
pub enum Gain {
    All(f32),
    /// `[1, columns]`. It gets no gradient.
    Each(Box<Tensor<2>>),
}

/// Scales each row to a root mean square of one.
pub fn rms_normalise(x: Tensor<2>, epsilon: f32) -> Tensor<2> {
    Gain::All(1.0).normalise(x, epsilon)
}

/// Gives each vector along the last dimension a mean of zero and a variance of one, and then the `weight` and `bias`.
pub fn layer_norm<const D: usize>(x: Tensor<D>, weight: Tensor<1>, bias: Tensor<1>, epsilon: f64) -> Tensor<D> {
    on_gpu!(x, layer_norm(x, [weight, bias], epsilon as f32));
    if x.is_tracked() || weight.is_tracked() || bias.is_tracked() {
        return module::layer_norm(x, weight, Some(bias), epsilon);
    }
    let (shape, width) = (x.dims(), x.dims()[D - 1]);
    let held = [x.reshape([-1, width as i32]), weight.unsqueeze(), bias.unsqueeze()].each_ref().map(Host::of);
    let (x, weight, bias) = (held[0].view(), held[1].values(), held[2].values());
    let normed = Host::by_rows(
        x.shape,
        #[inline(always)]
        |row, output| {
            let x = x.row(row);
            let mean = sum_pairs(x, x, |x, _| x) / width as f32;
            let scale =
                (sum_pairs(x, x, |x, _| (x - mean) * (x - mean)) / width as f32 + epsilon as f32).sqrt().recip();
            for (((output, x), weight), bias) in output.iter_mut().zip(x).zip(weight).zip(bias) {
                *output = (x - mean) * scale * weight + bias;
            }
        },
    );
    normed.tensor().reshape(shape)
}

impl Gain {
    pub fn normalise(&self, x: Tensor<2>, epsilon: f32) -> Tensor<2> {
        on_gpu!(x, rms_norm(x, self, epsilon));
        RmsNormKernel::new(self, x.dims()[1], epsilon).apply([x])
    }
}

#[derive(Clone, Debug)]
struct RmsNormKernel {
    /// The gain of each column.
    factors: Vec<f32>,
    epsilon: f32,
}

impl RmsNormKernel {
    fn new(gain: &Gain, columns: usize, epsilon: f32) -> Self {
        let factors = match gain {
            Gain::Each(factors) => Host::of(factors).values().to_vec(),
            Gain::All(factor) => vec![*factor; columns],
        };
        Self { factors, epsilon }
    }

    #[inline(always)]
    fn scale(&self, x: &[f32]) -> f32 {
        (dot(x, x) / x.len() as f32 + self.epsilon).sqrt().recip()
    }
}

impl Kernel<1> for RmsNormKernel {
    #[cfg(test)]
    fn portable(&self, [x]: [Tensor<2>; 1]) -> Tensor<2> {
        let scale = (x.clone().square().mean_dim(1) + self.epsilon).sqrt().recip();
        crate::tensors::vector(self.factors.clone(), &x.device().inner()).unsqueeze() * x * scale
    }

    #[inline(always)]
    fn forward(&self, _: usize, [x]: [&[f32]; 1], output: &mut [f32]) {
        let scale = self.scale(x);
        for ((output, x), factor) in output.iter_mut().zip(x).zip(&self.factors) {
            *output = x * scale * factor;
        }
    }

    #[inline(always)]
    fn backward(&self, _: usize, _: usize, [x]: [&[f32]; 1], upstream: &[f32], gradient: &mut [f32]) {
        for ((gradient, upstream), factor) in gradient.iter_mut().zip(upstream).zip(&self.factors) {
            *gradient = upstream * factor;
        }
        let scale = self.scale(x);
        let along = sum_pairs(x, gradient, |x, gradient| x * scale * gradient) * scale / x.len() as f32;
        for (gradient, x) in gradient.iter_mut().zip(x) {
            *gradient = scale * (*gradient - x * along);
        }
    }
}

/// Scales each vector along the last dimension to length one.
pub fn unit_length<const D: usize>(x: Tensor<D>) -> Tensor<D> {
    let (shape, width) = (x.dims(), x.dims()[D - 1]);
    Gain::All((width as f32).sqrt().recip()).normalise(x.reshape([-1, width as i32]), 1e-12).reshape(shape)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layer_norm_without_gradients_matches_burns() {
        use crate::tensors::testing::{assert_close, noise};
        let (x, weight, bias) = (noise(0, [2, 5, 37]) + 3.0, noise(1, [37]), noise(2, [37]));
        let ours = layer_norm(x.clone(), weight.clone(), bias.clone(), 0.1);
        let [ours, burns] =
            [ours, module::layer_norm(x, weight, Some(bias), 0.1)].each_ref().map(crate::tensors::values);
        assert_close(&ours, &burns, 1e-5);
    }

    #[test]
    fn rms_norm_matches_its_reference() {
        for gain in [Gain::All(0.7), Gain::Each(crate::tensors::testing::noise(5, [1, 37]).into())] {
            crate::kernels::rowwise::assert_kernel_matches_reference(RmsNormKernel::new(&gain, 37, 0.1), [5, 37]);
        }
    }
}
