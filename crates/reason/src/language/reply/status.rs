//! What the clauses of a reply say of a claim, or of whether the views are consistent.

use super::clause::{Clause, Link};
use super::statement::{Force, Statement, Value};
use super::term::{Form, Role, Term};
use crate::evidence::Status;

pub(super) fn statements(clauses: &[Clause], form: Form) -> Vec<Statement> {
    let (mut statements, mut in_place) = (Vec::new(), false);
    for (at, clause) in clauses.iter().enumerate() {
        let moves_on = clause.starts_afresh || matches!(clause.link, Link::Sentence | Link::Word(Role::So | Role::But));
        in_place = clause.terms.contains(&Term::Place) || (in_place && !moves_on);
        statements.extend(clause.starts_afresh.then_some(Statement::Afresh));
        // "The table is the same, but" concedes a point and does not answer.
        let concedes = !clause.is_bare() && clauses.get(at + 1).is_some_and(|next| next.link == Link::Word(Role::But));
        let is_aside = |statement: &Statement| match statement {
            Statement::Answer(value, _) => in_place || (concedes && *value == Value::Status(Status::True)),
            _ => false,
        };
        statements.extend(statement(clause, form).filter(|statement| !is_aside(statement)));
    }
    statements
}

fn statement(clause: &Clause, form: Form) -> Option<Statement> {
    if clause.is_unsure() {
        return Some(Statement::Unsure);
    }
    let terms = clause.answer_terms();
    let &Term::Status(status) = terms.first().filter(|_| !clause.explains)? else { return None };
    let is_one = terms.iter().all(|&term| term == Term::Status(status));
    let value = match (status, clause.has(Role::Not)) {
        (status, false) => Some(status),
        (Status::True, true) if form == Form::Consistency => Some(Status::False),
        _ => None,
    };
    let value = value.filter(|_| is_one).map(Value::Status);
    if clause.is_hedged || (!is_one && clause.is_understood()) {
        return Some(Statement::Doubt(value.filter(|_| clause.is_understood())));
    }
    if clause.is_understood() {
        return Some(
            value.map_or(Statement::Denial(Value::Status(status)), |value| Statement::Answer(value, Force::of(clause))),
        );
    }
    // "Not enough information to settle the matter" may go on in any words.
    let is_lead_understood = !clause.terms.iter().take_while(|term| !term.is_answer()).any(|term| term.is_unknown());
    let force = if clause.concludes { Force::Concluded } else { Force::Passing };
    value.filter(|_| !status.is_decided() && is_lead_understood).map(|value| Statement::Answer(value, force))
}
