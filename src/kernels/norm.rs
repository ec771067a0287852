//! Root-mean-square normalisation.

use burn::tensor::Tensor;

use super::dot;
use super::fused::Kernel;

/// Scales each row to a root mean square of one.
pub(crate) fn rms_normalise(x: Tensor<2>, epsilon: f32) -> Tensor<2> {
    RmsNorm { epsilon }.apply([x])
}

#[derive(Clone, Debug)]
struct RmsNorm {
    epsilon: f32,
}

impl RmsNorm {
    fn scale(&self, x: &[f32]) -> f32 {
        (dot(x, x) / x.len() as f32 + self.epsilon).sqrt().recip()
    }
}

impl Kernel<1> for RmsNorm {
    fn portable(&self, [x]: [Tensor<2>; 1]) -> Tensor<2> {
        x.clone() / (x.square().mean_dim(1) + self.epsilon).sqrt()
    }

    fn forward(&self, _: usize, [x]: [&[f32]; 1], output: &mut [f32]) {
        let scale = self.scale(x);
        for (output, x) in output.iter_mut().zip(x) {
            *output = x * scale;
        }
    }

    fn backward(&self, _: usize, _: usize, [x]: [&[f32]; 1], upstream: &[f32], gradient: &mut [f32]) {
        let scale = self.scale(x);
        let along = dot(x, upstream) * scale * scale / x.len() as f32;
        for ((gradient, x), upstream) in gradient.iter_mut().zip(x).zip(upstream) {
            *gradient = scale * (upstream - x * along);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn rms_norm_matches_its_twin() {
        crate::kernels::fused::assert_matches_twin(super::RmsNorm { epsilon: 0.1 }, [5, 37]);
    }
}
