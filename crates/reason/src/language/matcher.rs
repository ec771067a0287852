//! Finds every way in which a pattern fits the words of a question.

use std::cell::RefCell;
use std::collections::HashMap;

use super::category_names::CategoryNames;
use super::grammar::{ClauseKind, GRAMMAR};
use super::pattern::{Piece, QuestionWords, tokens};
use super::slots::{SlotValue, Slots};
use super::wording::WORDING;
use crate::evidence::{Category, Claim, Quantity, Region};

/// The deepest brackets, and the most items in one list.
const DEEPEST: usize = 8;
const LONGEST: usize = 64;

/// Each way to read on from some word: where it ends, and what it gives.
type Fits<T> = Vec<(usize, T)>;

pub(super) struct Matcher<'a> {
    words: &'a [String],
    after_comma: &'a [usize],
    known: &'a CategoryNames,
    labels: Vec<Vec<String>>,
    /// The claims from each word on. Many wordings ask for the same ones.
    claims: RefCell<HashMap<usize, Fits<Claim>>>,
    /// The same for each named phrase.
    phrases: RefCell<HashMap<(&'static str, usize), Fits<Slots>>>,
}

impl<'a> Matcher<'a> {
    /// `None` if the brackets go too deep.
    pub fn new(sentence: &'a QuestionWords, known: &'a CategoryNames, labels: &[String]) -> Option<Self> {
        let QuestionWords { words, after_comma } = sentence;
        let step = |word: &String| isize::from(word == "(") - isize::from(word == ")");
        let mut depths =
            words.iter().scan(0, |depth, word| Some(std::mem::replace(depth, (*depth + step(word)).max(0))));
        let labels = labels.iter().map(|label| tokens(label)).collect();
        let (claims, phrases) = Default::default();
        let matcher = Self { words, after_comma, known, labels, claims, phrases };
        depths.all(|depth| depth <= DEEPEST as isize).then_some(matcher)
    }

    /// The fits that take every word.
    pub fn whole(&self, pattern: &'static [Piece]) -> impl Iterator<Item = Slots> {
        self.fit(pattern, 0).into_iter().filter(|(end, _)| *end == self.words.len()).map(|(_, slots)| slots)
    }

    fn fit(&self, pattern: &'static [Piece], start: usize) -> Fits<Slots> {
        if matches!(pattern.first(), Some(Piece::Word(word)) if self.word(start, word).is_none()) {
            return Vec::new();
        }
        let mut fits = vec![(start, Slots::default())];
        for piece in pattern {
            let further = |(at, so_far): (usize, Slots)| {
                let found: Fits<Slots> = match piece {
                    Piece::Word(word) => self.word(at, word).map(|end| (end, Slots::default())).into_iter().collect(),
                    Piece::Choice(all) => all.iter().flat_map(|pattern| self.fit(pattern, at)).collect(),
                    Piece::Phrase(name) => self.named(name, at),
                    Piece::Slot(name) => map(self.slot(name, at), |value| Slots(vec![(name, value)])),
                };
                map(found, |more| Slots([so_far.0.clone(), more.0].concat()))
            };
            fits = distinct(fits.into_iter().flat_map(further));
            if fits.is_empty() {
                break;
            }
        }
        fits
    }

    fn named(&self, name: &'static str, at: usize) -> Fits<Slots> {
        if let Some(known) = self.phrases.borrow().get(&(name, at)) {
            return known.clone();
        }
        let fits = self.fit(&GRAMMAR.phrases[name], at);
        self.phrases.borrow_mut().insert((name, at), fits.clone());
        fits
    }

    fn ends(&self, pattern: &'static [Piece], at: usize) -> impl Iterator<Item = usize> + use<> {
        self.fit(pattern, at).into_iter().map(|(end, _)| end)
    }

