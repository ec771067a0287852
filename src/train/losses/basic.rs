//! The formulas that the terms are made of. Each gives one loss for each row or element.

use burn::tensor::{Tensor, activation};

use crate::kernels::log_softmax;
use crate::tensors::{flags, indices};

pub fn softplus<const D: usize>(x: Tensor<D>) -> Tensor<D> {
    -activation::log_sigmoid(-x)
}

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
    let masks = activation::sigmoid(logits);
    let overlap = (masks.clone() * targets.clone()).sum_dim(1) * 2.0 + 1.0;
    1.0 - (overlap / ((masks + targets).sum_dim(1) + 1.0)).squeeze_dim::<1>(1)
}

/// The L1 distance plus one minus the generalised IoU of boxes `[rows, 4]`, given as centre and size.
pub fn box_distance(predicted: Tensor<2>, target: Tensor<2>) -> Tensor<1> {
    let corners = |boxes: &Tensor<2>| {
        let (centre, half) = (boxes.clone().narrow(1, 0, 2), boxes.clone().narrow(1, 2, 2) / 2.0);
        (centre.clone() - half.clone(), centre + half)
    };
    let area = |low: Tensor<2>, high: Tensor<2>| {
        let sides = (high - low).clamp_min(0.0);
        sides.clone().narrow(1, 0, 1) * sides.narrow(1, 1, 1)
    };
    let ((low, high), (target_low, target_high)) = (corners(&predicted), corners(&target));
    let shared = area(low.clone().max_pair(target_low.clone()), high.clone().min_pair(target_high.clone()));
    let hull = area(low.clone().min_pair(target_low.clone()), high.clone().max_pair(target_high.clone())) + 1e-9;
    let union = area(low, high) + area(target_low, target_high) - shared.clone() + 1e-9;
    ((predicted - target).abs().sum_dim(1) + 2.0 - shared / union.clone() - union / hull).squeeze_dim(1)
}

/// The mean of the `losses` that count, or zero if none does.
pub fn mean_where(losses: Tensor<1>, counts: impl IntoIterator<Item = bool>) -> Tensor<1> {
    let counts = flags(counts, &losses.device());
    (losses * counts.clone()).sum() / counts.sum().clamp_min(1.0)
}

/// The mean cross-entropy of the rows that have a class.
pub fn mean_cross_entropy(logits: Tensor<2>, classes: &[Option<usize>]) -> Tensor<1> {
    let losses = cross_entropy(logits, classes.iter().map(|class| class.unwrap_or(0)));
    mean_where(losses, classes.iter().map(Option::is_some))
}
