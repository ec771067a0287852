//! What a question gets back. These types serialise to the JSON of `infer --json`.

use serde::Serialize;
pub use worldflow_nn::backbone::Generation;

use super::Grounds;

/// The answer to one question.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Answer {
    /// The text, such as "at least 2".
    pub answer: String,
    /// Which part of the model spoke.
    pub answerer: Answerer,
    /// Reasons to doubt the answer.
    pub warnings: Vec<Warning>,
    /// The tokens behind the text, if a language model wrote it.
    #[serde(flatten)]
    pub generation: Option<Generation>,
    /// The answer as data and the evidence for it, if the evidence answerer gave it.
    #[serde(flatten)]
    pub grounds: Option<Grounds>,
}

/// What produced an [`Answer`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Answerer {
    /// The language model, with its LoRA and the subset tokens.
    Generator,
    /// The backbone alone.
    Native,
    /// The executor, on the surface branch's evidence.
    Evidence,
}

/// A reason to doubt an [`Answer`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Warning {
    /// For programs: it stays the same in later releases.
    pub code: &'static str,
    /// For people.
    pub message: String,
}

impl Warning {
    pub(super) fn untrained_generator() -> Self {
        let message = "this checkpoint has not been through stage 3, so its answers mean little; run `train --stage 3`";
        Self { code: "untrained_generator", message: message.into() }
    }

    pub(super) fn uncalibrated() -> Self {
        let message = "this checkpoint's thresholds were never tuned; finish stage 1 on data that has a dev split";
        Self { code: "uncalibrated", message: message.into() }
    }

    pub(super) fn risk_too_low(least: Option<f64>) -> Self {
        let limit = least.map_or("no risk".into(), |least| format!("no risk below {:.3}", (least * 1e3).ceil() / 1e3));
        Self {
            code: "risk_too_low",
            message: format!("this checkpoint's calibration supports {limit}, so nothing is claimed"),
        }
    }

    pub(super) fn untrained_category(names: &[&str]) -> Self {
        let consequence = "so it is easily missed, and its count is only ever \"at least\"";
        let message = format!("{} is looked for by name alone, {consequence}", names.join(", "));
        Self { code: "untrained_category", message }
    }

    pub(super) fn unsure(plurals: &[&str]) -> Self {
        let message =
            format!("the count of {} is open only because the model is unsure of what it sees", plurals.join(", "));
        Self { code: "unsure", message }
    }

    pub(super) fn view_not_placed(labels: &[String]) -> Self {
        let consequence = "so it rules nothing out, and its objects are not added to the other views'";
        Self {
            code: "view_not_placed",
            message: format!(
                "{} shows too little of the table and the wall behind it, {consequence}",
                labels.join(", ")
            ),
        }
    }

    /// `labels` are those of the photographs, unless all the views are.
    pub(super) fn photographs(labels: Option<&[String]>) -> Self {
        let subject = labels.map_or("photographs".into(), |labels| format!("photographs ({})", labels.join(", ")));
        let advice =
            "get all the objects of a kind into one close, sharp picture, and then into a second from another side";
        Self {
            code: "unfamiliar_view",
            message: format!("{subject} prove only \"at least\", and are not added up; {advice}"),
        }
    }

    pub(super) fn risk_not_covered() -> Self {
        let message = "--risk cannot be calibrated for photographs, so this answer does not keep to it";
        Self { code: "risk_not_covered", message: message.into() }
    }

    pub(super) fn about_the_picture() -> Self {
        let message = "a picture may also show what is off the table; for an exact count, ask about the table";
        Self { code: "about_the_picture", message: message.into() }
    }

    pub(super) fn count_exceeded(plural: &str) -> Self {
        let message =
            format!("one view shows more {plural} than the others leave room for; they may not show one scene");
        Self { code: "views_contradict", message }
    }

    pub(super) fn views_clash([shows, denies]: [&String; 2], singular: &str) -> Self {
        let message = format!("{denies} plainly sees no {singular} where {shows} has one; they may not show one scene");
        Self { code: "views_contradict", message }
    }

    pub(super) fn answer_cut_short() -> Self {
        let message = "the answer reached the limit on its length; raise --max-new-tokens to see the rest";
        Self { code: "answer_cut_short", message: message.into() }
    }
}
