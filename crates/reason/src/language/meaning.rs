//! What a question asks, given the intent whose pattern fits it and the slots that it fills.

use super::Names;
use super::grammar::Intent;
use super::slots::{SlotValue, Slots};
use crate::evidence::{BASE_LABEL, Claim, Joint, Program, Quantity, Query, Relation, Task, ViewSet};

/// A question as it was understood.
#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub asks: Asks,
    pub scope: Scope,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Asks {
    Program(Program),
    /// "How many mugs and bottles?": a count of each, two or more.
    Counts(Vec<Quantity>),
    /// "What is on my desk?"
    Contents,
}

/// Where the things are that a question is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Also of a question that names no place, and of every question about joined views.
    Table,
    /// "In the picture", "shown" or "can you see a", with no mention of the table. It takes in what is off the table.
    Picture,
}

impl Names<'_> {
    pub(super) fn meaning(&self, intent: Intent, slots: &Slots) -> Option<Question> {
        let takes_region = matches!(intent, Intent::Count | Intent::Seen | Intent::Presence | Intent::Clause(_));
        if slots.regions().count() > usize::from(takes_region) {
            return None;
        }
        let asks = match (intent, &listed(slots, "names")[..]) {
            (Intent::Contents, _) => Asks::Contents,
            (Intent::Seen, &[Quantity { category, region: None }]) => {
                Asks::Program(Program::Joint(Joint::Count(category)))
            }
            (_, &[quantity]) => Asks::Program(Program::MaximalAnswer(Query::Count(quantity))),
            (_, []) => Asks::Program(self.program(intent, slots)?),
            (_, several) => Asks::Counts(several.into()),
        };
        let is_of_table = slots.get(&["picture"]).is_none()
            || slots.get(&["table", "place"]).is_some()
            || matches!(asks, Asks::Program(Program::Joint(_)));
        Some(Question { asks, scope: if is_of_table { Scope::Table } else { Scope::Picture } })
    }

    fn program(&self, intent: Intent, slots: &Slots) -> Option<Program> {
        let anywhere = |name| Some(slots.quantity(name).filter(|quantity| quantity.region.is_none())?.category);
        let some = |quantity| Claim::Count(quantity, Relation::AtLeast, 1);
        Some(match intent {
            Intent::Task(task) => self.task(task, slots)?,
            Intent::Contents => self.everything(),
            Intent::Clause(clause) => Program::ClaimStatus(slots.clause(clause)?),
            Intent::Presence => {
                let claims = |name| listed(slots, name).into_iter().map(some).collect::<Vec<_>>();
                let (each, either) = (claims("each"), claims("either"));
                Program::ClaimStatus(match (&each[..], &either[..]) {
                    ([one], []) | ([], [one]) => one.clone(),
                    (_, []) => Claim::And(each),
                    _ => Claim::Or(either),
                })
            }
            Intent::Either => {
                let side = |side| slots.quantity(Some(side)).map(some);
                Program::ClaimStatus(Claim::Or(vec![side("left")?, side("right")?]))
            }
            Intent::Distinct | Intent::Seen => Program::Joint(Joint::Count(anywhere(None)?)),
            Intent::Consistency => Program::Joint(Joint::Consistent),
            Intent::Closer => {
                let (anchor, others) = (anywhere(Some("anchor"))?, [anywhere(Some("left"))?, anywhere(Some("right"))?]);
                let differ = !others.contains(&anchor) && others[0] != others[1];
                differ.then_some(Program::Joint(Joint::Closer { anchor, others }))?
            }
            Intent::Count => Program::MaximalAnswer(Query::Count(slots.quantity(None)?)),
            Intent::Regions => Program::MaximalAnswer(Query::Regions(anywhere(None)?)),
            Intent::Inventory => {
                Program::MaximalAnswer(Query::Inventory(slots.list("categories", SlotValue::category)?))
            }
        })
    }

    fn task(&self, task: Task, slots: &Slots) -> Option<Program> {
        let (claim, claims) = (|| slots.get(&["claim"])?.claim(), || slots.list("options", SlotValue::claim));
        let lists = || slots.list("options", |option| option.list(SlotValue::view));
        let sets = || Some(lists()?.into_iter().map(ViewSet::from_iter).collect());
        let (views, quantity) = (|name: &str| slots.list(name, SlotValue::view), || slots.quantity(None));
        let candidates = views("candidates").map(ViewSet::from_iter);
        // The view labelled as the base is in every set, unless the question itself takes it away.
        let labelled = (0..self.labels.len()).filter(|&view| self.labels[view] == BASE_LABEL);
        let labelled = labelled.filter(|&view| !candidates.is_some_and(|candidates| candidates.contains(view)));
        let base: ViewSet = views("base").into_iter().flatten().chain(labelled).collect();
        Some(match task {
            Task::ClaimStatus => Program::ClaimStatus(claim()?),
            Task::ClaimSelection => {
                let &SlotValue::Status(status) = slots.get(&["status"])? else { return None };
                Program::ClaimSelection { claims: claims()?, status }
            }
            Task::StrongestClaim => Program::StrongestClaim(claims()?),
            Task::ResolvingView => Program::ResolvingView { claim: claim()?, base, candidates: candidates? },
            Task::Necessity => Program::Necessity { claim: claim()?, base, candidates: candidates? },
            Task::ShortestSequence => Program::ShortestSequence { claim: claim()?, base, orders: lists()? },
            Task::MinimalSet => Program::MinimalSet { claim: claim()?, base, sets: sets()? },
            Task::BestCountView => Program::BestCountView { quantity: quantity()?, base, candidates: candidates? },
            Task::FirstGainView => Program::FirstGainView { quantity: quantity()?, base, order: views("order")? },
            _ => return None,
        })
    }
}

/// The categories of the list `name`, in the place that the question gives.
fn listed(slots: &Slots, name: &str) -> Vec<Quantity> {
    let region = slots.regions().next();
    slots.categories(name).into_iter().map(|category| Quantity { category, region }).collect()
}
