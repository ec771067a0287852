//! From a program to an English question.

use rand::seq::IndexedRandom;

use super::Names;
use super::wording::{Phrases, Questions, WORDING};
use crate::evidence::{Claim, Program, Quantity, Query, Relation};
use crate::random::Rng;

/// How a question is put.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    /// It ends by stating the form of its answer.
    Explicit,
    /// As people type it, where the question has such a wording.
    Plain,
}

impl Names<'_> {
    /// One of the wordings of `program`.
    pub fn question(&self, program: &Program, style: Style, rng: &mut Rng) -> String {
        let (questions, slots) = match program {
            Program::ClaimStatus(claim) => (&WORDING.claim_status, vec![("{claim}", self.claim(claim, rng))]),
            Program::ResolvingView { claim, base, candidates } => {
                let slots = vec![
                    ("{claim}", self.claim(claim, rng)),
                    ("{base}", self.label_list(base.iter())),
                    ("{candidates}", self.label_list(candidates.iter())),
                ];
                (&WORDING.resolving_view, slots)
            }
            Program::MaximalAnswer(Query::Count(Quantity { category, region })) => {
                let place = region.map_or(&WORDING.places.table, |region| &WORDING.places.regions[&region]);
                (&WORDING.count, vec![("{plural}", self.noun(*category).plural.clone()), ("{place}", place.clone())])
            }
            Program::MaximalAnswer(Query::Inventory(categories)) => {
                (&WORDING.inventory, vec![("{categories}", self.category_list(categories.iter()))])
            }
        };
        let regional = program.quantity().is_some_and(|quantity| quantity.region.is_some());
        fill(&questions.template(style, regional, rng), &slots)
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

/// `noun` followed by the region of `quantity`, if it has one.
fn placed(noun: &str, quantity: Quantity) -> String {
    quantity.region.map_or_else(|| noun.to_owned(), |region| format!("{noun} {}", WORDING.places.regions[&region]))
}

fn pick<'a>(phrases: &'a Phrases, rng: &mut Rng) -> &'a str {
    phrases.choose(rng).expect("the built-in wording has no empty list")
}

fn fill(template: &str, slots: &[(&str, String)]) -> String {
    slots.iter().fold(template.to_owned(), |text, (slot, value)| text.replace(slot, value))
}
