//! Points from each of a question's claims at the counts that it is about, and judges it on every subset.

use burn::tensor::Tensor;
use worldflow_nn::backbone::layers::{Linear, Mlp};
use worldflow_nn::kernels::{gelu, softmax};
use worldflow_nn::weights::Scope;

use crate::model::facts::{FACTS, Facts, PLACES};

/// The most claims, options, categories or regions of a question that are read, and the most counts in one claim.
pub(crate) const ITEMS: usize = 4;
pub(crate) const POINTERS: usize = 3;

pub(crate) struct Judge {
    /// For each count of a claim, its category or none, and its place.
    category: Linear,
    place: Linear,
    claim: Linear,
    counts: Linear,
    status: Mlp,
}

/// With `items` for the [`ITEMS`] of each question in turn.
pub(crate) struct Judgments {
    /// `[items * POINTERS, categories + 1]`, where the last class is "no such count".
    pub categories: Tensor<2>,
    /// `[items * POINTERS, PLACES]`.
    pub places: Tensor<2>,
    /// `[items, subsets, POINTERS * FACTS]`: the facts of the counts that are pointed at.
    pub counts: Tensor<3>,
    /// `[items, subsets, 3]`: the claim is true, false or undetermined.
    pub status: Tensor<3>,
}

impl Judge {
    pub fn new(scope: &Scope, width: usize, hidden: usize, categories: usize) -> Self {
        Self {
            category: Linear::new(&scope.at("category"), width, POINTERS * (categories + 1)),
            place: Linear::new(&scope.at("place"), width, POINTERS * PLACES),
            claim: Linear::new(&scope.at("claim"), width, hidden),
            counts: Linear::new(&scope.at("counts"), POINTERS * FACTS, hidden),
            status: Mlp::new(&scope.at("status"), hidden, hidden, 3),
        }
    }

    /// `claims` is `[items, width]`.
    pub fn forward(&self, claims: Tensor<2>, facts: &Facts) -> Judgments {
        let ([items, _], [subsets, categories, _]) = (claims.dims(), facts.0.dims());
        let [of_category, of_place] = [&self.category, &self.place]
            .map(|head| head.forward(claims.clone()).reshape([(items * POINTERS) as i32, -1]));

        // The pointers have their own targets, so the judge only uses them.
        let [category, place] = [&of_category, &of_place].map(|logits| softmax(logits.clone().inner()));
        let pointed = category.narrow(1, 0, categories).unsqueeze_dim::<3>(2) * place.unsqueeze_dim(1);
        let by_count = facts.0.clone().reshape([subsets, categories * PLACES, FACTS]).swap_dims(0, 1).flatten(1, 2);
        let counts = pointed.flatten::<2>(1, 2).matmul(by_count).reshape([items, POINTERS, subsets, FACTS]);
        let counts = counts.swap_dims(1, 2).flatten::<3>(2, 3);

        let joined = self.counts.forward(counts.clone() * 4.0 - 2.0) + self.claim.forward(claims).unsqueeze_dim(1);
        Judgments { categories: of_category, places: of_place, counts, status: self.status.forward(gelu(joined)) }
    }
}
