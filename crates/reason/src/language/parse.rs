//! From an English question to what it asks. Every word must be accounted for, and in one way only, so that a question
//! is never taken for another.

use super::category_names::CategoryNames;
use super::grammar::GRAMMAR;
use super::matcher::Matcher;
use super::meaning::{Asks, Question, Scope};
use super::pattern::QuestionWords;
use super::{Names, Noun, spelling, unknown};
use crate::evidence::{Category, Claim, Joint, Program, Query};

/// The most words that are read.
pub const MAX_WORDS: usize = 512;

/// The most words of a question in which a typo or an unknown noun is looked for.
const MAX_GUESSED_WORDS: usize = 48;

/// Why a question has no program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    Unparsed,
    Ambiguous,
    TooInvolved,
    /// It is a count or a claim, and is understood once this is one of the nouns.
    UnknownCategory(Noun),
}

impl Names<'_> {
    pub fn understand(&self, question: &str) -> Result<Question, Refusal> {
        let sentence = QuestionWords::new(question);
        match self.read(&sentence) {
            Err(Refusal::Unparsed) if sentence.words.len() <= MAX_GUESSED_WORDS => {
                Err(self.unknown_noun(&sentence).map_or(Refusal::Unparsed, Refusal::UnknownCategory))
            }
            read => read,
        }
    }

    /// For a question that is one program, whatever its scope.
    pub fn parse_question(&self, question: &str) -> Result<Program, Refusal> {
        match self.understand(question)?.asks {
            Asks::Program(program) => Ok(program),
            Asks::Contents => Ok(self.everything()),
            Asks::Counts(_) => Err(Refusal::Unparsed),
        }
    }

    /// The question that asks about every category.
    pub fn everything(&self) -> Program {
        Program::MaximalAnswer(Query::Inventory((0..self.nouns.len()).map(Category).collect()))
    }

    /// As it stands, or else with its typos corrected.
    fn read(&self, sentence: &QuestionWords) -> Result<Question, Refusal> {
        let known = CategoryNames::new(self.nouns);
        let mut parses = self.parses(std::slice::from_ref(sentence), &known)?;
        if parses.is_empty() && sentence.words.len() <= MAX_GUESSED_WORDS {
            parses = self.parses(&spelling::corrected(sentence, &known, self.labels), &known)?;
        }
        let question = match <[_; 1]>::try_from(parses) {
            Ok([question]) => question,
            Err(all) => return Err(if all.is_empty() { Refusal::Unparsed } else { Refusal::Ambiguous }),
        };
        match &question.asks {
            Asks::Program(program) if program.is_too_involved() => Err(Refusal::TooInvolved),
            Asks::Program(program) if program.claims().iter().any(has_doubtful_place) => Err(Refusal::Ambiguous),
            _ => Ok(question),
        }
    }

    /// All that any of `sentences` may ask.
    fn parses(&self, sentences: &[QuestionWords], known: &CategoryNames) -> Result<Vec<Question>, Refusal> {
        let mut parses: Vec<Question> = Vec::new();
        for sentence in sentences {
            let matcher = Matcher::new(sentence, known, self.labels).filter(|_| sentence.words.len() <= MAX_WORDS);
            let matcher = matcher.ok_or(Refusal::TooInvolved)?;
            for (intent, pattern) in &GRAMMAR.questions {
                for question in matcher.whole(pattern).filter_map(|slots| self.meaning(*intent, &slots)) {
                    match parses.iter_mut().find(|other| other.asks == question.asks) {
                        // A parse in which "on the table" goes with a noun does not show that the table is named.
                        Some(other) if question.scope == Scope::Table => other.scope = Scope::Table,
                        Some(_) => {}
                        None => parses.push(question),
                    }
                }
            }
        }
        Ok(parses)
    }

    /// The one further noun with which the question is a count or a claim.
    fn unknown_noun(&self, sentence: &QuestionWords) -> Option<Noun> {
        const MOST_TRIED: usize = 8;
        let known = CategoryNames::new(self.nouns);
        let corrected = spelling::corrected(sentence, &known, self.labels);
        let nouns = unknown::nouns(corrected.first().unwrap_or(sentence), &known);
        nouns.into_iter().take(MOST_TRIED).find(|noun| {
            let nouns = [self.nouns, std::slice::from_ref(noun)].concat();
            Names { nouns: &nouns, ..*self }.read(sentence).is_ok_and(|question| is_plain(&question.asks))
        })
    }
}

fn is_plain(asks: &Asks) -> bool {
    use Program::{ClaimStatus, MaximalAnswer};
    matches!(
        asks,
        Asks::Counts(_)
            | Asks::Program(ClaimStatus(_) | MaximalAnswer(Query::Count(_)) | Program::Joint(Joint::Count(_)))
    )
}

/// In "more mugs than pens in the front-left quarter", the quarter may be the mugs' too.
fn has_doubtful_place(claim: &Claim) -> bool {
    let mentioned = claim.mentioned();
    let last = mentioned.last().filter(|last| last.region.is_some());
    last.is_some_and(|last| mentioned.iter().any(|other| other.region.is_none() && other.category != last.category))
}
