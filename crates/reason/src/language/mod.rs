//! Question programs and their answers, to English and back.
//! The wording itself is data, in `crates/reason/data/wording.toml`.

mod answer;
mod category_names;
mod grammar;
mod inflection;
mod matcher;
mod meaning;
mod parse;
mod pattern;
mod question;
mod reply;
mod slots;
mod spelling;
#[cfg(test)]
mod tests;
mod unknown;
mod wording;

pub use answer::answer_words;
pub use meaning::{Asks, Question, Scope};
pub use parse::{MAX_WORDS, Refusal};
pub use question::Style;
pub use reply::{conclusion, counted_noun, says_text, words};
use serde::{Deserialize, Serialize};

use crate::evidence::{Category, Region, ViewSet};

/// An example of each kind of question that is parsed, the most common first.
pub const QUESTION_FORMS: [&str; 22] = [
    "How many mugs are on the table?",
    "Any apples?",
    "Are there more cans than bottles?",
    "Is my phone on the desk?",
    "How many books are in the picture?",
    "How many mugs and bottles are there?",
    "Are there at least two pens and no knives?",
    "How many books are in the front-left quarter?",
    "What is on the table?",
    "Which quarters have mugs?",
    "How many distinct mugs do the images show?",
    "Do the images show the same scene?",
    "Is the mug closer to the pen or to the book?",
    "Which of these are on the table: mug, pen, phone?",
    "Which of these claims are proven true: (1) a mug; (2) no pens?",
    "Which is the strongest claim that the images prove: (1) a mug; (2) exactly 2 mugs?",
    "Claim: there is a mug. Which of A, B, each added to Base, would decide it?",
    "Claim: there is a mug. Without which of A, B could it no longer be decided?",
    "Claim: there is a mug. Which order of adding views to Base decides it soonest: (1) A, B; (2) B, A?",
    "Claim: there is a mug. With Base, which sets decide it with no view to spare: (1) A; (2) A+B?",
    "Which of A, B, together with Base, confirms the most mugs?",
    "After Base come A, B. Which is the first to reveal more mugs?",
];

/// Such as `front-left`.
pub fn region_name(region: Region) -> String {
    wording::WORDING.places.regions[&region].clone()
}

/// The name of a category.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Noun {
    pub singular: String,
    pub plural: String,
}

impl Noun {
    /// What a name must be like. Questions are parsed word by word, so it can hold no digit or punctuation.
    pub const RULE: &str = "words of the letters a to z, such as \"tea pot\"";

    pub fn is_name(name: &str) -> bool {
        name.split(' ').all(|word| !word.is_empty() && word.bytes().all(|letter| letter.is_ascii_lowercase()))
    }

    /// In lower case, with single spaces for whatever stands between its words.
    pub fn tidy(typed: &str) -> String {
        typed.to_lowercase().replace(['_', '-'], " ").split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// The one of `known` that a person means by `name`, such as `Wine_Glasses`, or else a new one. With its `plural`
    /// given, `name` is the singular.
    pub fn typed(name: &str, plural: Option<&str>, known: &[Self]) -> Self {
        let name = Self::tidy(name);
        match plural {
            Some(plural) => Self { singular: name, plural: Self::tidy(plural) },
            None => {
                let guess = inflection::noun(&name);
                let having = |singular: &str| known.iter().find(|noun| noun.singular == singular);
                let found = having(&name).or(known.iter().find(|noun| noun.plural == name)).or(having(&guess.singular));
                found.cloned().unwrap_or(guess)
            }
        }
    }

    /// With the plural that English spelling usually gives it. In "roll of tape", the first part takes the ending.
    pub fn regular(singular: &str) -> Self {
        let (head, rest) = singular.split_at(singular.find(" of ").unwrap_or(singular.len()));
        let plural = match head.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u'])) {
            Some(stem) => format!("{stem}ies{rest}"),
            None if ["s", "x", "z", "ch", "sh"].iter().any(|end| head.ends_with(end)) => format!("{head}es{rest}"),
            None => format!("{head}s{rest}"),
        };
        Self { singular: singular.to_owned(), plural }
    }

    /// Appends it to `nouns`, unless one of them has its singular. Gives its place there.
    pub fn join(self, nouns: &mut Vec<Self>) -> Category {
        Category(nouns.iter().position(|known| known.singular == self.singular).unwrap_or_else(|| {
            nouns.push(self);
            nouns.len() - 1
        }))
    }

    /// What follows `number`.
    pub fn counted(&self, number: usize) -> String {
        if number == 1 { self.one() } else { self.plural.clone() }
    }

    /// What follows "a" or "1": the singular, or "pair of scissors" where the plural is "pairs of scissors".
    fn one(&self) -> String {
        self.plural.split_once("s of ").map_or_else(|| self.singular.clone(), |(unit, of)| format!("{unit} of {of}"))
    }
}

/// What the categories and the views are called. It words questions and answers, and reads both.
///
/// A program that it is given must mention only these categories and views.
#[derive(Clone, Copy, Debug)]
pub struct Names<'a> {
    /// One for each [`Category`].
    pub nouns: &'a [Noun],
    /// One for each view, in the order in which they are shown.
    pub labels: &'a [String],
}

impl Names<'_> {
    fn noun(&self, category: Category) -> &Noun {
        &self.nouns[category.0]
    }

    /// In the order of the labels, so that a list does not depend on the order in which the images are shown.
    fn sorted_labels(&self, views: ViewSet) -> Vec<&str> {
        let mut labels: Vec<_> = views.iter().map(|view| self.labels[view].as_str()).collect();
        labels.sort_unstable();
        labels
    }
}
