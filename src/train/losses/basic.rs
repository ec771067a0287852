//! The formulas that the terms are made of. Each gives one loss for each row or element.

use burn::tensor::Tensor;
use worldflow_nn::kernels::{columns, log_softmax, sigmoid, softplus};
use worldflow_nn::tensors::{flags, indices};

pub fn binary_cross_entropy<const D: usize>(logits: Tensor<D>, targets: Tensor<D>) -> Tensor<D> {
    softplus(logits.clone()) - logits * targets
}

/// `[rows, classes]` to `[rows]`.
pub fn cross_entropy(logits: Tensor<2>, classes: impl IntoIterator<Item = usize>) -> Tensor<1> {
    let classes = indices(classes, &logits.device()).unsqueeze_dim(1);
    -log_softmax(logits).gather(1, classes).squeeze_dim::<1>(1)
}

/// `[rows, patches]` to `[rows]`, smoothed by one.
pub fn dice(logits: Tensor<2>, targets: Tensor<2>) -> Tensor<1> {
    let masks = sigmoid(logits);
    let overlap = (masks.clone() * targets.clone()).sum_dim(1) * 2.0 + 1.0;
    1.0 - (overlap / ((masks + targets).sum_dim(1) + 1.0)).squeeze_dim::<1>(1)
}

/// The L1 distance plus one minus the generalised IoU of boxes `[rows, 4]`, given as centre and size.
pub fn box_distance(predicted: Tensor<2>, target: Tensor<2>) -> Tensor<1> {
    let corners = |boxes: &Tensor<2>| {
        let (centre, half) = (columns(boxes.clone(), 0..2), columns(boxes.clone(), 2..4) / 2.0);
        (centre.clone() - half.clone(), centre + half)
    };
    let area = |sides: Tensor<2>| columns(sides.clone(), 0..1) * columns(sides, 1..2);
    let ((low, high), (target_low, target_high)) = (corners(&predicted), corners(&target));
    let [sides, target_sides] = [&predicted, &target].map(|boxes| columns(boxes.clone(), 2..4));
    // Along each axis, this is negative where the boxes are apart, and the hull is what is left of both sides.
    let common = high.min_pair(target_high) - low.max_pair(target_low);
    let shared = area(common.clone().clamp_min(0.0));
    let hull = area(sides.clone() + target_sides.clone() - common) + 1e-9;
    let union = area(sides) + area(target_sides) - shared.clone() + 1e-9;
    ((predicted - target).abs().sum_dim(1) + 2.0 - shared / union.clone() - union / hull).squeeze_dim(1)
}

/// The mean of the `losses` that count, or zero if none does.
pub fn mean_where(losses: Tensor<1>, counts: impl IntoIterator<Item = bool>) -> Tensor<1> {
    let counts = Vec::from_iter(counts);
    let total = counts.iter().filter(|&&counts| counts).count().max(1);
    (flags(counts, &losses.device()) * losses).sum() / total as f32
}

/// The mean cross-entropy of the rows that have a class.
pub fn mean_cross_entropy(logits: Tensor<2>, classes: &[Option<usize>]) -> Tensor<1> {
    let losses = cross_entropy(logits, classes.iter().map(|class| class.unwrap_or(0)));
    mean_where(losses, classes.iter().map(Option::is_some))
}
