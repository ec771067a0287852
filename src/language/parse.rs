//! From an English question to its program. Every word must be accounted for, and in one way only, so that a question
//! is never taken for another.

use super::Names;
use super::grammar::{Form, GRAMMAR};
use super::matcher::{Matcher, Slots, Value};
use super::pattern::tokens;
use super::wording::WORDING;
use crate::evidence::{BASE_LABEL, Category, Claim, Joint, Program, Query, Relation, Task, ViewSet};

/// The most words that are read.
pub(crate) const MAX_WORDS: usize = 512;

/// Words that are no part of a thing's name.
const GRAMMATICAL: [&str; 18] = [
    "a", "an", "any", "the", "no", "is", "are", "there", "on", "in", "at", "and", "or", "than", "as", "not", "you",
    "it",
];

/// Why a question has no program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    Unparsed,
    Ambiguous,
    TooInvolved,
    /// It would parse if these words named a category.
    UnknownCategory(String),
}

type Nouns = Vec<(Vec<String>, Category)>;

impl Names<'_> {
    pub fn parse_question(&self, question: &str) -> Result<Program, Refusal> {
        let (words, nouns) = (tokens(question), self.all_nouns());
        match &self.readings(&words, &nouns).ok_or(Refusal::TooInvolved)?[..] {
            [] => Err(self.unknown_noun(&words, nouns).map_or(Refusal::Unparsed, Refusal::UnknownCategory)),
            [program] if program.is_too_involved() => Err(Refusal::TooInvolved),
            [program] if !program.claims().iter().any(has_doubtful_scope) => Ok(program.clone()),
            _ => Err(Refusal::Ambiguous),
        }
    }

    /// The question that asks about every category.
    pub fn everything(&self) -> Program {
        Program::MaximalAnswer(Query::Inventory((0..self.nouns.len()).map(Category).collect()))
    }

    fn readings(&self, words: &[String], nouns: &Nouns) -> Option<Vec<Program>> {
        let matcher = Matcher::new(words, nouns, self.labels).filter(|_| words.len() <= MAX_WORDS)?;
        let mut programs = Vec::new();
        for (form, pattern) in &GRAMMAR.questions {
            for program in matcher.whole(pattern).filter_map(|slots| self.program(*form, &slots)) {
                programs.extend((!programs.contains(&program)).then_some(program));
            }
        }
        Some(programs)
    }

    /// A synonym gives way to a category of that very name.
    fn all_nouns(&self) -> Nouns {
        let all = || (0..).map(Category).zip(self.nouns);
        let own = all().flat_map(|(category, noun)| {
            [&noun.singular, &noun.plural, &noun.one()].map(|name| (tokens(name), category))
        });
        let mut nouns: Nouns = own.collect();
        for (category, noun) in all() {
            let synonyms = WORDING.typed.synonyms.get(&noun.singular).into_iter().flatten().map(|name| tokens(name));
            let free: Vec<_> = synonyms.filter(|words| nouns.iter().all(|(own, _)| own != words)).collect();
            nouns.extend(free.into_iter().map(|words| (words, category)));
        }
        nouns
    }

    /// Tries short runs of words as one more category. "Red mugs" is no new category, but a question of another kind.
    fn unknown_noun(&self, words: &[String], mut nouns: Nouns) -> Option<String> {
        const MOST_TRIED: usize = 40;
        let is_plain = |word: &String| word.chars().all(char::is_alphabetic) && !GRAMMATICAL.contains(&word.as_str());
        let is_new =
            |run: &&[String]| !nouns.iter().any(|(known, _)| run.windows(known.len().max(1)).any(|part| part == known));
        let runs = (1..=3).flat_map(|length| words.windows(length)).filter(|run| run.iter().all(is_plain));
        let (runs, stranger): (Vec<_>, _) =
            (runs.filter(is_new).take(MOST_TRIED).collect(), Category(self.nouns.len()));
        let found = runs.into_iter().find(|run| {
            nouns.retain(|(_, category)| *category != stranger);
            nouns.push((run.to_vec(), stranger));
            self.readings(words, &nouns).is_some_and(|programs| !programs.is_empty())
        });
        found.map(|run| run.join(" "))
    }

    fn program(&self, form: Form, slots: &Slots) -> Option<Program> {
        let anywhere = |name| Some(slots.quantity(name).filter(|quantity| quantity.region.is_none())?.category);
        let query = match form {
            Form::Task(task) => return self.task(task, slots),
            Form::Everything => return Some(self.everything()),
            Form::Clause(clause) => return slots.clause(clause).map(Program::ClaimStatus),
            Form::Either => {
                let some = |side| Some(Claim::Count(slots.quantity(Some(side))?, Relation::AtLeast, 1));
                return Some(Program::ClaimStatus(Claim::Or(vec![some("left")?, some("right")?])));
            }
            Form::Distinct => return Some(Program::Joint(Joint::Count(anywhere(None)?))),
            Form::Consistency => return Some(Program::Joint(Joint::Consistent)),
            Form::Closer => {
                let (anchor, others) = (anywhere(Some("anchor"))?, [anywhere(Some("left"))?, anywhere(Some("right"))?]);
                let differ = !others.contains(&anchor) && others[0] != others[1];
                return differ.then_some(Program::Joint(Joint::Closer { anchor, others }));
            }
            Form::Count => Query::Count(slots.quantity(None)?),
            Form::Regions => Query::Regions(anywhere(None)?),
            Form::Inventory => Query::Inventory(
                slots.list("categories", |item| if let Value::Category(one) = item { Some(*one) } else { None })?,
            ),
        };
        Some(Program::MaximalAnswer(query))
    }

    fn task(&self, task: Task, slots: &Slots) -> Option<Program> {
        let (claim, claims) = (|| slots.get(&["claim"])?.claim(), || slots.list("options", Value::claim));
        let lists = || slots.list("options", |option| option.list(Value::view));
        let candidates = slots.list("candidates", Value::view).map(ViewSet::from_iter);
        // The view labelled as the base is in every set, unless the question itself takes it away.
        let labelled = (0..self.labels.len()).filter(|&view| self.labels[view] == BASE_LABEL);
        let labelled = labelled.filter(|&view| !candidates.is_some_and(|candidates| candidates.contains(view)));
        let base: ViewSet = slots.list("base", Value::view).into_iter().flatten().chain(labelled).collect();
        Some(match task {
            Task::ClaimStatus => Program::ClaimStatus(claim()?),
            Task::ClaimSelection => {
                let &Value::Status(status) = slots.get(&["status"])? else { return None };
                Program::ClaimSelection { claims: claims()?, status }
            }
            Task::StrongestClaim => Program::StrongestClaim(claims()?),
            Task::ResolvingView => Program::ResolvingView { claim: claim()?, base, candidates: candidates? },
            Task::Necessity => Program::Necessity { claim: claim()?, base, candidates: candidates? },
            Task::ShortestSequence => Program::ShortestSequence { claim: claim()?, base, orders: lists()? },
            Task::MinimalSet => Program::MinimalSet {
                claim: claim()?,
                base,
                sets: lists()?.into_iter().map(ViewSet::from_iter).collect(),
            },
            Task::BestCountView => {
                Program::BestCountView { quantity: slots.quantity(None)?, base, candidates: candidates? }
            }
            Task::FirstGainView => Program::FirstGainView {
                quantity: slots.quantity(None)?,
                base,
                order: slots.list("order", Value::view)?,
            },
            _ => return None,
        })
    }
}

/// In "more mugs than pens in the front-left quarter", the quarter may be the mugs' too.
fn has_doubtful_scope(claim: &Claim) -> bool {
    let mentioned = claim.mentioned();
    let last = mentioned.last().filter(|last| last.region.is_some());
    last.is_some_and(|last| mentioned.iter().any(|other| other.region.is_none() && other.category != last.category))
}
