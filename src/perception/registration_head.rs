//! Whether a view can be registered to the table: it must show enough of the table, and the wall that tells its back from its front.
//!
//! The wall is sought patch by patch. A head on the whole view learns the training rooms by heart, and then takes a
//! new room's bricks for a floor.

use burn::tensor::Tensor;
use burn::tensor::activation::sigmoid;
use worldflow_core::Seed;
use worldflow_nn::backbone::layers::Mlp;
use worldflow_nn::detector::Proposals;
use worldflow_nn::tensors::values;
use worldflow_nn::weights::Scope;

use super::layers::maybe_dropout;

/// The share of a view that the wall must fill. It is usually 0.3, and seems about 0.04 where there is none.
const LEAST_WALL: f32 = 0.09;

pub(crate) struct RegistrationHead {
    table: Mlp,
    /// A checkpoint may have none, and then `table` answers for both.
    wall: Option<Mlp>,
}

impl RegistrationHead {
    pub(super) fn new(scope: &Scope, features: usize, width: usize) -> Self {
        let head = |name| Mlp::new(&scope.at(name), features, 2 * width, 1);
        let has_wall = scope.at("wall").is_given() || !scope.at("placeable").is_given();
        Self { table: head("placeable"), wall: has_wall.then(|| head("wall")) }
    }

    /// `[1]`: the logit that the view shows enough of the table.
    pub fn table(&self, proposals: &Proposals) -> Tensor<1> {
        self.table.forward(proposals.middle.clone().flatten::<2>(0, 1).mean_dim(0)).reshape([1])
    }

    /// `[patches]`: the logit that each shows a wall close behind the table.
    pub fn wall(&self, proposals: &Proposals, noise: Option<Seed>) -> Option<Tensor<1>> {
        let (head, patches) = (self.wall.as_ref()?, proposals.middle.clone().flatten(0, 1));
        Some(head.forward(maybe_dropout(patches, 0.15, noise)).reshape([-1]))
    }

    pub(super) fn allows_registration(&self, proposals: &Proposals) -> bool {
        values(&self.table(proposals))[0] > 0.0
            && self.wall(proposals, None).is_none_or(|wall| values(&sigmoid(wall).mean())[0] >= LEAST_WALL)
    }
}
