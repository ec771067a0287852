//! From a reply in free text to the answer that it commits to.
//!
//! A sentence states an answer only if every word of it is understood, so "probably true" and "A or B" state none.
//! The first sentence must state one. Later ones may explain it, but not take it back.

use std::collections::BTreeSet;

use super::Names;
use super::wording::{Phrases, WORDING};
use crate::evidence::{Answer, Category, CountInterval, Inventory, Program, Query, Relation, Status, ViewSet};

/// What a word or phrase of a reply means.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Term {
    Filler,
    Nothing,
    Status(Status),
    Number(usize),
    Bound(Relation),
    Between,
    OrMore,
    OrFewer,
    View(usize),
    Category(Category),
    Confirmed,
    Possible,
    Excluded,
}

/// The phrases that can occur in an answer to one question, each as its words.
#[derive(Default)]
struct Lexicon {
    phrases: Vec<(Vec<String>, Term)>,
    has_numerals: bool,
}

impl Names<'_> {
    /// The answer to `program` that `reply` commits to, or `None` if it hedges or cannot be understood.
    pub fn parse_reply(&self, program: &Program, reply: &str) -> Option<Answer> {
        let lexicon = self.lexicon(program);
        // A status is one phrase, so what follows a comma is already explanation: "Yes, there are two."
        let sentences = sentences(reply, matches!(program, Program::ClaimStatus(_)));
        let mut statements = Vec::new();
        let mut has_doubts = false;
        let is_hedge = |word: &String| WORDING.replies.hedges.contains(word);
        let offers_answer = |words: &[String]| lexicon.read(words).is_some_and(|terms| !terms.is_empty());
        for sentence in &sentences {
            let is_doubt = sentence.first().is_some_and(is_hedge);
            match lexicon.read(sentence).filter(|_| !is_doubt) {
                Some(terms) if terms.is_empty() => {}
                Some(terms) => statements.push(terms),
                None if statements.is_empty() || sentence.split(is_hedge).any(offers_answer) => return None,
                None => has_doubts |= is_doubt,
            }
        }
        let answer = match program {
            Program::ClaimStatus(_) => Answer::Status(unanimous(&statements, status)?),
            Program::ResolvingView { .. } => Answer::Views(views(&statements.concat())?),
            Program::MaximalAnswer(Query::Count(_)) => Answer::Count(unanimous(&statements, count)?),
            Program::MaximalAnswer(Query::Inventory(_)) => Answer::Inventory(inventory(&statements.concat())?),
        };
        // "Maybe one is hidden" explains an open answer, and undermines any other.
        let is_open =
            matches!(answer, Answer::Status(Status::Undetermined) | Answer::Count(CountInterval { upper: None, .. }));
        (is_open || !has_doubts).then_some(answer)
    }

    fn lexicon(&self, program: &Program) -> Lexicon {
        let replies = &WORDING.replies;
        let mut lexicon = Lexicon::default();
        lexicon.add_all(&replies.filler, Term::Filler);
        match program {
            Program::ClaimStatus(_) => {
                for status in Status::ALL {
                    lexicon.add_all(&replies.status[&status], Term::Status(status));
                }
            }
            Program::ResolvingView { base, candidates, .. } => {
                lexicon.add_all(&replies.nothing, Term::Nothing);
                base.iter().for_each(|view| lexicon.add(&self.labels[view], Term::Filler));
                candidates.iter().for_each(|view| lexicon.add(&self.labels[view], Term::View(view)));
            }
            Program::MaximalAnswer(Query::Count(quantity)) => {
                lexicon.has_numerals = true;
                lexicon.add_all(&replies.status[&Status::Undetermined], Term::Status(Status::Undetermined));
                lexicon.add_all(&replies.nothing, Term::Number(0));
                lexicon.add_all(&replies.between, Term::Between);
                lexicon.add_all(&replies.or_more, Term::OrMore);
                lexicon.add_all(&replies.or_fewer, Term::OrFewer);
                for relation in Relation::ALL {
                    lexicon.add_all(&replies.bounds[&relation], Term::Bound(relation));
                }
                for (number, word) in replies.numbers.iter().enumerate() {
                    lexicon.add(word, Term::Number(number));
                }
                if let Some(region) = quantity.region {
                    lexicon.add(&WORDING.places.regions[&region], Term::Filler);
                }
                self.add_noun(&mut lexicon, quantity.category, Term::Filler);
            }
            Program::MaximalAnswer(Query::Inventory(categories)) => {
                lexicon.add_all(&replies.nothing, Term::Nothing);
                lexicon.add_all(&replies.confirmed, Term::Confirmed);
                lexicon.add_all(&replies.possible, Term::Possible);
                lexicon.add_all(&replies.excluded, Term::Excluded);
                for &category in categories {
                    self.add_noun(&mut lexicon, category, Term::Category(category));
                }
            }
        }
        lexicon
    }

    fn add_noun(&self, lexicon: &mut Lexicon, category: Category, term: Term) {
        let noun = self.noun(category);
        for phrase in [&noun.singular, &noun.one(), &noun.plural] {
            lexicon.add(phrase, term);
        }
    }
}

