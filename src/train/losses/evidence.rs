//! The losses of the coverage branch and of the auxiliary heads.

use burn::tensor::Tensor;
use worldflow_data::dataset::SubsetTargets;
use worldflow_data::scene;
use worldflow_nn::tensors::{flags, vector};

use super::basic::{binary_cross_entropy, mean_cross_entropy, mean_where};
use super::{Losses, Term};
use crate::model::{AuxiliaryLogits, COUNT_CLASSES, Coverage};

/// Binary cross-entropy on the valid cells, and on completeness with `incomplete_factor` where it is false.
pub fn coverage(predicted: &Coverage, targets: &[scene::Coverage], incomplete_factor: f64) -> Losses {
    let device = predicted.complete.device();
    let covered = vector(targets.iter().flat_map(|target| target.cells), &device);
    let log_covered = (predicted.cells().flatten::<1>(0, 1) + 1e-6).log();
    let log_uncovered = predicted.log_uncovered.clone().flatten::<1>(0, 1);
    let cells = log_uncovered * (covered.clone() - 1.0) - log_covered * covered;

    let complete = flags(targets.iter().map(|target| target.complete), &device);
    let factors =
        vector(targets.iter().map(|target| if target.complete { 1.0 } else { incomplete_factor as f32 }), &device);
    vec![
        (Term::Coverage, mean_where(cells, targets.iter().flat_map(|target| target.valid))),
        (Term::Completeness, (binary_cross_entropy(predicted.complete.clone(), complete) * factors).mean()),
    ]
}

/// The right class of each auxiliary head for each question and subset, where it has one.
pub struct Classes {
    pub confirmed: Vec<Option<usize>>,
    pub lower: Vec<Option<usize>>,
    pub finite: Vec<Option<bool>>,
    pub status: Vec<Option<usize>>,
}

impl Classes {
    /// `targets` has the subsets running fastest, and `confirmed` has one count for each subset.
    pub fn new(targets: &[SubsetTargets], confirmed: &[usize]) -> Self {
        let class = |count: usize| count.min(COUNT_CLASSES - 1);
        Self {
            confirmed: confirmed.iter().cycle().take(targets.len()).map(|&count| Some(class(count))).collect(),
            lower: targets.iter().map(|target| target.count.map(|count| class(count.lower))).collect(),
            finite: targets.iter().map(|target| target.count.map(|count| count.upper.is_some())).collect(),
            status: status_classes(targets),
        }
    }
}

pub fn status_classes(targets: &[SubsetTargets]) -> Vec<Option<usize>> {
    targets.iter().map(|target| target.status.map(|status| status as usize)).collect()
}

pub fn auxiliary(logits: AuxiliaryLogits, classes: &Classes) -> Losses {
    let finite: Tensor<1> = flags(classes.finite.iter().map(|&finite| finite == Some(true)), &logits.finite.device());
    let finite_losses = binary_cross_entropy(logits.finite, finite);
    vec![
        (Term::ConfirmedCount, mean_cross_entropy(logits.confirmed, &classes.confirmed)),
        (Term::LowerBound, mean_cross_entropy(logits.lower, &classes.lower)),
        (Term::FiniteUpper, mean_where(finite_losses, classes.finite.iter().map(Option::is_some))),
        (Term::ClaimStatus, mean_cross_entropy(logits.status, &classes.status)),
    ]
}
