//! The phrases of a reply, given the question that it answers.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use super::sentence::{Pause, Sentence, words};
use super::term::{AnswerForm, Cue, Term, WordClass};
use crate::evidence::{Category, Joint, Program, Quantity, Query, Region, Relation, Status, Task};
use crate::language::inflection::is_plural;
use crate::language::question::offered_texts;
use crate::language::unknown::is_noun;
use crate::language::wording::{Phrases, WORDING};
use crate::language::{Names, Noun};

static CUES: LazyLock<Dictionary> = LazyLock::new(|| {
    let mut cues = Dictionary::default();
    for (&cue, phrases) in &WORDING.replies.cues {
        cues.add_all(phrases, Term::Cue(cue));
    }
    cues.add(super::markup::BOX[0], Term::Marker);
    cues.add(super::markup::BOX[1], Term::BoxEnd);
    cues
});

static COUNTS: LazyLock<Dictionary> = LazyLock::new(|| {
    let (replies, mut counts) = (&WORDING.replies, Dictionary::default());
    counts.add_all(&replies.status[&Status::Undetermined], Term::Status(Status::Undetermined));
    counts.add_all(&replies.nothing, Term::Number(0));
    counts.add_all(&replies.between, Term::Between);
    counts.add_all(&replies.or_more, Term::OrMore);
    counts.add_all(&replies.or_fewer, Term::OrFewer);
    for relation in Relation::ALL {
        counts.add_all(&replies.bounds[&relation], Term::Bound(relation));
    }
    replies.numbers.iter().enumerate().for_each(|(number, word)| counts.add(word, Term::Number(number)));
    replies.other_numbers.iter().for_each(|(word, &number)| counts.add(word, Term::Number(number)));
    for (word, tens) in replies.tens.iter().zip(2..) {
        counts.add(word, Term::Number(10 * tens));
        (1..10)
            .for_each(|unit| counts.add(&format!("{word} {}", replies.numbers[unit]), Term::Number(10 * tens + unit)));
    }
    counts
});

/// The words and the term of each phrase, keyed by its first word.
#[derive(Default)]
pub(super) struct Dictionary(HashMap<String, Vec<(Vec<String>, Term)>>);

impl Dictionary {
    pub fn add(&mut self, phrase: &str, term: Term) {
        let words = words(phrase);
        if let Some(first) = words.first() {
            self.0.entry(first.clone()).or_default().push((words, term));
        }
    }

    fn add_all(&mut self, phrases: &Phrases, term: Term) {
        phrases.iter().for_each(|phrase| self.add(phrase, term));
    }

    fn add_noun(&mut self, noun: &Noun, term: Term) {
        let synonyms = WORDING.typed.synonyms.get(&noun.singular).into_iter().flatten();
        synonyms.chain([&noun.singular, &noun.one(), &noun.plural]).for_each(|name| self.add(name, term));
    }

    fn add_headings<const N: usize>(&mut self, headings: [&Phrases; N]) {
        headings.into_iter().enumerate().for_each(|(place, phrases)| self.add_all(phrases, Term::Heading(place)));
    }
}

/// A term, with the last of its words and the pause before the first.
#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub term: Term,
    pub word: &'a str,
    pub pause: Pause,
}

pub(super) struct Lexicon {
    pub form: AnswerForm,
    pub own: Dictionary,
    /// Words of the question, which an answer may repeat.
    pub asked: HashSet<String>,
    /// Whether there are several views, so that what one of them shows is no answer.
    pub has_views: bool,
    /// Whether it is known what is counted.
    pub has_noun: bool,
}

impl Lexicon {
    pub fn empty(form: AnswerForm) -> Self {
        Self { form, own: Dictionary::default(), asked: HashSet::new(), has_views: false, has_noun: false }
    }

