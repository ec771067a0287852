//! From a reply in free text to the answer that it commits to.
//!
//! A sentence states an answer only if every word of it is understood, so "probably true" and "A or B" state none.
//! The first sentence must state one. Later ones may explain it, but not take it back.

use std::collections::BTreeSet;

use super::Names;
use super::lexicon::{Lexicon, Term, words};
use super::wording::WORDING;
use crate::evidence::{Answer, Category, CountInterval, Joint, Presence, Program, Query, Region, Relation, Status};

impl Names<'_> {
    /// The answer that `reply` commits to, or `None` if it hedges or cannot be understood. `question` is the text in
    /// which `program` was put.
    pub fn parse_reply(&self, program: &Program, question: &str, reply: &str) -> Option<Answer> {
        let lexicon = Lexicon::new(self, program, question);
        // A status is one phrase, so what follows a comma is already explanation: "Yes, there are two."
        let sentences =
            sentences(reply, matches!(program, Program::ClaimStatus(_) | Program::Joint(Joint::Consistent)));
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
        let answer = answer(program, &statements)?;
        // "Maybe one is hidden" explains an open answer, and undermines any other.
        let is_open =
            matches!(answer, Answer::Status(Status::Undetermined) | Answer::Count(CountInterval { upper: None, .. }));
        (is_open || !has_doubts).then_some(answer)
    }
}

fn answer(program: &Program, statements: &[Vec<Term>]) -> Option<Answer> {
    let terms = statements.concat();
    // To name two where one is asked for is to hedge.
    let one = || items(&terms).filter(|items| items.len() <= 1);
    Some(match program {
        Program::ClaimStatus(_) | Program::Joint(Joint::Consistent) => Answer::Status(unanimous(statements, status)?),
        Program::ClaimSelection { .. } | Program::MinimalSet { .. } => Answer::Options(items(&terms)?),
        Program::StrongestClaim(_) | Program::ShortestSequence { .. } => Answer::OneOption(one()?),
        Program::ResolvingView { .. } => Answer::Views(items(&terms)?.into_iter().collect()),
        Program::BestCountView { .. } | Program::FirstGainView { .. } => Answer::OneView(one()?.into_iter().collect()),
        Program::Necessity { .. } => {
            let [necessary, redundant] = lists(&terms)?.map(|views| views.into_iter().collect());
            Answer::Necessity { necessary, redundant }
        }
        Program::MaximalAnswer(Query::Count(_)) => Answer::Count(unanimous(statements, count)?),
        Program::MaximalAnswer(Query::Inventory(_)) => Answer::Inventory(presence(&terms, Category)?),
        Program::MaximalAnswer(Query::Regions(_)) => Answer::Regions(presence(&terms, |index| Region::ALL[index])?),
        Program::Joint(Joint::Count(_)) => {
            Answer::Number(unanimous(statements, count).filter(|count| count.is_exact())?.lower)
        }
        Program::Joint(Joint::Closer { .. }) => Answer::Category(unanimous(statements, category)?),
    })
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

fn category(terms: &[Term]) -> Option<Option<Category>> {
    match terms {
        [Term::Item(category)] => Some(Some(Category(*category))),
        [Term::Status(Status::Undetermined)] => Some(None),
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

/// One list: some items, or the word for none.
fn items(terms: &[Term]) -> Option<BTreeSet<usize>> {
    match terms {
        [] => None,
        [Term::Nothing] => Some(BTreeSet::new()),
        _ => terms.iter().map(|term| if let Term::Item(item) = term { Some(*item) } else { None }).collect(),
    }
}

/// Lists that each follow their heading ("necessary: A") or each precede it ("A is necessary"). No item is in two.
fn lists<const N: usize>(terms: &[Term]) -> Option<[BTreeSet<usize>; N]> {
    let mut terms = terms.to_vec();
    if !matches!(terms.first()?, Term::Heading(_)) {
        terms.reverse();
    }
    let mut lists = [(); N].map(|()| BTreeSet::new());
    for part in terms.chunk_by(|_, next| !matches!(next, Term::Heading(_))) {
        let [Term::Heading(place), members @ ..] = part else { return None };
        let members = if members.is_empty() { BTreeSet::new() } else { items(members)? };
        if lists.iter().any(|list| !list.is_disjoint(&members)) {
            return None;
        }
        lists[*place].extend(members);
    }
    Some(lists)
}

fn presence<T: Ord>(terms: &[Term], item: fn(usize) -> T) -> Option<Presence<T>> {
    Some(lists(terms)?.map(|list| list.into_iter().map(item).collect()).into())
}
