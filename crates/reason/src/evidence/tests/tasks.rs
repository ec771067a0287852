//! Every task against its definition, with the worlds that each set of views allows listed one by one.

use std::collections::BTreeSet;

use rand::seq::{IteratorRandom, SliceRandom};

use super::*;

const VIEWS: usize = 4;

/// The objects that a view confirms in one place, and whether it leaves room for another.
type Glimpse = (BTreeSet<usize>, bool);

/// What each view sees of each region of two categories: some of its objects, or all of it.
struct Sightings {
    truth: World,
    /// By view, category and region: the objects seen, and whether the view looks into every corner.
    seen: Vec<[[Glimpse; 4]; 2]>,
}

impl Sightings {
    /// Only two regions can hide anything, which keeps the worlds few.
    fn draw(rng: &mut Rng) -> Self {
        let mut truth = World::default().map(|regions| regions.map(|_| usize::from(rng.random_bool(0.15))));
        let blind = (0..8).sample(rng, 2);
        blind.iter().for_each(|cell| truth[cell / 4][cell % 4] = rng.random_range(0..4));
        let mut sight = |category: usize, region: usize| {
            let is_clear = !blind.contains(&(category * 4 + region)) || rng.random_bool(0.2);
            ((0..truth[category][region]).filter(|_| is_clear || rng.random_bool(0.35)).collect(), is_clear)
        };
        let seen = (0..VIEWS).map(|_| [0, 1].map(|category| [0, 1, 2, 3].map(|region| sight(category, region))));
        Self { seen: seen.collect(), truth }
    }

    fn counts(&self, views: &[usize]) -> [[CountInterval; 4]; 2] {
        let count = |category: usize, region: usize| {
            let sights = views.iter().map(|&view| &self.seen[view][category][region]);
            let objects: BTreeSet<_> = sights.clone().flat_map(|sight| &sight.0).collect();
            CountInterval::new(objects.len(), !sights.into_iter().any(|sight| sight.1))
        };
        // No view at all would leave eight regions open, so a blank view stands in that sees the clear ones.
        let blank = |category: usize, region: usize| match self.seen.iter().all(|view| view[category][region].1) {
            true => closed(self.truth[category][region]),
            false => count(category, region),
        };
        [0, 1].map(|category| [0, 1, 2, 3].map(|region| blank(category, region)))
    }

    fn worlds(&self, views: &[usize]) -> Vec<World> {
        every_world(&self.counts(views))
    }

    /// The truth values that the claim takes in the worlds which `views` allow.
    fn truths(&self, views: &[usize], claim: &Claim) -> BTreeSet<bool> {
        self.worlds(views).iter().map(|world| is_true(claim, world)).collect()
    }

    fn values(&self, views: &[usize], quantity: Quantity) -> BTreeSet<usize> {
        self.worlds(views).iter().map(|world| value(quantity, world)).collect()
    }

    fn presence<T: Ord + Copy>(&self, items: &[T], quantity: impl Fn(T) -> Quantity) -> Presence<T> {
        let all: Vec<_> = (0..VIEWS).collect();
        let having = |truths: &[bool]| {
            let exists = |item| self.truths(&all, &Claim::Count(quantity(item), More, 0));
            items.iter().copied().filter(|&item| exists(item).iter().eq(truths)).collect()
        };
        Presence { confirmed: having(&[true]), possible: having(&[false, true]), excluded: having(&[false]) }
    }

