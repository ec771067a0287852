//! Whether a view is a clear render, the only kind on which the trained heads may rule out space.
//!
//! Two linear classifiers read the mean patch of the detector's middle layer. `scripts/render_test.py` fits them.

use std::sync::LazyLock;

use serde::Deserialize;
use worldflow_nn::detector::{DetectorInput, OwlVit};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RenderTest {
    /// The fingerprint of the detector that they were fitted on, and its layer.
    detector: String,
    layer: usize,
    /// A render, against a photograph.
    render: Classifier,
    /// A clear render, against one that is blurred, shrunk, grey, noisy, dark or faint.
    clear: Classifier,
}

/// Its bias holds a margin, so that a view in doubt fails.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Classifier {
    weights: Vec<f32>,
    bias: f32,
}

/// What the trained heads may do with a view that is like their training views.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Trust {
    Nothing,
    Naming,
    Registering,
}

static FITTED: LazyLock<RenderTest> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../data/render-test.json")).expect("the built-in classifiers are valid")
});

impl RenderTest {
    /// `None` for features that they were not fitted on.
    pub fn of(detector: &OwlVit, input: DetectorInput) -> Option<&'static Self> {
        Some(&*FITTED).filter(|test| test.detector == detector.identity.fingerprint && test.layer == input.layer)
    }

    /// From the mean patches of a view and of the `training` views. A view may fail only where those do too.
    pub(super) fn trust(&self, view: &[f32], training: &[f32]) -> Trust {
        match [&self.render, &self.clear].map(|test| [view, training].map(|mean| test.passes(mean))) {
            [[false, true], _] | [[true, _], [false, true]] => Trust::Nothing,
            [[false, false], _] => Trust::Naming,
            _ => Trust::Registering,
        }
    }
}

impl Classifier {
    fn passes(&self, mean: &[f32]) -> bool {
        self.weights.iter().zip(mean).map(|(weight, value)| weight * value).sum::<f32>() + self.bias > 0.0
    }
}

#[test]
fn no_photograph_is_registered_and_heads_that_were_trained_on_photographs_still_name_things() {
    let along = |weights: [f32; 2]| Classifier { weights: weights.into(), bias: 0.0 };
    let test = RenderTest { detector: String::new(), layer: 0, render: along([1.0, 0.0]), clear: along([0.0, 1.0]) };
    let (clear, blurred, photograph) = ([1.0, 1.0], [1.0, -1.0], [-1.0, 1.0]);
    let trust = |training: [f32; 2]| [clear, blurred, photograph].map(|view| test.trust(&view, &training));
    assert_eq!(trust(clear), [Trust::Registering, Trust::Nothing, Trust::Nothing]);
    assert_eq!(trust(blurred), [Trust::Registering, Trust::Registering, Trust::Nothing]);
    assert_eq!(trust(photograph)[2], Trust::Naming);
}
