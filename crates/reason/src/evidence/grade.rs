//! How well one answer matches the gold one (section 3.6).

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;

use super::{Answer, CountInterval, Presence, Program, Status};

/// The scores of one reply. Which of them apply depends on the question alone, so an unparsed reply has them too.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grade {
    /// Whether the reply commits to an answer of the asked form.
    pub parsed: bool,
    pub exact: bool,
    /// For `claim_selection`, `resolving_view`, `necessity` and `minimal_set`.
    pub set_f1: Option<f64>,
    /// For `maximal_answer`: whether each part that applies is right.
    pub components: Vec<(Component, bool)>,
    /// Whether it asserts something that the evidence does not establish, where an answer can.
    pub overclaim: Option<bool>,
}

/// A part of a maximal answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Component {
    LowerBound,
    UpperBound,
    Exactness,
    ConfirmedCategories,
    PossibleCategories,
    ExcludedCategories,
    ConfirmedRegions,
    PossibleRegions,
    ExcludedRegions,
}

impl fmt::Display for Component {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl Program {
    /// Scores `reply` against the program's `gold` answer. `None` is a reply that could not be understood.
    pub fn grade(&self, gold: &Answer, reply: Option<&Answer>) -> Grade {
        use Component::*;
        let mut grade = Grade { parsed: reply.is_some(), exact: reply == Some(gold), ..Grade::default() };
        let (wanted, named) = (gold.members(), reply.map(Answer::members));
        let set_f1 = Some(named.as_ref().map_or(0.0, |named| f1(&wanted, named)));
        let names_too_much = Some(named.as_ref().is_some_and(|named| !named.is_subset(&wanted)));
        match gold {
            Answer::Number(_) | Answer::Category(_) => {}
            Answer::Status(_) if matches!(self, Self::Joint(_)) => {}
            Answer::Status(_) => {
                let is_decided = matches!(reply, Some(Answer::Status(status)) if status.is_decided());
                grade.overclaim = Some(is_decided && !grade.exact);
            }
            Answer::Options(_) | Answer::Views(_) => {
                // To call a claim undetermined, or a set minimal, is to assert nothing about the table.
                let is_modest =
                    matches!(self, Self::ClaimSelection { status: Status::Undetermined, .. } | Self::MinimalSet { .. });
                (grade.set_f1, grade.overclaim) = (set_f1, names_too_much.filter(|_| !is_modest));
            }
            Answer::OneOption(_) | Answer::OneView(_) => {
                grade.exact |= named.is_some_and(|named| named.len() == 1 && named.is_subset(&wanted));
            }
            Answer::Necessity { .. } => grade.set_f1 = set_f1,
            Answer::Count(gold) => {
                let reply = if let Some(Answer::Count(count)) = reply { Some(count) } else { None };
                let ceiling = |count: &CountInterval| count.upper.unwrap_or(usize::MAX);
                grade.components = vec![
                    (LowerBound, reply.is_some_and(|reply| reply.lower == gold.lower)),
                    (UpperBound, reply.is_some_and(|reply| reply.upper == gold.upper)),
                    (Exactness, reply.is_some_and(|reply| reply.is_exact() == gold.is_exact())),
                ];
                grade.overclaim =
                    Some(reply.is_some_and(|reply| reply.lower > gold.lower || ceiling(reply) < ceiling(gold)));
            }
            Answer::Inventory(gold) => {
                let reply = if let Some(Answer::Inventory(presence)) = reply { Some(presence) } else { None };
                grade.score_parts([ConfirmedCategories, PossibleCategories, ExcludedCategories], gold, reply);
            }
            Answer::Regions(gold) => {
                let reply = if let Some(Answer::Regions(presence)) = reply { Some(presence) } else { None };
                grade.score_parts([ConfirmedRegions, PossibleRegions, ExcludedRegions], gold, reply);
            }
        }
        grade
    }
}

impl Grade {
    fn score_parts<T: Ord + Copy>(&mut self, names: [Component; 3], gold: &Presence<T>, reply: Option<&Presence<T>>) {
        let is_right = |part: usize| reply.is_some_and(|reply| reply.parts()[part] == gold.parts()[part]);
        self.components = (0..3).map(|part| (names[part], is_right(part))).collect();
        self.overclaim = Some(reply.is_some_and(|reply| {
            !reply.confirmed.is_subset(&gold.confirmed) || !reply.excluded.is_subset(&gold.excluded)
        }));
    }
}

/// Two empty sets agree fully.
fn f1(gold: &BTreeSet<usize>, reply: &BTreeSet<usize>) -> f64 {
    match gold.len() + reply.len() {
        0 => 1.0,
        total => 2.0 * gold.intersection(reply).count() as f64 / total as f64,
    }
}
