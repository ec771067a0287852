//! The losses on which worlds each state leaves possible.

use burn::tensor::Tensor;
use worldflow_nn::kernels::{sigmoid, softplus};
use worldflow_nn::tensors::{flags, rows};

use super::basic::{binary_cross_entropy, mean_where};
use super::{Losses, Term};

/// The states of a counterworld group, and the steps between them.
#[derive(Clone, Debug, Default)]
pub struct States {
    /// For each state, whether each world is still possible.
    pub possible: Vec<[bool; 3]>,
    /// Pairs of states in which the second has one more view.
    pub transitions: Vec<(usize, usize)>,
}

/// `logits` is `[states, 3]`.
pub fn compatibility(logits: Tensor<2>, states: &States) -> Losses {
    let States { possible, transitions } = states;
    let truth = flags(possible.iter().flatten().copied(), &logits.device()).reshape(logits.dims());

    // Within a state, each possible world should outscore each impossible one.
    let lead = logits.clone().unsqueeze_dim::<3>(2) - logits.clone().unsqueeze_dim(1);
    let ranked = possible.iter().flat_map(|worlds| worlds.iter().flat_map(|&high| worlds.map(|low| high && !low)));

    let before = rows(logits.clone(), transitions.iter().map(|step| step.0)).flatten::<1>(0, 1);
    let after = rows(logits.clone(), transitions.iter().map(|step| step.1)).flatten::<1>(0, 1);
    let rules_out = |&(from, to): &(usize, usize)| [0, 1, 2].map(|world| possible[from][world] && !possible[to][world]);
    let uninformative = transitions.iter().flat_map(|&(from, to)| [possible[from] == possible[to]; 3]);
    let crossing = softplus(-before.clone()) + softplus(after.clone());
    let drift = (sigmoid(after) - sigmoid(before)).square();
    vec![
        (Term::Compatibility, binary_cross_entropy(logits, truth).mean()),
        (Term::Ranking, mean_where(softplus(-lead).flatten(0, 2), ranked)),
        (Term::Transition, mean_where(crossing, transitions.iter().flat_map(rules_out))),
        (Term::Preservation, mean_where(drift, uninformative)),
    ]
}
