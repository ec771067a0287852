//! What the clauses of a reply say of a count.

use super::clause::{Clause, Link};
use super::sense::names_noun;
use super::statement::{AnswerValue, Firmness, Statement};
use super::term::{Cue, Term, WordClass};
use crate::evidence::{CountInterval, Relation, Status};

pub(super) fn statements(clauses: Vec<Clause>) -> Vec<Statement> {
    let mut statements = Vec::new();
    // A view that is named remains the subject until a sentence has given its count.
    let (mut in_place, mut has_counted) = (false, false);
    // What earlier clauses of the sentence have said: "On the left," or "In total,".
    let (mut is_qualified, mut is_total, mut sentence) = (false, false, 0);
    for mut clause in clauses {
        if clause.link == Link::Sentence {
            in_place &= !std::mem::take(&mut has_counted);
            (is_qualified, is_total, sentence) = (false, false, statements.len());
        }
        if clause.restarts {
            statements.push(Statement::Restart);
        }
        negate_any(&mut clause.terms);
        let terms = clause.answer_terms();
        // "Image 1 has a red and a blue one, so 2" is still about that image.
        let sums_up = clause.restarts || clause.has(Cue::Total) || (clause.concludes && !has_counted);
        let is_lone =
            clause.link == Link::Sentence && matches!(clause.terms[..], [Term::Number(_)]) && statements.len() > 1;
        in_place = clause.terms.contains(&Term::Place) || (in_place && !sums_up && !is_lone);
        is_total |= clause.has(Cue::Total);
        has_counted |= !terms.is_empty() || clause.terms.contains(&Term::Instance);
        if widens(&clause)
            && let [.., Statement::Answer(AnswerValue::Count(count), _)] = &mut statements[sentence..]
        {
            count.upper = None;
        } else {
            statements.extend(statement(&clause, in_place, is_qualified, is_total));
        }
        is_qualified |= terms.is_empty() && !clause.is_understood();
        is_qualified &= !clause.restarts;
    }
    statements
}

/// "Do not see any" is "see none".
fn negate_any(terms: &mut [Term]) {
    let Some(not) = terms.iter().position(|&term| term == Term::Cue(Cue::Not)) else { return };
    let any = (not + 1..terms.len()).find(|&at| !matches!(terms[at], Term::Cue(Cue::Verb | Cue::Context)));
    if let Some(any) = any.filter(|&any| terms[any] == Term::Cue(Cue::Any)) {
        let names_another = terms.get(any + 1).is_some_and(|next| next.is_unknown()) && !terms.contains(&Term::Noun);
        if !names_another {
            (terms[not], terms[any]) = (Term::Cue(Cue::Context), Term::Number(0));
        }
    }
}

fn comes_on_top(clause: &Clause) -> bool {
    matches!(clause.link, Link::Word(Cue::And | Cue::But))
}

fn is_negative(clause: &Clause) -> bool {
    clause.has(Cue::Not) || clause.terms.contains(&Term::Number(0))
}

/// Whether it is like "but more may be hidden", which makes a lower bound of the count before it.
fn widens(clause: &Clause) -> bool {
    let speaks_of_more = clause.has(Cue::Hidden) || (clause.has(Cue::Further) && clause.is_understood());
    let counts = clause.answer_terms().iter().any(|&term| term != Term::Number(1));
    clause.link == Link::Word(Cue::But) && clause.is_hedged && speaks_of_more && !counts && !is_negative(clause)
}

fn statement(clause: &Clause, in_place: bool, is_qualified: bool, is_total: bool) -> Option<Statement> {
    let (terms, adds) = (clause.answer_terms(), clause.has(Cue::Further));
    let (count, speaks_of_more) = (interval(&terms), adds || clause.has(Cue::Hidden));
    let has_instance = clause.terms.contains(&Term::Instance);
    if speaks_of_more && is_negative(clause) && !clause.has(Cue::Unsure) {
        return None;
    }
    if clause.is_unsure() && !speaks_of_more {
        return Some(Statement::Unsure);
    }
    if terms.is_empty() && !speaks_of_more && !has_instance {
        return None;
    }
    if clause.is_hedged {
        let leaning = count.filter(|_| clause.is_understood() && !speaks_of_more && !in_place);
        return Some(Statement::Doubt(leaning.map(AnswerValue::Count)));
    }
    if clause.has(Cue::Not) {
        return count.filter(|_| clause.is_understood() && !in_place).map(AnswerValue::Count).map(Statement::Denial);
    }
    if in_place {
        return Some(Statement::Place(count.map_or(1, |count| count.lower)));
    }
    let Some(count) = count else {
        let part = (adds || has_instance).then_some(Statement::Part { count: 1, adds: adds || comes_on_top(clause) });
        return if terms.is_empty() { part } else { Some(Statement::Doubt(None)) };
    };
    counted(clause, count, is_qualified, is_total)
}