    /// `question` is the text in which `program` was put.
    pub fn new(names: &Names, program: &Program, question: &str) -> Self {
        let replies = &WORDING.replies;
        let mut lexicon = Self { has_views: names.labels.len() != 1, ..Self::empty(form(program)) };
        if !matches!(lexicon.form, AnswerForm::Status | AnswerForm::Consistency) {
            lexicon.asked = words(question).into_iter().collect();
        }
        if matches!(lexicon.form, AnswerForm::One | AnswerForm::Several | AnswerForm::Lists) {
            lexicon.own.add_all(&replies.nothing, Term::Nothing);
            lexicon.own.add_all(&replies.pronouns, Term::Cue(Cue::Context));
        }
        for label in names.labels.iter().filter(|label| *label != "A" && lexicon.has_views) {
            lexicon.own.add(label, Term::Place);
        }
        if let Some(picks) = replies.picks.get(&program.task()) {
            lexicon.own.add_all(picks, Term::Cue(Cue::Chosen));
        }
        match program {
            Program::ClaimStatus(_) => lexicon.add_status(question),
            Program::ClaimSelection { .. }
            | Program::StrongestClaim(_)
            | Program::ShortestSequence { .. }
            | Program::MinimalSet { .. } => lexicon.add_options(names, program, question),
            Program::ResolvingView { .. } | Program::BestCountView { .. } | Program::FirstGainView { .. } => {
                lexicon.add_views(names, program);
            }
            Program::Necessity { .. } => {
                lexicon.add_views(names, program);
                lexicon.own.add_headings([&replies.necessary, &replies.redundant]);
            }
            Program::MaximalAnswer(Query::Count(quantity)) => lexicon.add_count(names, *quantity),
            Program::MaximalAnswer(Query::Inventory(categories)) => {
                lexicon.own.add_headings(replies.presence_headings());
                lexicon.add_items(names, categories);
            }
            Program::MaximalAnswer(Query::Regions(category)) => {
                lexicon.own.add_headings(replies.presence_headings());
                lexicon.own.add_noun(names.noun(*category), Term::Noun);
                for region in Region::ALL {
                    lexicon.own.add(&WORDING.places.regions[&region], Term::Item(region as usize));
                }
            }
            Program::Joint(joint) => lexicon.add_joint(names, *joint),
        }
        lexicon
    }