    fn slot(&self, name: &str, at: usize) -> Fits<SlotValue> {
        let claim = |at| map(self.claim(at), SlotValue::Claim);
        let views = |at| self.list(at, &["+", "and", "or", "then"], |at, _| self.view(at));
        match name {
            "claim" => claim(at),
            "operand" => map(self.operand(at), SlotValue::Claim),
            "plural" | "singular" | "noun" | "things" | "anchor" | "left" | "right" => self.quantity(at),
            "a_singular" => {
                let articles = ["a", "an", "any"].into_iter().filter_map(|word| self.word(at, word));
                articles.flat_map(|at| self.quantity(at)).collect()
            }
            "names" => self.joined(at, &GRAMMAR.and, |at| self.counted(at)),
            "each" => self.joined(at, &GRAMMAR.and, |at| self.thing(at)),
            "either" => self.joined(at, &GRAMMAR.or, |at| self.thing(at)),
            "picture" | "table" => vec![(at, SlotValue::Flag)],
            "place" => map(self.place(at), SlotValue::Place),
            "region" => self
                .among(at, WORDING.places.regions.iter().map(|(&region, name)| (name, SlotValue::Place(Some(region))))),
            "status" => self
                .among(at, WORDING.claims.statuses.iter().map(|(&status, words)| (words, SlotValue::Status(status)))),
            "number" => self.number(at).map(|number| (at + 1, SlotValue::Number(number))).into_iter().collect(),
            "categories" => self.list(at, &["and", "or"], |at, _| map(self.noun(at), SlotValue::Category)),
            "base" | "candidates" | "order" => views(at),
            "options" => self.list(at, &[], |at, earlier| {
                let start = self.phrase(at, &["(".to_owned(), (earlier + 1).to_string(), ")".to_owned()]);
                start.map(|at| [claim(at), views(at)].concat()).unwrap_or_default()
            }),
            _ => unreachable!("the built-in wording has no slot {name}"),
        }
    }

    /// One item or more, with or without one of `joints` between them. `item` is told how many came before it.
    fn list(&self, start: usize, joints: &[&str], item: impl Fn(usize, usize) -> Fits<SlotValue>) -> Fits<SlotValue> {
        let (mut all, mut open) = (Vec::new(), map(item(start, 0), |first| vec![first]));
        for earlier in 1..=LONGEST {
            let further = |(end, items): &(usize, Vec<SlotValue>)| {
                let starts = joints.iter().filter_map(|joint| self.word(*end, joint)).chain([*end]);
                map(starts.flat_map(|at| item(at, earlier)).collect(), |next| [&items[..], &[next]].concat())
            };
            let longer = distinct(open.iter().flat_map(further));
            all.extend(map(std::mem::replace(&mut open, longer), SlotValue::List));
        }
        all
    }

    /// One category or more, with `joint` or a comma between them.
    fn joined(&self, start: usize, joint: &'static [Piece], item: impl Fn(usize) -> Fits<Category>) -> Fits<SlotValue> {
        self.list(start, &[], |at, earlier| {
            let (is_parted, joints) = (earlier == 0 || self.after_comma.contains(&at), self.ends(joint, at));
            let starts = joints.filter(|_| earlier > 0).chain(is_parted.then_some(at));
            map(starts.flat_map(&item).collect(), SlotValue::Category)
        })
    }

    /// A noun, whose plural may be written as "mug's".
    fn counted(&self, at: usize) -> Fits<Category> {
        self.noun(at).into_iter().map(|(end, category)| (self.word(end, "s").unwrap_or(end), category)).collect()
    }

    /// A noun, with or without an article. Without one, "orange" is a colour.
    fn thing(&self, at: usize) -> Fits<Category> {
        let is_adjective = self.words.get(at).is_some_and(|word| WORDING.unknown.adjectives.has(word));
        let bare = self.counted(at).into_iter().filter(|(end, _)| !is_adjective || *end > at + 1);
        self.ends(&GRAMMAR.articles, at).flat_map(|at| self.counted(at)).chain(bare).collect()
    }

