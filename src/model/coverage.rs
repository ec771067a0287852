//! Coverage of the table (section 4.4).

use burn::tensor::Tensor;
use worldflow_nn::backbone::layers::Mlp;
use worldflow_nn::kernels::softplus;
use worldflow_nn::weights::Scope;

use super::{Members, ModelConfig};

/// The cells of the 4 by 4 grid over the table.
pub(crate) const CELLS: usize = 16;

pub(super) struct CoverageBranch {
    cells: Mlp,
    complete: Mlp,
}

/// How much of each cell a subset has ruled out as a hiding place.
pub(crate) struct Coverage {
    /// `[subsets, CELLS]`: `ln(1 - C)`, in which the union is a sum and stays exact near full coverage.
    pub log_uncovered: Tensor<2>,
    /// `[subsets]`: the logit that nothing is left.
    pub complete: Tensor<1>,
}

impl Coverage {
    /// `[subsets, CELLS]`, from zero to one.
    pub fn cells(&self) -> Tensor<2> {
        1.0 - self.log_uncovered.clone().exp()
    }
}

impl CoverageBranch {
    pub fn new(scope: &Scope, config: &ModelConfig) -> Self {
        Self {
            cells: Mlp::new(&scope.at("cells"), config.width, config.width, CELLS),
            complete: Mlp::new(&scope.at("complete"), CELLS, config.width, 1),
        }
    }

    /// Equation 6, from the summaries `[views, width]`.
    pub fn forward(&self, summaries: Tensor<2>, members: &Members) -> Coverage {
        let log_uncovered = -members.0.clone().matmul(softplus(self.cells.forward(summaries)));
        let complete = self.complete.forward(1.0 - log_uncovered.clone().exp()).squeeze_dim(1);
        Coverage { log_uncovered, complete }
    }
}
