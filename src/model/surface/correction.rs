//! The detector's scores for our categories, with a learned correction.

use std::sync::LazyLock;

use burn::tensor::Tensor;
use serde::Deserialize;

use super::Shape;
use super::layers::thin;
use crate::backbone::layers::{Linear, Mlp, unit_length};
use crate::detector::{Detector, Proposals};
use crate::error::Result;
use crate::random::Seed;
use crate::tensors::values;
use crate::weights::{Init, Scope};

/// The share of the correction that counts on a photograph, and only where it is in a category's favour. It has learned
/// to reject whatever is unlike our renders, as many a real object is.
const CAUTIOUS_STRENGTH: f32 = 0.15;

/// The detector is too modest: on photographs, a box to which it gives a logit of minus this is right half the time.
pub(super) const MODESTY: f32 = 1.1;

pub(crate) struct Correction {
    /// `[categories + others, name width]`, from the text tower. They are never trained.
    pub(super) names: Tensor<2>,
    change: Mlp,
    pub(super) categories: usize,
}

impl Correction {
    pub(super) fn new(scope: &Scope, width: usize, shape: Shape) -> Self {
        let Shape { detector, categories, others } = shape;
        let change = Mlp::new(&scope.at("change"), detector.width, 8 * width, categories);
        Self {
            names: scope.get("names", [categories + others, detector.name_width], Init::Constant(0.0)).inner(),
            change: Mlp { fc2: Linear::zeroed(&scope.at("change.fc2"), 8 * width, categories), ..change },
            categories,
        }
    }

    /// `[patches, 1 + categories]`, where the first class is "nothing".
    pub fn forward(&self, proposals: &Proposals, noise: Option<Seed>) -> Tensor<2> {
        let own = proposals.logits(self.names.clone().narrow(0, 0, self.categories));
        let nothing = Tensor::zeros([own.dims()[0], 1], &own.device());
        Tensor::cat(vec![nothing, own + self.change.forward(thin(proposals.tokens.clone(), 0.2, noise))], 1)
    }

    /// Each box's log-odds of each category, for photographs. A box that another name suits better has none.
    pub(super) fn cautious_odds(&self, proposals: &Proposals) -> Vec<Vec<f32>> {
        let (own, change) = (proposals.logits(self.names.clone()), self.change.forward(proposals.tokens.clone()));
        let of_box = |(own, change): (&[f32], &[f32])| {
            let rival = own[self.categories..].iter().copied().fold(f32::MIN, f32::max);
            let odds = own.iter().zip(change).map(|(own, change)| own + CAUTIOUS_STRENGTH * change.max(0.0));
            odds.map(|odds| if odds > rival { odds + MODESTY } else { f32::NEG_INFINITY }).collect()
        };
        values(&own).chunks(own.dims()[1]).zip(values(&change).chunks(self.categories)).map(of_box).collect()
    }
}

/// `data/detector.toml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Names {
    prompts: Vec<String>,
    others: Vec<String>,
}

static NAMES: LazyLock<Names> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../data/detector.toml")).expect("the built-in names are valid")
});

/// The names of things that are not counted.
pub(crate) fn other_names(categories: &[String]) -> Vec<String> {
    NAMES.others.iter().filter(|other| !categories.contains(other)).cloned().collect()
}

/// `[names, name width]`.
pub(crate) fn embed_names(names: &[String], detector: &Detector) -> Result<Tensor<2>> {
    let prompts = &NAMES.prompts;
    let texts = |name| prompts.iter().map(move |prompt: &String| prompt.replace("{}", name));
    let all = detector.embed(&names.iter().map(String::as_str).flat_map(texts).collect::<Vec<_>>())?;
    let by_name = all.clone().reshape([names.len(), prompts.len(), all.dims()[1]]);
    Ok(unit_length(by_name.mean_dim(1).squeeze_dim(1)))
}