    fn answer(&self, program: &Program) -> Answer {
        let all: Vec<_> = (0..VIEWS).collect();
        let (base, others) = program.views();
        let with = |views: &[usize]| [&Vec::from(base), views].concat();
        let decides = |views: &[usize], claim| self.truths(&with(views), claim).len() == 1;
        let least = |views: &[usize], quantity| self.values(&with(views), quantity).pop_first();
        let status = |claim| match Vec::from_iter(self.truths(&all, claim))[..] {
            [true] => Status::True,
            [false] => Status::False,
            _ => Status::Undetermined,
        };
        let options = |is_right: &dyn Fn(usize) -> bool| (0..program.options()).filter(|&one| is_right(one)).collect();
        let views = |is_right: &dyn Fn(usize) -> bool| others.iter().copied().filter(|&one| is_right(one)).collect();
        match program {
            Program::Joint(_) => unreachable!("no such program is drawn"),
            Program::ClaimStatus(claim) => Answer::Status(status(claim)),
            Program::ClaimSelection { claims, status: asked } => {
                Answer::Options(options(&|one| status(&claims[one]) == *asked))
            }
            Program::StrongestClaim(claims) => {
                let mut anything = [[NONE; 4]; 2];
                (anything[0][0], anything[0][1]) = (open(0), open(0));
                let supported: Vec<_> = claims.iter().filter(|claim| status(claim) == Status::True).collect();
                let implies_all = |claim| {
                    let mut worlds = every_world(&anything).into_iter().filter(|world| is_true(claim, world));
                    worlds.all(|world| supported.iter().all(|other| is_true(other, &world)))
                };
                Answer::OneOption(options(&|one| supported.contains(&&claims[one]) && implies_all(&claims[one])))
            }
            Program::ResolvingView { claim, .. } => {
                Answer::Views(views(&|view| !decides(&[], claim) && decides(&[view], claim)))
            }
            Program::Necessity { claim, .. } => {
                let rest = |view| others.iter().copied().filter(|&other| other != view).collect::<Vec<_>>();
                let needs = |view| decides(&others, claim) && !decides(&rest(view), claim);
                Answer::Necessity { necessary: views(&needs), redundant: views(&|view| !needs(view)) }
            }
            Program::ShortestSequence { claim, orders, .. } => {
                let within = |steps: usize| options(&|one| decides(&orders[one][..steps], claim));
                Answer::OneOption((0..VIEWS).map(within).find(|done: &Options| !done.is_empty()).unwrap_or_default())
            }
            Program::MinimalSet { claim, sets, .. } => Answer::Options(options(&|one| {
                let set = Vec::from(sets[one]);
                let spares = |place: usize| decides(&[&set[..place], &set[place + 1..]].concat(), claim);
                decides(&set, claim) && !(0..set.len()).any(spares)
            })),
            Program::BestCountView { quantity, .. } => Answer::OneView(views(&|view| {
                others.iter().all(|&other| least(&[other], *quantity) <= least(&[view], *quantity))
            })),
            Program::FirstGainView { quantity, order, .. } => {
                let gains = |&step: &usize| least(&order[..=step], *quantity) > least(&order[..step], *quantity);
                Answer::OneView((0..order.len()).filter(gains).take(1).map(|step| order[step]).collect())
            }
            Program::MaximalAnswer(Query::Count(quantity)) => {
                let values = self.values(&all, *quantity);
                Answer::Count(CountInterval::new(*values.first().unwrap(), values.len() > 1))
            }
            Program::MaximalAnswer(Query::Inventory(asked)) => Answer::Inventory(self.presence(asked, Quantity::from)),
            Program::MaximalAnswer(Query::Regions(category)) => {
                Answer::Regions(self.presence(&Region::ALL, |region| category.at(region)))
            }
        }
    }
}

fn programs(rng: &mut Rng) -> Vec<Program> {
    let (base, candidates): (_, ViewSet) = (ViewSet::single(0), (1..VIEWS).collect());
    let order = |rng: &mut Rng| {
        let mut order = Vec::from(candidates);
        order.shuffle(rng);
        order
    };
    // About one category and one of its regions, so that two open regions stand for every world.
    let rival = |rng: &mut Rng| {
        let quantity = Quantity { region: rng.random_bool(0.3).then_some(Region::FrontLeft), ..APPLES };
        Claim::Count(quantity, *Relation::ALL.choose(rng).unwrap(), rng.random_range(0..4))
    };
    let (claim, quantity) = (random_claim(rng.random_range(0..2), rng), random_quantity(rng));
    let claims = (0..3).map(|_| random_claim(1, rng)).collect();
    let sets = candidates.proper_subsets().chain([candidates]).collect();
    vec![
        Program::ClaimStatus(claim.clone()),
        Program::ClaimSelection { claims, status: *Status::ALL.choose(rng).unwrap() },
        Program::StrongestClaim((0..4).map(|_| rival(rng)).collect()),
        Program::ResolvingView { claim: claim.clone(), base, candidates },
        Program::Necessity { claim: claim.clone(), base, candidates },
        Program::Necessity { claim: claim.clone(), base: ViewSet::default(), candidates: ViewSet::all(VIEWS) },
        Program::ShortestSequence { claim: claim.clone(), base, orders: (0..3).map(|_| order(rng)).collect() },
        Program::MinimalSet { claim, base, sets },
        Program::BestCountView { quantity, base, candidates },
        Program::FirstGainView { quantity, base, order: order(rng) },
        Program::MaximalAnswer(Query::Count(quantity)),
        Program::MaximalAnswer(Query::Inventory(vec![CANS.category, APPLES.category])),
        Program::MaximalAnswer(Query::Regions(quantity.category)),
    ]
}

#[test]
fn every_task_agrees_with_an_enumeration_of_worlds() {
    let rng = &mut Seed::new(2).rng();
    let mut answers = Task::ALL.map(|_| HashSet::new());
    for _ in 0..500 {
        let sightings = Sightings::draw(rng);
        let lattice = Lattice::new(VIEWS, |views, category| sightings.counts(&Vec::from(views))[category.0]);
        for program in programs(rng) {
            let answer = program.run(&lattice);
            assert_eq!(answer, sightings.answer(&program), "{program:?} on {:?}", sightings.seen);
            answers[program.task() as usize].insert(answer);
        }
    }
    let variety = answers.map(|answers| answers.len());
    assert!(variety[0] == 3 && variety[1..].iter().all(|&answers| answers >= 4), "{variety:?}");
}
