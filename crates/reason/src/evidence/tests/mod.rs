mod tasks;

use std::collections::HashSet;

use rand::RngExt;
use rand::seq::IndexedRandom;
use worldflow_core::{Rng, Seed};

use super::Relation::{AtLeast, AtMost, Exactly, Fewer, More};
use super::*;

const APPLES: Quantity = Quantity { category: Category(0), region: None };
const CANS: Quantity = Quantity { category: Category(1), region: None };
const NONE: CountInterval = CountInterval::exactly(0);

fn open(lower: usize) -> CountInterval {
    CountInterval::at_least(lower)
}

fn closed(count: usize) -> CountInterval {
    CountInterval::exactly(count)
}

/// Evidence with these counts in the front-left region, and nothing anywhere else.
fn front_left(counts: &[CountInterval]) -> Evidence {
    counts.iter().map(|&count| [count, NONE, NONE, NONE]).collect()
}

fn status(claim: &Claim, evidence: &Evidence) -> Status {
    let lattice = Lattice::new(1, |_, category| category.by_region().map(|quantity| evidence.count(quantity)));
    lattice.status(lattice.top(), claim)
}

#[test]
fn worked_examples_have_their_known_status() {
    let apples = |relation, number| Claim::Count(APPLES, relation, number);
    let none_front_left = Claim::Count(Quantity { region: Some(Region::FrontLeft), ..APPLES }, Exactly, 0);
    let examples = [
        ([open(2), NONE], apples(AtLeast, 2), Status::True),
        ([open(2), NONE], apples(Exactly, 2), Status::Undetermined),
        ([open(2), NONE], apples(AtMost, 1), Status::False),
        ([closed(1), open(2)], Claim::Compare(APPLES, Fewer, CANS), Status::True),
        ([open(1), open(2)], Claim::Compare(APPLES, Fewer, CANS), Status::Undetermined),
        ([open(0), closed(5)], Claim::Compare(APPLES, More, CANS), Status::Undetermined),
        ([open(0), NONE], Claim::Or(vec![apples(AtMost, 1), apples(AtLeast, 2)]), Status::True),
        ([open(0), NONE], Claim::And(vec![apples(AtLeast, 1), none_front_left]), Status::False),
    ];
    for (counts, claim, known) in examples {
        assert_eq!(status(&claim, &front_left(&counts)), known, "{claim:?} on {counts:?}");
    }
}

#[test]
fn an_object_of_no_region_stands_in_an_open_one() {
    let within = |region, relation, number| Claim::Count(APPLES.category.at(region), relation, number);
    let all = |relation, number| Claim::Count(APPLES, relation, number);
    let (left, right) = (Region::FrontLeft, Region::FrontRight);
    let examples = [
        ([open(0), open(0)], Claim::And(vec![all(AtMost, 1), within(left, AtLeast, 1)]), Status::Undetermined),
        ([open(0), NONE], Claim::And(vec![all(AtMost, 5), within(left, Exactly, 0)]), Status::False),
        ([open(0), open(0)], Claim::Or(vec![all(AtLeast, 1), within(right, AtLeast, 1)]), Status::True),
        ([NONE, NONE], Claim::And(vec![all(Exactly, 1), within(left, Exactly, 0)]), Status::True),
    ];
    for ([left, right], claim, known) in examples {
        let lattice =
            Lattice::new(1, |_, _| Census { regions: [left, right, NONE, NONE], confirmed: 1, is_closed: false });
        assert_eq!(lattice.status(lattice.top(), &claim), known, "{claim:?}");
    }
}

/// The count of each of two categories in each region.
type World = [[usize; 4]; 2];

fn value(quantity: Quantity, world: &World) -> usize {
    let regions = world[quantity.category.0];
    quantity.region.map_or(regions.iter().sum(), |region| regions[region as usize])
}

/// Truth in one world, written apart from `Claim::holds`.
fn is_true(claim: &Claim, world: &World) -> bool {
    let count = |quantity: &Quantity| value(*quantity, world);
    let (order, relation) = match claim {
        Claim::Count(quantity, relation, number) => (count(quantity).cmp(number), relation),
        Claim::Compare(left, relation, right) => (count(left).cmp(&count(right)), relation),
        Claim::Not(claim) => return !is_true(claim, world),
        Claim::And(claims) => return !claims.iter().any(|claim| !is_true(claim, world)),
        Claim::Or(claims) => return !claims.iter().all(|claim| !is_true(claim, world)),
    };
    match relation {
        Fewer => order.is_lt(),
        AtMost => order.is_le(),
        Exactly => order.is_eq(),
        AtLeast => order.is_ge(),
        More => order.is_gt(),
    }
}

