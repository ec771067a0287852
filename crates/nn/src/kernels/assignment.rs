//! The linear assignment problem.

use burn::tensor::{Int, Tensor};

use crate::tensors::{indices, values};

/// `costs` holds one table under another, of these `lengths` and with no more rows than columns. Gives each row a
/// column of its own within its table, at the least total cost.
/// The result stays on the device, so a GPU is not waited for.
pub fn assign(costs: Tensor<2>, lengths: &[usize]) -> Tensor<1, Int> {
    let columns = costs.dims()[1];
    assert!(lengths.iter().all(|&rows| rows <= columns));
    on_gpu!(costs, assign(&costs, lengths));
    let mut all = values(&costs).into_iter().map(f64::from);
    let solve = |&rows: &usize| {
        let table = all.by_ref().take(rows * columns).collect();
        // Only a cost that is not a number has no solution, and then any will do.
        lsap::solve(rows, columns, &table, false).map_or_else(|_| (0..rows).collect(), |(_, chosen)| chosen)
    };
    indices(lengths.iter().flat_map(solve), &costs.device())
}
