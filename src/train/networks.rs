//! All that stages 1 to 3 change, as one set of named tensors.

use burn::tensor::Device;
use worldflow_core::{Error, Result, Seed};
use worldflow_nn::backbone::{Adapter, Backbone};
use worldflow_nn::weights::{Scope, Weights};

use super::curriculum::Update;
use crate::checkpoint::QUERIES;
use crate::config::Config;
use crate::model::{AnchoredCompatibility, CompatibilityHead, PatchModules, WorldFlow};
use crate::queries::{QueryReader, QueryTokens};

pub(super) struct Networks {
    pub core: WorldFlow,
    pub adapter: Adapter,
    pub compatibility: Compatibility,
    /// A moving average of `core`.
    pub teacher: WorldFlow,
    pub queries: Option<QueryTokens>,
}

pub(super) enum Compatibility {
    Paper(Box<CompatibilityHead>),
    Anchored(Box<AnchoredCompatibility>),
}

/// All that decides the networks' shapes.
#[derive(Clone, Copy)]
pub(super) struct Architecture<'a> {
    pub config: &'a Config,
    pub backbone: &'a dyn Backbone,
    pub categories: usize,
}

impl Architecture<'_> {
    pub fn initial_weights(self) -> Weights {
        let seed = Seed::new(self.config.seed).child("weights");
        restart_teacher(Weights::random(seed, self.backbone.device(), |scope| self.networks_in(scope)))
    }

    pub fn networks(self, weights: &Weights) -> Result<Networks> {
        self.build(weights, |scope| self.networks_in(scope))
    }

    /// `weights`, with initial ones for each part that they lack. A run may inherit only some.
    pub fn completed(self, weights: Weights) -> Weights {
        let mut all = self.initial_weights();
        all.0.extend(weights.0);
        all
    }

    pub fn core(self, weights: &Weights) -> Result<WorldFlow> {
        self.build(&weights.under("core"), |scope| self.core_in(scope))
    }

    pub fn adapter(self, weights: &Weights) -> Result<Adapter> {
        self.build(&weights.under("adapter"), |scope| Adapter::new(scope, self.config.lora, self.backbone))
    }

    pub fn reader(self, weights: &Weights) -> Result<QueryReader> {
        self.build(&weights.under(QUERIES[0]), |scope| QueryReader::new(scope, self.config.queries, self.categories))
    }

    pub fn core_parameters(config: &Config, backbone: &dyn Backbone) -> usize {
        let patches = |scope: &Scope| PatchModules::new(scope, &config.model, backbone.dimensions(), 0);
        // Anchored modules have fewer.
        Weights::count(&Device::flex(), patches)
    }

    fn core_in(self, scope: &Scope) -> WorldFlow {
        WorldFlow::new(scope, &self.config.model, self.backbone, self.categories)
    }

    fn networks_in(self, scope: &Scope) -> Networks {
        let (config, width) = (self.config, self.backbone.dimensions().language_width);
        Networks {
            core: self.core_in(&scope.at("core")),
            adapter: Adapter::new(&scope.at("adapter"), config.lora, self.backbone),
            compatibility: match config.model.anchored {
                true => Compatibility::Anchored(AnchoredCompatibility::new(&scope.at("compatibility")).into()),
                false => Compatibility::Paper(CompatibilityHead::new(&scope.at("compatibility"), &config.model).into()),
            },
            teacher: self.core_in(&scope.at("teacher")),
            queries: config.queries().map(|own| QueryTokens::new(scope, own, width, self.categories)),
        }
    }

    fn build<T>(self, weights: &Weights, network: impl FnOnce(&Scope) -> T) -> Result<T> {
        let network = weights.build(self.backbone.device(), network);
        network.map_err(|fault| Error::Training(format!("the run's weights do not fit its config: {fault}")))
    }
}

/// The weights of one example's pass, in which those that `update` trains record their gradients.
pub(super) fn tracked(weights: &Weights, update: Update) -> Weights {
    let mut tracked = weights.clone();
    for (_, weight) in tracked.0.iter_mut().filter(|(name, _)| update.trains(name)) {
        weight.values.inplace(|values| values.autodiff().require_grad());
    }
    tracked
}

/// Makes the teacher a copy of the student.
pub(super) fn restart_teacher(weights: Weights) -> Weights {
    let student = weights.under("core");
    weights.with("teacher", student)
}

/// Moves the teacher towards the student. Where the two are equal, they stay exactly so.
pub(super) fn update_teacher(weights: &mut Weights, momentum: f64) {
    for (name, student) in weights.under("core").0 {
        let teacher = weights.0.get_mut(&format!("teacher.{name}")).expect("the teacher has the student's tensors");
        teacher.values.inplace(|teacher| (student.values - teacher.clone()) * (1.0 - momentum) + teacher);
    }
}