impl Lexicon {
    fn add(&mut self, phrase: &str, term: Term) {
        self.phrases.push((words(phrase), term));
    }

    fn add_all(&mut self, phrases: &Phrases, term: Term) {
        phrases.iter().for_each(|phrase| self.add(phrase, term));
    }

    /// The terms of a sentence without its filler. The longest phrase wins, and of equals the one added last.
    fn read(&self, mut sentence: &[String]) -> Option<Vec<Term>> {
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
}

/// Lower-case words and mathematical signs, without punctuation.
fn words(text: &str) -> Vec<String> {
    let spaced = |character: char| match character {
        '+' | '<' | '>' | '=' | '≤' | '≥' => format!(" {character} "),
        _ if character.is_alphanumeric() => character.to_lowercase().collect(),
        _ => " ".to_owned(),
    };
    text.chars().map(spaced).collect::<String>().split_whitespace().map(str::to_owned).collect()
}

fn sentences(reply: &str, end_at_commas: bool) -> Vec<Vec<String>> {
    let pieces = reply.split(|character| ".!?;\n".contains(character) || end_at_commas && character == ',');
    let mut sentences = Vec::new();
    for mut sentence in pieces.map(words) {
        let reason = sentence.iter().position(|word| WORDING.replies.reasons.contains(word));
        let explanation = sentence.split_off(reason.unwrap_or(sentence.len()));
        sentences.extend([sentence, explanation]);
    }
    sentences
}

/// The one answer that every statement gives.
fn unanimous<T: PartialEq>(statements: &[Vec<Term>], read: fn(&[Term]) -> Option<T>) -> Option<T> {
    let (first, rest) = statements.split_first()?;
    read(first).filter(|answer| rest.iter().all(|other| read(other).as_ref() == Some(answer)))
}

fn status(terms: &[Term]) -> Option<Status> {
    match terms {
        [Term::Status(status)] => Some(*status),
        _ => None,
    }
}

fn count(terms: &[Term]) -> Option<CountInterval> {
    use Relation::{AtLeast, AtMost, Exactly, Fewer, More};
    use Term::{Between, Bound, Number, OrFewer, OrMore};
    let (lower, upper) = match *terms {
        [Term::Status(Status::Undetermined)] => (0, None),
        [Number(n)] | [Bound(Exactly), Number(n)] => (n, Some(n)),
        [Number(n), OrMore] | [Bound(AtLeast), Number(n)] | [Bound(AtLeast), Number(n), OrMore] => (n, None),
        [Bound(More), Number(n)] => (n.checked_add(1)?, None),
        [Number(n), OrFewer] | [Bound(AtMost), Number(n)] => (0, Some(n)),
        [Bound(Fewer), Number(n)] => (0, Some(n.checked_sub(1)?)),
        [Between, Number(lower), Number(upper)] | [Bound(AtLeast), Number(lower), Bound(AtMost), Number(upper)] => {
            (lower, Some(upper))
        }
        _ => return None,
    };
    Some(CountInterval { lower, upper })
}

fn views(terms: &[Term]) -> Option<ViewSet> {
    let view = |term: &Term| if let Term::View(view) = term { Some(*view) } else { None };
    match terms {
        [] => None,
        [Term::Nothing] => Some(ViewSet::default()),
        _ => terms.iter().map(view).collect(),
    }
}

fn inventory(terms: &[Term]) -> Option<Inventory> {
    let mut inventory = Inventory::default();
    let mut placed = BTreeSet::new();
    let mut part = None;
    for term in terms {
        match *term {
            Term::Confirmed => part = Some(&mut inventory.confirmed),
            Term::Possible => part = Some(&mut inventory.possible),
            Term::Excluded => part = Some(&mut inventory.excluded),
            Term::Nothing => _ = part.take().filter(|part| part.is_empty())?,
            Term::Category(category) if placed.insert(category) => _ = part.as_mut()?.insert(category),
            _ => return None,
        }
    }
    (!terms.is_empty()).then_some(inventory)
}
