//! All that stages 1 to 3 change, as one set of named tensors.

use burn::tensor::Device;
use worldflow_core::{Error, Result, Seed};
use worldflow_nn::backbone::{Adapter, Backbone};
use worldflow_nn::weights::{Scope, Weights};

use super::curriculum::Update;
use crate::checkpoint::QUERIES;
use crate::config::Config;
use crate::model::{CompatibilityHead, WorldFlow};
use crate::queries::{QueryReader, QueryTokens};

pub(super) struct Networks {
    pub core: WorldFlow,
    pub adapter: Adapter,
    pub compatibility: CompatibilityHead,
    /// A moving average of `core`.
    pub teacher: WorldFlow,
    pub queries: Option<QueryTokens>,
}

/// All that decides the networks' shapes.
#[derive(Clone, Copy)]
pub(super) struct Architecture<'a> {
    pub config: &'a Config,
    pub backbone: &'a dyn Backbone,
    /// How many categories perception has, if it is enabled.
    pub categories: Option<usize>,
}

impl Architecture<'_> {
    pub fn initial_weights(self) -> Weights {
        let seed = Seed::new(self.config.seed).child("weights");
        restart_teacher(Weights::random(seed, self.backbone.device(), |scope| self.networks_in(scope)))
    }

    pub fn networks(self, weights: &Weights) -> Result<Networks> {
        self.build(weights, |scope| self.networks_in(scope))
    }

    pub fn reader(self, weights: &Weights) -> Result<QueryReader> {
        let (width, categories) = (self.backbone.dimensions().language_width, self.categories.unwrap_or(0));
        self.build(&weights.under(QUERIES[0]), |scope| QueryReader::new(scope, self.config.queries, width, categories))
    }

    pub fn core_parameters(config: &Config, backbone: &dyn Backbone) -> usize {
        Weights::count(&Device::flex(), |scope| WorldFlow::new(scope, &config.model, backbone.dimensions(), None))
    }

    fn networks_in(self, scope: &Scope) -> Networks {
        let (config, dimensions) = (self.config, self.backbone.dimensions());
        let (categories, widths) = (self.categories, [config.model.width, dimensions.language_width]);
        let core = |name| WorldFlow::new(&scope.at(name), &config.model, dimensions, categories);
        Networks {
            core: core("core"),
            adapter: Adapter::new(&scope.at("adapter"), config.lora, self.backbone),
            compatibility: CompatibilityHead::new(&scope.at("compatibility"), &config.model),
            teacher: core("teacher"),
            queries: config.queries().zip(categories).map(|(own, count)| QueryTokens::new(scope, own, widths, count)),
        }
    }

    fn build<T>(self, weights: &Weights, network: impl FnOnce(&Scope) -> T) -> Result<T> {
        let network = weights.build(self.backbone.device(), network);
        network.map_err(|fault| Error::Training(format!("the run's weights do not fit its config: {fault}")))
    }
}

/// `inherited`, with a teacher, and with a new compatibility head unless it has one.
pub(super) fn completed(inherited: Weights, config: &Config, device: &Device) -> Weights {
    let head = |scope: &Scope| CompatibilityHead::new(&scope.at("compatibility"), &config.model);
    let mut weights = Weights::random(Seed::new(config.seed).child("weights"), device, head);
    weights.0.extend(inherited.0);
    restart_teacher(weights)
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
