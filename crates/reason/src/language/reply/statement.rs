//! What a reply's clauses can say, and the one answer to which they commit it.

use std::collections::BTreeSet;

use super::clause::Clause;
use super::term::AnswerForm;
use crate::evidence::{CountInterval, Status};

pub(super) type Items = BTreeSet<usize>;

/// An answer, before its items are resolved to options, views, categories or regions.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum AnswerValue {
    Status(Status),
    Count(CountInterval),
    Items(Items),
    Lists([Items; 3]),
}

/// How firmly an answer is given.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Firmness {
    /// Among words that are not understood, so that it may be about a part: "two mugs near the lamp".
    Passing,
    Stated,
    Bare,
    /// "2 in total".
    Total,
    /// "So there are 2".
    Concluded,
}

impl Firmness {
    pub fn of(clause: &Clause) -> Self {
        match clause {
            Clause { concludes: true, .. } => Self::Concluded,
            _ if clause.is_bare() => Self::Bare,
            _ => Self::Stated,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Statement {
    /// All that came before is withdrawn.
    Restart,
    Answer(AnswerValue, Firmness),
    /// A hedge about the answer, with the one that it leans to.
    Doubt(Option<AnswerValue>),
    Unsure,
    Denial(AnswerValue),
    /// Some of the things that are counted. It `adds` if it comes on top of others, as "and another" does.
    Part {
        count: usize,
        adds: bool,
    },
    /// The count in one view or region.
    Place(usize),
    /// Items of which something is said that is neither understood nor a denial.
    Mention(Items),
}

pub(super) fn commitment(statements: &[Statement], form: AnswerForm) -> Option<AnswerValue> {
    let statements = statements.rsplit(|statement| *statement == Statement::Restart).next()?;
    let answers = statements.iter().enumerate().filter_map(|(at, statement)| match statement {
        Statement::Answer(value, firmness) => Some((at, value, *firmness)),
        _ => None,
    });
    let firm: Vec<_> = answers.clone().filter(|&(.., firmness)| firmness > Firmness::Passing).collect();
    let conclusion = (firm.iter().rfind(|one| one.2 == Firmness::Concluded))
        .or_else(|| firm.iter().find(|one| one.2 == Firmness::Total))
        .filter(|_| form != AnswerForm::Lists);
    let Some(&(start, first, firmness)) = conclusion.or(firm.first()) else {
        let (at, value, _) = answers.clone().next()?;
        let is_sound = is_alone(value, &statements[..at], &statements[at + 1..]) && stands(value, statements, at);
        return is_sound.then(|| value.clone());
    };
    // A conclusion replaces the steps that led to it, but not an answer with which the reply opened.
    let bare = firm.iter().filter(|one| one.0 < start && one.2 == Firmness::Bare).count();
    let is_kept = |&&(at, _, firmness): &&(usize, &AnswerValue, Firmness)| {
        let is_opening = at == 0 && firmness == Firmness::Bare && bare == 1;
        let is_member = form == AnswerForm::Several && firmness != Firmness::Bare;
        at > start || (at < start && (is_opening || is_member))
    };
    let (mut value, mut firmness) = (first.clone(), firmness);
    for &(_, other, other_firmness) in firm.iter().filter(is_kept) {
        value = merged((value, firmness), (other, other_firmness), form)?;
        firmness = if other_firmness > firmness { other_firmness } else { firmness };
    }
    // Where the answer is gathered item by item, one that was not understood may belong to it.
    let is_outside = |statement: &Statement| match (statement, &value) {
        (Statement::Mention(items), AnswerValue::Items(all)) => !items.is_subset(all),
        _ => false,
    };
    if form == AnswerForm::Several && firmness == Firmness::Stated && statements.iter().any(is_outside) {
        return None;
    }
    let from = if conclusion.is_some() { start } else { 0 };
    stands(&value, &statements[from..], start - from).then_some(value)
}

/// The answer that two statements give together, unless they conflict.
fn merged(
    (value, firmness): (AnswerValue, Firmness),
    (other, other_firmness): (&AnswerValue, Firmness),
    form: AnswerForm,
) -> Option<AnswerValue> {
    match (value, other) {
        (AnswerValue::Lists(mut lists), AnswerValue::Lists(others)) => {
            lists.iter_mut().zip(others).for_each(|(list, other)| list.extend(other));
            let all: Items = lists.iter().flatten().copied().collect();
            (all.len() == lists.iter().map(Items::len).sum::<usize>()).then_some(AnswerValue::Lists(lists))
        }
        (value, other) if value == *other => Some(value),
        (AnswerValue::Items(items), AnswerValue::Items(others)) if form == AnswerForm::Several => {
            let is_gathered = firmness != Firmness::Bare || other_firmness != Firmness::Bare;
            (is_gathered && !items.is_empty() && !others.is_empty()).then(|| AnswerValue::Items(&items | others))
        }
        (AnswerValue::Count(one), &AnswerValue::Count(other)) => {
            // "I see two" and "the number is unknown" both go with "at least two".
            let supports = |bound: CountInterval, said: CountInterval, firmness| {
                let is_implied = said == CountInterval::exactly(bound.lower) || said == CountInterval::at_least(0);
                bound.upper.is_none() && is_implied && firmness == Firmness::Stated
            };
            let pairs = [(one, other, other_firmness), (other, one, firmness)];
            let supported = pairs.into_iter().find(|&(bound, said, firmness)| supports(bound, said, firmness));
            supported.map(|pair| AnswerValue::Count(pair.0))
        }
        _ => None,
    }
}

/// Whether the answer, which is given `at` one of `statements`, survives the others.
fn stands(value: &AnswerValue, statements: &[Statement], at: usize) -> bool {
    let (is_undetermined, is_open, count) = match *value {
        AnswerValue::Status(status) => (!status.is_decided(), !status.is_decided(), None),
        AnswerValue::Count(count) => (count == CountInterval::at_least(0), count.upper.is_none(), Some(count)),
        _ => (false, false, None),
    };
    let fits = |part: usize| count.and_then(|count| count.upper).is_none_or(|upper| part <= upper);
    // "Another" belongs to the count once the reply has begun to go through it.
    let mut is_itemised = false;
    statements.iter().enumerate().all(|(place, statement)| match statement {
        Statement::Unsure => is_undetermined,
        Statement::Doubt(Some(other)) if other != value => false,
        // "Maybe one is hidden" explains an open answer, and undermines any other.
        Statement::Doubt(_) => place < at || is_open,
        Statement::Denial(denied) => match (denied, value) {
            (AnswerValue::Items(denied), AnswerValue::Items(items)) => denied.is_disjoint(items),
            _ => denied != value,
        },
        _ if place <= at => true,
        Statement::Part { count, adds } => {
            fits(*count) && (std::mem::replace(&mut is_itemised, true) || !adds || is_open)
        }
        Statement::Answer(AnswerValue::Count(part), Firmness::Passing) => {
            is_itemised = true;
            fits(part.lower)
        }
        _ => true,
    })
}

/// Whether nothing suggests that an answer in passing is about a part. What follows a count may itemise it.
fn is_alone(value: &AnswerValue, before: &[Statement], after: &[Statement]) -> bool {
    let AnswerValue::Count(total) = value else {
        return before.iter().chain(after).all(|statement| match (statement, value) {
            (Statement::Answer(other, _), _) => other == value,
            (Statement::Mention(items), AnswerValue::Items(all)) => items.is_subset(all),
            _ => true,
        });
    };
    let part = |statement: &Statement| match *statement {
        Statement::Part { count, .. }
        | Statement::Answer(AnswerValue::Count(CountInterval { lower: count, .. }), _) => Some(count),
        _ => None,
    };
    let parts: Vec<usize> = after.iter().filter_map(part).filter(|&count| count > 0).collect();
    let sum = parts.iter().fold(0_usize, |sum, &count| sum.saturating_add(count));
    before.iter().all(|statement| part(statement).is_none() && !matches!(statement, Statement::Place(_)))
        && after.iter().all(|statement| !matches!(statement, Statement::Place(count) if *count > total.lower))
        && (parts.is_empty() || (parts.len() > 1 && sum == total.lower))
}
