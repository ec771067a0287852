//! What a word or phrase of a reply can mean.

use serde::Deserialize;

use crate::evidence::{Relation, Status};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Term {
    Cue(Cue),
    Nothing,
    Status(Status),
    Number(usize),
    Bound(Relation),
    Between,
    OrMore,
    OrFewer,
    /// An option, a view, a category or a region, by its index.
    Item(usize),
    /// The start of one of the lists that an answer has, by its place among them.
    Heading(usize),
    /// The things that are asked about.
    Noun,
    /// "A mug", which tells of one without counting them all.
    Instance,
    /// One view or one region, where the question is about more.
    Place,
    /// "Answer:", or the opening of a box.
    Marker,
    BoxEnd,
    Unknown(WordClass),
}

/// What a word signals, whatever the question. If a phrase is listed under two cues, the later one holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::language) enum Cue {
    /// May stand beside a bare answer.
    Filler,
    /// Makes a sentence of an answer, and leaves it as it is.
    Context,
    /// The same, and says that things are there.
    Verb,
    Picture,
    /// Singles out a picture.
    Which,
    /// Speaks of all the views together.
    Total,
    /// Announces the answer, before a colon or a verb.
    Label,
    /// Says that an item is the one that is asked for.
    Chosen,
    /// Withdraws what came before.
    Correction,
    So,
    But,
    Because,
    And,
    Or,
    Not,
    Any,
    Hedge,
    /// A hedge, before a number.
    Roughly,
    /// Doubts the whole reply.
    Unsure,
    /// Things besides those that were counted.
    Further,
    Hidden,
}

/// What a word that is not understood looks like.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum WordClass {
    Grammatical,
    Modifier,
    Singular,
    Plural,
}

impl Term {
    /// Whether an answer is made of such terms.
    pub fn is_answer(self) -> bool {
        use Term::*;
        matches!(self, Nothing | Status(_) | Number(_) | Bound(_) | Between | OrMore | OrFewer | Item(_) | Heading(_))
    }

    pub fn item(&self) -> Option<usize> {
        if let Self::Item(item) = self { Some(*item) } else { None }
    }

    pub fn is_unknown(self) -> bool {
        matches!(self, Self::Unknown(_))
    }
}

/// The kind of answer that a question asks for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum AnswerForm {
    Status,
    /// Yes or no, where to deny one is to give the other.
    Consistency,
    Count,
    One,
    Several,
    /// Items under headings.
    Lists,
    /// One item, of which the question does not give the rivals.
    Text,
}
