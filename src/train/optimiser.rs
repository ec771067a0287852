//! AdamW with clipping by global norm, on named tensors, and Muon for the matrices of our additions.

use std::collections::BTreeMap;

use burn::tensor::Tensor;
use worldflow_nn::kernels::{Adam, joint_length};
use worldflow_nn::weights::{Weight, Weights};

/// The gradient of each tensor that a loss reached, flattened.
#[derive(Debug, Default)]
pub(crate) struct Gradients(pub BTreeMap<String, Tensor<1>>);

impl Gradients {
    pub fn of(tracked: Weights, loss: Tensor<1>) -> Self {
        let mut all = loss.backward();
        let gradient = |(name, weight): (String, Weight)| Some((name, weight.values.grad_remove(&mut all)?));
        Self(tracked.0.into_iter().filter_map(gradient).collect())
    }

    pub fn add(&mut self, other: Self) {
        for (name, gradient) in other.0 {
            let sum = self.0.remove(&name).into_iter().fold(gradient, |gradient, earlier| earlier + gradient);
            self.0.insert(name, sum);
        }
    }

    /// Scales all gradients together down to a norm of `limit`, and gives the norm that they had.
    pub fn clip(&mut self, limit: f64) -> f64 {
        let norm = joint_length(&Vec::from_iter(self.0.values()));
        if norm > limit {
            self.0.values_mut().for_each(|gradient| gradient.inplace(|gradient| gradient * (limit / norm)));
        }
        norm
    }
}

/// How a step's direction follows from the gradients.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Optimiser {
    Adam,
    /// A matrix moves equally along all the directions of its momentum (arXiv 2502.16982). Others move as in Adam.
    Muon,
}

/// Muon leaves narrower matrices to Adam.
const NARROWEST: usize = 16;

/// Brings every singular value near to one by Newton-Schulz steps, and then to the size of a usual step of Adam's.
fn orthogonalised(matrix: Tensor<2>) -> Tensor<2> {
    let [rows, columns] = matrix.dims();
    if rows > columns {
        return orthogonalised(matrix.transpose()).transpose();
    }
    let start = matrix.clone() / (matrix.square().sum().sqrt() + 1e-12).unsqueeze();
    let step = |x: Tensor<2>, _| {
        let gram = x.clone().matmul(x.clone().transpose());
        (gram.clone().matmul(gram.clone()) * 2.0315 - gram * 4.775).matmul(x.clone()) + x * 3.4445
    };
    (0..5).fold(start, step) * (0.2 * (columns as f32).sqrt())
}

/// Its state is keyed by name, so it is saved with the weights and resumes exactly.
#[derive(Debug, Default)]
pub(crate) struct AdamW {
    /// Running means of each gradient, and of its square.
    pub moments: [Weights; 2],
    /// How many updates have reached each tensor.
    pub touched: BTreeMap<String, u32>,
}

impl AdamW {
    /// Updates the tensors that have a gradient. The others stay as they are, and do not decay.
    pub fn step(&mut self, weights: &mut Weights, gradients: Gradients, decay: f64, rate: impl Fn(&str) -> f64) {
        self.step_by(Optimiser::Adam, weights, gradients, decay, rate);
    }

    pub fn step_by(
        &mut self,
        optimiser: Optimiser,
        weights: &mut Weights,
        gradients: Gradients,
        decay: f64,
        rate: impl Fn(&str) -> f64,
    ) {
        for (name, gradient) in gradients.0 {
            let weight = weights.0.get_mut(&name).expect("a gradient belongs to a weight");
            let updates = *self.touched.entry(name.clone()).and_modify(|updates| *updates += 1).or_insert(1);
            let adam = Adam { updates, rate: rate(&name), decay: if weight.shape.len() > 1 { decay } else { 0.0 } };
            let fresh = || Weight { shape: weight.shape.clone(), values: gradient.zeros_like() };
            let [means, squares] = &mut self.moments;
            let mean = &mut means.0.entry(name.clone()).or_insert_with(fresh).values;
            match weight.shape[..] {
                [rows, columns] if optimiser == Optimiser::Muon && rows.min(columns) >= NARROWEST => {
                    let beta = Adam::BETAS[0];
                    let ahead = adam.average(0, mean, gradient.clone()) * beta + gradient * (1.0 - beta);
                    adam.descend(&mut weight.values, orthogonalised(ahead.reshape([rows, columns])).reshape([-1]));
                }
                _ => {
                    let square = &mut squares.0.entry(name).or_insert_with(fresh).values;
                    adam.step(&mut weight.values, [mean, square], gradient);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use burn::tensor::Device;
    use worldflow_nn::tensors::testing::assert_close;
    use worldflow_nn::tensors::{floats, values, vector};

    use super::*;

    fn gradients(entries: &[(&str, &[f32])]) -> Gradients {
        Gradients(
            entries.iter().map(|(name, values)| (name.to_string(), vector(values.to_vec(), &Device::flex()))).collect(),
        )
    }

    #[test]
    fn clipping_takes_one_norm_over_all_tensors() {
        let mut sum = gradients(&[("a", &[1.0, 0.0]), ("b", &[4.0])]);
        sum.add(gradients(&[("a", &[2.0, 0.0])]));
        assert_eq!(sum.clip(1.0), 5.0);
        assert_close(&[values(&sum.0["a"]), values(&sum.0["b"])].concat(), &[0.6, 0.0, 0.8], 1e-6);
    }

    #[test]
    fn muons_direction_has_nearly_equal_singular_values_and_still_descends() {
        let scales = vector((0..20).map(|column| 0.85_f32.powi(column)), &Device::flex()).unsqueeze();
        let gradient = worldflow_nn::tensors::testing::noise(0, [50, 20]) * scales;
        let direction = orthogonalised(gradient.clone()) / (0.2 * 50_f32.sqrt());
        let identity: Vec<f32> = (0..400).map(|place| f32::from(place % 21 == 0)).collect();
        assert_close(&values(&direction.clone().transpose().matmul(direction.clone())), &identity, 0.55);
        assert!(values(&(direction * gradient).sum_dim(0)).iter().all(|&along| along > 0.0));
    }

    /// The expected values are those of `torch.optim.AdamW(lr=0.1, weight_decay=0.1)`.
    #[test]
    fn three_steps_match_pytorch_and_leave_other_tensors_alone() {
        let matrix = Weight::new(floats(vec![1.0, -2.0], [1, 2], &Device::flex()));
        let mut weights: Weights =
            [("used".to_owned(), matrix.clone()), ("idle".to_owned(), matrix)].into_iter().collect();
        let mut optimiser = AdamW::default();
        for gradient in [[0.5, -1.0], [0.25, 3.0], [-2.0, 0.001]] {
            optimiser.step(&mut weights, gradients(&[("used", &gradient)]), 0.1, |_| 0.1);
        }
        assert_close(&values(&weights.0["used"].values), &[0.822_149_5, -1.929_734], 1e-6);
        assert_eq!(values(&weights.0["idle"].values), [1.0, -2.0]);
    }
}
