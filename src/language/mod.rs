//! Question programs and their answers, to English and back. The wording itself is data, in `data/wording.toml`.

mod answer;
mod lexicon;
mod question;
mod reply;
#[cfg(test)]
mod tests;
mod wording;

pub(crate) use question::Style;

use serde::{Deserialize, Serialize};

use crate::evidence::{Category, ViewSet};

/// The name of a category.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Noun {
    pub singular: String,
    pub plural: String,
}

impl Noun {
    /// What follows "a" or "1": the singular, or "pair of scissors" where the plural is "pairs of scissors".
    fn one(&self) -> String {
        self.plural.split_once("s of ").map_or_else(|| self.singular.clone(), |(unit, of)| format!("{unit} of {of}"))
    }
}

/// What the categories and the views are called. It words questions and answers, and reads replies.
///
/// A program that it is given must mention only these categories and views.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Names<'a> {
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
