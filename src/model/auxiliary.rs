//! The four auxiliary heads on a subset's state (section 4.5).

use burn::tensor::Tensor;
use worldflow_nn::backbone::Dimensions;
use worldflow_nn::backbone::layers::{Linear, Mlp};
use worldflow_nn::weights::Scope;

use super::ModelConfig;

/// Counts from 0 to 16.
pub(crate) const COUNT_CLASSES: usize = 17;

/// Each head has a hidden layer: a linear one could only add the question's opinion to the subset's.
pub(crate) struct AuxiliaryHeads {
    question: Linear,
    confirmed: Mlp,
    lower: Mlp,
    finite: Mlp,
    status: Mlp,
}

/// One row for each question and subset, the subsets running fastest.
pub(crate) struct AuxiliaryLogits {
    /// `[rows, COUNT_CLASSES]`: the confirmed objects of all categories.
    pub confirmed: Tensor<2>,
    /// `[rows, COUNT_CLASSES]`: the lower bound of the count that the question is about.
    pub lower: Tensor<2>,
    /// `[rows]`: whether that count is closed.
    pub finite: Tensor<1>,
    /// `[rows, 3]`: the question's claim is true, false or undetermined.
    pub status: Tensor<2>,
}

impl AuxiliaryHeads {
    pub fn new(scope: &Scope, config: &ModelConfig, backbone: Dimensions) -> Self {
        let head = |name, outputs| Mlp::new(&scope.at(name), config.width, config.width, outputs);
        Self {
            question: Linear::new(&scope.at("question"), backbone.language_width, config.width),
            confirmed: head("confirmed", COUNT_CLASSES),
            lower: head("lower", COUNT_CLASSES),
            finite: head("finite", 1),
            status: head("status", 3),
        }
    }

    /// `states` is `[subsets, width]` and `questions` `[questions, language width]`.
    pub fn forward(&self, states: Tensor<2>, questions: Tensor<2>) -> AuxiliaryLogits {
        let asked = (self.question.forward(questions).unsqueeze_dim::<3>(1) + states.unsqueeze()).flatten::<2>(0, 1);
        AuxiliaryLogits {
            confirmed: self.confirmed.forward(asked.clone()),
            lower: self.lower.forward(asked.clone()),
            finite: self.finite.forward(asked.clone()).squeeze_dim(1),
            status: self.status.forward(asked),
        }
    }
}
