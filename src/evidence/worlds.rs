//! The status of a claim, taken over whole worlds (equation 1).
//!
//! Judging clause by clause would miss that regions add up to totals and that clauses share their counts.

use std::collections::BTreeMap;

use super::{Claim, CountInterval, Evidence, Quantity, Region, Status};

/// The regions that count toward the same quantities of a claim. The claim can only depend on their sum.
struct Pool {
    /// For each quantity of the claim, whether these regions count toward it.
    covered: Vec<bool>,
    count: CountInterval,
}

impl Claim {
    pub fn status(&self, evidence: &Evidence) -> Status {
        let quantities = self.quantities();
        let pools = pools(&quantities, evidence);
        let reach = self.reach(&pools);
        let holds = |world: &[usize]| {
            self.holds(&|quantity| {
                let index = quantities.partition_point(|&other| other < quantity);
                pools.iter().zip(world).filter(|(pool, _)| pool.covered[index]).map(|(_, count)| count).sum()
            })
        };

        let mut world: Vec<_> = pools.iter().map(|pool| pool.count.lower).collect();
        let verdict = holds(&world);
        while advance(&mut world, &pools, reach) {
            if holds(&world) != verdict {
                return Status::Undetermined;
            }
        }
        if verdict { Status::True } else { Status::False }
    }

    /// How far an open count must be followed: past every number in play, with a step to spare for each clause.
    fn reach(&self, pools: &[Pool]) -> usize {
        let steps = self.clauses().into_iter().map(|clause| match clause {
            Self::Count(.., number) => number.saturating_add(1),
            _ => 1,
        });
        let known = pools.iter().map(|pool| pool.count.upper.unwrap_or(pool.count.lower));
        steps.chain(known).fold(0, usize::saturating_add)
    }
}

fn pools(quantities: &[Quantity], evidence: &Evidence) -> Vec<Pool> {
    let mut categories: Vec<_> = quantities.iter().map(|quantity| quantity.category).collect();
    categories.dedup();
    let mut parts = BTreeMap::<Vec<bool>, Vec<CountInterval>>::new();
    for category in categories {
        for region in Region::ALL {
            let covered: Vec<_> = quantities.iter().map(|quantity| quantity.covers(category, region)).collect();
            if covered.contains(&true) {
                parts.entry(covered).or_default().push(evidence.count(Quantity { category, region: Some(region) }));
            }
        }
    }
    parts.into_iter().map(|(covered, parts)| Pool { covered, count: parts.into_iter().sum() }).collect()
}

/// Steps to the next world as an odometer does, and returns false after the last.
fn advance(world: &mut [usize], pools: &[Pool], reach: usize) -> bool {
    for (count, pool) in world.iter_mut().zip(pools) {
        if *count < pool.count.upper.unwrap_or(reach) {
            *count += 1;
            return true;
        }
        *count = pool.count.lower;
    }
    false
}
