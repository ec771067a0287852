//! From a program to an English question.

use rand::seq::IndexedRandom;
use worldflow_core::Rng;

use super::Names;
use super::wording::{Phrases, Questions, WORDING};
use crate::evidence::{Claim, Joint, Program, Quantity, Query, Relation, ViewSet};

/// How a question is put.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// It ends by stating the form of its answer.
    Explicit,
    /// As people type it, where the question has such a wording.
    Plain,
}

impl Names<'_> {
    /// One of the wordings of `program`.
    pub fn question(&self, program: &Program, style: Style, rng: &mut Rng) -> String {
        let questions = match program {
            Program::MaximalAnswer(Query::Count(_)) => &WORDING.count,
            Program::MaximalAnswer(Query::Inventory(_)) => &WORDING.inventory,
            Program::MaximalAnswer(Query::Regions(_)) => &WORDING.regions,
            Program::Joint(Joint::Count(_)) => &WORDING.distinct,
            Program::Joint(Joint::Consistent) => &WORDING.consistency,
            Program::Joint(Joint::Closer { .. }) => &WORDING.closer,
            _ => &WORDING.tasks[&program.task()],
        };
        let template = questions.template(style, program.is_regional(), rng);
        fill(&template, &self.slots(program, rng))
    }

    fn slots(&self, program: &Program, rng: &mut Rng) -> Vec<(&'static str, String)> {
        let set = |views: ViewSet, between| self.sorted_labels(views).join(between);
        let order = |views: &[usize]| views.iter().map(|&view| &*self.labels[view]).collect::<Vec<_>>().join(", ");
        let (base, candidates) = program.views();
        let mut slots =
            vec![("{base}", set(base, ", ")), ("{candidates}", set(candidates.into_iter().collect(), ", "))];
        if let Some(claim) = program.claim() {
            slots.push(("{claim}", self.claim(claim, rng)));
        }
        if let Some(quantity @ Quantity { category, .. }) = program.quantity() {
            let plural = &self.noun(category).plural;
            slots.extend([("{plural}", plural.clone()), ("{place}", place(quantity))]);
            slots.push(("{things}", placed(plural, quantity)));
        }
        match program {
            Program::ClaimSelection { claims, status } => {
                slots.push(("{options}", numbered(claims.iter().map(|claim| self.terse_claim(claim, rng)))));
                slots.push(("{status}", WORDING.claims.statuses[status].clone()));
            }
            Program::StrongestClaim(claims) => {
                slots.push(("{options}", numbered(claims.iter().map(|claim| self.terse_claim(claim, rng)))));
            }
            Program::ShortestSequence { orders, .. } => {
                slots.push(("{options}", numbered(orders.iter().map(|views| order(views)))));
            }
            Program::MinimalSet { sets, .. } => {
                slots.push(("{options}", numbered(sets.iter().map(|&views| set(views, "+")))));
            }
            Program::FirstGainView { order: views, .. } => slots.push(("{order}", order(views))),
            Program::MaximalAnswer(Query::Inventory(categories)) => {
                let names: Vec<_> = categories.iter().map(|&category| self.noun(category).singular.as_str()).collect();
                slots.push(("{categories}", names.join(", ")));
            }
            Program::MaximalAnswer(Query::Regions(category)) => {
                slots.push(("{plural}", self.noun(*category).plural.clone()));
            }
            Program::Joint(joint @ Joint::Closer { .. }) => {
                let names = joint.categories().into_iter().map(|category| self.noun(category).singular.clone());
                slots.extend(["{anchor}", "{left}", "{right}"].into_iter().zip(names));
            }
            _ => {}
        }
        slots
    }

    /// A claim as an item of a list: "a mug and no pens".
    fn terse_claim(&self, claim: &Claim, rng: &mut Rng) -> String {
        WORDING.claims.openers.iter().fold(self.claim(claim, rng), |text, opener| text.replace(opener, ""))
    }

    fn claim(&self, claim: &Claim, rng: &mut Rng) -> String {
        let claims = &WORDING.claims;
        match claim {
            Claim::Count(quantity, relation, number) => self.count_clause(*quantity, *relation, *number, rng),
            Claim::Compare(left, relation, right) => {
                let plural = |quantity: Quantity| placed(&self.noun(quantity.category).plural, quantity);
                fill(pick(&claims.compare[relation], rng), &[("{left}", plural(*left)), ("{right}", plural(*right))])
            }
            Claim::Not(claim) => fill(pick(&claims.not, rng), &[("{claim}", self.operand(claim, rng))]),
            Claim::And(parts) | Claim::Or(parts) => {
                let connective = if matches!(claim, Claim::And(_)) { &claims.and } else { &claims.or };
                parts.iter().map(|part| self.operand(part, rng)).collect::<Vec<_>>().join(connective)
            }
        }
    }

    /// A claim within another. English does not say how far a connective reaches, so brackets do.
    fn operand(&self, claim: &Claim, rng: &mut Rng) -> String {
        match claim {
            Claim::Count(..) | Claim::Compare(..) => self.claim(claim, rng),
            _ => format!("({})", self.claim(claim, rng)),
        }
    }

    fn count_clause(&self, quantity: Quantity, relation: Relation, number: usize, rng: &mut Rng) -> String {
        let phrases = match (relation, number) {
            (Relation::AtLeast, 1) => &WORDING.claims.some,
            (Relation::Exactly, 0) => &WORDING.claims.none,
            _ => &WORDING.claims.count[&relation],
        };
        let noun = self.noun(quantity.category);
        let (singular, plural) = (placed(&noun.one(), quantity), placed(&noun.plural, quantity));
        let article = if singular.starts_with(['a', 'e', 'i', 'o', 'u']) { "an" } else { "a" };
        let (verb, agreeing) = if number == 1 { ("is", &singular) } else { ("are", &plural) };
        let slots = [
            ("{is}", verb.to_owned()),
            ("{number}", number.to_string()),
            ("{noun}", agreeing.clone()),
            ("{a_singular}", format!("{article} {singular}")),
            ("{singular}", singular),
            ("{plural}", plural),
        ];
        fill(pick(phrases, rng), &slots)
    }
}