    /// The longest phrase wins, and of equals the one added last.
    pub fn tokens<'a>(&self, sentence: &'a Sentence) -> Vec<Token<'a>> {
        let (mut tokens, mut at) = (Vec::<Token>::new(), 0);
        while let Some(word) = sentence.words.get(at) {
            let dictionaries = [Some(&*CUES), (self.form == AnswerForm::Count).then(|| &*COUNTS), Some(&self.own)];
            let phrases = dictionaries.into_iter().flatten().filter_map(|all| all.0.get(word)).flatten();
            let fitting = phrases.filter(|(phrase, term)| {
                // Only an option's text has punctuation within it.
                let is_whole = || sentence.pauses[at + 1..at + phrase.len()].iter().all(|&pause| pause == Pause::None);
                sentence.words[at..].starts_with(phrase) && (matches!(term, Term::Item(_)) || is_whole())
            });
            let longest = fitting.max_by_key(|(phrase, _)| phrase.len()).map(|(phrase, term)| (phrase.len(), *term));
            let (length, term) = longest.unwrap_or_else(|| (1, self.single(word, tokens.last())));
            tokens.push(Token { term, word: &sentence.words[at + length - 1], pause: sentence.pauses[at] });
            at += length;
        }
        tokens
    }

    /// The term of a word that is in no phrase.
    fn single(&self, word: &str, before: Option<&Token>) -> Term {
        let is_counted = self.has_noun && before.is_some_and(|before| matches!(before.term, Term::Number(_)));
        match word.parse() {
            Ok(number) if self.form == AnswerForm::Count => Term::Number(number),
            _ if self.asked.contains(word) && !is_counted => Term::Cue(Cue::Context),
            _ if WORDING.unknown.grammatical.has(word) => Term::Unknown(WordClass::Grammatical),
            _ if !is_noun(word) => Term::Unknown(WordClass::Modifier),
            _ => Term::Unknown(if is_plural(word) { WordClass::Plural } else { WordClass::Singular }),
        }
    }

    fn add_status(&mut self, question: &str) {
        for status in Status::ALL {
            self.own.add_all(&WORDING.replies.status[&status], Term::Status(status));
        }
        // A reply may repeat the claim, whose "no" and "or" are then not its own.
        let questions = &WORDING.tasks[&Task::ClaimStatus];
        for (before, _) in questions.asks.iter().chain(&questions.plain).filter_map(|ask| ask.split_once("{claim}")) {
            let claim = question.strip_prefix(before).and_then(|rest| rest.split(['.', '?']).next());
            self.own.add(claim.unwrap_or_default(), Term::Cue(Cue::Context));
        }
    }

    /// An option is named by its number, or by repeating it.
    fn add_options(&mut self, names: &Names, program: &Program, question: &str) {
        let replies = &WORDING.replies;
        if let Program::ClaimSelection { status: asked, .. } = program {
            for status in Status::ALL {
                let term = Term::Cue(if status == *asked { Cue::Chosen } else { Cue::Not });
                self.own.add_all(&replies.status[&status], term);
                self.own.add(&WORDING.claims.statuses[&status], term);
            }
            self.own.add("no", Term::Nothing);
            self.own.add("proven", Term::Cue(if *asked == Status::True { Cue::Chosen } else { Cue::Not }));
        }
        self.add_subjects(names, program);
        for (option, text) in offered_texts(question).enumerate() {
            self.own.add(text, Term::Item(option));
            self.own.add(&text.replace(", ", " then "), Term::Item(option));
        }
        for option in 0..program.options() {
            self.own.add(&(option + 1).to_string(), Term::Item(option));
        }
        for (option, ordinal) in replies.ordinals.iter().enumerate().take(program.options()) {
            replies.options.iter().for_each(|name| self.own.add(&format!("{ordinal} {name}"), Term::Item(option)));
        }
    }

    fn add_views(&mut self, names: &Names, program: &Program) {
        let (base, candidates) = program.views();
        self.has_views = false;
        self.add_subjects(names, program);
        base.iter().for_each(|view| self.own.add(&names.labels[view], Term::Cue(Cue::Filler)));
        for view in candidates {
            let label = &names.labels[view];
            // "Views 1 and 3" names `View 1` and `View 3`.
            let short = label.rsplit(' ').next().unwrap_or(label);
            [label, short].into_iter().for_each(|phrase| self.own.add(phrase, Term::Item(view)));
        }
    }

    fn add_subjects(&mut self, names: &Names, program: &Program) {
        for quantity in program.quantities() {
            self.own.add_noun(names.noun(quantity.category), Term::Noun);
        }
    }

    fn add_items(&mut self, names: &Names, categories: &[Category]) {
        for &category in categories {
            self.own.add_noun(names.noun(category), Term::Item(category.0));
        }
        // A category's own name prevails over another's synonym.
        categories.iter().for_each(|&category| self.own.add(&names.noun(category).singular, Term::Item(category.0)));
    }

    fn add_count(&mut self, names: &Names, quantity: Quantity) {
        let noun = names.noun(quantity.category);
        self.has_noun = !noun.singular.is_empty();
        for (&region, name) in &WORDING.places.regions {
            self.own.add(name, if quantity.region == Some(region) { Term::Cue(Cue::Context) } else { Term::Place });
        }
        self.own.add("number", Term::Cue(Cue::Filler));
        self.own.add_noun(noun, Term::Noun);
        if noun.one() != noun.singular {
            self.own.add(&format!("a {}", noun.one()), Term::Instance);
        }
    }

    fn add_joint(&mut self, names: &Names, joint: Joint) {
        let replies = &WORDING.replies;
        self.own.add_all(&replies.status[&Status::Undetermined], Term::Status(Status::Undetermined));
        match joint {
            Joint::Count(category) => self.add_count(names, category.into()),
            Joint::Consistent => {
                self.own.add_all(&replies.viewpoints, Term::Cue(Cue::Context));
                self.own.add_all(&replies.consistent, Term::Status(Status::True));
                self.own.add_all(&replies.inconsistent, Term::Status(Status::False));
                self.own.add("the same", Term::Status(Status::True));
            }
            Joint::Closer { anchor, others } => {
                self.own.add_noun(names.noun(anchor), Term::Noun);
                self.add_items(names, &others);
                for other in others.map(|other| &names.noun(other).singular) {
                    for than in ["than", "than the", "than to the", "than it is to the"] {
                        self.own.add(&format!("{than} {other}"), Term::Cue(Cue::Context));
                    }
                }
            }
        }
    }
}

fn form(program: &Program) -> AnswerForm {
    match program {
        Program::ClaimStatus(_) => AnswerForm::Status,
        Program::Joint(Joint::Consistent) => AnswerForm::Consistency,
        Program::MaximalAnswer(Query::Count(_)) | Program::Joint(Joint::Count(_)) => AnswerForm::Count,
        Program::ClaimSelection { .. } | Program::MinimalSet { .. } | Program::ResolvingView { .. } => {
            AnswerForm::Several
        }
        Program::Necessity { .. } | Program::MaximalAnswer(_) => AnswerForm::Lists,
        Program::StrongestClaim(_)
        | Program::ShortestSequence { .. }
        | Program::BestCountView { .. }
        | Program::FirstGainView { .. }
        | Program::Joint(Joint::Closer { .. }) => AnswerForm::One,
    }
}