/// Every world with up to 19 hidden objects in each open region, with no pooling.
fn every_world(counts: &[[CountInterval; 4]; 2]) -> Vec<World> {
    let mut worlds = vec![World::default()];
    for (category, region) in (0..8).map(|cell| (cell / 4, cell % 4)) {
        let CountInterval { lower, upper } = counts[category][region];
        let vary = |mut world: World| {
            (lower..=upper.unwrap_or(lower + 19)).map(move |count| {
                world[category][region] = count;
                world
            })
        };
        worlds = worlds.into_iter().flat_map(vary).collect();
    }
    worlds
}

fn random_quantity(rng: &mut Rng) -> Quantity {
    Quantity { category: Category(rng.random_range(0..2)), region: Region::ALL.get(rng.random_range(0..8)).copied() }
}

fn random_claim(depth: usize, rng: &mut Rng) -> Claim {
    let (left, right) = (random_quantity(rng), random_quantity(rng));
    let relation = *Relation::ALL.choose(rng).unwrap();
    match rng.random_range(0..if depth == 0 { 2 } else { 7 }) {
        0 => Claim::Count(left, relation, rng.random_range(0..4)),
        1 => Claim::Compare(left, relation, right),
        2 => Claim::Not(Box::new(random_claim(depth - 1, rng))),
        3 | 4 => Claim::And(vec![random_claim(depth - 1, rng), random_claim(depth - 1, rng)]),
        _ => Claim::Or(vec![random_claim(depth - 1, rng), random_claim(depth - 1, rng)]),
    }
}

#[test]
fn status_agrees_with_an_enumeration_of_worlds() {
    let rng = &mut Seed::new(1).rng();
    let mut met = [0; 3];
    for _ in 0..150 {
        let mut counts = [(); 2].map(|()| [(); 4].map(|()| closed(rng.random_range(0..2))));
        for _ in 0..rng.random_range(1..=3) {
            let count = &mut counts[rng.random_range(0..2)][rng.random_range(0..4)];
            count.upper = rng.random_bool(0.2).then_some(count.lower + 2);
        }
        let evidence = Evidence::from_iter(counts);
        let worlds = every_world(&counts);
        for _ in 0..12 {
            let claim = random_claim(2, rng);
            let occurs = |truth| worlds.iter().any(|world| is_true(&claim, world) == truth);
            let expected = match (occurs(true), occurs(false)) {
                (true, true) => Status::Undetermined,
                (true, false) => Status::True,
                (false, _) => Status::False,
            };
            assert_eq!(status(&claim, &evidence), expected, "{claim:?} on {counts:?}");
            met[expected as usize] += 1;
        }
    }
    assert!(met.iter().all(|&cases| cases > 300), "{met:?}");
}

#[test]
fn a_reply_is_marked_in_part_and_for_claiming_too_much() {
    let count = Program::MaximalAnswer(Query::Count(APPLES));
    let marks = |gold, reply: Option<CountInterval>| {
        let grade = count.grade(&Answer::Count(gold), reply.map(Answer::Count).as_ref());
        (grade.exact, grade.components.iter().map(|part| part.1).collect::<Vec<_>>(), grade.overclaim.unwrap())
    };
    assert_eq!(marks(open(2), Some(open(2))), (true, vec![true; 3], false));
    assert_eq!(marks(open(2), Some(closed(2))), (false, vec![true, false, false], true));
    assert_eq!(marks(open(2), Some(open(3))), (false, vec![false, true, true], true));
    assert_eq!(marks(closed(2), Some(open(1))), (false, vec![false; 3], false));
    assert_eq!(marks(closed(2), None), (false, vec![false; 3], false));

    let selection = Program::ClaimSelection { claims: Vec::new(), status: Status::True };
    let grade = selection.grade(&Answer::Options([0, 1, 2].into()), Some(&Answer::Options([2, 3].into())));
    assert_eq!((grade.exact, grade.set_f1, grade.overclaim), (false, Some(0.4), Some(true)));

    let claim = Program::ClaimStatus(Claim::Count(APPLES, AtLeast, 1));
    let overclaims = |gold, reply| claim.grade(&Answer::Status(gold), Some(&Answer::Status(reply))).overclaim;
    assert_eq!(overclaims(Status::Undetermined, Status::False), Some(true));
    assert_eq!(overclaims(Status::False, Status::Undetermined), Some(false));
}

#[test]
fn any_one_of_a_tie_is_right() {
    let program = Program::StrongestClaim(Vec::new());
    let gold = Answer::OneOption([1, 3].into());
    let is_right =
        |reply: &[usize]| program.grade(&gold, Some(&Answer::OneOption(reply.iter().copied().collect()))).exact;
    assert!(is_right(&[1]) && is_right(&[3]) && !is_right(&[0]) && !is_right(&[]));
}

#[test]
fn a_category_without_evidence_is_neither_confirmed_nor_excluded() {
    assert_eq!(front_left(&[closed(1)]).count(CANS), open(0));
}
