//! The statistics of the detector's features in the training views. They are measured once, and never trained.
//!
//! They standardise the features, whose large means would swamp every gradient, and tell whether a view is in
//! distribution.

use burn::tensor::Tensor;
use nalgebra::DMatrix;
use worldflow_core::Result;
use worldflow_nn::detector::Proposals;
use worldflow_nn::tensors::{floats, values};
use worldflow_nn::weights::{Init, Scope, Weight, Weights};

/// A view is out of distribution if this many times the usual part of its patches lies outside the principal directions.
/// Renders of held-out rooms reach 1.35.
const MOST_NOVELTY: f32 = 1.55;

/// So is one if its mean patch is this many standard deviations from theirs, as a blank picture's is.
const FARTHEST: f32 = 1.85;

/// The features for each principal direction that is kept.
const FEATURES_PER_DIRECTION: usize = 6;

pub(crate) struct FeatureStatistics {
    /// `[2, width]` each: a patch's mean, and its standard deviation.
    middle: Tensor<2>,
    tokens: Tensor<2>,
    /// The rest are of the middle layer once it is standardised. `[1, width]`: the deviation of a view's mean patch.
    views: Tensor<2>,
    /// `[directions, width]`.
    principal: Tensor<2>,
    /// `[1]`: the share of the variance that lies outside them.
    novelty: Tensor<1>,
}

impl FeatureStatistics {
    pub(super) fn new(scope: &Scope, width: usize) -> Self {
        let get = |name, rows| scope.get(name, [rows, width], Init::Constant(1.0)).inner();
        Self {
            middle: get("middle", 2),
            tokens: get("tokens", 2),
            views: get("views", 1),
            principal: get("principal", width.div_ceil(FEATURES_PER_DIRECTION)),
            novelty: scope.get("novelty", [1], Init::Constant(1.0)).inner(),
        }
    }

    /// Its tensors, from at least one view.
    pub fn measure(views: impl Iterator<Item = Result<Proposals>>) -> Result<Weights> {
        let (mut middle, mut tokens) = (Moments::default(), Moments::default());
        for proposals in views {
            let proposals = proposals?;
            middle.add(proposals.middle.flatten(0, 1));
            tokens.add(proposals.tokens);
        }
        let [mean, deviation, covariance, between] = middle.finish();
        let [token_mean, token_deviation, ..] = tokens.finish();
        let correlation = covariance / deviation.clone() / deviation.clone().transpose();
        let (principal, width) = (principal_directions(&correlation), mean.dims()[1]);
        let inside = (principal.clone().matmul(correlation) * principal.clone()).sum() / width as f32;
        let tensors = [
            ("views", Weight::new(between / deviation.clone())),
            ("middle", Weight::new(Tensor::cat(vec![mean, deviation], 0))),
            ("tokens", Weight::new(Tensor::cat(vec![token_mean, token_deviation], 0))),
            ("principal", Weight::new(principal)),
            ("novelty", Weight::new(1.0 - inside)),
        ];
        Ok(tensors.into_iter().map(|(name, weight)| (name.to_owned(), weight)).collect())
    }

    pub(super) fn mean_patch(&self) -> Vec<f32> {
        values(&self.middle.clone().narrow(0, 0, 1))
    }

    pub fn standardise(&self, mut proposals: Proposals) -> Proposals {
        let standard = |x: Tensor<2>, statistics: &Tensor<2>| {
            (x - statistics.clone().narrow(0, 0, 1)) / statistics.clone().narrow(0, 1, 1)
        };
        proposals.middle =
            standard(proposals.middle.clone().flatten(0, 1), &self.middle).reshape(proposals.middle.dims());
        proposals.tokens = standard(proposals.tokens, &self.tokens);
        proposals
    }

    /// Of proposals that are standardised.
    pub(super) fn in_distribution(&self, proposals: &Proposals) -> bool {
        let patches = proposals.middle.clone().flatten::<2>(0, 1);
        let inside = patches.clone().matmul(self.principal.clone().transpose()).matmul(self.principal.clone());
        let novelty = (patches.clone() - inside).square().mean() / self.novelty.clone();
        let distance = (patches.mean_dim(0) / self.views.clone()).square().mean().sqrt();
        values(&novelty)[0] <= MOST_NOVELTY && values(&distance)[0] <= FARTHEST
    }
}

/// Each view is centred on its own mean, which keeps the sums precise.
#[derive(Default)]
struct Moments {
    means: Vec<Tensor<2>>,
    within: Option<Tensor<2>>,
}

impl Moments {
    fn add(&mut self, patches: Tensor<2>) {
        self.means.push(patches.clone().mean_dim(0));
        self.within = Some(self.within.take().into_iter().fold(covariance(patches), Tensor::add));
    }

    /// A patch's mean, deviation and covariance, and the deviation of a view's mean.
    fn finish(self) -> [Tensor<2>; 4] {
        let (views, means) = (self.means.len(), Tensor::cat(self.means, 0));
        let between = covariance(means.clone());
        let all = self.within.into_iter().fold(between.clone(), |all, within| all + within / views as f32);
        let deviation = |covariance: &Tensor<2>| {
            let width = covariance.dims()[0];
            let diagonal = values(covariance).into_iter().step_by(width + 1).map(|variance| variance.sqrt().max(0.01));
            floats(diagonal.collect(), [1, width], &covariance.device())
        };
        [means.mean_dim(0), deviation(&all), all.clone(), deviation(&between)]
    }
}

fn covariance(rows: Tensor<2>) -> Tensor<2> {
    let (count, centred) = (rows.dims()[0], rows.clone() - rows.mean_dim(0));
    centred.clone().transpose().matmul(centred) / count as f32
}

/// The leading eigenvectors, as rows.
fn principal_directions(correlation: &Tensor<2>) -> Tensor<2> {
    let width = correlation.dims()[0];
    let eigen = DMatrix::from_vec(width, width, values(correlation)).symmetric_eigen();
    let mut order = Vec::from_iter(0..width);
    order.sort_by(|&one, &other| eigen.eigenvalues[other].total_cmp(&eigen.eigenvalues[one]));
    order.truncate(width.div_ceil(FEATURES_PER_DIRECTION));
    floats(eigen.eigenvectors.select_columns(&order).data.into(), [order.len(), width], &correlation.device())
}

#[cfg(test)]
mod tests {
    use worldflow_nn::tensors::testing::{assert_close, noise};

    use super::*;

    #[test]
    fn moments_by_views_are_those_of_all_patches_and_their_directions_span_what_varies() {
        let patches = noise(0, [60, 2]).matmul(noise(1, [2, 12])) + 50.0;
        let mut moments = Moments::default();
        patches.clone().split(20, 0).into_iter().for_each(|view| moments.add(view));
        let [mean, deviation, covariance, _] = moments.finish();
        let centred = patches - mean;
        assert_close(&values(&(centred.clone() / deviation).square().mean_dim(0)), &[1.0; 12], 1e-3);
        let principal = principal_directions(&covariance);
        assert_close(
            &values(&centred.clone().matmul(principal.clone().transpose()).matmul(principal)),
            &values(&centred),
            1e-3,
        );
    }
}