    /// Brackets say how far a connective reaches, so "and" and "or" never meet without them.
    fn claim(&self, start: usize) -> Fits<Claim> {
        if let Some(known) = self.claims.borrow().get(&start) {
            return known.clone();
        }
        let negated = self.fit(&GRAMMAR.not, start).into_iter();
        let mut all: Fits<Claim> = negated
            .filter_map(|(end, slots)| Some((end, Claim::Not(slots.get(&["operand"])?.claim()?.into()))))
            .collect();
        for (joint, join) in [(&WORDING.claims.and, Claim::And as fn(_) -> _), (&WORDING.claims.or, Claim::Or)] {
            let part = |at, earlier| if earlier == 0 { Some(at) } else { self.word(at, joint.trim()) };
            let parts =
                |at, earlier| part(at, earlier).map(|at| map(self.operand(at), SlotValue::Claim)).unwrap_or_default();
            for (end, chain) in self.list(start, &[], parts) {
                let Some(mut parts) = chain.list(SlotValue::claim) else { continue };
                all.push((end, if parts.len() == 1 { parts.remove(0) } else { join(parts) }));
            }
        }
        let all = distinct(all.into_iter());
        self.claims.borrow_mut().insert(start, all.clone());
        all
    }

    fn operand(&self, at: usize) -> Fits<Claim> {
        if let Some(inside) = self.word(at, "(") {
            let closed = |(end, claim)| Some((self.word(end, ")")?, claim));
            return self.claim(inside).into_iter().filter_map(closed).collect();
        }
        let fits = |(clause, pattern): &'static (ClauseKind, Vec<Piece>)| {
            self.fit(pattern, at).into_iter().filter_map(|(end, slots)| Some((end, slots.clause(*clause)?)))
        };
        distinct(GRAMMAR.clauses.iter().flat_map(fits))
    }

    /// A noun, with or without a place.
    fn quantity(&self, at: usize) -> Fits<SlotValue> {
        let placed = |(end, category)| {
            map([self.place(end), vec![(end, None)]].concat(), |region| {
                SlotValue::Quantity(Quantity { category, region })
            })
        };
        self.noun(at).into_iter().flat_map(placed).collect()
    }

    fn place(&self, at: usize) -> Fits<Option<Region>> {
        let region =
            |slots: Slots| if let Some(&SlotValue::Place(region)) = slots.get(&["region"]) { region } else { None };
        map([self.fit(&GRAMMAR.table, at), self.fit(&GRAMMAR.region, at)].concat(), region)
    }

    fn noun(&self, at: usize) -> Fits<Category> {
        if self.ends(&GRAMMAR.verbs, at).next().is_some() {
            return Vec::new();
        }
        distinct(self.known.starting(&self.words[at..]).map(|(length, category)| (at + length, category)))
    }

    fn view(&self, at: usize) -> Fits<SlotValue> {
        let labelled = |(view, words): (usize, &Vec<String>)| Some((self.phrase(at, words)?, SlotValue::View(view)));
        self.labels.iter().enumerate().filter_map(labelled).collect()
    }

    fn number(&self, at: usize) -> Option<usize> {
        let word = self.words.get(at)?;
        let spelt = WORDING.replies.numbers.iter().position(|number| number == word);
        spelt.or_else(|| word.parse::<u16>().ok().map(usize::from))
    }

    fn among<'w>(&self, at: usize, choices: impl Iterator<Item = (&'w String, SlotValue)>) -> Fits<SlotValue> {
        choices.filter_map(|(text, value)| Some((self.phrase(at, &tokens(text))?, value))).collect()
    }

    fn phrase(&self, at: usize, words: &[String]) -> Option<usize> {
        (!words.is_empty() && self.words[at..].starts_with(words)).then_some(at + words.len())
    }

    fn word(&self, at: usize, word: &str) -> Option<usize> {
        (self.words.get(at)? == word).then_some(at + 1)
    }
}

fn map<T, U>(fits: Fits<T>, change: impl Fn(T) -> U) -> Fits<U> {
    fits.into_iter().map(|(end, found)| (end, change(found))).collect()
}

/// Without repeats. Only a few of the fits that end at one word are kept, which is enough to show an ambiguity.
fn distinct<T: PartialEq>(fits: impl Iterator<Item = (usize, T)>) -> Fits<T> {
    const MOST: usize = 4;
    let mut kept: Fits<T> = Vec::new();
    for fit in fits {
        if !kept.contains(&fit) && kept.iter().filter(|other| other.0 == fit.0).count() < MOST {
            kept.push(fit);
        }
    }
    kept
}
