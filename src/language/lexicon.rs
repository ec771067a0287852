//! What the words of a reply mean, given the question that it answers.

use super::Names;
use super::question::offered_texts;
use super::wording::{Phrases, WORDING};
use crate::evidence::{Category, Joint, Program, Quantity, Query, Region, Relation, Status};

/// What a word or phrase of a reply means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Term {
    Filler,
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
}

/// The phrases that can occur in an answer to one question, each as its words.
#[derive(Default)]
pub(super) struct Lexicon {
    phrases: Vec<(Vec<String>, Term)>,
    has_numerals: bool,
}

impl Lexicon {
    /// `question` is the text in which `program` was put.
    pub fn new(names: &Names, program: &Program, question: &str) -> Self {
        let replies = &WORDING.replies;
        let mut lexicon = Self::default();
        lexicon.add_all(&replies.filler, Term::Filler);
        lexicon.add_all(&replies.nothing, Term::Nothing);
        match program {
            Program::ClaimStatus(_) => {
                for status in Status::ALL {
                    lexicon.add_all(&replies.status[&status], Term::Status(status));
                }
            }
            Program::ClaimSelection { .. }
            | Program::StrongestClaim(_)
            | Program::ShortestSequence { .. }
            | Program::MinimalSet { .. } => lexicon.add_options(program, question),
            Program::ResolvingView { .. } | Program::BestCountView { .. } | Program::FirstGainView { .. } => {
                lexicon.add_views(names, program);
            }
            Program::Necessity { .. } => {
                lexicon.add_views(names, program);
                lexicon.add_headings([&replies.necessary, &replies.redundant]);
            }
            Program::MaximalAnswer(Query::Count(quantity)) => lexicon.add_count(names, *quantity),
            Program::MaximalAnswer(Query::Inventory(categories)) => {
                lexicon.add_headings(replies.presence_headings());
                for &category in categories {
                    lexicon.add_noun(names, category, Term::Item(category.0));
                }
            }
            Program::MaximalAnswer(Query::Regions(category)) => {
                lexicon.add_headings(replies.presence_headings());
                lexicon.add_noun(names, *category, Term::Filler);
                for region in Region::ALL {
                    lexicon.add(&WORDING.places.regions[&region], Term::Item(region as usize));
                }
            }
            Program::Joint(joint) => lexicon.add_joint(names, *joint),
        }
        lexicon
    }

    /// The terms of a sentence without its filler. The longest phrase wins, and of equals the one added last.
    pub fn read(&self, mut sentence: &[String]) -> Option<Vec<Term>> {
        let mut terms = Vec::new();
        while let Some(word) = sentence.first() {
            let known = self.phrases.iter().filter(|(phrase, _)| !phrase.is_empty() && sentence.starts_with(phrase));
            let longest = known.map(|(phrase, term)| (phrase.len(), *term)).max_by_key(|&(length, _)| length);
            let numeral = word.parse().ok().filter(|_| self.has_numerals).map(|number| (1, Term::Number(number)));
            let (length, term) = longest.or(numeral)?;
            terms.extend((term != Term::Filler).then_some(term));
            sentence = &sentence[length..];
        }
        Some(terms)
    }

    /// An option is named by its number, or by repeating it.
    fn add_options(&mut self, program: &Program, question: &str) {
        if let Program::ClaimSelection { status, .. } = program {
            self.add(&WORDING.claims.statuses[status], Term::Filler);
        }
        for (option, text) in offered_texts(question).enumerate() {
            self.add(text, Term::Item(option));
        }
        for option in 0..program.options() {
            self.add(&(option + 1).to_string(), Term::Item(option));
        }
    }

    fn add_views(&mut self, names: &Names, program: &Program) {
        let (base, candidates) = program.views();
        base.iter().for_each(|view| self.add(&names.labels[view], Term::Filler));
        for view in candidates {
            let label = &names.labels[view];
            // "Views 1 and 3" names `View 1` and `View 3`.
            let short = label.rsplit(' ').next().unwrap_or(label);
            [label, short].into_iter().for_each(|phrase| self.add(phrase, Term::Item(view)));
        }
    }

    fn add_count(&mut self, names: &Names, quantity: Quantity) {
        let replies = &WORDING.replies;
        self.has_numerals = true;
        self.add_all(&replies.status[&Status::Undetermined], Term::Status(Status::Undetermined));
        self.add_all(&replies.nothing, Term::Number(0));
        self.add_all(&replies.between, Term::Between);
        self.add_all(&replies.or_more, Term::OrMore);
        self.add_all(&replies.or_fewer, Term::OrFewer);
        for relation in Relation::ALL {
            self.add_all(&replies.bounds[&relation], Term::Bound(relation));
        }
        for (number, word) in replies.numbers.iter().enumerate() {
            self.add(word, Term::Number(number));
        }
        if let Some(region) = quantity.region {
            self.add(&WORDING.places.regions[&region], Term::Filler);
        }
        self.add_noun(names, quantity.category, Term::Filler);
    }

    fn add_joint(&mut self, names: &Names, joint: Joint) {
        let replies = &WORDING.replies;
        self.add_all(&replies.joint_filler, Term::Filler);
        self.add_all(&replies.status[&Status::Undetermined], Term::Status(Status::Undetermined));
        match joint {
            Joint::Count(category) => self.add_count(names, category.into()),
            Joint::Consistent => {
                self.add_all(&replies.consistent, Term::Status(Status::True));
                self.add_all(&replies.inconsistent, Term::Status(Status::False));
            }
            Joint::Closer { anchor, others } => {
                self.add_noun(names, anchor, Term::Filler);
                for other in others {
                    self.add_noun(names, other, Term::Item(other.0));
                    for than in ["than", "than the", "than to the"] {
                        self.add(&format!("{than} {}", names.noun(other).singular), Term::Filler);
                    }
                }
            }
        }
    }

    fn add_headings<const N: usize>(&mut self, headings: [&Phrases; N]) {
        for (place, phrases) in headings.into_iter().enumerate() {
            self.add_all(phrases, Term::Heading(place));
        }
    }

    fn add_noun(&mut self, names: &Names, category: Category, term: Term) {
        let noun = names.noun(category);
        for phrase in [&noun.singular, &noun.one(), &noun.plural] {
            self.add(phrase, term);
        }
    }

    fn add(&mut self, phrase: &str, term: Term) {
        self.phrases.push((words(phrase), term));
    }

    fn add_all(&mut self, phrases: &Phrases, term: Term) {
        phrases.iter().for_each(|phrase| self.add(phrase, term));
    }
}

/// Lower-case words and mathematical signs, without punctuation.
pub(crate) fn words(text: &str) -> Vec<String> {
    let spaced = |character: char| match character {
        '+' | '<' | '>' | '=' | '≤' | '≥' => format!(" {character} "),
        _ if character.is_alphanumeric() => character.to_lowercase().collect(),
        _ => " ".to_owned(),
    };
    text.chars().map(spaced).collect::<String>().split_whitespace().map(str::to_owned).collect()
}
