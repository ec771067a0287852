//! The strata over which questions are balanced (section 3.4). None of them knows a label.

use std::mem::discriminant;

use worldflow_reason::evidence::{Answer, Claim, Family, Lattice, Program, Relation, Task};

use super::balancer::Stratum;
use super::claims;

/// How much each division counts. The answer matters most, since a lopsided one can be guessed.
const OUTCOME: f64 = 4.0;
const OUTCOME_GIVEN_FORM: f64 = 2.0;
const OUTCOME_GIVEN_CATEGORY: f64 = 0.5;
const FAMILY: f64 = 0.5;
const CATEGORY: f64 = 3.0;
/// A maximal answer is a count or a list. Lists have many more outcomes, each rare, and would crowd the counts out.
const COUNT_OR_LIST: f64 = 12.0;
const COUNT_SHARE: f64 = 0.65;

pub(super) fn of(program: &Program, family: Family, answer: &Answer, lattice: &Lattice) -> Vec<Stratum> {
    let (task, outcome) = (program.task(), outcome(program, answer));
    let mut strata = vec![
        Stratum::new(("outcome", task, discriminant(answer)), outcome, OUTCOME),
        Stratum::new("family", family, FAMILY / claims::share(family)),
    ];
    if let Some(quantity) = program.quantities().first() {
        strata.push(Stratum::new("category", quantity.category, CATEGORY));
        strata.push(Stratum::new((task, quantity.category), outcome, OUTCOME_GIVEN_CATEGORY));
    }
    if task == Task::MaximalAnswer {
        let is_count = matches!(answer, Answer::Count(_));
        let share = if is_count { COUNT_SHARE } else { 1.0 - COUNT_SHARE };
        strata.push(Stratum::new("count or list", is_count, COUNT_OR_LIST / share));
    }
    let claims = program.claims().iter();
    let weight = OUTCOME_GIVEN_FORM / claims.len().max(1) as f64;
    match answer {
        Answer::Count(count) => strata.push(Stratum::new("exactness", count.is_exact(), OUTCOME)),
        Answer::OneOption(winners) if claims.len() > 1 => {
            let won = claims.enumerate().filter(|(option, _)| winners.contains(option));
            strata.extend(won.map(|(_, claim)| Stratum::new("strongest", form(claim), OUTCOME_GIVEN_FORM)));
        }
        _ => strata.extend(
            claims.map(|claim| Stratum::new((task, form(claim)), lattice.status(lattice.top(), claim), weight)),
        ),
    }
    strata
}

/// The chance that a random guess is right, where one pick is asked for.
pub(super) fn guess_rate(program: &Program, answer: &Answer) -> f64 {
    match answer {
        Answer::OneOption(winners) => winners.len() as f64 / program.options() as f64,
        Answer::OneView(winners) => winners.len() as f64 / program.views().1.len() as f64,
        _ => 0.0,
    }
}

/// The shape of an answer: its status, its count, the size of its sets, or the place of the informative view.
fn outcome(program: &Program, answer: &Answer) -> [usize; 3] {
    match (program, answer) {
        (_, Answer::Status(status)) => [*status as usize, 0, 0],
        (_, Answer::Count(count)) => [count.lower, usize::from(count.is_exact()), 0],
        (_, Answer::Inventory(presence)) => presence.parts().map(|part| part.len()),
        (_, Answer::Regions(presence)) => presence.parts().map(|part| part.len()),
        (Program::FirstGainView { order, .. }, Answer::OneView(first)) => {
            [order.iter().take_while(|&&view| !first.contains(view)).count(), 0, 0]
        }
        (Program::MinimalSet { sets, .. }, Answer::Options(minimal)) => {
            [minimal.len(), minimal.iter().map(|&option| sets[option].len()).max().unwrap_or(0), 0]
        }
        (Program::ClaimSelection { status, .. }, Answer::Options(chosen)) => [chosen.len(), *status as usize, 0],
        (_, Answer::OneOption(_) | Answer::OneView(_)) => [0; 3],
        _ => [answer.members().len(), 0, 0],
    }
}

/// What the words of a claim show, apart from its categories and regions.
#[derive(Hash)]
enum ClaimForm {
    Count(Relation, usize, bool),
    Compare(Relation),
    Not(Box<ClaimForm>),
    And(Vec<ClaimForm>),
    Or(Vec<ClaimForm>),
}

fn form(claim: &Claim) -> ClaimForm {
    match claim {
        Claim::Count(quantity, relation, number) => ClaimForm::Count(*relation, *number, quantity.region.is_some()),
        Claim::Compare(_, relation, _) => ClaimForm::Compare(*relation),
        Claim::Not(claim) => ClaimForm::Not(Box::new(form(claim))),
        Claim::And(parts) => ClaimForm::And(parts.iter().map(form).collect()),
        Claim::Or(parts) => ClaimForm::Or(parts.iter().map(form).collect()),
    }
}
