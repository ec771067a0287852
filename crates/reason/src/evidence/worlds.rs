//! The status of a claim, taken over whole worlds (equation 1).
//!
//! Judging clause by clause would miss that regions add up to totals and that clauses share their counts.

use std::collections::BTreeMap;

use super::{Claim, CountInterval, Quantity, Region, Relation, Status};

/// The regions that count toward the same quantities of a claim. The claim can only depend on their sum.
struct RegionPool {
    /// For each quantity of the claim, whether these regions count toward it.
    covered: Vec<bool>,
    count: CountInterval,
}

impl Claim {
    /// Whether `other` holds in every world in which this claim does, whatever the evidence.
    pub(super) fn implies(&self, other: &Self) -> bool {
        let counterexample = Self::And(vec![self.clone(), Self::Not(Box::new(other.clone()))]);
        counterexample.status_given(&|_| CountInterval::at_least(0)) == Status::False
    }

    /// Parts that count no object in common vary freely of one another, so only the rest needs its worlds listed.
    pub(super) fn status_given(&self, count: &dyn Fn(Quantity) -> CountInterval) -> Status {
        match self {
            Self::Count(quantity, relation, number) => {
                compare(count(*quantity), *relation, CountInterval::exactly(*number))
            }
            Self::Compare(left, relation, right) if !left.overlaps(*right) => {
                compare(count(*left), *relation, count(*right))
            }
            Self::Not(claim) => claim.status_given(count).negated(),
            Self::And(parts) if are_independent(parts) => all(parts.iter().map(|part| part.status_given(count))),
            Self::Or(parts) if are_independent(parts) => {
                all(parts.iter().map(|part| part.status_given(count).negated())).negated()
            }
            _ => self.status_over_worlds(count),
        }
    }

    /// About the most worlds that are listed to find its status.
    pub(super) fn worlds(&self) -> f64 {
        const CONFIRMED: usize = 8;
        match self {
            Self::Count(..) => 1.0,
            Self::Compare(left, _, right) if !left.overlaps(*right) => 1.0,
            Self::Not(claim) => claim.worlds(),
            Self::And(parts) | Self::Or(parts) if are_independent(parts) => parts.iter().map(Self::worlds).sum(),
            _ => ((self.reach(&[]) + CONFIRMED) as f64).powi(self.quantities().len() as i32),
        }
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.mentions(&|own| other.mentions(&|theirs| own.overlaps(theirs)))
    }

    fn status_over_worlds(&self, count: &dyn Fn(Quantity) -> CountInterval) -> Status {
        let quantities = self.quantities();
        let pools = pools(&quantities, count);
        let floors: Vec<usize> = quantities.iter().map(|&quantity| count(quantity).lower).collect();
        let reach = self.reach(&pools).saturating_add(regionless(&quantities, count));
        let (mut world, mut verdict) = (pools.iter().map(|pool| pool.count.lower).collect::<Vec<_>>(), None);
        loop {
            let value = |index: usize| -> usize {
                pools.iter().zip(&world).filter(|(pool, _)| pool.covered[index]).map(|(_, count)| count).sum()
            };
            // Confirmed objects of no known region stand in the open ones, so a world has at least that many there.
            if floors.iter().enumerate().all(|(index, &floor)| value(index) >= floor) {
                let holds = self.holds(&|quantity| value(quantities.partition_point(|&other| other < quantity)));
                if *verdict.get_or_insert(holds) != holds {
                    return Status::Undetermined;
                }
            }
            if !advance(&mut world, &pools, reach) {
                return if verdict == Some(true) { Status::True } else { Status::False };
            }
        }
    }

    /// How far an open count must be followed: past every number in play, with a step to spare for each clause.
    fn reach(&self, pools: &[RegionPool]) -> usize {
        let known = pools.iter().map(|pool| pool.count.upper.unwrap_or(pool.count.lower));
        let steps = match self {
            Self::Count(.., number) => number.saturating_add(1),
            Self::Compare(..) => 1,
            Self::Not(claim) => claim.reach(&[]),
            Self::And(parts) | Self::Or(parts) => {
                parts.iter().map(|part| part.reach(&[])).fold(0, usize::saturating_add)
            }
        };
        known.fold(steps, usize::saturating_add)
    }
}

fn are_independent(parts: &[Claim]) -> bool {
    (0..parts.len()).all(|index| !parts[..index].iter().any(|earlier| earlier.overlaps(&parts[index])))
}

/// The status of the conjunction of independent claims.
fn all(statuses: impl Iterator<Item = Status>) -> Status {
    statuses.fold(Status::True, |so_far, status| match (so_far, status) {
        (Status::False, _) | (_, Status::True) => so_far,
        _ => status,
    })
}

/// The status of a relation between two counts that vary freely of one another.
fn compare(left: CountInterval, relation: Relation, right: CountInterval) -> Status {
    let can_exceed = |one: CountInterval, other: CountInterval| one.upper.is_none_or(|upper| upper > other.lower);
    let can_reach = |one: CountInterval, other: CountInterval| one.upper.is_none_or(|upper| upper >= other.lower);
    // A relation depends only on the order of its two counts, so one pair of numbers stands for each order.
    let orders = [
        (can_exceed(right, left), relation.holds(0, 1)),
        (can_reach(left, right) && can_reach(right, left), relation.holds(0, 0)),
        (can_exceed(left, right), relation.holds(1, 0)),
    ];
    match (orders.contains(&(true, true)), orders.contains(&(true, false))) {
        (true, true) => Status::Undetermined,
        (true, false) => Status::True,
        (false, _) => Status::False,
    }
}

fn pools(quantities: &[Quantity], count: &dyn Fn(Quantity) -> CountInterval) -> Vec<RegionPool> {
    let mut categories: Vec<_> = quantities.iter().map(|quantity| quantity.category).collect();
    categories.dedup();
    let mut parts = BTreeMap::<Vec<bool>, Vec<CountInterval>>::new();
    for category in categories {
        for region in Region::ALL {
            let covered: Vec<_> = quantities.iter().map(|quantity| quantity.covers(category, region)).collect();
            if covered.contains(&true) {
                parts.entry(covered).or_default().push(count(category.at(region)));
            }
        }
        // Views that contradict one another can confirm more than the closed regions hold. The rest stand in none.
        let (total, regions) =
            (count(category.into()), category.by_region().map(count).into_iter().sum::<CountInterval>());
        if let Some(extra) = regions.upper.map(|upper| total.lower.saturating_sub(upper)).filter(|&extra| extra > 0) {
            let covered = quantities.iter().map(|&quantity| quantity == category.into()).collect();
            parts.entry(covered).or_default().push(CountInterval::exactly(extra));
        }
    }
    parts.into_iter().map(|(covered, parts)| RegionPool { covered, count: parts.into_iter().sum() }).collect()
}

/// The confirmed objects of the totals among `quantities` that no region accounts for.
fn regionless(quantities: &[Quantity], count: &dyn Fn(Quantity) -> CountInterval) -> usize {
    let totals = quantities.iter().filter(|quantity| quantity.region.is_none());
    let placed = |total: &Quantity| total.category.by_region().map(|part| count(part).lower).iter().sum();
    totals.map(|total| count(*total).lower.saturating_sub(placed(total))).sum()
}

/// Steps to the next world as an odometer does, and returns false after the last.
fn advance(world: &mut [usize], pools: &[RegionPool], reach: usize) -> bool {
    for (count, pool) in world.iter_mut().zip(pools) {
        if *count < pool.count.upper.unwrap_or(reach) {
            *count += 1;
            return true;
        }
        *count = pool.count.lower;
    }
    false
}
