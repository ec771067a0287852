//! Everything that training changes, as one set of named tensors.

use burn::tensor::Device;

use super::curriculum::Update;
use crate::backbone::{Adapter, Backbone};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::model::{CompatibilityHead, Core};
use crate::random::Seed;
use crate::weights::{Scope, Weights};

pub(super) struct Networks {
    pub core: Core,
    pub adapter: Adapter,
    pub compatibility: CompatibilityHead,
    /// A moving average of `core`.
    pub teacher: Core,
}

impl Networks {
    fn new(scope: &Scope, config: &Config, backbone: &dyn Backbone) -> Self {
        let core = |name| Core::new(&scope.at(name), &config.model, backbone.dimensions());
        Self {
            core: core("core"),
            adapter: Adapter::new(&scope.at("adapter"), config.lora, backbone),
            compatibility: CompatibilityHead::new(&scope.at("compatibility"), &config.model),
            teacher: core("teacher"),
        }
    }

    pub fn initial_weights(config: &Config, backbone: &dyn Backbone) -> Weights {
        let seed = Seed::new(config.seed).child("weights");
        restart_teacher(Weights::random(seed, backbone.device(), |scope| Self::new(scope, config, backbone)))
    }

    pub fn core_parameters(config: &Config, backbone: &dyn Backbone) -> usize {
        Weights::count(&Device::flex(), |scope| Core::new(scope, &config.model, backbone.dimensions()))
    }

    pub fn build(weights: &Weights, config: &Config, backbone: &dyn Backbone) -> Result<Self> {
        let networks = weights.build(backbone.device(), |scope| Self::new(scope, config, backbone));
        networks.map_err(|fault| Error::Training(format!("the run's weights do not fit its config: {fault}")))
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
