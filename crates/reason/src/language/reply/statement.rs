//! What a reply's clauses can say, and the one answer to which they commit it.

use std::collections::BTreeSet;

use super::clause::Clause;
use super::term::Form;
use crate::evidence::{CountInterval, Status};

pub(super) type Items = BTreeSet<usize>;

/// An answer, before its items are told to be options, views, categories or regions.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value {
    Status(Status),
    Count(CountInterval),
    Items(Items),
    Lists([Items; 3]),
}

/// How firmly an answer is given.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Force {
    /// Among words that are not understood, so that it may be about a part: "two mugs near the lamp".
    Passing,
    Stated,
    Bare,
    /// "2 in total".
    Total,
    /// "So there are 2".
    Concluded,
}

impl Force {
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
    Afresh,
    Answer(Value, Force),
    /// A hedge about the answer, with the one that it leans to.
    Doubt(Option<Value>),
    Unsure,
    Denial(Value),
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

pub(super) fn commitment(statements: &[Statement], form: Form) -> Option<Value> {
    let statements = statements.rsplit(|statement| *statement == Statement::Afresh).next()?;
    let answers = statements.iter().enumerate().filter_map(|(at, statement)| match statement {
        Statement::Answer(value, force) => Some((at, value, *force)),
        _ => None,
    });
    let firm: Vec<_> = answers.clone().filter(|&(.., force)| force > Force::Passing).collect();
    let conclusion = (firm.iter().rfind(|one| one.2 == Force::Concluded))
        .or_else(|| firm.iter().find(|one| one.2 == Force::Total))
        .filter(|_| form != Form::Lists);
    let Some(&(start, first, force)) = conclusion.or(firm.first()) else {
        let (at, value, _) = answers.clone().next()?;
        let is_sound = is_alone(value, &statements[..at], &statements[at + 1..]) && stands(value, statements, at);
        return is_sound.then(|| value.clone());
    };
    // A conclusion replaces the steps that led to it, but not an answer with which the reply opened.
    let bare = firm.iter().filter(|one| one.0 < start && one.2 == Force::Bare).count();
    let is_kept = |&&(at, _, force): &&(usize, &Value, Force)| {
        let is_opening = at == 0 && force == Force::Bare && bare == 1;
        let is_member = form == Form::Several && force != Force::Bare;
        at > start || (at < start && (is_opening || is_member))
    };
    let (mut value, mut force) = (first.clone(), force);
    for &(_, other, other_force) in firm.iter().filter(is_kept) {
        value = merged((value, force), (other, other_force), form)?;
        force = if other_force > force { other_force } else { force };
    }
    // Where the answer is gathered item by item, one that was not understood may belong to it.
    let is_outside = |statement: &Statement| match (statement, &value) {
        (Statement::Mention(items), Value::Items(all)) => !items.is_subset(all),
        _ => false,
    };
    if form == Form::Several && force == Force::Stated && statements.iter().any(is_outside) {
        return None;
    }
    let from = if conclusion.is_some() { start } else { 0 };
    stands(&value, &statements[from..], start - from).then_some(value)
}

/// The answer that two statements give together, unless they conflict.
fn merged((value, force): (Value, Force), (other, other_force): (&Value, Force), form: Form) -> Option<Value> {
    match (value, other) {
        (Value::Lists(mut lists), Value::Lists(others)) => {
            lists.iter_mut().zip(others).for_each(|(list, other)| list.extend(other));
            let all: Items = lists.iter().flatten().copied().collect();
            (all.len() == lists.iter().map(Items::len).sum::<usize>()).then_some(Value::Lists(lists))
        }
        (value, other) if value == *other => Some(value),
        (Value::Items(items), Value::Items(others)) if form == Form::Several => {
            let is_gathered = force != Force::Bare || other_force != Force::Bare;
            (is_gathered && !items.is_empty() && !others.is_empty()).then(|| Value::Items(&items | others))
        }
        (Value::Count(one), &Value::Count(other)) => {
            // "I see two" and "the number is unknown" both go with "at least two".
            let supports = |bound: CountInterval, said: CountInterval, force| {
                let is_implied = said == CountInterval::exactly(bound.lower) || said == CountInterval::at_least(0);
                bound.upper.is_none() && is_implied && force == Force::Stated
            };
            let pairs = [(one, other, other_force), (other, one, force)];
            pairs
                .into_iter()
                .find(|&(bound, said, force)| supports(bound, said, force))
                .map(|pair| Value::Count(pair.0))
        }
        _ => None,
    }
}

/// Whether the answer, which is given `at` one of `statements`, survives the others.
fn stands(value: &Value, statements: &[Statement], at: usize) -> bool {
    let (is_undetermined, is_open, count) = match *value {
        Value::Status(status) => (!status.is_decided(), !status.is_decided(), None),
        Value::Count(count) => (count == CountInterval::at_least(0), count.upper.is_none(), Some(count)),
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
            (Value::Items(denied), Value::Items(items)) => denied.is_disjoint(items),
            _ => denied != value,
        },
        _ if place <= at => true,
        Statement::Part { count, adds } => {
            fits(*count) && (std::mem::replace(&mut is_itemised, true) || !adds || is_open)
        }
        Statement::Answer(Value::Count(part), Force::Passing) => {
            is_itemised = true;
            fits(part.lower)
        }
        _ => true,
    })
}

/// Whether nothing suggests that an answer in passing is about a part. What follows a count may itemise it.
fn is_alone(value: &Value, before: &[Statement], after: &[Statement]) -> bool {
    let Value::Count(total) = value else {
        return before.iter().chain(after).all(|statement| match (statement, value) {
            (Statement::Answer(other, _), _) => other == value,
            (Statement::Mention(items), Value::Items(all)) => items.is_subset(all),
            _ => true,
        });
    };
    let part = |statement: &Statement| match *statement {
        Statement::Part { count, .. } | Statement::Answer(Value::Count(CountInterval { lower: count, .. }), _) => {
            Some(count)
        }
        _ => None,
    };
    let parts: Vec<usize> = after.iter().filter_map(part).filter(|&count| count > 0).collect();
    let sum = parts.iter().fold(0_usize, |sum, &count| sum.saturating_add(count));
    before.iter().all(|statement| part(statement).is_none() && !matches!(statement, Statement::Place(_)))
        && after.iter().all(|statement| !matches!(statement, Statement::Place(count) if *count > total.lower))
        && (parts.is_empty() || (parts.len() > 1 && sum == total.lower))
}
