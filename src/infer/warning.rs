//! Reasons to doubt an answer.

use WarningKind::*;
use serde::Serialize;

/// A reason to doubt an [`Answer`](super::Answer).
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Warning {
    /// What it is about.
    #[serde(skip)]
    pub kind: WarningKind,
    /// The kind as text, which stays the same in later releases.
    pub code: &'static str,
    /// For people.
    pub message: String,
}

/// What a [`Warning`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WarningKind {
    /// The checkpoint has not been through stage 3.
    UntrainedGenerator,
    /// The checkpoint's thresholds were never tuned.
    Uncalibrated,
    /// The calibration supports no risk so low, so nothing is claimed.
    RiskTooLow,
    /// A risk was asked for, and a view is a photograph or has a camera.
    RiskNotCovered,
    /// A category is looked for by its name alone.
    UntrainedCategory,
    /// A count is open only because the model is unsure of what it sees.
    Unsure,
    /// A view cannot be registered to the table.
    ViewNotPlaced,
    /// A view is out of distribution, as any photograph is.
    UnfamiliarView,
    /// The views have cameras but no depth, or no scale, so no count closes.
    NoDepth,
    /// The depth shows no surface that objects could stand on.
    NoSurface,
    /// The question is about a quarter of a table that has no front, so the first view's side stands in for it.
    FrontAssumed,
    /// The question is about the picture, which may show more than the table.
    AboutThePicture,
    /// The views may not show one scene.
    ViewsContradict,
    /// A language model has guessed, with no grounds.
    UnparsedQuestion,
    /// The answer reached the limit on its length.
    AnswerCutShort,
}

impl WarningKind {
    /// Its name in JSON.
    pub fn code(self) -> &'static str {
        match self {
            UntrainedGenerator => "untrained_generator",
            Uncalibrated => "uncalibrated",
            RiskTooLow => "risk_too_low",
            RiskNotCovered => "risk_not_covered",
            UntrainedCategory => "untrained_category",
            Unsure => "unsure",
            ViewNotPlaced => "view_not_placed",
            UnfamiliarView => "unfamiliar_view",
            NoDepth => "no_depth",
            NoSurface => "no_surface",
            FrontAssumed => "front_assumed",
            AboutThePicture => "about_the_picture",
            ViewsContradict => "views_contradict",
            UnparsedQuestion => "unparsed_question",
            AnswerCutShort => "answer_cut_short",
        }
    }
}

impl Warning {
    pub(super) fn new(kind: WarningKind, message: impl Into<String>) -> Self {
        Self { kind, code: kind.code(), message: message.into() }
    }

    pub(super) fn untrained_generator() -> Self {
        let message = "this checkpoint has not been through stage 3, so its answers mean little; run `train --stage 3`";
        Self::new(UntrainedGenerator, message)
    }

    pub(super) fn uncalibrated() -> Self {
        let message = "this checkpoint's thresholds were never tuned; finish perception on data that has a dev split";
        Self::new(Uncalibrated, message)
    }

    pub(super) fn risk_too_low(least: Option<f64>) -> Self {
        let limit = least.map_or("no risk".into(), |least| format!("no risk below {:.3}", (least * 1e3).ceil() / 1e3));
        Self::new(RiskTooLow, format!("this checkpoint's calibration supports {limit}, so nothing is claimed"))
    }

    pub(super) fn untrained_category(names: &[&str]) -> Self {
        let consequence = "so it is easily missed, and its count is only ever \"at least\"";
        Self::new(UntrainedCategory, format!("{} is looked for by name alone, {consequence}", names.join(", ")))
    }

    pub(super) fn unsure(plurals: &[&str]) -> Self {
        let names = plurals.join(", ");
        Self::new(Unsure, format!("the count of {names} is open only because the model is unsure of what it sees"))
    }

    pub(super) fn view_not_placed(labels: &[String]) -> Self {
        let consequence = "so it rules nothing out, and its objects are not added to the other views'";
        let cause = format!("{} shows too little of the table and the wall behind it", labels.join(", "));
        Self::new(ViewNotPlaced, format!("{cause}, {consequence}"))
    }

    /// `labels` are those of the photographs, unless all the views are.
    pub(super) fn photographs(labels: Option<&[String]>) -> Self {
        let subject = labels.map_or("photographs".into(), |labels| format!("photographs ({})", labels.join(", ")));
        let advice =
            "get all the objects of a kind into one close, sharp picture, and then into a second from another side";
        Self::new(UnfamiliarView, format!("{subject} prove only \"at least\", and are not added up; {advice}"))
    }

    pub(super) fn no_camera(labels: &[String]) -> Self {
        let consequence = "so it rules nothing out, and its objects are not added to the other views'";
        Self::new(ViewNotPlaced, format!("{} has no camera, {consequence}", labels.join(", ")))
    }

    pub(super) fn no_depth() -> Self {
        Self::new(NoDepth, "objects are matched by their rays; only depth, with poses in metres, can close a count")
    }

    pub(super) fn no_surface() -> Self {
        Self::new(NoSurface, "the depth shows no table, so all that the pictures show counts, and no count closes")
    }

    pub(super) fn front_assumed(label: &str) -> Self {
        Self::new(FrontAssumed, format!("nothing shows which side of the table is its front, so it is that of {label}"))
    }

    pub(super) fn risk_not_covered() -> Self {
        Self::new(
            RiskNotCovered,
            "--risk cannot be calibrated for photographs or cameras, so this answer does not keep to it",
        )
    }

    pub(super) fn about_the_picture() -> Self {
        let message = "a picture may also show what is off the table; for an exact count, ask about the table";
        Self::new(AboutThePicture, message)
    }

    pub(super) fn count_exceeded(plural: &str) -> Self {
        let message =
            format!("one view shows more {plural} than the others leave room for; they may not show one scene");
        Self::new(ViewsContradict, message)
    }

    pub(super) fn views_contradict([shows, denies]: [&str; 2], singular: &str) -> Self {
        let message = format!("{denies} plainly sees no {singular} where {shows} has one; they may not show one scene");
        Self::new(ViewsContradict, message)
    }

    pub(super) fn answer_cut_short() -> Self {
        Self::new(AnswerCutShort, "the answer reached the limit on its length; raise --max-new-tokens to see the rest")
    }
}
