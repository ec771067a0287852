//! What the clauses of a reply say of a claim, or of whether the views are consistent.

use super::clause::{Clause, Link};
use super::statement::{AnswerValue, Firmness, Statement};
use super::term::{AnswerForm, Cue, Term};
use crate::evidence::Status;

pub(super) fn statements(clauses: &[Clause], form: AnswerForm) -> Vec<Statement> {
    let (mut statements, mut in_place) = (Vec::new(), false);
    for (at, clause) in clauses.iter().enumerate() {
        let moves_on = clause.restarts || matches!(clause.link, Link::Sentence | Link::Word(Cue::So | Cue::But));
        in_place = clause.terms.contains(&Term::Place) || (in_place && !moves_on);
        statements.extend(clause.restarts.then_some(Statement::Restart));
        // "The table is the same, but" concedes a point and does not answer.
        let concedes = !clause.is_bare() && clauses.get(at + 1).is_some_and(|next| next.link == Link::Word(Cue::But));
        let is_aside = |statement: &Statement| match statement {
            Statement::Answer(value, _) => in_place || (concedes && *value == AnswerValue::Status(Status::True)),
            _ => false,
        };
        statements.extend(statement(clause, form).filter(|statement| !is_aside(statement)));
    }
    statements
}

fn statement(clause: &Clause, form: AnswerForm) -> Option<Statement> {
    if clause.is_unsure() {
        return Some(Statement::Unsure);
    }
    let terms = clause.answer_terms();
    let &Term::Status(status) = terms.first().filter(|_| !clause.explains)? else { return None };
    let is_one = terms.iter().all(|&term| term == Term::Status(status));
    let value = match (status, clause.has(Cue::Not)) {
        (status, false) => Some(status),
        (Status::True, true) if form == AnswerForm::Consistency => Some(Status::False),
        _ => None,
    };
    let value = value.filter(|_| is_one).map(AnswerValue::Status);
    if clause.is_hedged || (!is_one && clause.is_understood()) {
        return Some(Statement::Doubt(value.filter(|_| clause.is_understood())));
    }
    if clause.is_understood() {
        return Some(value.map_or(Statement::Denial(AnswerValue::Status(status)), |value| {
            Statement::Answer(value, Firmness::of(clause))
        }));
    }
    // "Not enough information to settle the matter" may go on in any words.
    let is_lead_understood = !clause.terms.iter().take_while(|term| !term.is_answer()).any(|term| term.is_unknown());
    let firmness = if clause.concludes { Firmness::Concluded } else { Firmness::Passing };
    value.filter(|_| !status.is_decided() && is_lead_understood).map(|value| Statement::Answer(value, firmness))
}