/// Whether a `count` that is neither hedged nor denied is of all the things, or of some.
fn counted(clause: &Clause, count: CountInterval, is_qualified: bool, is_total: bool) -> Option<Statement> {
    let (terms, adds) = (clause.answer_terms(), clause.has(Cue::Further));
    let speaks_of_more = adds || clause.has(Cue::Hidden);
    let start = clause.terms.iter().position(|term| term.is_answer())?;
    let end = clause.terms.iter().rposition(|term| term.is_answer())?;
    let (before, after) = (&clause.terms[..start], &clause.terms[end + 1..]);
    // "Plates: 3" and "step 3" are about something else.
    if after.is_empty() && matches!(before, [Term::Unknown(WordClass::Singular | WordClass::Plural)]) {
        return None;
    }
    // "One is red" picks some out, where "there is one" counts them all.
    let is_subject = after.contains(&Term::Cue(Cue::Verb)) && !before.contains(&Term::Cue(Cue::Verb));
    let is_attached = names_noun(after.iter().copied().filter(|&term| term != Term::Cue(Cue::Context)).take(5));
    // An unknown word just before the number may be a bound: "upwards of 2".
    let is_unbounded =
        !before.iter().rfind(|&&term| term != Term::Cue(Cue::Context)).is_some_and(|term| term.is_unknown());
    let is_of_noun = match terms[..] {
        [Term::Status(_)] => !before.iter().any(|term| term.is_unknown()),
        _ => is_unbounded && (is_attached || (after.is_empty() && (before.contains(&Term::Noun) || is_total))),
    };
    let is_whole = clause.is_understood() && !is_subject && !clause.explains && !speaks_of_more;
    let firmness = match Firmness::of(clause) {
        _ if speaks_of_more || !(is_of_noun || (clause.is_understood() && !clause.explains)) => None,
        Firmness::Concluded if !is_subject || clause.is_understood() => Some(Firmness::Concluded),
        _ if is_total && !clause.explains && (is_whole || !is_subject) => Some(Firmness::Total),
        firmness if is_whole && !is_qualified => Some(firmness),
        _ if is_of_noun || !is_qualified => Some(Firmness::Passing),
        _ => None,
    };
    let is_added = comes_on_top(clause) && !is_subject && count.lower > 0;
    Some(match firmness {
        Some(Firmness::Passing) if is_added && is_attached && !is_qualified => {
            Statement::Part { count: count.lower, adds: true }
        }
        // "Exactly" makes it more than what is seen, which a lower bound could include.
        Some(Firmness::Stated) if terms[0] == Term::Bound(Relation::Exactly) => {
            Statement::Answer(AnswerValue::Count(count), Firmness::Bare)
        }
        Some(firmness) => Statement::Answer(AnswerValue::Count(count), firmness),
        None => Statement::Part { count: count.lower, adds: adds || is_added },
    })
}

fn interval(terms: &[Term]) -> Option<CountInterval> {
    use Relation::{AtLeast, AtMost, Exactly, Fewer, More};
    use Term::{Between, Bound, Number, OrFewer, OrMore};
    let (lower, upper) = match *terms {
        [Term::Status(Status::Undetermined)] => (0, None),
        [Number(n)] | [Bound(Exactly), Number(n)] | [Number(n), Bound(Exactly)] => (n, Some(n)),
        [Number(n), OrMore | Bound(AtLeast)] | [Bound(AtLeast), Number(n)] | [Bound(AtLeast), Number(n), OrMore] => {
            (n, None)
        }
        [Bound(More), Number(n)] => (n.checked_add(1)?, None),
        [Number(n), OrFewer | Bound(AtMost)] | [Bound(AtMost), Number(n)] => (0, Some(n)),
        [Bound(Fewer), Number(n)] => (0, Some(n.checked_sub(1)?)),
        [Between, Number(lower), Number(upper)] | [Bound(AtLeast), Number(lower), Bound(AtMost), Number(upper)] => {
            (lower, Some(upper))
        }
        _ => return None,
    };
    Some(CountInterval { lower, upper })
}
