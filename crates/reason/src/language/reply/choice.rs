//! What the clauses of a reply say of options, views, categories or regions.

use super::clause::{Clause, Link};
use super::sentence::Pause;
use super::statement::{AnswerValue, Firmness, Items, Statement};
use super::term::{AnswerForm, Cue, Term};
use crate::evidence::Status;

/// The item that stands for any text but the right ones.
const RIVAL: usize = usize::MAX;

pub(super) fn statements(clauses: Vec<Clause>, form: AnswerForm) -> Vec<Statement> {
    let (clauses, mut statements) = (joined(clauses, form), Vec::new());
    let mut is_marked = false;
    for (at, clause) in clauses.iter().enumerate() {
        statements.extend(clause.restarts.then_some(Statement::Restart));
        is_marked |= clause.restarts;
        let before = at.checked_sub(1).map(|at| &clauses[at]).filter(|_| matches!(clause.link, Link::Pause(_)));
        let after = clauses.get(at + 1).filter(|next| matches!(next.link, Link::Pause(_)));
        statements.extend(match statement(clause, form) {
            Some(Statement::Answer(value, firmness)) if form != AnswerForm::Lists && !clause.has(Cue::Chosen) => {
                let is_cut = before.is_some_and(|before| leads_into(before, clause))
                    || after.is_some_and(|after| goes_on(after, form));
                // An item with a remark may be one line of a survey of them all.
                let has_remark = clause.is_heading || after.is_some_and(|after| !is_denial(after));
                let firmness = if has_remark && !is_marked && !clause.concludes { Firmness::Passing } else { firmness };
                if is_cut { None } else { Some(Statement::Answer(value, firmness)) }
            }
            other => other,
        });
        is_marked &= clause.terms.is_empty();
    }
    statements
}

/// Commas and lines divide a list as well as clauses, so the parts of one are put together again.
fn joined(clauses: Vec<Clause>, form: AnswerForm) -> Vec<Clause> {
    let mut joined: Vec<Clause> = Vec::new();
    // Of the last of them: whether it is understood, whether it is bare, and whether it begins with a heading.
    let (mut is_open, mut is_bare, mut is_headed) = (false, false, false);
    for mut clause in clauses {
        let has_heading = clause.terms.iter().any(|term| matches!(term, Term::Heading(_)));
        let is_plain = clause.is_understood() && !clause.has(Cue::Not) && !clause.explains;
        if form == AnswerForm::Lists
            && clause.link == Link::Pause(Pause::Aside)
            && clause.answer_terms().is_empty()
            && !clause.is_unsure()
        {
            continue;
        }
        let continues = match clause.link {
            Link::Pause(_) => is_open,
            Link::Sentence if form == AnswerForm::Lists => is_open && is_headed && !has_heading && clause.is_bare(),
            Link::Sentence => is_open && is_bare && clause.is_bare(),
            Link::Word(_) => false,
        };
        match joined.last_mut() {
            Some(last) if continues && is_plain && !clause.restarts => {
                is_bare &= clause.is_bare();
                is_headed |= last.terms.is_empty() && has_heading;
                last.is_hedged |= clause.is_hedged
                    && (clause.has(Cue::Hedge) || clause.has(Cue::Or) || clause.link == Link::Sentence);
                last.is_heading = clause.is_heading;
                last.terms.append(&mut clause.terms);
            }
            _ => {
                (is_open, is_bare) = (is_plain, clause.is_bare());
                is_headed = matches!(clause.answer_terms().first(), Some(Term::Heading(_)));
                joined.push(clause);
            }
        }
    }
    joined
}

/// Whether `clause` is the rest of a list or a sentence that is not understood.
fn leads_into(before: &Clause, clause: &Clause) -> bool {
    let is_remark = clause.link != Link::Pause(Pause::Comma) && !clause.concludes;
    !clause.restarts && (is_remark || before.terms.last().is_some_and(|term| term.is_answer()))
}

