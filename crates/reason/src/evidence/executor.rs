//! The answer of a program on a lattice (section 3.3). Any evidence gives one, with ties or with nothing in it.

use super::{
    Answer, Arrangement, Claim, Lattice, Options, Presence, Program, Quantity, Query, Region, Status, ViewSet,
};

impl Program {
    pub fn run(&self, lattice: &Lattice) -> Answer {
        let decides = |views, claim| lattice.status(views, claim).is_decided();
        let confirmed = |views, quantity: &Quantity| lattice.count(views, *quantity).lower;
        let having = |claims: &[Claim], status| options(claims, |claim| lattice.status(lattice.top(), claim) == status);
        match self {
            Self::ClaimStatus(claim) => Answer::Status(lattice.status(lattice.top(), claim)),
            Self::ClaimSelection { claims, status } => Answer::Options(having(claims, *status)),
            Self::StrongestClaim(claims) => {
                let supported = having(claims, Status::True);
                let implies_all =
                    |&one: &usize| supported.iter().all(|&other| one == other || claims[one].implies(&claims[other]));
                Answer::OneOption(supported.iter().copied().filter(implies_all).collect())
            }
            Self::ResolvingView { claim, base, candidates } => {
                let open = !decides(*base, claim);
                Answer::Views(candidates.iter().filter(|&view| open && decides(base.with(view), claim)).collect())
            }
            Self::Necessity { claim, base, candidates } => {
                let judge = |views| lattice.status(base.union(views), claim);
                let judgment = judge(*candidates);
                let needs = |&view: &usize| judge(candidates.without(view)) != judgment;
                let necessary: ViewSet = candidates.iter().filter(needs).collect();
                Answer::Necessity { necessary, redundant: necessary.iter().fold(*candidates, ViewSet::without) }
            }
            Self::ShortestSequence { claim, base, orders } => {
                let length = |order| prefixes(*base, order).position(|views| decides(views, claim));
                let lengths: Vec<_> = orders.iter().map(|order| length(order)).collect();
                let shortest = lengths.iter().flatten().min();
                Answer::OneOption(options(&lengths, |length| length.is_some() && length.as_ref() == shortest))
            }
            Self::MinimalSet { claim, base, sets } => {
                // Every proper part, since predicted evidence need not grow stronger with each view.
                let suffices = |set| decides(base.union(set), claim);
                Answer::Options(options(sets, |&set| suffices(set) && !set.proper_subsets().any(suffices)))
            }
            Self::BestCountView { quantity, base, candidates } => {
                let count = |view| confirmed(base.with(view), quantity);
                let most = candidates.iter().map(count).max();
                Answer::OneView(candidates.iter().filter(|&view| Some(count(view)) == most).collect())
            }
            Self::FirstGainView { quantity, base, order } => {
                let before = confirmed(*base, quantity);
                let mut steps = order.iter().zip(prefixes(*base, order).skip(1));
                let first = steps.find(|&(_, views)| confirmed(views, quantity) > before);
                Answer::OneView(first.map(|(&view, _)| view).into_iter().collect())
            }
            Self::MaximalAnswer(query) => query.run(lattice),
            Self::Joint(joint) => joint.run(lattice.arrangement.unwrap_or(&Arrangement::default())),
        }
    }
}

impl Query {
    fn run(&self, lattice: &Lattice) -> Answer {
        let count = |quantity| lattice.count(lattice.top(), quantity);
        match self {
            Self::Count(quantity) => Answer::Count(count(*quantity)),
            Self::Inventory(categories) => Answer::Inventory(Presence::sort(categories, |one| count(one.into()))),
            Self::Regions(category) => Answer::Regions(Presence::sort(&Region::ALL, |at| count(category.at(at)))),
        }
    }
}

fn options<T>(offered: &[T], is_right: impl Fn(&T) -> bool) -> Options {
    (0..offered.len()).filter(|&option| is_right(&offered[option])).collect()
}

/// The base alone, then with each further view of `order` added.
fn prefixes(base: ViewSet, order: &[usize]) -> impl Iterator<Item = ViewSet> {
    (0..=order.len()).map(move |length| order[..length].iter().copied().fold(base, ViewSet::with))
}
