//! The claims of the eight families (Table 1). Their forms are drawn regardless of the scene, and none is decided by
//! its words alone.

use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use worldflow_core::Rng;
use worldflow_reason::evidence::Relation::{AtLeast, AtMost, Exactly, Fewer, More};
use worldflow_reason::evidence::{Category, Claim, Family, Quantity, Region, Relation, Task};

/// The claims that a `strongest_claim` question offers.
const RIVALS: usize = 4;
const NEGATED_SHARE: f64 = 0.06;

type Bound = (Relation, usize);

const PRESENCE: [Bound; 2] = [(AtLeast, 1), (Exactly, 0)];
const EXACT: [Bound; 5] = [(Exactly, 1), (Exactly, 1), (Exactly, 2), (Exactly, 2), (Exactly, 3)];
const BOUNDS: [Bound; 8] =
    [(AtLeast, 2), (AtLeast, 3), (More, 1), (More, 2), (AtMost, 1), (AtMost, 2), (Fewer, 2), (Fewer, 3)];
const IN_A_REGION: [Bound; 6] = [(Exactly, 1), (Exactly, 1), (Exactly, 2), (AtLeast, 2), (AtMost, 1), (Fewer, 2)];
/// The bounds that rival claims are drawn from. No two are equivalent.
const LADDER: [Bound; 10] = [
    (AtLeast, 1),
    (AtLeast, 2),
    (More, 2),
    (Exactly, 0),
    (Exactly, 1),
    (Exactly, 2),
    (Exactly, 3),
    (AtMost, 1),
    (Fewer, 3),
    (AtMost, 3),
];

/// Different categories and regions for a claim to be about.
#[derive(Clone, Copy)]
pub(super) struct Subjects {
    pub categories: [Category; 3],
    pub regions: [Region; 2],
}

impl Subjects {
    /// What a question of `family` counts.
    pub fn subject(self, family: Family) -> Quantity {
        Quantity { category: self.categories[0], region: is_regional(family).then_some(self.regions[0]) }
    }
}

/// The share of questions that a family is steered toward. The paper's, with more left for its rarest families.
pub(super) fn share(family: Family) -> f64 {
    match family {
        Family::Existence | Family::Composition => 0.06,
        Family::RegionalDistribution => 0.08,
        Family::Inventory | Family::Comparison => 0.11,
        Family::ScopedCount => 0.15,
        Family::Bounds => 0.17,
        Family::ExactCount => 0.26,
    }
}

pub(super) fn is_regional(family: Family) -> bool {
    matches!(family, Family::ScopedCount | Family::RegionalDistribution)
}

/// The families that `task` can be composed with.
pub(super) fn families(task: Task) -> &'static [Family] {
    use Family::*;
    match task {
        Task::BestCountView | Task::FirstGainView => &[ExactCount, ScopedCount],
        Task::MaximalAnswer => &[ExactCount, ScopedCount, Inventory, RegionalDistribution],
        Task::StrongestClaim => &[Composition, ExactCount, Bounds, ScopedCount, Comparison],
        // A list of inventories would be too long to read.
        Task::ClaimSelection => {
            &[Existence, Composition, ExactCount, Bounds, ScopedCount, Comparison, RegionalDistribution]
        }
        _ => &[Existence, Composition, Inventory, ExactCount, Bounds, ScopedCount, Comparison, RegionalDistribution],
    }
}

/// A claim of `family` with no connective that the family does not call for.
pub(super) fn simple(family: Family, subjects: Subjects, rng: &mut Rng) -> Claim {
    let (subject, [first, second, third]) = (subjects.subject(family), subjects.categories.map(Quantity::from));
    let elsewhere = subjects.categories[0].at(subjects.regions[1]);
    match family {
        Family::Existence => count(subject, &PRESENCE, rng),
        Family::Composition => joined([first, second].map(|one| count(one, &PRESENCE, rng)), rng),
        Family::Inventory => Claim::And([first, second, third].map(|one| count(one, &PRESENCE, rng)).into()),
        Family::ExactCount => count(subject, &EXACT, rng),
        Family::Bounds => count(subject, &BOUNDS, rng),
        Family::ScopedCount => count(subject, &IN_A_REGION, rng),
        Family::Comparison => Claim::Compare(first, pick(&Relation::ALL, rng), second),
        Family::RegionalDistribution if rng.random_bool(0.7) => count(subject, &PRESENCE, rng),
        Family::RegionalDistribution => Claim::Compare(subject, pick(&Relation::ALL, rng), elsewhere),
    }
}

/// A claim of `family`, which may be negated or have a second clause.
pub(super) fn any(family: Family, subjects: Subjects, rng: &mut Rng) -> Claim {
    let (claim, subject) = (simple(family, subjects, rng), subjects.subject(family));
    if family != Family::Inventory && rng.random_bool(NEGATED_SHARE) {
        return Claim::Not(Box::new(claim));
    }
    let least = rng.random_range(1..=2);
    let of_subject = |relation, number| Claim::Count(subject, relation, number);
    match (family, rng.random_range(0..12)) {
        (Family::ExactCount, 0) => Claim::Or(vec![of_subject(Exactly, least), of_subject(Exactly, least + 1)]),
        (Family::Bounds, 0) => Claim::And(vec![of_subject(AtLeast, least), of_subject(AtMost, least + 1)]),
        (Family::ExactCount | Family::Bounds | Family::Comparison, 1 | 2) => {
            joined([claim, count(subjects.categories[2].into(), &LADDER, rng)], rng)
        }
        (Family::RegionalDistribution, 0 | 1) => {
            Claim::And(vec![Claim::Count(subject.category.into(), AtLeast, 1), of_subject(Exactly, 0)])
        }
        (Family::RegionalDistribution, 2 | 3) => {
            joined(subjects.regions.map(|region| count(subject.category.at(region), &PRESENCE, rng)), rng)
        }
        _ => claim,
    }
}

/// Claims on one subject, of which some imply others.
pub(super) fn rivals(family: Family, subjects: Subjects, rng: &mut Rng) -> Vec<Claim> {
    let [first, second, _] = subjects.categories.map(Quantity::from);
    let mut claims = match family {
        Family::Comparison => Relation::ALL.map(|relation| Claim::Compare(first, relation, second)).into(),
        Family::Composition => {
            let [some, none] = PRESENCE.map(|(relation, number)| Claim::Count(first, relation, number));
            let other = count(second, &PRESENCE, rng);
            let pairs = [&some, &none].map(|one| vec![one.clone(), other.clone()]);
            [pairs.clone().map(Claim::And), pairs.map(Claim::Or), [some, none]].concat()
        }
        _ => LADDER.map(|(relation, number)| Claim::Count(subjects.subject(family), relation, number)).into(),
    };
    claims.shuffle(rng);
    claims.truncate(RIVALS);
    claims
}

fn count(quantity: Quantity, bounds: &[Bound], rng: &mut Rng) -> Claim {
    let (relation, number) = pick(bounds, rng);
    Claim::Count(quantity, relation, number)
}

fn joined(parts: [Claim; 2], rng: &mut Rng) -> Claim {
    if rng.random() { Claim::And(parts.into()) } else { Claim::Or(parts.into()) }
}

fn pick<T: Copy>(choices: &[T], rng: &mut Rng) -> T {
    *choices.choose(rng).expect("no list of choices is empty")
}
