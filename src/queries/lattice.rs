//! Attention from a question's options and views to the lattice's nodes and edges.
//!
//! Each option gives each view a probable rank: 0 for a base, the step at which it is added, or none. A set of views is
//! then a probability for each view, and attends to each node as likely as it is to be that node.

use burn::tensor::Tensor;
use worldflow_nn::tensors::{cat, flags};

use super::ITEMS;

/// The rank of a view that an option does not name. The others are below it.
pub(crate) const ABSENT: usize = 5;
pub(crate) const RANKS: usize = ABSENT + 1;

/// What an option attends to: the views up to each rank, and then its parts that lack one view.
pub(super) const OF_OPTION: usize = ABSENT + 1;
/// What a view attends to: both ends of the edge that adds it to the earlier views, and of the edge that adds it last.
pub(super) const OF_VIEW: usize = 4;

/// `ranks` is `[questions, ITEMS, views, RANKS]`, `members` `[subsets, views]` and `nodes` `[questions, subsets, width]`.
/// Gives `[questions, ITEMS, OF_OPTION * width]` and `[questions, views, OF_VIEW * width]`.
pub(super) fn attend(ranks: Tensor<4>, members: Tensor<2>, nodes: Tensor<3>) -> (Tensor<3>, Tensor<3>) {
    let ([questions, _, views, _], [_, _, width], device) = (ranks.dims(), nodes.dims(), ranks.device());
    let table = |rows: usize, columns: usize, holds: fn(usize, usize) -> bool| {
        flags((0..rows * columns).map(|at| holds(at / columns, at % columns)), &device).reshape([rows, columns])
    };
    let up_to = ranks.clone().flatten::<2>(0, 2).matmul(table(RANKS, ABSENT, |rank, step| rank <= step));
    let up_to = up_to.reshape([questions, ITEMS, views, ABSENT]);
    let (itself, others) =
        (table(views, views, |one, other| one == other), table(views, views, |one, other| one != other));

    let (base, whole) = (up_to.clone().narrow(3, 0, 1), up_to.clone().narrow(3, ABSENT - 1, 1));
    let parts: Tensor<4> = whole.clone().swap_dims(2, 3) * others.clone().unsqueeze::<4>();
    let [own, up_to_first] =
        [ranks.narrow(3, 0, ABSENT), up_to.clone()].map(|all| all.narrow(1, 0, 1).squeeze_dim::<3>(1));
    let edges = [up_to_first.clone() - own.clone(), up_to_first].into_iter().flat_map(|theirs| {
        let without = own.clone().matmul(theirs.swap_dims(1, 2)) * others.clone().unsqueeze::<3>();
        [without.clone(), without + itself.clone().unsqueeze::<3>()]
    });
    let edges = Tensor::stack::<4>(edges.collect(), 2);
    let sets = cat([up_to.swap_dims(2, 3), parts, edges].map(|sets: Tensor<4>| sets.flatten::<3>(1, 2)).into(), 1);

    let sets = sets.flatten::<2>(0, 1).clamp(1e-6, 1.0 - 1e-6);
    let logs = sets.clone().log().matmul(members.clone().transpose())
        + (-sets + 1.0).log().matmul((-members + 1.0).transpose());
    let read = logs.exp().reshape([questions as i32, -1, nodes.dims()[1] as i32]).matmul(nodes);
    let [steps, parts, edges] =
        [(0, ITEMS * ABSENT), (ITEMS * ABSENT, ITEMS * views), (ITEMS * (ABSENT + views), OF_VIEW * views)]
            .map(|(start, length)| read.clone().narrow(1, start, length));
    let parts = (parts.reshape([questions, ITEMS, views, width]) * (whole - base)).sum_dim(2).squeeze_dim(2);
    let options = cat(vec![steps.reshape([questions, ITEMS, ABSENT * width]), parts], 2);
    (options, edges.reshape([questions, views, OF_VIEW * width]))
}

#[cfg(test)]
mod tests {
    use burn::tensor::Device;
    use worldflow_nn::tensors::testing::assert_close;
    use worldflow_nn::tensors::{values, vector};
    use worldflow_reason::evidence::ViewSet;

    use super::*;
    use crate::model::Members;

    #[test]
    fn sure_ranks_read_the_nodes_that_they_name() {
        // A node's value is the bit mask of its views. View 1 is the base, 3 and 0 follow together, and 2 is not named.
        let (device, subsets) = (Device::flex(), ViewSet::lattice(4));
        let ranks = (0..ITEMS).flat_map(|_| [1, 0, ABSENT, 1]).flat_map(|own| (0..RANKS).map(move |rank| rank == own));
        let nodes = vector(subsets.iter().map(|subset| subset.index() as f32), &device).reshape([1, 15, 1]);
        let (options, views) =
            attend(flags(ranks, &device).reshape([1, ITEMS, 4, RANKS]), Members::new(&subsets, 4, &device).0, nodes);
        assert_close(&values(&options)[..OF_OPTION], &[2.0, 11.0, 11.0, 11.0, 11.0, 10.0 + 3.0], 1e-2);
        assert_close(&values(&views)[..OF_VIEW], &[2.0, 3.0, 10.0, 11.0], 1e-2);
        assert_close(&values(&views)[3 * OF_VIEW..], &[2.0, 10.0, 3.0, 11.0], 1e-2);
    }
}