impl Questions {
    fn template(&self, style: Style, regional: bool, rng: &mut Rng) -> String {
        let anywhere = self.plain_anywhere.iter().filter(|_| !regional);
        let plain: Vec<_> = self.plain.iter().chain(anywhere).filter(|_| style == Style::Plain).collect();
        match plain.choose(rng) {
            Some(&template) => template.clone(),
            None => format!("{} {}", pick(&self.asks, rng), pick(&self.forms, rng)),
        }
    }
}

fn numbered(options: impl Iterator<Item = String>) -> String {
    (1..).zip(options).map(|(number, option)| format!("({number}) {option}")).collect::<Vec<_>>().join("; ")
}

/// The options that [`numbered`] put into a question, in order.
pub(super) fn offered_texts(question: &str) -> impl Iterator<Item = &str> {
    (1..).map_while(|number| question.split_once(&format!("({number}) "))?.1.split([';', '.', '?']).next())
}

fn place(quantity: Quantity) -> String {
    let places = &WORDING.places;
    quantity.region.map_or_else(|| places.table.clone(), |at| places.region.replace("{region}", &places.regions[&at]))
}

/// `noun` followed by the region of `quantity`, if it has one.
fn placed(noun: &str, quantity: Quantity) -> String {
    if quantity.region.is_some() { format!("{noun} {}", place(quantity)) } else { noun.to_owned() }
}

fn pick<'a>(phrases: &'a Phrases, rng: &mut Rng) -> &'a str {
    phrases.choose(rng).expect("the built-in wording has no empty list")
}

fn fill(template: &str, slots: &[(&str, String)]) -> String {
    slots.iter().fold(template.to_owned(), |text, (slot, value)| text.replace(slot, value))
}
