//! The class adapter: the detector's logits for our categories, with a learned correction.

use burn::tensor::Tensor;
use worldflow_core::Seed;
use worldflow_nn::backbone::layers::{Linear, Mlp};
use worldflow_nn::detector::Proposals;
use worldflow_nn::tensors::values;
use worldflow_nn::weights::{Init, Scope};

use super::Shape;
use super::layers::maybe_dropout;

/// The share of the correction that counts on a photograph, and only where it is in a category's favour. It has learned
/// to reject whatever is unlike our renders, as many a real object is.
const CAUTIOUS_STRENGTH: f32 = 0.15;

pub(crate) struct ClassAdapter {
    /// `[categories + others, name width]`, from the text tower. They are never trained.
    names: Tensor<2>,
    change: Mlp,
    pub(super) categories: usize,
}

impl ClassAdapter {
    pub(super) fn new(scope: &Scope, width: usize, shape: Shape) -> Self {
        let Shape { detector, categories, others } = shape;
        let change = Mlp::new(&scope.at("change"), detector.width, 8 * width, categories);
        Self {
            names: scope.get("names", [categories + others, detector.name_width], Init::Constant(0.0)).inner(),
            change: Mlp { fc2: Linear::zeroed(&scope.at("change.fc2"), 8 * width, categories), ..change },
            categories,
        }
    }

    /// `[patches, 1 + categories]`, where the first class is "nothing".
    pub fn forward(&self, proposals: &Proposals, noise: Option<Seed>) -> Tensor<2> {
        let own = proposals.logits(self.names.clone().narrow(0, 0, self.categories));
        let nothing = Tensor::zeros([own.dims()[0], 1], &own.device());
        Tensor::cat(vec![nothing, own + self.change.forward(maybe_dropout(proposals.tokens.clone(), 0.2, noise))], 1)
    }

    /// Each box's logits of the categories and then of the other names, as the detector gives them.
    pub fn logits(&self, proposals: &Proposals) -> Vec<Vec<f32>> {
        values(&proposals.logits(self.names.clone())).chunks(self.names.dims()[0]).map(Vec::from).collect()
    }

    /// The same, with a little of the correction.
    pub(super) fn cautious_logits(&self, proposals: &Proposals) -> Vec<Vec<f32>> {
        let (mut logits, change) = (self.logits(proposals), values(&self.change.forward(proposals.tokens.clone())));
        for (logits, change) in logits.iter_mut().zip(change.chunks(self.categories)) {
            logits.iter_mut().zip(change).for_each(|(logit, change)| *logit += CAUTIOUS_STRENGTH * change.max(0.0));
        }
        logits
    }
}