/// Whether `after` continues the list before it, or speaks against it.
fn goes_on(after: &Clause, form: AnswerForm) -> bool {
    let is_listed =
        form == AnswerForm::Text || after.terms.len() == 1 || after.terms.first().is_some_and(|term| term.is_answer());
    !is_denial(after) && ((is_listed && after.link == Link::Pause(Pause::Comma)) || after.has(Cue::Not))
}

/// Such as "not B".
fn is_denial(clause: &Clause) -> bool {
    matches!(clause.terms[..], [Term::Cue(Cue::Not), Term::Item(_) | Term::Unknown(_), ..])
}

/// Whether it is a word or two on their own, which may well be another answer.
fn is_rival(clause: &Clause) -> bool {
    let is_other = |term: &Term| matches!(term, Term::Unknown(_) | Term::Cue(Cue::Hedge | Cue::Or));
    (1..=2).contains(&clause.terms.len()) && clause.terms.iter().all(is_other) && !clause.explains && !clause.is_heading
}

fn statement(clause: &Clause, form: AnswerForm) -> Option<Statement> {
    if clause.is_unsure() && !clause.explains {
        return Some(Statement::Unsure);
    }
    let terms = clause.answer_terms();
    if terms.is_empty() {
        return (form == AnswerForm::Text && is_rival(clause))
            .then(|| Statement::Answer(AnswerValue::Items([RIVAL].into()), Firmness::of(clause)));
    }
    let named: Items = terms.iter().filter_map(Term::item).collect();
    let value = match terms[..] {
        [Term::Status(Status::Undetermined)] => Some(AnswerValue::Status(Status::Undetermined)),
        _ if form == AnswerForm::Lists => lists(&terms).map(AnswerValue::Lists),
        _ => items(&terms).map(AnswerValue::Items),
    };
    let is_filler = |term: &Term| matches!(term, Term::Cue(Cue::Verb | Cue::Hedge | Cue::Or | Cue::Not));
    let is_said = clause.terms.iter().all(|term| term.is_answer() || is_filler(term));
    let is_pick = clause.has(Cue::Chosen)
        || matches!(form, AnswerForm::Lists | AnswerForm::Text)
        || matches!(value, Some(AnswerValue::Status(_)));
    let is_answer = clause.is_understood() && (is_pick || is_said) && !clause.explains;
    match (clause.is_hedged, clause.has(Cue::Not)) {
        (true, _) if is_answer && (form != AnswerForm::Lists || terms.len() > named.len() || is_said) => {
            Some(Statement::Doubt(value.filter(|_| !clause.has(Cue::Not))))
        }
        (true, false) if form != AnswerForm::Lists && clause.link == Link::Word(Cue::But) => {
            Some(Statement::Doubt(None))
        }
        (false, true) if is_answer && form != AnswerForm::Lists => Some(Statement::Denial(AnswerValue::Items(named))),
        (_, true) => None,
        (false, false) if is_answer => match value {
            Some(value) => Some(Statement::Answer(value, Firmness::of(clause))),
            None if form == AnswerForm::Lists && terms.len() == named.len() => None,
            None => Some(Statement::Unsure),
        },
        _ => Some(Statement::Mention(named)),
    }
}

/// One list: some items, or the word for none.
fn items(terms: &[Term]) -> Option<Items> {
    match terms {
        [] => None,
        [Term::Nothing] => Some(Items::new()),
        _ => terms.iter().map(Term::item).collect(),
    }
}

/// Lists that each follow their heading ("necessary: A") or each precede it ("A is necessary"). No item is in two.
fn lists(terms: &[Term]) -> Option<[Items; 3]> {
    let mut terms = terms.to_vec();
    if !matches!(terms.first()?, Term::Heading(_)) {
        terms.reverse();
    }
    let mut lists = <[Items; 3]>::default();
    for part in terms.chunk_by(|_, next| !matches!(next, Term::Heading(_))) {
        let [Term::Heading(place), members @ ..] = part else { return None };
        let members = if members.is_empty() { Items::new() } else { items(members)? };
        if lists.iter().any(|list| !list.is_disjoint(&members)) {
            return None;
        }
        lists[*place].extend(members);
    }
    Some(lists)
}
